/*
 * The real clock. Ticks fire on a thread of their own, so that they are on time whatever the
 * consumer is doing. To the probes that fire here, the current process is the tracer.
 */
#include <errno.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <time.h>
#include <unistd.h>

#include "base/thread.h"
#include "driver/core.h"
#include "driver/runtime/procfs.h"
#include "object/proc.h"

/* A traced thread makes no system call to announce a record, so the tracer has to look. */
#define LOOK_INTERVAL_MIN (NANOSECONDS_PER_SECOND / 1000)
#define LOOK_INTERVAL_MAX (NANOSECONDS_PER_SECOND / 50)
/* Looks come often enough that a thread which records at this rate fills half its buffer. */
#define BURST_RECORDS_PER_SECOND 2000000
/* Few enough that the consumer soon has its turn again, since firings may be waiting for it. */
#define TRAILS_AT_ONCE 4096
/* Late ticks are made up for, unless the tracer has been held up for longer than this. */
#define TICK_BACKLOG_MAX NANOSECONDS_PER_SECOND

static uint64_t host_value(struct firing *firing, enum host_value which, uint64_t index)
{
	switch (which) {
	case HOST_TIMESTAMP:
		return read_clock(CLOCK_MONOTONIC);
	case HOST_WALLTIMESTAMP:
		return read_clock(CLOCK_REALTIME);
	case HOST_CPU:
		return ((const struct own_firing *)firing)->cpu;
	case HOST_PID:
		return (uint64_t)getpid();
	case HOST_TID:
		return (uint64_t)gettid();
	default:
		return procfs_value(0, 0, which, index);
	}
}

static void host_describe(struct firing *firing, enum host_object which, uint64_t index, void *to,
			  size_t size)
{
	(void)firing;
	procfs_describe(0, 0, which, index, to, size);
}

static size_t host_read(struct firing *firing, uint64_t address, void *to, size_t size)
{
	(void)firing;
	return proc_peek(getpid(), address, to, size);
}

static size_t host_write(struct firing *firing, uint64_t address, const void *from, size_t size)
{
	(void)firing;
	return proc_poke(getpid(), address, from, size);
}

static void host_signal(struct firing *firing, int number)
{
	(void)firing;
	kill(getpid(), number);
}

static const struct host host = { host_value, host_describe, host_read,
				  host_write, host_signal,   NULL };

static uint64_t now(const struct driver *driver)
{
	(void)driver;
	return read_clock(CLOCK_MONOTONIC);
}

static uint32_t cpu_count(const struct driver *driver)
{
	const long count = sysconf(_SC_NPROCESSORS_CONF);

	(void)driver;
	return count > 0 ? (uint32_t)count : 1;
}

static void fire(struct own_firing *own, const struct probe *probe)
{
	(void)probe;
	if (own->firing.image->only_cpu == IMAGE_ANY_CPU)
		own->cpu = (uint32_t)sched_getcpu() % own->driver->run.cpu_count;
	runtime_fire(&own->firing);
}

static uint64_t random_seed(const struct driver *driver)
{
	(void)driver;
	return read_clock(CLOCK_REALTIME);
}

static int poll_for(struct pollfd *descriptors, nfds_t count, uint64_t duration)
{
	const struct timespec timeout = { (time_t)(duration / NANOSECONDS_PER_SECOND),
					  (long)(duration % NANOSECONDS_PER_SECOND) };

	return ppoll(descriptors, count, &timeout, NULL);
}

static void *fire_ticks(void *argument)
{
	struct driver *driver = argument;
	struct pollfd stop = { .fd = driver->realtime.stop_descriptor, .events = POLLIN };

	for (;;) {
		struct tick *tick = ticks_next(&driver->ticks);
		const uint64_t time = now(driver);

		if (poll_for(&stop, 1, tick->due > time ? tick->due - time : 0) > 0)
			return NULL;
		if (now(driver) < tick->due)
			continue;
		if (time > tick->due + TICK_BACKLOG_MAX)
			tick->due += (time - tick->due) / tick->probe->data * tick->probe->data;
		tick_fire(driver, tick);
		eventfd_write(driver->realtime.wake_descriptor, 1);
	}
}

static void close_descriptors(const struct realtime *realtime)
{
	if (realtime->stop_descriptor >= 0)
		close(realtime->stop_descriptor);
	if (realtime->wake_descriptor >= 0)
		close(realtime->wake_descriptor);
}

static int start(struct driver *driver)
{
	struct realtime *realtime = &driver->realtime;

	if (driver->ticks.count == 0)
		return 0;
	realtime->stop_descriptor = eventfd(0, EFD_CLOEXEC);
	realtime->wake_descriptor = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (realtime->stop_descriptor < 0 || realtime->wake_descriptor < 0 ||
	    thread_start(&realtime->thread, fire_ticks, driver) != 0) {
		error_from_errno(&driver->error, "cannot start the timer for tick probes");
		close_descriptors(realtime);
		return -1;
	}
	realtime->is_running = true;
	return 0;
}

static void stop(struct driver *driver)
{
	struct realtime *realtime = &driver->realtime;

	if (!realtime->is_running)
		return;
	eventfd_write(realtime->stop_descriptor, 1);
	pthread_join(realtime->thread, NULL);
	close_descriptors(realtime);
	realtime->is_running = false;
}

static int sleep_for(struct driver *driver, uint64_t duration)
{
	const struct engine *engine = open_engine(driver);
	void *self = driver->engine_states[driver->engine];
	struct pollfd descriptors[] = {
		{ .fd = driver->realtime.is_running ? driver->realtime.wake_descriptor : -1,
		  .events = POLLIN },
		{ .fd = engine ? engine->descriptor(self) : -1, .events = POLLIN },
	};
	eventfd_t ignored;

	if (poll_for(descriptors, COUNT_OF(descriptors), duration) < 0)
		return error_from_errno(&driver->error, "cannot wait for probes");
	if (descriptors[0].revents)
		eventfd_read(descriptors[0].fd, &ignored);
	return 0;
}

static uint64_t longest_look(const struct run *run)
{
	const uint64_t records =
		run->memory.image->buffer_size / 2 / max_u64(run->largest_record, 1);

	return min_u64(max_u64(records * (NANOSECONDS_PER_SECOND / BURST_RECORDS_PER_SECOND),
			       LOOK_INTERVAL_MIN),
		       LOOK_INTERVAL_MAX);
}

/*
 * When a steady flow of records is next worth a pass. Taking each as it came would keep a processor
 * busy, and pull the ring's cache lines away from the thread that writes them.
 */
static uint64_t batch_due(const struct run *run)
{
	return run->largest_record == 0 || records_are_queued(run)
		       ? 0
		       : run->records.gathered_at + LOOK_INTERVAL_MIN;
}

static int wait_for(struct driver *driver, struct driver_wait *wait)
{
	const struct engine *engine = open_engine(driver);
	const struct run *run = &driver->run;

	for (uint64_t look = LOOK_INTERVAL_MIN;; look *= 2) {
		if (engine)
			engine->service(driver->engine_states[driver->engine]);
		if (recorder_drain(driver, TRAILS_AT_ONCE))
			look = LOOK_INTERVAL_MIN;

		const uint64_t time = now(driver);
		const uint64_t due = batch_due(run);
		const uint32_t early = time < due ? DRIVER_WAKE_DATA : 0;

		wait->reasons = run_wake_reasons(driver, wait->wanted & ~early) |
				(recorder_awaits_consumer(driver) ? DRIVER_WAKE_DATA : 0);
		if (wait->reasons || time >= wait->deadline)
			return 0;
		look = run->has_engine_probes ? min_u64(look, longest_look(run)) : INT64_MAX;
		if (sleep_for(driver, min_u64(wait->deadline - time, early ? due - time : look)) !=
		    0)
			return -1;
	}
}

const struct timebase real_timebase = {
	.host = &host,
	.now = now,
	.cpu_count = cpu_count,
	.random_seed = random_seed,
	.fire = fire,
	.start = start,
	.stop = stop,
	.wait = wait_for,
};
