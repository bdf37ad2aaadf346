/*
 * Fires a probe on behalf of a thread that is stopped or was sampled, and answers what its clauses
 * ask.
 */
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/libc.h"
#include "driver/user/supervisor/supervisor.h"
#include "object/proc.h"

struct stopped_hit {
	struct firing firing;
	struct supervisor *supervisor;
	struct task *task;
	const struct sample *sample;
};

static const struct task *task_of(const struct firing *firing)
{
	return ((const struct stopped_hit *)firing)->task;
}

static uint64_t user_register(struct stopped_hit *hit, uint64_t subscript)
{
	const struct sample *sample = hit->sample;
	struct registers registers;

	if (sample->copy)
		return registers_ureg(&sample->copy->registers, subscript);
	if (!sample->marker)
		return registers_get(hit->task->tid, &registers)
			       ? registers_ureg(&registers, subscript)
			       : 0;
	if (ureg_from_subscript(subscript) != ureg_from_dwarf(DWARF_PC))
		hit->firing.bad_address = sample->marker;
	return sample->marker;
}

/* What perf events measure drifts from the scheduler's count, so later samples start from this. */
static uint64_t cpu_time_now(struct task *task)
{
	const uint64_t time = procfs_value(task->process->pid, task->tid, HOST_VTIMESTAMP, 0);

	task->samples.clock_error = (int64_t)(time - task->samples.measured);
	return time;
}

static uint64_t value(struct firing *firing, enum host_value which, uint64_t index)
{
	struct stopped_hit *hit = (struct stopped_hit *)firing;
	const struct sample *sample = hit->sample;
	struct task *task = hit->task;

	if (sample->time && which == HOST_CPU)
		return (uint64_t)sample->cpu;
	switch (which) {
	case HOST_ARGUMENT:
		return 0;
	case HOST_USER_REGISTER:
		return user_register(hit, index);
	case HOST_TIMESTAMP:
		return sample->time ? sample->time : read_clock(CLOCK_MONOTONIC);
	case HOST_VTIMESTAMP:
		return sample->time ? sample->cpu_time : cpu_time_now(task);
	case HOST_WALLTIMESTAMP:
		return read_clock(CLOCK_REALTIME) -
		       (sample->time ? read_clock(CLOCK_MONOTONIC) - sample->time : 0);
	case HOST_PID:
		return (uint64_t)task->process->pid;
	case HOST_TID:
		return (uint64_t)task->tid;
	case HOST_LAYOUT:
		return current_layout(hit->supervisor, task);
	case HOST_ERRNO:
		return (uint64_t)handover_errno(task);
	default:
		return lineage_value(hit->supervisor->lineage, task->process->pid, task->tid, which,
				     index);
	}
}

/* Puts back what /proc has just said about a thread to how it was when its sample was taken. */
static void backdate(const struct stopped_hit *hit, enum host_object which, void *to, size_t size)
{
	const struct task_samples *then = &hit->task->samples;
	struct dif_lwpsinfo *thread = to;

	if (which == HOST_THREADNAME) {
		memset(to, 0, size);
		snprintf(to, size, "%s", then->name);
	} else if (which == HOST_CPUINFO) {
		((struct dif_cpuinfo *)to)->cpu_id = hit->sample->cpu;
	} else if (which == HOST_LWPSINFO) {
		thread->pr_onpro = hit->sample->cpu;
		thread->pr_syscall = DIF_NO_SYSCALL;
		memcpy(thread->pr_name, then->name, sizeof(thread->pr_name));
	}
}

/* /proc shows no command for a thread that has ended, and the next one for a thread in an exec. */
static bool has_lost_program(const struct stopped_hit *hit)
{
	const struct task *task = hit->task;

	if (!hit->sample->time)
		return hit->sample->marker && task->is_exiting;
	return task->samples.is_in_exec ||
	       perf_was_replaced(hit->supervisor->sampler.perf, task->process->pid, 0,
				 hit->sample->time);
}

static void describe(struct firing *firing, enum host_object which, uint64_t index, void *to,
		     size_t size)
{
	const struct stopped_hit *hit = (struct stopped_hit *)firing;
	const struct task *task = hit->task;

	/* A sample that is fired late has the name that perf records gave for its time. */
	if (which == HOST_EXECNAME && !hit->sample->time && !hit->sample->marker)
		process_update_name(task->process);
	if (which == HOST_EXECNAME)
		snprintf(to, size, "%s", task->process->execname);
	else if (which == HOST_PROGRAM)
		snprintf(to, size, "%s", task->process->program);
	else if (which == HOST_USER_STACK && hit->sample->marker)
		memcpy(to, &hit->sample->marker, min_u64(size, sizeof(uint64_t)));
	else if (which == HOST_USER_STACK)
		read_stack(hit->supervisor, task, hit->sample, to, size / sizeof(uint64_t));
	else
		lineage_describe(hit->supervisor->lineage, task->process->pid, task->tid, which,
				 index, to, size);
	if (which == HOST_PSINFO && has_lost_program(hit))
		memcpy(to, &task->samples.psinfo, sizeof(task->samples.psinfo));
	if (hit->sample->time)
		backdate(hit, which, to, size);
}

static size_t read_memory(struct firing *firing, uint64_t address, void *to, size_t size)
{
	return proc_peek(task_of(firing)->tid, address, to, size);
}

static size_t write_memory(struct firing *firing, uint64_t address, const void *from, size_t size)
{
	return proc_poke(task_of(firing)->tid, address, from, size);
}

static void send_signal(struct firing *firing, int number)
{
	/* The script knows who has sent it. */
	if (number >= 1 && number < NSIG)
		((struct stopped_hit *)firing)->supervisor->known_signals |= SIGNAL_BIT(number);
	signal_thread(task_of(firing)->process->pid, task_of(firing)->tid, number);
}

/*
 * Those whom we wait for may be waiting for us: the tracer with a question, and the thread whose
 * turn it is at a signal or a system call of the agent's. None of that removes a task.
 */
static void help(struct firing *firing, uint32_t holder_tid)
{
	struct supervisor *supervisor = ((struct stopped_hit *)firing)->supervisor;
	const struct task *holder = task_find(supervisor, (pid_t)holder_tid);

	serve_question(supervisor);
	sandbox_answer(supervisor);
	if (holder && holder != task_of(firing) && !supervisor->is_helping) {
		supervisor->is_helping = true;
		handle_stop_of_holder(supervisor, holder->tid);
		supervisor->is_helping = false;
	}
}

void fire_for_sample(struct supervisor *supervisor, struct task *task, struct firing firing,
		     const struct sample *sample)
{
	static const struct host host = { value,	describe,    read_memory,
					  write_memory, send_signal, help };
	struct stopped_hit hit = { firing, supervisor, task, sample };

	hit.firing.image = supervisor->image;
	hit.firing.segment = supervisor->segment;
	hit.firing.slot = task_slot(supervisor, task);
	hit.firing.host = &host;
	runtime_fire(&hit.firing);
}

void fire_for_task(struct supervisor *supervisor, struct task *task, struct firing firing)
{
	/* %A names an integer later, and its clause does not ask for the layout. */
	if (supervisor->traces_syscalls && supervisor->image->takes_user_addresses &&
	    !task->process->is_observed)
		observe_layout(supervisor, task);
	fire_for_sample(supervisor, task, firing, &(struct sample){ .copy = NULL });
}
