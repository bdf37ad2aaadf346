/*
 * Finds every system call instruction of a module, and plans a patch before it and one after. To
 * miss one would lose calls, and to patch data would harm the process, so a doubt fails the module.
 */
#include <string.h>
#include <sys/syscall.h>

#include "base/sorted.h"
#include "driver/user/agent.h"
#include "driver/user/x86_64/registers.h"
#include "driver/user/x86_64/sites.h"

/* So many bytes of data hardly ever decode without a fault. */
#define NEIGHBOURHOOD 128
/* A thread may give up its stack in a call that comes so few bytes before its exit. */
#define EXIT_APPROACH 16
#define NO_NUMBER (-1)

struct call_sites {
	struct code code;
	site_vector sites;
	window_vector windows;
	bool is_complete;
};

struct search {
	struct code *code;
	offset_vector calls;  /* instructions of known functions */
	offset_vector strays; /* the same bytes elsewhere, which may be data */
	bool has_prefixed;
};

static const struct plan_request before_call = { .entry = CALL_ENTRY },
				 before_lone_call = { .entry = LONE_CALL_ENTRY },
				 after_call = { .entry = CALL_RETURN_ENTRY };

static bool sort_candidate(struct search *search, struct instruction *last, uint64_t at)
{
	const struct range *region = code_region_at(search->code, at);
	bool is_decoded = region != NULL;

	if (region && last->end < region->start)
		*last = (struct instruction){ .end = region->start };
	while (is_decoded && last->end <= at)
		is_decoded = code_decode(search->code, last->end, last);
	if (!is_decoded)
		return vector_push(&search->strays, at);
	search->has_prefixed |= last->is_syscall && last->address != at;
	return !last->is_syscall || vector_push(&search->calls, at);
}

static bool search_code(struct search *search)
{
	search->calls.count = search->strays.count = 0;
	VECTOR_EACH (section, &search->code->object->sections) {
		struct instruction last = { 0 };

		for (uint64_t at = 0; (at = next_call_candidate(section, at)); at++)
			if (!sort_candidate(search, &last, at))
				return false;
	}
	return true;
}

/* What a mov just before the call puts in %rax, if there is no other way in. */
static int64_t number_before(const struct code *code, uint64_t call)
{
	static const uint8_t wide[] = { 0x48, 0xc7, 0xc0 };
	struct instruction at;

	if (code_has(code, call, MARK_TARGET) || !code_decode_before(code, call, &at) ||
	    at.immediate >= SYSCALL_LIMIT)
		return NO_NUMBER;
	return at.bytes[0] == 0xb8 || (at.end - at.address > sizeof(wide) &&
				       memcmp(at.bytes, wide, sizeof(wide)) == 0)
		       ? (int64_t)at.immediate
		       : NO_NUMBER;
}

/* The sweep has left gaps between the instructions near it. */
static bool lies_in_data(const struct code *code, uint64_t stray)
{
	const struct range section = object_section_at(code->object, stray)->range;
	struct instruction at = { .end = stray };

	while (at.end < min_u64(stray + NEIGHBOURHOOD, section.end))
		if (!code_has(code, at.end, MARK_START) || !code_decode(code, at.end, &at))
			return true;
	for (at.address = stray; at.address > section.start && at.address + NEIGHBOURHOOD > stray;)
		if (!code_decode_before(code, at.address, &at))
			return true;
	return false;
}

/* glibc ends the tables of clone before its call, and a stripped Go program has none. */
static bool judge_strays(struct search *search, bool *is_sure)
{
	const struct code *code = search->code;

	VECTOR_EACH (stray, &search->strays) {
		if (!code_has(code, *stray, MARK_START))
			continue;
		if (!code_is_go(code) && number_before(code, *stray) == NO_NUMBER)
			*is_sure &= lies_in_data(code, *stray);
		else if (!vector_push(&search->calls, *stray))
			return false;
	}
	vector_sort(&search->calls);
	return true;
}

/*
 * These need no patch, since the supervisor sees an exit or a signal's frame without one. Nor may
 * they have one: Go and musl give up a thread's stack before they exit.
 */
static bool find_departures(const struct search *search, offset_vector *departures)
{
	const struct range *analysed = NULL;

	VECTOR_EACH (call, &search->calls) {
		const struct range *region = code_region_at(search->code, *call);
		const int64_t number = number_before(search->code, *call);

		if ((is_exit_number(number) || number == SYS_rt_sigreturn) &&
		    !vector_push(departures, *call))
			return false;
		if (number != NO_NUMBER || !region || region == analysed)
			continue;
		analysed = region;
		if (!numbers_find_exits(search->code, *region, departures))
			return false;
	}
	vector_sort(departures);
	return true;
}

static bool comes_before_exit(const offset_vector *departures, uint64_t call)
{
	return vector_count_up_to(departures, call + EXIT_APPROACH) >
	       vector_count_up_to(departures, call);
}

static bool add_sites(struct call_sites *found, const offset_vector *departures, uint64_t call)
{
	struct code *code = &found->code;
	struct site site = { .function = { call, call + SYSCALL_INSTRUCTION_SIZE } };
	struct instruction before;

	if (code_has(code, call, MARK_TARGET) || !code_decode_before(code, call, &before) ||
	    before.flow != FLOW_NEXT || before.is_pinned) {
		found->is_complete = false;
		return true;
	}
	if (code_is_go(code)) {
		code_allow_window(code, call - JUMP_SIZE + 1, call);
		code_allow_window(code, site.function.end, site.function.end + JUMP_SIZE);
	}
	site.address = before.address;
	site.kind = SITE_CALL;
	site.request = &before_lone_call;
	if (!vector_push(&found->sites, site))
		return false;
	site.address = site.function.end;
	site.kind = SITE_CALL_RETURN;
	site.request = &after_call;
	return comes_before_exit(departures, call) || vector_push(&found->sites, site);
}

static void finish_windows(struct call_sites *found)
{
	size_t calls_left = 0;

	VECTOR_EACH (site, &found->sites)
		calls_left += site->kind == SITE_CALL;
	landings_find(&found->code, &found->windows);
	VECTOR_EACH (window, &found->windows) {
		struct site *sites = found->sites.items + (window->sites - found->sites.items);

		found->is_complete &= !window->is_breakpoint;
		for (size_t i = 0; i < window->site_count; i++) {
			if (sites[i].kind == SITE_CALL)
				calls_left--;
			else
				sites[i - 1].request = &before_call;
		}
	}
	found->is_complete &= calls_left == 0;
}

static bool place_calls(struct call_sites *found, struct search *search)
{
	offset_vector departures = { 0 };
	bool has_memory = code_sweep(&found->code) && judge_strays(search, &found->is_complete) &&
			  find_departures(search, &departures);

	VECTOR_EACH (call, &search->calls)
		has_memory = has_memory && (vector_has(&departures, *call) ||
					    add_sites(found, &departures, *call));
	has_memory = has_memory && windows_place(&found->code, &found->sites, &found->windows);
	if (has_memory)
		finish_windows(found);
	vector_free(&departures);
	return has_memory;
}

static bool analyse(struct call_sites *found, struct object *object)
{
	struct search search = { .code = &found->code };
	bool has_memory = code_outline(&found->code, object) && search_code(&search);

	if (has_memory && search.strays.count > 0)
		has_memory = code_add_names(&found->code) && search_code(&search);
	if (has_memory && search.calls.count + search.strays.count > 0)
		has_memory = place_calls(found, &search);
	found->is_complete &= !search.has_prefixed;
	free(found->code.marks);
	found->code.marks = NULL;
	vector_free(&search.calls);
	vector_free(&search.strays);
	return has_memory;
}

static bool starts_instruction(const struct code *code, uint64_t address)
{
	const struct range *region = code_region_at(code, address);
	struct instruction at = { .end = region ? region->start : UINT64_MAX };

	while (at.end < address)
		if (!code_decode(code, at.end, &at))
			return false;
	return at.end == address;
}

/* Only a ptrace stop sees an int 0x80, to tell the user of it and to follow what it does. */
static bool has_narrow_call(struct object *object)
{
	static const uint8_t narrow_call[] = { 0xcd, 0x80 };
	struct code code = { 0 };
	bool is_found = false;

	VECTOR_EACH (section, &object->sections) {
		const size_t size =
			section->is_code ? section->range.end - section->range.start : 0;

		for (size_t at = 0; at < size && !is_found; at++) {
			const uint8_t *bytes = memmem(section->bytes + at, size - at, narrow_call,
						      sizeof(narrow_call));

			if (!bytes)
				break;
			at = (size_t)(bytes - section->bytes);
			is_found = (!code.object && !code_outline(&code, object)) ||
				   starts_instruction(&code, section->range.start + at);
		}
	}
	code_free(&code);
	return is_found;
}

struct call_sites *call_sites_find(struct object *object)
{
	struct call_sites *found = calloc(1, sizeof(*found));

	if (!found)
		return NULL;
	VECTOR_EACH (section, &object->sections)
		found->is_complete |= section->is_code && !object->has_text_relocations;
	found->is_complete = found->is_complete && !has_narrow_call(object);
	if (found->is_complete && plan_may_have_guards(object) && !analyse(found, object))
		found->is_complete = false;
	if (found->is_complete)
		return found;
	code_free(&found->code);
	vector_free(&found->sites);
	vector_free(&found->windows);
	free(found);
	return NULL;
}

bool call_sites_are_none(const struct call_sites *found)
{
	return found->windows.count == 0;
}

bool plan_build_calls(struct plan *plan, const struct call_sites *found, uint64_t bias)
{
	return windows_emit(plan, &found->code, bias, &found->windows);
}
