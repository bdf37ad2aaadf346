/* The life of a run, from GO to STOP. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.h"
#include "driver/core.h"
#include "driver/registry.h"
#include "driver/shared_memory.h"

uint32_t run_slot_count(const struct run *run)
{
	if (run->kernel)
		return 0;
	return 1 + (uint32_t)min_u64(SHARED_LOAD(run->memory.segment->slots_used),
				     run->memory.image->slot_count);
}

struct slot *run_slot(const struct run *run, uint32_t number)
{
	if (number == 0)
		return run->own_slot;
	return runtime_slot(run->memory.image, run->memory.segment, number - 1);
}

static int build_image(struct driver *driver)
{
	struct engine_memory *memory = &driver->run.memory;
	struct builder *builder = &driver->run.builder;
	struct image *image =
		shared_memory_map("dtrace-program", IMAGE_SIZE_MAX, F_SEAL_FUTURE_WRITE,
				  &memory->image_descriptor, &driver->error);

	if (!image)
		return -1;
	memory->image = image;
	memory->image_size = IMAGE_SIZE_MAX;
	*builder = (struct builder){ .image = image,
				     .options = &driver->options,
				     .error = &driver->error,
				     .threads_use_cells = driver->engine == ENGINE_BPF };
	image->size = sizeof(*image);
	image->random_seed = driver_timebase(driver)->random_seed(driver);
	image->zone_name = builder_string(builder, "global");
	VECTOR_EACH (clause, &driver->enablings.clauses)
		if (!(clause->image = clause_build(builder, clause->source)))
			return -1;
	return image->zone_name ? 0 : -1;
}

/* A full fill buffer must still take the records of END. */
static int reserve_for_end(struct driver *driver)
{
	struct image *image = driver->run.builder.image;
	uint64_t reserve = 0;

	if (image->policy != DTRACEOPT_BUFPOLICY_FILL)
		return 0;
	VECTOR_EACH (enabling, &driver->enablings.list)
		if (enabling->probe->id == PROBE_END)
			reserve += align_up(
				enabling_clause(&driver->enablings, enabling)->image->record_size,
				sizeof(uint64_t));
	if (reserve > image->buffer_size)
		return error_set(&driver->error, ENOSPC,
				 "END records %" PRIu64 " bytes, more than the fill buffer holds",
				 reserve);
	image->end_reserve = (uint32_t)reserve;
	return 0;
}

static int map_segment(struct driver *driver)
{
	struct run *run = &driver->run;
	struct engine_memory *memory = &run->memory;
	const struct image *image = memory->image;

	memory->segment = shared_memory_map("dtrace-state", memory->segment_size, 0,
					    &memory->segment_descriptor, &driver->error);
	if (!memory->segment)
		return -1;

	void *slot = mmap(NULL, image->slot_size, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (slot == MAP_FAILED)
		return error_from_errno(&driver->error, "cannot reserve the buffers");
	/* A huge page would make each sparse part of the slot cost 2 MB. */
	madvise(slot, image->slot_size, MADV_NOHUGEPAGE);
	run->own_slot = slot;
	return 0;
}

static int build_state(struct driver *driver)
{
	struct run *run = &driver->run;
	struct image *image = run->builder.image;
	const bool has_threads = driver->engine != ENGINE_BPF && !driver->sim.has_file &&
				 (driver->has_process || open_engine(driver));

	run->memory.segment_size = layout_plan(image, &driver->options, has_threads,
					       driver->recorder.path && !run->witness);
	if (!run->kernel && map_segment(driver) != 0)
		return -1;
	run->home_cpu = image->only_cpu == IMAGE_ANY_CPU ? 0 : (uint32_t)image->only_cpu;
	if (!records_init(run) || !tallies_init(run))
		return error_no_memory(&driver->error);
	return reserve_for_end(driver);
}

/* Events say when profile-N fires, and those of a recording when tick-N does too. */
static bool needs_timer(const struct driver *driver, const struct probe *probe)
{
	if (probe->provider != &profile_provider ||
	    (driver->sim.header.is_recording && !driver->run.witness))
		return false;
	return probe_is_tick(probe) || (driver->engine == ENGINE_SIM && !driver->sim.has_file);
}

/* Leaves in the list the probes that are the engine's to fire. */
static int take_own_probes(struct driver *driver, struct probe_list *probes)
{
	size_t kept = 0;

	VECTOR_EACH (item, probes) {
		const struct probe *probe = *item;
		const bool is_timer = needs_timer(driver, probe);

		/*
		 * The timer owns its list once it runs, and all ticks that clauses name exist by
		 * then.
		 */
		if (is_timer && driver->phase != PHASE_RUNNING &&
		    !vector_push(&driver->ticks, (struct tick){ probe, 0 }))
			return error_no_memory(&driver->error);
		if (!is_timer && probe->provider != &dtrace_provider)
			probes->items[kept++] = *item;
	}
	probes->count = kept;
	return 0;
}

/* Of the enablings from first on. The tracer's own probes say when they have fired. */
static void note_record_sizes(struct driver *driver, size_t first)
{
	const struct enablings *enablings = &driver->enablings;

	for (size_t i = first; i < enablings->published; i++) {
		const struct enabling *enabling = &enablings->list.items[i];

		if (enabling->probe->provider != &dtrace_provider &&
		    !needs_timer(driver, enabling->probe))
			driver->run.largest_record = (uint32_t)max_u64(
				driver->run.largest_record,
				enabling_clause(enablings, enabling)->image->record_size);
	}
}

static const struct kernel_runtime *kernel_of(const struct run *run)
{
	return run->kernel ? run->kernel : run->witness;
}

static int prepare_kernel(struct driver *driver)
{
	struct run *run = &driver->run;
	struct segment *segment =
		kernel_of(run)->prepare(run->kernel_self, run->memory.image, &driver->error);

	if (!segment)
		return -1;
	if (run->kernel) {
		run->memory.segment = segment;
	} else {
		driver->recorder.echo.kernel_activity = &segment->activity;
		driver->sim.header.is_recording = true;
	}
	return 0;
}

static int enable_new_probes(struct driver *driver)
{
	struct run *run = &driver->run;
	const struct engine *engine = open_engine(driver);
	struct probe_list fresh = { 0 };
	const size_t published = driver->enablings.published;
	int result = enablings_publish(&driver->enablings, &run->builder, &fresh);

	note_record_sizes(driver, published);
	if (result == 0)
		result = take_own_probes(driver, &fresh);
	run->builder.image->error_entry = probe_by_id(&driver->probes, PROBE_ERROR)->entry;
	run->has_engine_probes |= fresh.count > 0;
	if (result == 0 && driver->phase != PHASE_RUNNING && kernel_of(run))
		result = prepare_kernel(driver);
	if (result == 0 && engine)
		result = engine->enable(driver->engine_states[driver->engine], &run->memory,
					fresh.items, fresh.count, &driver->error);
	vector_free(&fresh);
	return result;
}

/* What can be refused without harm, so that the consumer may change an option and try again. */
static int prepare(struct driver *driver)
{
	struct options options = driver->options;

	driver->run.cpu_count = driver_timebase(driver)->cpu_count(driver);
	if (probes_populate(&driver->probes, &driver->error) != 0 ||
	    enablings_rematch(driver, false) < 0 || settle_engine(driver) != 0)
		return -1;

	const struct run *run = &driver->run;
	const struct capacity capacity = {
		run->cpu_count,
		kernel_of(run) ? kernel_of(run)->buffer_size_limit(run->cpu_count) : BUFFER_SIZE_MAX
	};

	if (options_settle(&options, driver->enablings.demands, capacity, &driver->error) != 0)
		return -1;
	driver->options = options;
	return 0;
}

int run_start(struct driver *driver, processorid_t *cpu)
{
	const struct timebase *timebase = driver_timebase(driver);
	uint32_t activity = ACTIVITY_WARMUP;

	if (driver->phase != PHASE_LOADING)
		return error_set(&driver->error, EBUSY, "tracing has already been started");
	if (prepare(driver) != 0)
		return -1;
	driver->phase = PHASE_FAILED;
	if (build_image(driver) != 0 || build_state(driver) != 0 || enable_new_probes(driver) != 0)
		return -1;
	if (recorder_start(driver) != 0 || (timebase->prepare && timebase->prepare(driver) != 0))
		return -1;

	struct segment *segment = driver->run.memory.segment;

	SHARED_STORE(segment->activity, activity);
	*cpu = (processorid_t)fire_own_probe(driver, probe_by_id(&driver->probes, PROBE_BEGIN));
	SHARED_SWAP(segment->activity, &activity, ACTIVITY_ACTIVE);
	ticks_start(&driver->ticks, timebase->now(driver));
	if (timebase->start && timebase->start(driver) != 0) {
		SHARED_STORE(segment->activity, ACTIVITY_STOPPED);
		return -1;
	}
	driver->phase = PHASE_RUNNING;
	return 0;
}

/*
 * END is to see each clause whole, and a thread may have been preempted in one. It may also have
 * been stopped there, so the wait has a limit.
 */
static void await_firings(const struct run *run)
{
	enum { POLL_NANOSECONDS = 100000 };
	const uint64_t deadline = read_clock(CLOCK_MONOTONIC) + NANOSECONDS_PER_SECOND;

	for (uint32_t i = 1, count = run_slot_count(run); i < count; i++)
		while (SHARED_LOAD(run_slot(run, i)->is_firing) &&
		       read_clock(CLOCK_MONOTONIC) < deadline)
			nanosleep(&(struct timespec){ .tv_nsec = POLL_NANOSECONDS }, NULL);
}

int run_stop(struct driver *driver, processorid_t *cpu)
{
	const struct timebase *timebase = driver_timebase(driver);
	const struct engine *engine = open_engine(driver);
	struct segment *segment = driver->run.memory.segment;

	if (driver->phase != PHASE_RUNNING)
		return error_set(&driver->error, EINVAL, "tracing is not under way");
	if (driver->run.witness)
		recorder_drain(driver, SIZE_MAX);
	runtime_begin_draining(driver->run.memory.image, segment);
	if (timebase->stop)
		timebase->stop(driver);
	await_firings(&driver->run);
	if (engine)
		engine->disable(driver->engine_states[driver->engine]);
	recorder_drain(driver, SIZE_MAX);
	SHARED_STORE(segment->activity, ACTIVITY_COOLDOWN);
	*cpu = (processorid_t)fire_own_probe(driver, probe_by_id(&driver->probes, PROBE_END));
	SHARED_STORE(segment->activity, ACTIVITY_STOPPED);
	driver->phase = PHASE_STOPPED;
	records_gather(driver);
	recorder_finish(driver);
	return 0;
}

int run_rematch(struct driver *driver)
{
	if (driver->phase != PHASE_LOADING && driver->phase != PHASE_RUNNING)
		return 0;

	const int count = enablings_rematch(driver, true);

	if (count > 0 && driver->phase == PHASE_RUNNING && enable_new_probes(driver) != 0)
		return -1;
	return count;
}

void run_status(const struct run *run, dtrace_status_t *status)
{
	uint64_t totals[COUNTER_COUNT] = { 0 };

	if (run->kernel)
		run->kernel->add_counters(run->kernel_self, totals);
	for (uint32_t i = 0, count = run_slot_count(run); i < count; i++)
		for (int counter = 0; counter < COUNTER_COUNT; counter++)
			totals[counter] += SHARED_LOAD(run_slot(run, i)->counters[counter]);
	*status = (dtrace_status_t){
		.dtst_dyndrops = totals[COUNT_DYNAMIC_DROPS],
		.dtst_specdrops = totals[COUNT_SPECULATIVE_DROPS],
		.dtst_specdrops_busy = totals[COUNT_SPECULATIONS_BUSY],
		.dtst_specdrops_unavail = totals[COUNT_SPECULATIONS_UNAVAILABLE],
		.dtst_errors = totals[COUNT_ERRORS],
		.dtst_filled = totals[COUNT_FILLED],
		.dtst_dblerrors = totals[COUNT_DOUBLE_ERRORS],
		.dtst_exiting =
			(char)(SHARED_LOAD(run->memory.segment->activity) == ACTIVITY_DRAINING),
	};
}

static bool is_ending(const struct run *run)
{
	dtrace_status_t status;

	if (run->memory.image->policy != DTRACEOPT_BUFPOLICY_FILL)
		return SHARED_LOAD(run->memory.segment->activity) == ACTIVITY_DRAINING;
	run_status(run, &status);
	return status.dtst_exiting || status.dtst_filled;
}

uint32_t run_wake_reasons(struct driver *driver, uint32_t wanted)
{
	const struct run *run = &driver->run;
	uint32_t reasons =
		!echo_holds_events(driver) && driver->events.count > 0 ? DRIVER_WAKE_EVENT : 0;

	if (driver->phase == PHASE_RUNNING && is_ending(run))
		reasons |= DRIVER_WAKE_STATUS;
	if ((wanted & DRIVER_WAKE_DATA) && run_can_snapshot(driver) && records_are_waiting(run))
		reasons |= DRIVER_WAKE_DATA;
	return reasons & wanted;
}

bool run_can_snapshot(const struct driver *driver)
{
	return driver->phase == PHASE_STOPPED ||
	       (driver->phase == PHASE_RUNNING &&
		driver->run.memory.image->policy == DTRACEOPT_BUFPOLICY_SWITCH);
}

bool run_complete_stacks(const struct run *run, const struct image_action *first,
			 const struct image_action *end, enum action_role role, char *record)
{
	bool are_whole = true;

	if (!run->kernel || !run->memory.image->takes_user_addresses)
		return true;
	for (const struct image_action *action = first; action < end; action++)
		if (action->role == role &&
		    (action->kind == DTRACEACT_USTACK || action->kind == DTRACEACT_JSTACK))
			are_whole &= run->kernel->complete_stack(
				run->kernel_self, (uint64_t *)(record + action->offset) + 1,
				DTRACE_USTACK_NFRAMES(action->argument));
	return are_whole;
}

void run_free(struct run *run)
{
	const struct engine_memory *memory = &run->memory;

	records_free(run);
	tallies_free(run);
	if (run->own_slot)
		munmap(run->own_slot, memory->image->slot_size);
	if (!run->kernel)
		shared_memory_unmap(memory->segment, memory->segment_size,
				    memory->segment_descriptor);
	shared_memory_unmap(run->builder.image, memory->image_size, memory->image_descriptor);
	builder_free(&run->builder);
}
