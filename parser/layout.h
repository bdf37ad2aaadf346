/* Making types: pointers, arrays, and the structs, unions and enums that a source defines. */
#ifndef PARSER_LAYOUT_H
#define PARSER_LAYOUT_H

#include "parser/declare.h"
#include "parser/parser.h"

/* A struct, union or enum whose body is being read. */
struct layout;

const struct type *pointer_to(struct parser *parser, struct position position,
			      const struct type *target, bool is_userland);
/* A length of 0 means that it is unknown. */
const struct type *array_of(struct parser *parser, struct position position,
			    const struct type *element, uint64_t length);
/* The type with this tag. An unknown tag declares an incomplete one. */
const struct type *tagged_type(struct parser *parser, struct position position, enum type_kind kind,
			       const char *tag);

struct layout *layout_begin(struct parser *parser, struct position position, enum type_kind kind,
			    const char *tag);
void declare_member(struct parser *parser, struct layout *layout,
		    const struct specifiers *specifiers, const struct declarator *declarator,
		    const struct node *width);
void declare_enumerator(struct parser *parser, struct layout *layout, struct position position,
			const char *name, const struct node *value);
const struct type *layout_finish(struct parser *parser, struct position position,
				 struct layout *layout);

void declare_extension_struct(struct parser *parser, const struct extension_struct *extension);

#endif
