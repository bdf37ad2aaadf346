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
/* Its build id in hexadecimal, or else a checksum. NULL when memory runs out. */
const char *object_identity(const struct object *object, struct arena *arena);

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

#endif
