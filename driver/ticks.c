/* Fires probes in the tracer, and keeps the schedule of ticks, on either clock. */
#include "driver/core.h"

struct own_firing own_firing_for(struct driver *driver, const struct probe *probe)
{
	const struct run *run = &driver->run;

	return (struct own_firing){
		.firing = { .image = run->memory.image,
			    .segment = run->memory.segment,
			    .slot = run->own_slot,
			    .host = driver_timebase(driver)->host,
			    .entry = probe->entry },
		.driver = driver,
		.cpu = run->home_cpu,
	};
}

uint32_t fire_own_probe(struct driver *driver, const struct probe *probe)
{
	struct own_firing own = own_firing_for(driver, probe);

	if (driver->run.kernel)
		driver->run.kernel->fire(driver->run.kernel_self, probe);
	else if (driver->run.witness)
		echo_own_probe(driver, probe);
	else
		driver_timebase(driver)->fire(&own, probe);
	return own.cpu;
}

/* Simulated time may come close to the end of its range. */
static void schedule(struct tick *tick, uint64_t from)
{
	tick->due = from + min_u64(tick->probe->data, UINT64_MAX - from);
}

void ticks_start(struct ticks *ticks, uint64_t now)
{
	VECTOR_EACH (tick, ticks)
		schedule(tick, now);
}

struct tick *ticks_next(const struct ticks *ticks)
{
	struct tick *next = NULL;

	for (size_t i = 0; i < ticks->count; i++)
		if (!next || ticks->items[i].due < next->due)
			next = &ticks->items[i];
	return next;
}

void tick_fire(struct driver *driver, struct tick *tick)
{
	fire_own_probe(driver, tick->probe);
	schedule(tick, tick->due);
}
