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

/* Adds the sites of one probe. False when memory runs out. */
bool sites_find(struct code *code, const struct plan_request *request, site_vector *sites);
/* Likewise, for the calls that may install a seccomp filter. An outline of the code will do. */
bool guards_find(struct code *code, const struct plan_request *request, site_vector *sites);
/* Adds each instruction of a function after which such a call may come, with only jumps between. */
bool numbers_find_suspects(const struct code *code, struct range function, offset_vector *places);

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
const struct code *sites_gather(struct plan_cache *cache, struct object *object,
				const struct plan_request *requests, size_t count,
				site_vector *sites, struct plan_report *report);

/* A run of instructions that move to one trampoline, and the sites among them. */
struct window {
	struct range range;
	const struct site *sites;
	size_t site_count;
	bool is_breakpoint;
};

/* Adds a window's trampoline and patch. Windows come in address order. False without memory. */
bool trampoline_emit(struct plan *plan, const struct code *code, uint64_t bias,
		     const struct window *window);

#endif
