/*
 * Speculations. Any thread may add to one: it takes room by compare-and-swap on the state word,
 * and counts as a writer until its record is copied in. A record lies at twice the offset that it
 * would have on illumos, which leaves room for its prefix.
 */
#ifndef DRIVER_RUNTIME_SPECULATION_H
#define DRIVER_RUNTIME_SPECULATION_H

#include <stdbool.h>

#include "base/macros.h"

/* A state word: the bytes used in the high half, then a count of writers and a status. */
enum {
	SPECULATION_FREE,
	SPECULATION_OPEN,
	SPECULATION_CLOSING, /* being committed, or waiting for its last writer */
	STATUS_MASK = 0x3,
	ONE_WRITER = 0x4,
	USED_SHIFT = 32,
	COMMIT_PATIENCE = 100000, /* looks at the state before giving up on a writer */
};

static inline bool is_open(uint64_t state)
{
	return (state & STATUS_MASK) == SPECULATION_OPEN;
}

static inline uint32_t writer_count(uint64_t state)
{
	return (uint32_t)state / ONE_WRITER;
}

static inline uint64_t bytes_used(uint64_t state)
{
	return align_up(state >> USED_SHIFT, sizeof(uint32_t));
}

#endif
