/*
 * A plan: all that must be written into a process to probe one module. The tracer works it out
 * from the file, while the process runs; the supervisor finds it an address and writes it.
 */
#ifndef DRIVER_USER_PLAN_H
#define DRIVER_USER_PLAN_H

#include <stdbool.h>
#include <stdint.h>

#include "base/buffer.h"
#include "base/table.h"
#include "base/vector.h"
#include "driver/bpf/uprobe_abi.h"
#include "object/notes.h"

/* The most bytes that one patch overwrites. */
#define PATCH_MAX_SIZE 5
/* How far before a window another window that overlaps it could start, with room to spare. */
#define PATCH_LOOK_BACK 64

struct patch {
	uint64_t address;
	uint32_t trampoline; /* an offset into the plan's code */
	/* The window and what comes before it in its function, and the hash of that in the file. */
	uint16_t look_back;
	uint16_t vicinity_size;
	uint32_t vicinity_hash;
	uint8_t original[PATCH_MAX_SIZE];
	/* Unless 0, a short jump leads this far, to padding that has the long one: its landing. */
	int8_t hop;
	bool is_landing;
	bool is_breakpoint;
	bool is_hook; /* it serves the loader's hook or a guard, and no probe */
	bool is_guard;
	bool is_written; /* the supervisor's */
};

#define HOP_SIZE 2

static inline size_t patch_size(const struct patch *patch)
{
	if (patch->is_breakpoint)
		return 1;
	return patch->hop && !patch->is_landing ? HOP_SIZE : PATCH_MAX_SIZE;
}

/* An instruction that now runs in a trampoline. */
struct moved {
	uint64_t address;
	uint64_t probes; /* where in the code the probes before it start */
	uint64_t repeat; /* where its offset probes start, which a loop fires again */
	uint64_t copy;	 /* where in the code it starts itself */
};

/* How a file is mapped: its byte at offset N lies at base + N. */
struct file_place {
	uint64_t inode;
	uint64_t base;
	bool is_copied; /* some of it is in anonymous memory */
};

struct image;

struct plan {
	const struct image *image; /* whose clauses to compile for each site; or NULL */
	struct file_place file;
	struct range copy;	      /* for a second mapping, the part that is there; else zeros */
	struct range module;	      /* the code is written as though it lay at module.start */
	struct buffer code;	      /* starts with room for the address of the agent's entry */
	VECTOR(uint32_t) fixups;      /* where the code holds distances to the module */
	VECTOR(struct patch) patches; /* by address */
	VECTOR(struct moved) moved;   /* by address */
	VECTOR(uint64_t) semaphores;  /* to raise while the patches are in */
};

enum probe_point { POINT_ENTRY, POINT_RETURN, POINT_OFFSET, POINT_STATIC, POINT_COUNT };

/* One enabled probe of one function. */
struct plan_request {
	const struct symbol *symbol;
	uint32_t entry; /* of the probe; LOADER_HOOK_ENTRY; or GUARD_ENTRY, with no symbol */
	enum probe_point point;
	uint64_t offset;	 /* for POINT_OFFSET */
	bool is_named;		 /* exactly, and not by a glob */
	const struct note *note; /* for POINT_STATIC, in place of the symbol */
};

/* In the file. Not for GUARD_ENTRY. */
static inline uint64_t plan_request_address(const struct plan_request *request)
{
	return request->note ? request->note->address : request->symbol->address;
}

/* Sites that did not get a jump: how many, and the function of the first. */
struct plan_shortfall {
	size_t count;
	const char *example;
};

static inline void plan_fall_short(struct plan_shortfall *shortfall,
				   const struct plan_request *request)
{
	if (shortfall->count++ == 0)
		shortfall->example = request->note ? request->note->name : request->symbol->title;
}

#define PLAN_NAMES_MAX 8

struct plan_names {
	const char *names[PLAN_NAMES_MAX];
	size_t count;
};

struct plan_report {
	struct plan_shortfall breakpoints;
	struct plan_shortfall skipped;	 /* not even a breakpoint can serve them */
	struct plan_shortfall refused;	 /* these four concern uprobes */
	struct plan_shortfall elsewhere; /* the kernel has put them in another copy of the file */
	struct plan_shortfall in_vdso;
	struct plan_shortfall unraised; /* their semaphores are not in the file */
	bool lacks_hook;
	bool lacks_guard;
	bool met_text_relocations; /* which is why some were skipped */
	/* Named functions that have code in common with another, as far as there is room. */
	struct plan_names sharing;
};

/*
 * Fills a zeroed plan and adds to report. False when memory runs out. Each processor has its own.
 */
bool plan_build(struct plan *plan, struct object *object, uint64_t bias,
		const struct plan_request *requests, size_t count, struct plan_report *report);

/*
 * A zeroed one is empty. It takes a byte for each byte of code, and must not outlast its objects.
 */
struct plan_cache {
	struct table analyses; /* by object */
};

/* As plan_build, but it looks through each object only once. */
bool plan_build_with(struct plan_cache *cache, struct plan *plan, struct object *object,
		     uint64_t bias, const struct plan_request *requests, size_t count,
		     struct plan_report *report);
void plan_cache_remove(struct plan_cache *cache, struct object *object);
void plan_cache_free(struct plan_cache *cache);

struct uprobe {
	struct uprobe_site site;
	struct note_operand destination; /* of a possible exit */
	uint64_t semaphore;		 /* that the kernel raises while it is in; or 0 */
	const struct plan_request *request;
};

typedef VECTOR(struct uprobe) uprobe_vector;

/* In place of a plan, for the bpf engine. They come by address, and then in the order of firing. */
bool plan_uprobes(struct plan_cache *cache, struct object *object,
		  const struct plan_request *requests, size_t count, uprobe_vector *uprobes,
		  struct plan_report *report);

/* False if a request for GUARD_ENTRY would find nothing. Far quicker than plan_build. */
bool plan_may_have_guards(const struct object *object);

/*
 * Where a module's system calls are to be patched. NULL unless they all can be. It is never freed.
 */
struct call_sites *call_sites_find(struct object *object);
bool call_sites_are_none(const struct call_sites *found);
/* Fills a zeroed plan. False when memory runs out. */
bool plan_build_calls(struct plan *plan, const struct call_sites *found, uint64_t bias);

typedef VECTOR(struct range) range_vector;

/* Adds the functions that a call of the symbol may run, unless they are there. False without
 * memory. */
bool plan_implementations(struct object *object, const struct symbol *symbol, range_vector *ranges);

typedef VECTOR(uint64_t) offset_vector;

/* Adds the offsets of a function's instructions that can have a probe. False without memory. */
bool plan_offsets(struct object *object, const struct symbol *symbol, offset_vector *offsets);

static inline void plan_free(struct plan *plan)
{
	buffer_free(&plan->code);
	vector_free(&plan->fixups);
	vector_free(&plan->patches);
	vector_free(&plan->moved);
	vector_free(&plan->semaphores);
}

#endif
