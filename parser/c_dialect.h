/*
 * The C and GNU C that headers use beyond D's own grammar. The scanner drops what has no effect on
 * a type, and turns each of the rest into one token, so that the grammar stays D's.
 */
#ifndef PARSER_C_DIALECT_H
#define PARSER_C_DIALECT_H

#include "parser/declare.h"

/* Where a header's own type called "string" is kept, so that scripts go on seeing D's. */
#define C_STRING_NAME "%string"

/* An integer constant with its C type. The bits are already widened to 64. */
struct c_value {
	uint64_t bits;
	uint32_t size;
	bool is_signed;
};

/* In c_constants.c. False if the expression is no integer constant. */
bool c_evaluate(struct parser *parser, const struct node *node, struct c_value *value);
const struct type *c_type_of(struct parser *parser, const struct node *node);
/* Records a header's constant for the header's own use, even if D has the name for itself. */
struct c_value *c_define_constant(struct parser *parser, const char *name, struct c_value value);
bool c_fits_int(struct c_value value);

/* In c_types.c. */
/* The type that the C compiler has built in under this name, or NULL. */
const struct type *c_builtin_type(struct parser *parser, struct position position,
				  const char *name);
const struct type *c_int128(struct parser *parser, struct position position, bool is_signed);
bool c_is_int128(struct parser *parser, struct position position, const struct type *type,
		 bool is_signed);
const struct type *c_integer(const struct parser *parser, uint32_t size, bool is_signed);
const struct type *c_complex(struct parser *parser, struct position position,
			     const struct type *part);
const struct type *c_atomic(struct parser *parser, const struct type *type);
/* These give back the type itself for a mode of NULL, and for a size or alignment of 0. */
const struct type *c_with_mode(struct parser *parser, struct position position,
			       const struct type *type, const char *mode);
const struct type *c_vector(struct parser *parser, struct position position,
			    const struct type *element, uint32_t size);
const struct type *c_aligned(struct parser *parser, const struct type *type, uint32_t alignment);
struct c_attributes c_attributes_merge(struct c_attributes a, struct c_attributes b);

/* In c_macros.c: what the headers' macros leave in a clause. */
/* The D for a call of one of the C compiler's or the C library's helpers, or NULL. */
struct node *c_helper_call(struct parser *parser, const struct node *function,
			   struct node *arguments);
/* The value of true, false, nullptr or a header's constant; or NULL. */
const struct node *c_named_constant(struct parser *parser, const struct node *name);
/* A variable of a statement expression, which body may use. */
struct node *c_local(struct parser *parser, const struct specifiers *specifiers,
		     const struct declarator *declarator, struct node *value, struct node *body);

#endif
