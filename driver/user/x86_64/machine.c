/* The registers, jumps and signal frames of Linux on x86-64. */
#include "driver/user/machine.h"

#include <asm/perf_regs.h>
#include <elf.h>
#include <linux/audit.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/ucontext.h>

#include "driver/user/x86_64/registers.h"
#include "object/proc.h"

/* The cs, gs, fs and ss fields of the kernel's struct sigcontext, for 64-bit code. */
#define SIGNAL_FRAME_SELECTORS 0x002b000000000033

const struct machine machine = {
	.elf_machine = EM_X86_64,
	.audit_architecture = AUDIT_ARCH_X86_64,
	.jump_reach = INT32_MAX,
	.breakpoint = 0xcc,
	.breakpoint_advance = 1,
	.syscall_instruction = { 0x0f, 0x05 },
	.vdso_clock_gettime = "__vdso_clock_gettime",
	.vdso_getcpu = "__vdso_getcpu",
	.sampled_registers = ((1U << PERF_REG_X86_CS) - 1) | 0xffU << PERF_REG_X86_R8,
};

bool registers_get(pid_t tid, struct registers *registers)
{
	if (ptrace(PTRACE_GETREGS, tid, NULL, &registers->native) != 0)
		return false;
	registers->pc = registers->native.rip;
	registers->sp = registers->native.rsp;
	registers->agent_thread = registers->native.gs_base;
	return true;
}

bool registers_set(pid_t tid, const struct registers *registers)
{
	struct user_regs_struct native = registers->native;

	native.rip = registers->pc;
	native.rsp = registers->sp;
	native.gs_base = registers->agent_thread;
	return ptrace(PTRACE_SETREGS, tid, NULL, &native) == 0;
}

/* They come in the order of their bits in the mask. */
void registers_from_sample(struct registers *registers, const uint64_t *values)
{
	struct user_regs_struct *r = &registers->native;
	__typeof__(r->rax) *const places[SAMPLED_REGISTER_COUNT] = {
		&r->rax,    &r->rbx, &r->rcx, &r->rdx, &r->rsi, &r->rdi, &r->rbp, &r->rsp, &r->rip,
		&r->eflags, &r->r8,  &r->r9,  &r->r10, &r->r11, &r->r12, &r->r13, &r->r14, &r->r15,
	};

	for (size_t i = 0; i < COUNT_OF(places); i++)
		*places[i] = values[i];
	registers->pc = r->rip;
	registers->sp = r->rsp;
}

uint64_t registers_ureg(const struct registers *registers, uint64_t subscript)
{
	const struct user_regs_struct *r = &registers->native;
	const uint64_t values[UREG_UNKNOWN + 1] = {
		[UREG_R15] = r->r15, [UREG_R14] = r->r14, [UREG_R13] = r->r13,
		[UREG_R12] = r->r12, [UREG_R11] = r->r11, [UREG_R10] = r->r10,
		[UREG_R9] = r->r9,   [UREG_R8] = r->r8,	  [UREG_RDI] = r->rdi,
		[UREG_RSI] = r->rsi, [UREG_RBP] = r->rbp, [UREG_RBX] = r->rbx,
		[UREG_RDX] = r->rdx, [UREG_RCX] = r->rcx, [UREG_RAX] = r->rax,
		[UREG_RIP] = r->rip, [UREG_RSP] = r->rsp, [UREG_FLAGS] = r->eflags,
	};

	return values[ureg_from_subscript(subscript)];
}

int64_t registers_syscall(const struct registers *registers)
{
	return (int64_t)registers->native.orig_rax;
}

int64_t registers_result(const struct registers *registers)
{
	return (int64_t)registers->native.rax;
}

void registers_set_result(struct registers *registers, int64_t result)
{
	registers->native.rax = (uint64_t)result;
}

void registers_get_arguments(const struct registers *registers,
			     uint64_t arguments[SYSCALL_ARGUMENTS])
{
	const struct user_regs_struct *r = &registers->native;
	const uint64_t values[] = { r->rdi, r->rsi, r->rdx, r->r10, r->r8, r->r9 };

	memcpy(arguments, values, sizeof(values));
}

void registers_set_arguments(struct registers *registers,
			     const uint64_t arguments[SYSCALL_ARGUMENTS])
{
	struct user_regs_struct *native = &registers->native;

	native->rdi = arguments[0];
	native->rsi = arguments[1];
	native->rdx = arguments[2];
	native->r10 = arguments[3];
	native->r8 = arguments[4];
	native->r9 = arguments[5];
}

void registers_prepare_syscall(struct registers *registers, long number,
			       const uint64_t arguments[SYSCALL_ARGUMENTS])
{
	registers->native.orig_rax = UINT64_MAX;
	registers->native.rax = (uint64_t)number;
	registers_set_arguments(registers, arguments);
}

void registers_postpone_syscall(struct registers *registers, long stand_in)
{
	registers->native.rax = registers->native.orig_rax;
	registers->native.orig_rax = (uint64_t)stand_in;
	registers->pc -= sizeof(machine.syscall_instruction);
}

size_t machine_encode_patch(const struct patch *patch, uint64_t code, uint8_t bytes[PATCH_MAX_SIZE])
{
	uint32_t distance =
		(uint32_t)(code + patch->trampoline - (patch->address + PATCH_MAX_SIZE));

	bytes[0] = patch->is_breakpoint ? machine.breakpoint : 0xe9;
	memcpy(bytes + 1, &distance, sizeof(distance));
	if (patch_size(patch) == HOP_SIZE)
		memcpy(bytes, (const uint8_t[]){ 0xeb, (uint8_t)patch->hop }, HOP_SIZE);
	return patch_size(patch);
}

void machine_relocate(struct plan *plan, uint64_t code, uint64_t agent_entry)
{
	uint32_t distance;

	memcpy(plan->code.bytes, &agent_entry, sizeof(agent_entry));
	VECTOR_EACH (fixup, &plan->fixups) {
		memcpy(&distance, plan->code.bytes + *fixup, sizeof(distance));
		distance -= (uint32_t)(code - plan->module.start);
		memcpy(plan->code.bytes + *fixup, &distance, sizeof(distance));
	}
}

bool machine_is_signal_frame(const uint64_t words[SIGNAL_FRAME_WORDS], uint64_t *pc, uint64_t *sp)
{
	*sp = words[0];
	*pc = words[1];
	return words[3] == SIGNAL_FRAME_SELECTORS;
}

/* A handler's third argument is the context, which follows its return address. */
uint64_t machine_new_signal_frame(const struct registers *registers)
{
	const uint64_t context = registers->sp + sizeof(uint64_t);

	return registers->native.rdx == context ? machine_ending_signal_frame(context) : 0;
}

uint64_t machine_ending_signal_frame(uint64_t sp)
{
	return sp + offsetof(ucontext_t, uc_mcontext.gregs[REG_RSP]);
}

const char *machine_obstacle(const char *status)
{
	if (strncmp(status_field(status, "x86_Thread_features"), "shstk", 5) == 0)
		return "it runs with a shadow stack, which a moved call would upset";
	return NULL;
}
