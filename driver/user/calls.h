/*
 * Patched system calls: what the agent and the supervisor must agree on. Freestanding.
 *
 * The instruction stays where it is, between two patches. The agent fires the probes of a thread
 * that it serves. For anything unusual the thread goes back to ptrace stops, which do not care how
 * a call was reached.
 */
#ifndef DRIVER_USER_CALLS_H
#define DRIVER_USER_CALLS_H

#include <asm/prctl.h>
#include <linux/mman.h>
#include <linux/seccomp.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "driver/providers/syscall.h"
#include "driver/user/question.h"

#define MAX_ERRNO 4095

enum call_mode {
	CALLS_STOPPED, /* the thread stops at each call, and the supervisor fires */
	CALLS_SERVED,
	CALLS_RECALLED, /* it must ask for stops at its next patch */
};

/*
 * Part of an agent_thread. The supervisor writes mode and then reads pending, and the agent does
 * the reverse. So a thread that is seen with nothing pending begins no call behind a recall.
 */
struct call_state {
	uint16_t mode;
	/*
	 * 1 more than the number of the call whose entry the agent has fired, and not its return.
	 */
	uint16_t pending;
	int32_t last_errno;
	uint64_t sp; /* of that call, which tells it from those of a signal handler */
};

enum call_effect {
	EFFECT_NONE,
	EFFECT_LEAVES,	       /* it returns twice, or elsewhere, or is unknown */
	EFFECT_MAPS_CODE,      /* which may be a file's */
	EFFECT_MAKES_CODE,     /* out of data */
	EFFECT_CONFINES,       /* the agent's own calls could be fatal afterwards */
	EFFECT_TAKES_REGISTER, /* the one that leads to the agent_thread */
};

static inline bool is_exit_number(int64_t number)
{
	return number == SYS_exit || number == SYS_exit_group;
}

static inline bool is_renaming(uint64_t number, uint64_t operation)
{
	return (uint32_t)number == SYS_prctl && (uint32_t)operation == PR_SET_NAME;
}

/* Programs find out what the kernel supports with calls that are bound to fail; those give 0. */
static inline uint32_t confinement_by(uint64_t number, const uint64_t *arguments)
{
	const uint32_t operation = (uint32_t)arguments[0], detail = (uint32_t)arguments[1];
	const bool has_filter = arguments[2] != 0;

	if ((uint32_t)number == SYS_prctl && operation == PR_SET_SECCOMP) {
		if (detail == SECCOMP_MODE_STRICT)
			return CONFINED | CONFINED_STRICTLY;
		return has_filter ? CONFINED : 0;
	}
	if ((uint32_t)number != SYS_seccomp)
		return 0;
	if (operation == SECCOMP_SET_MODE_STRICT && detail == 0)
		return CONFINED | CONFINED_STRICTLY;
	if (operation == SECCOMP_SET_MODE_FILTER && has_filter)
		return CONFINED | (detail & SECCOMP_FILTER_FLAG_TSYNC ? CONFINED_ALL_THREADS : 0);
	return 0;
}

/* Only a call that has none is left to the agent. */
static inline enum call_effect effect_of_call(uint64_t number, const uint64_t *arguments)
{
	enum { SHARED_MEMORY_IS_CODE = 0100000, READABLE_IS_CODE = 0x400000 };
	const uint32_t first = (uint32_t)arguments[0];

	switch (number) {
	case SYS_clone:
	case SYS_clone3:
	case SYS_fork:
	case SYS_vfork:
	case SYS_execve:
	case SYS_execveat:
	case SYS_rt_sigreturn:
		return EFFECT_LEAVES;
	case SYS_mmap:
		return arguments[2] & PROT_EXEC ? EFFECT_MAPS_CODE : EFFECT_NONE;
	case SYS_mprotect:
	case SYS_pkey_mprotect:
		return arguments[2] & PROT_EXEC ? EFFECT_MAKES_CODE : EFFECT_NONE;
	case SYS_shmat:
		return arguments[2] & SHARED_MEMORY_IS_CODE ? EFFECT_MAKES_CODE : EFFECT_NONE;
	case SYS_personality:
		return first != UINT32_MAX && (first & READABLE_IS_CODE) ? EFFECT_MAKES_CODE
									 : EFFECT_NONE;
	case SYS_arch_prctl:
		return first == ARCH_SET_GS ? EFFECT_TAKES_REGISTER : EFFECT_NONE;
	case SYS_prctl:
	case SYS_seccomp:
		return confinement_by(number, arguments) || (number == SYS_prctl &&
							     first == PR_SET_SYSCALL_USER_DISPATCH)
			       ? EFFECT_CONFINES
			       : EFFECT_NONE;
	default:
		return number < SYSCALL_LIMIT ? EFFECT_NONE : EFFECT_LEAVES;
	}
}

#endif
