/* Compiles a site's clauses, a statement at a time, and the ways out of them. */
#include <string.h>

#include "driver/runtime/runtime.h"
#include "driver/user/x86_64/native/compiler.h"

/* Past either of these, the rest of a site's clauses are the runtime's. */
enum { STATEMENTS_MAX = 128, CODE_SIZE_MAX = 8192 };

struct way_out {
	struct jump_target target;
	uint64_t resumption; /* as struct firing has it */
};

struct function {
	struct compiler compiler;
	size_t start;
	struct way_out ways_out[STATEMENTS_MAX];
	size_t way_count;
	struct jump_target leave;
	bool does_work;
	bool has_slot; /* and has marked it as firing, on every path to the code in hand */
};

static void leave_with(struct function *function, uint64_t resumption)
{
	encode_constant(function->compiler.code, RAX, resumption);
	encode_jump(function->compiler.code, ALWAYS, &function->leave);
}

static size_t begin_statement(struct function *function)
{
	struct compiler *compiler = &function->compiler;

	compiler->hand_over = (struct jump_target){ 0 };
	compiler->has_stored = false;
	compiler->is_beyond_us = function->way_count >= STATEMENTS_MAX ||
				 compiler->code->size - function->start > CODE_SIZE_MAX;
	return compiler->code->size;
}

/* False if the statement is the runtime's after all. Its code is then taken back. */
static bool end_statement(struct function *function, size_t start, uint64_t resumption)
{
	struct compiler *compiler = &function->compiler;

	if (compiler->is_beyond_us) {
		buffer_truncate(compiler->code, start);
		leave_with(function, resumption);
		return false;
	}
	function->ways_out[function->way_count++] =
		(struct way_out){ compiler->hand_over, resumption };
	return true;
}

static void mark_firing(struct buffer *code, bool is_firing)
{
	encode_with_number(code, STORE_NUMBER | NARROW, 0,
			   in_memory(SLOT, offsetof(struct slot, is_firing)), is_firing);
}

/* After a hand-over, it is the runtime that takes the mark away. */
static void give_up_slot(struct function *function)
{
	if (function->has_slot)
		mark_firing(function->compiler.code, false);
	function->has_slot = false;
}

/* Whatever has an effect needs the slot. */
static uint64_t resumption_at_action(const struct function *function, uint32_t index,
				     uint32_t action)
{
	return resumption_at(index, (1 + action) | (function->has_slot ? STEP_UNDER_WAY : 0));
}

/* Without a slot, or unless tracing is under way, the rest is the runtime's. */
static void require_slot(struct function *function)
{
	struct compiler *compiler = &function->compiler;
	struct buffer *code = compiler->code;

	if (function->has_slot)
		return;
	function->has_slot = true;
	encode(code, LOAD, use(compiler, SLOT),
	       (struct operand_at){ IN_THREAD, 0, offsetof(struct agent_thread, slot) });
	encode(code, TEST, SLOT, in_register(SLOT));
	hand_over_if(compiler, IF_EQUAL);
	mark_firing(code, true);
	load_setting(compiler, LOAD, RAX, offsetof(struct agent_settings, segment));
	encode_with_number(code, WITH_NUMBER | NARROW, NUMBER_COMPARE,
			   in_memory(RAX, offsetof(struct segment, activity)), ACTIVITY_ACTIVE);
	hand_over_if(compiler, IF_NOT_EQUAL);
}

/* An expression alone; or an aggregating action with its keys. Returns the next action. */
static const struct image_action *compile_statement(struct compiler *compiler,
						    const struct image_action *action,
						    uint32_t *aggregation)
{
	uint32_t key_count = 0;

	for (; action->role != ROLE_PLAIN; action++) {
		if (action->role == ROLE_FIXED_KEY)
			continue;
		compiler->is_beyond_us |= action->role != ROLE_KEY ||
					  action->kind != DTRACEACT_DIFEXPR ||
					  action->passing != PASS_VALUE || key_count == KEYS_MAX;
		compile_expression(compiler, &action->expression);
		encode(compiler->code, STORE, VALUE, key_at(key_count++));
	}
	compile_expression(compiler, &action->expression);
	if (DTRACEACT_ISAGG(action->kind))
		compile_update(compiler, action, (*aggregation)++, key_count);
	else
		compiler->is_beyond_us |= action->kind != DTRACEACT_DIFEXPR;
	return action + 1;
}

static void compile_actions(struct function *function, const struct image_clause *clause,
			    uint32_t index)
{
	struct compiler *compiler = &function->compiler;
	uint32_t aggregation = compiler->enabling->first_aggregation;

	if (clause->record_size) {
		leave_with(function, resumption_at_action(function, index, 0));
		return;
	}
	for (const struct image_action *action = clause->actions;
	     action < clause->actions + clause->action_count;) {
		const uint64_t resumption =
			resumption_at_action(function, index, (uint32_t)(action - clause->actions));
		const size_t start = begin_statement(function);

		require_slot(function);
		action = compile_statement(compiler, action, &aggregation);
		if (!end_statement(function, start, resumption))
			return;
		function->does_work = true;
	}
}

/* False if control cannot come past it. */
static bool compile_clause(struct function *function, uint32_t index)
{
	struct compiler *compiler = &function->compiler;
	const struct image_clause *clause =
		IMAGE_AT(compiler->image, struct image_clause, compiler->enabling->clause);
	struct jump_target next = { 0 };

	if (clause->predicate.form != FORM_CONSTANT || !clause->predicate.value) {
		const size_t start = begin_statement(function);

		if (expression_uses_variables(compiler->image, &clause->predicate))
			require_slot(function);
		compile_predicate(compiler, &clause->predicate, &next);
		if (!end_statement(function, start, resumption_at(index, 0)))
			return false;
		function->does_work = true;
	}

	const bool had_slot = function->has_slot;

	compiler->is_beyond_us = false;
	compile_actions(function, clause, index);
	if (next.last_jump && !had_slot)
		give_up_slot(function);

	const bool goes_on = next.last_jump || !(clause->record_size || compiler->is_beyond_us);

	place_target(compiler->code, &next);
	return goes_on;
}

/* machine_leave_firing reads these pushes, so they come first and together. */
static void compile_prologue(struct function *function)
{
	struct compiler *compiler = &function->compiler;
	struct buffer *code = compiler->code;

	push_saved(compiler);
	if (compiler->uses_timestamp) {
		encode_constant(code, RAX, 0);
		encode(code, STORE, RAX, timestamp_at());
	}
}

/* Returns the resumption in RAX, negative if there is none, and any timestamp in RCX. */
static void compile_epilogue(struct function *function)
{
	struct compiler *compiler = &function->compiler;
	struct buffer *code = compiler->code;

	give_up_slot(function);
	encode_constant(code, RAX, UINT64_MAX);
	place_target(code, &function->leave);

	const size_t leave = code->size;

	if (compiler->uses_timestamp)
		encode(code, LOAD, RCX, timestamp_at());
	else
		encode_constant(code, RCX, 0);
	pop_saved(compiler);
	encode_return(code);
	for (struct way_out *way = function->ways_out;
	     way < function->ways_out + function->way_count; way++) {
		if (!way->target.last_jump)
			continue;
		place_target(code, &way->target);
		encode_constant(code, RAX, way->resumption);
		encode_jump_back(code, leave);
	}
}

static void compile_function(struct function *function)
{
	struct compiler *compiler = &function->compiler;

	buffer_truncate(compiler->code, function->start);
	function->way_count = 0;
	function->has_slot = false;
	function->leave = (struct jump_target){ 0 };
	compiler->saved = compiler->used;
	compile_prologue(function);
	for (uint32_t i = 0; i < compiler->probe->enabling_count; i++) {
		compiler->enabling = &compiler->probe->enablings[i];
		if (!compile_clause(function, i))
			break;
	}
	compile_epilogue(function);
}

/* False if it does no work. The frame depends on what the code turns out to use. */
static bool compile_until_settled(struct function *function)
{
	const struct compiler *compiler = &function->compiler;
	bool had_timestamp;

	function->start = compiler->code->size;
	function->does_work = false;
	do {
		had_timestamp = compiler->uses_timestamp;
		compile_function(function);
	} while (function->does_work &&
		 (compiler->saved != compiler->used || compiler->uses_timestamp != had_timestamp));
	return function->does_work;
}

void native_compile(struct buffer *code, const struct image *image, size_t record)
{
	struct function function;
	struct agent_site site;

	if (code->failed || image->journal.size || image->only_cpu != IMAGE_ANY_CPU)
		return;
	memcpy(&site, code->bytes + record, sizeof(site));
	if (entry_is_hook(site.entry) || site.checks_destination)
		return;
	function.compiler = (struct compiler){
		.code = code,
		.image = image,
		.site = &site,
		.operands = record + (size_t)site.operands,
		.probe = IMAGE_AT(image, struct image_probe, site.entry),
		.used = 1U << VALUE,
	};
	if (!compile_until_settled(&function)) {
		buffer_truncate(code, function.start);
	} else if (!code->failed) {
		site.native = (int32_t)(function.start - record);
		memcpy(code->bytes + record, &site, sizeof(site));
	}
}
