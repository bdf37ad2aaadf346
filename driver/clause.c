/* Puts a clause in the image, with its record and its aggregations laid out as illumos does. */
#include <errno.h>
#include <string.h>

#include "driver/builder.h"
#include "driver/runtime/histogram.h"

enum { WORD = sizeof(uint64_t), RECORD_SIZE_MAX = 1 << 30 };

uint16_t record_alignment(uint32_t size)
{
	return size ? (uint16_t)min_u64(size & -size, WORD) : 1;
}

const struct image_action *clause_first_key(const struct image_clause *clause,
					    const struct image_action *aggregating)
{
	const struct image_action *first = aggregating;

	while (first > clause->actions && first[-1].role != ROLE_PLAIN)
		first--;
	return first;
}

static uint64_t aggregation_words(const struct image_action *action)
{
	switch (action->kind) {
	case DTRACEAGG_AVG:
		return 2;
	case DTRACEAGG_STDDEV:
		return 4;
	case DTRACEAGG_QUANTIZE:
		return DTRACE_QUANTIZE_NBUCKETS;
	case DTRACEAGG_LQUANTIZE:
		return 1 + lquantize_bucket(action->argument, INT64_MAX) + 1;
	case DTRACEAGG_LLQUANTIZE:
		return 1 + llquantize_bucket(action->argument, INT64_MAX, true) + 1;
	default:
		return 1;
	}
}

static uint64_t or_option(const struct builder *builder, uint64_t given, int option)
{
	return given ? given : min_u64((uint64_t)builder->options->values[option], UINT32_MAX);
}

/* A pid, the frames, and room for the names that a helper would give them. */
static uint64_t size_user_stack(const struct builder *builder, struct image_action *action)
{
	const bool is_java = action->kind == DTRACEACT_JSTACK;
	const uint64_t frames =
		or_option(builder, DTRACE_USTACK_NFRAMES(action->argument),
			  is_java ? DTRACEOPT_JSTACKFRAMES : DTRACEOPT_USTACKFRAMES);
	uint64_t names = DTRACE_USTACK_STRSIZE(action->argument);

	if (is_java)
		names = or_option(builder, names, DTRACEOPT_JSTACKSTRSIZE);
	action->argument = DTRACE_USTACK_ARG(frames, names);
	return (1 + frames) * WORD + align_up(names, WORD);
}

/* Also settles what the size depends on: the action's argument, and how its value is passed. */
static uint64_t size_action(const struct builder *builder, const struct dof_action *source,
			    struct image_action *action)
{
	switch (action->kind) {
	case DTRACEAGG_COUNT ... DTRACEAGG_LLQUANTIZE:
		return aggregation_words(action) * WORD;
	case DTRACEACT_STACK:
		action->argument =
			or_option(builder, (uint32_t)action->argument, DTRACEOPT_STACKFRAMES);
		return action->argument * WORD;
	case DTRACEACT_USTACK:
	case DTRACEACT_JSTACK:
		return size_user_stack(builder, action);
	case DTRACEACT_SYM:
	case DTRACEACT_MOD:
		return WORD;
	case DTRACEACT_USYM ... DTRACEACT_UADDR:
		return 2 * (uint64_t)WORD;
	case DTRACEACT_STOP:
	case DTRACEACT_RAISE:
	case DTRACEACT_SPECULATE ... DTRACEACT_DISCARD:
		return 0;
	default:
		if (!source->code)
			return action->kind == DTRACEACT_DIFEXPR ? 0 : WORD;
		action->passing = type_passing(&source->code->dtdo_rtype);
		return recorded_size(builder, &source->code->dtdo_rtype);
	}
}

static int too_large(const struct builder *builder)
{
	return error_set(builder->error, E2BIG, "a clause records more than %d MB",
			 RECORD_SIZE_MAX >> 20);
}

/* Whether a format, which may be NULL, has the conversion %A. */
static bool names_user_address(const char *format)
{
	while (format && (format = strchr(format, '%'))) {
		format += 1 + strspn(format + 1, "0123456789.-+ #'*?$");
		if (*format == 'A')
			return true;
		format += *format != '\0';
	}
	return false;
}

static int build_action(struct builder *builder, const struct dof_action *source,
			struct image_action *action)
{
	action->kind = source->kind;
	action->argument = source->format ? 0 : source->argument;

	const uint64_t size = size_action(builder, source, action);

	if (size > RECORD_SIZE_MAX)
		return too_large(builder);
	action->size = (uint32_t)size;
	if ((action->kind >= DTRACEACT_USTACK && action->kind <= DTRACEACT_UADDR) ||
	    names_user_address(source->format))
		builder->image->takes_user_addresses = true;
	return decode_expression(builder, source->code, &action->expression);
}

/* Gives an action the next place in a record that has grown to *size. */
static int place(const struct builder *builder, struct image_action *action, uint32_t *size)
{
	action->offset = (uint32_t)align_up(*size, record_alignment(action->size));
	*size = action->offset + action->size;
	return *size <= RECORD_SIZE_MAX ? 0 : too_large(builder);
}

static enum action_role key_role(const struct builder *builder, const struct image_action *key)
{
	const struct image_expression *expression = &key->expression;
	const uint64_t image_start = region_address(REGION_IMAGE, 0);

	if (key->kind != DTRACEACT_DIFEXPR)
		return ROLE_KEY;
	if (key->size == 0)
		return ROLE_INCREMENT;
	if (key->passing == PASS_VALUE)
		return expression->form == FORM_CONSTANT ? ROLE_FIXED_KEY : ROLE_KEY;

	const bool is_in_image = expression->form == FORM_PROBE_FIELD ||
				 (expression->form == FORM_CONSTANT &&
				  expression->value - image_start < builder->image->size);

	return key->passing == PASS_STRING && is_in_image ? ROLE_FIXED_KEY : ROLE_KEY;
}

static int lay_out_aggregation(const struct builder *builder, struct image_action *aggregating,
			       uint32_t key_count)
{
	uint32_t size = sizeof(dtrace_aggid_t);
	uint64_t room = 0;

	for (struct image_action *key = aggregating - key_count; key < aggregating; key++) {
		key->role = key_role(builder, key);
		room += key_room(PASS_BYTES, key->size);
		if (place(builder, key, &size) != 0)
			return -1;
	}
	span_require(&builder->image->aggregation_key, room);
	return place(builder, aggregating, &size);
}

static int lay_out_record(const struct builder *builder, struct image_clause *clause)
{
	uint32_t size = sizeof(dtrace_rechdr_t);

	for (uint32_t i = 0; i < clause->action_count; i++) {
		struct image_action *action = &clause->actions[i];

		if (action->role != ROLE_PLAIN || DTRACEACT_ISAGG(action->kind))
			continue;
		if (place(builder, action, &size) != 0)
			return -1;
		clause->is_wide |= record_alignment(action->size) == WORD;
		clause->speculates |= action->kind == DTRACEACT_SPECULATE;
		clause->commands |=
			action->kind == DTRACEACT_SYSTEM || action->kind == DTRACEACT_FREOPEN;
		clause->reads_aggregations |=
			action->kind == DTRACEACT_PRINTA || action->kind == DTRACEACT_LIBACT;
	}

	/*
	 * A header alone is the default action: that of an empty clause, or of speculate() alone.
	 */
	if (size > sizeof(dtrace_rechdr_t) || clause->action_count == clause->speculates)
		clause->record_size = (uint32_t)align_up(size, sizeof(dtrace_epid_t));
	if (clause->speculates)
		span_require(&builder->image->speculative_record, clause->record_size);
	return 0;
}

const struct image_clause *clause_build(struct builder *builder,
					const struct dof_enabling *enabling)
{
	struct image_clause *clause = builder_allocate(
		builder, sizeof(*clause) + enabling->action_count * sizeof(struct image_action));

	if (!clause || decode_expression(builder, enabling->predicate, &clause->predicate) != 0)
		return NULL;
	if (!enabling->predicate)
		clause->predicate.value = true;
	clause->action_count = enabling->action_count;
	for (uint32_t i = 0; i < enabling->action_count; i++) {
		const struct dof_action *source = &enabling->actions[i];

		if (build_action(builder, source, &clause->actions[i]) != 0)
			return NULL;
		if (DTRACEACT_ISAGG(source->kind) &&
		    lay_out_aggregation(builder, &clause->actions[i], source->tuple_count) != 0)
			return NULL;
	}
	if (lay_out_record(builder, clause) != 0)
		return NULL;
	clause->previous = builder->image->last_clause;
	builder->image->last_clause = builder_offset(builder, clause);
	return clause;
}
