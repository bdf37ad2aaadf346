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

/* Of a 32-bit call. UINT64_MAX if no 64-bit call is like it. */
uint64_t native_call_number(uint64_t number);

/* Which call the current thread's number stands for, as a 64-bit program would number it. */
static inline uint64_t call_meant(uint64_t number)
{
	return is_32_bit_call() ? native_call_number(number) : number;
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
