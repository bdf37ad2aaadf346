/* Packs a program into a DOF image. docs/dof.md describes the result. */
#ifndef DOF_WRITE_H
#define DOF_WRITE_H

#include "base/buffer.h"
#include "base/error.h"
#include "dof/program.h"

/*
 * Fills an empty buffer with the image. The bytes depend on the program's contents alone.
 * statement_base is added to each dofa_uarg that is not 0, so that a consumer can tell apart the
 * statements of the programs that it enables. Fails with ENOMEM or E2BIG.
 */
int dof_write(struct buffer *image, const struct dof_program *program, uint32_t statement_base,
	      struct error *error);
/* The same with the loadable sections alone. */
int dof_write_stripped(struct buffer *image, const struct dof_program *program,
		       struct error *error);

#endif
