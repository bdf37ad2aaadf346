/*
 * The types of a traced function's arguments, on their way from its DWARF, or from a recording, to
 * the compiler. Types and members refer to each other by index, and a reader checks each one.
 */
#ifndef BASE_SIGNATURE_H
#define BASE_SIGNATURE_H

#include <stdbool.h>
#include <stdint.h>

#include "base/vector.h"

/* Past these, what a pointer leads to is left incomplete. They keep a recording's line in bounds.
 */
enum { SIGNATURE_TYPES_MAX = 4000, SIGNATURE_MEMBERS_MAX = 15000, SIGNATURE_NAME_MAX = 127 };

/* The numbers are part of the format of recordings. */
enum foreign_kind {
	FOREIGN_VOID,
	FOREIGN_SIGNED,
	FOREIGN_UNSIGNED,
	FOREIGN_CHARACTER,
	FOREIGN_FLOAT,
	FOREIGN_POINTER,
	FOREIGN_ARRAY,
	FOREIGN_STRUCT,
	FOREIGN_UNION,
	FOREIGN_ENUM,
	FOREIGN_TYPEDEF,
	FOREIGN_FUNCTION,
	FOREIGN_KIND_COUNT,
};

struct foreign_type {
	const char *name; /* empty if it has none */
	uint32_t kind;
	uint32_t size;	 /* 0 if it is incomplete */
	uint32_t target; /* what is pointed at, repeated or renamed; or the first member */
	uint32_t count;	 /* of elements or members */
};

struct foreign_member {
	const char *name;
	uint32_t type;
	uint32_t bits; /* a bit-field's width; else 0 */
	int64_t value; /* a member's offset in bits, or an enumerator's value */
};

enum { PLACE_OUT_OF_REACH = -1 };

struct foreign_argument {
	const char *name; /* of its type */
	uint32_t type;
	int32_t place; /* the N of the argN that holds it, or PLACE_OUT_OF_REACH */
};

struct probe_signature {
	const char *origin; /* "MODULE:ID", which tells one build from another; or NULL */
	VECTOR(struct foreign_argument) arguments;
	VECTOR(struct foreign_type) types;
	VECTOR(struct foreign_member) members;
};

#endif
