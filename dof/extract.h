/* Finds the DOF images in a raw, ELF or Mach-O file that nobody vouches for. */
#ifndef DOF_EXTRACT_H
#define DOF_EXTRACT_H

#include <dtrace/dof.h>

#include "base/arena.h"
#include "base/error.h"

enum { DOF_FILE_MAGIC_SIZE = 4 };

/* Tells a file's kind from its first DOF_FILE_MAGIC_SIZE bytes. Fails with EINVAL. */
int dof_identify(const void *bytes, size_t size, dtrace_dof_container_t *container,
		 struct error *error);

/* Fills file, which points into bytes and into arena. Fails with EINVAL or ENOMEM. */
int dof_extract(dtrace_dof_file_t *file, struct arena *arena, const void *bytes, size_t size,
		struct error *error);

#endif
