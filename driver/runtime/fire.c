/* A firing: each clause's predicate and actions, and ERROR for a clause that faults. */
#include "driver/runtime/context.h"

enum { LINUX_SIGSTOP = 19, LINUX_SIGNAL_MAX = 64, ERROR_ARGUMENT_COUNT = 10 };

/* A clause whose actions are running. */
struct clause_run {
	char *record;
	uint64_t speculation;
	uint64_t traced_size; /* what tracemem()'s third argument allows */
	struct key key;
	int64_t increment;
	uint32_t aggregation;
	bool exits;
};

static inline uint64_t run_code(struct context *context, const struct image_expression *expression)
{
	const uint32_t *compiled = context->firing->compiled;

	if (compiled && compiled[expression->number])
		return ((compiled_expression *)((uintptr_t)compiled +
						compiled[expression->number]))(context, execute);
	return interpret(context,
			 IMAGE_AT(context->image, struct image_instruction, expression->value));
}

static inline uint64_t evaluate(struct context *context, const struct image_expression *expression)
{
	context->borrowed_count = 0;
	if (expression->form == FORM_CONSTANT)
		return expression->value;
	if (expression->form == FORM_PROBE_FIELD)
		return region_address(REGION_IMAGE, context->probe->fields[expression->value]);

	const uint64_t value = run_code(context, expression);

	if (context->borrowed_count == 0)
		return value;
	dynamic_confirm(context);
	return context->fault ? 0 : value;
}

static unsigned int record_flags(const struct image_clause *clause)
{
	return clause->is_wide ? RECORD_WIDE : 0;
}

/*
 * What comes before user addresses: the pid, and in the upper half the layout, which is mostly 0.
 */
static uint64_t address_space(struct context *context)
{
	return host_value(context, HOST_PID, 0) | host_value(context, HOST_LAYOUT, 0) << 32;
}

/* Writes an action's value as the consumer will read it. */
static void put_value(struct context *context, const struct image_action *action, void *to,
		      uint64_t value)
{
	uint64_t *words = to;

	switch (action->kind) {
	case DTRACEACT_STACK:
		host_describe(context, HOST_KERNEL_STACK, 0, to, action->size);
		break;
	case DTRACEACT_USTACK:
	case DTRACEACT_JSTACK:
		__builtin_memset(to, 0, action->size);
		words[0] = address_space(context);
		host_describe(context, HOST_USER_STACK, 0, words + 1,
			      DTRACE_USTACK_NFRAMES(action->argument) * sizeof(uint64_t));
		break;
	case DTRACEACT_USYM:
	case DTRACEACT_UMOD:
	case DTRACEACT_UADDR:
		words[0] = address_space(context);
		words[1] = value;
		break;
	default:
		if (action->passing == PASS_VALUE)
			integer_store(to, action->size, value);
		else
			memory_fetch(context, to, action->size, value, action->passing);
	}
}

/* For a stack, or for what lies in the traced process. Zeros at the end are left out. */
static void add_built_key(struct context *context, const struct image_action *action,
			  struct key *key, uint64_t value)
{
	const uint64_t scratch_used = context->scratch_used;
	char *bytes = scratch_take(context, action->size);
	uint64_t size = action->size;

	if (!bytes)
		return;
	put_value(context, action, bytes, value);
	while (size >= sizeof(uint64_t) &&
	       integer_load(bytes + size - sizeof(uint64_t), sizeof(uint64_t)) == 0)
		size -= sizeof(uint64_t);
	if (!context->fault)
		key_add_bytes(context, key, bytes, size);
	context->scratch_used = scratch_used;
}

static void add_key(struct context *context, const struct image_action *action, struct key *key,
		    uint64_t value)
{
	if (action->kind == DTRACEACT_DIFEXPR && action->passing < PASS_USER_STRING)
		key_add(context, key, &(struct operand){ value, action->size, action->passing });
	else
		add_built_key(context, action, key, value);
}

static void begin_draining(struct segment *segment)
{
	uint32_t activity = SHARED_LOAD(segment->activity);

	if (activity == ACTIVITY_WARMUP || activity == ACTIVITY_ACTIVE)
		SHARED_SWAP(segment->activity, &activity, ACTIVITY_DRAINING);
}

static void send_signal(struct context *context, uint64_t number)
{
	if (number > LINUX_SIGNAL_MAX)
		fault(context, DTRACEFLT_ILLOP, number);
	else
		context->firing->host->signal(context->firing, (int)number);
}

static void trace_memory(struct context *context, const struct image_action *action,
			 struct clause_run *run, uint64_t address)
{
	const uint64_t size =
		run->traced_size ? min_u64(run->traced_size, action->size) : action->size;
	char *to = run->record + action->offset;

	run->traced_size = 0;
	__builtin_memset(to + size, 0, action->size - size);
	memory_fetch(context, to, size, address, action->passing);
}

/* False if the clause is to end quietly. */
static bool act(struct context *context, const struct image_clause *clause,
		const struct image_action *action, struct clause_run *run, uint64_t value)
{
	switch (action->kind) {
	case DTRACEACT_SPECULATE:
		run->speculation = value;
		return speculation_admits(context, value, clause->record_size,
					  record_flags(clause));
	case DTRACEACT_COMMIT:
		speculation_commit(context, value);
		break;
	case DTRACEACT_DISCARD:
		speculation_discard(context, value);
		break;
	case DTRACEACT_STOP:
		send_signal(context, LINUX_SIGSTOP);
		break;
	case DTRACEACT_RAISE:
		send_signal(context, value);
		break;
	case DTRACEACT_EXIT:
		/* The first status stands, unless END gives another. */
		if (SHARED_LOAD(context->segment->activity) == ACTIVITY_DRAINING)
			return false;
		run->exits = true;
		break;
	case DTRACEACT_TRACEMEM_DYNSIZE:
		run->traced_size = value;
		break;
	default:
		break;
	}
	if (action->size == 0)
		return true;
	if (action->kind == DTRACEACT_TRACEMEM && action->passing != PASS_VALUE)
		trace_memory(context, action, run, value);
	else
		put_value(context, action, run->record + action->offset, value);
	return true;
}

/* Returns 0 if all ran; else 1 + the index of the action that ended the clause. */
static uint32_t run_actions(struct context *context, const struct image_clause *clause,
			    struct clause_run *run, uint32_t first)
{
	for (uint32_t i = 0; i < first; i++)
		run->aggregation += DTRACEACT_ISAGG(clause->actions[i].kind);
	for (uint32_t i = first; i < clause->action_count; i++) {
		const struct image_action *action = &clause->actions[i];

		if (action->role == ROLE_FIXED_KEY)
			continue;

		const uint64_t value = evaluate(context, &action->expression);

		if (context->fault)
			return i + 1;
		if (DTRACEACT_ISAGG(action->kind)) {
			aggregate(context, action, run->aggregation++, &run->key, (int64_t)value,
				  run->increment);
			run->key.count = 0;
			run->increment = 1;
		} else if (action->role == ROLE_KEY) {
			add_key(context, action, &run->key, value);
		} else if (action->role == ROLE_INCREMENT) {
			run->increment = (int64_t)value;
		} else if (!act(context, clause, action, run, value)) {
			return i + 1;
		}
		/* A value that is passed by reference has only now been copied. */
		if (context->borrowed_count > 0 && action->passing != PASS_VALUE)
			dynamic_confirm(context);
		if (context->fault)
			return i + 1;
	}
	return 0;
}

/* As on illumos, a clause does not run without room for its record, even a speculative one. */
static bool open_record(struct context *context, const struct image_clause *clause,
			struct reservation *reservation)
{
	const uint32_t size = clause->record_size;
	const unsigned int flags = record_flags(clause);

	if (clause->speculates ? !principal_admits(context, size, flags)
			       : !principal_reserve(context, size, flags, reservation))
		return false;

	dtrace_rechdr_t *header = reservation->record;

	header->dtrh_epid = context->epid;
	DTRACE_RECORD_STORE_TIMESTAMP(header, builtin_timestamp(context));
	return true;
}

/* If the clause faults, returns where: 0 for its predicate, or the number of an action. */
static uint32_t run_clause(struct context *context, const struct image_enabling *enabling,
			   uint32_t step)
{
	const struct image *image = context->image;
	const struct image_clause *clause = IMAGE_AT(image, struct image_clause, enabling->clause);
	struct reservation reservation = {
		.record = SPAN_AT(context->slot, char, image->speculative_record),
	};

	context->epid = enabling->epid;
	if (step == 0 && !evaluate(context, &clause->predicate))
		return 0;
	if (context->firing->clauses_run)
		context->firing->clauses_run[enabling->epid] = true;
	if (clause->record_size && !open_record(context, clause, &reservation))
		return 0;

	struct clause_run run = {
		.record = reservation.record,
		.key = { SPAN_AT(context->slot, uint64_t, image->aggregation_key), 0,
			 (uint32_t)(image->aggregation_key.size / sizeof(uint64_t)) },
		.increment = 1,
		.aggregation = enabling->first_aggregation,
	};
	const uint32_t ended_at = run_actions(context, clause, &run, step - (step > 0));
	const bool has_record = clause->record_size && !ended_at;

	if (has_record && clause->speculates)
		speculation_append(context, run.speculation, run.record, clause->record_size,
				   record_flags(clause));
	else if (has_record)
		principal_publish(context, &reservation);
	if (has_record && clause->reads_aggregations)
		context->firing->needs_consumer = true;
	/* Last, so that the tracer cannot stop before it has the record with the exit status. */
	if (run.exits)
		begin_draining(context->segment);
	return ended_at;
}

/*
 * Scripts carry copyin() and alloca() results from one clause to the next, so scratch lasts for
 * the whole firing, until a clause would start with less than half of it.
 */
static void prepare_scratch(struct context *context)
{
	if ((uint32_t)context->scratch_used > context->image->scratch.size / 2) {
		context->scratch_used = scratch_next_generation(context->scratch_used);
		context->known &= ~(uint32_t)KNOWN_EXECNAME;
	}
}

static void fire_error(struct context *context, uint32_t action)
{
	const uint64_t arguments[ERROR_ARGUMENT_COUNT] = {
		0,
		context->epid,
		action,
		(uint64_t)(int64_t)context->fault_offset,
		context->fault,
		context->fault_value,
	};
	const struct image_probe *faulting_probe = context->probe;

	count_drop(context, COUNT_ERRORS);
	context->fault = 0;
	if (!context->image->error_entry)
		return;
	context->probe = IMAGE_AT(context->image, struct image_probe, context->image->error_entry);
	context->arguments = arguments;
	context->argument_count = ERROR_ARGUMENT_COUNT;
	for (uint32_t i = 0; i < context->probe->enabling_count; i++) {
		prepare_scratch(context);
		run_clause(context, &context->probe->enablings[i], 0);
		if (context->fault)
			count_drop(context, COUNT_DOUBLE_ERRORS);
		context->fault = 0;
	}
	context->probe = faulting_probe;
	context->arguments = context->firing->arguments;
	context->argument_count = context->firing->argument_count;
}

static void run_clauses(struct context *context)
{
	const struct firing *firing = context->firing;
	const struct image_probe *probe = context->probe;
	const struct image *image = context->image;
	uint32_t step = (uint32_t)firing->resumption;

	if (!(step & STEP_UNDER_WAY) && !probe_may_fire(context->segment, probe))
		return;
	if (image->only_cpu != IMAGE_ANY_CPU && builtin_cpu(context) != (uint32_t)image->only_cpu)
		return;
	if (!firing->slot) {
		SHARED_ADD(firing->segment->slotless_drops, 1);
		return;
	}
	for (uint32_t i = (uint32_t)(firing->resumption >> 32);
	     i < probe->enabling_count &&
	     (step & STEP_UNDER_WAY || probe_may_fire(context->segment, probe));
	     i++, step = 0) {
		prepare_scratch(context);

		const uint32_t action =
			run_clause(context, &probe->enablings[i], step & ~STEP_UNDER_WAY);

		if (context->fault)
			fire_error(context, action);
	}
}

static void mark_firing(struct slot *slot, bool is_firing)
{
	if (slot)
		SHARED_STORE(slot->is_firing, is_firing);
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
}

void fire_clauses(struct firing *firing)
{
	const struct image *image = firing->image;
	const struct image_probe *probe = IMAGE_AT(image, struct image_probe, firing->entry);
	struct context context;

	/* An initializer would clear the rest too, which costs more than a count(). */
	context.firing = firing;
	context.image = image;
	context.segment = firing->segment;
	context.slot = firing->slot;
	context.probe = probe;
	context.arguments = firing->arguments;
	context.argument_count = firing->argument_count;
	context.scratch_used = 0;
	context.token_rest = 0;
	context.random_count = 0;
	context.fault = 0;
	context.known = firing->timestamp ? KNOWN_TIMESTAMP : 0;
	context.timestamp = firing->timestamp;

	if (!firing->entry)
		return;
	mark_firing(firing->slot, true);
	run_clauses(&context);
	mark_firing(firing->slot, false);
}

void runtime_fire(struct firing *firing)
{
	if (firing->image->journal.size)
		fire_recorded(firing);
	else
		fire_clauses(firing);
}
