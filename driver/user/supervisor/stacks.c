/* The stacks of threads, and what it takes from outside a process to walk them and to name them. */
#include <errno.h>

#include "base/clock.h"
#include "driver/user/supervisor/supervisor.h"
#include "object/proc.h"

/* In nanoseconds. */
#define PERF_MAP_INTERVAL 40000000

/* All that the unwinder wants of a firing is its memory. */
struct walk {
	struct firing firing;
	pid_t tid;
};

static size_t read_memory(struct firing *firing, uint64_t address, void *to, size_t size)
{
	return proc_peek(((const struct walk *)firing)->tid, address, to, size);
}

void read_stack(struct supervisor *supervisor, const struct task *task, const struct sample *sample,
		uint64_t *frames, size_t count)
{
	static const struct host host = { .read = read_memory };
	struct walk walk = { { .host = &host }, task->tid };
	struct unwind unwind = { .firing = &walk.firing,
				 .roots = unwind_roots_of(supervisor, task),
				 .cache = &supervisor->unwind_cache };
	struct registers registers;

	if (sample->copy)
		registers = sample->copy->registers;
	else if (!registers_get(task->tid, &registers))
		return;
	unwind.is_in_call =
		sample->copy ? sample->is_in_kernel : registers_syscall(&registers) >= 0;
	for (unsigned int i = 0; i < DWARF_REGISTER_COUNT; i++)
		unwind.registers[i] =
			registers_ureg(&registers, subscript_of_ureg(ureg_from_dwarf(i)));

	/*
	 * A thread that a signal or a sample finds in a trampoline is, to a script, in its own
	 * code.
	 */
	const uint64_t original = original_address(task->process, registers.pc);

	if (original)
		unwind.registers[DWARF_PC] = original;
	/* A new thread has its creator's registers but an empty stack. */
	if (task->is_new && task->tid != task->process->pid)
		count = min_u64(count, 1);
	if (sample->copy)
		walk_copied_stack(supervisor, task, sample, &unwind, frames, count);
	else
		unwind_stack(&unwind, frames, count);
}

void observe_layout(struct supervisor *supervisor, const struct task *task)
{
	const pid_t pid = task->process->pid;

	task->process->is_observed = layouts_observe(&supervisor->layouts, pid, task->tid);

	const struct overlay *overlay = task->process->overlay;
	const uint32_t layout = layouts_current(&supervisor->layouts, pid);

	if (!overlay || task->process->is_heir)
		return;
	overlay_put(overlay, overlay->settings + offsetof(struct agent_settings, layout), &layout,
		    sizeof(layout));
	/* This brings the agent's copy up to date. */
	unwind_roots_of(supervisor, task);
}

/* We are told when a process maps code only by its system calls, or with its samples. */
uint32_t current_layout(struct supervisor *supervisor, const struct task *task)
{
	if (!task->process->is_observed ||
	    !(supervisor->traces_syscalls || supervisor->sampler.perf))
		observe_layout(supervisor, task);
	else
		layouts_seek_perf_map(&supervisor->layouts, task->process->pid, task->tid);
	return layouts_current(&supervisor->layouts, task->process->pid);
}

void seek_perf_maps(struct supervisor *supervisor)
{
	const uint64_t now = read_clock(CLOCK_MONOTONIC);
	const struct task *task;

	if (!supervisor->image || !supervisor->image->takes_user_addresses ||
	    now - supervisor->perf_maps_sought_at < PERF_MAP_INTERVAL)
		return;
	supervisor->perf_maps_sought_at = now;
	for (size_t cursor = 0; (task = task_next(supervisor, NULL, &cursor));)
		if (task->process && task->process->overlay && task->tid == task->process->pid)
			layouts_seek_perf_map(&supervisor->layouts, task->tid, task->tid);
}

int pack_layout(struct supervisor *supervisor, uint64_t which, struct buffer *packed,
		struct error *error)
{
	const pid_t pid = (pid_t)(uint32_t)which;
	const struct task *task = task_alive_in(supervisor, pid);

	if (task)
		current_layout(supervisor, task);
	else if (pid == supervisor->target && aside_descriptor(supervisor) >= 0)
		layouts_observe(&supervisor->layouts, pid, pid);
	if (!layouts_pack(&supervisor->layouts, pid, (uint32_t)(which >> 32), packed))
		return error_set(error, ESRCH, "pid %d has not been traced", pid);
	return packed->failed ? error_no_memory(error) : 0;
}
