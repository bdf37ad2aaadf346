/* Adds to the trail of a recorded firing. It is inline, so that the deepest routines can use it. */
#ifndef DRIVER_BPF_KERNEL_TRAIL_H
#define DRIVER_BPF_KERNEL_TRAIL_H

#include "driver/bpf/kernel/kernel.h"
#include "driver/runtime/trail.h"

static inline struct trail *trail_of(struct workspace *work)
{
	return workspace_at(work, SETTING(trail));
}

/* Returns the place for its bytes; or 0, and the trail is marked as having lost something. */
static inline uint64_t trail_add(struct workspace *work, enum trail_kind kind, uint64_t which,
				 uint64_t index, uint64_t size)
{
	struct trail *trail = trail_of(work);
	const uint64_t place = SETTING(trail) + trail->size;
	struct trail_item *item = workspace_at(work, place);

	if (trail->size + trail_item_span(size) > KERNEL_TRAIL_SIZE) {
		trail->drops = 1;
		return 0;
	}
	item->size = (uint32_t)size;
	item->kind = (uint16_t)kind;
	item->which = (uint16_t)which;
	item->index = index;
	trail->size += (uint32_t)trail_item_span(size);
	return place + sizeof(*item);
}

/* Of one chunk that has been read; a size below 0 means that the address is bad. */
static inline void trail_add_memory(struct workspace *work, uint64_t address, const void *bytes,
				    long size)
{
	const uint64_t kept = at_most(size < 0 ? 0 : (uint64_t)size, CHUNK_SIZE);
	const uint64_t place = trail_add(work, TRAIL_MEMORY, size < 0, address, kept);

	if (place)
		bpf_probe_read_kernel(workspace_at(work, place), (uint32_t)kept, bytes);
}

#endif
