/*
 * Time, and the probes that fire in the tracer itself. The simulator has a virtual clock; every
 * other engine has the real one.
 */
#ifndef DRIVER_TIMEBASE_H
#define DRIVER_TIMEBASE_H

#include <pthread.h>

#include "base/clock.h"
#include "base/vector.h"
#include "driver/engine.h"

struct own_firing {
	struct firing firing;
	struct driver *driver;
	uint32_t cpu;
};

struct timebase {
	const struct host *host; /* its firings are struct own_firing */
	uint64_t (*now)(const struct driver *driver);
	uint32_t (*cpu_count)(const struct driver *driver);
	uint64_t (*random_seed)(const struct driver *driver);
	/* Optional. Called when the clauses are in place, before BEGIN. */
	int (*prepare)(struct driver *driver);
	/* Fires a probe in the tracer, and leaves in own the CPU that it fired on. */
	void (*fire)(struct own_firing *own, const struct probe *probe);
	/* Optional. Ticks fire only between these two; stop may come without start. */
	int (*start)(struct driver *driver);
	void (*stop)(struct driver *driver);
	int (*wait)(struct driver *driver, struct driver_wait *wait);
};

extern const struct timebase real_timebase;
extern const struct timebase virtual_timebase;

/* Ready for runtime_fire, on the CPU that has what belongs to none. */
struct own_firing own_firing_for(struct driver *driver, const struct probe *probe);
/* Fires a probe in the tracer, if it is enabled, and returns the CPU. One thread at a time. */
uint32_t fire_own_probe(struct driver *driver, const struct probe *probe);

struct tick {
	const struct probe *probe;
	uint64_t due;
};

/* Of ticks that are due together, the one that was enabled first fires first. */
struct ticks {
	struct tick *items;
	size_t count;
	size_t capacity;
};

void ticks_start(struct ticks *ticks, uint64_t now);
/* NULL if there are none. */
struct tick *ticks_next(const struct ticks *ticks);
void tick_fire(struct driver *driver, struct tick *tick);

/* The thread that fires ticks in real time. */
struct realtime {
	bool is_running;
	pthread_t thread;
	int stop_descriptor; /* eventfds: to the thread, and from it */
	int wake_descriptor;
};

#endif
