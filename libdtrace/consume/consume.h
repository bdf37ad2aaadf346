/* Reads the principal buffers: the firings of every CPU, merged into one sequence. */
#ifndef LIBDTRACE_CONSUME_CONSUME_H
#define LIBDTRACE_CONSUME_CONSUME_H

#include <dtrace.h>
#include <stdbool.h>

#include "base/buffer.h"

/* The firings that one CPU has handed over, and that have not been consumed. */
struct cpu_queue {
	int cpu;
	struct buffer data;
	size_t head;
	uint64_t snapshot_time;
	size_t older_end;	       /* the data before this came with earlier snapshots */
	uint64_t older_time;	       /* and none of it is later than this */
	struct enabled_clause *clause; /* of the firing at head; NULL when the queue is empty */
	uint64_t rank;		       /* of that firing: the lowest is consumed first */
};

struct consumer {
	struct cpu_queue *queues; /* one for each CPU */
	size_t queue_count;
	struct cpu_queue **heap; /* the queues that are not empty, by rank */
	size_t heap_size;
	char *snapshot; /* room for either kind of buffer */
	size_t snapshot_size;
	uint64_t snapshot_count;
	bool holds_records; /* some wait until every CPU has been heard from up to their time */
	bool aggregations_are_fresh;

	const struct enabled_clause *previous; /* for flowindent */
	int indent;
};

/* Where a pass sends its firings. */
struct audience {
	FILE *stream;
	dtrace_consume_probe_f *on_probe;
	dtrace_consume_rec_f *on_record;
	void *argument;
};

/*
 * Takes one CPU's buffer, by DTRACEIOC_BUFSNAP or DTRACEIOC_AGGSNAP, and reports its drops. The
 * data lasts until the next call. Returns 1 if the driver has more for that CPU.
 */
int consumer_snapshot(dtrace_hdl_t *dtp, int request, int cpu, dtrace_bufdesc_t *snapshot);
/* Shows and acts on one firing. next is the clause of the same CPU's next firing, or NULL. */
int consume_firing(dtrace_hdl_t *dtp, const struct audience *audience, int cpu, char *data,
		   struct enabled_clause *clause, const struct enabled_clause *next);
void consumer_free(struct consumer *consumer);

#endif
