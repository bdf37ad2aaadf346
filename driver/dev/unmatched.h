/* The descriptions that a kernel has no probes for, which are kept for the run's account. */
#ifndef DRIVER_DEV_UNMATCHED_H
#define DRIVER_DEV_UNMATCHED_H

#include "driver/dev/device.h"
#include "driver/engine.h"

typedef VECTOR(dtrace_probedesc_t) description_vector;

/* Adds those of a program that has just been loaded. False when memory runs out. */
bool unmatched_note(description_vector *unmatched, const struct device *device,
		    const struct dof_program *program);
/* Posts a shortfall for each that still matches nothing. */
void unmatched_report(const description_vector *unmatched, const struct device *device,
		      struct driver *driver);

#endif
