/* The instructions at which probes fire, and the trampolines that stand in for them. */
#ifndef DRIVER_USER_X86_64_SITES_H
#define DRIVER_USER_X86_64_SITES_H

#include "driver/user/plan.h"
#include "driver/user/x86_64/code.h"

#define JUMP_SIZE 5

/* Sites at one address fire in this order. */
enum site_kind {
	SITE_ENTRY,
	SITE_OFFSET,
	SITE_EXIT,
	SITE_POSSIBLE_EXIT, /* an indirect jump, which is an exit if it leaves the function */
	SITE_LOOP,  /* a jump back to the first instruction, which must not fire entry again */
	SITE_GUARD, /* fires after its instruction, which a system call follows */
	SITE_CALL_RETURN, /* at the instruction after a system call */
	SITE_CALL, /* placed as a guard is. For these two, function is the call's instruction */
};

struct site {
	uint64_t address;
	enum site_kind kind;
	const struct plan_request *request;
	struct range function;
	struct range fragment; /* its cold part, if it has one */
	bool is_opaque;	       /* some part of the function has an unresolved jump */
	bool has_loop;	       /* the function has a SITE_LOOP */
};

typedef VECTOR(struct site) site_vector;

/* An exported IFUNC that can choose the same code as this one, or NULL. False without memory. */
bool resolver_find_sharer(struct object *object, const struct symbol *symbol,
			  const struct symbol **sharer);

/* Adds the sites of one probe. False when memory runs out. */
bool sites_find(struct code *code, const struct plan_request *request, site_vector *sites);
/* Likewise, for the calls that may install a seccomp filter. An outline of the code will do. */
bool guards_find(struct code *code, const struct plan_request *request, site_vector *sites);
/* Likewise, for the C library's calls that may map a file's code. */
bool mapping_calls_find(struct code *code, site_vector *sites);
/* Adds each instruction of a function after which such a call may come, with only jumps between. */
bool numbers_find_suspects(const struct code *code, struct range function, offset_vector *places);

/* Adds the system calls of a function that can only be exits. */
bool numbers_find_exits(const struct code *code, struct range function, offset_vector *calls);
/* Whether the bytes occur within reach before a call. */
bool bytes_precede(const struct section *section, uint64_t call, size_t reach, const void *bytes,
		   size_t size);
/* The first bytes of a system call at or after an address, or 0. A signal's return is left out. */
uint64_t next_call_candidate(const struct section *section, uint64_t from);

/* What plans for one file have in common. */
struct analysis {
	struct code code; /* at least an outline */
	site_vector guards;
	bool has_guards; /* they have been sought */
};

/* NULL when memory runs out. */
struct analysis *analysis_of(struct plan_cache *cache, struct object *object);
bool analysis_add_guards(struct analysis *analysis, const struct plan_request *request,
			 site_vector *sites);

/* Adds the sites of all the requests, in order. NULL when memory runs out. */
struct code *sites_gather(struct plan_cache *cache, struct object *object,
			  const struct plan_request *requests, size_t count, site_vector *sites,
			  struct plan_report *report);

/* A run of instructions that move to one trampoline, and the sites among them. */
struct window {
	struct range range;
	const struct site *sites;
	size_t site_count;
	uint64_t landing; /* padding for the jump, if the range is too short for it; else 0 */
	bool may_hop;	  /* it is too short for a jump, but not for a short one */
	bool is_breakpoint;
};

typedef VECTOR(struct window) window_vector;

/* For the sites of system calls. One with no room gets no window, or one that may hop. */
bool windows_place(const struct code *code, const site_vector *sites, window_vector *windows);
/* Fills a plan. Both are false when memory runs out. */
bool windows_emit(struct plan *plan, const struct code *code, uint64_t bias,
		  const window_vector *windows);

/* Finds landings for the windows that may hop. One that gets its own is no longer a breakpoint. */
void landings_find(struct code *code, window_vector *windows);

/* Adds a window's trampoline and patch. Windows come in address order. False without memory. */
bool trampoline_emit(struct plan *plan, const struct code *code, uint64_t bias,
		     const struct window *window);

#endif
