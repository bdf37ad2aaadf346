/* What DWARF says of a function's arguments and result. */
#ifndef OBJECT_SIGNATURE_H
#define OBJECT_SIGNATURE_H

#include <elfutils/libdw.h>

#include "base/signature.h"
#include "base/table.h"
#include "object/object.h"

struct signature_request {
	const struct symbol *function;
	bool is_return; /* then the arguments are an offset, and the result */
	bool is_whole;	/* else only the arguments' names and places are wanted */
};

/* It has no arguments if there is no DWARF to go by. NULL when memory runs out. */
struct probe_signature *object_signature(struct object *object, struct signature_request request,
					 struct arena *arena);

enum finding { FINDING_NONE, FINDING_ONE, FINDING_SEVERAL, FINDING_NO_MEMORY };

/* Answers a query, whatever its scope. Several are found only if their definitions differ. */
enum finding object_type(struct object *object, const struct type_query *query, struct arena *arena,
			 struct probe_signature **answer);
/* Its build id in hexadecimal, or else a checksum. NULL when memory runs out. */
const char *object_identity(const struct object *object, struct arena *arena);

/* dwarf_index.c */
enum finding dwarf_find_function(struct object *object, uint64_t address, Dwarf_Die *function);
enum finding dwarf_find_type(struct object *object, uint32_t kind, const char *name,
			     Dwarf_Die *type);

/* passing.c */
struct passing {
	enum {
		PASS_REGISTERS, /* or on the stack, if too few are left */
		PASS_MEMORY,
		PASS_X87, /* an argument goes on the stack, but a result does not go to memory */
		PASS_ADDRESS,
		PASS_UNKNOWN,
	} way;
	uint64_t size;
	uint64_t alignment; /* on the stack */
	int32_t integers;   /* how many registers of each kind it takes */
	int32_t vectors;
	bool is_aggregate;
};

/* For the type of a parameter, or the result of a function. */
struct passing dwarf_passing(Dwarf_Die *owner);

#define DWARF_EACH_CHILD(child, parent)                                                            \
	for (int status = dwarf_child(parent, &(child)); status == 0;                              \
	     status = dwarf_siblingof(&(child), &(child)))

/* dwarf_types.c gathers the types, breadth first, so that the nearest fit within the limits. */
struct type_gatherer {
	struct arena *arena;
	struct probe_signature *signature;
	struct table indexes;	   /* by the address of an entry */
	VECTOR(Dwarf_Die) entries; /* for each type; zeros for one that is already complete */
	bool failed;
};

/* The entry that another's DW_AT_type names, without qualifiers. False for void. */
bool dwarf_type_of(Dwarf_Die *owner, Dwarf_Die *type);
/* Returns its index. entry is NULL for void. */
uint32_t gather_type(struct type_gatherer *gatherer, Dwarf_Die *entry);
uint32_t gather_ready_type(struct type_gatherer *gatherer, struct foreign_type type);
/* Describes each type that has been gathered, and so gathers more. */
void gather_the_rest(struct type_gatherer *gatherer);
enum foreign_kind dwarf_kind_of(Dwarf_Die *type);

uint64_t dwarf_number(Dwarf_Die *entry, unsigned int name, uint64_t fallback);
uint64_t dwarf_bit_offset(Dwarf_Die *member);
/* Whether a struct's child is a part of each such object, and always at one offset. */
bool dwarf_has_fixed_place(Dwarf_Die *child);

#endif
