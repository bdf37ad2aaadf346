/*
 * Finds the C library's mmap and mprotect system calls. A program may map a file's code again by
 * itself, as V8 does, and the loader does not announce that. A site just after the call does.
 */
#include <string.h>
#include <sys/syscall.h>

#include "driver/user/agent.h"
#include "driver/user/x86_64/sites.h"

/* How many bytes before the call its number may be loaded. */
#define LOOK_BACK 40
#define MOVE_TO_EAX 0xb8

static const struct {
	uint8_t number;
	struct plan_request request;
} watched[] = { { SYS_mmap, { .entry = MMAP_ENTRY } },
		{ SYS_mprotect, { .entry = MPROTECT_ENTRY } } };

/* NULL unless a system call starts at the address, soon after a watched number has been loaded. */
static const struct plan_request *request_for(const struct code *code, uint64_t call)
{
	const struct range *function = code_region_at(code, call);
	const struct plan_request *request = NULL;
	struct instruction at = { .end = function ? function->start : UINT64_MAX };

	while (at.end < call && code_decode(code, at.end, &at)) {
		if (*at.bytes != MOVE_TO_EAX || call - at.address > LOOK_BACK)
			continue;
		request = NULL;
		for (size_t i = 0; i < COUNT_OF(watched); i++)
			if (memcmp(at.bytes + 1, (const uint8_t[]){ watched[i].number, 0, 0, 0 },
				   4) == 0)
				request = &watched[i].request;
	}
	return at.end == call ? request : NULL;
}

/* It spares decoding the functions of all the other calls. */
static bool may_be_watched(const struct section *section, uint64_t call)
{
	for (size_t i = 0; i < COUNT_OF(watched); i++)
		if (bytes_precede(section, call, LOOK_BACK,
				  (const uint8_t[]){ MOVE_TO_EAX, watched[i].number, 0, 0, 0 }, 5))
			return true;
	return false;
}

static bool add_site(struct code *code, uint64_t call, site_vector *sites)
{
	const struct plan_request *request = request_for(code, call);
	struct instruction instruction, next;

	if (!request || !code_decode(code, call, &instruction) ||
	    !code_decode(code, instruction.end, &next) || next.is_pinned)
		return true;
	/* Only a window of several instructions needs to know all the ways into the code. */
	if (next.end - next.address >= JUMP_SIZE)
		code_mark(code, next.address, MARK_START);
	else if (!code->is_swept && !code_sweep(code))
		return false;
	return vector_push(sites, (struct site){ .address = next.address,
						 .kind = SITE_CALL_RETURN,
						 .request = request });
}

bool mapping_calls_find(struct code *code, site_vector *sites)
{
	/* The calls of a dynamic loader are covered by its hook. */
	if (!object_is_c_library(code->object) || code_is_go(code))
		return true;
	VECTOR_EACH (section, &code->object->sections)
		for (uint64_t at = 0; (at = next_call_candidate(section, at)); at++)
			if (may_be_watched(section, at) && !add_site(code, at, sites))
				return false;
	return true;
}
