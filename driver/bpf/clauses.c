/*
 * Translates clauses. Their code stands in program order, and each part of it runs only if
 * work->position names it. So one program serves any number of probes, and the code can be cut into
 * routines wherever a clause or an action ends.
 */
#include <errno.h>

#include "driver/bpf/translate.h"
#include "driver/runtime/histogram.h"

enum {
	WORD = sizeof(uint64_t),
	LINUX_SIGSTOP = 19,
	ROUTINE_LENGTH =
		6000,	    /* well within a jump's reach, and the verifier's depth of branches */
	ROUTINES_MAX = 128, /* a program may have 256, with those of kernel/ */
};

struct translation {
	struct translator translator;
	struct writer *writer;
	VECTOR(const struct routine *) parts;
	const struct image_clause *clause;
	uint32_t aggregation_count; /* of the clause, so far */
	bool has_increment;
	bool has_traced_size;
};

/* The tracer then makes the records and aggregations, from the trails. */
static bool is_recorded(const struct translation *translation)
{
	return translation->translator.settings->trail != 0;
}

static void begin_part(struct translation *translation)
{
	struct writer *writer = translation->writer;

	begin_routine(writer, "clauses", true);
	writer->lacks_memory = writer->lacks_memory ||
			       !arena_push(writer->arena, &translation->parts, writer->routine);
	put_operation(writer, BPF_MOV, WORK, BPF_REG_1);
	/* This becomes the context if the routine turns out to need it. */
	put_constant(writer, CONTEXT, 0);
	put_constant(writer, COMPARED_LEFT, 1);
	put_constant(writer, COMPARED_RIGHT, 0);
	for (int offset = -WORD; offset >= VALUE_SLOT; offset -= WORD)
		put_store_number(writer, BPF_REG_10, (int16_t)offset, 0);
}

static void end_part(const struct translation *translation)
{
	put_constant(translation->writer, BPF_REG_0, 0);
	put_exit(translation->writer);
}

static bool is_part_full(const struct translation *translation)
{
	return !translation->writer->lacks_memory &&
	       translation->writer->routine->code.count > ROUTINE_LENGTH;
}

/* Only a routine that is verified within its caller can be given the context. */
static void capture_stack(struct translation *translation)
{
	struct writer *writer = translation->writer;

	if (writer->lacks_memory)
		return;
	writer->routine->is_global = false;
	writer->routine->code.items[1] =
		(struct bpf_insn){ BPF_ALU64 | BPF_MOV | BPF_X, CONTEXT, BPF_REG_2, 0, 0 };
	put_operation(writer, BPF_MOV, BPF_REG_2, CONTEXT);
	call_routine(&translation->translator, "capture_stack");
}

static void end_clause_unless(const struct translation *translation, uint8_t condition,
			      uint8_t tested)
{
	put_jump_on_number(translation->writer, condition == BPF_JEQ ? BPF_JNE : BPF_JEQ, tested, 0,
			   translation->translator.clause_end);
}

static void call_checked(struct translation *translation, const char *name)
{
	call_routine(&translation->translator, name);
	put_load(translation->writer, BPF_REG_1, WORK, IN_WORK(fault));
	end_clause_unless(translation, BPF_JEQ, BPF_REG_1);
}

static void call_to_go_on(struct translation *translation, const char *name)
{
	call_routine(&translation->translator, name);
	end_clause_unless(translation, BPF_JNE, BPF_REG_0);
}

static void get_value(const struct translation *translation, uint8_t to)
{
	put_load(translation->writer, to, BPF_REG_10, VALUE_SLOT);
}

/* Leaves the value in R0 and in its slot. Returns whether it has borrowed cells. */
static bool evaluate(struct translation *translation, const struct image_expression *expression)
{
	const struct clause_needs needs =
		expression_needs(translation->translator.image, expression);
	struct writer *writer = translation->writer;

	if (needs.takes_stack)
		capture_stack(translation);
	if (needs.borrows_cells)
		put_store_number(writer, WORK, IN_WORK(borrowed_count), 0);
	translate_expression(&translation->translator, expression);
	put_store(writer, BPF_REG_10, VALUE_SLOT, BPF_REG_0, WORD);
	if (needs.borrows_cells) {
		call_checked(translation, "cells_confirm");
		get_value(translation, BPF_REG_0);
	}
	return needs.borrows_cells;
}

static void put_record_shape(const struct translation *translation, uint8_t first)
{
	put_constant(translation->writer, first, translation->clause->record_size);
	put_constant(translation->writer, first + 1,
		     translation->clause->is_wide ? RECORD_WIDE : 0);
}

/* Writes the action's value, as the consumer will read it, at the place in R2. */
static void put_value(struct translation *translation, const struct image_action *action)
{
	struct writer *writer = translation->writer;
	const char *routine = action->passing == PASS_VALUE ? "put_word" : "fetch";

	if (is_recorded(translation))
		put_store(writer, BPF_REG_10, PLACE_SLOT, BPF_REG_2, WORD);
	get_value(translation, BPF_REG_3);
	put_constant(writer, BPF_REG_4, action->size);
	put_constant(writer, BPF_REG_5, action->passing);
	if (action->kind == DTRACEACT_STACK) {
		put_constant(writer, BPF_REG_3, action->size);
		routine = "put_kernel_stack";
	} else if (action->kind == DTRACEACT_USTACK || action->kind == DTRACEACT_JSTACK) {
		put_constant(writer, BPF_REG_3, DTRACE_USTACK_NFRAMES(action->argument));
		routine = "put_user_stack";
	} else if (action->kind >= DTRACEACT_USYM && action->kind <= DTRACEACT_UADDR) {
		routine = "put_user_address";
	} else if (action->kind == DTRACEACT_TRACEMEM && action->passing != PASS_VALUE) {
		if (!translation->has_traced_size)
			put_store_number(writer, WORK, IN_WORK(traced_size), 0);
		translation->has_traced_size = false;
		routine = "put_memory";
	}
	call_checked(translation, routine);
	if (is_recorded(translation))
		witness_addresses(&translation->translator, action);
}

static bool is_one_integer(const struct image_action *action)
{
	return action->passing == PASS_VALUE && action->kind != DTRACEACT_STACK &&
	       (action->kind < DTRACEACT_USTACK || action->kind > DTRACEACT_UADDR);
}

static void translate_recording(struct translation *translation, const struct image_action *action)
{
	const uint64_t offset = translation->translator.settings->record + action->offset;

	if (is_one_integer(action)) {
		get_value(translation, BPF_REG_0);
		put_store(translation->writer, WORK, (int64_t)offset, BPF_REG_0, action->size);
	} else {
		put_constant(translation->writer, BPF_REG_2, offset);
		put_value(translation, action);
	}
}

static void translate_key(struct translation *translation, const struct image_action *action)
{
	struct writer *writer = translation->writer;

	put_constant(writer, BPF_REG_2, KEY_OF_AGGREGATION);
	if (action->kind == DTRACEACT_DIFEXPR && action->passing < PASS_USER_STRING) {
		get_value(translation, BPF_REG_3);
		put_constant(writer, BPF_REG_4, action->size);
		put_constant(writer, BPF_REG_5, action->passing);
		call_checked(translation,
			     action->passing == PASS_VALUE ? "key_add_word" : "key_add");
		return;
	}
	call_routine(&translation->translator, "key_bytes_place");
	put_operation(writer, BPF_MOV, BPF_REG_2, BPF_REG_0);
	put_value(translation, action);
	put_constant(writer, BPF_REG_2, action->size);
	call_checked(translation, "key_keep");
}

static void translate_aggregation(struct translation *translation,
				  const struct image_action *action)
{
	static const char *const routines[] = {
		[DTRACEAGG_COUNT - DTRACEACT_AGGREGATION] = "aggregate_sum",
		[DTRACEAGG_SUM - DTRACEACT_AGGREGATION] = "aggregate_sum",
		[DTRACEAGG_MIN - DTRACEACT_AGGREGATION] = "aggregate_min",
		[DTRACEAGG_MAX - DTRACEACT_AGGREGATION] = "aggregate_max",
		[DTRACEAGG_AVG - DTRACEACT_AGGREGATION] = "aggregate_avg",
		[DTRACEAGG_STDDEV - DTRACEACT_AGGREGATION] = "aggregate_stddev",
		[DTRACEAGG_QUANTIZE - DTRACEACT_AGGREGATION] = "aggregate_quantize",
		[DTRACEAGG_LQUANTIZE - DTRACEACT_AGGREGATION] = "aggregate_lquantize",
		[DTRACEAGG_LLQUANTIZE - DTRACEACT_AGGREGATION] = "aggregate_llquantize",
	};
	struct writer *writer = translation->writer;

	if (is_recorded(translation)) {
		put_store_number(writer, WORK, IN_WORK(keys[KEY_OF_AGGREGATION].count), 0);
		return;
	}
	if (!translation->has_increment && action->kind >= DTRACEAGG_QUANTIZE)
		put_store_number(writer, WORK, IN_WORK(increment), 1);
	translation->has_increment = false;
	put_constant(writer, BPF_REG_2, translation->aggregation_count++);
	put_constant(writer, BPF_REG_3,
		     (uint64_t)aggregation_value_words(action->kind, action->size) << 32 |
			     (action->offset + action->size));
	if (action->kind == DTRACEAGG_COUNT)
		put_constant(writer, BPF_REG_4, 1);
	else
		get_value(translation, BPF_REG_4);
	put_constant(writer, BPF_REG_5, action->argument);
	call_routine(&translation->translator, routines[action->kind - DTRACEACT_AGGREGATION]);
}

/* Its value is in R0. */
static void translate_effect(struct translation *translation, const struct image_action *action)
{
	struct writer *writer = translation->writer;

	put_operation(writer, BPF_MOV, BPF_REG_2, BPF_REG_0);
	switch (action->kind) {
	case DTRACEACT_SPECULATE:
		put_record_shape(translation, BPF_REG_3);
		call_to_go_on(translation, "action_speculate");
		break;
	case DTRACEACT_COMMIT:
	case DTRACEACT_DISCARD:
		call_checked(translation,
			     action->kind == DTRACEACT_COMMIT ? "action_commit" : "action_discard");
		break;
	case DTRACEACT_STOP:
	case DTRACEACT_RAISE:
		if (action->kind == DTRACEACT_STOP)
			put_constant(writer, BPF_REG_2, LINUX_SIGSTOP);
		call_checked(translation, "action_raise");
		break;
	case DTRACEACT_EXIT:
		call_to_go_on(translation, "action_exit");
		break;
	case DTRACEACT_TRACEMEM_DYNSIZE:
		put_store(writer, WORK, IN_WORK(traced_size), BPF_REG_0, WORD);
		translation->has_traced_size = true;
		break;
	default:
		break;
	}
}

static void translate_action(struct translation *translation, uint32_t index)
{
	const struct image_action *action = &translation->clause->actions[index];
	struct writer *writer = translation->writer;

	if (action->role == ROLE_FIXED_KEY)
		return;
	put_store_number(writer, WORK, IN_WORK(action), (int32_t)index + 1);
	if (action->kind == DTRACEACT_STACK)
		capture_stack(translation);

	const bool has_borrowed = evaluate(translation, &action->expression);

	if (DTRACEACT_ISAGG(action->kind)) {
		translate_aggregation(translation, action);
	} else if (action->role == ROLE_KEY) {
		translate_key(translation, action);
	} else if (action->role == ROLE_INCREMENT) {
		put_store(writer, WORK, IN_WORK(increment), BPF_REG_0, WORD);
		translation->has_increment = true;
	} else {
		translate_effect(translation, action);
		if (action->size > 0)
			translate_recording(translation, action);
	}
	/* A value that is passed by reference has only now been copied. */
	if (has_borrowed && action->passing != PASS_VALUE)
		call_checked(translation, "cells_confirm");
}

static void translate_opening(struct translation *translation)
{
	const struct image_clause *clause = translation->clause;

	if (clause->predicate.form != FORM_CONSTANT || !clause->predicate.value) {
		evaluate(translation, &clause->predicate);
		end_clause_unless(translation, BPF_JNE, BPF_REG_0);
	}
	if (clause->record_size && !is_recorded(translation)) {
		put_record_shape(translation, BPF_REG_2);
		call_to_go_on(translation, "record_open");
	}
}

/*
 * Translates from an action on, as far as the routine has room. Returns the action to go on from.
 */
static uint32_t translate_piece(struct translation *translation, uint32_t offset, uint32_t next)
{
	const struct image_clause *clause = translation->clause;
	struct writer *writer = translation->writer;
	struct label end = { 0 }, after = { 0 };

	translation->translator.clause_end = &end;
	put_load(writer, BPF_REG_0, WORK, IN_WORK(position));
	put_jump_on_number(writer, BPF_JNE, BPF_REG_0, (int32_t)(offset + next), &after);
	if (next == 0)
		translate_opening(translation);
	while (next < clause->action_count) {
		translate_action(translation, next++);
		if (is_part_full(translation))
			break;
	}
	if (next < clause->action_count) {
		put_store_number(writer, WORK, IN_WORK(position), (int32_t)(offset + next));
		put_goto(writer, &after);
	} else if (clause->record_size && !is_recorded(translation)) {
		put_record_shape(translation, BPF_REG_2);
		call_routine(&translation->translator,
			     clause->speculates ? "speculation_append" : "record_publish");
	}
	put_label(writer, &end);
	call_routine(&translation->translator, "clause_end");
	put_label(writer, &after);
	translation->translator.clause_end = NULL;
	return next;
}

static void translate_clause(struct translation *translation, uint32_t offset)
{
	uint32_t next = 0;

	translation->clause = IMAGE_AT(translation->translator.image, struct image_clause, offset);
	translation->aggregation_count = 0;
	translation->has_increment = translation->has_traced_size = false;
	do {
		if (is_part_full(translation)) {
			end_part(translation);
			begin_part(translation);
		}
		next = translate_piece(translation, offset, next);
	} while (next < translation->clause->action_count);
}

/* Its second argument points at a struct pass_frame. It returns 1 when no clause is left. */
/* Between two firings, asks the provider's routine for the next. */
static void write_series_step(struct translation *translation, const char *series,
			      struct label *begun)
{
	struct writer *writer = translation->writer;
	struct label has_more = { 0 }, fires = { 0 };

	put_load(writer, BPF_REG_1, WORK, IN_WORK(position));
	put_jump_on_number(writer, BPF_JNE, BPF_REG_1, 0, begun);
	call_routine(&translation->translator, series);
	put_jump_on_number(writer, BPF_JNE, BPF_REG_0, 0, &has_more);
	put_constant(writer, BPF_REG_0, 1);
	put_exit(writer);
	put_label(writer, &has_more);
	put_load(writer, BPF_REG_1, WORK, IN_WORK(position));
	put_jump_on_number(writer, BPF_JNE, BPF_REG_1, 0, &fires);
	put_constant(writer, BPF_REG_0, 0);
	put_exit(writer);
	put_label(writer, &fires);
}

static void write_pass(struct translation *translation, const char *series)
{
	struct writer *writer = translation->writer;
	struct label begun = { 0 }, goes_on = { 0 };

	begin_routine(writer, "run_pass", false);
	put_load(writer, WORK, BPF_REG_2, 0);
	put_load(writer, CONTEXT, BPF_REG_2, WORD);
	if (series)
		write_series_step(translation, series, &begun);
	else if (is_recorded(translation))
		put_jump_on_number(writer, BPF_JNE, BPF_REG_1, 0, &begun);
	if (is_recorded(translation))
		call_routine(&translation->translator, "trail_begin");
	put_label(writer, &begun);
	VECTOR_EACH (part, &translation->parts) {
		put_operation(writer, BPF_MOV, BPF_REG_1, WORK);
		put_operation(writer, BPF_MOV, BPF_REG_2, CONTEXT);
		put_call(writer, NULL, *part);
	}
	put_load(writer, BPF_REG_1, WORK, IN_WORK(position));
	put_constant(writer, BPF_REG_0, 0);
	put_jump_on_number(writer, BPF_JNE, BPF_REG_1, 0, &goes_on);
	if (is_recorded(translation))
		call_routine(&translation->translator, "trail_end");
	put_constant(writer, BPF_REG_0, series ? 0 : 1);
	put_label(writer, &goes_on);
	put_exit(writer);
}

const struct routine *translate_clauses(const struct bpf *bpf, struct arena *arena,
					const uint32_t *clauses, size_t count, const char *series,
					struct error *error)
{
	struct translation translation = {
		.translator = { .writer.arena = arena,
				.image = bpf->image,
				.settings = &bpf->settings },
		.writer = &translation.translator.writer,
	};

	begin_part(&translation);
	for (size_t i = 0; i < count && translation.parts.count <= ROUTINES_MAX; i++)
		translate_clause(&translation, clauses[i]);
	end_part(&translation);
	write_pass(&translation, series);
	if (translation.writer->lacks_memory)
		error_no_memory(error);
	else if (translation.writer->is_too_long)
		error_set(
			error, E2BIG,
			"an expression is too long for the kernel: split it with this-> variables");
	else if (translation.parts.count > ROUTINES_MAX)
		error_set(error, E2BIG, TOO_LARGE_MESSAGE);
	else
		return translation.writer->routine;
	return NULL;
}
