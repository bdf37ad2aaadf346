/* The providers and engines that this build has. */
#ifndef DRIVER_REGISTRY_H
#define DRIVER_REGISTRY_H

#include "driver/engine.h"

/* In the order that gives probes their ids. */
extern const struct provider *const providers[];
extern const size_t provider_count;

/*
 * Their probes take time to find, so they are asked only when no other has a match. NULL ends it.
 */
extern const struct provider *const kernel_providers[];

struct engine_entry {
	const char *name;
	const struct engine *engine; /* NULL where only the probes that the core fires can run */
	bool (*is_permitted)(void);  /* only for one that needs privilege */
	/* Likewise: why it cannot run here even with privilege, as a clause; or NULL. */
	const char *(*find_obstacle)(void);
};

extern const struct engine_entry engines[ENGINE_KIND_COUNT];

#endif
