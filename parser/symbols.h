/* What names stand for: variables, built-ins, inlines, types, translators and providers. */
#ifndef PARSER_SYMBOLS_H
#define PARSER_SYMBOLS_H

#include "base/spelling.h"
#include "parser/ast.h"
#include "parser/checked.h"

enum symbol_kind {
	SYMBOL_VARIABLE,
	SYMBOL_AGGREGATION,
	SYMBOL_ENUMERATOR,
	SYMBOL_INLINE,
	SYMBOL_EXTERN,
	/* The built-in kinds. */
	SYMBOL_READ_ONLY,
	SYMBOL_ARRAY,
	SYMBOL_SUBROUTINE,
	SYMBOL_ACTION,
	SYMBOL_AGGREGATOR,
};

/* A parameter of a function, array, inline, translator or probe. */
struct parameter {
	const char *name;	 /* may be NULL */
	const struct type *type; /* NULL for "..." */
	struct position position;
	struct parameter *next;
};

/*
 * The body of an inline or of a translator's member. It is checked afresh at each use, with its
 * parameters bound, and then sees only the translators that stood before it.
 */
struct definition {
	const struct node *body;
	const struct parameter *parameters;
	size_t visible_translators;
};

struct symbol {
	enum symbol_kind kind;
	enum origin origin;
	uint32_t unit; /* which source declared it */
	uint32_t version;
	dtrace_attribute_t attributes;
	struct variable variable; /* its name, type and key, whatever its kind */
	union {
		int64_t value; /* of an enumerator */
		struct definition definition;
		const struct builtin *builtin;
		struct {
			const struct builtin *function;
			uint64_t argument; /* the bucket layout */
			uint32_t line;
		} first_update; /* of an aggregation */
	};
};

struct translator {
	const struct type *output;
	const struct parameter *input;
	struct table members; /* name to struct node */
	size_t index;
};

struct probe_declaration {
	const char *name;
	struct position position;
	const struct parameter *native;
	const struct parameter *translated; /* the same as native if none were given */
	struct probe_declaration *next;
};

struct provider {
	const char *name;
	dtrace_pattr_t attributes;
	struct probe_declaration *probes; /* every declaration; those in the index count */
	struct probe_declaration *last;
	struct table probe_index;
};

/* NULL if there is none, or if it belongs to a later version of D. */
struct symbol *symbol_find(const struct parser *parser, enum scope scope, const char *name);
/* Adds a symbol, hiding any of the same name. Variables and aggregations get the next id. */
struct symbol *symbol_define(struct parser *parser, struct position position, enum symbol_kind kind,
			     enum scope scope, const char *name, const struct type *type);
/* "global variable", "function" and so on. */
const char *symbol_description(const struct symbol *symbol);
/* "self->", "this->", "@" or "". */
const char *scope_prefix(enum scope scope);

/* Enters a name in one of the parser's tables, such that a failed source takes it out again. */
void bind_name(struct parser *parser, struct table *table, const char *name, void *value);
/* Who is declaring names at this point of the source. */
enum origin current_origin(const struct parser *parser);
/* Whether the current source may declare a name that already has this origin. */
bool may_redeclare(const struct parser *parser, enum origin origin);
/* Offers the name of each entry, except those that the compiler keeps to itself. */
void offer_names(struct spelling *spelling, const struct table *table);

#endif
