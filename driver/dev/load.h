/* Gives a program to a kernel, in the form that its loader wants. */
#ifndef DRIVER_DEV_LOAD_H
#define DRIVER_DEV_LOAD_H

#include "driver/dev/device.h"

/* Rewrites the program, whose $target must be bound. Returns the number of probes matched. */
int load_program(const struct device *device, struct dof_program *program, struct error *error);
/* Refuses a provider whose probes this device cannot create. */
int load_check_provider(const char *provider, struct error *error);

#endif
