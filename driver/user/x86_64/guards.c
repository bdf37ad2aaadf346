/*
 * Finds the system calls that may install a seccomp filter: all but those whose number is some
 * other constant. They are picked out by their bytes, so that only the functions which have some
 * are decoded. One too many does no harm, because the agent looks at the registers.
 */
#include <string.h>

#include "driver/user/machine.h"
#include "driver/user/x86_64/sites.h"

/* How many bytes before the call a sign may be. */
#define LOOK_BACK 64
/* In more code than this, there are always strays, and the symbols take long to load. */
#define MODEST_CODE_SIZE (16 << 20)

/* Bytes outside every known function may be data, and are taken for a call only after these. */
static const struct {
	uint8_t size;
	uint8_t bytes[6];
} signs[] = {
	{ 4, { 0x9d, 0, 0, 0 } },		       /* the number of prctl */
	{ 4, { 0x3d, 1, 0, 0 } },		       /* the number of seccomp */
	{ 6, { 0x48, 0x89, 0xf8, 0x48, 0x89, 0xf7 } }, /* syscall(3) shifts its arguments */
	{ 6, { 0x48, 0x89, 0xce, 0x48, 0x89, 0xdf } }, /* and so does Go's Syscall6 */
};

/* The entry in .eh_frame for a return from a signal handler starts in mid-instruction. */
static const uint8_t signal_return[] = { 0x48, 0xc7, 0xc0, 0x0f, 0, 0, 0 };

bool bytes_precede(const struct section *section, uint64_t call, size_t reach, const void *bytes,
		   size_t size)
{
	const uint64_t at = call - section->range.start;

	reach = min_u64(at, reach);
	return memmem(section->bytes + at - reach, reach, bytes, size) != NULL;
}

static bool has_sign(const struct section *section, uint64_t call)
{
	for (size_t i = 0; i < COUNT_OF(signs); i++)
		if (bytes_precede(section, call, LOOK_BACK, signs[i].bytes, signs[i].size))
			return true;
	return false;
}

uint64_t next_call_candidate(const struct section *section, uint64_t from)
{
	const uint64_t start = section->range.start, size = section->range.end - start;

	/* Its second byte is much the rarer. */
	for (uint64_t at = max_u64(from, start) - start; section->is_code && at + 1 < size; at++) {
		const uint8_t *found = memchr(section->bytes + at + 1,
					      machine.syscall_instruction[1], size - at - 1);

		if (!found)
			break;
		at = (uint64_t)(found - section->bytes) - 1;
		if (section->bytes[at] == machine.syscall_instruction[0] &&
		    !bytes_precede(section, start + at, sizeof(signal_return), signal_return,
				   sizeof(signal_return)))
			return start + at;
	}
	return 0;
}

bool plan_may_have_guards(const struct object *object)
{
	VECTOR_EACH (section, &object->sections)
		if (next_call_candidate(section, 0))
			return true;
	return false;
}

/* Decodes a function from *reached on, and says whether a candidate is an instruction of it. */
static bool is_instruction(const struct code *code, uint64_t *reached, uint64_t call)
{
	struct instruction at;

	while (*reached < call && code_decode(code, *reached, &at))
		*reached = at.end;
	return *reached == call;
}

/* Only its prctl() and syscall() install filters. Guarding more would cost every attach a sweep. */
static bool is_glibc(const struct object *object)
{
	return object->soname && (strcmp(object->soname, "libc.so.6") == 0 ||
				  strcmp(object->soname, "ld-linux-x86-64.so.2") == 0);
}

struct search {
	offset_vector places;	     /* instructions that a guard must follow */
	bool has_strays;	     /* candidates outside every known function */
	offset_vector signed_strays; /* those of them that follow a sign */
};

static bool search_section(const struct code *code, const struct section *section,
			   struct search *search)
{
	uint64_t reached = 0;

	for (uint64_t at = 0; (at = next_call_candidate(section, at)); at++) {
		const struct range *region = code_region_at(code, at);

		if (is_glibc(code->object) && !has_sign(section, at))
			continue;
		if (!region) {
			search->has_strays = true;
			if (has_sign(section, at) && !vector_push(&search->signed_strays, at))
				return false;
			continue;
		}
		reached = max_u64(reached, region->start);
		if (!is_instruction(code, &reached, at))
			continue;
		if (!numbers_find_suspects(code, *region, &search->places))
			return false;
		at = region->end - 1;
	}
	return true;
}

static bool search_code(const struct code *code, struct search *search)
{
	VECTOR_EACH (section, &code->object->sections)
		if (!search_section(code, section, search))
			return false;
	return true;
}

static void search_free(struct search *search)
{
	vector_free(&search->places);

	vector_free(&search->signed_strays);
}

static bool add_guard(struct code *code, const struct plan_request *request, uint64_t place,
		      site_vector *sites)
{
	struct instruction before;

	if (!code_decode(code, place, &before) || before.flow != FLOW_NEXT || before.is_pinned)
		return true;
	if (code_is_go(code))
		code_allow_window(code, before.end - JUMP_SIZE + 1, before.end);
	return vector_push(
		sites, (struct site){ .address = place, .kind = SITE_GUARD, .request = request });
}

static bool needs_names(const struct code *code, const struct search *search)
{
	return search->signed_strays.count > 0 ||
	       (search->has_strays && code->range.end - code->range.start <= MODEST_CODE_SIZE);
}

/* Only a window of several instructions needs to know all the ways into the code. */
static bool needs_sweep(struct code *code, const struct search *search)
{
	struct instruction at;

	VECTOR_EACH (place, &search->places) {
		if (!code_decode(code, *place, &at) || at.end - at.address < JUMP_SIZE)
			return true;
		code_mark(code, *place, MARK_START);
	}
	return search->signed_strays.count > 0;
}

bool guards_find(struct code *code, const struct plan_request *request, site_vector *sites)
{
	struct search search = { 0 };
	struct instruction before;
	bool has_memory = search_code(code, &search);

	if (has_memory && !code->has_names && needs_names(code, &search)) {
		search_free(&search);
		has_memory = code_add_names(code) && search_code(code, &search);
	}
	if (has_memory && !code->is_swept && needs_sweep(code, &search))
		has_memory = code_sweep(code);
	VECTOR_EACH (call, &search.signed_strays)
		if (has_memory && code_has(code, *call, MARK_START) &&
		    code_decode_before(code, *call, &before))
			has_memory = vector_push(&search.places, before.address);
	VECTOR_EACH (place, &search.places)
		has_memory = has_memory && add_guard(code, request, *place, sites);
	search_free(&search);
	return has_memory;
}
