/* Fires syscall probes on behalf of a thread that has stopped at a system call. */
#include <errno.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

#include "driver/provider.h"
#include "driver/user/supervisor/supervisor.h"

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

	if (info->arch != machine.audit_architecture)
		return false;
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

void fire_return(struct supervisor *supervisor, struct task *task, int64_t result)
{
	const int code = result < 0 && result >= -MAX_ERRNO ? (int)-result : 0;
	uint64_t arguments[SYSCALL_ARGUMENTS] = { 0 };

	task->last_errno = is_restart_code(result) ? EINTR : code;
	arguments[0] = arguments[1] = code ? UINT64_MAX : (uint64_t)result;
	announce_return(supervisor, task);
	fire(supervisor, task, true, arguments);
}

void handle_syscall(struct supervisor *supervisor, struct task *task)
{
	struct __ptrace_syscall_info info = { 0 };
	uint64_t arguments[SYSCALL_ARGUMENTS];

	ptrace(PTRACE_GET_SYSCALL_INFO, task->tid, sizeof(info), &info);
	task->calls.sp = info.stack_pointer;
	if (info.op == PTRACE_SYSCALL_INFO_EXIT)
		sample_at_exit(supervisor, task);
	else if (sample_at_entry(supervisor, task, info.arch == machine.audit_architecture))
		return;
	if (info.op == PTRACE_SYSCALL_INFO_ENTRY && is_targets_call(task, &info)) {
		for (size_t i = 0; i < SYSCALL_ARGUMENTS; i++)
			arguments[i] = info.entry.args[i];
		task->syscall = (uint32_t)info.entry.nr;
		task->is_making_code = makes_code(task, arguments);
		if (!handover_at_entry(supervisor, task, arguments))
			fire_entry(supervisor, task, arguments);
		return;
	}
	if (info.op == PTRACE_SYSCALL_INFO_EXIT && task->syscall >= 0) {
		if (task->is_making_code)
			task->process->is_observed = false;
		fire_return(supervisor, task, info.exit.rval);
		handover_at_exit(supervisor, task, info.exit.rval);
	}
	task->syscall = -1;
}
