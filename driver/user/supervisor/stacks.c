/* The stacks of threads, and what it takes from outside a process to walk them and to name them. */
#include <elf.h>
#include <errno.h>
#include <stdio.h>

#include "driver/user/supervisor/supervisor.h"
#include "object/proc.h"

/* The entry point, in the file and in the process, gives the bias. */
static void read_program(pid_t tid, struct unwind_roots *roots)
{
	char path[sizeof("/proc/2147483647/exe")];
	struct error unused;

	snprintf(path, sizeof(path), "/proc/%d/exe", tid);

	struct object *program = object_open(path, &unused);

	if (!program)
		return;
	roots->bias = proc_auxiliary_value(tid, AT_ENTRY) - program->entry;

	const struct section *frames = object_section_named(program, ".eh_frame");

	if (frames && !object_section_named(program, ".eh_frame_hdr")) {
		roots->frames_start = roots->bias + frames->range.start;
		roots->frames_end = roots->bias + frames->range.end;
	}

	const uint64_t debug = roots->loader ? 0 : object_address_of(program, "_r_debug");

	roots->debug = debug ? roots->bias + debug : 0;
	object_close(program);
}

const struct unwind_roots *unwind_roots_of(const struct task *task)
{
	struct unwind_roots *roots = &task->process->roots;

	if (!roots->headers) {
		roots->headers = proc_auxiliary_value(task->tid, AT_PHDR);
		roots->header_count = proc_auxiliary_value(task->tid, AT_PHNUM);
		roots->loader = proc_auxiliary_value(task->tid, AT_BASE);
		roots->vdso = proc_auxiliary_value(task->tid, AT_SYSINFO_EHDR);
		read_program(task->tid, roots);
	}
	return roots;
}

void read_stack(struct supervisor *supervisor, const struct task *task, struct firing *firing,
		uint64_t *frames, size_t count)
{
	struct unwind unwind = { .firing = firing,
				 .roots = unwind_roots_of(task),
				 .cache = &supervisor->unwind_cache };
	struct registers registers;

	if (!registers_get(task->tid, &registers))
		return;
	for (unsigned int i = 0; i < DWARF_REGISTER_COUNT; i++)
		unwind.registers[i] =
			registers_ureg(&registers, subscript_of_ureg(ureg_from_dwarf(i)));

	/* A thread that a signal or a sample finds in a trampoline is, to a script, in its own
	 * code. */
	const uint64_t original = original_address(task->process, registers.pc);

	if (original)
		unwind.registers[DWARF_PC] = original;
	/* A new thread has an empty stack, but its creator's registers. */
	unwind_stack(&unwind, frames,
		     task->is_new && task->tid != task->process->pid ? min_u64(count, 1) : count);
}

void observe_layout(struct supervisor *supervisor, const struct task *task)
{
	const pid_t pid = task->process->pid;

	task->process->is_observed = layouts_observe(&supervisor->layouts, pid, task->tid);
	if (supervisor->life && pid == supervisor->target)
		supervisor->life[LIFE_PAGE_LAYOUT] = layouts_current(&supervisor->layouts, pid);
}

/* Only a process that stops at its system calls tells us when it maps code. */
uint32_t current_layout(struct supervisor *supervisor, const struct task *task)
{
	if (!task->process->is_observed || !supervisor->traces_syscalls)
		observe_layout(supervisor, task);
	return layouts_current(&supervisor->layouts, task->process->pid);
}

int pack_layout(struct supervisor *supervisor, uint64_t which, struct buffer *packed,
		struct error *error)
{
	const pid_t pid = (pid_t)(uint32_t)which;
	const struct task *task = task_alive_in(supervisor, pid);

	if (task)
		current_layout(supervisor, task);
	if (!layouts_pack(&supervisor->layouts, pid, (uint32_t)(which >> 32), packed))
		return error_set(error, ESRCH, "pid %d has not been traced", pid);
	return packed->failed ? error_no_memory(error) : 0;
}
