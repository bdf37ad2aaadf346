/* The arguments of the tracepoint sched_switch, which runs in the outgoing task. */
#ifndef DRIVER_BPF_KERNEL_SWITCH_H
#define DRIVER_BPF_KERNEL_SWITCH_H

#include "driver/bpf/kernel/firing.h"

struct task_switch {
	uint64_t is_preemption;
	uint64_t outgoing;
	uint64_t incoming;
	uint64_t outgoing_state;
};

static inline bool is_idle_task(uint64_t task)
{
	return KERNEL_U32(task, task_struct, pid) == 0;
}

/* As the kernel counts for getrusage(2). */
static inline bool is_involuntary(const struct task_switch *event)
{
	return (event->is_preemption || !event->outgoing_state) && !is_idle_task(event->outgoing);
}

#endif
