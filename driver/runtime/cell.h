/*
 * Associative arrays: one hash table of fixed-size cells that all threads share without a lock.
 *
 * A key lives in the first cell that was free at or after its home. Each home remembers the
 * farthest that any of its keys has gone, which bounds a search and leaves no tombstones. A cell
 * changes hands by compare-and-swap on its state word. A thread that dies holding a cell loses that
 * cell for the run, and holds up nobody.
 *
 * A string or struct element is used in place. So that one thread cannot take another key's value
 * for its own, an action notes the state of each such cell that it loads, and looks again when it
 * has used them. It faults if one has been deleted and given to another key meanwhile.
 */
#ifndef DRIVER_RUNTIME_CELL_H
#define DRIVER_RUNTIME_CELL_H

#include <stdbool.h>
#include <stdint.h>

/* A state word: the key's hash in the high half, then a version, a count of pins and a status. */
enum {
	CELL_FREE,
	CELL_CLAIMED,
	CELL_LIVE,
	STATUS_MASK = 0x3,
	ONE_PIN = 0x4, /* a store is under way, so the cell may be deleted but not reused */
	PIN_MASK = 0xfffc,
	ONE_VERSION = 0x10000,
};

enum { REACH_MAX = 1024, HASH_SHIFT = 32 };

static inline bool is_same_tenant(uint64_t a, uint64_t b)
{
	return ((a ^ b) & ~(uint64_t)PIN_MASK) == 0;
}

/* A cell that has only been deleted keeps its contents. */
static inline bool has_been_reused(uint64_t state, uint64_t earlier)
{
	return ((state ^ earlier) & ~(uint64_t)(PIN_MASK | STATUS_MASK)) != 0;
}

#endif
