/* Runs a program on the simulator for a fuzz target, and throws the output away. */
#ifndef TESTS_FUZZ_CONSUME_H
#define TESTS_FUZZ_CONSUME_H

#include <dtrace.h>
#include <stdbool.h>
#include <stdlib.h>

enum { TURNS_MAX = 20 };

static inline int ignore_fault(const dtrace_errdata_t *data, void *unused)
{
	(void)data, (void)unused;
	return DTRACE_HANDLE_OK;
}

static inline int ignore_drop(const dtrace_dropdata_t *data, void *unused)
{
	(void)data, (void)unused;
	return DTRACE_HANDLE_OK;
}

/* No input may run a command or write a file, nor ask for more time or memory than a fuzzer has. */
static inline bool confine(dtrace_hdl_t *dtp)
{
	static const char *const options[][2] = {
		{ "engine", "sim" },  { "destructive", "no" },	{ "bufsize", "64k" },
		{ "aggsize", "64k" }, { "dynvarsize", "64k" },	{ "specsize", "4k" },
		{ "nspec", "2" },     { "statusrate", "10ms" },
	};

	for (size_t i = 0; i < sizeof(options) / sizeof(options[0]); i++) {
		if (dtrace_setopt(dtp, options[i][0], options[i][1]) < 0)
			return false;
	}
	return dtrace_proc_grab(dtp, 1, 0) && dtrace_handle_err(dtp, ignore_fault, NULL) == 0 &&
	       dtrace_handle_drop(dtp, ignore_drop, NULL) == 0;
}

static inline void run(dtrace_hdl_t *dtp, FILE *out)
{
	dtrace_workstatus_t status = DTRACE_WORKSTATUS_OKAY;

	for (int turn = 0; status == DTRACE_WORKSTATUS_OKAY; turn++) {
		if (turn == TURNS_MAX && dtrace_stop(dtp) < 0)
			return;
		dtrace_sleep(dtp);
		status = dtrace_work(dtp, out, NULL, NULL, NULL);
	}
	dtrace_aggregate_print(dtp, out, NULL);
}

/* program may be NULL. */
static inline void consume(dtrace_hdl_t *dtp, dtrace_prog_t *program)
{
	FILE *out = fopen("/dev/null", "we");

	if (!out || (program && !confine(dtp)))
		abort();
	if (program && dtrace_program_exec(dtp, program, NULL) == 0 && dtrace_go(dtp) == 0)
		run(dtp, out);
	fclose(out);
}

#endif
