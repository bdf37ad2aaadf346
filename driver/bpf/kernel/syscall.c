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
	    current_ids() != IDS_OUTSIDE && !is_32_bit_call())
		WRITE(control.missed_syscall, number);
}

static struct workspace *open_call(void)
{
	return is_32_bit_call() ? NULL : firing_open();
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
	    !is_32_bit_call() && !note_find(sigreturn_key()))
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

	if (number == __NR_rt_sigreturn)
		note_sigreturn();
	note_if_missed(number);

	struct workspace *work = entry ? open_call() : NULL;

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
	const struct pt_regs *registers = user_registers();
	const uint32_t entry = entry_for((uint32_t)returning_number(registers), true);
	struct workspace *work = entry ? open_call() : NULL;
	const uint64_t result = context->args[1];

	if (!work)
		return 0;
	work->error_number = error_of(result);
	work->arguments[0] = work->arguments[1] = work->error_number ? UINT64_MAX : result;
	work->argument_count = 2;
	firing_run(work, context, entry);
	firing_close(work);
	return 0;
}
