/* Lets every process go as it was: code restored, threads out of ours, and our memory unmapped. */
#include <sys/ptrace.h>
#include <unistd.h>

#include "driver/user/supervisor/supervisor.h"
#include "object/proc.h"

/* Signal handlers get these nanoseconds, doubling, to return before our code is left mapped. */
#define FIRST_HANDLER_WAIT 1000000
#define LAST_HANDLER_WAIT 600000000

static bool is_patched(const struct task *task)
{
	return task->is_parked && task->process && task->process->overlay;
}

/* True for one thread of each patched process. */
static bool speaks_for_process(const struct supervisor *supervisor, const struct task *task)
{
	return is_patched(task) && task_speaks_for_process(supervisor, task);
}

/* Whether it is in our code, at a place that has no original address. */
static bool is_underway(const struct task *task, struct registers *registers)
{
	return is_patched(task) && registers_get(task->tid, registers) &&
	       is_inside(task, registers) && !original_address(task->process, registers->pc);
}

/*
 * Stepping would kill a thread if we died, so it is kept for those whose job is stopped, and which
 * must not run on. The others get out by themselves. True if there are any of those.
 */
static bool see_threads_out(struct supervisor *supervisor)
{
	struct registers registers;
	struct task *task;

	for (size_t cursor = 0; (task = task_next(supervisor, NULL, &cursor));) {
		if (task->is_job_stopped && is_underway(task, &registers)) {
			escort_begin(task, &registers);
			task_resume(supervisor, task, 0);
		}
	}
	park_all(supervisor);
	for (size_t cursor = 0; (task = task_next(supervisor, NULL, &cursor));)
		if (is_underway(task, &registers))
			return true;
	return false;
}

struct search {
	const struct process *process;
	bool is_found;
};

static void note_our_code(void *context, uint64_t pc)
{
	struct search *search = context;

	search->is_found |= is_our_code(search->process, pc);
}

/* Whether a thread, of one process or of any, will come back to our code or has not left it. */
static bool needs_our_code(const struct supervisor *supervisor, const struct process *process)
{
	struct search search = { NULL, false };
	struct registers registers;
	const struct task *task;

	for (size_t cursor = 0; (task = task_next(supervisor, process, &cursor));) {
		search.process = task->process;
		if (!is_patched(task) || !registers_get(task->tid, &registers))
			continue;
		if (!original_address(task->process, registers.pc))
			note_our_code(&search, registers.pc);
		if (task->process->overlay->is_exposed)
			visit_signal_frames(task, note_our_code, &search);
	}
	return search.is_found;
}

static void put_back_registers(const struct task *task)
{
	const struct overlay *overlay = task->process->overlay;
	struct registers registers;

	if (!registers_get(task->tid, &registers))
		return;
	uint64_t address = original_address(task->process, registers.pc);
	if (address)
		registers.pc = address;
	if (registers.agent_thread == overlay->settings ||
	    range_holds(thread_block(task), registers.agent_thread))
		registers.agent_thread = 0;
	registers_set(task->tid, &registers);
}

static void restore_code(const struct task *task)
{
	for (const struct batch *batch = task->process->batches; batch; batch = batch->older)
		if (batch_is_present(task->tid, batch))
			batch_restore(task->tid, batch);
}

bool disinherit(struct supervisor *supervisor, struct task *task)
{
	const int memory = proc_open_memory(task->tid);

	if (memory < 0)
		return false;
	close(memory);
	if (!overlay_may_borrow(task) || needs_our_code(supervisor, task->process))
		return false;
	restore_code(task);
	put_back_registers(task);
	overlay_unmap(supervisor, task, false);
	process_drop_overlay(task->process);
	return true;
}

void restore_and_detach(struct supervisor *supervisor)
{
	struct task *task;

	if (supervisor->life)
		*supervisor->life = 0;
	for (size_t cursor = 0; (task = task_next(supervisor, NULL, &cursor));)
		if (speaks_for_process(supervisor, task))
			restore_code(task);

	for (uint64_t wait = FIRST_HANDLER_WAIT;
	     see_threads_out(supervisor) ||
	     (wait < LAST_HANDLER_WAIT && needs_our_code(supervisor, NULL));
	     wait = min_u64(2 * wait, LAST_HANDLER_WAIT)) {
		unpark_all(supervisor);
		handle_stops_for(supervisor, wait);
		park_all(supervisor);
	}

	for (size_t cursor = 0; (task = task_next(supervisor, NULL, &cursor));)
		if (is_patched(task))
			put_back_registers(task);
	for (size_t cursor = 0; (task = task_next(supervisor, NULL, &cursor));)
		if (speaks_for_process(supervisor, task))
			overlay_unmap(supervisor, task,
				      task->process->calls.refusal == REFUSAL_UNSETTLED ||
					      needs_our_code(supervisor, task->process));
	for (size_t cursor = 0; (task = task_next(supervisor, NULL, &cursor)); cursor = 0) {
		ptrace(PTRACE_DETACH, task->tid, NULL, NULL);
		task_remove(supervisor, task);
	}
	supervisor->is_parking = false;
}
