/*
 * vtimestamp. The kernel adds up a thread's time only at ticks and switches, and by a clock that we
 * cannot read. So a thread that asks gets a clock of ours, which starts from the kernel's sum.
 */
#include "driver/bpf/kernel/kernel.h"

/* A thread whose place another has taken starts again. Every CPU's idle task has the id 0. */
static struct thread_clock *clock_of(uint64_t task)
{
	const uint64_t id =
		KERNEL_U32(task, task_struct, pid) ?: ~(uint64_t)bpf_get_smp_processor_id();

	return (struct thread_clock *)variable_word(
		SETTING(thread_clocks) + id % THREAD_CLOCKS * sizeof(struct thread_clock));
}

static uint64_t owner_mark(uint64_t task)
{
	return task ^ KERNEL_U64(task, task_struct, start_time);
}

static uint64_t time_since(uint64_t arrival, uint64_t now)
{
	return arrival && now > arrival ? now - arrival : 0;
}

int follow_switch(struct bpf_raw_tracepoint_args *context)
{
	struct thread_clock *leaving = clock_of(context->args[1]);
	struct thread_clock *coming = clock_of(context->args[2]);

	if (leaving->owner && leaving->owner == owner_mark(context->args[1])) {
		leaving->total += time_since(leaving->arrival, bpf_ktime_get_ns());
		leaving->arrival = 0;
	}
	if (coming->owner && coming->owner == owner_mark(context->args[2]))
		coming->arrival = bpf_ktime_get_ns();
	return 0;
}

ROUTINE uint64_t variable_vtimestamp(struct workspace *work)
{
	if (is_outside(work))
		return 0;

	const uint64_t task = bpf_get_current_task();
	const uint64_t now = variable_timestamp(work);
	struct thread_clock *clock = clock_of(task);

	if (READ(clock->owner) != owner_mark(task)) {
		WRITE(clock->owner, owner_mark(task));
		WRITE(clock->arrival, now);
		WRITE(clock->total, KERNEL_U64(task, task_struct, se.sum_exec_runtime) ?: 1);
	}

	const uint64_t arrival = READ(clock->arrival);
	const uint64_t total = READ(clock->total);

	/* If the firing has just been preempted, the total includes the time up to now. */
	return READ(clock->arrival) == arrival ? total + time_since(arrival, now)
					       : READ(clock->total);
}
