/*
 * Fires a probe on behalf of a thread that is stopped or was sampled, and answers what its clauses
 * ask.
 */
#include <stdio.h>

#include "base/clock.h"
#include "base/libc.h"
#include "driver/user/supervisor/supervisor.h"
#include "object/proc.h"

struct stopped_hit {
	struct firing firing;
	struct supervisor *supervisor;
	const struct task *task;
	const struct sample *sample; /* or NULL */
};

static const struct task *task_of(const struct firing *firing)
{
	return ((const struct stopped_hit *)firing)->task;
}

static uint64_t value(struct firing *firing, enum host_value which, uint64_t index)
{
	const struct task *task = task_of(firing);
	const struct sample *sample = ((struct stopped_hit *)firing)->sample;
	struct registers registers;

	if (sample && which == HOST_CPU)
		return (uint64_t)sample->cpu;
	if (sample && which == HOST_USER_REGISTER)
		return registers_ureg(&sample->registers, index);

	switch (which) {
	case HOST_ARGUMENT:
		return 0;
	case HOST_USER_REGISTER:
		return registers_get(task->tid, &registers) ? registers_ureg(&registers, index) : 0;
	case HOST_TIMESTAMP:
		return read_clock(CLOCK_MONOTONIC);
	case HOST_WALLTIMESTAMP:
		return read_clock(CLOCK_REALTIME);
	case HOST_PID:
		return (uint64_t)task->process->pid;
	case HOST_TID:
		return (uint64_t)task->tid;
	case HOST_LAYOUT:
		return current_layout(((struct stopped_hit *)firing)->supervisor, task);
	case HOST_ERRNO:
		return (uint64_t)task->last_errno;
	default:
		return lineage_value(((struct stopped_hit *)firing)->supervisor->lineage,
				     task->process->pid, task->tid, which, index);
	}
}

static void describe(struct firing *firing, enum host_object which, uint64_t index, void *to,
		     size_t size)
{
	const struct task *task = task_of(firing);

	if (which == HOST_EXECNAME)
		snprintf(to, size, "%s", task->process->execname);
	else if (which == HOST_USER_STACK)
		read_stack(((struct stopped_hit *)firing)->supervisor, task,
			   ((struct stopped_hit *)firing)->sample, to, size / sizeof(uint64_t));
	else
		lineage_describe(((struct stopped_hit *)firing)->supervisor->lineage,
				 task->process->pid, task->tid, which, index, to, size);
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
	fire_for_sample(supervisor, task, firing, NULL);
}
