/* A small consumer for the tests. Any failure of its own fails the test. */
#include "tests/support/simulate.h"

#include <check.h>
#include <string.h>

dtrace_hdl_t *open_simulator(void)
{
	int error;
	dtrace_hdl_t *dtp = dtrace_open(DTRACE_VERSION, 0, &error);

	ck_assert_ptr_nonnull(dtp);
	ck_assert_int_eq(dtrace_setopt(dtp, "engine", "sim"), 0);
	ck_assert_int_eq(dtrace_setopt(dtp, "bufsize", "4m"), 0);
	ck_assert_int_eq(dtrace_setopt(dtp, "aggsize", "1m"), 0);
	ck_assert_int_eq(dtrace_setopt(dtp, "quiet", NULL), 0);
	return dtp;
}

dtrace_prog_t *compile_text(dtrace_hdl_t *dtp, const char *source, unsigned int cflags)
{
	FILE *file = fmemopen((void *)source, strlen(source), "r");

	ck_assert_ptr_nonnull(file);

	dtrace_prog_t *program = dtrace_program_fcompile(dtp, file, cflags, 0, NULL);

	fclose(file);
	return program;
}

const char *last_error(dtrace_hdl_t *dtp)
{
	return dtrace_errmsg(dtp, dtrace_errno(dtp));
}

static int note_fault(const dtrace_errdata_t *data, void *out)
{
	fprintf(out, "<%s>", dtrace_faultstr(data->dteda_handle, data->dteda_fault));
	return DTRACE_HANDLE_OK;
}

static int skip_exit(const dtrace_probedata_t *data, const dtrace_recdesc_t *record, void *unused)
{
	(void)data, (void)unused;
	return record && record->dtrd_action != DTRACEACT_EXIT ? DTRACE_CONSUME_THIS
							       : DTRACE_CONSUME_NEXT;
}

char *output_of(const char *source)
{
	dtrace_hdl_t *dtp = open_simulator();
	dtrace_prog_t *program = compile_text(dtp, source, 0);
	dtrace_workstatus_t status = DTRACE_WORKSTATUS_OKAY;
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	ck_assert_msg(program && dtrace_program_exec(dtp, program, NULL) == 0 &&
			      dtrace_handle_err(dtp, note_fault, out) == 0 && dtrace_go(dtp) == 0,
		      "%s", last_error(dtp));
	while (status == DTRACE_WORKSTATUS_OKAY) {
		dtrace_sleep(dtp);
		status = dtrace_work(dtp, out, NULL, skip_exit, NULL);
	}
	ck_assert_msg(status == DTRACE_WORKSTATUS_DONE &&
			      dtrace_aggregate_print(dtp, out, NULL) == 0,
		      "%s", last_error(dtp));
	dtrace_close(dtp);
	fclose(out);
	return text;
}
