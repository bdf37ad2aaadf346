/*
 * Which files processes have had their code from, over time.
 *
 * A layout is a set of code mappings that do not overlap. It only ever grows. A process starts in
 * layout 0, and moves to another only when new code takes the place of old, so an address and the
 * number of the layout in which it was taken always give the same file. A process that goes back
 * and forth between two libraries uses two layouts.
 *
 * The files are kept open, and so is each process's perf map. Only /proc is used.
 */
#ifndef OBJECT_LAYOUTS_H
#define OBJECT_LAYOUTS_H

#include "base/table.h"
#include "object/copies.h"
#include "object/kept_files.h"
#include "object/object.h"

/* Stands for the layout that a process is in now, or ended in. */
#define LAYOUT_LATEST UINT32_MAX
/* How many processes that have ended are remembered. */
#define LAYOUTS_ENDED_MAX 32768

/* A zeroed one is empty. */
struct layouts {
	struct table histories; /* by pid */
	struct kept_files files;
	pid_t ended[LAYOUTS_ENDED_MAX];
	size_t ended_count;
};

enum packed_kind {
	PACKED_FILE,
	PACKED_REBUILT,	 /* from memory, so it has only what is loaded */
	PACKED_PERF_MAP, /* not a mapping: only version, keeper and descriptor are set */
};

/* One mapping of a packed layout. The file's path follows it, with no terminator. */
struct packed_mapping {
	struct range range;
	uint64_t offset;
	struct file_version version; /* zeros for the vDSO */
	uint64_t path_length;
	pid_t keeper;	/* the process that has these two open */
	int descriptor; /* of the file */
	int root;	/* of the directory that is "/" to the mapping process, or -1 */
	uint32_t kind;	/* enum packed_kind */
};

/* These two take a thread that is alive, and are false if it is not or when memory runs out. */
/* Reads the process's mappings afresh. */
bool layouts_observe(struct layouts *layouts, pid_t pid, pid_t tid);
/* Notes one mapping that it has just made, for a caller that is told of each. */
bool layouts_add(struct layouts *layouts, pid_t pid, pid_t tid, const struct mapping *mapping);
/* Replaces text with its maps file, in which copies of code read as their files. */
bool layouts_read_maps(const struct layouts *layouts, pid_t pid, pid_t tid, struct buffer *text);
/* Opens the process's perf map, if it has generated code and none has been found yet. */
void layouts_seek_perf_map(struct layouts *layouts, pid_t pid, pid_t tid);
/* Lets the process be forgotten, once enough others have ended. */
void layouts_end(struct layouts *layouts, pid_t pid);

uint32_t layouts_current(const struct layouts *layouts, pid_t pid);
/* Grows whenever the process's mappings of files are seen to change. */
uint64_t layouts_change_count(const struct layouts *layouts, pid_t pid);
/* The mapping of a file's code that is at an address now. False if there is none. */
bool layouts_mapping_at(const struct layouts *layouts, pid_t pid, uint64_t address,
			struct packed_mapping *mapping);
/* Takes over a descriptor for the whole of the rebuilt file that is there. */
void layouts_complete_file(struct layouts *layouts, pid_t pid, uint64_t address, int descriptor);
/* Appends a layout in the form that struct names reads. False if there is no such layout. */
bool layouts_pack(const struct layouts *layouts, pid_t pid, uint32_t number, struct buffer *packed);

#endif
