/*
 * Reads the perf rings in order of time, and charges each thread's CPU time to samples.
 *
 * Without privilege, the kernel drops a timer's tick if the thread is in the kernel. But it reports
 * every context switch, so we know how long the thread has been on each CPU, and thus when its
 * timer there was due. A tick that does not come was in the kernel. One that does come is charged
 * with all the time since the one before.
 */
#include <stdio.h>
#include <string.h>
#include <sys/sysmacros.h>

#include "base/clock.h"
#include "driver/user/supervisor/perf.h"

/* In nanoseconds. A record may appear a little after the time that it carries. */
#define RECORD_DELAY 100000
#define RECONCILIATION_INTERVAL 50000000
/* The records leave out part of each context switch, which matters only if there are many. */
#define SWITCHES_THAT_MATTER 32
/* Timers are made faster if more than one part in this many of ended threads' time had no tick. */
#define UNSAMPLED_SHARE 10
#define UNSAMPLED_PERIODS_MIN 8

/* Records as perf_event_open(2) lays them out, for the attributes that we ask for. */
struct sample_record {
	struct perf_event_header header;
	uint32_t pid, tid;
	uint64_t time;
	uint64_t id;
	uint64_t chain_length;
	uint64_t chain[]; /* followed by a saved_thread */
};

struct saved_thread {
	uint64_t abi; /* if it is PERF_SAMPLE_REGS_ABI_NONE, there are no registers */
	uint64_t registers[SAMPLED_REGISTER_COUNT];
	uint64_t stack_room;
	uint8_t stack[]; /* unless there is no room, followed by how much of it is filled */
};

struct map_record {
	struct perf_event_header header;
	uint32_t pid, tid;
	uint64_t start, size, offset;
	uint32_t major, minor;
	uint64_t inode, inode_generation;
	uint32_t protection, flags;
	char path[];
};

struct name_record {
	struct perf_event_header header;
	uint32_t pid, tid;
	char name[];
};

/* The end of every record that is not a sample. */
struct record_trailer {
	uint32_t pid, tid;
	uint64_t time;
	uint64_t id;
};

/* ---- Rings ---- */

static void copy_out(const struct perf_ring *ring, uint64_t position, void *to, size_t size)
{
	const struct perf_event_mmap_page *page = ring->page;
	const char *data = (const char *)page + page->data_offset;
	const uint64_t start = position % page->data_size;
	const size_t first = min_u64(size, page->data_size - start);

	memcpy(to, data + start, first);
	memcpy((char *)to + first, data, size - first);
}

static struct perf_event_header header_at(const struct perf_ring *ring, uint64_t position)
{
	struct perf_event_header header;

	copy_out(ring, position, &header, sizeof(header));
	return header;
}

/* A sample has these fields at its start. */
static struct record_trailer origin_at(const struct perf_ring *ring, uint64_t position)
{
	const struct perf_event_header header = header_at(ring, position);
	struct record_trailer origin;

	copy_out(ring,
		 position + (header.type == PERF_RECORD_SAMPLE ? sizeof(header)
							       : header.size - sizeof(origin)),
		 &origin, sizeof(origin));
	return origin;
}

static uint64_t head_of(const struct perf_ring *ring)
{
	return __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
}

/* Valid until the tail moves. */
static const void *next_record(struct perf *perf, const struct perf_ring *ring, size_t size)
{
	const struct perf_event_mmap_page *page = ring->page;
	const uint64_t start = page->data_tail % page->data_size;

	if (start + size <= page->data_size)
		return (const char *)page + page->data_offset + start;
	copy_out(ring, page->data_tail, perf->record, size);
	return perf->record;
}

static struct perf_ring *earliest_ring(const struct perf *perf)
{
	struct perf_ring *earliest = NULL;
	uint64_t earliest_time = UINT64_MAX;

	VECTOR_EACH (ring, &perf->rings) {
		if (ring->page->data_tail == ring->end)
			continue;

		const uint64_t time = origin_at(ring, ring->page->data_tail).time;

		if (time <= earliest_time) {
			earliest = ring;
			earliest_time = time;
		}
	}
	return earliest;
}

/* ---- Code that has been replaced ---- */

static bool is_exec(struct perf_event_header header)
{
	return header.type == PERF_RECORD_COMM && (header.misc & PERF_RECORD_MISC_COMM_EXEC);
}

/* Generated code has no tables to be mistaken, and is often reported again as it is written. */
static void scan_ring(struct perf *perf, struct perf_ring *ring)
{
	const uint64_t head = head_of(ring);

	for (ring->scanned = max_u64(ring->scanned, ring->page->data_tail); ring->scanned < head;) {
		const struct perf_event_header header = header_at(ring, ring->scanned);
		struct map_record map = { .size = UINT64_MAX };

		if (header.type == PERF_RECORD_MMAP2)
			copy_out(ring, ring->scanned, &map, sizeof(map));
		if (map.inode || is_exec(header)) {
			const struct record_trailer origin = origin_at(ring, ring->scanned);

			(void)vector_push(
				&perf->replacements,
				(struct replacement){ (pid_t)origin.pid,
						      origin.time,
						      { map.start, map.start + map.size } });
		}
		ring->scanned += header.size;
	}
}

bool perf_was_replaced(struct perf *perf, pid_t pid, uint64_t address, uint64_t time)
{
	VECTOR_EACH (ring, &perf->rings)
		scan_ring(perf, ring);
	VECTOR_EACH (replacement, &perf->replacements)
		if (replacement->pid == pid && replacement->time > time &&
		    range_holds(replacement->code, address))
			return true;
	return false;
}

/* Those that are still unread will be found again. */
static void forget_replacements(struct perf *perf)
{
	if (perf->replacements.count == 0)
		return;
	perf->replacements.count = 0;
	VECTOR_EACH (ring, &perf->rings)
		ring->scanned = 0;
}

/* ---- Time ---- */

static struct task *live_task(const struct supervisor *supervisor, uint32_t tid)
{
	struct task *task = tid ? task_find(supervisor, (pid_t)tid) : NULL;

	return task && task->samples.since_tick && !task->is_exiting ? task : NULL;
}

static uint64_t *since_tick(const struct supervisor *supervisor, const struct task *task,
			    const struct perf_ring *ring, size_t rate)
{
	const size_t index = (size_t)(ring - supervisor->sampler.perf->rings.items);

	return &task->samples.since_tick[index * supervisor->sampler.rate_count + rate];
}

/* A sample of the thread on a CPU, from a while before the time that has been measured. */
static struct sample sample_before(const struct task *task, const struct perf_ring *ring,
				   uint64_t ago)
{
	return (struct sample){ .time = ring->since - ago,
				.cpu_time = task->samples.measured - ago +
					    (uint64_t)task->samples.clock_error,
				.cpu = ring->cpu };
}

/* A timer keeps only roughly in step with the records, so a tick has half a period to turn up. */
static void advance(struct supervisor *supervisor, struct perf_ring *ring, uint64_t until)
{
	struct task *task = live_task(supervisor, (uint32_t)ring->running);
	const uint64_t time = until - min_u64(until, ring->since);

	ring->since += time;
	if (!task)
		return;
	task->samples.measured += time;
	for (size_t rate = 0; rate < supervisor->sampler.rate_count; rate++) {
		const uint64_t period =
			perf_period(supervisor->sampler.perf, rate, task->samples.speedup);
		uint64_t *waited = since_tick(supervisor, task, ring, rate);

		for (*waited += time; *waited >= period + period / 2;) {
			*waited -= period;

			struct sample sample = sample_before(task, ring, min_u64(*waited, time));

			sample.marker = MARKER_KERNEL;
			sample.is_in_kernel = true;
			samples_charge_rate(supervisor, task, rate, period, &sample);
		}
	}
}

/* The scheduler has counted time that no record has shown. Some records may have been lost. */
static void make_up(struct supervisor *supervisor, struct task *task, uint64_t time)
{
	const uint32_t losses = supervisor->sampler.perf->losses;

	if (task->samples.losses_seen != losses)
		supervisor->sampler.lost_time += time;
	else
		samples_charge_marker(supervisor, task, time, MARKER_KERNEL);
	task->samples.losses_seen = losses;
	task->samples.switches = 0;
}

/*
 * A timer starts a whole period after its thread does, so threads that are short beside the period
 * have much of their time unsampled.
 */
static void consider_speed(struct supervisor *supervisor, const struct task *task)
{
	struct perf *perf = supervisor->sampler.perf;

	/* New threads take their periods from the events of these, which end with them. */
	perf->has_lost_root |= task->samples.is_root;
	perf->ended_time += task->samples.measured;
	if (perf->unsampled_time < UNSAMPLED_PERIODS_MIN * perf_period(perf, 0, perf->speedup))
		return;
	if (perf->unsampled_time * UNSAMPLED_SHARE > perf->ended_time)
		perf_speed_up(supervisor);
	perf->ended_time = perf->unsampled_time = 0;
}

void perf_settle(struct supervisor *supervisor, struct task *task)
{
	struct perf *perf = supervisor->sampler.perf;
	const struct sample in_kernel = { .marker = MARKER_KERNEL, .is_in_kernel = true };
	const struct sample unsampled = { .marker = MARKER_UNSAMPLED };

	for (size_t rate = 0; rate < supervisor->sampler.rate_count; rate++) {
		const uint64_t period = perf_period(perf, rate, task->samples.speedup);

		VECTOR_EACH (ring, &perf->rings) {
			const uint64_t waited = *since_tick(supervisor, task, ring, rate);

			samples_charge_rate(supervisor, task, rate, waited - waited % period,
					    &in_kernel);
			samples_charge_rate(supervisor, task, rate, waited % period, &unsampled);
			perf->unsampled_time += rate == 0 ? waited % period : 0;
		}
	}
	make_up(supervisor, task, samples_measure(task));
	consider_speed(supervisor, task);
}

/* ---- Records ---- */

/* False for a thread that has no user mode, or is a 32-bit one. */
static bool unpack_thread(const struct sample_record *record, struct thread_copy *copy)
{
	const struct saved_thread *saved = (const void *)(record->chain + record->chain_length);

	if (saved->abi != PERF_SAMPLE_REGS_ABI_64)
		return false;
	*copy = (struct thread_copy){ .stack = saved->stack, .stack_room = saved->stack_room };
	registers_from_sample(&copy->registers, saved->registers);
	if (saved->stack_room)
		memcpy(&copy->stack_size, saved->stack + saved->stack_room, sizeof(uint64_t));
	if (record->chain_length > 0 && record->chain[0] == (uint64_t)PERF_CONTEXT_USER) {
		copy->chain = record->chain + 1;
		copy->chain_length = record->chain_length - 1;
	}
	return true;
}

static void take_sample(struct supervisor *supervisor, const struct perf_ring *ring,
			const struct sample_record *record)
{
	const struct perf_source *source = table_get(&supervisor->sampler.perf->sources_by_id,
						     &record->id, sizeof(record->id));
	struct task *task = live_task(supervisor, record->tid);
	struct thread_copy copy;

	if (!source || !task)
		return;

	uint64_t *waited = since_tick(supervisor, task, ring, source->rate);
	struct sample sample = sample_before(task, ring, 0);

	sample.is_in_kernel =
		(record->header.misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
	if (!task->samples.is_in_exec && unpack_thread(record, &copy))
		sample.copy = &copy;
	else
		sample.marker = sample.is_in_kernel ? MARKER_KERNEL : MARKER_UNSAMPLED;
	samples_charge_rate(supervisor, task, source->rate, *waited, &sample);
	*waited = 0;
}

static void take_switch(struct supervisor *supervisor, struct perf_ring *ring, bool is_out,
			struct record_trailer origin)
{
	struct task *task = live_task(supervisor, origin.tid);

	ring->running = is_out ? 0 : (pid_t)origin.tid;
	if (task && is_out)
		task->samples.switches++;
}

static void take_mapping(struct supervisor *supervisor, const struct map_record *record)
{
	const struct task *task = live_task(supervisor, record->tid);
	const struct mapping mapping = { .start = record->start,
					 .end = record->start + record->size,
					 .offset = record->offset,
					 .device = makedev(record->major, record->minor),
					 .inode = record->inode,
					 .is_executable = true,
					 .is_shared = record->flags & MAP_SHARED,
					 .path = record->path,
					 .path_length = strlen(record->path) };

	if (task && supervisor->image->takes_user_addresses)
		layouts_add(&supervisor->layouts, task->process->pid, task->tid, &mapping);
}

static void take_name(struct supervisor *supervisor, const struct name_record *record)
{
	struct task *task = live_task(supervisor, record->tid);

	if (!task)
		return;
	task->samples.is_in_exec |= is_exec(record->header);
	snprintf(task->samples.name, sizeof(task->samples.name), "%s", record->name);
}

static void take_record(struct supervisor *supervisor, struct perf *perf, struct perf_ring *ring)
{
	struct perf_event_mmap_page *page = ring->page;
	const struct perf_event_header header = header_at(ring, page->data_tail);
	const struct record_trailer origin = origin_at(ring, page->data_tail);
	const void *record = next_record(perf, ring, header.size);
	const bool is_loss = header.type == PERF_RECORD_LOST || header.type == PERF_RECORD_THROTTLE;

	if (is_loss || ring->running != (pid_t)origin.tid)
		ring->running = 0;
	perf->losses += is_loss;
	advance(supervisor, ring, origin.time);
	if (header.type == PERF_RECORD_SAMPLE) {
		ring->running = (pid_t)origin.tid;
		take_sample(supervisor, ring, record);
	} else if (header.type == PERF_RECORD_SWITCH) {
		take_switch(supervisor, ring, header.misc & PERF_RECORD_MISC_SWITCH_OUT, origin);
	} else if (header.type == PERF_RECORD_MMAP2) {
		take_mapping(supervisor, record);
	} else if (header.type == PERF_RECORD_COMM) {
		take_name(supervisor, record);
	}

	/* The kernel tells of a loss only with the next record that fits, which may never come. */
	const uint64_t head = head_of(ring);

	if (head - page->data_tail > page->data_size - PERF_RECORD_SIZE_MAX &&
	    head != ring->full_at) {
		ring->full_at = head;
		perf->losses++;
	}
	__atomic_store_n(&page->data_tail, page->data_tail + header.size, __ATOMIC_RELEASE);
}

/* In order of time, so that a sample meets the mappings that it was taken under. */
void perf_drain(struct supervisor *supervisor)
{
	struct perf *perf = supervisor->sampler.perf;

	if (!perf || supervisor->is_helping)
		return;

	const uint64_t settled = read_clock(CLOCK_MONOTONIC) - RECORD_DELAY;

	VECTOR_EACH (ring, &perf->rings)
		ring->end = head_of(ring);
	for (struct perf_ring *ring; (ring = earliest_ring(perf));)
		take_record(supervisor, perf, ring);
	/* A thread that stays in the kernel leaves no records. */
	VECTOR_EACH (ring, &perf->rings)
		if (ring->end > ring->full_at)
			advance(supervisor, ring, settled);
	forget_replacements(perf);
}

void perf_reconcile(struct supervisor *supervisor)
{
	struct perf *perf = supervisor->sampler.perf;
	const uint64_t settled = read_clock(CLOCK_MONOTONIC) - RECORD_DELAY;
	struct task *task;

	perf_drain(supervisor);
	for (size_t cursor = 0; perf && (task = task_next(supervisor, NULL, &cursor));) {
		struct task_samples *samples = &task->samples;

		if (!live_task(supervisor, (uint32_t)task->tid) ||
		    (samples->switches < SWITCHES_THAT_MATTER &&
		     samples->losses_seen == perf->losses))
			continue;

		/* What it may have used since the drain will come in later records. */
		const uint64_t used = samples_read_use(task).time;
		const uint64_t known = samples->measured + (read_clock(CLOCK_MONOTONIC) - settled);
		const uint64_t missing = used - min_u64(used, known);

		samples->measured += missing;
		make_up(supervisor, task, missing);
	}
}

void perf_serve(struct supervisor *supervisor)
{
	struct perf *perf = supervisor->sampler.perf;
	const uint64_t now = read_clock(CLOCK_MONOTONIC);

	if (perf && now >= perf->next_reconciliation) {
		perf->next_reconciliation = now + RECONCILIATION_INTERVAL;
		perf_reconcile(supervisor);
	} else {
		perf_drain(supervisor);
	}
}
