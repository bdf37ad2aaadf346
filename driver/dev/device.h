/* An open DTrace device, which takes our requests and structs whatever its dialect. */
#ifndef DRIVER_DEV_DEVICE_H
#define DRIVER_DEV_DEVICE_H

#include "driver/dev/dialect.h"
#include "driver/options.h"

struct device {
	int descriptor;
	const struct dialect *dialect; /* NULL while it is closed */
	bool has_option[DTRACEOPT_MAX];
};

/* Finds the dialect if that is NULL. A failure is ENODEV or ENOMEM, and leaves it closed. */
int device_open(struct device *device, const char *path, const struct dialect *dialect,
		struct error *error);
void device_close(struct device *device);

/* Sends a DTRACEIOC_* request. ENABLE returns its count of matches, and the others 0. */
int device_request(const struct device *device, int request, void *argument, struct error *error);
/* The kernel's options under our numbers. Those that it lacks are DTRACEOPT_UNSET. */
int device_options(struct device *device, struct options *options, struct error *error);

#endif
