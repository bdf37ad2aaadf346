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

/* Returns the position of the record, or of the padding before it; or UINT64_MAX. */
ROUTINE uint64_t record_reserve(struct workspace *work, uint64_t size, uint64_t flags)
{
	struct cpu_state *state = cpu_state(work->cpu);
	const uint64_t before = READ(state->records);
	uint64_t start = record_place(before, (unsigned int)flags);
	const bool wraps = (uint32_t)start + size > SETTING(buffer_size);

	if (wraps && SETTING(policy) != DTRACEOPT_BUFPOLICY_RING)
		return UINT64_MAX;
	if (wraps)
		start = ring_next_lap(before);
	if (!SWAP(state->records, before, start + size))
		return UINT64_MAX;
	if (wraps)
		state->previous_lap_size = (uint32_t)before;
	return wraps ? start : before;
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

	move(work,
	     place_in(AREA_RECORDS, 2 * work->cpu + (position >> LAP_SHIFT & 1),
		      (uint32_t)position),
	     address_of(work, work) + (SETTING(trail) ? SETTING(trail) : SETTING(record)) - padding,
	     padding + size, MOVE_BYTES);
	return true;
}
