/* Takes the CPUs' full buffers from the kernel, and gives what they hold to the core. */
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.h"
#include "driver/bpf/bpf.h"
#include "driver/core.h"

/*
 * A firing that has been preempted may take any time to end. Its buffers then wait for a later
 * look.
 */
#define PATIENCE (NANOSECONDS_PER_SECOND / 50)
#define LAST_PATIENCE (5 * NANOSECONDS_PER_SECOND)
enum { SPINS_BEFORE_SLEEP = 200, NAP_MICROSECONDS = 50 };

static size_t claim_count(const struct bpf *bpf)
{
	return (bpf->settings.cpu_count + 1) * bpf->settings.workspaces_per_cpu;
}

static uint64_t read_claim(const struct bpf *bpf, size_t index)
{
	const uint64_t per_cpu = bpf->settings.workspaces_per_cpu;

	return SHARED_LOAD(bpf->control->cpus[index / per_cpu].claims[index % per_cpu]);
}

static bool handover_init(struct bpf *bpf, struct handover *handover)
{
	handover->states = arena_array(&bpf->arena, bpf->settings.cpu_count, sizeof(uint64_t));
	handover->claims = arena_array(&bpf->arena, claim_count(bpf), sizeof(uint64_t));
	return handover->states && handover->claims;
}

bool snapshots_init(struct bpf *bpf)
{
	bpf->counters_seen =
		arena_array(&bpf->arena, bpf->settings.cpu_count + 1, sizeof(*bpf->counters_seen));
	return bpf->counters_seen && handover_init(bpf, &bpf->records) &&
	       handover_init(bpf, &bpf->tallies);
}

static void note_firings(const struct bpf *bpf, struct handover *handover)
{
	for (size_t i = 0; i < claim_count(bpf); i++)
		handover->claims[i] = read_claim(bpf, i);
}

static bool have_firings_ended(const struct bpf *bpf, const struct handover *handover,
			       uint64_t patience)
{
	const uint64_t deadline = read_clock(CLOCK_MONOTONIC) + patience;

	for (size_t i = 0, looks = 0; i < claim_count(bpf); i++) {
		while (handover->claims[i] % 2 && read_claim(bpf, i) == handover->claims[i]) {
			if (read_clock(CLOCK_MONOTONIC) > deadline)
				return false;
			if (++looks > SPINS_BEFORE_SLEEP)
				usleep(NAP_MICROSECONDS);
		}
	}
	return true;
}

void await_firings(struct bpf *bpf)
{
	note_firings(bpf, &bpf->records);
	have_firings_ended(bpf, &bpf->records, LAST_PATIENCE);
}

/* What a kind of buffer does to be handed over. */
struct exchange {
	/*
	 * Swaps in a CPU's other buffer if this one is not empty, and returns the old state, or 0.
	 */
	uint64_t (*swap)(struct cpu_state *state);
	/* False when memory runs out. */
	bool (*read)(struct bpf *bpf, uint32_t cpu, uint64_t state);
};

/* False if memory ran out. Nothing is lost, as the rest stays pending. */
static bool finish_handover(struct bpf *bpf, struct handover *handover, struct exchange exchange)
{
	if (!handover->is_pending ||
	    (!bpf->is_disabled && !have_firings_ended(bpf, handover, PATIENCE)))
		return true;
	for (uint32_t cpu = 0; cpu < bpf->settings.cpu_count; cpu++) {
		if (handover->states[cpu] && !exchange.read(bpf, cpu, handover->states[cpu]))
			return false;
		handover->states[cpu] = 0;
	}
	handover->is_pending = false;
	return true;
}

static bool hand_over(struct bpf *bpf, struct handover *handover, struct exchange exchange)
{
	if (!finish_handover(bpf, handover, exchange))
		return false;
	if (handover->is_pending)
		return true;
	for (uint32_t cpu = 0; cpu < bpf->settings.cpu_count; cpu++) {
		handover->states[cpu] = exchange.swap(&bpf->control->cpus[cpu]);
		handover->is_pending |= handover->states[cpu] != 0;
	}
	if (handover->is_pending)
		note_firings(bpf, handover);
	return finish_handover(bpf, handover, exchange);
}

/* ---- Records ---- */

static bool read_lap(struct bpf *bpf, uint32_t cpu, uint64_t lap, uint64_t size,
		     uint64_t overwritten)
{
	const uint64_t entry = 2 * (uint64_t)cpu + lap % 2;
	char *bytes = size ? map_view(bpf->maps[MAP_RECORDS],
				      entry * entry_size(bpf->settings.buffer_size), size)
			   : NULL;

	if (!bytes)
		return size == 0;
	if (bpf->settings.trail)
		echo_take(bpf->driver, bytes, size);
	else
		records_take(bpf->driver, cpu, bytes, size, overwritten);
	munmap(bytes, size);
	return true;
}

/* In illumos's ring, this lap would have overwritten the start of the last. */
static bool read_records(struct bpf *bpf, uint32_t cpu, uint64_t state)
{
	const uint64_t lap = state >> LAP_SHIFT, size = (uint32_t)state;
	struct cpu_state *shared = &bpf->control->cpus[cpu];

	if (!read_lap(bpf, cpu, lap + 1, shared->previous_lap_sizes[lap % 2], size))
		return false;
	memset(shared->previous_lap_sizes, 0, sizeof(shared->previous_lap_sizes));
	return read_lap(bpf, cpu, lap, size, 0);
}

/* Only the tracer changes the lap, but for a ring, which is read once tracing has stopped. */
static uint64_t swap_records(struct cpu_state *state)
{
	const uint64_t seen = SHARED_LOAD(state->records);

	return (uint32_t)seen
		       ? __atomic_exchange_n(&state->records, ring_next_lap(seen), __ATOMIC_SEQ_CST)
		       : 0;
}

static uint64_t newly_counted(struct bpf *bpf, uint32_t cpu, enum counter counter)
{
	return count_since(&bpf->control->cpus[cpu].counters[counter],
			   &bpf->counters_seen[cpu][counter]);
}

bool bpf_gather_records(void *self)
{
	struct bpf *bpf = self;

	hand_over(bpf, &bpf->records, (struct exchange){ swap_records, read_records });
	for (uint32_t cpu = 0; cpu <= bpf->settings.cpu_count; cpu++) {
		const uint64_t drops = newly_counted(bpf, cpu, COUNT_DROPS);

		if (bpf->settings.trail)
			recorder_lose(&bpf->driver->recorder, drops);
		else
			records_count(&bpf->driver->run, cpu, drops,
				      newly_counted(bpf, cpu, COUNT_ERRORS));
	}
	return !bpf->records.is_pending;
}

bool bpf_has_records(const void *self)
{
	const struct bpf *bpf = self;

	for (uint32_t cpu = 0; cpu < bpf->settings.cpu_count; cpu++)
		if ((uint32_t)SHARED_LOAD(bpf->control->cpus[cpu].records))
			return true;
	return bpf->records.is_pending;
}

/* ---- Aggregations ---- */

static uint64_t swap_tallies(struct cpu_state *state)
{
	const uint64_t seen = SHARED_LOAD(state->tallies);
	const uint64_t other = (~seen >> TALLIES_HALF_SHIFT) << TALLIES_HALF_SHIFT;

	return (uint32_t)seen ? __atomic_exchange_n(&state->tallies, other, __ATOMIC_SEQ_CST) : 0;
}

static bool read_tallies(struct bpf *bpf, uint32_t cpu, uint64_t state)
{
	const struct settings *settings = &bpf->settings;
	const uint64_t entry = 2 * (uint64_t)cpu + (state >> TALLIES_HALF_SHIFT);
	const uint64_t size = settings->tallies + (uint32_t)state;
	char *bytes =
		map_view(bpf->maps[MAP_TALLIES], entry * entry_size(settings->tallies_size), size);

	if (!bytes)
		return false;
	tallies_take(&bpf->driver->run, bytes + settings->tallies, (uint32_t)state);
	memset(bytes, 0, settings->tallies);
	munmap(bytes, size);
	return true;
}

bool bpf_gather_tallies(void *self)
{
	struct bpf *bpf = self;

	for (uint32_t cpu = 0; cpu < bpf->settings.cpu_count; cpu++)
		bpf->driver->run.tallies.drops += newly_counted(bpf, cpu, COUNT_AGGREGATION_DROPS);
	return hand_over(bpf, &bpf->tallies, (struct exchange){ swap_tallies, read_tallies });
}

void bpf_add_counters(const void *self, uint64_t *totals)
{
	const struct bpf *bpf = self;

	for (uint32_t cpu = 0; cpu < bpf->settings.cpu_count; cpu++)
		for (int counter = 0; counter < COUNTER_COUNT; counter++)
			totals[counter] += SHARED_LOAD(bpf->control->cpus[cpu].counters[counter]);
}
