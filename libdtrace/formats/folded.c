/* The folded renderer: "root;...;leaf value", as tools that draw profiles read it. */
#include "libdtrace/formats/profile.h"
#include "libdtrace/output/fields.h"

/* Asked of the script, so that a line's form does not depend on what has fired so far. */
static bool has_several_aggregations(const dtrace_hdl_t *dtp)
{
	const char *seen = NULL;

	VECTOR_EACH (statement, &dtp->programs.enabled) {
		const char *name = statement->meaning->aggregation;

		if (name && seen && strcmp(name, seen) != 0)
			return true;
		seen = name ? name : seen;
	}
	return false;
}

static int print_profile(dtrace_hdl_t *dtp, const struct profile *profile, bool is_named)
{
	struct buffer *text = &dtp->output.text;

	VECTOR_EACH (path, &profile->shown) {
		const int64_t value = path_value(profile, *path);

		if (value == 0)
			continue;
		if (is_named)
			profile_put_root(text, profile);
		buffer_puts(text, (*path)->frames);
		buffer_putc(text, ' ');
		print_decimal(text, value, 0);
		buffer_putc(text, '\n');
		if (output_flush(dtp, NULL, NULL, 0) < 0)
			return -1;
	}
	return 0;
}

static int print_profiles(dtrace_hdl_t *dtp)
{
	const bool are_named = has_several_aggregations(dtp);
	int result = 0;

	VECTOR_EACH (profile, &dtp->formats.profiles) {
		if (result == 0)
			result = print_profile(dtp, *profile, are_named);
		profile_forget_paths(*profile);
	}
	return result;
}

const struct renderer folded_renderer = {
	.name = "folded",
	.needs_whole_stacks = true,
	.value = aside_value,
	.formatted = aside_formatted,
	.row = profile_add_row,
	.end_firing = aside_deliver,
	.end_rows = print_profiles,
};
