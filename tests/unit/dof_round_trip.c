/* What is written can be read: in either byte order, and without our own sections. */
#include "dof/image.h"
#include "dof/read.h"
#include "tests/support/sample_program.h"
#include "tests/support/suite.h"

/* Frees the image. */
static void expect_sample(struct buffer *image)
{
	struct dof_program *program = program_of(image);

	buffer_free(image);

	struct buffer actual = image_of(program, 0);
	struct buffer expected = sample_image(0);

	ck_assert_uint_eq(actual.size, expected.size);
	ck_assert_mem_eq(actual.bytes, expected.bytes, expected.size);
	buffer_free(&actual);
	buffer_free(&expected);
	dof_program_free(program);
}

START_TEST(keeps_every_field)
{
	struct buffer image = sample_image(100);
	struct dof_program *program = program_of(&image);
	const struct dof_enabling *enablings = program->enablings.items;
	const struct dof_action *actions = enablings[0].actions;
	const struct dof_statement *statements = program->statements.items;
	const struct dof_type *types = program->types.items;

	ck_assert_uint_eq(dof_claimed_size(image.bytes), image.size);
	ck_assert_uint_eq(program->statement_base, 100);
	ck_assert_uint_eq(program->enablings.count, 3);
	ck_assert_str_eq(enablings[0].probe.provider, "pid$target");
	ck_assert_str_eq(enablings[0].probe.module, "a.out");
	ck_assert_str_eq(enablings[0].probe.function, "f*");
	ck_assert_str_eq(enablings[0].probe.name, "entry");
	ck_assert(enablings[0].predicate->dtdo_urelen == 2 &&
		  enablings[0].predicate->dtdo_krelen == 1);
	ck_assert_ptr_eq(actions, enablings[1].actions);
	ck_assert(enablings[2].probe.id == 3 && enablings[2].line == 20);
	ck_assert(!enablings[2].predicate && enablings[2].action_count == 0);
	ck_assert_str_eq(actions[0].format, "%d\n");
	ck_assert(actions[2].kind == DTRACEAGG_LQUANTIZE && actions[2].tuple_count == 1);
	ck_assert(actions[2].argument == 0x0001000200000003 && actions[2].statement == 2);
	ck_assert(actions[2].code->dtdo_inttab[0] == 7 && actions[2].code->dtdo_varlen == 1);
	ck_assert(!statements[0].aggregation && statements[2].printed_type == 3);
	ck_assert_str_eq(statements[1].aggregation, "calls");
	ck_assert(statements[1].aggregation_id == 7 &&
		  statements[1].value_flags[1] == DOF_VALUE_LITERAL);
	ck_assert(types[0].is_signed && types[0].is_char && types[1].kind == DOF_TYPE_ARRAY);
	ck_assert(types[3].size == 4 && types[3].count == 2);
	ck_assert_str_eq(types[3].name, "pair_t");
	ck_assert(program->members.items[0].bits == 3 && program->members.items[1].value == 8);
	ck_assert_int_eq(program->options.items[1].value, -1);
	dof_program_free(program);
	expect_sample(&image);
}

static void swap_section(char *bytes, dof_sec_t *section)
{
	const struct dof_layout *layout = dof_layout(section->dofs_type);
	char *entry = bytes + section->dofs_offset;
	const char *end = entry + section->dofs_size;

	for (const char *start = entry; entry < end;) {
		const bool is_link = layout->shape == DOF_SHAPE_RECORD && entry > start;

		dof_swap(entry, is_link ? "4" : layout->fields);
		entry += is_link ? 4 : layout->size;
	}
	dof_swap(section, "444488");
}

START_TEST(reads_the_other_byte_order)
{
	struct buffer image = sample_image(0);
	dof_hdr_t *header = (dof_hdr_t *)image.bytes;

	for (uint32_t i = 0; i < header->dofh_secnum; i++)
		swap_section(image.bytes, (dof_sec_t *)(header + 1) + i);
	header->dofh_ident[DOF_ID_ENCODING] ^= DOF_ENCODE_LSB ^ DOF_ENCODE_MSB;
	dof_swap(image.bytes + DOF_ID_SIZE, "44448888");
	ck_assert_uint_eq(dof_claimed_size(image.bytes), image.size);
	expect_sample(&image);
}

START_TEST(layouts_cover_their_entries)
{
	for (uint32_t type = 0; type <= DOF_SECT_LINES;
	     type = type == DOF_SECT_PRENOFFS ? DOF_SECT_NOTES : type + 1) {
		uint32_t offset = 0;

		for (const char *field = dof_layout(type)->fields; *field; field++) {
			const uint32_t width = (uint32_t)(*field - '0');

			ck_assert_uint_eq(offset % width, 0);
			offset += width;
		}
		ck_assert_uint_eq(offset, dof_layout(type)->size);
	}
}

START_TEST(infers_statements_for_another_compiler)
{
	struct buffer image = sample_image(0xdead0000);
	dof_hdr_t *header = (dof_hdr_t *)image.bytes;

	for (uint32_t i = 0; i < header->dofh_secnum; i++) {
		dof_sec_t *section = (dof_sec_t *)(header + 1) + i;

		if (!(section->dofs_flags & DOF_SECF_LOAD))
			section->dofs_type = 1000;
	}

	struct dof_program *program = program_of(&image);
	const struct dof_statement *statements = program->statements.items;

	ck_assert_uint_eq(program->statements.count, 3);
	ck_assert_uint_eq(program->enablings.items[1].actions[2].statement, 2);
	ck_assert(!statements[0].aggregation && statements[0].value_flags[0] == DOF_VALUE_SIGNED);
	ck_assert(statements[1].aggregation_id == 7 && statements[1].action_count == 2);
	dof_program_free(program);
	buffer_free(&image);
}

START_TEST(options_alone_are_all_loadable)
{
	struct dof_option option = { DTRACEOPT_QUIET, DTRACEOPT_UNSET };
	struct buffer image = image_of(&(struct dof_program){ .options = { &option, 1, 0 } }, 0);
	struct dof_program *program = program_of(&image);

	ck_assert_uint_eq(((dof_hdr_t *)image.bytes)->dofh_loadsz, image.size);
	ck_assert_int_eq(program->options.items[0].value, DTRACEOPT_UNSET);
	dof_program_free(program);
	buffer_free(&image);
}

/* Unless sharing is kept at each step, this needs hundreds of gigabytes. */
START_TEST(shared_actions_stay_shared)
{
	enum { COUNT = 50000 };
	struct dof_program *sample = sample_program();
	struct dof_enabling enabling = sample->enablings.items[0];
	struct dof_action *actions = arena_array(&sample->arena, COUNT, sizeof(*actions));
	struct dof_program *copy = dof_program_new();

	for (int i = 0; i < COUNT; i++)
		actions[i] = (struct dof_action){ DTRACEACT_DIFEXPR, .code = enabling.predicate };
	enabling.actions = actions;
	enabling.action_count = COUNT;
	ck_assert(arena_reserve(&sample->arena, &sample->enablings, COUNT));
	while (sample->enablings.count < COUNT)
		sample->enablings.items[sample->enablings.count++] = enabling;
	ck_assert(dof_program_append(copy, sample));

	struct buffer image = image_of(copy, 0);
	struct dof_program *program = program_of(&image);

	ck_assert_uint_lt(image.size, 200 * COUNT);
	ck_assert_uint_eq(program->enablings.items[COUNT - 1].action_count, COUNT);
	ck_assert_ptr_eq(program->enablings.items[COUNT - 1].actions,
			 program->enablings.items[3].actions);
	buffer_free(&image);
	dof_program_free(program);
	dof_program_free(copy);
	dof_program_free(sample);
}

void add_tests(TCase *tests)
{
	tcase_add_test(tests, keeps_every_field);
	tcase_add_test(tests, reads_the_other_byte_order);
	tcase_add_test(tests, layouts_cover_their_entries);
	tcase_add_test(tests, infers_statements_for_another_compiler);
	tcase_add_test(tests, options_alone_are_all_loadable);
	tcase_add_test(tests, shared_actions_stay_shared);
}
