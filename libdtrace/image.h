/* Reads an image that is to be run. */
#ifndef LIBDTRACE_IMAGE_H
#define LIBDTRACE_IMAGE_H

#include "base/error.h"
#include "dof/program.h"

/* As dof_read, but it also refuses what only the consumer would stumble on. */
struct dof_program *read_whole_image(const void *image, size_t size, struct error *error);

#endif
