/* Sparse memory of a fixed size, which traced processes map through its descriptor. */
#ifndef DRIVER_SHARED_MEMORY_H
#define DRIVER_SHARED_MEMORY_H

#include <stddef.h>

#include "base/error.h"

/* seals are any F_SEAL_* beyond those that fix the size. NULL on failure. */
void *shared_memory_map(const char *name, size_t size, int seals, int *descriptor,
			struct error *error);
/* Does nothing if bytes is NULL. */
void shared_memory_unmap(void *bytes, size_t size, int descriptor);

#endif
