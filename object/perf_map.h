/* The names that a JIT compiler gives its code, in /tmp/perf-PID.map. */
#ifndef OBJECT_PERF_MAP_H
#define OBJECT_PERF_MAP_H

#include <sys/types.h>

#include "object/object.h"

struct generated_code {
	struct range range;
	const char *name;
	size_t order; /* in the file: a later line replaces an earlier one for the same address */
};

/* A zeroed one is empty. */
struct perf_map {
	VECTOR(struct generated_code) codes; /* by address */
	off_t size_read;
};

/* Reads what the file has gained, into the arena. No file is no error. False without memory. */
bool perf_map_update(struct perf_map *map, struct arena *arena, pid_t pid);
/* NULL if nothing is known at the address. */
const struct generated_code *perf_map_find(const struct perf_map *map, uint64_t address);

#endif
