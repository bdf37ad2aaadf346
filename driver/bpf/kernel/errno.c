/*
 * errno. Linux keeps no record of how a thread's last system call ended, so a script that reads it
 * anywhere but at a call's return has every return noted in a table, by the machine's thread id.
 */
#include "driver/bpf/kernel/calls.h"

extern uint16_t errors[THREAD_IDS];

static uint16_t *error_slot(uint64_t tid)
{
	return &errors[masked(tid, THREAD_IDS - 1)];
}

/*
 * A call that has restored all the registers, such as rt_sigreturn, leaves -1 for its number. rax
 * is then a result only if they are those of a call's return, where rcx is the return address.
 */
int note_errno(struct bpf_raw_tracepoint_args *context)
{
	const struct pt_regs *registers = user_registers();
	uint16_t *slot = error_slot(bpf_get_current_pid_tgid());
	const uint16_t error = (uint16_t)error_of(context->args[1]);

	/* Threads share cache lines here, so most calls should only read. */
	if (*slot != error &&
	    (registers->orig_rax != UINT64_MAX || registers->rcx == registers->rip))
		*slot = error;
	return 0;
}

int clear_errno(struct bpf_raw_tracepoint_args *context)
{
	*error_slot(KERNEL_U32(context->args[0], task_struct, pid)) = 0;
	return 0;
}

ROUTINE uint64_t variable_errno(struct workspace *work)
{
	if (work->error_number || is_outside(work))
		return work->error_number;
	return *error_slot(bpf_get_current_pid_tgid());
}

/* The linker puts this in its place in a program that has no need of the table. */
ROUTINE uint64_t errno_of_event(struct workspace *work)
{
	return work->error_number;
}
