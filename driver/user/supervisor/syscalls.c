/* Fires syscall probes on behalf of a thread that has stopped at a system call. */
#include <errno.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

#include "driver/provider.h"
#include "driver/user/supervisor/supervisor.h"
#include "object/proc.h"

static void fire(struct supervisor *supervisor, struct task *task, bool is_return,
		 const uint64_t arguments[SYSCALL_ARGUMENTS])
{
	const uint32_t entry = syscall_table_entry(&supervisor->activation.syscalls,
						   (uint32_t)task->syscall, is_return);

	if (entry)
		fire_for_task(supervisor, task,
			      (struct firing){ .entry = entry,
					       .arguments = arguments,
					       .argument_count = SYSCALL_ARGUMENTS });
}

/* The agent makes system calls of its own, directly and through the vDSO. */
static bool is_targets_call(const struct task *task, const struct __ptrace_syscall_info *info)
{
	const struct process *process = task->process;

	return !process->overlay || process->is_heir ||
	       (!range_holds(process->overlay->agent, info->instruction_pointer) &&
		!range_holds(thread_block(task), info->stack_pointer));
}

static bool makes_code(const struct task *task, const uint64_t arguments[SYSCALL_ARGUMENTS])
{
	return (task->syscall == SYS_mmap || task->syscall == SYS_mprotect) &&
	       (arguments[2] & PROT_EXEC);
}

static void report_high_number(struct supervisor *supervisor, uint32_t number)
{
	if (supervisor->has_reported_high_call ||
	    !syscall_table_misses(&supervisor->activation.syscalls, number))
		return;
	supervisor->has_reported_high_call = true;
	post_shortfall(supervisor, HIGH_SYSCALL_SHORTFALL, number, number);
}

void fire_entry(struct supervisor *supervisor, struct task *task,
		const uint64_t arguments[SYSCALL_ARGUMENTS])
{
	report_high_number(supervisor, (uint32_t)task->syscall);
	fire(supervisor, task, false, arguments);
	announce_call(supervisor, task, arguments);
}

bool agent_needs_errno(const struct supervisor *supervisor, const struct task *task)
{
	const struct process *process = task->process;

	return (supervisor->activation.needs.in_process & NEEDS_ERRNO) && process &&
	       process->overlay && !process->is_heir && !has_call_patches(process);
}

static int errno_of(int64_t result)
{
	if (is_restart_code(result))
		return EINTR;
	return result < 0 && result >= -MAX_ERRNO ? (int)-result : 0;
}

static void set_errno(const struct supervisor *supervisor, struct task *task, int code)
{
	if (code == task->last_errno)
		return;
	task->last_errno = code;
	if (agent_needs_errno(supervisor, task))
		handover_share_errno(task);
}

void fire_return(struct supervisor *supervisor, struct task *task, int64_t result)
{
	uint64_t arguments[SYSCALL_ARGUMENTS] = { 0 };

	set_errno(supervisor, task, errno_of(result));
	arguments[0] = arguments[1] = task->last_errno ? UINT64_MAX : (uint64_t)result;
	announce_return(supervisor, task);
	fire(supervisor, task, true, arguments);
}

/* A whole 32-bit program has been reported at its exec. */
static void begin_narrow_call(struct supervisor *supervisor, struct task *task)
{
	task->is_in_narrow_call = true;
	if (supervisor->has_reported_narrow_call || !supervisor->activation.syscalls.probe_count ||
	    task->process->is_foreign)
		return;
	supervisor->has_reported_narrow_call = true;
	post_shortfall(supervisor,
		       "%s (pid %d) made 32-bit system calls (int 0x80), which fire no probes; put "
		       "pid probes on the functions that make them",
		       task->process->execname, task->process->pid);
}

static void begin_call(struct supervisor *supervisor, struct task *task,
		       const struct __ptrace_syscall_info *info)
{
	uint64_t arguments[SYSCALL_ARGUMENTS];

	for (size_t i = 0; i < SYSCALL_ARGUMENTS; i++)
		arguments[i] = info->entry.args[i];
	task->syscall = (uint32_t)info->entry.nr;
	task->is_making_code = makes_code(task, arguments);
	if (!handover_at_entry(supervisor, task, arguments))
		fire_entry(supervisor, task, arguments);
}

static bool follows_syscall_instruction(const struct task *task, uint64_t pc)
{
	uint8_t bytes[sizeof(machine.syscall_instruction)];

	return proc_peek(task->tid, pc - sizeof(bytes), bytes, sizeof(bytes)) == sizeof(bytes) &&
	       memcmp(bytes, machine.syscall_instruction, sizeof(bytes)) == 0;
}

static void end_call(struct supervisor *supervisor, struct task *task,
		     const struct __ptrace_syscall_info *info)
{
	if (task->is_making_code)
		task->process->is_observed = false;
	if (task->syscall == SYS_prctl && supervisor->activation.needs.of_any & NEEDS_EXECNAME &&
	    task->tid == task->process->pid) {
		process_update_name(task->process);
		overlay_share_name(task->process);
	}
	fire_return(supervisor, task, info->exit.rval);
	/* This one gives back a register, which holds a result only if the signal came at a call.
	 */
	if (task->syscall == SYS_rt_sigreturn && task->last_errno &&
	    !follows_syscall_instruction(task, info->instruction_pointer))
		set_errno(supervisor, task, 0);
	if (task->fault.calls_left)
		watch_for_repair(task);
	handover_at_exit(supervisor, task, info->exit.rval);
}

void handle_syscall(struct supervisor *supervisor, struct task *task)
{
	struct __ptrace_syscall_info info = { 0 };

	ptrace(PTRACE_GET_SYSCALL_INFO, task->tid, sizeof(info), &info);

	const bool is_native = info.arch == machine.audit_architecture;

	task->calls.sp = info.stack_pointer;
	if (info.op == PTRACE_SYSCALL_INFO_EXIT) {
		sample_at_exit(supervisor, task);
		if (task->syscall >= 0)
			end_call(supervisor, task, &info);
		else if (task->is_in_narrow_call)
			set_errno(supervisor, task, errno_of(info.exit.rval));
	} else if (sample_at_entry(supervisor, task, is_native)) {
		return;
	}
	task->syscall = -1;
	task->is_in_narrow_call = false;
	if (info.op != PTRACE_SYSCALL_INFO_ENTRY || !is_targets_call(task, &info))
		return;
	if (is_native)
		begin_call(supervisor, task, &info);
	else
		begin_narrow_call(supervisor, task);
}
