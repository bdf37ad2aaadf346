/* Programs as other DTraces write them: all can be shown, but only known numbers can run. */
#include <dtrace/dof.h>
#include <stdlib.h>
#include <string.h>

#include "dof/builder.h"
#include "dof/image.h"
#include "dof/read.h"
#include "tests/support/suite.h"

/* One enabling whose predicate starts with the instruction, and one option that is set to 7. */
static struct buffer foreign_image(uint8_t version, dif_instr_t instruction, uint32_t option,
				   const char *name)
{
	const dif_instr_t code[] = { instruction, DIF_INSTR_RET(1) };
	const dof_optdesc_t setting = { option, DOF_SECIDX_NONE, 7 };
	dof_difohdr_t object = { .dofd_rtype.dtdt_size = 4 };
	dof_ecbdesc_t enabling = { .dofe_actions = DOF_SECIDX_NONE };
	struct buffer image = { 0 };
	struct dof_builder builder;
	struct error error;

	dof_builder_start(&builder, &image);

	const dof_probedesc_t probe = { .dofp_name = dof_builder_string(&builder, name) };

	enabling.dofe_probes = dof_builder_table(&builder, DOF_SECT_PROBEDESC, &probe, 1);
	object.dofd_links[0] = dof_builder_table(&builder, DOF_SECT_DIF, code, COUNT_OF(code));
	enabling.dofe_pred = dof_builder_section(&builder, DOF_SECT_DIFOHDR);
	dof_builder_append(&builder, &object, sizeof(object));
	dof_builder_table(&builder, DOF_SECT_ECBDESC, &enabling, 1);
	dof_builder_table(&builder, DOF_SECT_OPTDESC, &setting, 1);
	ck_assert_int_eq(dof_builder_finish(&builder, &error), 0);
	image.bytes[DOF_ID_VERSION] = (char)version;
	return image;
}

static void expect_shown(const struct buffer *image, dtrace_dof_format_t format, const char *part)
{
	dtrace_dof_error_t error;
	dtrace_dof_file_t *file = dtrace_dof_extract(image->bytes, image->size, &error);
	char *text = dtrace_dof_describe(file, format, &error);

	ck_assert_msg(strstr(text ? text : error.message, part), "%s", text ? text : error.message);
	free(text);
	dtrace_dof_file_free(file);
}

#define CALL(number) DIF_INSTR_CALL(number, 1)
#define LOAD(number) DIF_INSTR_LDV(DIF_OP_LDGS, number, 1)
#define AMBIGUOUS "depends on which DTrace wrote it"

static const struct program {
	uint8_t version;
	dif_instr_t instruction;
	uint32_t option;
	const char *shown;   /* a part of the dump, or of the message in its place */
	const char *refusal; /* a part of the message; NULL if the program can run */
	size_t option_count;
} programs[] = {
	{ 3, CALL(43), 0, "call DIF_SUBR(43), %r1\t\t! inet_ntoa6\n", NULL, 1 },
	{ 2, CALL(46), 0, "call DIF_SUBR(46), %r1\t\t! getf\n", NULL, 1 },
	{ 3, CALL(46), 0, "call DIF_SUBR(46), %r1\n", AMBIGUOUS, 0 },
	{ 2, CALL(53), 0, "call DIF_SUBR(53), %r1\n", "unknown subroutine 53", 0 },
	{ 3, LOAD(0x120), 0, "ldgs DT_VAR(288), %r1\n", NULL, 1 },
	{ 3, LOAD(0x121), 0, "ldgs DT_VAR(289), %r1\n", AMBIGUOUS, 0 },
	{ 2, LOAD(0x200), 0, "ldgs DT_VAR(512), %r1\n", "unknown variable 0x200", 0 },
	{ 3, DIF_INSTR_FMT(80, 1, 0, 1), 0, "(opcode 80)\n", AMBIGUOUS, 0 },
	{ 1, DIF_INSTR_FMT(DIF_OP_XLATE, 0, 0, 1), 0, "xlate DT_XLREF[0]", "translators", 0 },
	{ 3, DIF_INSTR_NOP, 26, "aggsortkeypos = 7\n", NULL, 1 },
	{ 2, DIF_INSTR_NOP, 27, "temporal = 7\n", NULL, 1 },
	{ 3, DIF_INSTR_NOP, 27, "option 27 = 7\n", NULL, 0 },
	{ 3, DIF_INSTR_NOP, 32, "option 32 = 7\n", NULL, 0 },
	{ 2, DIF_INSTR_NOP, 32, "option 32 = 7\n", "unknown option 32", 0 },
	{ 3, DIF_INSTR_BRANCH(DIF_OP_BA, 0), 0, "DOF section 3 (DIFOHDR): instruction 0 (ba)",
	  "does not go forward", 0 },
	{ 3, DIF_INSTR_CALL(0, 8), 0, "there is no register %r8", "there is no register %r8", 0 },
};

static void check_program(const struct program *row, const struct buffer *image)
{
	struct error error;
	struct dof_program *program = dof_read(image->bytes, image->size, &error);

	expect_shown(image, DTRACE_DOF_TEXT, row->shown);
	if (row->refusal) {
		ck_assert_ptr_null(program);
		ck_assert_msg(strstr(error.message, row->refusal), "%s", error.message);
		return;
	}
	ck_assert_msg(program, "%s", error.message);
	ck_assert_uint_eq(program->options.count, row->option_count);
	dof_program_free(program);
}

START_TEST(shows_more_than_it_runs_in_either_byte_order)
{
	const struct program *row = &programs[_i];
	struct buffer image = foreign_image(row->version, row->instruction, row->option, "BEGIN");

	check_program(row, &image);
	dof_image_reverse(image.bytes);
	check_program(row, &image);
	buffer_free(&image);
}

static const struct {
	const char *bytes;
	const char *text;
	const char *json;
} names[] = {
	{ "<\033[2J\n\"\\>", "<\\033[2J\\n\\\"\\\\>", "<\\u001b[2J\\n\\\"\\\\>" },
	{ "<\xc3\xa9\xf4\x8f\xbf\xbf>", "<\\303\\251\\364\\217\\277\\277>",
	  "<\xc3\xa9\xf4\x8f\xbf\xbf>" },
	{ "<\x7f\xc2\x9b>", "<\\177\\302\\233>", "<\\\\177\\\\302\\\\233>" },
	{ "<\xff\xc0\x80>", "<\\377\\300\\200>", "<\\\\377\\\\300\\\\200>" },
	{ "<\xed\xa0\x80>", "<\\355\\240\\200>", "<\\\\355\\\\240\\\\200>" },
	{ "<\xf4\x90\x80\x80>", "<\\364\\220\\200\\200>", "<\\\\364\\\\220\\\\200\\\\200>" },
	{ "<\xe2\x82", "<\\342\\202\n", "<\\\\342\\\\202\"" },
};

START_TEST(keeps_any_name_as_text)
{
	struct buffer image = foreign_image(1, DIF_INSTR_NOP, 0, names[_i].bytes);

	expect_shown(&image, DTRACE_DOF_TEXT, names[_i].text);
	expect_shown(&image, DTRACE_DOF_JSON, names[_i].json);
	buffer_free(&image);
}

void add_tests(TCase *tests)
{
	ADD_ROWS(tests, shows_more_than_it_runs_in_either_byte_order, programs);
	ADD_ROWS(tests, keeps_any_name_as_text, names);
}
