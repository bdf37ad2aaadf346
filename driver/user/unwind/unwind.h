/*
 * Walks a thread's stack by the .eh_frame tables in its process's memory. It runs in the agent as
 * well as in the supervisor, so it is freestanding and cannot use libdw. Nothing that it reads is
 * trusted: a bad table or stack only ends the walk.
 */
#ifndef DRIVER_USER_UNWIND_UNWIND_H
#define DRIVER_USER_UNWIND_UNWIND_H

#include "driver/runtime/runtime.h"
#include "driver/user/unwind/step.h"

enum { UNWIND_UNLISTED_MAX = 32 };

/* A file's code that the loader's list does not lead to, such as a second mapping of it. */
struct unlisted_code {
	uint64_t start;
	uint64_t end;
	uint64_t shift;	 /* from an address in it to the same code in the module */
	uint64_t header; /* the module's ELF header */
};

/* Where to start looking for a process's modules. Any may be 0. */
struct unwind_roots {
	uint64_t headers; /* the program's: AT_PHDR and AT_PHNUM */
	uint64_t header_count;
	uint64_t bias;
	uint64_t loader; /* the ELF headers of these two */
	uint64_t vdso;
	uint64_t frames_start; /* the program's .eh_frame, which a static one has no index to */
	uint64_t frames_end;
	uint64_t debug; /* the struct r_debug of a program that is its own loader */
	uint64_t unlisted_count;
	struct unlisted_code unlisted[UNWIND_UNLISTED_MAX];
};

enum { UNWIND_CACHE_SIZE = 256 };

/*
 * Zeros are empty. So that an entry for an unloaded library misses, it holds a hash of its module's
 * first bytes, which have the sizes and the build id; or, outside any module, a word of its code.
 */
struct unwind_cache {
	struct unwind_cache_entry {
		uint64_t pc;
		uint64_t stamp;
		uint32_t distance; /* back to the module's headers; or 0 */
		struct unwind_rule rule;
	} entries[UNWIND_CACHE_SIZE];
};

struct unwind {
	struct firing *firing; /* whose host reads the memory */
	const struct unwind_roots *roots;
	struct unwind_cache *cache;
	uint64_t registers[DWARF_REGISTER_COUNT];
	bool is_in_call;     /* stopped in a system call */
	bool lacks_red_zone; /* what lay below the stack pointer cannot be read */
	bool is_at_boundary; /* at an entry or an exit, where the return address is on top */
};

/* Fills in at most count frames, innermost first, and leaves the rest alone. */
void unwind_stack(struct unwind *unwind, uint64_t *frames, size_t count);
/* The same, for a stack that is not in the process's memory. read gives 0 for what it lacks. */
void unwind_stack_with(struct unwind *unwind, uint64_t (*read)(void *stack, uint64_t address),
		       void *stack, uint64_t *frames, size_t count);

#endif
