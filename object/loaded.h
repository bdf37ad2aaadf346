/* Reads the headers of the ELF files that a process has loaded, from its memory. */
#ifndef OBJECT_LOADED_H
#define OBJECT_LOADED_H

#include <elf.h>

#include "object/object.h"
#include "object/proc.h"

enum { LOADED_SEGMENTS_MAX = 64 };

struct loaded_elf {
	uint64_t start; /* the address of its ELF header */
	uint64_t bias;
	Elf64_Ehdr header;
	Elf64_Phdr segments[LOADED_SEGMENTS_MAX];
};

/* False unless a 64-bit ELF file starts at the address. */
bool loaded_read(pid_t tid, uint64_t start, struct loaded_elf *elf);
/* The first segment of a type, with exactly those flags unless they are 0; or NULL. */
const Elf64_Phdr *loaded_segment(const struct loaded_elf *elf, uint32_t type, uint32_t flags);
/* False if its dynamic section has no such tag. */
bool loaded_dynamic_value(pid_t tid, const struct loaded_elf *elf, int64_t tag, uint64_t *value);
/* Where in the file its section headers end, which is usually where the file does. */
static inline uint64_t loaded_headers_end(const struct loaded_elf *elf)
{
	return elf->header.e_shoff + (uint64_t)elf->header.e_shnum * elf->header.e_shentsize;
}

/* Whether an address lies in one of its segments. */
bool loaded_holds(const struct loaded_elf *elf, uint64_t address);
/*
 * Finds where a loader has put the file behind a mapping: the place that the mapping is part of, or
 * else the first. maps is the text of the process's maps file.
 */
bool loaded_find(pid_t tid, const char *maps, const struct mapping *mapping,
		 struct loaded_elf *elf);

/*
 * Whether a mapping of a file's code lacks the file's data: it is a second mapping, or a loader has
 * yet to finish. rest is the text of the mappings that follow it.
 */
bool loaded_is_copy(pid_t tid, const char *maps, const struct mapping *mapping, const char *rest);

/* What the auxiliary vector says of a process's program. Zeros while an exec is under way. */
struct loaded_program {
	uint64_t entry;
	uint64_t headers; /* its program headers */
	uint64_t header_count;
	uint64_t loader; /* the loader's bias; 0 if the program is static, or is the loader */
	bool is_loaders_argument;
	uint64_t bias; /* known only if it is that */
};

/* In "ld.so PROGRAM", the kernel takes the loader for the program. This gives PROGRAM, once mapped.
 */
struct loaded_program loaded_program_of(pid_t tid);
/* Whether the file that the kernel has started is a dynamic loader. */
bool loaded_is_loader_command(pid_t tid);

/*
 * Appends an ELF file that is made from what is in memory: code, .eh_frame, dynamic symbols and
 * build id. False if it cannot be read, or when memory runs out.
 */
bool loaded_rebuild(pid_t tid, const struct loaded_elf *elf, struct buffer *file);

#endif
