/* The reader's side of aggregations: finds what each thread has added since the last snapshot. */
#ifndef DRIVER_TALLIES_H
#define DRIVER_TALLIES_H

#include "base/buffer.h"
#include "driver/runtime/segment.h"

#include <sys/dtrace.h>

struct driver;
struct run;
struct table_reader;

struct tallies {
	struct table_reader *readers; /* one for each slot */
	struct buffer copy;	      /* of the table that is being read */
	struct buffer pending;	      /* struct tally, each with only what is new */
	size_t taken;		      /* bytes of pending that the consumer has had */
	uint64_t drops;
};

bool tallies_init(struct run *run);
/* For a kernel's runtime: tallies that hold only what is new. */
void tallies_take(struct run *run, const void *bytes, size_t size);
/* DTRACEIOC_AGGSNAP, for a CPU that exists. Returns 1 if there is more than was given. */
int tallies_snapshot(struct driver *driver, dtrace_bufdesc_t *description);
void tallies_free(struct run *run);

#endif
