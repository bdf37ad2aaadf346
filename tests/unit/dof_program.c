/* Joining programs, and binding $target. */
#include "tests/support/sample_program.h"
#include "tests/support/suite.h"

START_TEST(appending_renumbers)
{
	struct dof_program *program = sample_program();
	struct dof_program *second = sample_program();

	ck_assert(dof_program_append(program, second));
	dof_program_free(second);

	const struct dof_enabling *enablings = program->enablings.items;

	ck_assert_uint_eq(program->enablings.count, 6);
	ck_assert_uint_eq(enablings[0].actions[3].statement, 3);
	ck_assert_uint_eq(enablings[3].actions[3].statement, 6);
	ck_assert_str_eq(enablings[3].actions[0].format, "%d\n");
	ck_assert_ptr_eq(enablings[3].actions, enablings[4].actions);
	ck_assert_ptr_eq(enablings[3].predicate, enablings[4].predicate);
	ck_assert_uint_eq(program->statements.items[4].printed_type, 0);
	ck_assert_uint_eq(program->statements.items[5].printed_type, 7);
	ck_assert_uint_eq(program->types.items[5].element, 4);
	ck_assert_uint_eq(program->types.items[6].first_member, 2);
	ck_assert_uint_eq(program->members.items[3].type, 5);
	ck_assert_uint_eq(program->options.count, 4);
	dof_program_free(program);
}

START_TEST(binding_replaces_each_use)
{
	struct dof_program *program = sample_program();
	const struct dof_enabling *enablings = program->enablings.items;
	const dtrace_difo_t *predicate = enablings[0].predicate;

	ck_assert(dof_program_uses_target(program));
	ck_assert(dof_program_bind_target(program, 42));
	ck_assert(!dof_program_uses_target(program));
	ck_assert_str_eq(enablings[0].probe.provider, "pid42");
	ck_assert_str_eq(enablings[1].probe.function, "4242!");
	ck_assert_uint_eq(predicate->dtdo_inttab[0], 42);
	ck_assert_uint_eq(predicate->dtdo_inttab[1], 0);
	ck_assert_uint_eq(predicate->dtdo_urelen, 1);
	ck_assert_uint_eq(predicate->dtdo_ureltab[0].dofr_offset, 8);
	ck_assert_uint_eq(enablings[0].actions[0].code->dtdo_inttab[0], 7);
	dof_program_free(program);
}

START_TEST(finds_a_use_in_an_action)
{
	struct dof_program *program = sample_program();
	struct dof_enabling *enabling = &program->enablings.items[0];
	const struct dof_action action = { DTRACEACT_DIFEXPR, .code = enabling->predicate };

	program->enablings.count = 1;
	*enabling = (struct dof_enabling){ { 0, "", "", "", "" }, .actions = &action };
	ck_assert(!dof_program_uses_target(program));
	enabling->action_count = 1;
	ck_assert(dof_program_uses_target(program));
	ck_assert(dof_program_bind_target(program, 42));
	ck_assert_uint_eq(action.code->dtdo_inttab[0], 42);
	dof_program_free(program);
}

void add_tests(TCase *tests)
{
	tcase_add_test(tests, appending_renumbers);
	tcase_add_test(tests, binding_replaces_each_use);
	tcase_add_test(tests, finds_a_use_in_an_action);
}
