/* A libFuzzer target: an image either is refused, or runs on the simulator to its end. */
#include <dtrace.h>
#include <dtrace/ext.h>
#include <stdbool.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum { TURNS_MAX = 20 };

static int ignore_fault(const dtrace_errdata_t *data, void *unused)
{
	(void)data, (void)unused;
	return DTRACE_HANDLE_OK;
}

static int ignore_drop(const dtrace_dropdata_t *data, void *unused)
{
	(void)data, (void)unused;
	return DTRACE_HANDLE_OK;
}

/* No input may run a command or write a file, nor ask for more time or memory than a fuzzer has. */
static bool confine(dtrace_hdl_t *dtp)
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

static void run(dtrace_hdl_t *dtp, FILE *out)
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

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	int error;
	dtrace_hdl_t *dtp = dtrace_open(DTRACE_VERSION, 0, &error);
	FILE *out = fopen("/dev/null", "we");

	if (!dtp || !out)
		abort();

	dtrace_prog_t *program = dtrace_dof_load(dtp, data, size);

	if (program && !confine(dtp))
		abort();
	if (program && dtrace_program_exec(dtp, program, NULL) == 0 && dtrace_go(dtp) == 0)
		run(dtp, out);
	dtrace_close(dtp);
	fclose(out);
	return 0;
}
