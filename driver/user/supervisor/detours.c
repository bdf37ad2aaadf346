/*
 * Delivers a real-time signal that arrives in mid-firing. Sent again, it would fall behind others
 * of its number. So the kernel builds its frame at once, as if the firing were over; the thread
 * then goes back to finish the firing, and leaves the agent by way of the handler. If we die in
 * between, the firing is dropped and the program is none the worse.
 */
#include <sys/ptrace.h>

#include "driver/user/supervisor/supervisor.h"
#include "object/proc.h"

static uint64_t departure(const struct task *task)
{
	return task->process->overlay->agent.start + agent_exports()->departure_end;
}

bool detour_begin(struct task *task, const struct registers *firing)
{
	struct registers outside = *firing;

	outside.pc = departure(task);
	if (!machine_leave_firing(
		    task->tid, task->process->overlay->agent.start + agent_exports()->native_return,
		    &outside) ||
	    !registers_set(task->tid, &outside))
		return false;
	task->firing = *firing;
	task->is_detouring = true;
	task->process->overlay->is_exposed = true;
	ptrace(PTRACE_INTERRUPT, task->tid, NULL, NULL);
	return true;
}

void detour_continue(struct task *task)
{
	struct registers handler;

	task->is_detouring = false;
	if (!registers_get(task->tid, &handler))
		return;
	if (handler.pc == departure(task)) {
		registers_set(task->tid, &task->firing);
		return;
	}
	uint64_t detour = machine_write_detour(task->tid, &handler);
	/* With its stack this full, the handler is about to fault as it would untraced. */
	if (!detour)
		return;
	proc_poke(task->tid, handler.agent_thread + AGENT_THREAD_DETOUR, &detour, sizeof(detour));
	prepare_release(task, handler.agent_thread);
	registers_set(task->tid, &task->firing);
	signal_mask_set(task->tid, UINT64_MAX);
	task->owed_handler = task->caught.si_signo ? handler.pc : 0;
}
