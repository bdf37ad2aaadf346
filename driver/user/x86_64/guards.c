/*
 * Finds the system calls that may install a seccomp filter. They are picked out by their bytes, so
 * that only a module which has some needs a sweep. One too many does no harm, because the agent
 * looks at the registers.
 */
#include <string.h>

#include "driver/user/machine.h"
#include "driver/user/x86_64/sites.h"

/* How many bytes before the call its number may be loaded. */
#define LOOK_BACK 64

static const struct {
	uint8_t size;
	uint8_t bytes[6];
} signs[] = {
	{ 4, { 0x9d, 0, 0, 0 } },		       /* the number of prctl */
	{ 4, { 0x3d, 1, 0, 0 } },		       /* the number of seccomp */
	{ 6, { 0x48, 0x89, 0xf8, 0x48, 0x89, 0xf7 } }, /* syscall(3) shifts its arguments */
	{ 6, { 0x48, 0x89, 0xce, 0x48, 0x89, 0xdf } }, /* and so does Go's Syscall6 */
};

static bool has_sign(const uint8_t *bytes, size_t size)
{
	for (size_t i = 0; i < COUNT_OF(signs); i++)
		if (memmem(bytes, size, signs[i].bytes, signs[i].size))
			return true;
	return false;
}

/* The first candidate at or after an address, or 0. */
static uint64_t next_in_section(const struct section *section, uint64_t from)
{
	const uint64_t start = section->range.start, size = section->range.end - start;

	for (uint64_t at = max_u64(from, start) - start; at < size; at++) {
		const uint8_t *found =
			memmem(section->bytes + at, size - at, machine.syscall_instruction,
			       sizeof(machine.syscall_instruction));

		if (!found)
			break;
		at = (uint64_t)(found - section->bytes);
		if (has_sign(found - min_u64(at, LOOK_BACK), min_u64(at, LOOK_BACK)))
			return start + at;
	}
	return 0;
}

bool plan_may_have_guards(const struct object *object)
{
	VECTOR_EACH (section, &object->sections)
		if (section->is_code && next_in_section(section, 0))
			return true;
	return false;
}

/* Decodes the function up to the call. False if a guard there would cover a second instruction. */
static bool stands_alone(struct code *code, uint64_t call)
{
	const struct range *region = code_region_at(code, call);
	struct instruction at = { .end = region ? region->start : 0 };

	while (region && at.end < call && code_decode(code, at.end, &at))
		code_mark(code, at.address, MARK_START);
	code_mark(code, at.end, MARK_START);
	return at.end > call || (at.end == call && at.end - at.address >= JUMP_SIZE);
}

bool guards_analyse(struct code *code, struct object *object)
{
	bool is_enough = code_outline(code, object);

	VECTOR_EACH (section, &object->sections)
		for (uint64_t at = 0;
		     is_enough && section->is_code && (at = next_in_section(section, at)); at++)
			is_enough = stands_alone(code, at);
	if (is_enough)
		return true;
	code_free(code);
	return code_analyse(code, object);
}

/* Go makes its calls from assembler, in which it never parks a goroutine. */
static void allow_window(struct code *code, uint64_t call)
{
	for (uint64_t at = call - JUMP_SIZE + 1; at < call; at++)
		if (range_holds(code->range, at))
			code->marks[at - code->range.start] &= (uint8_t)~MARK_OPAQUE;
}

static bool add_guard(struct code *code, const struct plan_request *request, uint64_t call,
		      site_vector *sites)
{
	struct instruction before;

	if (!code_has(code, call, MARK_START) || !code_decode_before(code, call, &before) ||
	    before.flow != FLOW_NEXT || before.is_pinned)
		return true;
	if (object_section_named(code->object, ".go.buildinfo"))
		allow_window(code, call);
	return vector_push(
		sites,
		(struct site){ .address = before.address, .kind = SITE_GUARD, .request = request });
}

bool guards_find(struct code *code, const struct plan_request *request, site_vector *sites)
{
	VECTOR_EACH (section, &code->object->sections)
		for (uint64_t at = 0; section->is_code && (at = next_in_section(section, at)); at++)
			if (!add_guard(code, request, at, sites))
				return false;
	return true;
}
