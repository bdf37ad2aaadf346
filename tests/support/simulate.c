/* A small consumer for the tests. Any failure of its own fails the test. */
#include "tests/support/simulate.h"

#include <check.h>
#include <stdlib.h>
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

dtrace_prog_t *compile_string(dtrace_hdl_t *dtp, const char *source, unsigned int cflags)
{
	return dtrace_program_strcompile(dtp, source, DTRACE_PROBESPEC_NAME, cflags, 0, NULL);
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

int work_until_done(dtrace_hdl_t *dtp, FILE *out)
{
	dtrace_workstatus_t status = DTRACE_WORKSTATUS_OKAY;

	while (status == DTRACE_WORKSTATUS_OKAY) {
		dtrace_sleep(dtp);
		status = dtrace_work(dtp, out, NULL, skip_exit, NULL);
	}
	return status == DTRACE_WORKSTATUS_DONE ? dtrace_aggregate_print(dtp, out, NULL) : -1;
}

int start_program(dtrace_hdl_t *dtp, dtrace_prog_t *program, FILE *out)
{
	if (!program || dtrace_program_exec(dtp, program, NULL) < 0 ||
	    dtrace_handle_err(dtp, note_fault, out) < 0)
		return -1;
	return dtrace_go(dtp);
}

char *run_and_close(dtrace_hdl_t *dtp, dtrace_prog_t *program)
{
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	ck_assert_msg(start_program(dtp, program, out) == 0 && work_until_done(dtp, out) == 0, "%s",
		      last_error(dtp));
	dtrace_close(dtp);
	fclose(out);
	return text;
}

char *output_of(const char *source)
{
	dtrace_hdl_t *dtp = open_simulator();

	return run_and_close(dtp, compile_text(dtp, source, 0));
}

void expect_output(dtrace_hdl_t *dtp, dtrace_prog_t *program, const char *expected)
{
	char *text = run_and_close(dtp, program);

	ck_assert_str_eq(text, expected);
	free(text);
}

void expect_error(dtrace_hdl_t *dtp, int error, const char *phrase)
{
	ck_assert_msg(dtrace_errno(dtp) == error && strstr(last_error(dtp), phrase),
		      "expected %d with \"%s\", got %d: %s", error, phrase, dtrace_errno(dtp),
		      last_error(dtp));
}
