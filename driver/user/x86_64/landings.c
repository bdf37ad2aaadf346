/* A window too short for a jump may take a hop: a short jump, to a long one in padding nearby. */
#include "driver/user/agent.h"
#include "driver/user/x86_64/sites.h"

/* No compiler aligns code to more. */
#define PADDING_MAX 64

static bool is_entered(const struct code *code, uint64_t address)
{
	return code_has(code, address, MARK_TARGET | MARK_OPAQUE);
}

/*
 * Where the padding that starts at an address ends; or the address, if it could be run. Bytes of
 * data can pass for padding, so it must follow a function's code and lead up to a branch target.
 */
static uint64_t end_of_dead_padding(const struct code *code, uint64_t start)
{
	struct instruction at;

	if (!code_has(code, start, MARK_START) || !code_decode_before(code, start, &at) ||
	    falls_through(&at) || at.is_padding || !code_region_at(code, at.address))
		return start;
	while (!is_entered(code, at.end))
		if (!code_decode(code, at.end, &at) || !at.is_padding)
			return start;
	for (uint64_t byte = start; byte < at.end; byte++)
		if (is_entered(code, byte))
			return start;
	return at.end;
}

static void mark_taken(struct code *code, uint64_t start, uint64_t size, bool is_taken)
{
	for (uint64_t at = start; at < start + size && range_holds(code->range, at); at++) {
		code->marks[at - code->range.start] &= (uint8_t)~MARK_SEEN;
		code_mark(code, at, is_taken ? MARK_SEEN : 0);
	}
}

/* The first place within the range that has room for a jump, or 0. */
static uint64_t find_room(const struct code *code, struct range range)
{
	uint64_t free_bytes = 0;

	for (uint64_t at = range.start; at < range.end; at++) {
		free_bytes = code_has(code, at, MARK_SEEN) ? 0 : free_bytes + 1;
		if (free_bytes == JUMP_SIZE)
			return at + 1 - JUMP_SIZE;
	}
	return 0;
}

/* Both jumps lie in one page, so that they are written and removed together. */
static uint64_t find_landing(const struct code *code, uint64_t hop)
{
	const uint64_t from = hop + HOP_SIZE, page = hop / AGENT_PAGE_SIZE * AGENT_PAGE_SIZE;
	const struct range reach = { max_u64(page, from - min_u64(from, -INT8_MIN)),
				     min_u64(page + AGENT_PAGE_SIZE, from + INT8_MAX + JUMP_SIZE) };
	uint64_t landing = 0;

	for (uint64_t at = reach.start - min_u64(reach.start, PADDING_MAX);
	     !landing && at < reach.end && from <= page + AGENT_PAGE_SIZE; at++) {
		/* A hop of 0 is none; and a thread that has hit a breakpoint has not landed. */
		const bool is_ambiguous = at == from || code_has(code, at - 1, MARK_START);
		const uint64_t start = max_u64(at + is_ambiguous, reach.start);
		const uint64_t end = min_u64(end_of_dead_padding(code, at), reach.end);

		landing = find_room(code, (struct range){ start, end });
	}
	return landing;
}

static void mark_patches(struct code *code, const window_vector *windows, bool is_taken)
{
	VECTOR_EACH (window, windows) {
		mark_taken(code, window->range.start,
			   min_u64(window->range.end - window->range.start, JUMP_SIZE), is_taken);
		mark_taken(code, window->landing, window->landing ? JUMP_SIZE : 0, is_taken);
	}
}

void landings_find(struct code *code, window_vector *windows)
{
	mark_patches(code, windows, true);
	VECTOR_EACH (window, windows) {
		if (window->may_hop)
			window->landing = find_landing(code, window->range.start);
		if (window->landing) {
			mark_taken(code, window->landing, JUMP_SIZE, true);
			window->is_breakpoint = false;
		}
	}
	mark_patches(code, windows, false);
}
