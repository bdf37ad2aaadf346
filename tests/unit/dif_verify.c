/* Each rule of the DIF verifier, as one change to an object that passes. */
#include <errno.h>

#include "dif/extensions.h"
#include "dif/verify.h"
#include "tests/support/suite.h"

enum { GLOBAL = 0x500, THREAD_ARRAY = 0x501 };

struct fixture {
	dif_instr_t code[3];
	uint64_t integers[2];
	char strings[4];
	dtrace_difv_t variables[3];
	dof_relodesc_t relocation;
	dtrace_difo_t object;
};

/* The first instruction and the last variable are the tests' to replace. */
static void set_up(struct fixture *fixture)
{
	const dtrace_diftype_t integer = { .dtdt_size = 8 };

	*fixture = (struct fixture){
		.code = { DIF_INSTR_NOP, DIF_INSTR_NOP, DIF_INSTR_RET(1) },
		.strings = "\0ab",
		.variables = {
			{ 1, GLOBAL, DIFV_KIND_SCALAR, DIFV_SCOPE_GLOBAL, 0, integer },
			{ 1, THREAD_ARRAY, DIFV_KIND_ARRAY, DIFV_SCOPE_THREAD, 0, integer },
			{ 1, GLOBAL, DIFV_KIND_SCALAR, DIFV_SCOPE_LOCAL, 0, integer },
		},
		.relocation = { .dofr_name = 1, .dofr_type = DOF_RELO_SETX, .dofr_offset = 8 },
		.object = { fixture->code, fixture->integers, fixture->strings, fixture->variables, 3, 2, 4, 3, integer, .dtdo_ureltab = &fixture->relocation, .dtdo_urelen = 1 },
	};
}

/* A NULL message means that the object passes. */
static void expect(const struct fixture *fixture, const char *message)
{
	struct error error = { 0 };
	const int status = dif_verify(&fixture->object, &error);

	ck_assert_str_eq(error.message, message ? message : "");
	ck_assert_int_eq(status, message ? -1 : 0);
	ck_assert_int_eq(error.code, message ? EINVAL : 0);
}

#define AT(name, cause) "instruction 0 (" name "): " cause

static const struct {
	dif_instr_t instruction;
	const char *message;
} instructions[] = {
	{ DIF_INSTR_FMT(DIF_OP_ADD, 0, 7, 7), NULL },
	{ DIF_INSTR_FMT(DIF_OP_ADD, 8, 1, 1), AT("add", "there is no register %r8") },
	{ DIF_INSTR_FMT(DIF_OP_ADD, 1, 9, 1), AT("add", "there is no register %r9") },
	{ DIF_INSTR_FMT(DIF_OP_ADD, 1, 1, 255), AT("add", "there is no register %r255") },
	{ DIF_INSTR_MOV(1, 0), AT("mov", "%r0 is read-only") },
	{ DIF_INSTR_STORE(DIF_OP_STX, 1, 0), AT("stx", "it stores to address 0") },
	{ DIF_INSTR_FMT(DIF_OP_NOT, 1, 1, 1), AT("not", "reserved bits 0x100 are set") },
	{ 0, "instruction 0: unknown opcode 0" },
	{ DIF_INSTR_FMT(81, 0, 0, 0), "instruction 0: unknown opcode 81" },
	{ DIF_INSTR_BRANCH(DIF_OP_BA, 2), NULL },
	{ DIF_INSTR_BRANCH(DIF_OP_BA, 0), AT("ba", "the branch to 0 does not go forward") },
	{ DIF_INSTR_BRANCH(DIF_OP_BLEU, 3), AT("bleu", "branch target 3 is out of range") },
	{ DIF_INSTR_SETX(1, 1), NULL },
	{ DIF_INSTR_SETX(2, 1), AT("setx", "integer 2 is out of range") },
	{ DIF_INSTR_SETS(3, 1), NULL },
	{ DIF_INSTR_SETS(4, 1), AT("sets", "string offset 4 is out of range") },
	{ DIF_INSTR_PUSHTS(DIF_OP_PUSHTR, 2, 1, 1), AT("pushtr", "type 2 is out of range") },
	{ DIF_INSTR_PUSHTS(DIF_OP_PUSHTV, 0, 8, 1), AT("pushtv", "there is no register %r8") },
	{ DIF_INSTR_CALL(DIF_SUBR_MAX, 1), NULL },
	{ DIF_INSTR_CALL(DIF_SUBR_FDINFO, 1), NULL },
	{ DIF_INSTR_CALL(49, 1), AT("call", "unknown subroutine 49") },
	{ DIF_INSTR_XLATE(DIF_OP_XLATE, 0, 1), AT("xlate", "dynamic translators cannot be run") },
	{ DIF_INSTR_LDV(DIF_OP_LDGS, DIF_VAR_PID, 1), NULL },
	{ DIF_INSTR_LDV(DIF_OP_LDGS, DIF_VAR_CPU, 1), NULL },
	{ DIF_INSTR_LDV(DIF_OP_LDGS, 0x200, 1), AT("ldgs", "unknown variable 0x200") },
	{ DIF_INSTR_LDV(DIF_OP_LDGS, DIF_VAR_ARGS, 1), AT("ldgs", "unknown variable 0x0") },
	{ DIF_INSTR_LDV(DIF_OP_LDGAA, DIF_VAR_ARGS, 1), AT("ldgaa", "unknown variable 0x0") },
	{ DIF_INSTR_LDV(DIF_OP_LDTS, DIF_VAR_PID, 1), AT("ldts", "unknown variable 0x116") },
	{ DIF_INSTR_STV(DIF_OP_STGS, DIF_VAR_PID, 1), AT("stgs", "variable 0x116 is read-only") },
	{ DIF_INSTR_LDA(DIF_OP_LDGA, DIF_VAR_ARGS, 1, 1), NULL },
	{ DIF_INSTR_LDA(DIF_OP_LDGA, 0x80, 1, 1), AT("ldga", "unknown variable 0x80") },
	{ DIF_INSTR_LDA(DIF_OP_LDTA, 0, 1, 1), AT("ldta", "unknown variable 0x0") },
	{ DIF_INSTR_LDA(DIF_OP_STGA, DIF_VAR_UREGS, 1, 1), NULL },
	{ DIF_INSTR_LDA(DIF_OP_STGA, DIF_VAR_ARGS, 1, 1), AT("stga", "variable 0x0 is read-only") },
	{ DIF_INSTR_STV(DIF_OP_STGS, GLOBAL, 0), NULL },
	{ DIF_INSTR_LDV(DIF_OP_LDTAA, THREAD_ARRAY, 1), NULL },
	{ DIF_INSTR_LDV(DIF_OP_LDTS, GLOBAL, 1),
	  AT("ldts", "variable 0x500 is not declared with that scope and kind") },
	{ DIF_INSTR_STV(DIF_OP_STTS, THREAD_ARRAY, 1),
	  AT("stts", "variable 0x501 is not declared with that scope and kind") },
};

START_TEST(checks_an_instruction)
{
	struct fixture fixture;

	set_up(&fixture);
	fixture.code[0] = instructions[_i].instruction;
	expect(&fixture, instructions[_i].message);
}

static const struct {
	dtrace_diftype_t type;
	const char *message;
} results[] = {
	{ { .dtdt_size = 0 }, NULL },
	{ { .dtdt_flags = DIF_TF_BYUREF, .dtdt_size = 3 }, NULL },
	{ { .dtdt_size = 3 }, "result: a value of 3 bytes must be passed by reference" },
	{ { .dtdt_size = 16 }, "result: a value of 16 bytes must be passed by reference" },
	{ { .dtdt_kind = 2 }, "result: unknown kind of type 2" },
	{ { .dtdt_flags = 4 }, "result: unknown type flags 0x4" },
	{ { DIF_TYPE_STRING, .dtdt_size = 8 }, "result: a string must be passed by reference" },
	{ { DIF_TYPE_STRING, .dtdt_flags = DIF_TF_BYREF }, "result: its size is zero" },
	{ { .dtdt_flags = DIF_TF_BYREF, .dtdt_size = DIF_VALUE_SIZE_MAX + 1 },
	  "result: its size of 16777217 bytes is over the limit of 16777216" },
};

START_TEST(checks_the_result)
{
	struct fixture fixture;

	set_up(&fixture);
	fixture.object.dtdo_rtype = results[_i].type;
	expect(&fixture, results[_i].message);
}

static const struct {
	uint32_t name, id;
	uint8_t kind, scope;
	uint32_t size;
	const char *message;
} variables[] = {
	{ 1, DIF_VAR_ARGS, DIFV_KIND_ARRAY, DIFV_SCOPE_GLOBAL, 0, NULL },
	{ 4, 0x502, DIFV_KIND_SCALAR, 0, 8, "variable 2: its name is outside the string table" },
	{ 1, 0x502, DIFV_KIND_SCALAR, 3, 8, "variable 2: unknown scope 3" },
	{ 1, 0x502, 2, 0, 8, "variable 2: unknown kind 2" },
	{ 1, 0x4ff, DIFV_KIND_SCALAR, 0, 8, "variable 2: unknown id 0x4ff" },
	{ 1, 0x10000, DIFV_KIND_SCALAR, 0, 8, "variable 2: unknown id 0x10000" },
	{ 1, 0x502, DIFV_KIND_SCALAR, 0, 0, "variable 2: its size is zero" },
	{ 1, GLOBAL, DIFV_KIND_SCALAR, 0, 8, "variable 0: id 0x500 is declared twice" },
	{ 1, GLOBAL, DIFV_KIND_ARRAY, 0, 8, "variable 0: id 0x500 is declared twice" },
	{ 1, 0x502, DIFV_KIND_ARRAY, DIFV_SCOPE_LOCAL, 8,
	  "variable 2: a clause-local variable cannot be an associative array" },
};

START_TEST(checks_a_variable)
{
	struct fixture fixture;

	set_up(&fixture);
	fixture.variables[2] =
		(dtrace_difv_t){ variables[_i].name, variables[_i].id, variables[_i].kind,
				 variables[_i].scope, .dtdv_type.dtdt_size = variables[_i].size };
	expect(&fixture, variables[_i].message);
}

static const struct {
	dof_relodesc_t relocation;
	const char *message;
} relocations[] = {
	{ { 1, 2, 0, 0 }, "relocation 0: unknown type 2" },
	{ { 4, DOF_RELO_SETX, 0, 0 }, "relocation 0: its name is outside the string table" },
	{ { 1, DOF_RELO_SETX, 4, 0 }, "relocation 0: offset 4 is not that of an integer" },
	{ { 1, DOF_RELO_SETX, 16, 0 }, "relocation 0: offset 16 is not that of an integer" },
};

START_TEST(checks_a_relocation)
{
	struct fixture fixture;

	set_up(&fixture);
	fixture.relocation = relocations[_i].relocation;
	expect(&fixture, relocations[_i].message);
}

START_TEST(wants_a_final_ret)
{
	struct fixture fixture;

	set_up(&fixture);
	fixture.object.dtdo_len = 2;
	expect(&fixture, "the code does not end with ret");
	fixture.object.dtdo_len = 0;
	expect(&fixture, "the code does not end with ret");
}

START_TEST(wants_terminated_strings)
{
	struct fixture fixture;

	set_up(&fixture);
	fixture.strings[3] = 'c';
	expect(&fixture, "the string table does not end with a NUL");
}

void add_tests(TCase *tests)
{
	ADD_ROWS(tests, checks_an_instruction, instructions);
	ADD_ROWS(tests, checks_the_result, results);
	ADD_ROWS(tests, checks_a_variable, variables);
	ADD_ROWS(tests, checks_a_relocation, relocations);
	tcase_add_test(tests, wants_a_final_ret);
	tcase_add_test(tests, wants_terminated_strings);
}
