/*
 * The reader's side of the principal buffers: gathers the threads' records, and bins them by CPU.
 */
#ifndef DRIVER_RECORDS_H
#define DRIVER_RECORDS_H

#include <stdbool.h>
#include <sys/dtrace.h>

struct driver;
struct run;
struct cpu_queue;
struct ring_reader;

struct records {
	struct cpu_queue *queues;    /* one for each CPU */
	struct ring_reader *readers; /* one for each slot */
	uint64_t gathered_at;
	uint32_t next_cpu; /* whose snapshot would go on with the consumer's pass; 0 for none */
	uint64_t slotless_drops_seen;
};

bool records_init(struct run *run);
/* Moves every finished record from the slots to the queues. */
void records_gather(struct driver *driver);
/* For a kernel's runtime: the records of a buffer in illumos's layout, from an offset on. */
void records_take(const struct driver *driver, uint32_t cpu, char *bytes, uint64_t size,
		  uint64_t from);
void records_count(const struct run *run, uint32_t cpu, uint64_t drops, uint64_t errors);
bool records_are_waiting(const struct run *run);
/* Whether some have been gathered, and not yet handed over. */
bool records_are_queued(const struct run *run);
/* DTRACEIOC_BUFSNAP, for a CPU that exists. Returns 1 if the CPU has more than was given. */
int records_snapshot(struct driver *driver, dtrace_bufdesc_t *description);
void records_free(struct run *run);

#endif
