/*
 * Works out what a symbol table leaves unsaid: which functions are the cold parts of others, and
 * where those with no size end.
 */
#include <stdio.h>
#include <string.h>

#include "base/sorted.h"
#include "object/frames.h"

#define COLD_SUFFIX ".cold"

enum { PARENT_NAME_SIZE = 1024 };

/* The length of NAME in NAME.cold or NAME.cold.3; else 0. */
static size_t parent_length(const char *name)
{
	for (const char *at = name; (at = strstr(at, COLD_SUFFIX)); at++) {
		const char *rest = at + strlen(COLD_SUFFIX);

		if (*rest == '\0' ||
		    (*rest == '.' && rest[1] && rest[1 + strspn(rest + 1, "0123456789")] == '\0'))
			return (size_t)(at - name);
	}
	return 0;
}

static struct range go_text(const struct object *object)
{
	size_t count;
	const struct symbol *const *start = object_symbols_named(object, "runtime.text", &count);
	const struct symbol *const *end = object_symbols_named(object, "runtime.etext", &count);

	return start && end ? (struct range){ start[0]->address, end[0]->address }
			    : (struct range){ 0 };
}

static bool has_parent(const struct object *object, const char *name, size_t length)
{
	char parent[PARENT_NAME_SIZE];
	size_t count;

	snprintf(parent, sizeof(parent), "%.*s", (int)length, name);
	return object_symbols_named(object, parent, &count) != NULL;
}

/* In Go, main.cold is an ordinary function. Compilers keep their cold parts local. */
static void find_fragments(struct object *object)
{
	const struct range go = go_text(object);

	VECTOR_EACH (symbol, &object->symbols) {
		const size_t length =
			symbol->kind == SYMBOL_FUNCTION ? parent_length(symbol->name) : 0;

		if (length > 0 && !range_holds(go, symbol->address) &&
		    (symbol->is_local || has_parent(object, symbol->name, length)))
			symbol->kind = SYMBOL_FRAGMENT;
	}
}

/* Where the next symbol or the next function of .eh_frame starts, or else the section ends. */
static uint64_t next_start(const struct object *object, const struct symbol *symbol,
			   const struct section *section)
{
	const struct symbol *next = symbol, *end = object->symbols.items + object->symbols.count;
	const size_t after = vector_count_up_to(&object->functions, symbol->address);
	uint64_t start = section->range.end;

	while (next < end && next->address == symbol->address)
		next++;
	if (next < end)
		start = min_u64(start, next->address);
	return after < object->functions.count
		       ? min_u64(start, object->functions.items[after].start)
		       : start;
}

/* outer is the last function with a size that starts at or before the symbol. */
static bool infer_size(struct object *object, struct symbol *symbol, struct range outer)
{
	const struct section *section = object_section_at(object, symbol->address);

	if (!section || !section->is_code)
		return true;
	if (!range_holds(outer, symbol->address) &&
	    !frames_range_at(object, symbol->address, &outer))
		return false;

	const bool is_known = range_holds(outer, symbol->address);

	symbol->size =
		(is_known ? outer.end : next_start(object, symbol, section)) - symbol->address;
	symbol->has_inferred_size = true;
	symbol->is_inner = is_known && outer.start != symbol->address;
	if (symbol->kind == SYMBOL_LABEL && is_known && !symbol->is_inner)
		symbol->kind = SYMBOL_FUNCTION;
	return true;
}

bool symbols_complete(struct object *object)
{
	struct range outer = { 0 };

	find_fragments(object);
	VECTOR_EACH (symbol, &object->symbols) {
		if (symbol->kind == SYMBOL_DATA)
			continue;
		if (symbol->size == 0 && !infer_size(object, symbol, outer))
			return false;
		if (symbol->size > 0 && !symbol->has_inferred_size)
			outer = (struct range){ symbol->address, symbol->address + symbol->size };
	}
	return true;
}
