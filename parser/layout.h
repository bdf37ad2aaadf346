/* Making types: pointers, arrays, and the structs, unions and enums that a source defines. */
#ifndef PARSER_LAYOUT_H
#define PARSER_LAYOUT_H

#include "parser/declare.h"
#include "parser/parser.h"

/* Bodies that are being read. */
struct record;
struct enumeration;

/* In layout.c. */
struct type *type_new(struct parser *parser, struct type type);
/* Another name for a type. It keeps the alignment that an attribute has given the type. */
struct type *type_alias(struct parser *parser, const char *name, const struct type *type);
const struct type *pointer_to(struct parser *parser, struct position position,
			      const struct type *target, bool is_userland);
struct type *array_of(struct parser *parser, struct position position, const struct type *element,
		      uint64_t length);
/* An array that stands for a number, so that a cast does not give its address for its value. */
const struct type *number_of_parts(struct parser *parser, struct position position,
				   const struct type *part, uint64_t count);
/* A string inside another type keeps the size that it has now, whatever strsize becomes. */
const struct type *with_fixed_size(struct parser *parser, const struct type *type);
/* The nesting depth of a type that holds this one. */
uint16_t depth_above(struct parser *parser, struct position position, const struct type *part);
/* Whether two definitions agree in layout, as when two programs include one header. */
bool types_alike(const struct type *a, const struct type *b);
/* The type with this tag. An unknown tag declares an incomplete one. */
const struct type *tagged_type(struct parser *parser, struct position position, enum type_kind kind,
			       const char *tag);
/* These go around a body. tag may be NULL. A header may repeat one, which gives the first again. */
struct type *tag_begin(struct parser *parser, struct position position, enum type_kind kind,
		       const char *tag);
const struct type *tag_finish(struct parser *parser, struct position position, struct type *type);
void index_member(struct parser *parser, struct type *owner, struct position position,
		  struct member member);
/* The size of the smallest integer that has this many bits. */
uint32_t bytes_to_load(uint32_t bits);
/* Works out how to load a member of member->bits bits, the first of which is the owner's bit. */
void place_bit_field(struct parser *parser, const struct type *owner, uint64_t bit,
		     struct member *member);

/* In records.c. */
struct record *record_begin(struct parser *parser, struct position position, enum type_kind kind,
			    const char *tag, struct c_attributes attributes);
void declare_member(struct parser *parser, struct record *record,
		    const struct specifiers *specifiers, const struct declarator *declarator,
		    const struct node *width);
const struct type *record_finish(struct parser *parser, struct position position,
				 struct record *record, struct c_attributes attributes);
void declare_extension_struct(struct parser *parser, const struct extension_struct *extension);

/* In enums.c. base is the underlying type, which enum_begin may be without. */
const struct type *enum_declare(struct parser *parser, struct position position, const char *tag,
				const struct type *base);
struct enumeration *enum_begin(struct parser *parser, struct position position, const char *tag,
			       const struct type *base, struct c_attributes attributes);
void declare_enumerator(struct parser *parser, struct enumeration *enumeration,
			struct position position, const char *name, const struct node *given);
const struct type *enum_finish(struct parser *parser, struct position position,
			       struct enumeration *enumeration, struct c_attributes attributes);

#endif
