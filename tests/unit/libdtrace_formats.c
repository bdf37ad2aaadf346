/* JSON, folded stacks and flame graphs, as a consumer in C gets them. */
#include <dtrace/ext.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "tests/support/simulate.h"
#include "tests/support/suite.h"

static const char script[] = "BEGIN { @[\"a<b\", 2] = sum(7); printf(\"aside\"); exit(0); }";

static const struct {
	const char *format;
	const char *part;
	const char *notices;
} formats[] = {
	{ "json", "\"keys\":[\"a<b\",2],\"statistic\":\"sum\",\"value\":7}\n", "" },
	{ "folded", "a<b;2 7\n", "aside" },
	{ "flamegraph", "<title>a&#60;b (7, 100.00%)</title>", "aside" },
};

static dtrace_hdl_t *open_with_format(const char *format)
{
	dtrace_hdl_t *dtp = open_simulator();

	ck_assert_int_eq(dtrace_setopt(dtp, "oformat", format), 0);
	ck_assert_str_eq(dtrace_output_format(dtp), format);
	return dtp;
}

static void keep_notice(const char *message, void *notices)
{
	snprintf(notices, BUFSIZ, "%s", message);
}

START_TEST(a_stream_gets_the_format)
{
	dtrace_hdl_t *dtp = open_with_format(formats[_i].format);
	char notices[BUFSIZ] = "";

	ck_assert_int_eq(dtrace_handle_notice(dtp, keep_notice, notices), 0);

	char *text = run_and_close(dtp, compile_text(dtp, script, 0));

	ck_assert_msg(strstr(text, formats[_i].part), "got %.1000s", text);
	ck_assert_str_eq(notices, formats[_i].notices);
	free(text);
}
END_TEST

static int keep_piece(const dtrace_bufdata_t *data, void *out)
{
	fputs(data->dtbda_buffered, out);
	return DTRACE_HANDLE_OK;
}

START_TEST(a_buffered_handler_gets_the_same)
{
	dtrace_hdl_t *dtp = open_with_format(formats[_i].format);
	char *expected = run_and_close(dtp, compile_text(dtp, script, 0));
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	dtp = open_with_format(formats[_i].format);
	ck_assert_int_eq(dtrace_handle_buffered(dtp, keep_piece, out), 0);
	ck_assert_int_eq(start_program(dtp, compile_text(dtp, script, 0), out), 0);
	ck_assert_int_eq(work_until_done(dtp, NULL), 0);
	dtrace_close(dtp);
	fclose(out);
	ck_assert_str_eq(text, expected);
	free(text);
	free(expected);
}
END_TEST

START_TEST(a_failed_write_is_an_error)
{
	dtrace_hdl_t *dtp = open_with_format(formats[_i].format);
	FILE *full = fopen("/dev/full", "we");

	ck_assert_ptr_nonnull(full);
	setbuf(full, NULL);
	ck_assert_int_eq(start_program(dtp, compile_text(dtp, script, 0), full), 0);
	ck_assert_int_eq(work_until_done(dtp, full), -1);
	expect_error(dtp, ENOSPC, "failed to write");
	dtrace_close(dtp);
	fclose(full);
}
END_TEST

void add_tests(TCase *tests)
{
	ADD_ROWS(tests, a_stream_gets_the_format, formats);
	ADD_ROWS(tests, a_buffered_handler_gets_the_same, formats);
	ADD_ROWS(tests, a_failed_write_is_an_error, formats);
}
