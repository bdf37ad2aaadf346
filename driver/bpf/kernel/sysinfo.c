/* The sysinfo provider. A probe's argument is how much its statistic grows by. */
#include <asm/unistd_64.h>

#include "driver/bpf/kernel/calls.h"
#include "driver/bpf/kernel/switch.h"
#include "driver/providers/system.h"

enum { LINUX_EBADF = 9 };

/* Fires a probe that counts events, and then one that counts an amount. */
static int add_to(void *context, uint32_t events, uint32_t amounts, uint64_t amount)
{
	struct workspace *work = events || amounts ? firing_open() : NULL;

	if (!work)
		return 0;
	work->argument_count = 1;
	work->arguments[0] = 1;
	firing_run(work, context, events);
	work->arguments[0] = amount;
	firing_run(work, context, amounts);
	firing_close(work);
	return 0;
}

int fire_switch_count(struct task_switch *event)
{
	return add_to(event, table_entry(SYSINFO_PSWITCH),
		      is_involuntary(event) ? table_entry(SYSINFO_INV_SWTCH) : 0, 1);
}

int fire_fork_count(struct bpf_raw_tracepoint_args *context)
{
	const uint64_t parent = context->args[0], child = context->args[1];
	const uint64_t memory = KERNEL_U64(child, task_struct, mm);

	if (!memory || KERNEL_U64(child, task_struct, group_leader) != child)
		return 0;
	return add_to(context,
		      table_entry(memory == KERNEL_U64(parent, task_struct, mm) ? SYSINFO_SYSVFORK
										: SYSINFO_SYSFORK),
		      0, 0);
}

int fire_exec_count(struct bpf_raw_tracepoint_args *context)
{
	const uint64_t call = call_meant(context->args[1]);

	if (call != __NR_execve && call != __NR_execveat)
		return 0;
	return add_to(context, table_entry(SYSINFO_SYSEXEC), 0, 0);
}

int fire_transfer_count(struct bpf_raw_tracepoint_args *context)
{
	const struct pt_regs *registers = user_registers();
	const uint64_t call = call_meant(registers->orig_rax);
	const int64_t result = (int64_t)context->args[1];
	const bool reads = call == __NR_read || call == __NR_pread64 || call == __NR_readv ||
			   call == __NR_preadv || call == __NR_preadv2;
	const bool writes = call == __NR_write || call == __NR_pwrite64 || call == __NR_writev ||
			    call == __NR_pwritev || call == __NR_pwritev2;

	if ((!reads && !writes) || result == -LINUX_EBADF)
		return 0;
	return add_to(context, table_entry(reads ? SYSINFO_SYSREAD : SYSINFO_SYSWRITE),
		      table_entry(reads ? SYSINFO_READCH : SYSINFO_WRITECH),
		      result < 0 ? 0 : (uint64_t)result);
}
