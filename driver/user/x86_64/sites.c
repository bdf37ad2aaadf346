/*
 * Finds where a function is entered and left. It follows the flow of control rather than the
 * bytes, so that data within a function is never taken for a ret.
 */
#include "driver/user/x86_64/sites.h"

#include <string.h>
#include <sys/syscall.h>

#include "object/frames.h"

#define DWARF_RSP 7
#define OPCODE_STD 0xfd

struct walk {
	struct code *code;
	struct site model;
	site_vector *sites;
	VECTOR(struct range) parts; /* the function, then its fragments */
	VECTOR(uint64_t) pending;
	bool has_indirect_jump;
	bool failed;
};

static void add_site(struct walk *walk, uint64_t address, enum site_kind kind)
{
	struct site site = walk->model;

	site.address = address;
	site.kind = kind;
	if ((kind == SITE_EXIT || kind == SITE_POSSIBLE_EXIT) ==
	    (site.request->point == POINT_RETURN))
		walk->failed |= !vector_push(walk->sites, site);
}

static void visit_later(struct walk *walk, uint64_t address)
{
	walk->failed |= !vector_push(&walk->pending, address);
}

static void visit_marked(struct walk *walk, struct range part, unsigned marks)
{
	for (uint64_t at = part.start; at < part.end; at++)
		if (code_has(walk->code, at, marks) && code_has(walk->code, at, MARK_START))
			visit_later(walk, at);
}

/* An address that is merely taken may be of data, unless the function can jump to it. */
static void add_part(struct walk *walk, struct range part)
{
	walk->failed |= !vector_push(&walk->parts, part);
	visit_marked(walk, part, MARK_HIDDEN | (walk->has_indirect_jump ? MARK_LABEL : 0));
}

static bool is_within(const struct walk *walk, uint64_t address)
{
	VECTOR_EACH (part, &walk->parts)
		if (range_holds(*part, address))
			return true;
	return false;
}

/* A tail call is made with nothing but the return address on the stack. */
static bool holds_frame(const struct walk *walk, uint64_t address)
{
	struct frame_base base;

	return frames_base_at(walk->code->object, address, &base) &&
	       (base.reg != DWARF_RSP || base.offset != sizeof(uint64_t));
}

static bool jumps_back(const struct walk *walk, struct range region)
{
	struct instruction at;

	for (at.end = region.start; at.end < region.end && code_decode(walk->code, at.end, &at);)
		if (is_direct_jump(&at) && at.target != walk->model.function.start &&
		    range_holds(walk->model.function, at.target))
			return true;
	return false;
}

/* Whether a jump that leaves the known parts leads to another part of the same function. */
static bool leads_to_fragment(const struct walk *walk, const struct instruction *jump,
			      struct range region)
{
	const struct object *object = walk->code->object;
	const struct symbol *symbol = object_symbol_at(object, jump->target);
	const struct section *section = object_section_at(object, jump->target);

	if (symbol)
		return symbol->kind == SYMBOL_FRAGMENT;
	if (!section || strstr(section->name, "plt"))
		return false;
	return holds_frame(walk, jump->address) || jumps_back(walk, region);
}

static void follow_jump(struct walk *walk, const struct instruction *jump)
{
	if (jump->target == walk->model.function.start) {
		add_site(walk, jump->address, SITE_LOOP);
		walk->model.has_loop = true;
		return;
	}
	if (!is_within(walk, jump->target)) {
		const struct range *region = code_region_at(walk->code, jump->target);

		if (!region || !leads_to_fragment(walk, jump, *region)) {
			add_site(walk, jump->address, SITE_EXIT);
			return;
		}
		add_part(walk, *region);
	}
	visit_later(walk, jump->target);
}

static void follow_indirect_jump(struct walk *walk, const struct instruction *jump)
{
	if (!jump->displacement_offset && !walk->has_indirect_jump) {
		/* Outside every region, the sweep has not judged where the jump can land. */
		walk->model.is_opaque |= !code_region_at(walk->code, jump->address);
		walk->has_indirect_jump = true;
		VECTOR_EACH (part, &walk->parts)
			visit_marked(walk, *part,
				     code_has(walk->code, jump->address, MARK_OPAQUE) ? MARK_START
										      : MARK_LABEL);
	}
	if (!code_is_switch(walk->code, jump->address) && !holds_frame(walk, jump->address))
		add_site(walk, jump->address,
			 jump->has_plain_operand ? SITE_POSSIBLE_EXIT : SITE_EXIT);
}

static void follow(struct walk *walk, uint64_t address)
{
	struct instruction at;

	while (is_within(walk, address) && !code_has(walk->code, address, MARK_SEEN)) {
		/* Most instructions need no second decoding. */
		at.flow = FLOW_NEXT;
		at.end = code_plain_end(walk->code, address);
		if (!at.end && !code_decode(walk->code, address, &at))
			break;
		code_mark(walk->code, address, MARK_SEEN | MARK_REACHED);
		walk->model.is_opaque |= code_has(walk->code, address, MARK_OPAQUE);
		if (at.flow == FLOW_RETURN)
			add_site(walk, address, SITE_EXIT);
		else if (is_direct_jump(&at))
			follow_jump(walk, &at);
		else if (at.flow == FLOW_JUMP_INDIRECT)
			follow_indirect_jump(walk, &at);
		if (!falls_through(&at))
			break;
		address = at.end;
	}
}

/* A switch may reach a cold part that no direct jump does; only its name then tells whose it is. */
static void add_named_fragment(struct walk *walk)
{
	struct buffer name = { 0 };
	size_t count;

	buffer_printf(&name, "%s.cold", walk->model.request->symbol->name);
	const struct symbol *const *found =
		object_symbols_named(walk->code->object, buffer_text(&name), &count);
	const struct range *region =
		count == 1 ? code_region_at(walk->code, found[0]->address) : NULL;
	object_symbols_named(walk->code->object, walk->model.request->symbol->name, &count);
	if (region && count == 1)
		add_part(walk, *region);
	walk->failed |= name.failed;
	buffer_free(&name);
}

static bool walk_function(struct code *code, const struct plan_request *request,
			  struct range function, site_vector *sites)
{
	struct walk walk = { .code = code, .sites = sites };
	size_t first = sites->count;

	walk.model = (struct site){ .request = request, .function = function };
	add_site(&walk, function.start, SITE_ENTRY);
	add_part(&walk, function);
	if (request->symbol->kind == SYMBOL_FUNCTION)
		add_named_fragment(&walk);
	visit_later(&walk, function.start);
	while (walk.pending.count > 0)
		follow(&walk, walk.pending.items[--walk.pending.count]);

	for (size_t i = first; i < sites->count; i++) {
		sites->items[i].is_opaque = walk.model.is_opaque;
		sites->items[i].has_loop = walk.model.has_loop;
		if (walk.parts.count > 1)
			sites->items[i].fragment = walk.parts.items[1];
	}
	VECTOR_EACH (part, &walk.parts)
		for (uint64_t at = part->start; at < part->end; at++)
			code->marks[at - code->range.start] &= (uint8_t)~MARK_SEEN;
	vector_free(&walk.parts);
	vector_free(&walk.pending);
	return !walk.failed;
}

bool plan_offsets(struct object *object, const struct symbol *symbol, offset_vector *offsets)
{
	struct instruction at = { .end = symbol->address };
	size_t first = offsets->count;
	bool is_live = true;
	struct code code;

	code_open(&code, object);
	while (symbol->kind != SYMBOL_RESOLVER && at.end - symbol->address < symbol->size &&
	       code_decode(&code, at.end, &at)) {
		/* The agent counts on a clear direction flag. */
		if (at.bytes[at.opcode_offset] == OPCODE_STD) {
			offsets->count = first;
			break;
		}
		if (at.is_padding && !is_live)
			continue;
		is_live = falls_through(&at);
		if (!at.is_pinned && !vector_push(offsets, at.address - symbol->address))
			return false;
	}
	return true;
}

/* What only looks like an instruction is never reached, and gets no site. */
static bool find_offset(struct code *code, const struct plan_request *request,
			struct range function, site_vector *sites)
{
	struct site site = { function.start + request->offset, SITE_OFFSET, request,
			     .function = function };
	size_t first = sites->count;

	if (code->walked != request->symbol) {
		offset_vector offsets = { 0 };
		bool has_memory = plan_offsets(code->object, request->symbol, &offsets) &&
				  walk_function(code, request, function, sites);

		code->walked = request->symbol;
		code->walked_has_offsets = offsets.count > 0;
		code->walked_is_opaque = has_memory && sites->items[first].is_opaque;
		sites->count = first;
		vector_free(&offsets);
		if (!has_memory)
			return false;
	}
	site.is_opaque = code->walked_is_opaque;
	return !code->walked_has_offsets || !range_holds(function, site.address) ||
	       !code_has(code, site.address, MARK_REACHED) || vector_push(sites, site);
}

/* The byte of a nop within some other instruction is no site. */
static bool find_static(const struct code *code, const struct plan_request *request,
			site_vector *sites)
{
	const uint64_t address = request->note->address;

	return !code_has(code, address, MARK_START) ||
	       vector_push(sites,
			   (struct site){ address, SITE_OFFSET, request,
					  .is_opaque = code_has(code, address, MARK_OPAQUE) });
}

/* Unwinders know the code that a signal handler returns to by its bytes, so these must stay. */
static bool is_signal_return(const struct code *code, uint64_t address)
{
	static const uint8_t call[] = { 0x48, 0xc7, 0xc0, SYS_rt_sigreturn, 0, 0, 0, 0x0f, 0x05 };
	const uint8_t *bytes = object_bytes(code->object, address, sizeof(call));

	return bytes && memcmp(bytes, call, sizeof(call)) == 0;
}

bool sites_find(struct code *code, const struct plan_request *request, site_vector *sites)
{
	if (request->note)
		return find_static(code, request, sites);

	const struct symbol *symbol = request->symbol;
	struct range range = { symbol->address, symbol->address + symbol->size };
	range_vector choices = { 0 };

	if (!range_holds(code->range, range.start) || range.end < range.start ||
	    is_signal_return(code, range.start))
		return true;
	range.end = min_u64(range.end, code->range.end);
	if (request->point == POINT_OFFSET)
		return find_offset(code, request, range, sites);
	if (symbol->kind != SYMBOL_RESOLVER)
		return walk_function(code, request, range, sites);

	bool has_memory = plan_implementations(code->object, symbol, &choices);

	VECTOR_EACH (choice, &choices) {
		choice->end = min_u64(choice->end, code->range.end);
		has_memory = has_memory && walk_function(code, request, *choice, sites);
	}
	vector_free(&choices);
	return has_memory;
}
