/* The writer's side of a thread's principal buffer, under the switch, fill and ring policies. */
#include "driver/runtime/context.h"

/* A position that a scribbler has left out of range or misaligned becomes the start of a lap. */
static uint64_t sane_position(const struct image *image, uint64_t position)
{
	const uint32_t offset = (uint32_t)position;

	if (offset % sizeof(uint64_t) || offset + sizeof(struct record_prefix) > image->ring.size)
		return ring_next_lap(position);
	return position;
}

static struct record_prefix *prefix_at(const struct context *context, uint64_t position)
{
	return (struct record_prefix *)(SPAN_AT(context->slot, char, context->image->ring) +
					(uint32_t)position);
}

/*
 * A snapshot empties illumos's buffer. Here it may have missed the latest records, which are then
 * charged at the room that they take in the ring.
 */
static void notice_snapshot(const struct image *image, struct ring *ring)
{
	const uint64_t tail = SHARED_LOAD(ring->tail);
	const uint64_t head = ring->head;

	if (tail == ring->tail_seen)
		return;
	ring->tail_seen = tail;
	if (tail == head) {
		ring->charged = 0;
		SHARED_STORE(ring->start, ring_next_lap(head));
		SHARED_STORE(ring->head, ring_next_lap(head));
		return;
	}

	const uint64_t wrapped = (uint32_t)head < (uint32_t)tail ? image->ring.size : 0;

	ring->charged = (uint32_t)min_u64(ring->charged, wrapped + (uint32_t)head - (uint32_t)tail);
}

static bool fill_admits(struct context *context, uint64_t end)
{
	const struct image *image = context->image;
	uint64_t *filled = &context->slot->counters[COUNT_FILLED];

	if (SHARED_LOAD(context->segment->activity) == ACTIVITY_COOLDOWN) {
		if (end > image->buffer_size)
			count_drop(context, COUNT_DROPS);
		return end <= image->buffer_size;
	}
	if (end + image->end_reserve > image->buffer_size)
		SHARED_STORE(*filled, 1);
	return !*filled;
}

bool principal_admits(struct context *context, uint64_t size, unsigned int flags)
{
	const struct image *image = context->image;
	struct ring *ring = &context->slot->ring;

	if (image->policy == DTRACEOPT_BUFPOLICY_SWITCH)
		notice_snapshot(image, ring);

	const uint64_t end = record_place(ring->charged, flags) + size;

	if (image->policy == DTRACEOPT_BUFPOLICY_FILL)
		return fill_admits(context, end);
	if ((image->policy == DTRACEOPT_BUFPOLICY_RING ? size : end) <= image->buffer_size)
		return true;
	count_drop(context, COUNT_DROPS);
	return false;
}

/* Whether writing up to end leaves the oldest unread record alone. */
static bool is_clear(uint64_t oldest, uint64_t end)
{
	return end <= oldest + (UINT64_C(1) << RING_LAP_SHIFT);
}

/* Forgets the records that a new one overwrites, in illumos's buffer or in the ring. */
static void overwrite(const struct context *context, const struct reservation *reservation)
{
	const struct image *image = context->image;
	struct ring *ring = &context->slot->ring;
	uint64_t start = ring->start;

	for (uint64_t left = image->ring.size / sizeof(struct record_prefix); left > 0; left--) {
		start = sane_position(image, start);
		if (start >= ring->head)
			break;

		const struct record_prefix oldest = *prefix_at(context, start);
		const uint8_t age = (uint8_t)(ring->lap - oldest.lap);
		const uint64_t place =
			record_place(oldest.lap == ring->lap_at_start ? ring->charged_at_start : 0,
				     oldest.flags);

		if (oldest.size == 0) {
			start = ring_next_lap(start);
			continue;
		}
		if (is_clear(start, reservation->end) &&
		    (age == 0 || (age == 1 && place >= reservation->charged)))
			break;
		ring->lap_at_start = oldest.lap;
		ring->charged_at_start = (uint32_t)place + oldest.size;
		start += record_stride(oldest.size);
	}
	SHARED_STORE(ring->start, start);
}

bool principal_reserve(struct context *context, uint32_t size, unsigned int flags,
		       struct reservation *reservation)
{
	const struct image *image = context->image;
	struct ring *ring = &context->slot->ring;
	const uint64_t stride = record_stride(size);

	if (!principal_admits(context, size, flags))
		return false;

	const uint64_t head = sane_position(image, SHARED_LOAD(ring->head));
	const bool wraps =
		(uint32_t)head + stride + sizeof(struct record_prefix) > image->ring.size;
	const uint64_t position = wraps ? ring_next_lap(head) : head;

	if (record_place(ring->charged, flags) + size > image->buffer_size) {
		ring->charged = 0;
		ring->lap++;
	}
	reservation->charged = (uint32_t)record_place(ring->charged, flags) + size;
	reservation->end = position + stride;
	if (image->policy == DTRACEOPT_BUFPOLICY_RING)
		overwrite(context, reservation);

	if (size > image->buffer_size ||
	    !is_clear(max_u64(ring->start, ring->tail_seen), reservation->end)) {
		count_drop(context, COUNT_DROPS);
		return false;
	}
	if (wraps)
		prefix_at(context, head)->size = 0;
	*prefix_at(context, position) =
		(struct record_prefix){ size, (uint16_t)builtin_cpu(context), ring->lap,
					(uint8_t)flags };
	reservation->record = prefix_at(context, position) + 1;
	return true;
}

void principal_publish(struct context *context, const struct reservation *reservation)
{
	struct ring *ring = &context->slot->ring;

	ring->charged = reservation->charged;
	SHARED_STORE(ring->head, reservation->end);
}
