/*
 * The simulator: one CPU, one process, and a clock that starts at 0 and moves only while the
 * consumer waits. Nothing depends on the host, so a script gives the same output each time.
 */
#include <stdio.h>
#include <string.h>

#include "dif/structs.h"
#include "driver/core.h"

/* A run that has not called exit() ends at the first of these. */
#define TIME_LIMIT (NANOSECONDS_PER_SECOND * 60 * 60 * 24)
enum { TICK_LIMIT = 1000000 };

/* 2000-01-01 00:00:00 UTC */
#define WALL_CLOCK_START (NANOSECONDS_PER_SECOND * 946684800)

enum { SIMULATED_PID = 1 };

static const char process_name[] = "dtrace";

static uint64_t host_value(struct firing *firing, enum host_value which, uint64_t index)
{
	const uint64_t time = ((const struct own_firing *)firing)->driver->virtual_time;

	switch (which) {
	case HOST_TIMESTAMP:
	case HOST_VTIMESTAMP:
		return time;
	case HOST_WALLTIMESTAMP:
		return WALL_CLOCK_START + time;
	case HOST_PID:
	case HOST_TID:
		return SIMULATED_PID;
	case HOST_PROGENY_OF:
		return index <= SIMULATED_PID;
	default:
		return 0;
	}
}

static void describe_process(struct dif_psinfo *info)
{
	*info = (struct dif_psinfo){ .pr_nlwp = 1,
				     .pr_pid = SIMULATED_PID,
				     .pr_pgid = SIMULATED_PID,
				     .pr_sid = SIMULATED_PID,
				     .pr_argc = 1,
				     .pr_dmodel = DOF_MODEL_LP64 };
	memcpy(info->pr_fname, process_name, sizeof(process_name));
	memcpy(info->pr_psargs, process_name, sizeof(process_name));
}

static void describe_thread(struct dif_lwpsinfo *info)
{
	*info = (struct dif_lwpsinfo){ .pr_lwpid = SIMULATED_PID,
				       .pr_state = DIF_STATE_ON_CPU,
				       .pr_sname = 'O',
				       .pr_clname = "TS" };
	memcpy(info->pr_name, process_name, sizeof(process_name));
}

static void host_describe(struct firing *firing, enum host_object which, uint64_t index, void *to,
			  size_t size)
{
	static const struct dif_fileinfo closed = { "<none>", "<none>", "<none>", "<none>",
						    "<none>", 0,	0 };

	(void)firing;
	(void)index;
	switch (which) {
	case HOST_EXECNAME:
	case HOST_THREADNAME:
		snprintf(to, size, "%s", process_name);
		break;
	case HOST_CWD:
	case HOST_ROOT:
		snprintf(to, size, "/");
		break;
	case HOST_PSINFO:
		describe_process(to);
		break;
	case HOST_LWPSINFO:
		describe_thread(to);
		break;
	case HOST_FILEINFO:
		*(struct dif_fileinfo *)to = closed;
		break;
	default:
		break;
	}
}

/* The simulated process has no memory, so every address is a bad one. */
static size_t host_write(struct firing *firing, uint64_t address, const void *from, size_t size)
{
	(void)firing;
	(void)address;
	(void)from;
	(void)size;
	return 0;
}

static size_t host_read(struct firing *firing, uint64_t address, void *to, size_t size)
{
	return host_write(firing, address, to, size);
}

static void host_signal(struct firing *firing, int number)
{
	struct driver_event event = { .kind = DRIVER_NOTICE };

	snprintf(event.message, sizeof(event.message), "simulated pid %d would get signal %d",
		 SIMULATED_PID, number);
	driver_post(((struct own_firing *)firing)->driver, &event);
}

static const struct host host = { host_value, host_describe, host_read, host_write, host_signal };

static uint64_t now(const struct driver *driver)
{
	return driver->virtual_time;
}

static uint32_t cpu_count(void)
{
	return 1;
}

static uint32_t current_cpu(void)
{
	return 0;
}

static uint64_t random_seed(void)
{
	return 0;
}

/* Ends the run as exit() would, if no tick is left to fire. */
static void end_if_over(struct driver *driver, const struct tick *next)
{
	struct driver_event event = { .kind = DRIVER_NOTICE };

	if (next && next->due <= TIME_LIMIT && driver->ticks.fired < TICK_LIMIT)
		return;
	driver->run.memory.segment->activity = ACTIVITY_DRAINING;
	if (!next)
		return;
	snprintf(event.message, sizeof(event.message),
		 "the simulation reached its limit of one day or %d ticks without exit()",
		 TICK_LIMIT);
	driver_post(driver, &event);
}

static bool is_active(const struct driver *driver)
{
	return driver->phase == PHASE_RUNNING &&
	       driver->run.memory.segment->activity == ACTIVITY_ACTIVE;
}

static int wait_for(struct driver *driver, struct driver_wait *wait)
{
	for (;;) {
		struct tick *next = ticks_next(&driver->ticks);

		if (is_active(driver))
			end_if_over(driver, next);
		wait->reasons = run_wake_reasons(driver, wait->wanted);
		if (wait->reasons)
			return 0;
		if (!is_active(driver) || next->due > wait->deadline)
			break;
		driver->virtual_time = next->due;
		tick_fire(driver, next);
	}
	if (wait->deadline != UINT64_MAX)
		driver->virtual_time = max_u64(driver->virtual_time, wait->deadline);
	return 0;
}

const struct timebase virtual_timebase = {
	.host = &host,
	.now = now,
	.cpu_count = cpu_count,
	.current_cpu = current_cpu,
	.random_seed = random_seed,
	.wait = wait_for,
};
