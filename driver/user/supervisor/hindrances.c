/* Tells what keeps a process from being patched, so that the bpf engine can be chosen in time. */
#include "driver/user/supervisor/hindrances.h"

#include <sys/mman.h>

#include "object/proc.h"

const char *find_obstacle(const struct supervisor *supervisor, const struct task *any)
{
	struct buffer status = { 0 };
	const char *obstacle = NULL;
	const struct task *task;

	if (has_call_patches(any->process))
		return "its system calls have been patched; use -x patchafter=never";
	if (is_sandboxed(supervisor, any->process))
		return "its seccomp filter could kill it for the system calls that probes need; "
		       "start it with -c, or use syscall probes, which are safe";
	for (size_t cursor = 0;
	     !obstacle && (task = task_next(supervisor, any->process, &cursor));) {
		proc_read(task->tid, "status", &status);
		const char *text = buffer_text(&status);

		if (uses_agent_register(task))
			obstacle = "it uses the segment register that probes need";
		else
			obstacle = machine_obstacle(text);
	}
	buffer_free(&status);
	return obstacle;
}

/* Only trying tells what a security module, or a filter that we share, lets a process do. */
static bool takes_code(struct supervisor *supervisor, struct task *task)
{
	const uint64_t locked = proc_status_number(task->tid, "VmLck", 10);
	struct range page = { 0 };
	struct injector injector;
	struct error unused;

	if (inject_begin(&injector, supervisor, task, &unused) != 0)
		return false;

	const bool is_taken = inject_map(&injector, &page, 0, AGENT_PAGE_SIZE,
					 PROT_READ | PROT_EXEC, ANONYMOUS, -1) &&
			      write_code(task->tid, page.start, &locked, sizeof(locked)) &&
			      proc_status_number(task->tid, "VmLck", 10) <= locked;

	inject_unmap(&injector, page);
	inject_end(&injector);
	return is_taken;
}

static bool is_unpatchable(struct supervisor *supervisor, const struct process *process)
{
	/* Such a process is not even interrupted. */
	if (is_sandboxed(supervisor, process))
		return true;
	park_all(supervisor);

	struct task *task = task_alive_in(supervisor, supervisor->target);
	const bool is_refused =
		task && (find_obstacle(supervisor, task) || !takes_code(supervisor, task));

	if (!supervisor->is_held)
		unpark_all(supervisor);
	return is_refused;
}

bool is_hindered(struct supervisor *supervisor, uint64_t kinds)
{
	const struct task *task = task_alive_in(supervisor, supervisor->target);

	if (supervisor->aside.refusal.code)
		return true;
	return task &&
	       ((kinds & HINDRANCE_UNTRUSTED && !is_as_privileged(task)) ||
		(kinds & HINDRANCE_UNPATCHABLE && is_unpatchable(supervisor, task->process)));
}
