/*
 * Offers the tracer each new program among the processes that it follows: a forked child, or any of
 * them after an exec. The process is held meanwhile, but only for as long as a loader's hook waits.
 */
#include <sched.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "driver/user/supervisor/supervisor.h"
#include "object/proc.h"

bool is_followed(const struct supervisor *supervisor, const struct process *process)
{
	const enum following following = supervisor->activation.following;

	return !supervisor->is_leaving &&
	       (following == FOLLOW_ALL ||
		(following == FOLLOW_EXECS && process->pid == supervisor->target));
}

bool is_copying_memory(const struct task *parent)
{
	uint64_t arguments[SYSCALL_ARGUMENTS], flags = CLONE_VM;
	struct registers registers;

	if (!registers_get(parent->tid, &registers))
		return false;
	registers_get_arguments(&registers, arguments);
	if (registers_syscall(&registers) == SYS_fork)
		flags = 0;
	else if (registers_syscall(&registers) == SYS_clone)
		flags = arguments[0];
	else if (registers_syscall(&registers) == SYS_clone3)
		proc_peek(parent->tid, arguments[0], &flags, sizeof(flags));
	return !(flags & (CLONE_VM | CLONE_VFORK));
}

void arrival_offer(struct supervisor *supervisor, struct process *process)
{
	struct arrivals *arrivals = &supervisor->arrivals;

	process->serial = ++arrivals->count;
	if (!arrivals->is_stalled) {
		process->held_until = read_clock(CLOCK_MONOTONIC) +
				      (uint64_t)LOAD_PATIENCE_SECONDS * NANOSECONDS_PER_SECOND;
		if (!arrivals->deadline)
			arrivals->deadline = process->held_until;
	}
	/* One ring at a time, so that the socket keeps room for the target's exit. */
	if (!arrivals->has_rung)
		send(supervisor->events, "", ARRIVAL_BELL_SIZE, MSG_DONTWAIT | MSG_NOSIGNAL);
	arrivals->has_rung = true;
}

void arrival_offer_child(struct supervisor *supervisor, struct task *task)
{
	if (!task->has_copied_memory || !is_followed(supervisor, task->process))
		return;
	if (!task->process->overlay || disinherit(supervisor, task)) {
		task->process->is_heir = false;
		arrival_offer(supervisor, task->process);
	} else if (!task->is_exiting) {
		post_shortfall(supervisor,
			       "its descendant %d gets no static probes, because it has a seccomp "
			       "filter, is not dumpable, or was forked by a signal handler",
			       task->process->pid);
	}
}

struct task *task_in_program(const struct supervisor *supervisor, uint64_t serial)
{
	struct task *task = task_alive_in(supervisor, supervisor->target);

	if (serial == 0)
		return task && task->process->serial == 0 ? task : NULL;
	for (size_t cursor = 0; (task = task_next(supervisor, NULL, &cursor));)
		if (task->process && task->process->serial == serial && !task->is_exiting)
			return task;
	return NULL;
}

int arrivals_list(struct supervisor *supervisor, struct buffer *programs, struct error *error)
{
	const struct task *task;

	supervisor->arrivals.has_rung = supervisor->arrivals.is_stalled = false;
	for (size_t cursor = 0; (task = task_next(supervisor, NULL, &cursor));) {
		if (!task_speaks_for_process(supervisor, task) || !task->process->serial)
			continue;

		const struct program_name name = { task->process->serial,
						   (uint64_t)task->process->pid };

		buffer_append(programs, &name, sizeof(name));
	}
	return programs->failed ? error_no_memory(error) : 0;
}

void arrival_release(struct supervisor *supervisor, struct task *task)
{
	if (!task->process->held_until)
		return;
	task->process->held_until = 0;
	task_unpark(supervisor, task);
}

static uint64_t earliest_deadline(const struct supervisor *supervisor)
{
	const struct task *task;
	uint64_t deadline = 0;

	for (size_t cursor = 0; (task = task_next(supervisor, NULL, &cursor));)
		if (task->process && task->process->held_until)
			deadline = min_u64(deadline ? deadline : UINT64_MAX,
					   task->process->held_until);
	return deadline;
}

static void give_up(struct supervisor *supervisor)
{
	struct task *task;

	post_shortfall(
		supervisor,
		"a new process waited %d seconds for its probes and then went on, so hits may "
		"have been missed",
		LOAD_PATIENCE_SECONDS);
	supervisor->arrivals.is_stalled = true;
	supervisor->arrivals.deadline = 0;
	for (size_t cursor = 0; (task = task_next(supervisor, NULL, &cursor));)
		if (task->process)
			arrival_release(supervisor, task);
}

uint64_t arrivals_serve(struct supervisor *supervisor)
{
	struct arrivals *arrivals = &supervisor->arrivals;
	const uint64_t now = arrivals->deadline ? read_clock(CLOCK_MONOTONIC) : 0;

	if (arrivals->deadline && arrivals->deadline <= now)
		arrivals->deadline = earliest_deadline(supervisor);
	if (arrivals->deadline && arrivals->deadline <= now)
		give_up(supervisor);
	return arrivals->deadline ? arrivals->deadline - now : UINT64_MAX;
}
