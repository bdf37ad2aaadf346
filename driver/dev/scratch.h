/* Finds the if statements that a kernel's reuse of scratch space would break. */
#ifndef DRIVER_DEV_SCRATCH_H
#define DRIVER_DEV_SCRATCH_H

#include "base/error.h"
#include "dof/program.h"

/* Fails if a clause keeps a pointer into scratch across an if. Takes illumos's numbers. */
int scratch_check_program(const struct dof_program *program, struct error *error);

#endif
