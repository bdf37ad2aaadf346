/* The symbol tables. */
#include "parser/symbols.h"

#include <string.h>

#include "parser/attributes.h"
#include "parser/context.h"

static const struct {
	const char *prefix;
	const char *description;
	uint32_t first_id;
	uint32_t last_id;
} scopes[SCOPE_COUNT] = {
	[SCOPE_GLOBAL] = { "", "global", DIF_VAR_OTHER_UBASE, DIF_VAR_OTHER_MAX },
	[SCOPE_THREAD] = { "self->", "thread local", DIF_VAR_OTHER_UBASE, DIF_VAR_OTHER_MAX },
	[SCOPE_CLAUSE] = { "this->", "clause local", DIF_VAR_OTHER_UBASE, DIF_VAR_OTHER_MAX },
	[SCOPE_AGGREGATION] = { "@", "aggregation", DTRACE_AGGVARIDNONE + 1, INT32_MAX },
};

const char *scope_prefix(enum scope scope)
{
	return scopes[scope].prefix;
}

struct symbol *symbol_find(const struct parser *parser, enum scope scope, const char *name)
{
	struct symbol *symbol = table_get_name(&parser->symbols[scope], name);

	return symbol && symbol->version <= parser->settings->version ? symbol : NULL;
}

static uint32_t next_id(struct parser *parser, struct position position, enum scope scope,
			const char *name)
{
	const uint32_t id = scopes[scope].first_id + parser->ids_used[scope];

	if (id > scopes[scope].last_id)
		fail(parser, position, D_ID_OFLOW,
		     "cannot create %s: limit on number of %s variables exceeded", name,
		     scopes[scope].description);
	parser->ids_used[scope]++;
	return id;
}

struct symbol *symbol_define(struct parser *parser, struct position position, enum symbol_kind kind,
			     enum scope scope, const char *name, const struct type *type)
{
	struct symbol *symbol = ARENA_NEW(&parser->arena, struct symbol);

	*symbol = (struct symbol){
		.kind = kind,
		.origin = current_origin(parser),
		.unit = parser->units_begun,
		.attributes = ATTRIBUTES_STABLE,
		.variable = { .name = name, .type = type, .scope = scope },
	};
	if (kind == SYMBOL_VARIABLE || kind == SYMBOL_AGGREGATION)
		symbol->variable.id = next_id(parser, position, scope, name);
	bind_name(parser, kind == SYMBOL_EXTERN ? &parser->externs : &parser->symbols[scope], name,
		  symbol);
	return symbol;
}

const char *symbol_description(const struct symbol *symbol)
{
	static const char *const descriptions[] = {
		[SYMBOL_VARIABLE] = "scalar",
		[SYMBOL_AGGREGATION] = "aggregation",
		[SYMBOL_ENUMERATOR] = "enumerator",
		[SYMBOL_INLINE] = "scalar",
		[SYMBOL_EXTERN] = "external symbol reference",
		[SYMBOL_READ_ONLY] = "scalar",
		[SYMBOL_ARRAY] = "associative array",
		[SYMBOL_SUBROUTINE] = "function",
		[SYMBOL_ACTION] = "tracing function",
		[SYMBOL_AGGREGATOR] = "aggregating function",
	};
	const bool keyed = symbol->kind != SYMBOL_AGGREGATION && symbol->variable.key.count > 0;

	return descriptions[keyed ? SYMBOL_ARRAY : symbol->kind];
}

void bind_name(struct parser *parser, struct table *table, const char *name, void *value)
{
	if (parser->unit.source.text)
		arena_push(&parser->unit.arena, &parser->unit.bindings,
			   (struct binding){ table, name, table_get_name(table, name) });
	table_put_name(table, name, value);
}

enum origin current_origin(const struct parser *parser)
{
	if (!parser->unit.source.text)
		return ORIGIN_BUILT_IN;
	if (parser->unit.source.kind == SOURCE_LIBRARY)
		return ORIGIN_LIBRARY;
	return parser->unit.include_depth > 0 ? ORIGIN_HEADER : ORIGIN_SCRIPT;
}

bool may_redeclare(const struct parser *parser, enum origin origin)
{
	/* A library's names are the platform's, and C headers declare many of them too. */
	return origin == ORIGIN_LIBRARY && current_origin(parser) != ORIGIN_LIBRARY;
}

void offer_names(struct spelling *spelling, const struct table *table)
{
	size_t cursor = 0;

	for (const struct table_entry *entry; (entry = table_next(table, &cursor));) {
		if (entry->value && strncmp(entry->key, "__", 2) != 0 && !strchr(entry->key, '%'))
			spelling_offer(spelling, entry->key);
	}
}
