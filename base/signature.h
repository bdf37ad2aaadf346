/*
 * The types of a traced function's arguments, on their way from its DWARF, or from a recording, to
 * the compiler. Types and members refer to each other by index, and a reader checks each one.
 */
#ifndef BASE_SIGNATURE_H
#define BASE_SIGNATURE_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "base/arena.h"
#include "base/vector.h"

/*
 * Past these, what a pointer leads to is left incomplete. They keep a recording's line in bounds.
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
	FOREIGN_ENUMERATOR = FOREIGN_KIND_COUNT, /* only in a query */
	FOREIGN_VARIABLE, /* likewise: a symbol of the kernel. The first member's value is its
			     address */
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

/* Why no argN holds an argument. These numbers too are in recordings. */
enum {
	PLACE_OUT_OF_REACH = -1,
	PLACE_IN_OTHER_REGISTER = -2,
	PLACE_NOT_BY_THE_ABI = -3,
	PLACE_UP_TO_RUST = -4,
	PLACE_ON_EACH_CPU = -5, /* of a kernel variable */
	PLACE_NOT_PASSED = -6,
};

struct foreign_argument {
	const char *name; /* of its type */
	uint32_t type;
	int32_t place;	   /* the N of the first argN that holds it, or a PLACE_ reason */
	const char *shown; /* the type that it is translated to; or NULL */
};

/*
 * A struct or union with a name and no size is a declaration, which the compiler asks for in the
 * scope once a script uses it. So the tables need hold nothing that lies behind such a pointer.
 */
struct probe_signature {
	const char *scope;  /* as in a query; or NULL */
	const char *origin; /* "MODULE:ID", which tells one build from another; or NULL */
	bool is_spelt;	    /* the arguments' names are types of D, and there are no tables */
	VECTOR(struct foreign_argument) arguments;
	VECTOR(struct foreign_type) types;
	VECTOR(struct foreign_member) members;
};

/*
 * Asks for a type by name. The answer is a signature whose one argument has that type, or the enum
 * that holds that enumerator. FOREIGN_FUNCTION asks for the signature that a probe will have.
 */
struct type_query {
	uint32_t kind;	   /* FOREIGN_STRUCT to FOREIGN_VARIABLE */
	const char *scope; /* what stands before the name's last backquote; "" for anywhere */
	const char *name;  /* of a probe: "FUNCTION:NAME" */
};

/* As a scope, it takes in the kernel's modules too. */
#define KERNEL_MODULE "vmlinux"

/* Any scope but a process's names the kernel, or one of its modules. */
static inline bool scope_is_kernel(const char *scope)
{
	return scope && scope[0] != '\0' &&
	       !(strncmp(scope, "pid", strlen("pid")) == 0 &&
		 strchr("`$0123456789", scope[strlen("pid")]));
}

/* For a relocation's "NAME" or "MODULE`NAME". Its scope is NULL when memory runs out. */
static inline struct type_query kernel_variable_query(struct arena *arena, const char *name)
{
	const char *mark = strrchr(name, '`');

	if (!mark)
		return (struct type_query){ FOREIGN_VARIABLE, KERNEL_MODULE, name };
	return (struct type_query){ FOREIGN_VARIABLE,
				    arena_strndup(arena, name, (size_t)(mark - name)), mark + 1 };
}

/* For messages and recordings. */
static inline const char *query_word(uint32_t kind)
{
	static const char *const words[] = { "struct", "union",	     "enum",	"typedef",
					     "probe",  "enumerator", "variable" };

	return words[kind - FOREIGN_STRUCT];
}

#endif
