/*
 * Fires profile-N from the kernel's CPU-clock samples, so that no thread is ever stopped. Each has
 * the thread's registers and the top of its stack, and is fired a little after it was taken.
 *
 * There is a ring for each CPU. Each thread has an event for each CPU and rate that writes to that
 * ring, and the threads and processes that it starts inherit them.
 */
#include <errno.h>
#include <linux/perf_event.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "driver/user/supervisor/supervisor.h"

#define STACK_COPY_SIZE 16384
/* Any user may lock the smaller size for each CPU. More counts against RLIMIT_MEMLOCK. */
#define RING_SIZE_USUAL (512U << 10)
#define RING_SIZE_MIN (64U << 10)
#define ALL_RINGS_SIZE (4U << 20)

struct perf_ring {
	int cpu;
	int descriptor;
	struct perf_event_mmap_page *page;
	uint64_t end; /* of what is being drained */
};

struct perf_source {
	int descriptor;
	uint64_t id;
	uint32_t entry;
};

struct perf {
	VECTOR(struct perf_ring) rings;
	VECTOR(struct perf_source) sources;
	struct table sources_by_id;
	struct perf_event_attr attributes; /* as much as the kernel has turned out to allow */
	uint64_t lost_in_records;
	uint64_t lost_counted;
	uint64_t record[(UINT16_MAX + 1) / sizeof(uint64_t)];
};

/* Records as perf_event_open(2) lays them out, for the attributes that we ask for. */
struct sample_record {
	struct perf_event_header header;
	uint32_t pid, tid;
	uint64_t time;
	uint64_t id;
	uint64_t abi;
	uint64_t registers[SAMPLED_REGISTER_COUNT];
	uint64_t stack_room;
	uint8_t stack[]; /* followed by how much of it is filled */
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

struct lost_record {
	struct perf_event_header header;
	uint64_t id, count;
};

/* The end of every record that is not a sample. */
struct record_trailer {
	uint32_t pid, tid;
	uint64_t time;
	uint64_t id;
};

/* ---- Starting ---- */

static int open_event(const struct perf_event_attr *attributes, pid_t tid, int cpu)
{
	return (int)syscall(SYS_perf_event_open, attributes, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

static struct perf_event_attr event_of_kind(uint64_t kind)
{
	return (struct perf_event_attr){ .type = PERF_TYPE_SOFTWARE,
					 .size = sizeof(struct perf_event_attr),
					 .config = kind,
					 .exclude_kernel = 1,
					 .exclude_hv = 1,
					 .use_clockid = 1,
					 .clockid = CLOCK_MONOTONIC };
}

/* A seccomp filter may answer by killing, so a child asks first. */
static bool survives_asking(void)
{
	const struct perf_event_attr dummy = event_of_kind(PERF_COUNT_SW_DUMMY);
	const pid_t child = fork();
	int status;

	if (child == 0) {
		prctl(PR_SET_DUMPABLE, 0);
		open_event(&dummy, 0, -1);
		_exit(0);
	}
	return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

/* A ring belongs to an event of our own, and so does not end with any thread. */
static bool open_ring(struct perf *perf, int cpu, size_t size)
{
	const struct perf_event_attr dummy = event_of_kind(PERF_COUNT_SW_DUMMY);
	struct perf_ring ring = { cpu, open_event(&dummy, 0, cpu), MAP_FAILED, 0 };

	if (ring.descriptor < 0)
		return errno == ENODEV;
	for (; ring.page == MAP_FAILED && size >= RING_SIZE_MIN; size /= 2)
		ring.page = mmap(NULL, (size_t)getpagesize() + size, PROT_READ | PROT_WRITE,
				 MAP_SHARED, ring.descriptor, 0);
	if (ring.page != MAP_FAILED && vector_push(&perf->rings, ring))
		return true;
	close(ring.descriptor);
	return false;
}

static bool open_rings(struct perf *perf)
{
	const int cpus = (int)sysconf(_SC_NPROCESSORS_CONF);
	size_t size = ALL_RINGS_SIZE;

	while (size > RING_SIZE_USUAL && size * (size_t)cpus > ALL_RINGS_SIZE)
		size /= 2;
	for (int cpu = 0; cpu < cpus; cpu++)
		if (!open_ring(perf, cpu, size))
			return false;
	return perf->rings.count > 0;
}

/* Time in the kernel takes privilege to sample, and a count of what is lost takes Linux 6.0. */
static int open_clock(struct perf_event_attr *attributes, pid_t tid, int cpu)
{
	for (;;) {
		const int descriptor = open_event(attributes, tid, cpu);

		if (descriptor < 0 && errno == EACCES && !attributes->exclude_kernel)
			attributes->exclude_kernel = 1;
		else if (descriptor < 0 && errno == EINVAL && attributes->read_format)
			attributes->read_format = 0;
		else
			return descriptor;
	}
}

static bool open_sources(struct perf *perf, pid_t tid, const struct profile *profile)
{
	/* Running out of descriptors would cost more than the samples. */
	if (perf->sources.count + perf->rings.count > (size_t)sysconf(_SC_OPEN_MAX) / 4)
		return false;
	perf->attributes.sample_period = profile->interval;
	VECTOR_EACH (ring, &perf->rings) {
		struct perf_source source = { open_clock(&perf->attributes, tid, ring->cpu), 0,
					      profile->entry };

		if (source.descriptor < 0)
			return errno == ESRCH;
		if (ioctl(source.descriptor, PERF_EVENT_IOC_SET_OUTPUT, ring->descriptor) != 0 ||
		    ioctl(source.descriptor, PERF_EVENT_IOC_ID, &source.id) != 0 ||
		    !vector_push(&perf->sources, source)) {
			close(source.descriptor);
			return false;
		}
	}
	return true;
}

static bool open_all_sources(struct supervisor *supervisor, struct perf *perf)
{
	const struct activation *activation = &supervisor->activation;
	struct perf_event_attr *attributes = &perf->attributes;
	const struct task *task;

	*attributes = event_of_kind(PERF_COUNT_SW_CPU_CLOCK);
	attributes->exclude_kernel = 0;
	attributes->inherit = attributes->sample_id_all = 1;
	attributes->read_format = PERF_FORMAT_LOST;
	attributes->sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID |
				  PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
	attributes->sample_regs_user = machine.sampled_registers;
	attributes->sample_stack_user = STACK_COPY_SIZE;
	for (size_t i = 0; i < activation->profile_count; i++) {
		attributes->mmap = attributes->mmap2 = i == 0;
		for (size_t cursor = 0; (task = task_next(supervisor, NULL, &cursor));)
			if (!task->is_exiting &&
			    !open_sources(perf, task->tid, &activation->profiles[i]))
				return false;
	}
	VECTOR_EACH (source, &perf->sources)
		if (!table_put(&perf->sources_by_id, &source->id, sizeof(source->id), source))
			return false;
	return true;
}

bool perf_start(struct supervisor *supervisor)
{
	if (proc_status_number(getpid(), "Seccomp", 10) && !survives_asking())
		return false;

	struct perf *perf = supervisor->sampler.perf = calloc(1, sizeof(*perf));

	if (perf && !(open_rings(perf) && open_all_sources(supervisor, perf)))
		perf_stop(supervisor);
	return supervisor->sampler.perf != NULL;
}

void perf_stop(struct supervisor *supervisor)
{
	struct perf *perf = supervisor->sampler.perf;

	if (!perf)
		return;
	perf_drain(supervisor);
	perf_count_losses(supervisor);
	VECTOR_EACH (source, &perf->sources)
		close(source->descriptor);
	VECTOR_EACH (ring, &perf->rings) {
		munmap(ring->page, ring->page->data_offset + ring->page->data_size);
		close(ring->descriptor);
	}
	vector_free(&perf->sources);
	vector_free(&perf->rings);
	table_free(&perf->sources_by_id);
	free(perf);
	supervisor->sampler.perf = NULL;
}

/* ---- Reading ---- */

/* The kernel gives its total in two ways, and either may be ahead. */
static void note_total_lost(struct supervisor *supervisor, uint64_t total)
{
	struct perf *perf = supervisor->sampler.perf;

	if (total > perf->lost_counted) {
		SHARED_ADD(supervisor->segment->slotless_drops, total - perf->lost_counted);
		perf->lost_counted = total;
	}
}

void perf_count_losses(struct supervisor *supervisor)
{
	const struct perf *perf = supervisor->sampler.perf;
	uint64_t total = 0, counts[2];

	if (!perf)
		return;
	VECTOR_EACH (source, &perf->sources)
		if (read(source->descriptor, counts, sizeof(counts)) == sizeof(counts))
			total += counts[1];
	note_total_lost(supervisor, total);
}

static struct task *live_task(const struct supervisor *supervisor, uint32_t tid)
{
	struct task *task = task_find(supervisor, (pid_t)tid);

	return task && task->process && !task->is_new && !task->is_exiting ? task : NULL;
}

static void fire_sample(struct supervisor *supervisor, const struct sample_record *record, int cpu)
{
	const struct perf_source *source = table_get(&supervisor->sampler.perf->sources_by_id,
						     &record->id, sizeof(record->id));
	struct task *task = live_task(supervisor, record->tid);
	struct sample sample = { .stack = record->stack, .cpu = cpu };

	if (!source || !task || record->abi != PERF_SAMPLE_REGS_ABI_64)
		return;
	registers_from_sample(&sample.registers, record->registers);
	if (record->stack_room)
		memcpy(&sample.stack_size, record->stack + record->stack_room, sizeof(uint64_t));

	const uint64_t arguments[] = { 0, sample.registers.pc };

	fire_for_sample(supervisor, task,
			(struct firing){ .entry = source->entry,
					 .arguments = arguments,
					 .argument_count = COUNT_OF(arguments) },
			&sample);
}

static void note_mapping(struct supervisor *supervisor, const struct map_record *record)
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

/* From so many bytes into the ring's next record. */
static void copy_out(const struct perf_ring *ring, uint64_t offset, void *to, size_t size)
{
	const struct perf_event_mmap_page *page = ring->page;
	const char *data = (const char *)page + page->data_offset;
	const uint64_t start = (page->data_tail + offset) % page->data_size;
	const size_t first = min_u64(size, page->data_size - start);

	memcpy(to, data + start, first);
	memcpy((char *)to + first, data, size - first);
}

static uint64_t next_time(const struct perf_ring *ring)
{
	struct perf_event_header header;
	uint64_t time;

	copy_out(ring, 0, &header, sizeof(header));
	copy_out(ring,
		 header.type == PERF_RECORD_SAMPLE ? offsetof(struct sample_record, time)
						   : header.size - sizeof(struct record_trailer) +
							     offsetof(struct record_trailer, time),
		 &time, sizeof(time));
	return time;
}

static struct perf_ring *earliest_ring(const struct perf *perf)
{
	struct perf_ring *earliest = NULL;

	VECTOR_EACH (ring, &perf->rings)
		if (ring->page->data_tail != ring->end &&
		    (!earliest || next_time(ring) < next_time(earliest)))
			earliest = ring;
	return earliest;
}

static void take_record(struct supervisor *supervisor, struct perf *perf, struct perf_ring *ring)
{
	const void *record = perf->record;
	struct perf_event_header header;

	copy_out(ring, 0, &header, sizeof(header));
	copy_out(ring, 0, perf->record, header.size);
	__atomic_store_n(&ring->page->data_tail, ring->page->data_tail + header.size,
			 __ATOMIC_RELEASE);
	if (header.type == PERF_RECORD_SAMPLE) {
		fire_sample(supervisor, record, ring->cpu);
	} else if (header.type == PERF_RECORD_MMAP2) {
		note_mapping(supervisor, record);
	} else if (header.type == PERF_RECORD_LOST) {
		perf->lost_in_records += ((const struct lost_record *)record)->count;
		note_total_lost(supervisor, perf->lost_in_records);
	}
}

/* In order of time, so that a sample meets the mappings that it was taken under. */
void perf_drain(struct supervisor *supervisor)
{
	struct perf *perf = supervisor->sampler.perf;

	if (!perf || supervisor->is_helping)
		return;
	VECTOR_EACH (ring, &perf->rings)
		ring->end = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
	for (struct perf_ring *ring; (ring = earliest_ring(perf));)
		take_record(supervisor, perf, ring);
}
