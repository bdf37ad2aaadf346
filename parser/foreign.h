/* The types of a traced program or of the kernel, as D types. */
#ifndef PARSER_FOREIGN_H
#define PARSER_FOREIGN_H

#include "base/signature.h"
#include "parser/parser.h"

/*
 * A program's pointers are userland ones. The tables are not trusted, and must outlast the parser.
 */
const struct type *foreign_type(struct parser *parser, struct position position,
				const struct probe_signature *signature, uint32_t index);

/* Fills in the members of the struct that a type is or leads to, if they were put off. */
void complete_type(struct parser *parser, struct position position, const struct type *type);

/* For foreign_names.c. */
struct deferral {
	struct import *import; /* NULL if the type must be asked for by name */
	uint32_t index;
	const char *scope;
};

void fill_deferred(struct position position, const struct deferral *deferral);

/* What a name, which may have a scope, stands for in the traced program. NULL if nothing. */
const struct type *foreign_named(struct parser *parser, struct position position,
				 enum foreign_kind kind, const char *name);
/* The type of one of the kernel's symbols, or NULL. *symbol is its name for a relocation. */
const struct type *kernel_variable(struct parser *parser, struct position position,
				   const char *name, const char **symbol, bool *is_per_cpu);
enum foreign_kind foreign_kind_of(enum type_kind kind);
/* Whether the name has a scope, other than those of D's own types. */
bool has_foreign_scope(const char *name);
/* Has a tag that is declared but not defined looked up, should its members be needed. */
void defer_tag(struct type *type);
/* Whether the name starts with one backquote, the scope of the kernel. */
bool has_kernel_scope(const char *name);
/* The same, or with the scope of one of its modules. */
bool is_kernel_name(struct parser *parser, const char *name);
/* A pointer to a type of the traced program becomes a userland one; other types stay. */
const struct type *into_target(struct parser *parser, struct position position,
			       const struct type *type);

#endif
