/* Reads the records of the perf rings, in order of time. */
#include <stdio.h>
#include <string.h>
#include <sys/sysmacros.h>

#include "base/clock.h"
#include "driver/user/supervisor/perf.h"

/* Records as perf_event_open(2) lays them out, for the attributes that we ask for. */
struct sample_record {
	struct perf_event_header header;
	uint32_t pid, tid;
	uint64_t time;
	uint64_t id, stream;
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
	uint64_t id, stream;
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
	struct task *task = perf_task(supervisor, record->tid);
	struct thread_copy copy;

	if (!source || !task)
		return;

	struct sample sample = { .copy = NULL };

	sample.is_in_kernel =
		(record->header.misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
	if (!task->samples.is_in_exec && unpack_thread(record, &copy))
		sample.copy = &copy;
	else
		sample.marker = sample.is_in_kernel ? MARKER_KERNEL : MARKER_UNSAMPLED;
	perf_take_tick(supervisor, ring, source->rate, sample);
}

static void take_mapping(struct supervisor *supervisor, const struct map_record *record)
{
	const struct task *task = perf_task(supervisor, record->tid);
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
	struct task *task = perf_task(supervisor, record->tid);

	if (!task)
		return;
	perf_charge_overdue(supervisor, task);
	/* Until it stops for the exec, the thread goes by all the names of its old program. */
	if (is_exec(record->header)) {
		task->samples.is_in_exec = true;
		return;
	}
	snprintf(task->samples.name, sizeof(task->samples.name), "%s", record->name);
	if (task->tid == task->process->pid)
		process_set_name(task->process, record->name);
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
	supervisor->sampler.losses += is_loss;
	perf_advance(supervisor, ring, origin.time);
	if (header.type == PERF_RECORD_SAMPLE) {
		ring->running = (pid_t)origin.tid;
		take_sample(supervisor, ring, record);
	} else if (header.type == PERF_RECORD_SWITCH &&
		   (header.misc & PERF_RECORD_MISC_SWITCH_OUT)) {
		perf_switch_out(supervisor, ring, (pid_t)origin.tid);
	} else if (header.type == PERF_RECORD_SWITCH) {
		perf_switch_in(supervisor, ring, (pid_t)origin.tid, origin.stream);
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
		supervisor->sampler.losses++;
	}
	__atomic_store_n(&page->data_tail, page->data_tail + header.size, __ATOMIC_RELEASE);
}

/* In order of time, so that a sample meets the mappings that it was taken under. */
void perf_drain(struct supervisor *supervisor)
{
	struct perf *perf = supervisor->sampler.perf;

	if (!perf || supervisor->is_helping)
		return;

	const uint64_t settled = read_clock(CLOCK_MONOTONIC) - PERF_RECORD_DELAY;

	VECTOR_EACH (ring, &perf->rings)
		ring->end = head_of(ring);
	for (struct perf_ring *ring; (ring = earliest_ring(perf));)
		take_record(supervisor, perf, ring);
	/* A thread that stays in the kernel leaves no records. */
	VECTOR_EACH (ring, &perf->rings)
		if (ring->end > ring->full_at)
			perf_advance(supervisor, ring, settled);
	forget_replacements(perf);
}
