/*
 * Code and frames with which a thread finishes what the supervisor began, even if that is killed.
 */
#include <string.h>
#include <sys/syscall.h>

#include "driver/user/machine.h"
#include "object/proc.h"

/* What entry.S keeps on the agent's stack: the thread's own stack pointer, and 14 registers. */
#define SAVED_WORDS 15
#define OVERFLOW_FLAG 11

/* It pops the first members of struct sequel, and skips the rest and the red zone. */
const uint8_t machine_sequel_code[SEQUEL_CODE_SIZE] = {
	0x0f, 0x05,	  /* syscall */
	0x59,		  /* pop %rcx: done */
	0xe3, 0x0c,	  /* jrcxz past the popf */
	0x9c,		  /* pushf */
	0x48, 0x85, 0xc0, /* test %rax,%rax */
	0x79, 0x02,	  /* jns past the xor */
	0x31, 0xc0,	  /* xor %eax,%eax */
	0x48, 0x01, 0xc8, /* add %rcx,%rax */
	0x9d,		  /* popf */
	0x5f, 0x5e, 0x5a, /* pop %rdi, %rsi, %rdx */
	0x41, 0x5a,	  /* pop %r10 */
	0x41, 0x58,	  /* pop %r8 */
	0x41, 0x59,	  /* pop %r9 */
	0x59,		  /* pop %rcx: pc */
	0x48, 0x8d, 0xa4, 0x24, (SEQUEL_DEPTH - 64) & 0xff, (SEQUEL_DEPTH - 64) >> 8,
	0,    0,    /* lea */
	0xff, 0xe1, /* jmp *%rcx */
};
_Static_assert(offsetof(struct sequel, deadline) == 64, "what the code pops");

static uint8_t *put(uint8_t *at, const void *bytes, size_t size)
{
	return mempcpy(at, bytes, size);
}

/* movabs, to a register as instructions number them. */
static uint8_t *put_load(uint8_t *at, unsigned number, uint64_t value)
{
	*at++ = (uint8_t)(0x48 | number >> 3);
	*at++ = (uint8_t)(0xb8 | (number & 7));
	return put(at, &value, sizeof(value));
}

/* Does for a call that was interrupted what the kernel would on the way out. */
static void wind_back(struct registers *registers)
{
	int64_t result = registers_result(registers), number = registers_syscall(registers);

	if (number < 0 || !is_restart_code(result))
		return;
	registers_set_result(registers,
			     result == -ERESTART_RESTARTBLOCK ? SYS_restart_syscall : number);
	registers->pc -= sizeof(machine.syscall_instruction);
}

void machine_encode_loan(uint8_t code[LOAN_CODE_SIZE], struct registers home, uint64_t signal_mask)
{
	enum { RAX, RCX, RDX, RSI = 6, RDI, R8, R9, R10, R11 };
	static const uint8_t unblock[] = {
		0xb8, SYS_rt_sigprocmask,
		0,    0,
		0, /* mov $N,%eax */
		0xbf, 2,
		0,    0,
		0, /* mov $SIG_SETMASK,%edi */
		0x48, 0x8d,
		0x35, LOAN_CODE_SIZE - 8 - 19,
		0,    0,
		0, /* lea mask(%rip),%rsi */
		0xba, 0,
		0,    0,
		0, /* mov $0,%edx */
		0x41, 0xba,
		8,    0,
		0,    0,    /* mov $8,%r10d */
		0x0f, 0x05, /* syscall */
	};
	static const uint8_t jump[] = { 0xff, 0x25, 0, 0, 0, 0 }; /* jmp *0(%rip) */
	const struct user_regs_struct *r = &home.native;

	wind_back(&home);
	const uint64_t loads[][2] = { { RAX, r->rax }, { RCX, r->rcx }, { RDX, r->rdx },
				      { RSI, r->rsi }, { RDI, r->rdi }, { R8, r->r8 },
				      { R9, r->r9 },   { R10, r->r10 }, { R11, r->r11 } };
	_Static_assert(2 + sizeof(unblock) + 10 * COUNT_OF(loads) + sizeof(jump) + 16 ==
			       LOAN_CODE_SIZE,
		       "the mask comes last");

	code = put(code, machine.syscall_instruction, sizeof(machine.syscall_instruction));
	code = put(code, unblock, sizeof(unblock));
	for (size_t i = 0; i < COUNT_OF(loads); i++)
		code = put_load(code, (unsigned)loads[i][0], loads[i][1]);
	code = put(code, jump, sizeof(jump));
	code = put(code, &home.pc, sizeof(home.pc));
	put(code, &signal_mask, sizeof(signal_mask));
}

/* Compiled code starts by pushing the registers that it uses. Returns how many, or -1. */
static int read_prologue(pid_t tid, uint64_t call, uint8_t *numbers)
{
	enum { REX_B = 0x41, PUSH = 0x50 };
	uint8_t code[2 * SAVED_WORDS], *at = code;
	uint64_t resume_and_distance[2];
	struct agent_site site;
	int count = 0;

	if (proc_peek(tid, call + AGENT_CALL_RESUME, resume_and_distance,
		      sizeof(resume_and_distance)) != sizeof(resume_and_distance))
		return -1;

	const uint64_t record = resume_and_distance[0] + resume_and_distance[1];

	if (proc_peek(tid, record, &site, sizeof(site)) != sizeof(site) ||
	    proc_peek(tid, record + (uint64_t)(int64_t)site.native, code, sizeof(code)) !=
		    sizeof(code))
		return -1;
	for (; count < SAVED_WORDS - 2 && (at[*at == REX_B] & ~7) == PUSH; at += 1 + (*at == REX_B))
		numbers[count++] = *at == REX_B ? 8 + (at[1] & 7) : *at & 7;
	return count;
}

/* Being pushed or being popped, a register is on the agent's stack or else still in its place. */
bool machine_leave_firing(pid_t tid, uint64_t native_return, struct registers *registers)
{
	enum { RETURN_ADDRESS = 2, NOT_A_REGISTER = 4 };
	struct user_regs_struct *r = &registers->native;
	__typeof__(r->rax) unused;
	__typeof__(r->rax) *const by_number[] = {
		&r->rax, &r->rcx, &r->rdx, &r->rbx, &unused, &r->rbp, &r->rsi, &r->rdi,
		&r->r8,	 &r->r9,  &r->r10, &r->r11, &r->r12, &r->r13, &r->r14, &r->r15,
	};
	uint8_t pushed[SAVED_WORDS + 1] = { 0, 1, 2, 3, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15 };
	uint64_t words[SAVED_WORDS + 1], top = registers->agent_thread;
	const uint64_t *first = words + SAVED_WORDS;
	size_t count = SAVED_WORDS;

	if (proc_peek(tid, top - sizeof(words), words, sizeof(words)) != sizeof(words))
		return false;
	if (registers->sp < top - RETURN_ADDRESS * sizeof(*words) &&
	    first[-RETURN_ADDRESS] == native_return) {
		const int saved = read_prologue(tid, *first, pushed + RETURN_ADDRESS + 1);

		if (saved < 0)
			return false;
		pushed[RETURN_ADDRESS] = NOT_A_REGISTER;
		count = RETURN_ADDRESS + 1 + (size_t)saved;
	}
	for (size_t i = 0; i < count && registers->sp < top - i * sizeof(*words); i++)
		*by_number[pushed[i]] = *(first - i);
	registers->sp = r->rax;
	r->orig_rax = UINT64_MAX;
	return true;
}

uint64_t machine_write_detour(pid_t tid, const struct registers *handler)
{
	const struct user_regs_struct *r = &handler->native;
	uint64_t flags = (r->eflags & 0xff) << 8 | (r->eflags >> OVERFLOW_FLAG & 1);
	const uint64_t popped[] = { r->r11, r->r10, r->rdi, r->rsi,	r->rdx,
				    r->rcx, flags,  r->rax, handler->pc };
	uint64_t sp = handler->sp - sizeof(popped);

	return proc_poke(tid, sp, popped, sizeof(popped)) == sizeof(popped) ? sp : 0;
}
