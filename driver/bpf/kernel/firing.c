/* Steps through a probe's clauses, and through ERROR's after a fault. */
#include "driver/bpf/kernel/firing.h"

enum { LINUX_SIGNAL_MAX = 64, LINUX_EBUSY = 16 };

ROUTINE uint64_t workspace_claim(uint64_t cpu)
{
	struct cpu_state *state = cpu_state(cpu);

#pragma clang loop unroll(disable)
	for (uint64_t i = 0; i < WORKSPACES_PER_CPU_MAX && i < SETTING(workspaces_per_cpu); i++) {
		const uint64_t claim = READ(state->claims[i]);

		if (claim % 2 == 0 && SWAP(state->claims[i], claim, claim + 1))
			return i;
	}
	__sync_fetch_and_add(&state->counters[COUNT_DROPS], 1);
	return NO_WORKSPACE;
}

static bool may_fire(const struct image_probe *probe)
{
	const uint32_t activity = READ(control.segment.activity);

	return activity < ACTIVITY_STOPPED && (probe->activities >> activity & 1);
}

/* Scratch lasts for the whole firing, until a clause would start with less than half of it. */
static void prepare_scratch(struct workspace *work)
{
	if ((uint32_t)work->scratch_used > SETTING(scratch_size) / 2) {
		work->scratch_used =
			scratch_next_generation(work->scratch_used) | work->scratch_kept;
		work->known &= ~(uint64_t)KNOWN_EXECNAME;
	}
}

static bool take_enabling(struct workspace *work)
{
	const struct image_probe *probe = image_at(work->probe);

	work->position = 0;
	if (work->next_enabling >= probe->enabling_count ||
	    (!work->faulting_probe && !may_fire(probe)))
		return false;

	const struct image_enabling *enabling =
		image_at(work->probe + sizeof(*probe) + work->next_enabling++ * sizeof(*enabling));

	work->position = enabling->clause;
	work->epid = enabling->epid;
	work->first_aggregation = enabling->first_aggregation;
	work->action = 0;
	work->keys[KEY_OF_AGGREGATION] = (struct key_state){ 0, 0 };
	prepare_scratch(work);
	return true;
}

ROUTINE uint64_t probe_begin(struct workspace *work, uint64_t entry)
{
	work->probe = entry;
	work->next_enabling = 0;
	work->faulting_probe = 0;
	work->fault = 0;
	work->exits = false;
	work->known = 0;
	work->token_rest = 0;
	work->scratch_kept = work->scratch_used;
	return take_enabling(work);
}

static void begin_draining(void)
{
	const uint32_t activity = READ(control.segment.activity);

	if (activity == ACTIVITY_WARMUP || activity == ACTIVITY_ACTIVE)
		(void)SWAP(control.segment.activity, activity, ACTIVITY_DRAINING);
}

static void turn_to_error(struct workspace *work)
{
	count_drop(work, COUNT_ERRORS);
	if (!SETTING(error_entry))
		return;
	work->error_arguments[1] = work->epid;
	work->error_arguments[2] = work->action;
	work->error_arguments[3] = work->fault_offset;
	work->error_arguments[4] = work->fault;
	work->error_arguments[5] = work->fault_value;
	work->faulting_probe = work->probe;
	work->enabling_after_fault = work->next_enabling;
	work->probe = SETTING(error_entry);
	work->next_enabling = 0;
}

/* A recorded firing loses its whole trail, as the tracer could not fire it. */
static void drop_clause(struct workspace *work)
{
	count_drop(work, COUNT_DROPS);
	work->known |= KNOWN_DROPPED;
}

/* Picks the next clause. One that lies earlier in the program is reached by another pass. */
ROUTINE uint64_t clause_end(struct workspace *work)
{
	/* Last, so that the tracer cannot stop before it has the record with the exit status. */
	if (work->exits)
		begin_draining();
	work->exits = false;
	if (work->fault == FAULT_DROPPED)
		drop_clause(work);
	else if (work->fault && work->faulting_probe)
		count_drop(work, COUNT_DOUBLE_ERRORS);
	else if (work->fault)
		turn_to_error(work);
	work->fault = 0;
	if (take_enabling(work))
		return true;
	if (work->faulting_probe) {
		work->probe = work->faulting_probe;
		work->next_enabling = work->enabling_after_fault;
		work->faulting_probe = 0;
		if (take_enabling(work))
			return true;
	}
	work->scratch_used = work->scratch_kept;
	return false;
}

/* The first status stands, unless END gives another. */
ROUTINE uint64_t action_exit(struct workspace *work)
{
	work->exits = READ(control.segment.activity) != ACTIVITY_DRAINING;
	return work->exits;
}

/* The thread that fires ticks blocks every signal, so the tracer's go to its whole process. */
ROUTINE uint64_t action_raise(struct workspace *work, uint64_t number)
{
	if (number > LINUX_SIGNAL_MAX)
		return fault(work, DTRACEFLT_ILLOP, number);
	if (is_outside(work))
		return 0;

	const long result = work->is_own ? bpf_send_signal((uint32_t)number)
					 : bpf_send_signal_thread((uint32_t)number);

	/* While interrupts are off, a CPU can hold one signal to send later. */
	if (result == -LINUX_EBUSY)
		count_drop(work, COUNT_DROPS);
	return 0;
}

/* BEGIN, END and ticks, which the tracer fires by running this with the probe's entry. */
int fire_own(struct bpf_raw_tracepoint_args *context)
{
	struct workspace *work = workspace_take(SETTING(cpu_count), current_ids());

	if (!work)
		return 0;
	work->cpu = SETTING(home_cpu);
	work->is_own = true;
	firing_run(work, context, (uint32_t)context->args[0]);
	firing_close(work);
	return 0;
}
