/*
 * Finds the anonymous mappings that hold a copy of a file's code. V8 copies its built-in functions
 * where it cannot map them again, as on overlayfs, and some programs move their code to huge pages.
 */
#ifndef OBJECT_COPIES_H
#define OBJECT_COPIES_H

#include "base/vector.h"
#include "object/copy_size.h"
#include "object/proc.h"

struct code_copy {
	uint64_t start;
	uint64_t source; /* the address that it was copied from; 0 if it is no copy */
};

/* What has been found in one process, to spare another search. A zeroed one is empty. */
typedef VECTOR(struct code_copy) copy_vector;

/*
 * Rewrites the text of a maps file, so that each copy reads as a mapping of its file, with
 * is_anonymous set. The text is marked as failed when memory runs out.
 */
void copies_annotate(copy_vector *known, pid_t tid, struct buffer *maps);

#endif
