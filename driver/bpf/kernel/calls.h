/* The system call that the current thread is making. */
#ifndef DRIVER_BPF_KERNEL_CALLS_H
#define DRIVER_BPF_KERNEL_CALLS_H

#include <asm/ptrace.h>

#include "driver/bpf/kernel/firing.h"

static inline const struct pt_regs *user_registers(void)
{
	return (const struct pt_regs *)bpf_task_pt_regs(bpf_get_current_task_btf());
}

/* Such a call has other numbers. A 64-bit program can make one too, with int 0x80. */
static inline bool is_32_bit_call(void)
{
	enum { LINUX_TS_COMPAT = 0x2 };
	const char *task = (const char *)bpf_get_current_task_btf();

	return *(const uint32_t *)(task + KERNEL_OFFSET(task_struct, thread_info.status)) &
	       LINUX_TS_COMPAT;
}

/* 0 for success. A call that the kernel may restart has been interrupted. */
static inline uint64_t error_of(uint64_t result)
{
	enum { ERRNO_MAX = 4095, LINUX_EINTR = 4, RESTART_FIRST = 512, RESTART_LAST = 516 };

	if (-result - 1 >= ERRNO_MAX)
		return 0;
	return -result >= RESTART_FIRST && -result <= RESTART_LAST ? LINUX_EINTR : -result;
}

#endif
