/*
 * In a recorded run a firing leaves only its trail. The translator calls these after each question.
 */
#include "driver/bpf/kernel/trail.h"

#include "driver/events/format.h"

/* The structs behind a probe's arguments lie at the start of scratch. */
ROUTINE uint64_t trail_begin(struct workspace *work)
{
	const uint64_t timestamp = variable_timestamp(work);
	const uint64_t thread = thread_identity(work);
	struct trail *trail = trail_of(work);

	trail->size = sizeof(*trail);
	trail->probe_id = ((const struct image_probe *)image_at(work->probe))->id;
	trail->timestamp = timestamp;
	trail->thread = thread;
	trail->cpu = (uint32_t)work->cpu;
	trail->pid = is_outside(work) ? 0 : (uint32_t)(work->ids >> 32);
	trail->tid = is_outside(work) ? 0 : (uint32_t)work->ids;
	trail->drops = 0;
	work->randoms_recorded = 0;

	const uint64_t place =
		work->scratch_kept
			? trail_add(work, TRAIL_WINDOW, 0, EVENT_WINDOW_ADDRESS, work->scratch_kept)
			: 0;

	return place && move(work, place, address_of(work, work) + SETTING(scratch),
			     work->scratch_kept, MOVE_BYTES);
}

ROUTINE uint64_t trail_end(struct workspace *work)
{
	return !(work->known & KNOWN_DROPPED) &&
	       record_publish(work, trail_of(work)->size, RECORD_WIDE);
}

/* Returns the value. */
ROUTINE uint64_t trail_value(struct workspace *work, uint64_t which, uint64_t index, uint64_t value)
{
	const uint64_t in_scratch = value - region_address(REGION_SCRATCH, 0);
	uint64_t kept = value;

	if (which == HOST_ARGUMENT && work->faulting_probe)
		return value;
	if (which == HOST_ARGUMENT && in_scratch < work->scratch_kept)
		kept = EVENT_WINDOW_ADDRESS + in_scratch;
	if (which == HOST_RANDOM) {
		index = work->randoms_recorded++;
		kept++;
	}

	const uint64_t place = trail_add(work, TRAIL_VALUE, which, index, WORD);

	if (place)
		*(uint64_t *)workspace_at(work, place) = kept;
	return value;
}

/* Returns the D address. */
ROUTINE uint64_t trail_object(struct workspace *work, uint64_t which, uint64_t index,
			      uint64_t address, uint64_t size)
{
	const uint64_t place = trail_add(work, TRAIL_OBJECT, which, index, size);

	if (place)
		fetch(work, place, address, size,
		      which <= HOST_ZONENAME ? PASS_STRING : PASS_BYTES);
	return address;
}

/*
 * For what an action has put at a place. User addresses follow a word for the pid and the layout.
 */
ROUTINE uint64_t trail_stack(struct workspace *work, uint64_t which, uint64_t place,
			     uint64_t frames)
{
	if (which == HOST_USER_STACK) {
		trail_value(work, HOST_LAYOUT, 0, *(uint64_t *)workspace_at(work, place) >> 32);
		place += WORD;
	}

	const uint64_t to = frames ? trail_add(work, TRAIL_OBJECT, which, 0, frames * WORD) : 0;

	return to && move(work, to, address_of(work, work) + place, frames * WORD, MOVE_BYTES);
}
