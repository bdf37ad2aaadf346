/* Objects, symbols and types by name, and statements made by hand. */
#include <dtrace/ext.h>
#include <errno.h>
#include <string.h>

#include "tests/support/simulate.h"
#include "tests/support/suite.h"

static void expect_type(dtrace_hdl_t *dtp, const dtrace_typeinfo_t *type, const char *expected)
{
	char name[64], whole[128];

	snprintf(whole, sizeof(whole), "%s`%s", type->dtt_object,
		 dtrace_type_name(dtp, type, name, sizeof(name)));
	ck_assert_str_eq(whole, expected);
}

static const struct {
	const char *object;
	const char *name;
	const char *found;
	int error;
} types[] = {
	{ DTRACE_OBJ_EVERY, "int", "C`int", 0 },
	{ DTRACE_OBJ_CDEFS, "long  unsigned*", "C`unsigned long *", 0 },
	{ DTRACE_OBJ_DDEFS, "string", "D`string", 0 },
	{ "D", "psinfo_t", "D`psinfo_t", 0 },
	{ DTRACE_OBJ_UMODS, "struct point *", "D`struct point *", 0 },
	{ "C", "struct point", NULL, EDT_NOTYPE },
	{ DTRACE_OBJ_EVERY, "struct nosuch", NULL, EDT_NOTYPE },
	{ DTRACE_OBJ_EVERY, "nosuch_t", NULL, EDT_NOTYPE },
	{ DTRACE_OBJ_EVERY, "", NULL, EDT_NOTYPE },
	{ DTRACE_OBJ_KMODS, "int", NULL, EDT_NOTYPE },
	{ DTRACE_OBJ_EXEC, "int", NULL, EDT_NOMOD },
	{ "nosuch", "int", NULL, EDT_NOMOD },
	{ DTRACE_OBJ_EVERY, NULL, NULL, EINVAL },
};

START_TEST(looks_up_a_type)
{
	dtrace_hdl_t *dtp = open_simulator();
	dtrace_typeinfo_t type;

	ck_assert_ptr_nonnull(compile_text(dtp, "struct point { int x, y; };", 0));
	ck_assert_int_eq(dtrace_lookup_by_type(dtp, types[_i].object, types[_i].name, &type),
			 types[_i].found ? 0 : -1);
	if (types[_i].found)
		expect_type(dtp, &type, types[_i].found);
	else
		ck_assert_int_eq(dtrace_errno(dtp), types[_i].error);
	dtrace_close(dtp);
}

START_TEST(compiles_a_type_that_programs_can_use)
{
	dtrace_hdl_t *dtp = open_simulator();
	char source[] = "\xef\xbb\xbfstruct pair {\r\n\tint a, b;\r\n}\r\n";
	FILE *file = fmemopen(source, strlen(source), "r");
	dtrace_typeinfo_t pair, array;

	ck_assert_int_eq(dtrace_type_fcompile(dtp, file, &pair), 0);
	fclose(file);
	ck_assert_int_eq(dtrace_type_strcompile(dtp, "int int int", &array), -1);
	ck_assert_int_eq(dtrace_errno(dtp), EDT_COMPILER);
	ck_assert_int_eq(dtrace_type_strcompile(dtp, "char **", &array), 0);
	expect_type(dtp, &pair, "D`struct pair");
	expect_type(dtp, &array, "C`char **");
	expect_output(dtp, compile_text(dtp, "BEGIN { trace(sizeof (struct pair)); exit(0); }", 0),
		      "8");
}

static int list_object(dtrace_hdl_t *dtp, const dtrace_objinfo_t *info, void *out)
{
	dtrace_objinfo_t again;

	ck_assert_int_eq(dtrace_object_info(dtp, info->dto_name, &again), 0);
	fputs(again.dto_name, out);
	return 0;
}

START_TEST(knows_two_objects_and_no_symbols)
{
	dtrace_hdl_t *dtp = open_simulator();
	char names[8] = "";
	FILE *out = fmemopen(names, sizeof(names), "w");
	dtrace_syminfo_t symbol = { .dts_object = "vmlinux", .dts_name = "jiffies" };
	dtrace_objinfo_t object;
	dtrace_typeinfo_t type;

	ck_assert_int_eq(dtrace_object_iter(dtp, list_object, out), 0);
	fclose(out);
	ck_assert_str_eq(names, "CD");
	ck_assert_int_eq(dtrace_object_info(dtp, "nosuch", &object), -1);
	expect_error(dtp, EDT_NOMOD, "Unknown module name");
	ck_assert_int_eq(dtrace_lookup_by_name(dtp, DTRACE_OBJ_EVERY, "jiffies", NULL, NULL), -1);
	expect_error(dtp, EDT_NOSYM, "Unknown symbol name");
	ck_assert_int_eq(dtrace_symbol_type(dtp, &(GElf_Sym){ 0 }, &symbol, &type), -1);
	expect_error(dtp, EDT_NOMOD, "Unknown module name");
	dtrace_close(dtp);
}

/* ---- Statements ---- */

struct listing {
	dtrace_stmtdesc_t *statements[8];
	int count;
};

static int list_statement(dtrace_hdl_t *dtp, dtrace_prog_t *pgp, dtrace_stmtdesc_t *stmt, void *arg)
{
	struct listing *listing = arg;

	(void)dtp, (void)pgp;
	listing->statements[listing->count++] = stmt;
	return 0;
}

static struct listing statements_of(dtrace_hdl_t *dtp, dtrace_prog_t *program)
{
	struct listing listing = { 0 };

	ck_assert_int_eq(dtrace_stmt_iter(dtp, program, list_statement, &listing), 0);
	return listing;
}

/* A new statement that does what model does. */
static dtrace_stmtdesc_t *imitate(dtrace_hdl_t *dtp, dtrace_ecbdesc_t *ecb,
				  const dtrace_stmtdesc_t *model)
{
	dtrace_stmtdesc_t *stmt = dtrace_stmt_create(dtp, ecb);

	for (const dtrace_actdesc_t *from = model->dtsd_action;; from = from->dtad_next) {
		dtrace_actdesc_t *action = dtrace_stmt_action(dtp, stmt);

		action->dtad_kind = from->dtad_kind;
		action->dtad_difo = from->dtad_difo;
		action->dtad_ntuple = from->dtad_ntuple;
		action->dtad_arg = from->dtad_arg;
		if (from == model->dtsd_action_last)
			return stmt;
	}
}

START_TEST(adds_statements_to_old_and_new_clauses)
{
	dtrace_hdl_t *dtp = open_simulator();
	dtrace_prog_t *program =
		compile_text(dtp, "BEGIN, END { trace(1); } BEGIN { exit(0); }", 0);
	const struct listing own = statements_of(dtp, program);
	const struct listing models = statements_of(
		dtp, compile_text(dtp, "BEGIN { printf(\"<%d %s>\", -2, \"b\"); @ = sum(9); }", 0));
	dtrace_ecbdesc_t *begin = own.statements[0]->dtsd_ecbdesc;
	dtrace_ecbdesc_t end = { .dted_probe.dtpd_name = "END" };
	dtrace_stmtdesc_t *added[] = { imitate(dtp, begin, models.statements[0]),
				       imitate(dtp, &end, models.statements[0]),
				       imitate(dtp, &end, models.statements[1]) };
	dtrace_proginfo_t info;

	for (size_t i = 0; i < COUNT_OF(added); i++)
		ck_assert_int_eq(dtrace_stmt_add(dtp, program, added[i]), 0);
	ck_assert_ptr_eq(statements_of(dtp, program).statements[own.count + 2], added[2]);
	ck_assert_ptr_eq(begin->dted_action->dtad_next, added[0]->dtsd_action);
	dtrace_program_info(dtp, program, &info);
	ck_assert_uint_eq(info.dpi_aggregates, 1);
	expect_output(dtp, program, "1<-2 b>1<-2 b>                9\n");
}

START_TEST(a_statement_is_added_once_or_destroyed)
{
	dtrace_hdl_t *dtp = open_simulator();
	dtrace_prog_t *program = compile_text(dtp, "BEGIN { trace(1); } BEGIN { exit(0); }", 0);
	dtrace_stmtdesc_t *own = statements_of(dtp, program).statements[0];
	dtrace_stmtdesc_t *copy = imitate(dtp, own->dtsd_ecbdesc, own);

	dtrace_stmt_destroy(dtp, copy);
	ck_assert_int_eq(dtrace_stmt_add(dtp, program, copy), -1);
	ck_assert_int_eq(dtrace_stmt_add(dtp, program, own), -1);
	ck_assert_ptr_null(dtrace_stmt_action(dtp, own));
	ck_assert_ptr_null(dtrace_stmt_create(dtp, NULL));
	ck_assert_int_eq(dtrace_errno(dtp), EINVAL);
	expect_output(dtp, program, "1");
}

void add_tests(TCase *tests)
{
	ADD_ROWS(tests, looks_up_a_type, types);
	tcase_add_test(tests, compiles_a_type_that_programs_can_use);
	tcase_add_test(tests, knows_two_objects_and_no_symbols);
	tcase_add_test(tests, adds_statements_to_old_and_new_clauses);
	tcase_add_test(tests, a_statement_is_added_once_or_destroyed);
}
