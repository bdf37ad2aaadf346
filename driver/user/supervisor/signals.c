/*
 * Delivers the target's signals so that it cannot tell that it is traced. No handler ever runs on
 * the agent's stack: a signal that arrives in mid-firing is blocked and sent again, and the agent
 * unblocks it on the way out. That takes no trap, so it also works if we die meanwhile.
 */
#include <sys/ptrace.h>
#include <sys/syscall.h>

#include "driver/user/supervisor/supervisor.h"
#include "object/proc.h"

/* glibc's second signal is its own too, and is never queued twice. */
#define FIRST_QUEUED_SIGNAL 34
#define MAX_STACK_SCAN (1 << 20)
#define MAX_STACKS_PER_THREAD 4
/* A fault handler that has not returned after so many system calls has probably jumped out. */
#define MAX_HANDLER_CALLS 256

uint64_t signal_mask_get(pid_t tid)
{
	uint64_t mask = 0;

	ptrace(PTRACE_GETSIGMASK, tid, sizeof(mask), &mask);
	return mask;
}

void signal_mask_set(pid_t tid, uint64_t mask)
{
	ptrace(PTRACE_SETSIGMASK, tid, sizeof(mask), &mask);
}

bool has_pending_trap(const struct task *task)
{
	struct __ptrace_peeksiginfo_args which = { .nr = 1 };
	siginfo_t info;

	for (; task->process->overlay && ptrace(PTRACE_PEEKSIGINFO, task->tid, &which, &info) == 1;
	     which.off++)
		if (info.si_signo == SIGTRAP && info.si_code > 0)
			return !(signal_mask_get(task->tid) & SIGNAL_BIT(SIGTRAP));
	return false;
}

static bool is_firing(const struct task *task, const struct registers *registers)
{
	return range_holds(thread_block(task), registers->sp);
}

bool is_inside(const struct task *task, const struct registers *registers)
{
	return is_firing(task, registers) || is_our_code(task->process, registers->pc);
}

static bool is_in_span(const struct task *task, uint64_t pc, uint32_t start, uint32_t end)
{
	uint64_t agent = task->process->overlay->agent.start;

	return range_holds((struct range){ agent + start, agent + end }, pc);
}

static void set_holding(const struct task *task, uint64_t thread, uint32_t is_holding)
{
	overlay_put(task->process->overlay, thread + AGENT_THREAD_IS_HOLDING, &is_holding,
		    sizeof(is_holding));
}

void prepare_release(struct task *task, uint64_t thread)
{
	uint64_t mask = signal_mask_get(task->tid);

	overlay_put(task->process->overlay, thread + AGENT_THREAD_SIGNAL_MASK, &mask, sizeof(mask));
	set_holding(task, thread, true);
	/* Under a seccomp filter, we make the call that unblocks the signals. */
	task->is_intercepted = task->process->overlay->confinement != 0;
}

static void hold_signals(struct task *task, const struct registers *registers)
{
	prepare_release(task, registers->agent_thread);
	signal_mask_set(task->tid, UINT64_MAX);
}

/* SIGTRAP stays open: the kernel resets the handler of a blocked signal that it has to force. */
static void block_for_step(const struct task *task)
{
	signal_mask_set(task->tid, ~SIGNAL_BIT(SIGTRAP));
}

void escort_begin(struct task *task, const struct registers *registers)
{
	const struct agent_exports *exports = agent_exports();
	struct agent_thread thread = { 0 };

	task->signal_mask = signal_mask_get(task->tid);
	if (task->block >= 0)
		overlay_get(task->process->overlay, registers->agent_thread, &thread,
			    sizeof(thread));
	if (thread.is_holding ||
	    is_in_span(task, registers->pc, exports->release_start, exports->release_end)) {
		task->signal_mask = thread.signal_mask;
		set_holding(task, registers->agent_thread, thread.detour != 0);
	}
	task->is_escorted = true;
	block_for_step(task);
}

/* The interrupt makes the task show whether its job was stopped along the way. */
static void escort_end(struct task *task)
{
	if (!task->is_escorted)
		return;
	task->is_escorted = false;
	signal_mask_set(task->tid, task->signal_mask);
	ptrace(PTRACE_INTERRUPT, task->tid, NULL, NULL);
}

/* Once the patches are out, any instruction that was moved is as good as its original. */
static void escort_step(const struct supervisor *supervisor, struct task *task,
			const struct registers *registers)
{
	if (is_inside(task, registers) &&
	    !(supervisor->is_leaving && original_address(task->process, registers->pc)))
		block_for_step(task);
	else
		escort_end(task);
}

/* False if the trap is the target's own. */
static bool take_trap(const struct supervisor *supervisor, struct task *task,
		      struct registers *registers, const siginfo_t *info)
{
	if (info->si_code == SI_KERNEL) {
		uint64_t trampoline = breakpoint_trampoline(
			task->process, registers->pc - machine.breakpoint_advance);

		if (!trampoline)
			return false;
		registers->pc = trampoline;
		registers_set(task->tid, registers);
		return true;
	}
	if (info->si_code > 0 && task->is_escorted) {
		escort_step(supervisor, task, registers);
		return true;
	}
	return false;
}

static bool is_fault(const siginfo_t *info)
{
	return info->si_code > 0 && (info->si_signo == SIGSEGV || info->si_signo == SIGBUS ||
				     info->si_signo == SIGILL || info->si_signo == SIGFPE);
}

/* A moved instruction faults at its own address, unless a handler could not resume there. */
static void place_fault(struct task *task, struct registers *registers, siginfo_t *info)
{
	uint64_t address = original_address(task->process, registers->pc);

	if (!address ||
	    (!is_patch_start(task->process, address) &&
	     (proc_status_number(task->tid, "SigCgt", 16) & SIGNAL_BIT(info->si_signo))))
		return;
	if ((uint64_t)(uintptr_t)info->si_addr == registers->pc) {
		info->si_addr = (void *)(uintptr_t)address;
		ptrace(PTRACE_SETSIGINFO, task->tid, NULL, info);
	}
	if (!has_call_patches(task->process))
		task->fault = (struct moved_fault){ address, registers->pc, registers->sp,
						    MAX_HANDLER_CALLS };
	registers->pc = address;
}

/* A handler that repairs the fault returns to the patch, whose probes would fire a second time. */
void watch_for_repair(struct task *task)
{
	struct moved_fault *fault = &task->fault;
	struct registers registers;

	fault->calls_left--;
	if (task->syscall != SYS_rt_sigreturn || !registers_get(task->tid, &registers) ||
	    registers.sp != fault->sp)
		return;
	fault->calls_left = 0;
	if (registers.pc == fault->address &&
	    original_address(task->process, fault->pc) == fault->address) {
		registers.pc = fault->pc;
		registers_set(task->tid, &registers);
	}
}

/* We may be gone when the handler returns, so it must not return to code that counts on us. */
static void move_to_safe_point(const struct task *task, struct registers *registers)
{
	const struct agent_exports *exports = agent_exports();
	uint64_t agent = task->process->overlay->agent.start;

	if (is_in_span(task, registers->pc, exports->arrival_start, exports->arrival_end))
		registers->pc = agent + exports->arrival_start;
	else if (is_in_span(task, registers->pc, exports->departure_start, exports->departure_end))
		registers->pc = agent + exports->departure_end;
}

/* Returns the signal to resume the task with. The kernel queues it again if it is now blocked. */
static int route_signal(const struct supervisor *supervisor, struct task *task, int signal)
{
	struct registers registers;
	siginfo_t info;

	if (signal == SIGSTOP || !registers_get(task->tid, &registers) ||
	    ptrace(PTRACE_GETSIGINFO, task->tid, NULL, &info) != 0)
		return signal;
	if (signal == SIGTRAP && take_trap(supervisor, task, &registers, &info))
		return 0;
	escort_end(task);

	if (is_firing(task, &registers)) {
		if (!is_fault(&info) &&
		    !(signal >= FIRST_QUEUED_SIGNAL && detour_begin(task, &registers)))
			hold_signals(task, &registers);
	} else if (is_our_code(task->process, registers.pc)) {
		if (signal == SIGNAL_CANCEL ||
		    (signal == SIGNAL_MUSL_CANCEL && has_call_patches(task->process))) {
			escort_begin(task, &registers);
			return signal;
		}
		if (is_fault(&info))
			place_fault(task, &registers, &info);
		move_to_safe_point(task, &registers);
		registers_set(task->tid, &registers);
		task->process->overlay->is_exposed = true;
	}
	return signal;
}

void handle_signal(struct supervisor *supervisor, struct task *task, int signal)
{
	leave_landing(task);
	handover_at_interruption(supervisor, task);
	if (task->process->overlay)
		signal = route_signal(supervisor, task, signal);
	if (signal) {
		hide_interruption(supervisor, task, signal);
		announce_signal(supervisor, task, signal);
	}
	if (signal && signal != SIGSTOP && !task->is_escorted && patches_calls(supervisor))
		handlers_expect(task);
	task_resume(supervisor, task, signal);
}

/* Returns the stack that the outermost handler came from if that is another one, or else 0. */
static uint64_t scan_stack(const struct task *task, uint64_t sp,
			   void (*visit)(void *context, uint64_t pc), void *context)
{
	uint64_t words[2048], start = align_up(sp, sizeof(*words)), at = start;
	uint64_t pc, saved_sp, next = 0;
	size_t count;

	do {
		count = proc_peek(task->tid, at, words, sizeof(words)) / sizeof(*words);
		for (size_t i = 0; i + SIGNAL_FRAME_WORDS <= count; i++) {
			if (machine_is_signal_frame(words + i, &pc, &saved_sp)) {
				visit(context, pc);
				if (saved_sp - start >= MAX_STACK_SCAN)
					next = saved_sp;
			}
		}
		at += (COUNT_OF(words) - SIGNAL_FRAME_WORDS + 1) * sizeof(*words);
	} while (count == COUNT_OF(words) && at - start < MAX_STACK_SCAN);
	return next;
}

void visit_signal_frames(const struct task *task, void (*visit)(void *context, uint64_t pc),
			 void *context)
{
	struct registers registers;
	uint64_t sp = registers_get(task->tid, &registers) ? registers.sp : task->calls.sp;

	for (int i = 0; sp && i < MAX_STACKS_PER_THREAD; i++)
		sp = scan_stack(task, sp, visit, context);
}
