/* Puts records in a CPU's principal buffer, which is laid out as illumos's is. */
#include "driver/bpf/kernel/kernel.h"

static bool drop(const struct workspace *work)
{
	count_drop(work, COUNT_DROPS);
	return false;
}

static bool fill_admits(const struct workspace *work, uint64_t end)
{
	uint64_t *filled = &cpu_state(work->cpu)->counters[COUNT_FILLED];

	if (READ(control.segment.activity) == ACTIVITY_COOLDOWN)
		return end <= SETTING(buffer_size) || drop(work);
	if (end + SETTING(end_reserve) > SETTING(buffer_size))
		WRITE(*filled, 1);
	return !*filled;
}

static bool admits(const struct workspace *work, uint64_t position, uint64_t size, uint64_t flags)
{
	const uint64_t end = record_place((uint32_t)position, (unsigned int)flags) + size;

	if (SETTING(policy) == DTRACEOPT_BUFPOLICY_FILL)
		return fill_admits(work, end);
	return (SETTING(policy) == DTRACEOPT_BUFPOLICY_RING ? size : end) <= SETTING(buffer_size) ||
	       drop(work);
}

ROUTINE uint64_t record_admits(struct workspace *work, uint64_t size, uint64_t flags)
{
	return admits(work, READ(cpu_state(work->cpu)->records), size, flags);
}

/* As on illumos, a clause does not run without room for its record, even a speculative one. */
ROUTINE uint64_t record_open(struct workspace *work, uint64_t size, uint64_t flags)
{
	dtrace_rechdr_t *header = workspace_at(work, SETTING(record));

	if (!record_admits(work, size, flags))
		return false;

	const uint64_t timestamp = variable_timestamp(work);

	header->dtrh_epid = (dtrace_epid_t)work->epid;
	DTRACE_RECORD_STORE_TIMESTAMP(header, timestamp);
	return true;
}

static uint64_t buffer_of(uint64_t position)
{
	return masked(position >> LAP_SHIFT, 1);
}

static void count_writer(struct cpu_state *state, uint64_t position, int64_t change)
{
	if (SETTING(policy) == DTRACEOPT_BUFPOLICY_RING)
		__sync_fetch_and_add(&state->writers[buffer_of(position)], (uint64_t)change);
}

static bool take_room(struct cpu_state *state, uint64_t before, uint64_t start, uint64_t size)
{
	count_writer(state, start, 1);
	if (SWAP(state->records, before, start + size))
		return true;
	count_writer(state, start, -1);
	return false;
}

/*
 * A firing that was preempted or interrupted may still have to fill its room in the other buffer,
 * and would then write over newer records. So the ring starts again in this one, with no older lap.
 */
static uint64_t start_lap(struct cpu_state *state, uint64_t before, uint64_t size)
{
	uint64_t start = ring_next_lap(before), kept = (uint32_t)before;

	if (READ(state->writers[buffer_of(start)])) {
		start = ring_next_lap(start);
		kept = 0;
		if (READ(state->writers[buffer_of(start)]))
			return UINT64_MAX;
	}
	if (!take_room(state, before, start, size))
		return UINT64_MAX;
	state->previous_lap_sizes[buffer_of(start)] = kept;
	return start;
}

/* Returns the position of the record, or of the padding before it; or UINT64_MAX. */
ROUTINE uint64_t record_reserve(struct workspace *work, uint64_t size, uint64_t flags)
{
	struct cpu_state *state = cpu_state(work->cpu);
	const uint64_t before = READ(state->records);
	const uint64_t start = record_place(before, (unsigned int)flags);

	if ((uint32_t)start + size <= SETTING(buffer_size))
		return take_room(state, before, start, size) ? before : UINT64_MAX;
	return SETTING(policy) == DTRACEOPT_BUFPOLICY_RING ? start_lap(state, before, size)
							   : UINT64_MAX;
}

ROUTINE uint64_t record_publish(struct workspace *work, uint64_t size, uint64_t flags)
{
	uint64_t position = UINT64_MAX;

#pragma clang loop unroll(disable)
	for (int i = 0; i < SWAP_TRIES && position == UINT64_MAX; i++) {
		if (!record_admits(work, size, flags))
			return false;
		position = record_reserve(work, size, flags);
	}
	if (position == UINT64_MAX)
		return drop(work);

	/* The word before the record's place in the workspace is 0, and serves as padding. */
	const uint64_t padding = record_place(position, (unsigned int)flags) - position;

	move(work, place_in(AREA_RECORDS, 2 * work->cpu + buffer_of(position), (uint32_t)position),
	     address_of(work, work) + (SETTING(trail) ? SETTING(trail) : SETTING(record)) - padding,
	     padding + size, MOVE_BYTES);
	count_writer(cpu_state(work->cpu), position, -1);
	return true;
}
