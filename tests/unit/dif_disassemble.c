/* The listing of each form of instruction, and of a whole object. */
#include <string.h>

#include "dif/disassemble.h"
#include "tests/support/suite.h"

/* Lists an object of one instruction, and returns the text from a marker on. */
static const char *list(struct buffer *out, dif_instr_t instruction, const char *marker)
{
	uint64_t integers[] = { 0xbeef };
	char strings[] = "\0n\0a\"\n\033\0$target";
	dtrace_difv_t variable = { 1,
				   0x500,
				   DIFV_KIND_SCALAR,
				   DIFV_SCOPE_THREAD,
				   DIFV_F_REF | DIFV_F_MOD,
				   { .dtdt_ckind = 1, .dtdt_size = 4 } };
	dof_relodesc_t relocation = { .dofr_name = 8, .dofr_type = DOF_RELO_SETX };
	const dtrace_difo_t object = { &instruction,
				       integers,
				       strings,
				       &variable,
				       1,
				       1,
				       sizeof(strings),
				       1,
				       { DIF_TYPE_STRING, 0, DIF_TF_BYREF, 0, 256 },
				       .dtdo_ureltab = &relocation,
				       .dtdo_urelen = 1 };

	dif_disassemble(out, &object);

	const char *found = strstr(buffer_text(out), marker);

	ck_assert_ptr_nonnull(found);
	return found;
}

static const struct {
	dif_instr_t instruction;
	const char *text;
} rows[] = {
	{ 0x01010203, "or   %r1, %r2, %r3" },
	{ 0x0f010200, "cmp  %r1, %r2" },
	{ 0x12000106, "be   262" },
	{ 0x24000000, "nop" },
	{ 0x46010002, "uldx [%r1], %r2" },
	{ 0x3c010002, "stb  %r1, [%r2]" },
	{ 0x25000001, "setx DT_INTEGER[0], %r1\t\t! 0xbeef" },
	{ 0x25000101, "setx DT_INTEGER[1], %r1" },
	{ 0x26000301, "sets DT_STRING[3], %r1\t\t! \"a\\\"\\n\\033\"" },
	{ 0x26ffff01, "sets DT_STRING[65535], %r1" },
	{ 0x2d050001, "stts %r1, DT_VAR(1280)\t\t! DT_VAR(1280) = \"n\"" },
	{ 0x29050001, "ldgs DT_VAR(1280), %r1" },
	{ 0x28020102, "ldga DT_VAR(2), %r1, %r2" },
	{ 0x2f000901, "call DIF_SUBR(9), %r1\t\t! copyinstr" },
	{ 0x30010201, "pushtr DT_TYPE(1), %r2, %r1\t! DT_TYPE(1) = string" },
	{ 0x31000001, "pushtv DT_TYPE(0), %r1\t\t! DT_TYPE(0) = D type" },
	{ 0xff000000, "(illegal opcode)" },
};

START_TEST(lists_an_instruction)
{
	struct buffer out = { 0 };
	const char *line =
		list(&out, rows[_i].instruction, "\n00: ") + strlen("\n00: 01234567    ");

	buffer_truncate(&out, (size_t)(strchr(line, '\n') - out.bytes));
	ck_assert_str_eq(line, rows[_i].text);
	buffer_free(&out);
}

START_TEST(lists_an_object)
{
	struct buffer out = { 0 };

	ck_assert_str_eq(list(&out, DIF_INSTR_RET(1), "returns"),
			 "returns string (unknown) by ref (size 256)\n"
			 "OFF OPCODE      INSTRUCTION\n"
			 "00: 23000001    ret  %r1\n"
			 "\n"
			 "NAME             ID   KND SCP FLAG TYPE\n"
			 "n                500  scl tls r/w  D type (integer) (size 4)\n"
			 "\n"
			 "UREL OFFSET   DATA     NAME\n"
			 "1    0        0        $target\n");
	ck_assert_mem_eq(out.bytes, "\nDIFO 0x", 8);
	buffer_free(&out);
}

void add_tests(TCase *tests)
{
	ADD_ROWS(tests, lists_an_instruction, rows);
	tcase_add_test(tests, lists_an_object);
}
