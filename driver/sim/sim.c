/*
 * The simulator's clock. It moves only while the consumer waits, from one event or tick to the
 * next. Nothing depends on the host, so a script gives the same output each time.
 */
#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "driver/core.h"

/* With no events, a run that has not called exit() ends at the first of these. */
#define TIME_LIMIT (NANOSECONDS_PER_SECOND * 60 * 60 * 24)
enum { TICK_LIMIT = 1000000 };

/* After this long with no firing, the consumer has nothing left to wake for. */
#define IDLE_LIMIT (NANOSECONDS_PER_SECOND * 4)
/* The consumer gets a turn at least this often, if only to notice a signal. */
enum { BATCH_MAX = 4096 };

static uint64_t now(const struct driver *driver)
{
	return driver->sim.time;
}

static uint32_t cpu_count(const struct driver *driver)
{
	return driver->sim.last_cpu + 1;
}

static uint64_t random_seed(const struct driver *driver)
{
	return driver->sim.header.seed;
}

/* Beside events, it has a pid that Linux never gives out, so that /pid != $pid/ passes them all. */
struct identity sim_identity(const struct sim *sim)
{
	enum { PID_MAX_LIMIT = 1 << 22 };
	struct identity identity = sim->header.identity;

	if (!identity.ids[IDENTITY_PID]) {
		identity.ids[IDENTITY_PID] = sim->has_file ? PID_MAX_LIMIT : 1;
		identity.ids[IDENTITY_PGID] = identity.ids[IDENTITY_SID] =
			identity.ids[IDENTITY_PID];
	}
	return identity;
}

static const struct trail *trail_in(const struct buffer *buffer)
{
	return buffer->size > 0 ? (const struct trail *)buffer->bytes : NULL;
}

static void end_run(struct driver *driver)
{
	if (driver->run.memory.segment->activity == ACTIVITY_ACTIVE)
		driver->run.memory.segment->activity = ACTIVITY_DRAINING;
}

static void abandon(struct driver *driver, int cause)
{
	driver_tell(driver, DRIVER_FAILURE, "the simulation cannot go on: %s", strerror(cause));
	end_run(driver);
}

/* As on a live engine, only copyin() reaches what a process's own arguments point at. */
static struct argument_window window_of(const struct trail *event)
{
	struct trail_walk walk = trail_walk(event, event ? event->size : 0);

	if (!trail_find(&walk, TRAIL_WINDOW, 0, EVENT_WINDOW_ADDRESS))
		return (struct argument_window){ 0 };
	return (struct argument_window){ EVENT_WINDOW_ADDRESS, walk.data, walk.item.size };
}

/* event may be NULL. */
static void fire_event(struct own_firing *own, const struct probe *probe, const struct trail *event)
{
	struct driver *driver = own->driver;
	struct sim *sim = &driver->sim;
	const struct argument_window window = window_of(event);
	const bool is_own = probe->provider == &dtrace_provider || probe_is_tick(probe);

	if (event && (!is_own || driver->run.memory.image->only_cpu == IMAGE_ANY_CPU))
		own->cpu = event->cpu;
	if ((event && !sim_remember_process(sim, event)) ||
	    !sim_switch(driver, event ? event->thread : 0, own->cpu)) {
		abandon(driver, ENOMEM);
		return;
	}
	sim->current = event;
	sim->read_position = 0;
	own->firing.window = &window;
	own->firing.may_be_kernels = event != NULL;
	own->firing.clauses_run = sim->clauses_run;
	runtime_fire(&own->firing);
	own->firing.window = NULL;
	sim->needs_consumer |= own->firing.needs_consumer;
	sim->current = NULL;
	sim->idle_since = sim->time;
	sim->cpu = own->cpu;
	/* In a recording proc:::exit may follow, and no later thread has the same identity. */
	if (!sim->header.is_recording && probe->provider == &proc_provider &&
	    strcmp(probe->fields[PROBE_NAME], "lwp-exit") == 0)
		sim_forget_thread(driver);
}

bool sim_fire_trail(struct driver *driver, const struct trail *trail)
{
	const struct probe *probe = probe_by_id(&driver->probes, trail->probe_id);
	struct own_firing own = own_firing_for(driver, probe);

	own.firing.host = &sim_host;
	driver->sim.time = trail->timestamp;
	fire_event(&own, probe, trail);
	return own.firing.needs_consumer;
}

/* BEGIN, END and the ticks of the virtual clock. */
static void fire_own(struct own_firing *own, const struct probe *probe)
{
	struct sim *sim = &own->driver->sim;
	const struct trail *event = NULL;

	if (probe->id == PROBE_BEGIN)
		event = trail_in(&sim->begin);
	if (probe->id == PROBE_END && (event = trail_in(&sim->end)))
		sim->time = max_u64(sim->time, event->timestamp);
	fire_event(own, probe, event);
}

static int prepare(struct driver *driver)
{
	struct sim *sim = &driver->sim;

	sim->clauses_run = arena_alloc(&sim->arena, driver->enablings.list.count + 1);
	return sim->clauses_run ? sim_check_recording(driver) : error_no_memory(&driver->error);
}

static void fire_next_event(struct driver *driver)
{
	struct sim *sim = &driver->sim;
	const struct trail *event = trail_in(&sim->next);
	const struct probe *probe = probe_by_id(&driver->probes, event->probe_id);
	struct own_firing own = own_firing_for(driver, probe);

	sim->ticks_in_a_row = 0;
	if (probe->id != PROBE_END)
		fire_event(&own, probe, event);
	if (spool_take(&sim->spool, &sim->next) < 0)
		abandon(driver, errno);
}

/* Ends the run, as exit() would, if nothing is left to fire or the ticks have gone on too long. */
static void end_if_over(struct driver *driver, const struct tick *tick)
{
	const struct sim *sim = &driver->sim;

	if (sim->has_file ? !trail_in(&sim->next) : !tick) {
		end_run(driver);
	} else if (sim->has_file && sim->ticks_in_a_row >= TICK_LIMIT) {
		driver_tell(
			driver, DRIVER_FAILURE,
			"the events leave a gap of more than %d ticks before timestamp %" PRIu64,
			TICK_LIMIT, trail_in(&sim->next)->timestamp);
		end_run(driver);
	} else if (!sim->has_file &&
		   (tick->due > TIME_LIMIT || sim->ticks_in_a_row >= TICK_LIMIT)) {
		driver_tell(
			driver, DRIVER_SHORTFALL,
			"the simulation reached its limit of one day or %d ticks without exit()",
			TICK_LIMIT);
		end_run(driver);
	}
}

static bool is_active(const struct driver *driver)
{
	return driver->phase == PHASE_RUNNING &&
	       driver->run.memory.segment->activity == ACTIVITY_ACTIVE;
}

/*
 * Records gather in batches, for speed. A batch ends before the buffer is half full, when a record
 * must see the aggregations as they now are, and before time alone would lose the order of two.
 */
static bool must_drain(const struct driver *driver, const struct trail *event)
{
	const struct sim *sim = &driver->sim;

	return !event || sim->needs_consumer ||
	       (event->timestamp == sim->time && event->cpu != sim->cpu) ||
	       driver->run.own_slot->ring.charged > driver->run.memory.image->buffer_size / 4;
}

static bool tallies_are_filling(const struct run *run)
{
	const struct slot *slot = run->own_slot;

	return slot->generation == slot->next_generation &&
	       slot->tables[slot->generation % 2].charged > run->memory.image->aggregation_size / 2;
}

static uint32_t reasons_to_wake(struct driver *driver, uint32_t wanted, const struct trail *event)
{
	const bool is_filling = driver->sim.has_file && tallies_are_filling(&driver->run);

	if (is_active(driver) && !must_drain(driver, event))
		wanted &= ~(uint32_t)DRIVER_WAKE_DATA;
	return run_wake_reasons(driver, wanted) |
	       (is_filling ? wanted & DRIVER_WAKE_AGGREGATIONS : 0);
}

/* Moves the clock to the deadline; or, across a long quiet gap, to the next firing at once. */
static void sleep_until(struct sim *sim, uint64_t deadline, uint64_t next)
{
	if (deadline != UINT64_MAX)
		sim->time = max_u64(
			sim->time,
			sim->has_file && deadline - sim->idle_since > IDLE_LIMIT ? next : deadline);
}

static int wait_for(struct driver *driver, struct driver_wait *wait)
{
	struct sim *sim = &driver->sim;
	/* Near the end of time, the consumer's sum may have wrapped. */
	const uint64_t deadline = wait->deadline < sim->time ? UINT64_MAX : wait->deadline;

	if (driver->phase != PHASE_RUNNING)
		return error_set(&driver->error, EINVAL, "tracing is not under way");
	for (int fired = 0; fired < BATCH_MAX; fired++) {
		struct tick *tick = ticks_next(&driver->ticks);
		const struct trail *event = trail_in(&sim->next);
		const bool is_tick =
			tick &&
			(!event || (tick->due <= event->timestamp && tick->due < UINT64_MAX));
		const uint64_t next = is_tick ? tick->due : (event ? event->timestamp : deadline);

		if (is_active(driver))
			end_if_over(driver, tick);
		wait->reasons = reasons_to_wake(driver, wait->wanted, is_tick ? NULL : event);
		if (wait->reasons)
			break;
		if (!is_active(driver) || next > deadline) {
			sleep_until(sim, deadline, is_active(driver) ? next : deadline);
			break;
		}
		sim->time = next;
		sim->needs_consumer = false;
		sim->ticks_in_a_row++;
		if (is_tick)
			tick_fire(driver, tick);
		else
			fire_next_event(driver);
	}
	return 0;
}

bool sim_is_later_part(const struct enablings *enablings, size_t index)
{
	const struct dof_enabling *part = enablings->clauses.items[index].source;
	const struct dof_enabling *before = enablings->clauses.items[index - (index > 0)].source;

	return index > 0 && part->line == before->line &&
	       strcmp(part->probe.provider, before->probe.provider) == 0 &&
	       strcmp(part->probe.module, before->probe.module) == 0 &&
	       strcmp(part->probe.function, before->probe.function) == 0 &&
	       strcmp(part->probe.name, before->probe.name) == 0;
}

int sim_find_idle(struct driver *driver, struct driver_idle *idle)
{
	const struct enablings *enablings = &driver->enablings;
	struct sim *sim = &driver->sim;

	if (!sim->clauses_run)
		return error_set(&driver->error, ENOTSUP,
				 "only a run on the simulator tells which clauses fired");
	if (idle->next == 0) {
		sim->has_run = arena_array(&sim->arena, enablings->clauses.count, sizeof(bool));
		if (!sim->has_run)
			return error_no_memory(&driver->error);
		for (size_t i = 0; i < enablings->published; i++)
			sim->has_run[enablings->list.items[i].clause] |= sim->clauses_run[i + 1];
	}
	for (; sim->has_run && idle->next < enablings->clauses.count; idle->next++) {
		if (!sim->has_run[idle->next] && !sim_is_later_part(enablings, idle->next)) {
			idle->clause = enablings->clauses.items[idle->next++].source;
			return 0;
		}
	}
	return error_set(&driver->error, ESRCH, "no more clauses are idle");
}

void sim_free(struct sim *sim)
{
	spool_close(&sim->spool);
	buffer_free(&sim->next);
	buffer_free(&sim->begin);
	buffer_free(&sim->end);
	stash_free(&sim->threads);
	stash_free(&sim->cpus);
	arena_free(&sim->arena);
}

const struct timebase virtual_timebase = {
	.host = &sim_host,
	.now = now,
	.cpu_count = cpu_count,
	.random_seed = random_seed,
	.prepare = prepare,
	.fire = fire_own,
	.wait = wait_for,
};
