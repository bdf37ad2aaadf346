/*
 * Built-in variables. The translator calls variable_NAME, with an array's subscript if it has one.
 */
#include <asm/ptrace.h>

#include "driver/bpf/kernel/kernel.h"
#include "driver/user/x86_64/registers.h"

/*
 * For an argument past work->argument_count. The linker puts the provider's routine in its place.
 */
uint64_t argument_hook(struct workspace *work, uint64_t index);

ROUTINE uint64_t no_argument(struct workspace *work, uint64_t index)
{
	(void)work, (void)index;
	return 0;
}

ROUTINE uint64_t variable_args(struct workspace *work, uint64_t index)
{
	if (work->faulting_probe)
		return index < COUNT_OF(work->error_arguments)
			       ? work->error_arguments[at_most(index,
							       COUNT_OF(work->error_arguments) - 1)]
			       : 0;
	if (index < work->argument_count)
		return work->arguments[at_most(index, FIRING_ARGUMENTS - 1)];
	return argument_hook(work, index);
}

ROUTINE uint64_t variable_probe_field(struct workspace *work, uint64_t index)
{
	const struct image_probe *probe = image_at(work->probe);

	return region_address(REGION_IMAGE, probe->fields[masked(index, IMAGE_PROBE_FIELDS - 1)]);
}

ROUTINE uint64_t variable_id(struct workspace *work)
{
	return ((const struct image_probe *)image_at(work->probe))->id;
}

ROUTINE uint64_t variable_epid(struct workspace *work)
{
	return work->epid;
}

ROUTINE uint64_t variable_timestamp(struct workspace *work)
{
	if (!(work->known & KNOWN_TIMESTAMP))
		work->timestamp = bpf_ktime_get_ns();
	work->known |= KNOWN_TIMESTAMP;
	return work->timestamp;
}

ROUTINE uint64_t variable_walltimestamp(struct workspace *work)
{
	return variable_timestamp(work) + control.wall_clock_offset;
}

ROUTINE uint64_t variable_cpu(struct workspace *work)
{
	return work->cpu;
}

ROUTINE uint64_t variable_ipl(struct workspace *work)
{
	(void)work;
	return 0;
}

ROUTINE uint64_t variable_zonename(struct workspace *work)
{
	(void)work;
	return region_address(REGION_IMAGE, SETTING(zone_name));
}

ROUTINE uint64_t variable_pid(struct workspace *work)
{
	return is_outside(work) ? 0 : work->ids >> 32;
}

ROUTINE uint64_t variable_tid(struct workspace *work)
{
	return is_outside(work) ? 0 : (uint32_t)work->ids;
}

ROUTINE uint64_t variable_curthread(struct workspace *work)
{
	return is_outside(work) ? 0 : bpf_get_current_task();
}

ROUTINE uint64_t variable_uregs(struct workspace *work, uint64_t subscript)
{
	static const uint8_t offsets[UREG_UNKNOWN] = {
		[UREG_R14] = offsetof(struct pt_regs, r14),
		[UREG_R13] = offsetof(struct pt_regs, r13),
		[UREG_R12] = offsetof(struct pt_regs, r12),
		[UREG_R11] = offsetof(struct pt_regs, r11),
		[UREG_R10] = offsetof(struct pt_regs, r10),
		[UREG_R9] = offsetof(struct pt_regs, r9),
		[UREG_R8] = offsetof(struct pt_regs, r8),
		[UREG_RDI] = offsetof(struct pt_regs, rdi),
		[UREG_RSI] = offsetof(struct pt_regs, rsi),
		[UREG_RBP] = offsetof(struct pt_regs, rbp),
		[UREG_RBX] = offsetof(struct pt_regs, rbx),
		[UREG_RDX] = offsetof(struct pt_regs, rdx),
		[UREG_RCX] = offsetof(struct pt_regs, rcx),
		[UREG_RAX] = offsetof(struct pt_regs, rax),
		[UREG_RIP] = offsetof(struct pt_regs, rip),
		[UREG_FLAGS] = offsetof(struct pt_regs, eflags),
		[UREG_RSP] = offsetof(struct pt_regs, rsp),
	};
	const uint64_t which = ureg_from_subscript(subscript);

	if (is_outside(work) || work->is_own || which >= UREG_UNKNOWN)
		return 0;

	const uint64_t offset = offsets[at_most(which, UREG_UNKNOWN - 1)];
	const uint64_t registers =
		address_of(work, (const void *)bpf_task_pt_regs(bpf_get_current_task_btf()));

	return offset || which == UREG_R15 ? kernel_read(registers + offset, WORD) : 0;
}
