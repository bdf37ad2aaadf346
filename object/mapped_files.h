/* Finds the file behind a mapping, and tells it from others that have its name or its number. */
#ifndef OBJECT_MAPPED_FILES_H
#define OBJECT_MAPPED_FILES_H

#include <limits.h>
#include <sys/stat.h>

#include "object/loaded.h"

struct file_version {
	uint64_t device;
	uint64_t inode;
	uint64_t written; /* a library may be rewritten and yet keep its inode */
};

struct file_version file_version_of(const struct stat *status);
/* False if the path leads nowhere. */
bool file_version_at(const char *path, struct file_version *version);

/* The paths that may lead to a mapped file, in the order in which to try them. */
enum way {
	WAY_ROOT,    /* even in another mount namespace */
	WAY_INSIDE,  /* the same, for a file within a chroot */
	WAY_PROGRAM, /* even if it has been replaced; but an exec changes where it leads */
	WAY_MAPPING, /* always right, but takes CAP_SYS_ADMIN or CAP_CHECKPOINT_RESTORE */
	WAY_OURS,    /* after a chroot or an exit; but we may have another file by that name */
	WAY_COUNT
};

#define WAY_SIZE (sizeof("/proc/-2147483648/root") + PATH_MAX)

/* Writes one of them in path, and returns that. */
const char *mapping_way(pid_t pid, const struct mapping *mapping, enum way way,
			char path[WAY_SIZE]);
/* The same for the process's root directory. */
const char *proc_root(pid_t pid, char path[WAY_SIZE]);
/* /proc gives paths from the top of the mount namespace, even for a process that is in a chroot. */
struct mapping mapping_within_root(pid_t pid, const struct mapping *mapping);

/* Of a regular file, for the caller to munmap; else NULL. */
void *map_first_page(const char *path);

struct mapped_file {
	char path[WAY_SIZE];
	struct file_version version;
};

/* False if no way leads to the very file that is mapped. */
bool mapped_file_find(pid_t pid, const struct mapping *mapping, struct mapped_file *file);
/* NULL with error set if it is no ELF file, or the path has come to lead elsewhere. */
struct object *mapped_file_open(const struct mapped_file *file, struct error *error);
/*
 * False if the process's memory shows that it runs something else. On overlayfs a file that is
 * overwritten keeps its name and numbers, while the process keeps the old contents.
 */
bool object_may_be_loaded(const struct object *object, pid_t tid, uint64_t bias);
/* The same for any mapping of its code. maps is the text of the process's maps file. */
bool object_may_be_mapped(const struct object *object, pid_t tid, const char *maps,
			  const struct mapping *mapping);

/* These two return a memfd to stand for a file that cannot be reached, or -1. */
int file_from_bytes(const struct buffer *bytes);
int mapped_file_rebuild(pid_t tid, const struct loaded_elf *elf);

#define PROC_FD_PATH_SIZE sizeof("/proc/-2147483648/fd/-2147483648")

/* Writes the path that leads to what a process has open, and returns that. */
const char *descriptor_path(pid_t keeper, int descriptor, char path[PROC_FD_PATH_SIZE]);

#endif
