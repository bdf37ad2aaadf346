/* D's types: what they are, how they are laid out, and how they relate. */
#ifndef PARSER_TYPES_H
#define PARSER_TYPES_H

#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/table.h"
#include "base/vector.h"

enum type_kind {
	TYPE_VOID,
	TYPE_INTEGER,
	TYPE_ENUM,
	TYPE_FLOAT,
	TYPE_POINTER,
	TYPE_ARRAY,
	TYPE_STRING,
	TYPE_STRUCT,
	TYPE_UNION,
	TYPE_FUNCTION,
	TYPE_TYPEDEF,
	/*
	 * What stack(), sym() and usym() and their kin give. Only an aggregation key can hold one.
	 */
	TYPE_STACK,
	TYPE_SYMBOL,
	TYPE_USER_SYMBOL,
	/* An aggregation, or a translated pointer. */
	TYPE_DYNAMIC,
};

/* Who declared a name. That decides who may declare it again. */
enum origin { ORIGIN_BUILT_IN, ORIGIN_LIBRARY, ORIGIN_HEADER, ORIGIN_SCRIPT };

/* A member of a struct or union, or an enumerator. */
struct member {
	const char *name;	 /* empty if it has none */
	const struct type *type; /* NULL if illumos has the member but supplies no value */
	int64_t value;		 /* a member's offset in bytes, or an enumerator's value */
	uint8_t bits;		 /* a bit-field's width; else 0 */
	uint8_t shift;		 /* a bit-field's lowest bit, within its unit */
	uint8_t unit; /* how many bytes to load to reach a bit-field; 0 if no load does */
};

struct type {
	enum type_kind kind;
	enum origin origin;
	const char *name;   /* a tag or a whole name; NULL for derived and unnamed types */
	uint32_t size;	    /* 0 while the type is incomplete; not kept in typedefs */
	uint32_t alignment; /* in a typedef, 0 unless an attribute has set it */
	uint32_t count;	    /* of an array's elements */
	uint16_t depth;
	bool is_signed;
	bool is_char;
	bool is_unsized;   /* an array that was declared without a length */
	bool is_number;	   /* an array that stands for a number which no register holds */
	bool has_base;	   /* an enum that was declared with its underlying type */
	bool is_userland;  /* a pointer into the traced program */
	bool is_defined;   /* its body has begun */
	bool is_complete;  /* and ended */
	bool is_assumed;   /* a provider file uses its name, and leaves it to C to declare */
	bool is_foreign;   /* the traced program defines it */
	bool is_kernels;   /* the kernel does */
	bool is_scoped;	   /* it stands for such a type, which was named with a backquote */
	uint32_t asked_in; /* the last source for which its deferral was tried */
	const struct deferral *deferral; /* how to get its members when they are needed; or NULL */
	const struct type *target;	 /* what is pointed at, repeated or renamed */
	VECTOR(struct member) members;
	struct table member_index; /* by name; includes the members of unnamed members */
};

/* The type behind any typedefs. */
const struct type *type_resolve(const struct type *type);
uint32_t type_size(const struct type *type);
uint32_t type_alignment(const struct type *type);
bool type_is(const struct type *type, enum type_kind kind);
bool type_is_integer(const struct type *type);
bool type_is_signed(const struct type *type);
bool type_is_scalar(const struct type *type);
bool type_is_record(const struct type *type);
/* Whether a register holds the value's address in place of the value. */
bool type_is_by_reference(const struct type *type);
/* What indexing or dereferencing gives: NULL unless this is a pointer, an array or a string. */
const struct type *type_element(const struct type *type);
/* A string, or an array of or pointer to char. */
bool type_is_text(const struct type *type);
bool type_equal(const struct type *a, const struct type *b);
const struct member *type_member(const struct type *type, const char *name);

/* The type as a message or print() spells it. NULL if the arena fails. */
const char *type_name(struct arena *arena, const struct type *type);

#endif
