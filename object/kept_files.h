/*
 * Keeps the files of processes' code open, so that each can still be read once its process, its
 * mount namespace or its name has gone. One that cannot be reached even at first is rebuilt from
 * memory.
 */
#ifndef OBJECT_KEPT_FILES_H
#define OBJECT_KEPT_FILES_H

#include "base/table.h"
#include "object/mapped_files.h"

struct kept_file {
	struct file_version key; /* for a rebuilt file, a hash of its start stands for the time */
	struct file_version version;
	int descriptor;
	int root;
	bool is_rebuilt;
	char path[];
};

/* A zeroed one is empty. Files stay open for good. */
struct kept_files {
	struct table by_key;
	size_t perf_map_count;	/* of those that are open, which take descriptors too */
	bool lacks_descriptors; /* some file could not be kept */
};

/* A live process, as a way to its files. */
struct file_search {
	struct kept_files *files;
	pid_t tid;
	const char *maps; /* NULL for a mapping that perf has told of */
	bool lacks_memory;
};

/* The file behind a mapping of code, or NULL. */
struct kept_file *kept_files_find(struct file_search *search, const struct mapping *mapping);
/* Whether another descriptor may be kept. */
bool kept_files_have_room(struct kept_files *files);
bool kept_file_is_unchanged(const struct kept_file *file);
/* Takes over a descriptor for the whole of a file that was rebuilt. */
void kept_file_complete(struct kept_file *file, int descriptor);

#endif
