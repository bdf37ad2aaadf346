/* Builds the sample program, and packs and unpacks programs for the tests of dof/. */
#include "tests/support/sample_program.h"

#include <check.h>

#include "dof/read.h"
#include "dof/write.h"

/* Makes a vector that borrows an array. */
#define BORROW(array)                                                                              \
	{                                                                                          \
		array, COUNT_OF(array), 0                                                          \
	}

struct dof_program *sample_program(void)
{
	dif_instr_t code[] = { DIF_INSTR_SETX(0, 1), DIF_INSTR_STV(DIF_OP_STGS, 0x500, 1),
			       DIF_INSTR_RET(1) };
	uint64_t integers[] = { 7, 0 };
	char strings[] = "\0x\0" DOF_TARGET_SYMBOL;
	const dtrace_diftype_t integer = { .dtdt_ckind = 1, .dtdt_size = 4 };
	dtrace_difv_t variable = { 1,	       0x500,  DIFV_KIND_SCALAR, DIFV_SCOPE_GLOBAL,
				   DIFV_F_MOD, integer };
	dof_relodesc_t relocations[] = { { 3, DOF_RELO_SETX, 0, 0 }, { 1, DOF_RELO_SETX, 8, 0 } };
	const dtrace_difo_t seven = {
		code, integers, strings, &variable, 3, 2, sizeof(strings), 1, .dtdo_rtype = integer
	};
	dtrace_difo_t target = seven;

	target.dtdo_ureltab = relocations;
	target.dtdo_urelen = 2;
	target.dtdo_kreltab = &relocations[1];
	target.dtdo_krelen = 1;

	const struct dof_action actions[] = {
		{ DTRACEACT_PRINTF, .statement = 1, .format = "%d\n", .code = &seven },
		{ DTRACEACT_DIFEXPR, .statement = 2, .code = &seven },
		{ DTRACEAGG_LQUANTIZE, 1, 2, .argument = 0x0001000200000003, .code = &seven },
		{ DTRACEACT_DIFEXPR, .statement = 3, .code = &seven },
	};
	struct dof_enabling enablings[] = {
		{ { 0, "pid$target", "a.out", "f*", "entry" }, &target, actions, 4, 10 },
		{ { 0, "syscall", "", "$target$target!", "entry" }, &target, actions, 4, 10 },
		{ { 3, "", "", "", "" }, .line = 20 },
	};
	const uint8_t flags[] = { DOF_VALUE_SIGNED, DOF_VALUE_LITERAL };
	struct dof_statement statements[] = {
		{ .value_flags = &flags[1], .action_count = 1 },
		{ "calls", 7, .value_flags = flags, .action_count = 2 },
		{ .printed_type = 3, .value_flags = flags, .action_count = 1 },
	};
	struct dof_type types[] = {
		{ DOF_TYPE_INTEGER, "char", 1, .is_signed = true, .is_char = true },
		{ DOF_TYPE_ARRAY, "char [3]", 3, .element = 0, .count = 3 },
		{ DOF_TYPE_STRUCT, "struct pair", 4, .first_member = 0, .count = 2 },
		{ DOF_TYPE_STRUCT, "pair_t", 4, .first_member = 0, .count = 2 },
	};
	struct dof_member members[] = { { "low", 0, 3, 0 }, { "rest", 1, 0, 8 } };
	struct dof_option options[] = { { DTRACEOPT_BUFSIZE, 4096 }, { DTRACEOPT_CPU, -1 } };
	const struct dof_program borrowed = {
		.enablings = BORROW(enablings),
		.statements = BORROW(statements),
		.types = BORROW(types),
		.members = BORROW(members),
		.options = BORROW(options),
	};
	struct dof_program *program = dof_program_new();

	ck_assert(program && dof_program_append(program, &borrowed));
	return program;
}

struct buffer image_of(const struct dof_program *program, uint32_t statement_base)
{
	struct buffer image = { 0 };
	struct error error;

	ck_assert_msg(dof_write(&image, program, statement_base, &error) == 0, "%s", error.message);
	return image;
}

struct dof_program *program_of(const struct buffer *image)
{
	struct error error;
	struct dof_program *program = dof_read(image->bytes, image->size, &error);

	ck_assert_msg(program, "%s", error.message);
	return program;
}

struct buffer sample_image(uint32_t statement_base)
{
	struct dof_program *program = sample_program();
	const struct buffer image = image_of(program, statement_base);

	dof_program_free(program);
	return image;
}
