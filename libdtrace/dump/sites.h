/* The DOF of dtrace -G is written before any site has an address. The program's notes have them. */
#ifndef LIBDTRACE_DUMP_SITES_H
#define LIBDTRACE_DUMP_SITES_H

#include <dtrace/dof.h>

#include "base/arena.h"
#include "base/table.h"

/* Starts zeroed, but for file. */
struct sites {
	const dtrace_dof_file_t *file;
	struct arena arena;
	bool is_read;
	struct object *object;
	struct table by_probe; /* "provider:name" to its notes */
};

/*
 * Replaces each probe that has no place with one for each function that fires it. The result lasts
 * as long as sites. False when memory runs out.
 */
bool sites_place(struct sites *sites, dtrace_dof_t *dof);
void sites_free(struct sites *sites);

#endif
