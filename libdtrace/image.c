/*
 * The driver takes formats and library actions as they are, so a bad one would show only in
 * mid-run.
 */
#include "libdtrace/image.h"

#include <errno.h>

#include "dof/read.h"
#include "libdtrace/consume/actions.h"
#include "parser/format.h"

/* A linker may have padded the image with zeros. */
static int check_end(const char *image, size_t size, struct error *error)
{
	for (size_t i = dof_claimed_size(image); i < size; i++) {
		if (image[i] != 0)
			return error_set(
				error, EINVAL,
				"other data follows the image, at byte %zu: only one can be loaded",
				i);
	}
	return 0;
}

static int check_format(const char *rest, struct error *error)
{
	struct format_piece piece;
	int status = rest != NULL;

	while (status > 0)
		status = format_next(&rest, &piece, error);
	return status < 0 ? error_prefix(error, "a conversion of its format") : 0;
}

/* Returns how many actions it has checked, or -1. */
static int check_statement(const struct dof_action *action, uint32_t left, struct error *error)
{
	const unsigned int count = library_action_record_count(action->argument);

	if (action->kind != DTRACEACT_LIBACT)
		return check_format(action->format, error) < 0 ? -1 : 1;
	if (count == 0)
		return error_set(error, EINVAL, "there is no such library action");
	return count <= left ? (int)count
			     : error_set(error, EINVAL, "its second argument is missing");
}

static int check_actions(const struct dof_enabling *enabling, size_t index, struct error *error)
{
	for (uint32_t i = 0; i < enabling->action_count;) {
		const int count =
			check_statement(&enabling->actions[i], enabling->action_count - i, error);

		if (count < 0)
			return error_prefix(error, "ACTDESC section of enabling %zu: action %u",
					    index, i);
		i += (uint32_t)count;
	}
	return 0;
}

struct dof_program *read_whole_image(const void *image, size_t size, struct error *error)
{
	struct dof_program *code = dof_read(image, size, error);
	int result = code ? check_end(image, size, error) : -1;

	for (size_t i = 0; result == 0 && i < code->enablings.count; i++)
		result = check_actions(&code->enablings.items[i], i, error);
	if (result == 0)
		return code;
	dof_program_free(code);
	return NULL;
}
