/*
 * The state of a run, as the runtime and the tracer's snapshots share it. Zeros are its initial
 * state, so pages cost nothing until they are used. A traced process can write to all of it:
 * whoever reads an offset or a count here reads it once, and bounds it by the image.
 */
#ifndef DRIVER_RUNTIME_SEGMENT_H
#define DRIVER_RUNTIME_SEGMENT_H

#include <stdalign.h>

#include "base/macros.h"
#include "driver/runtime/image.h"

#define SHARED_LOAD(place) __atomic_load_n(&(place), __ATOMIC_ACQUIRE)
#define SHARED_STORE(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELEASE)
#define SHARED_ADD(place, value) __atomic_fetch_add(&(place), value, __ATOMIC_SEQ_CST)
/* On failure, *expected gets the present value. */
#define SHARED_SWAP(place, expected, value)                                                        \
	__atomic_compare_exchange_n(&(place), expected, value, false, __ATOMIC_SEQ_CST,            \
				    __ATOMIC_SEQ_CST)

#define SPAN_AT(base, type, span) ((type *)((char *)(base) + (span).offset))

enum {
	SEGMENT_SLOTS_MAX = 1024,
	SEGMENT_BELLS = 32,
	CACHE_LINE = 64,
	/*
	 * How often a contended update is tried, since a hostile neighbour can make it fail forever
	 */
	SWAP_ATTEMPTS = 1000,
};

enum activity {
	ACTIVITY_INACTIVE,
	ACTIVITY_WARMUP, /* BEGIN is firing */
	ACTIVITY_ACTIVE,
	ACTIVITY_DRAINING, /* exit() has run */
	ACTIVITY_COOLDOWN, /* END is firing */
	ACTIVITY_STOPPED,
};

enum { JOURNAL_SIZE = 16 << 20, TRAIL_SIZE_MAX = 1 << 20, JOURNAL_HOLDER_SHIFT = 32 };

/* Governs the ring of trails that a recorded run writes. Positions only grow. */
struct journal {
	uint64_t holder; /* whose turn it is to fire, or 0 */
	uint64_t head;
	uint64_t tail;
	uint32_t awaits_consumer; /* nothing fires until the consumer has acted on the records */
	uint32_t is_stalled;	  /* a thread gave up waiting, so others need not try */
	uint64_t skipped;	  /* firings that never had their turn */
	uint64_t overflows;	  /* firings that read more than a trail holds */
};

/* A trail does not wrap: where the ring may have too little room left, it starts the next lap. */
static inline uint64_t journal_place(uint64_t position)
{
	return JOURNAL_SIZE - position % JOURNAL_SIZE < TRAIL_SIZE_MAX
		       ? align_up(position, JOURNAL_SIZE)
		       : position;
}

enum { LOAD_PATIENCE_SECONDS = 5 };

/* A process that loads or unloads a library waits until the tracer has answered. */
struct loads {
	uint32_t announced;
	uint32_t answered;
	uint32_t is_stalled; /* a thread gave up waiting, so others need not try */
};

struct segment {
	uint32_t activity;
	uint32_t slots_used; /* one past the highest slot ever claimed */
	alignas(CACHE_LINE) uint64_t slotless_drops;
	struct journal journal;
	struct loads loads;
	/* By tid: a thread that may make no system call adds 1 when it has a question. */
	uint32_t bells[SEGMENT_BELLS];
	/* Futexes, for one that may: it adds 1 to the first, and waits for the second to change. */
	uint32_t doorbell, answers;
	uint32_t slot_taken[SEGMENT_SLOTS_MAX];
};

static inline bool probe_may_fire(const struct segment *segment, const struct image_probe *probe)
{
	const uint32_t activity = SHARED_LOAD(segment->activity);

	return activity < ACTIVITY_STOPPED && (probe->activities >> activity & 1);
}

enum counter {
	COUNT_DROPS,
	COUNT_ERRORS,
	COUNT_DOUBLE_ERRORS,
	COUNT_AGGREGATION_DROPS,
	COUNT_DYNAMIC_DROPS,
	COUNT_SPECULATIVE_DROPS,
	COUNT_SPECULATIONS_BUSY,
	COUNT_SPECULATIONS_UNAVAILABLE,
	COUNT_FILLED,
	COUNTER_COUNT,
};

enum record_flag {
	RECORD_WIDE = 1,      /* aligned to 8 in a buffer of illumos's layout */
	RECORD_COMMITTED = 2, /* it came through a speculation */
};

/* Comes before each record in a ring or a speculation. A size of 0 ends the lap of a ring. */
struct record_prefix {
	uint32_t size;
	uint16_t cpu;
	uint8_t lap; /* of the buffer that illumos would have */
	uint8_t flags;
};

/*
 * A principal buffer, with one writer and one reader. A position is a lap in the high half and an
 * offset in the low half, so later positions are greater. What lies between max(start, tail) and
 * head is unread. Drops follow the offset that illumos's buffer would have reached, not these.
 */
struct ring {
	uint64_t head;
	uint64_t start; /* the writer moves this: to reuse warm pages, or to overwrite */
	uint64_t tail_seen;
	uint32_t charged;
	uint32_t charged_at_start; /* ring policy: where the last overwritten record ended */
	uint8_t lap;
	uint8_t lap_at_start;
	alignas(CACHE_LINE) uint64_t tail; /* the tracer moves this */
};

enum { RING_LAP_SHIFT = 32 };

static inline uint64_t ring_next_lap(uint64_t position)
{
	return ((position >> RING_LAP_SHIFT) + 1) << RING_LAP_SHIFT;
}

static inline uint64_t record_stride(uint64_t size)
{
	return sizeof(struct record_prefix) + align_up(size, sizeof(uint64_t));
}

/* Where a record would start in a buffer of illumos's layout that is filled up to offset. */
static inline uint64_t record_place(uint64_t offset, unsigned int flags)
{
	return align_up(offset, flags & RECORD_WIDE ? sizeof(uint64_t) : sizeof(uint32_t));
}

/*
 * One key of one aggregation: key_words words, then the value. In a key an integer is one word;
 * anything else is a word for its length, then its bytes padded with zeros.
 */
struct tally {
	uint32_t next; /* in its bucket: 1 + an offset in words, or 0 */
	uint32_t hash;
	uint32_t aggregation;
	uint32_t key_words;
	uint64_t words[];
};

struct tally_table {
	uint64_t sequence; /* odd during an update */
	uint32_t used;	   /* bytes of tallies */
	uint32_t charged;
};

/* All that one thread writes as it fires probes. The image says what follows it. */
struct slot {
	/*
	 * The thread aggregates into table generation % 2. Once the tracer has emptied the other
	 * it raises next_generation, and the thread moves over at its next update.
	 */
	uint32_t generation;
	uint32_t next_generation;
	struct tally_table tables[2];
	uint64_t identity; /* differs for each thread that has held a slot */
	uint64_t random;
	uint32_t drop_cpu;
	uint32_t is_firing; /* set before the activity is read, so that END can wait for the clause
			     */
	uint64_t counters[COUNTER_COUNT]; /* these only grow */
	struct ring ring;
};

static inline uint64_t slot_losses(const struct slot *slot)
{
	return slot->counters[COUNT_DROPS] + slot->counters[COUNT_AGGREGATION_DROPS];
}

/* Never 0. The slot tells whom to free the turn of, and the tid whom to help. */
static inline uint64_t journal_holder(const struct slot *slot, uint32_t tid)
{
	const uint64_t number = slot->identity ? 2 + slot->identity % SEGMENT_SLOTS_MAX : 1;

	return number << JOURNAL_HOLDER_SHIFT | tid;
}

/* An element that the action in hand has the address of. See cell.h. */
struct borrowed_cell {
	uint64_t index;
	uint64_t state;
};

enum { BORROWED_CELLS_MAX = 8 };

#endif
