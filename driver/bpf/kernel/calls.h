/* The system call that the current task is in. */
#ifndef DRIVER_BPF_KERNEL_CALLS_H
#define DRIVER_BPF_KERNEL_CALLS_H

#include <asm/ptrace.h>

#include "driver/bpf/kernel/firing.h"

enum { CODE_32_BIT = 0x23 };

static inline const struct pt_regs *user_registers(void)
{
	return (const struct pt_regs *)bpf_task_pt_regs(bpf_get_current_task_btf());
}

/* A 32-bit program numbers its calls in another way. */
static inline bool is_32_bit(const struct pt_regs *registers)
{
	return *(const uint16_t *)&registers->cs == CODE_32_BIT;
}

#endif
