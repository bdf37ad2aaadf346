/*
 * Chooses the instructions that each patch displaces. A window is entered only at its first byte,
 * and is long enough for a jump. A site that has no such window gets a hop, or else a breakpoint.
 */
#include <string.h>

#include "base/sorted.h"
#include "driver/user/agent.h"
#include "driver/user/x86_64/sites.h"

struct planner {
	const struct code *code;
	window_vector windows;
	struct plan_report *report; /* NULL for system calls, which never get a breakpoint */
};

static bool is_long_enough(struct range range)
{
	return range.end - range.start >= JUMP_SIZE;
}

static bool is_sealed(const struct code *code, uint64_t address)
{
	return code_has(code, address, MARK_START) &&
	       !code_has(code, address, MARK_TARGET | MARK_OPAQUE);
}

/* Hand-written code may jump past a prefix, into the middle of an instruction. */
static bool is_whole(const struct code *code, const struct instruction *instruction)
{
	for (uint64_t at = instruction->address + 1; at < instruction->end; at++)
		if (code_has(code, at, MARK_TARGET))
			return false;
	return true;
}

static bool can_move(const struct code *code, const struct instruction *instruction)
{
	return !instruction->is_pinned && is_whole(code, instruction);
}

/* Takes in what follows: live instructions, or the padding after the last of them. */
static void grow_forwards(const struct code *code, struct range *range, bool is_live)
{
	struct instruction next;

	while (!is_long_enough(*range) && is_sealed(code, range->end) &&
	       code_decode(code, range->end, &next) &&
	       (is_live ? can_move(code, &next) : next.is_padding && is_whole(code, &next))) {
		range->end = next.end;
		is_live = is_live && falls_through(&next);
	}
}

static bool step_back(const struct code *code, struct range *range)
{
	struct instruction previous;

	if (!is_sealed(code, range->start) || !code_decode_before(code, range->start, &previous) ||
	    !falls_through(&previous) || !can_move(code, &previous))
		return false;
	range->start = previous.address;
	return true;
}

static struct window *last_window(const struct planner *planner)
{
	return planner->windows.count ? &planner->windows.items[planner->windows.count - 1] : NULL;
}

/* Takes in what comes before. On meeting the last window, the two become one. */
static void grow_backwards(struct planner *planner, struct window *window)
{
	const struct window *last = last_window(planner);

	while (!is_long_enough(window->range) && step_back(planner->code, &window->range)) {
		if (!last || window->range.start >= last->range.end)
			continue;
		if (last->is_breakpoint) {
			window->range.start = last->range.end;
			return;
		}
		window->range.start = last->range.start;
		window->sites = last->sites;
		window->site_count += last->site_count;
		planner->windows.count--;
		return;
	}
}

static bool place(struct planner *planner, const struct site *site)
{
	const struct code *code = planner->code;
	struct window *last = last_window(planner);
	struct instruction instruction;

	if (last && site->address < last->range.end) {
		last->site_count = (size_t)(site - last->sites) + 1;
		return true;
	}
	if (!code_decode(code, site->address, &instruction) || instruction.is_pinned) {
		if (planner->report)
			plan_fall_short(&planner->report->skipped, site->request);
		return true;
	}

	struct window window = { .range = { instruction.address, instruction.end },
				 .sites = site,
				 .site_count = 1 };
	const bool is_clear =
		code_has(code, site->address, MARK_START) && is_whole(code, &instruction);
	if (is_clear && !site->is_opaque) {
		grow_forwards(code, &window.range, falls_through(&instruction));
		grow_backwards(planner, &window);
	}
	window.is_breakpoint = !is_clear || !is_long_enough(window.range);
	window.may_hop = window.is_breakpoint && is_clear &&
			 window.range.end - window.range.start >= HOP_SIZE;
	if (window.is_breakpoint && !planner->report &&
	    !(window.may_hop && site->kind == SITE_CALL))
		return true;
	return vector_push(&planner->windows, window);
}

/* False if it has only a hook or guards. Nobody asked for those, so they are not worth the risk. */
static bool report_breakpoint(const struct window *window, struct plan_report *report)
{
	for (size_t i = 0; i < window->site_count; i++) {
		const struct site *site = &window->sites[i];

		if (!entry_is_hook(site->request->entry)) {
			plan_fall_short(&report->breakpoints, site->request);
			return true;
		}
	}
	report->lacks_guard |= window->sites->kind == SITE_GUARD;
	report->lacks_hook |= window->sites->request->entry == LOADER_HOOK_ENTRY;
	return false;
}

static void settle_short_windows(struct code *code, window_vector *windows,
				 struct plan_report *report)
{
	size_t kept = 0;

	landings_find(code, windows);
	VECTOR_EACH (window, windows)
		if (!window->is_breakpoint || report_breakpoint(window, report))
			windows->items[kept++] = *window;
	windows->count = kept;
}

bool windows_place(const struct code *code, const site_vector *sites, window_vector *windows)
{
	struct planner planner = { .code = code };
	bool has_memory = true;

	VECTOR_EACH (site, sites)
		has_memory = has_memory && place(&planner, site);
	*windows = planner.windows;
	return has_memory;
}

bool windows_emit(struct plan *plan, const struct code *code, uint64_t bias,
		  const window_vector *windows)
{
	const struct range extent = code->object->extent;
	bool has_memory = true;

	plan->module = (struct range){ extent.start + bias, extent.end + bias };
	buffer_repeat(&plan->code, 0, sizeof(uint64_t));
	VECTOR_EACH (window, windows)
		has_memory = has_memory && trampoline_emit(plan, code, bias, window);
	vector_sort(&plan->patches);
	return has_memory && !plan->code.failed;
}

static int compare_sites(const void *left, const void *right)
{
	const struct site *a = left, *b = right;

	if (a->address != b->address)
		return compare_u64(a->address, b->address);
	if (a->kind != b->kind)
		return compare_u64(a->kind, b->kind);
	/* Aliases return in the reverse of the order in which they were entered. */
	return a->kind == SITE_ENTRY ? compare_u64(a->request->entry, b->request->entry)
				     : compare_u64(b->request->entry, a->request->entry);
}

/* Versions of an IFUNC may share an implementation, which must still fire once. */
static void sort_sites(site_vector *sites)
{
	size_t kept = 0;

	if (!sites->items)
		return;
	qsort(sites->items, sites->count, sizeof(struct site), compare_sites);
	VECTOR_EACH (site, sites)
		if (kept == 0 || compare_sites(&sites->items[kept - 1], site) != 0)
			sites->items[kept++] = *site;
	sites->count = kept;
}

static void add_name(struct plan_names *list, const char *name)
{
	for (size_t i = 0; i < list->count; i++)
		if (strcmp(list->names[i], name) == 0)
			return;
	if (list->count < PLAN_NAMES_MAX)
		list->names[list->count++] = name;
}

/* The sites are sorted, so those of one instruction and kind are neighbours. */
static void find_sharing(const site_vector *sites, struct plan_names *sharing)
{
	const struct site *last = NULL;

	VECTOR_EACH (site, sites) {
		if (!site->request->is_named)
			continue;
		if (last && last->address == site->address && last->kind == site->kind &&
		    strcmp(last->request->symbol->title, site->request->symbol->title) != 0) {
			add_name(sharing, last->request->symbol->title);
			add_name(sharing, site->request->symbol->title);
		}
		last = site;
	}
}

/* Nothing at the code tells which of two IFUNCs was called, whether or not both have probes. */
static bool find_shared_choices(struct object *object, const struct plan_request *request,
				struct plan_names *sharing)
{
	const struct symbol *sharer = NULL;

	if (request->is_named && request->symbol->kind == SYMBOL_RESOLVER &&
	    !resolver_find_sharer(object, request->symbol, &sharer))
		return false;
	if (sharer) {
		add_name(sharing, request->symbol->title);
		add_name(sharing, sharer->title);
	}
	return true;
}

/*
 * Some symbols that a glob takes are never called: glibc's local IFUNCs that are there only to be
 * run at relocation, and labels of no size that mark the end of code or a signal's return.
 */
static bool is_missed(const struct plan_request *request)
{
	const struct symbol *symbol = request->symbol;

	return request->point != POINT_RETURN &&
	       (!symbol || request->is_named ||
		!(symbol->has_inferred_size ||
		  (symbol->kind == SYMBOL_RESOLVER && symbol->is_local)));
}

static bool list_semaphores(struct plan *plan, const site_vector *sites, uint64_t bias)
{
	size_t kept = 0;

	VECTOR_EACH (site, sites) {
		const struct note *note = site->request->note;

		if (note && note->semaphore &&
		    !vector_push(&plan->semaphores, note->semaphore + bias))
			return false;
		if (note && note->companion &&
		    !vector_push(&plan->semaphores, note->companion + bias))
			return false;
	}
	vector_sort(&plan->semaphores);
	VECTOR_EACH (address, &plan->semaphores)
		if (kept == 0 || *address != plan->semaphores.items[kept - 1])
			plan->semaphores.items[kept++] = *address;
	plan->semaphores.count = kept;
	return true;
}

struct code *sites_gather(struct plan_cache *cache, struct object *object,
			  const struct plan_request *requests, size_t count, site_vector *sites,
			  struct plan_report *report)
{
	struct analysis *analysis = analysis_of(cache, object);

	if (!analysis)
		return NULL;

	struct code *code = &analysis->code;
	bool has_memory = (count == 1 && requests->entry == GUARD_ENTRY) || code->is_swept ||
			  code_sweep(code);

	for (size_t i = 0; has_memory && i < count; i++) {
		size_t before = sites->count;

		if (requests[i].entry == GUARD_ENTRY) {
			has_memory = object->has_text_relocations ||
				     analysis_add_guards(analysis, &requests[i], sites);
			continue;
		}
		report->met_text_relocations |= object->has_text_relocations;
		if (!object->has_text_relocations)
			has_memory = sites_find(code, &requests[i], sites) &&
				     find_shared_choices(object, &requests[i], &report->sharing);
		if (sites->count == before && is_missed(&requests[i]))
			plan_fall_short(&report->skipped, &requests[i]);
	}
	sort_sites(sites);
	find_sharing(sites, &report->sharing);
	/* A search that was cut short must not pass for a whole one. */
	if (!has_memory)
		plan_cache_free(cache);
	return has_memory ? code : NULL;
}

static void keep_sites_within(site_vector *sites, struct range range, uint64_t bias)
{
	size_t kept = 0;

	VECTOR_EACH (site, sites)
		if (range_holds(range, site->address + bias))
			sites->items[kept++] = *site;
	sites->count = kept;
}

bool plan_build_with(struct plan_cache *cache, struct plan *plan, struct object *object,
		     uint64_t bias, const struct plan_request *requests, size_t count,
		     struct plan_report *report)
{
	site_vector sites = { 0 };
	struct code *code = sites_gather(cache, object, requests, count, &sites, report);
	struct planner planner = { .code = code, .report = report };
	bool has_memory = code && list_semaphores(plan, &sites, bias);

	if (plan->copy.end)
		keep_sites_within(&sites, plan->copy, bias);
	VECTOR_EACH (site, &sites)
		has_memory = has_memory && place(&planner, site);
	if (has_memory)
		settle_short_windows(code, &planner.windows, report);
	has_memory = has_memory && windows_emit(plan, code, bias, &planner.windows);

	vector_free(&planner.windows);
	vector_free(&sites);
	return has_memory;
}

bool plan_build(struct plan *plan, struct object *object, uint64_t bias,
		const struct plan_request *requests, size_t count, struct plan_report *report)
{
	struct plan_cache cache = { 0 };
	const bool has_memory =
		plan_build_with(&cache, plan, object, bias, requests, count, report);

	plan_cache_free(&cache);
	return has_memory;
}
