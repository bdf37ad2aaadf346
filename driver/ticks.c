/* Fires probes in the tracer, and keeps the schedule of ticks, on either clock. */
#include "driver/core.h"

uint32_t fire_own_probe(struct driver *driver, const struct probe *probe)
{
	const struct run *run = &driver->run;
	const struct timebase *timebase = driver_timebase(driver);
	const bool is_bound = run->memory.image->only_cpu != IMAGE_ANY_CPU;
	struct own_firing own = {
		.firing = { .image = run->memory.image,
			    .segment = run->memory.segment,
			    .slot = run->own_slot,
			    .host = timebase->host,
			    .entry = probe->entry },
		.driver = driver,
		.cpu = is_bound ? run->home_cpu : timebase->current_cpu() % run->cpu_count,
	};

	runtime_fire(&own.firing);
	return own.cpu;
}

void ticks_start(struct ticks *ticks, uint64_t now)
{
	VECTOR_EACH (tick, ticks)
		tick->due = now + tick->probe->data;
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
	tick->due += tick->probe->data;
	driver->ticks.fired++;
}
