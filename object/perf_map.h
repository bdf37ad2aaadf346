/* The names that a JIT compiler gives its code, in /tmp/perf-PID.map. */
#ifndef OBJECT_PERF_MAP_H
#define OBJECT_PERF_MAP_H

#include <sys/types.h>

#include "object/layouts.h"

struct generated_code {
	struct range range;
	const char *name;
	size_t order; /* in the file: a later line replaces an earlier one for the same address */
};

/* A zeroed one is empty. */
struct perf_map {
	VECTOR(struct generated_code) codes; /* by address */
	off_t size_read;
	ino_t inode;		    /* of the file that was read */
	struct packed_mapping kept; /* where it is kept open; or zeros */
};

/* Reads what the file has gained, into the arena. No file is no error. False without memory. */
bool perf_map_update(struct perf_map *map, struct arena *arena, pid_t pid);
/* NULL if nothing is known at the address. */
const struct generated_code *perf_map_find(const struct perf_map *map, uint64_t address);

/* If a file of that name is a runtime with a JIT, how to make it write a map; else NULL. */
const char *perf_map_switch(const char *file_name);

/* Holds a map open, so that it outlasts its name and its process's /tmp. A zeroed one has none. */
struct kept_perf_map {
	pid_t own_pid; /* the process's, in its own PID namespace; 0 until it is needed */
	bool is_open;
	int descriptor;
	struct file_version version;
};

/* Opens the map that the process of a live thread has now, if it has one. */
void perf_map_keep(struct kept_perf_map *kept, pid_t tid);
/* Appends it to a packed layout, if it is open. */
void perf_map_pack(const struct kept_perf_map *kept, struct buffer *packed);
void perf_map_release(struct kept_perf_map *kept);

#endif
