/* A libFuzzer target: an event file either is refused, or drives a script that reads all of it. */
#include <dtrace.h>
#include <dtrace/ext.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/fuzz/consume.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const char script[] =
	"BEGIN, END, read:entry, write:entry, profile-97, pid*:::, proc:::exec {"
	"  printf(\"%s %d %d %s\", execname, arg0, self->n++, curpsinfo->pr_psargs);"
	"  @[ustack(), stack(), zonename] = count(); }"
	"read:entry, write:entry, pid*::: { trace(copyinstr(arg1)); tracemem(copyin(arg0, 8), 8); }"
	"write:entry { trace(fds[arg0].fi_pathname); trace(uregs[4]); trace(progenyof(5)); }"
	"io:::start { print(*args[0]); trace(args[1]->dev_statname); }"
	"tick-1s { printa(@); }";

/* This compiles only if the file carries types like those of typed.jsonl. */
static const char typed_script[] =
	"pid$target::visit:entry { print(*args[0]); print(*args[0]->next); trace(args[0]->high);"
	"  trace(stringof(((node_t *)arg0)->name)); trace(sizeof(struct large) + GREEN); }"
	"pid$target::build:entry { print(args[1]); trace(args[2]); }";

static dtrace_prog_t *compile(dtrace_hdl_t *dtp)
{
	dtrace_prog_t *typed =
		dtrace_program_strcompile(dtp, typed_script, DTRACE_PROBESPEC_NAME, 0, 0, NULL);

	return typed ? typed
		     : dtrace_program_strcompile(dtp, script, DTRACE_PROBESPEC_NAME, DTRACE_C_ZDEFS,
						 0, NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const int file = memfd_create("events", MFD_CLOEXEC);
	char path[sizeof("/proc/self/fd/2147483647")];
	int error;
	dtrace_hdl_t *dtp = dtrace_open(DTRACE_VERSION, 0, &error);

	if (!dtp || write(file, data, size) != (ssize_t)size)
		abort();
	snprintf(path, sizeof(path), "/proc/self/fd/%d", file);
	if (dtrace_simulate(dtp, path) == 0)
		consume(dtp, compile(dtp));
	dtrace_close(dtp);
	close(file);
	return 0;
}
