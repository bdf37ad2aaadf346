/*
 * Chooses the functions of a file that a description takes. One call must fire one of its probes,
 * so a function is left out if all its code is that of others which are taken: an alias, an
 * implementation of an IFUNC, or an IFUNC that chooses among the same implementations.
 */
#include <string.h>

#include "base/sorted.h"
#include "driver/user/user.h"

/* A name whose probes lie in several functions: an IFUNC, or one with versions or namesakes. */
struct wide_name {
	const struct symbol *symbol;
	size_t first; /* among the chooser's ranges */
	size_t count;
};

struct chooser {
	struct object *object;
	struct arena arena;
	struct table taken;  /* the starts of functions */
	struct table titles; /* of the wide names */
	range_vector ranges;
	VECTOR(struct wide_name) wide;
	symbol_vector narrow;
};

/* The C runtime puts these in every file, and they are no part of the program as written. */
static bool is_startup_stub(const struct symbol *symbol)
{
	static const char *const names[] = { "_init",
					     "_fini",
					     "frame_dummy",
					     "register_tm_clones",
					     "deregister_tm_clones",
					     "__do_global_dtors_aux" };

	for (size_t i = 0; symbol->has_inferred_size && i < COUNT_OF(names); i++)
		if (strcmp(symbol->name, names[i]) == 0)
			return true;
	return false;
}

/* A cold part is not called, and a bare label may be of data. These, and stubs, must be named. */
static bool is_candidate(const char *pattern, const struct symbol *symbol)
{
	const bool is_wild = !*pattern || strchr(pattern, '*');

	return symbol_is_code(symbol) &&
	       (!is_wild || (symbol_is_callable(symbol) && !is_startup_stub(symbol))) &&
	       function_matches(pattern, symbol);
}

static bool add_wide_name(struct chooser *chooser, const struct symbol *symbol,
			  const struct symbol *const *namesakes, size_t count)
{
	range_vector ranges = { 0 };
	bool has_memory = table_put_name(&chooser->titles, symbol->title, chooser);

	for (size_t i = 0; has_memory && i < count; i++)
		has_memory = !symbol_is_code(namesakes[i]) ||
			     plan_implementations(chooser->object, namesakes[i], &ranges);
	has_memory = has_memory &&
		     vector_push(&chooser->wide,
				 (struct wide_name){ symbol, chooser->ranges.count, ranges.count });
	VECTOR_EACH (range, &ranges)
		has_memory = has_memory && vector_push(&chooser->ranges, *range);
	vector_free(&ranges);
	return has_memory;
}

static bool add_candidate(struct chooser *chooser, const struct symbol *symbol)
{
	size_t count;
	const struct symbol *const *namesakes =
		object_symbols_titled(chooser->object, symbol->title, &count);

	if (symbol->kind != SYMBOL_RESOLVER &&
	    namesakes[0]->address == namesakes[count - 1]->address)
		return vector_push(&chooser->narrow, symbol);
	return table_get_name(&chooser->titles, symbol->title) ||
	       add_wide_name(chooser, symbol, namesakes, count);
}

/* The name with the most code goes first, so that it can cover the others. */
static int compare_wide_names(const void *left, const void *right)
{
	const struct wide_name *a = left, *b = right;

	return a->count != b->count ? compare_u64(b->count, a->count)
				    : symbol_compare_fame(a->symbol, b->symbol);
}

/* Sets *is_new if the function has not been taken before. False when memory runs out. */
static bool take(struct chooser *chooser, const uint64_t *start, bool *is_new)
{
	if (table_get(&chooser->taken, start, sizeof(*start)))
		return true;
	*is_new = true;
	return table_put(&chooser->taken, start, sizeof(*start), chooser);
}

/* An IFUNC with no implementation in the file is told from its aliases by its resolver. */
static bool choose_wide(struct chooser *chooser, const struct wide_name *name,
			symbol_vector *chosen)
{
	bool is_new = false;

	if (name->count == 0 && !take(chooser, &name->symbol->address, &is_new))
		return false;
	for (size_t i = 0; i < name->count; i++)
		if (!take(chooser, &chooser->ranges.items[name->first + i].start, &is_new))
			return false;
	return !is_new || vector_push(chosen, name->symbol);
}

/* They lie in one array, by address. */
static int compare_places(const void *left, const void *right)
{
	const struct symbol *a = *(const struct symbol *const *)left;
	const struct symbol *b = *(const struct symbol *const *)right;

	return (a > b) - (a < b);
}

static bool choose(struct chooser *chooser, symbol_vector *chosen)
{
	const struct symbol *last = NULL;

	if (chooser->wide.count > 0)
		qsort(chooser->wide.items, chooser->wide.count, sizeof(struct wide_name),
		      compare_wide_names);
	VECTOR_EACH (name, &chooser->wide)
		if (!choose_wide(chooser, name, chosen))
			return false;
	VECTOR_EACH (item, &chooser->narrow) {
		const struct symbol *symbol = *item;

		if ((last && last->address == symbol->address) ||
		    table_get(&chooser->taken, &symbol->address, sizeof(symbol->address)))
			continue;
		last = symbol;
		if (!vector_push(chosen, symbol))
			return false;
	}
	if (chooser->wide.count > 0 && chosen->count > 0)
		qsort(chosen->items, chosen->count, sizeof(const struct symbol *), compare_places);
	return true;
}

bool functions_choose(struct object *object, const char *pattern, symbol_vector *chosen)
{
	struct chooser chooser = { .object = object };
	bool has_memory = true;

	chooser.taken.arena = chooser.titles.arena = &chooser.arena;
	VECTOR_EACH (symbol, &object->symbols)
		has_memory = has_memory &&
			     (!is_candidate(pattern, symbol) || add_candidate(&chooser, symbol));
	has_memory = has_memory && choose(&chooser, chosen);
	vector_free(&chooser.ranges);
	vector_free(&chooser.wide);
	vector_free(&chooser.narrow);
	arena_free(&chooser.arena);
	return has_memory;
}
