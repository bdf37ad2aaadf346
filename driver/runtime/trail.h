/*
 * One firing written out: who fired which probe and when, and then what its engine answered. The
 * runtime writes trails while recording, and the simulator fires probes from them. Freestanding.
 */
#ifndef DRIVER_RUNTIME_TRAIL_H
#define DRIVER_RUNTIME_TRAIL_H

#include <stdbool.h>
#include <stddef.h>

#include "base/macros.h"

enum { TRAIL_STACK_FRAMES = 2048 };

enum trail_kind {
	TRAIL_VALUE,  /* which is an enum host_value; one word follows */
	TRAIL_OBJECT, /* which is an enum host_object; zeros at its end are left out */
	TRAIL_MEMORY, /* index is an address; which is 1 if the byte after these is a bad one */
	TRAIL_WINDOW, /* index is an address: what the probe's arguments point at */
};

/* Its bytes follow, padded to a whole word. */
struct trail_item {
	uint32_t size;
	uint16_t kind;
	uint16_t which;
	uint64_t index;
};

/* Its items follow. */
struct trail {
	uint32_t size; /* of all of it */
	uint32_t probe_id;
	uint64_t timestamp;
	uint64_t thread; /* whose self-> variables it uses; 0 is the tracer */
	uint32_t cpu;
	uint32_t pid;
	uint32_t tid;
	uint32_t drops; /* how much was lost, live, at this firing and since the last */
};

static inline uint64_t trail_item_span(uint64_t size)
{
	return sizeof(struct trail_item) + align_up(size, sizeof(uint64_t));
}

/* A walk through a trail that stays within size bytes, whatever they hold. */
struct trail_walk {
	const char *bytes;
	uint64_t size;
	uint64_t next;
	struct trail_item item;
	const void *data;
};

static inline struct trail_walk trail_walk(const struct trail *trail, uint64_t size)
{
	return (struct trail_walk){ .bytes = (const char *)trail,
				    .size = size,
				    .next = sizeof(*trail) };
}

static inline bool trail_step(struct trail_walk *walk)
{
	if (walk->next + sizeof(walk->item) > walk->size)
		return false;
	walk->item = *(const volatile struct trail_item *)(walk->bytes + walk->next);
	walk->data = walk->bytes + walk->next + sizeof(walk->item);
	walk->next += trail_item_span(walk->item.size);
	return walk->next <= walk->size &&
	       (walk->item.kind != TRAIL_VALUE || walk->item.size == sizeof(uint64_t));
}

static inline bool trail_find(struct trail_walk *walk, enum trail_kind kind, uint32_t which,
			      uint64_t index)
{
	while (trail_step(walk)) {
		if (walk->item.kind == kind && walk->item.which == which &&
		    walk->item.index == index)
			return true;
	}
	return false;
}

#endif
