/* What /proc says about a process: its mappings, its status and its memory. */
#ifndef OBJECT_PROC_H
#define OBJECT_PROC_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/arena.h"
#include "base/buffer.h"

#define VDSO_NAME "[vdso]"
/* Among the permissions of a mapping. The kernel never writes it. */
#define MAPPING_ANONYMOUS_LETTER 'a'

struct mapping {
	uint64_t start;
	uint64_t end;
	uint64_t offset;
	uint64_t device;
	uint64_t inode; /* 0 without a file */
	bool is_executable;
	bool is_shared;
	bool is_anonymous; /* it only holds a copy of the file's code; see copies.h */
	bool may_change;   /* it is writable, or shared */
	const char *path;  /* within the text, and not terminated; "[stack]" and the like too */
	size_t path_length;
};

/* Replaces text with the file /proc/PID/NAME. Returns -1 and sets errno on failure. */
int proc_read(pid_t pid, const char *name, struct buffer *text);

/* Parses the line of a maps file at *cursor, and moves past it. False at the end. */
bool mapping_next(const char **cursor, struct mapping *mapping);
/* The mapping that holds an address, in the text of a maps file. False if there is none. */
bool mapping_find_at(const char *maps, uint64_t address, struct mapping *mapping);
bool mapping_has_same_file(const struct mapping *a, const struct mapping *b);
bool mapping_is_named(const struct mapping *mapping, const char *name);
/* Whether writable data of the same file follows it in rest, as it follows what a loader maps. */
bool mapping_precedes_data(const struct mapping *mapping, const char *rest);
/* Whether it is executable, and not a file's or the kernel's. */
bool mapping_is_generated(const struct mapping *mapping);
bool mapping_is_deleted(const struct mapping *mapping);
/* Generated code lies in files that never had a name. */
bool mapping_is_nameless(const struct mapping *mapping);
/* Without its directory. NULL when memory runs out. */
const char *mapping_file_name(struct arena *arena, const struct mapping *mapping);

/* What follows "NAME:" in the text of a status file, or "" if there is no such field. */
const char *status_field(const char *status, const char *name);
/* The first number of a field of /proc/PID/status; 0 if it cannot be read. */
uint64_t proc_status_number(pid_t pid, const char *name, int base);
/* The soft limit on its address space, or UINT64_MAX. */
uint64_t proc_address_space_limit(pid_t pid);
/* An entry of the auxiliary vector, such as AT_ENTRY; 0 if there is none. */
uint64_t proc_auxiliary_value(pid_t pid, uint64_t type);

/* These respect page permissions, and return how many bytes came before the first bad address. */
size_t proc_peek(pid_t tid, uint64_t address, void *to, size_t size);
size_t proc_poke(pid_t tid, uint64_t address, const void *from, size_t size);
/* A descriptor for pread and pwrite that ignores them, or -1. */
int proc_open_memory(pid_t tid);

#endif
