/* Fails each allocation of the writer, the reader and the program helpers in turn. */
#include <errno.h>

#include "dof/read.h"
#include "dof/write.h"
#include "tests/support/sample_program.h"
#include "tests/support/scarcity.h"
#include "tests/support/suite.h"

/* Each job says whether it succeeded. Check allocates too, so the countdown covers one call. */
static int arm_with;
static bool allocation_failed;

#define ARMED(call)                                                                                \
	__extension__({                                                                            \
		allocation_countdown = arm_with;                                                   \
		const __auto_type armed_result = (call);                                           \
		allocation_failed = !allocation_countdown;                                         \
		allocation_countdown = 0;                                                          \
		armed_result;                                                                      \
	})

static bool try_write(struct dof_program *program)
{
	struct buffer image = { 0 };
	struct error error = { .code = ENOMEM };
	const int status = ARMED(dof_write(&image, program, 0, &error));

	ck_assert_int_eq(error.code, ENOMEM);
	buffer_free(&image);
	return status == 0;
}

static bool try_read(struct dof_program *program)
{
	struct buffer image = image_of(program, 0);
	struct error error;
	struct dof_program *copy = ARMED(dof_read(image.bytes, image.size, &error));
	const bool succeeded = copy != NULL;

	ck_assert(succeeded || error.code == ENOMEM);
	dof_program_free(copy);
	buffer_free(&image);
	return succeeded;
}

static bool try_append(struct dof_program *program)
{
	struct dof_program *copy = dof_program_new();
	const bool succeeded = ARMED(dof_program_append(copy, program));

	ck_assert_uint_eq(copy->enablings.count, succeeded ? program->enablings.count : 0);
	dof_program_free(copy);
	return succeeded;
}

static bool try_bind(struct dof_program *program)
{
	return ARMED(dof_program_bind_target(program, 1));
}

static bool (*const jobs[])(struct dof_program *) = { try_write, try_read, try_append, try_bind };

/* Large enough for its arena to take several blocks. */
static struct dof_program *large_program(void)
{
	struct dof_program *program = sample_program();
	struct dof_program *part = sample_program();

	for (int i = 0; i < 30; i++)
		ck_assert(dof_program_append(program, part));
	dof_program_free(part);
	return program;
}

START_TEST(reports_each_failed_allocation)
{
	do {
		struct dof_program *program = large_program();

		arm_with++;

		const bool succeeded = jobs[_i](program);

		ck_assert_msg(succeeded != allocation_failed, "allocation %d", arm_with);
		dof_program_free(program);
	} while (allocation_failed);
	ck_assert_int_gt(arm_with, 1);
	arm_with = 0;
}

void add_tests(TCase *tests)
{
	ADD_ROWS(tests, reports_each_failed_allocation, jobs);
}
