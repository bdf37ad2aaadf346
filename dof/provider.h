/* The providers that an image declares, as the structs of <dtrace/dof.h>. */
#ifndef DOF_PROVIDER_H
#define DOF_PROVIDER_H

#include <dtrace/dof.h>

#include "base/arena.h"
#include "base/buffer.h"
#include "base/error.h"

/*
 * Fills dof from an image that nobody vouches for, with all its memory in arena. Fails with EINVAL
 * and a message that names the section, or ENOMEM.
 */
int dof_read_providers(dtrace_dof_t *dof, struct arena *arena, const void *bytes, size_t size,
		       struct error *error);

/* Fills an empty buffer. Fails with EINVAL if DOF cannot hold the providers, E2BIG or ENOMEM. */
int dof_write_providers(struct buffer *image, const dtrace_dof_t *dof, struct error *error);

/* What reading and writing both ask of a probe. */
int dof_check_mapping(const dtrace_dof_probe_t *probe, struct error *error);

#endif
