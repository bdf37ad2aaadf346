/* All that the supervisor needs to know about the processor. Each has its own machine.c. */
#ifndef DRIVER_USER_MACHINE_H
#define DRIVER_USER_MACHINE_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/socket.h>
#include <sys/types.h>
#include <sys/user.h>

#include "driver/user/agent.h"
#include "driver/user/plan.h"

#define SYSCALL_ARGUMENTS 6
#define SAMPLED_REGISTER_COUNT 18

/* The kernel's own codes for a call that has been woken, and that it may restart. */
#define ERESTARTSYS 512
#define ERESTARTNOHAND 514 /* unless a handler runs */
#define ERESTART_RESTARTBLOCK 516

static inline bool is_restart_code(int64_t result)
{
	return result <= -ERESTARTSYS && result >= -ERESTART_RESTARTBLOCK;
}

struct machine {
	uint16_t elf_machine;
	uint32_t audit_architecture;
	uint64_t jump_reach; /* how far a trampoline may be from its module */
	uint8_t breakpoint;
	uint8_t breakpoint_advance; /* how far past a breakpoint a stopped thread stands */
	uint8_t syscall_instruction[2];
	const char *vdso_clock_gettime;
	const char *vdso_getcpu;
	uint64_t sampled_registers; /* a mask for perf_event_open */
};

extern const struct machine machine;

/* Those of a stopped thread. The first three are taken from native, and written back over it. */
struct registers {
	uint64_t pc;
	uint64_t sp;
	uint64_t agent_thread; /* the register through which the agent finds the thread's block */
	struct user_regs_struct native;
};

bool registers_get(pid_t tid, struct registers *registers);
bool registers_set(pid_t tid, const struct registers *registers);
void registers_from_sample(struct registers *registers, const uint64_t *values);
uint64_t registers_ureg(const struct registers *registers, uint64_t subscript);

/* The system call that the thread is leaving, or -1; and what it is about to return. */
int64_t registers_syscall(const struct registers *registers);
int64_t registers_result(const struct registers *registers);
void registers_set_result(struct registers *registers, int64_t result);
void registers_get_arguments(const struct registers *registers,
			     uint64_t arguments[SYSCALL_ARGUMENTS]);
void registers_set_arguments(struct registers *registers,
			     const uint64_t arguments[SYSCALL_ARGUMENTS]);
/* Sets up a system call, and keeps the kernel from restarting the one that was interrupted. */
void registers_prepare_syscall(struct registers *registers, long number,
			       const uint64_t arguments[SYSCALL_ARGUMENTS]);
/* At the entry of a call: makes another in its place, or none for -1, and then the call anew. */
void registers_postpone_syscall(struct registers *registers, long stand_in);

/* Writes the bytes that send a patch's address to its trampoline, and returns how many. */
size_t machine_encode_patch(const struct patch *patch, uint64_t code,
			    uint8_t bytes[PATCH_MAX_SIZE]);
/* Adjusts a plan's code, once, to run at an address and to call the agent. */
void machine_relocate(struct plan *plan, uint64_t code, uint64_t agent_entry);
/* Fills an empty buffer with the general code: what struct firing has as compiled. */
void machine_compile_general(struct buffer *code, const struct image *image);

#define LOAN_CODE_SIZE 144
/* For a borrowed thread: a system call instruction, and then its way back to how it was. */
void machine_encode_loan(uint8_t code[LOAN_CODE_SIZE], struct registers home, uint64_t signal_mask);

/* Lies on a thread's stack, below the red zone, while it makes the rest of a call. */
struct sequel {
	uint64_t done;			       /* bytes that count towards the result */
	uint64_t arguments[SYSCALL_ARGUMENTS]; /* these two are the first call's */
	uint64_t pc;
	uint64_t deadline;
	union {
		struct timespec timeout;
		struct msghdr message;
	};
	struct iovec vector[8];
};

#define SEQUEL_DEPTH (sizeof(struct sequel) + AGENT_RED_ZONE)
#define SEQUEL_CODE_SIZE 37
/* It starts with the system call instruction, and expects the stack pointer at a sequel. */
extern const uint8_t machine_sequel_code[SEQUEL_CODE_SIZE];

/* Changes the registers of a thread on the agent's stack to those that it will leave it with. */
bool machine_leave_firing(pid_t tid, uint64_t native_return, struct registers *registers);
/* Writes what the agent must pop to arrive with a handler's registers. Returns where, or 0. */
uint64_t machine_write_detour(pid_t tid, const struct registers *handler);

#define SIGNAL_FRAME_WORDS 4
/* Whether words of a stack are where the kernel saves a thread's place to run a signal handler. */
bool machine_is_signal_frame(const uint64_t words[SIGNAL_FRAME_WORDS], uint64_t *pc, uint64_t *sp);
/* Where those words are, for a thread at the start of a handler (else 0), or at its last call. */
uint64_t machine_new_signal_frame(const struct registers *registers);
uint64_t machine_ending_signal_frame(uint64_t sp);
/* Why trampolines cannot work in a process with this /proc status, or NULL. */
const char *machine_obstacle(const char *status);

#endif
