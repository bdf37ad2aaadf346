/* The aggregation walkers and the buffered handler, over a run on the simulator. */
#include <dtrace/ext.h>
#include <string.h>

#include "base/buffer.h"
#include "tests/support/scarcity.h"
#include "tests/support/suite.h"

static const char source[] = "BEGIN { @a[\"x\"] = sum(4); @a[\"y\"] = sum(1);"
			     "@b[\"w\"] = sum(3); @b[\"x\"] = sum(2); exit(0); }";

static dtrace_hdl_t *prepare(const char *text, dtrace_prog_t **program)
{
	dtrace_hdl_t *dtp = dtrace_open(DTRACE_VERSION, 0, NULL);

	ck_assert_int_eq(dtrace_setopt(dtp, "engine", "sim"), 0);
	ck_assert_int_eq(dtrace_setopt(dtp, "aggpercpu", NULL), 0);
	*program = dtrace_program_strcompile(dtp, text, DTRACE_PROBESPEC_NAME, 0, 0, NULL);
	ck_assert_ptr_nonnull(*program);
	return dtp;
}

static int skip_exit(const dtrace_probedata_t *data, const dtrace_recdesc_t *record, void *unused)
{
	(void)data;
	(void)unused;
	return record && record->dtrd_action != DTRACEACT_EXIT ? DTRACE_CONSUME_THIS
							       : DTRACE_CONSUME_NEXT;
}

static bool run(dtrace_hdl_t *dtp, dtrace_prog_t *program, FILE *output)
{
	return dtrace_program_exec(dtp, program, NULL) == 0 && dtrace_go(dtp) == 0 &&
	       dtrace_work(dtp, output, NULL, skip_exit, NULL) == DTRACE_WORKSTATUS_DONE;
}

static dtrace_hdl_t *gather(void)
{
	dtrace_prog_t *program;
	dtrace_hdl_t *dtp = prepare(source, &program);

	ck_assert(run(dtp, program, NULL));
	return dtp;
}

static const char *field(const dtrace_aggdata_t *data, int index)
{
	const dtrace_recdesc_t *records = data->dtada_desc->dtagd_rec;

	return data->dtada_data + records[index].dtrd_offset;
}

static int value_of(const dtrace_aggdata_t *data)
{
	return (int)*(const int64_t *)field(data, 2);
}

static int note_entry(const dtrace_aggdata_t *data, void *text)
{
	ck_assert_int_eq(*(const int64_t *)data->dtada_percpu[0], value_of(data));
	buffer_printf(text, "%s%s%d ", data->dtada_desc->dtagd_name, field(data, 1),
		      value_of(data));
	return DTRACE_AGGWALK_NEXT;
}

static void expect_walk(dtrace_hdl_t *dtp, dtrace_aggregate_walk_f *walk, const char *expected)
{
	struct buffer text = { 0 };

	ck_assert_int_eq(walk(dtp, note_entry, &text), 0);
	ck_assert_str_eq(buffer_text(&text), expected);
	buffer_free(&text);
}

static const struct {
	dtrace_aggregate_walk_f *walk;
	const char *order;
} walks[] = {
	{ dtrace_aggregate_walk_sorted, "ay1 ax4 bx2 bw3 " },
	{ dtrace_aggregate_walk_valsorted, "ay1 ax4 bx2 bw3 " },
	{ dtrace_aggregate_walk_keysorted, "ax4 ay1 bw3 bx2 " },
	{ dtrace_aggregate_walk_valrevsorted, "bw3 bx2 ax4 ay1 " },
	{ dtrace_aggregate_walk_keyrevsorted, "bx2 bw3 ay1 ax4 " },
	{ dtrace_aggregate_walk_valvarsorted, "ay1 bx2 bw3 ax4 " },
	{ dtrace_aggregate_walk_keyvarsorted, "bw3 ax4 bx2 ay1 " },
	{ dtrace_aggregate_walk_valvarrevsorted, "ax4 bw3 bx2 ay1 " },
	{ dtrace_aggregate_walk_keyvarrevsorted, "ay1 bx2 ax4 bw3 " },
};

START_TEST(walks_in_order)
{
	dtrace_hdl_t *dtp = gather();

	expect_walk(dtp, walks[_i].walk, walks[_i].order);
	dtrace_close(dtp);
}
END_TEST

static int judge_x(const dtrace_aggdata_t *data, void *verdict)
{
	return strcmp(field(data, 1), "x") == 0 ? *(const int *)verdict : DTRACE_AGGWALK_NEXT;
}

static const struct {
	int verdict;
	int error;
	const char *after;
} verdicts[] = {
	{ DTRACE_AGGWALK_REMOVE, 0, "ay1 bw3 " },
	{ DTRACE_AGGWALK_CLEAR, 0, "ax0 ay1 bw3 bx0 " },
	{ DTRACE_AGGWALK_ABORT, EDT_DIRABORT, "ax4 ay1 bw3 bx2 " },
	{ 99, EDT_BADRVAL, "ax4 ay1 bw3 bx2 " },
};

START_TEST(obeys_the_visitor)
{
	dtrace_hdl_t *dtp = gather();
	int verdict = verdicts[_i].verdict;

	ck_assert_int_eq(dtrace_aggregate_walk(dtp, judge_x, &verdict),
			 verdicts[_i].error ? -1 : 0);
	ck_assert_int_eq(dtrace_errno(dtp), verdicts[_i].error);
	expect_walk(dtp, dtrace_aggregate_walk_keysorted, verdicts[_i].after);
	dtrace_close(dtp);
}
END_TEST

static int note_row(const dtrace_aggdata_t **data, const int count, void *text)
{
	ck_assert_int_eq(count, 3);
	buffer_printf(text, "%s%d%d ", field(data[0], 1), value_of(data[1]), value_of(data[2]));
	return DTRACE_AGGWALK_NEXT;
}

START_TEST(joins_by_key)
{
	dtrace_hdl_t *dtp = gather();
	dtrace_aggvarid_t variables[] = { 2, 1 };
	struct buffer text = { 0 };

	ck_assert_int_eq(dtrace_aggregate_walk_joined(dtp, variables, 2, note_row, &text), 0);
	ck_assert_str_eq(buffer_text(&text), "y01 x24 w30 ");
	buffer_free(&text);
	dtrace_close(dtp);
}
END_TEST

static int note_piece(const dtrace_bufdata_t *data, void *text)
{
	buffer_printf(text, "%x(%s)", data->dtbda_flags, data->dtbda_buffered);
	return DTRACE_HANDLE_OK;
}

START_TEST(buffered_output_names_its_pieces)
{
	dtrace_prog_t *program;
	dtrace_hdl_t *dtp = prepare("BEGIN { @[7] = sum(8); printf(\"a%d\", 1);"
				    "printa(\"<%d=%@d>\", @); exit(0); }",
				    &program);
	struct buffer text = { 0 };
	dtrace_proginfo_t info;

	dtrace_program_info(dtp, program, &info);
	ck_assert_uint_eq(info.dpi_aggregates, 1);
	ck_assert_uint_eq(info.dpi_recgens, 3);
	ck_assert_int_eq(dtrace_handle_buffered(dtp, note_piece, &text), 0);
	ck_assert(run(dtp, program, NULL));
	ck_assert_str_eq(buffer_text(&text), "0(a1)4(<)1(7)4(=)2(8)c(>)");
	buffer_free(&text);
	dtrace_close(dtp);
}
END_TEST

static int ignore_drop(const dtrace_dropdata_t *data, void *unused)
{
	(void)data;
	(void)unused;
	return DTRACE_HANDLE_OK;
}

/* Under a sanitizer this also shows that no failure leaks. */
START_TEST(each_allocation_may_fail)
{
	FILE *output = tmpfile();
	int failures = 0;

	for (bool has_failed = true; has_failed; failures++) {
		dtrace_prog_t *program;
		dtrace_hdl_t *dtp = prepare(
			"BEGIN { @a[1] = sum(1); @b[2] = quantize(2); @c = max(3);"
			"printf(\"%d\", 1); printa(@a, @b); trunc(@a, 1); print(1); exit(0); }",
			&program);

		ck_assert_int_eq(dtrace_handle_drop(dtp, ignore_drop, NULL), 0);
		allocation_countdown = failures + 1;

		const bool succeeded =
			run(dtp, program, output) && dtrace_aggregate_print(dtp, output, NULL) == 0;

		has_failed = allocation_countdown == 0;
		allocation_countdown = 0;
		ck_assert_msg(succeeded || (has_failed && dtrace_errno(dtp) == EDT_NOMEM),
			      "allocation %d: %s", failures + 1,
			      dtrace_errmsg(dtp, dtrace_errno(dtp)));
		dtrace_close(dtp);
	}
	ck_assert_int_gt(failures, 20);
	fclose(output);
}
END_TEST

void add_tests(TCase *tests)
{
	ADD_ROWS(tests, walks_in_order, walks);
	ADD_ROWS(tests, obeys_the_visitor, verdicts);
	tcase_add_test(tests, joins_by_key);
	tcase_add_test(tests, buffered_output_names_its_pieces);
	tcase_add_test(tests, each_allocation_may_fail);
}
