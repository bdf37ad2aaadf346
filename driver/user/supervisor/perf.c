/* Opens and adjusts the perf events that sample threads without stopping them. */
#include "driver/user/supervisor/perf.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "object/proc.h"

#define SHORT_COPY_SIZE 16384
/* The kernel shortens this to what fits in a record. */
#define LONG_COPY_SIZE (PERF_RECORD_SIZE_MAX - sizeof(uint64_t))
/* Any user may lock 512 KB for each CPU. More counts against RLIMIT_MEMLOCK, usually 8 MB. */
#define RING_SIZE_USUAL (512U << 10)
#define RING_SIZE_MIN (128U << 10)
#define ALL_RINGS_SIZE (8U << 20)
/* In nanoseconds. Long copies are made from the start if a ring has room for so long. */
#define RING_TIME_WANTED 50000000
#define FAST_PERIOD_MIN 250000
#define FAST_TICKS_PER_INTERVAL 16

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

/* ---- Rings ---- */

static void close_rings(struct perf *perf)
{
	VECTOR_EACH (ring, &perf->rings) {
		munmap(ring->page, ring->page->data_offset + ring->page->data_size);
		close(ring->descriptor);
	}
	vector_free(&perf->rings);
}

/* A ring belongs to an event of our own, and so does not end with any thread. */
static bool open_ring(struct perf *perf, int cpu, size_t size)
{
	const struct perf_event_attr dummy = event_of_kind(PERF_COUNT_SW_DUMMY);
	struct perf_ring ring = { .cpu = cpu, .descriptor = open_event(&dummy, 0, cpu) };

	if (ring.descriptor < 0)
		return errno == ENODEV;
	if (vector_reserve(&perf->rings, 1) &&
	    (ring.page = mmap(NULL, (size_t)getpagesize() + size, PROT_READ | PROT_WRITE,
			      MAP_SHARED, ring.descriptor, 0)) != MAP_FAILED)
		return vector_push(&perf->rings, ring);
	close(ring.descriptor);
	return false;
}

static bool open_rings(struct perf *perf)
{
	const int cpus = (int)sysconf(_SC_NPROCESSORS_CONF);
	size_t size = perf->activation->needs.of_profile & NEEDS_STACK ? ALL_RINGS_SIZE
								       : ALL_RINGS_SIZE / 4;

	for (size_t all = size; size > RING_SIZE_USUAL && size * (size_t)cpus > all;)
		size /= 2;
	for (; size >= RING_SIZE_MIN; size /= 2) {
		int cpu = 0;

		while (cpu < cpus && open_ring(perf, cpu, size))
			cpu++;
		if (cpu == cpus)
			return perf->rings.count > 0;
		close_rings(perf);
	}
	return false;
}

/* ---- Sources ---- */

static uint64_t period_of(const struct perf *perf, size_t rate, enum perf_role role)
{
	const uint64_t interval = perf->activation->profiles[rate].interval;

	return role == ROLE_FAST ? max_u64(interval / FAST_TICKS_PER_INTERVAL,
					   min_u64(interval, FAST_PERIOD_MIN))
				 : interval;
}

uint64_t perf_period(const struct perf *perf, size_t rate)
{
	return period_of(perf, rate, perf->enabled);
}

static bool has_room_for_long_copies(const struct perf *perf)
{
	uint64_t count = 0;

	for (size_t rate = 0; rate < perf->activation->profile_count; rate++)
		count += RING_TIME_WANTED / period_of(perf, rate, ROLE_LONG_COPY);
	return count <= perf->rings.items[0].page->data_size / PERF_RECORD_SIZE_MAX;
}

static struct perf_event_attr attributes_of(const struct perf *perf, struct perf_source source)
{
	const bool is_timer = source.role != ROLE_REPORTER;
	struct perf_event_attr attributes =
		event_of_kind(is_timer ? PERF_COUNT_SW_CPU_CLOCK : PERF_COUNT_SW_DUMMY);

	attributes.inherit = attributes.sample_id_all = 1;
	attributes.sample_type =
		PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID;
	if (!is_timer) {
		attributes.context_switch = attributes.mmap = attributes.mmap2 = 1;
		attributes.comm = attributes.comm_exec = 1;
		return attributes;
	}
	attributes.disabled = source.role != perf->enabled;
	attributes.exclude_kernel = perf->excludes_kernel;
	attributes.sample_period = period_of(perf, source.rate, source.role);
	attributes.sample_type |=
		PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
	attributes.sample_regs_user = machine.sampled_registers;
	attributes.exclude_callchain_kernel = 1;
	if (perf->activation->needs.of_profile & NEEDS_STACK)
		attributes.sample_stack_user =
			source.role == ROLE_LONG_COPY ? LONG_COPY_SIZE : SHORT_COPY_SIZE;
	else
		attributes.exclude_callchain_user = 1;
	return attributes;
}

/* Ticks in the kernel take privilege. */
static int open_as_allowed(struct perf *perf, struct perf_source source, pid_t tid, int cpu)
{
	for (;; perf->excludes_kernel = true) {
		const struct perf_event_attr attributes = attributes_of(perf, source);
		const int descriptor = open_event(&attributes, tid, cpu);

		if (descriptor >= 0 || errno != EACCES || attributes.exclude_kernel)
			return descriptor;
	}
}

static bool open_source(struct perf *perf, pid_t tid, enum perf_role role, uint32_t rate)
{
	/* Running out of descriptors would cost more than the samples. */
	if (perf->sources.count + perf->rings.count > (size_t)sysconf(_SC_OPEN_MAX) / 4)
		return false;
	VECTOR_EACH (ring, &perf->rings) {
		struct perf_source source = { .role = role, .rate = rate };

		source.descriptor = open_as_allowed(perf, source, tid, ring->cpu);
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

static bool open_sources(struct perf *perf, pid_t tid)
{
	const bool takes_stacks = perf->activation->needs.of_profile & NEEDS_STACK;

	for (uint32_t rate = 0; rate < perf->activation->profile_count; rate++)
		if (!open_source(perf, tid, ROLE_SHORT_COPY, rate) ||
		    !open_source(perf, tid, ROLE_FAST, rate) ||
		    (takes_stacks && !open_source(perf, tid, ROLE_LONG_COPY, rate)))
			return false;
	return open_source(perf, tid, ROLE_REPORTER, 0);
}

static enum perf_role role_to_enable(const struct perf *perf)
{
	if (perf->has_cut_stack)
		return ROLE_LONG_COPY;
	if (perf->is_hurrying)
		return ROLE_FAST;
	return (perf->activation->needs.of_profile & NEEDS_STACK) && has_room_for_long_copies(perf)
		       ? ROLE_LONG_COPY
		       : ROLE_SHORT_COPY;
}

static bool open_all_sources(struct supervisor *supervisor, struct perf *perf)
{
	const struct task *task;

	perf->enabled = role_to_enable(perf);
	for (size_t cursor = 0; (task = task_next(supervisor, NULL, &cursor));)
		if (!task->is_exiting && !open_sources(perf, task->tid))
			return false;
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

	if (!perf)
		return false;
	perf->activation = &supervisor->activation;
	perf->timers =
		calloc(PERF_STREAMS * perf->activation->profile_count, sizeof(*perf->timers));
	if (!perf->timers || !open_rings(perf) || !open_all_sources(supervisor, perf))
		perf_stop(supervisor);
	return supervisor->sampler.perf != NULL;
}

void perf_stop(struct supervisor *supervisor)
{
	struct perf *perf = supervisor->sampler.perf;

	if (!perf)
		return;
	perf_drain(supervisor);
	VECTOR_EACH (source, &perf->sources)
		close(source->descriptor);
	close_rings(perf);
	vector_free(&perf->sources);
	vector_free(&perf->replacements);
	table_free(&perf->sources_by_id);
	free(perf->timers);
	free(perf);
	supervisor->sampler.perf = NULL;
}

/* These requests reach the inherited events too. */
static void enable_timers(struct perf *perf)
{
	const enum perf_role role = role_to_enable(perf);

	if (role == perf->enabled)
		return;
	perf->enabled = role;
	VECTOR_EACH (source, &perf->sources)
		if (source->role != ROLE_REPORTER)
			ioctl(source->descriptor,
			      source->role == role ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE,
			      0);
}

void perf_copy_more(struct perf *perf)
{
	perf->has_cut_stack = true;
	enable_timers(perf);
}

void perf_hurry(struct perf *perf, bool is_hurrying)
{
	perf->is_hurrying = is_hurrying;
	enable_timers(perf);
}
