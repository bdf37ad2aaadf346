/* The syscall provider: one program on each of the two raw tracepoints, and a table by number. */
#include <asm/unistd.h>

#include "driver/bpf/kernel/calls.h"
#include "driver/bpf/kernel/notes.h"
#include "driver/providers/syscall.h"

/* The verifier can follow the search of the high numbers, whose indices are constants. */
static uint32_t entry_for(uint32_t number, bool is_return)
{
	return number < SYSCALL_LIMIT ? table_entry(2 * number + is_return)
				      : syscall_table_entry(table_at(0), number, is_return);
}

static void note_if_missed(uint32_t number)
{
	if (syscall_table_misses(table_at(0), number) && is_tracing() &&
	    current_ids() != IDS_OUTSIDE)
		WRITE(control.missed_syscall, number);
}

static void note_if_traced(enum shortfall kind)
{
	const uint64_t ids = current_ids();

	if (ids != IDS_OUTSIDE && is_tracing())
		note_shortfall(kind, ids);
}

/* Its arguments are not those of its 64-bit namesake, so it does not fire that call's probes. */
static int skip_32_bit_call(uint64_t number, bool is_return)
{
	const uint64_t native = native_call_number(number);

	if (native == UINT64_MAX ? number != UINT64_MAX : entry_for((uint32_t)native, is_return))
		note_if_traced(SHORTFALL_32_BIT_CALL);
	return 0;
}

static bool has_seccomp_filter(void)
{
	const uint64_t mode = KERNEL_OPTIONAL_OFFSET(task_struct, seccomp.mode);

	return mode != KERNEL_LACKS &&
	       *(const uint32_t *)((const char *)bpf_get_current_task_btf() + mode) != 0;
}

static uint32_t *returned_mark(uint32_t tid)
{
	return &control.returned[masked(tid, RETURNED_MARKS - 1)];
}

/*
 * A filter runs before sys_enter, so a call that it denies shows only as two returns in a row. Such
 * a call fails, or has its own number for a result; a new thread with a used tid returns 0.
 */
static void note_if_denied(uint32_t number, uint64_t result)
{
	const uint32_t tid = (uint32_t)bpf_get_current_pid_tgid();

	if (*returned_mark(tid) == tid && entry_for(number, false) &&
	    (error_of(result) || result == number))
		note_if_traced(SHORTFALL_DENIED_CALL);
	*returned_mark(tid) = tid;
}

/* The sched provider keeps its notes under the task's own address. */
static uint64_t sigreturn_key(void)
{
	return bpf_get_current_task() + 1;
}

/* rt_sigreturn leaves -1 for its number, as does a call that a debugger has cancelled. */
static void note_sigreturn(void)
{
	if (entry_for(__NR_rt_sigreturn, true) && is_tracing() && current_ids() != IDS_OUTSIDE &&
	    !note_find(sigreturn_key()))
		note_add(sigreturn_key());
}

static uint64_t returning_number(const struct pt_regs *registers)
{
	if (registers->orig_rax != UINT64_MAX || !entry_for(__NR_rt_sigreturn, true))
		return registers->orig_rax;

	const uint64_t note = note_find(sigreturn_key());

	note_remove(note);
	return note ? __NR_rt_sigreturn : UINT64_MAX;
}

int fire_syscall_entry(struct bpf_raw_tracepoint_args *context)
{
	const uint32_t number = (uint32_t)context->args[1];
	const uint32_t entry = entry_for(number, false);

	if (has_seccomp_filter())
		*returned_mark((uint32_t)bpf_get_current_pid_tgid()) = 0;
	if (is_32_bit_call())
		return skip_32_bit_call(context->args[1], false);
	if (number == __NR_rt_sigreturn)
		note_sigreturn();
	note_if_missed(number);

	struct workspace *work = entry ? firing_open() : NULL;

	if (!work)
		return 0;
	if (SETTING(reads_arguments)) {
		const struct pt_regs *registers = user_registers();

		work->arguments[0] = registers->rdi;
		work->arguments[1] = registers->rsi;
		work->arguments[2] = registers->rdx;
		work->arguments[3] = registers->r10;
		work->arguments[4] = registers->r8;
		work->arguments[5] = registers->r9;
		work->argument_count = 6;
	}
	firing_run(work, context, entry);
	firing_close(work);
	return 0;
}

int fire_syscall_return(struct bpf_raw_tracepoint_args *context)
{
	if (is_32_bit_call())
		return skip_32_bit_call(user_registers()->orig_rax, true);

	const uint32_t number = (uint32_t)returning_number(user_registers());
	const uint32_t entry = entry_for(number, true);
	const uint64_t result = context->args[1];

	if (has_seccomp_filter())
		note_if_denied(number, result);

	struct workspace *work = entry ? firing_open() : NULL;

	if (!work)
		return 0;
	work->error_number = error_of(result);
	work->arguments[0] = work->arguments[1] = work->error_number ? UINT64_MAX : result;
	work->argument_count = 2;
	firing_run(work, context, entry);
	firing_close(work);
	return 0;
}
