/*
 * The front end's state, and how it gives up. All its memory is in arenas, so an error needs no
 * clean-up: fail() records the message and jumps back to the entry point in parser.c. The arenas
 * do the same when memory runs out, so no allocation here returns NULL.
 */
#ifndef PARSER_CONTEXT_H
#define PARSER_CONTEXT_H

#include <setjmp.h>
#include <stdnoreturn.h>

#include "base/buffer.h"
#include "parser/parser.h"
#include "parser/symbols.h"

/* The types that the language's own rules mention. */
struct basic_types {
	const struct type *void_type;
	const struct type *integer;
	const struct type *int64;
	const struct type *uint64;
	const struct type *size;
	const struct type *difference;
	const struct type *stack;
	const struct type *function;
	const struct type *dynamic;
	struct type *string; /* its size follows the strsize option */
};

/* How to take back one name if its source fails. */
struct binding {
	struct table *table;
	const char *name;
	void *previous;
};

/* From offset on, the text came from the included file name; NULL for the script itself. */
struct file_mark {
	uint32_t offset;
	const char *name;
};

/* A #pragma about a name, which may be declared before or after it. */
struct name_pragma {
	struct position position;
	const char *name;
	bool is_binding;
	uint32_t version;
	dtrace_attribute_t attributes;
};

/* From #pragma pack(push). */
struct saved_pack {
	const char *label; /* empty if it has none */
	uint32_t pack;
};

/* What lasts for one source. */
struct unit {
	struct source source;
	struct arena arena;
	struct arena *nodes; /* this arena, or the parser's inside an inline or a translator */
	struct nodes clauses;
	const struct node *next_clause;
	const struct node *next_probe;
	struct table seen_names; /* words that have been read as no type */
	bool has_declarations;
	uint32_t include_depth;
	bool in_system_header;
	uint32_t pack; /* the alignment that #pragma pack has set; 0 for none */
	VECTOR(struct saved_pack) saved_packs;
	uint32_t spelling_depth; /* of operands that are being parsed on their own */
	uint32_t import_depth;	 /* see foreign.c */
	VECTOR(struct file_mark) files;
	VECTOR(struct name_pragma) name_pragmas;
	VECTOR(struct binding) bindings;
	VECTOR(struct type *) completed_types;
	size_t translators_before;
	const char *region; /* "predicate" or "action list" while one is being checked */
};

struct parser {
	struct parser_host host;
	const struct parser_settings *settings;
	struct arena arena;
	struct arena scratch; /* for one checked clause */
	struct table names;   /* each spelling once */
	struct table symbols[SCOPE_COUNT];
	struct table externs;
	struct table c_constants; /* see c_dialect.h */
	struct table type_names;
	struct table struct_tags;
	struct table union_tags;
	struct table enum_tags;
	struct table spelt_types;     /* what type_spelt has parsed */
	struct table foreign_records; /* by layout */
	struct table imports;	      /* by the address of a signature */
	struct table providers;
	struct table used_arguments; /* by any source; see macros.c */
	struct table probe_macros;   /* the names that a header would define, and whose they are */
	VECTOR(const struct translator *) translators;
	struct basic_types types;
	uint32_t ids_used[SCOPE_COUNT];
	uint32_t units_begun;
	uint32_t steps_used; /* see branches.c */
	struct unit unit;

	jmp_buf *escape;
	enum tag tag;
	struct buffer message;
};

noreturn void fail(struct parser *parser, struct position position, enum tag tag,
		   const char *format, ...) PRINTF_LIKE(4, 5);
/* Adds a last line of advice, unless it is empty. */
noreturn void fail_advising(struct parser *parser, struct position position, enum tag tag,
			    const char *advice, const char *format, ...) PRINTF_LIKE(5, 6);
noreturn void fail_refused(struct parser *parser, struct position position,
			   const struct refusal *refusal);
/* Passes on the failure that attempt() caught. */
noreturn void fail_again(struct parser *parser);
noreturn void fail_no_memory(void *parser);
/* Runs a job, and returns false if it fails. */
bool attempt(struct parser *parser, void (*job)(struct parser *, void *), void *argument);

/* A copy of the text that lasts as long as the parser. */
const char *intern(struct parser *parser, const char *text, size_t length);
/* A type's name for a message. */
const char *spell(struct parser *parser, const struct type *type);

#endif
