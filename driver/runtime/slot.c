/* The pool of per-thread slots. */
#include "driver/runtime/runtime.h"
#include "driver/runtime/segment.h"

struct slot *runtime_slot(const struct image *image, struct segment *segment, uint32_t index)
{
	if (index >= image->slot_count)
		return NULL;
	return (struct slot *)(SPAN_AT(segment, char, image->slots) + index * image->slot_size);
}

static void note_slot_in_use(struct segment *segment, uint32_t index)
{
	uint32_t used = SHARED_LOAD(segment->slots_used);

	for (int i = 0; i < SWAP_ATTEMPTS && used <= index; i++)
		if (SHARED_SWAP(segment->slots_used, &used, index + 1))
			break;
}

/* Takes the lowest, so that memory follows the number of live threads. */
int runtime_claim_slot(const struct image *image, struct segment *segment)
{
	for (uint32_t index = 0; index < image->slot_count; index++) {
		uint32_t taken = SHARED_LOAD(segment->slot_taken[index]);

		if (taken || !SHARED_SWAP(segment->slot_taken[index], &taken, 1))
			continue;

		struct slot *slot = runtime_slot(image, segment, index);

		slot->identity =
			(slot->identity / SEGMENT_SLOTS_MAX + 1) * SEGMENT_SLOTS_MAX + index;
		slot->random = 0;
		note_slot_in_use(segment, index);
		return (int)index;
	}
	return -1;
}

void runtime_release_slot(const struct image *image, struct segment *segment, uint32_t index)
{
	struct slot *slot = runtime_slot(image, segment, index);

	uint64_t holder = SHARED_LOAD(segment->journal.holder);

	if (!slot)
		return;
	if (holder >> JOURNAL_HOLDER_SHIFT == journal_holder(slot, 0) >> JOURNAL_HOLDER_SHIFT)
		SHARED_SWAP(segment->journal.holder, &holder, 0);
	__builtin_memset(SPAN_AT(slot, char, image->thread_locals), 0, image->thread_locals.size);
	__builtin_memset(SPAN_AT(slot, char, image->locals), 0, image->locals.size);
	SHARED_STORE(slot->is_firing, false);
	SHARED_STORE(segment->slot_taken[index], 0);
}
