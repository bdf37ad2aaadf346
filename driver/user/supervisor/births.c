/* Joins each new task to its process. It stays parked until its creator is known. */
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/libc.h"
#include "driver/user/supervisor/supervisor.h"
#include "object/proc.h"

static void adopt(struct supervisor *supervisor, struct task *child, struct process *parent,
		  bool is_vfork)
{
	struct process *process = parent;

	if (signal_thread(parent->pid, child->tid, 0) != 0) {
		process = process_new(child->tid);
		process->overlay = parent->overlay;
		process->batches = parent->batches;
		if (process->overlay)
			process->overlay->users++;
		process->is_heir = true;
		process->is_borrowing = is_vfork;
		memcpy(process->execname, parent->execname, sizeof(process->execname));
		memcpy(process->program, parent->program, sizeof(process->program));
	}
	task_join(child, process);
	child->is_new = true;
	if (child->is_parked)
		handle_event_stop(supervisor, child);
}

/* NULL if it was killed, and reaped, before its parent got this far. */
static struct task *find_child(struct supervisor *supervisor, pid_t tid)
{
	struct task *child = task_find(supervisor, tid);
	siginfo_t unused;

	if (!child &&
	    waitid(P_PID, (id_t)tid, &unused, WEXITED | WSTOPPED | WNOHANG | WNOWAIT | __WALL) == 0)
		return task_add(supervisor, tid);
	return child;
}

static void take_in(struct supervisor *supervisor, struct task *parent, struct task *child,
		    bool is_vfork)
{
	child->has_copied_memory =
		(supervisor->activation.following == FOLLOW_ALL || patches_calls(supervisor)) &&
		is_copying_memory(parent);
	adopt(supervisor, child, parent->process, is_vfork);
	handover_at_birth(supervisor, parent, child);
}

static bool is_birth_call(int64_t number)
{
	return number == SYS_clone || number == SYS_clone3 || number == SYS_fork ||
	       number == SYS_vfork;
}

void adopt_unannounced(struct supervisor *supervisor, struct task *parent)
{
	struct registers registers;

	if (!registers_get(parent->tid, &registers)) {
		parent->process->may_leave_orphans = true;
		return;
	}
	if (!is_birth_call(registers_syscall(&registers)) || registers_result(&registers) <= 0)
		return;

	struct task *child = find_child(supervisor, (pid_t)registers_result(&registers));

	/* In a PID namespace of its own, it knows the child by another number. */
	parent->process->may_leave_orphans |= !child;
	if (child && !child->process) {
		announce_birth(supervisor, parent, child->tid);
		take_in(supervisor, parent, child, false);
	}
}

/*
 * A new thread may have to map its memory. Its creator waits for that, or it could install a
 * seccomp filter on all threads just after we had found none.
 */
void handle_birth(struct supervisor *supervisor, struct task *parent, pid_t tid, bool is_vfork)
{
	/* The parent has been killed. To resume it could skip the last stop, which names the child.
	 */
	if (tid == 0)
		return;

	struct task *child = find_child(supervisor, tid);

	announce_birth(supervisor, parent, tid);
	if (child && !child->process)
		take_in(supervisor, parent, child, is_vfork);
	if (child && child->is_new && !child->is_exiting && child->process == parent->process &&
	    parent->process->overlay)
		child->creator = parent->tid;
	else
		task_resume(supervisor, parent, 0);
}

/* A new thread has its process's parent, which need not be ours, but a creator that will come. */
static bool is_orphan(const struct supervisor *supervisor, const struct task *task)
{
	return !task->process && (pid_t)proc_status_number(task->tid, "Tgid", 10) == task->tid &&
	       !task_find(supervisor, (pid_t)proc_status_number(task->tid, "PPid", 10));
}

void adopt_orphans(struct supervisor *supervisor, struct process *parent)
{
	struct task *task;

	for (size_t cursor = 0;
	     parent->may_leave_orphans && (task = task_next(supervisor, NULL, &cursor));) {
		if (is_orphan(supervisor, task))
			adopt(supervisor, task, parent, false);
	}
}
