/* Folds the keys of rows into paths, and merges the values of equal paths. */
#include "libdtrace/formats/profile.h"

#include "libdtrace/aggregate/statistics.h"
#include "libdtrace/formats/quote.h"
#include "libdtrace/output/printf.h"

/* ---- From keys to frames ---- */

/* Moves what is in the scratch buffer. */
static void add_frame(dtrace_hdl_t *dtp, struct buffer *frames)
{
	struct buffer *scratch = &dtp->formats.scratch;

	buffer_repeat(frames, ';', frames->size > 0);
	quote_as_frame(frames, buffer_text(scratch), scratch->size);
	frames->failed |= scratch->failed;
	buffer_truncate(scratch, 0);
}

static void add_stack(dtrace_hdl_t *dtp, struct buffer *frames, struct value stack)
{
	struct code_address frame;
	size_t depth = 0;

	while (value_stack_frame(stack, depth, &frame))
		depth++;
	while (depth > 0 && value_stack_frame(stack, --depth, &frame)) {
		symbol_describe_frame(dtp, &dtp->formats.scratch, frame);
		add_frame(dtp, frames);
	}
}

static void add_key(dtrace_hdl_t *dtp, struct buffer *frames, struct value key)
{
	struct buffer *scratch = &dtp->formats.scratch;
	struct symbolic_value symbolic;

	if (value_is_stack(key)) {
		add_stack(dtp, frames, key);
		return;
	}

	const bool is_symbol = value_as_symbol(key, &symbolic);

	if (is_symbol && symbolic.detail == SYMBOL_FUNCTION)
		symbol_describe_frame(dtp, scratch, symbolic.place);
	else if (is_symbol)
		symbol_describe(dtp, scratch, symbolic.place, symbolic.detail);
	else if ((key.flags & DOF_VALUE_STRING) || !value_is_integer(key))
		buffer_append(scratch, key.bytes, value_text_length(key));
	else if (key.flags & DOF_VALUE_SIGNED)
		print_decimal(scratch, value_signed(key), 0);
	else
		print_unsigned(scratch, value_unsigned(key), 0);
	add_frame(dtp, frames);
}

static bool is_stack_key(const dtrace_hdl_t *dtp, const struct row *row, size_t index, bool of_user)
{
	if (index >= row_key_count(row))
		return false;

	const struct value key = row_key(dtp, row, index);

	return value_is_stack(key) && value_is_user(key) == of_user;
}

/* A program calls the kernel, in whichever order the script names their stacks. */
static void add_keys(dtrace_hdl_t *dtp, struct buffer *frames, const struct row *row)
{
	for (size_t i = 0; i < row_key_count(row); i++) {
		const struct value key = row_key(dtp, row, i);

		if (is_stack_key(dtp, row, i, false) && is_stack_key(dtp, row, i + 1, true))
			add_key(dtp, frames, row_key(dtp, row, ++i));
		add_key(dtp, frames, key);
	}
	if (frames->size == 0)
		buffer_puts(frames, "[no stack]");
}

void profile_put_root(struct buffer *text, const struct profile *profile)
{
	buffer_putc(text, '@');
	if (profile->name[0])
		quote_as_frame(text, profile->name, strlen(profile->name));
	buffer_putc(text, ';');
}

/* ---- Paths ---- */

void profile_hide_paths(struct profile *profile)
{
	VECTOR_EACH (path, &profile->shown)
		(*path)->is_shown = false;
	profile->shown.count = 0;
}

void profile_forget_paths(struct profile *profile)
{
	table_free(&profile->by_frames);
	vector_free(&profile->shown);
	arena_free(&profile->arena);
}

static struct profile *profile_of(dtrace_hdl_t *dtp, const dtrace_aggdata_t *data)
{
	struct formats *formats = &dtp->formats;
	const dtrace_aggvarid_t id = data->dtada_desc->dtagd_varid;
	struct profile *profile = table_get(&formats->profile_by_id, &id, sizeof(id));

	if (profile)
		return profile;
	profile = handle_alloc(dtp, sizeof(*profile));
	if (!profile || !vector_push(&formats->profiles, profile))
		return NULL;
	profile->id = id;
	profile->name = aggregate_name(dtp, data);
	profile->record = *aggregate_value_record(data->dtada_desc);
	return table_put(&formats->profile_by_id, &profile->id, sizeof(id), profile) ? profile
										     : NULL;
}

static struct path *path_of(struct profile *profile, const char *frames)
{
	struct path *path = table_get_name(&profile->by_frames, frames);

	if (path)
		return path;
	path = ARENA_NEW(&profile->arena, struct path);
	if (!path)
		return NULL;
	path->frames = arena_strdup(&profile->arena, frames);
	path->statistic = arena_alloc(&profile->arena, profile->record.dtrd_size);
	if (!path->frames || !path->statistic)
		return NULL;
	return table_put_name(&profile->by_frames, path->frames, path) ? path : NULL;
}

static int add_value(dtrace_hdl_t *dtp, const char *frames, const dtrace_aggdata_t *data)
{
	const struct value value = aggregate_value(data);
	struct profile *profile = profile_of(dtp, data);
	struct path *path = profile ? path_of(profile, frames) : NULL;

	if (!path)
		return handle_fail_code(dtp, EDT_NOMEM);
	if (value.size != profile->record.dtrd_size)
		return handle_fail_code(dtp, EDT_BADAGG);
	if (profile->printing != dtp->formats.printings)
		profile_hide_paths(profile);
	profile->printing = dtp->formats.printings;
	if (path->is_shown) {
		statistic_merge(path->statistic, value);
		path->normal = max_u64(path->normal, data->dtada_normal);
		return 0;
	}
	if (!vector_push(&profile->shown, path))
		return handle_fail_code(dtp, EDT_NOMEM);
	memcpy(path->statistic, value.bytes, value.size);
	path->normal = data->dtada_normal;
	path->is_shown = true;
	return 0;
}

int profile_add_row(dtrace_hdl_t *dtp, const struct row *row)
{
	struct buffer frames = { 0 };

	add_keys(dtp, &frames, row);

	int result = frames.failed ? handle_fail_code(dtp, EDT_NOMEM) : 0;

	for (size_t i = 0; result == 0 && i < row->value_count; i++) {
		if (row_has_variable(row, i))
			result = add_value(dtp, buffer_text(&frames), row->values[i]);
	}
	buffer_free(&frames);
	return result;
}

int64_t path_value(const struct profile *profile, const struct path *path)
{
	const struct value value = { &profile->record, path->statistic, profile->record.dtrd_size,
				     0 };
	uint64_t count = 0;

	if (!path->is_shown)
		return 0;
	if (!statistic_is_distribution(value))
		return statistic_number(value, path->normal);
	for (size_t i = 0; i < bucket_total(value); i++)
		count += (uint64_t)bucket_count(value, i);
	return statistic_normalize((int64_t)count, path->normal);
}

void formats_free(struct formats *formats)
{
	VECTOR_EACH (profile, &formats->profiles)
		profile_forget_paths(*profile);
	vector_free(&formats->profiles);
	table_free(&formats->profile_by_id);
	buffer_free(&formats->scratch);
	buffer_free(&formats->held);
}

/* ---- What else a script prints ---- */

void aside_value(dtrace_hdl_t *dtp, struct value value)
{
	struct buffer *text = &dtp->output.text;

	text_renderer.value(dtp, value);
	buffer_append(&dtp->formats.held, buffer_text(text), text->size);
	buffer_truncate(text, 0);
}

int aside_formatted(dtrace_hdl_t *dtp, const struct print_format *format,
		    struct arguments *arguments)
{
	return print_formatted(dtp, &dtp->formats.held, format, arguments);
}

int aside_deliver(dtrace_hdl_t *dtp)
{
	struct buffer *held = &dtp->formats.held;
	const bool failed = held->failed;

	while (held->size > 0 && held->bytes[held->size - 1] == '\n')
		buffer_truncate(held, held->size - 1);
	if (held->size > 0 && dtp->handlers.notice)
		dtp->handlers.notice(buffer_text(held), dtp->handlers.notice_argument);
	buffer_free(held);
	return failed ? handle_fail_code(dtp, EDT_NOMEM) : 0;
}
