/* The subscripts of uregs[], which are illumos's. Freestanding: the agent includes this too. */
#ifndef DRIVER_USER_X86_64_REGISTERS_H
#define DRIVER_USER_X86_64_REGISTERS_H

#include <stdint.h>

#include "base/macros.h"

enum ureg {
	UREG_R15,
	UREG_R14,
	UREG_R13,
	UREG_R12,
	UREG_R11,
	UREG_R10,
	UREG_R9,
	UREG_R8,
	UREG_RDI,
	UREG_RSI,
	UREG_RBP,
	UREG_RBX,
	UREG_RDX,
	UREG_RCX,
	UREG_RAX,
	UREG_RIP = 17,
	UREG_FLAGS = 19,
	UREG_RSP,
	UREG_UNKNOWN,
};

/* The first subscripts are the 32-bit registers, which stand for the 64-bit ones around them. */
static inline enum ureg ureg_from_subscript(uint64_t subscript)
{
	static const uint8_t narrow[] = {
		UREG_UNKNOWN, UREG_UNKNOWN, UREG_UNKNOWN, UREG_UNKNOWN, UREG_RDI,
		UREG_RSI,     UREG_RBP,	    UREG_RSP,	  UREG_RBX,	UREG_RDX,
		UREG_RCX,     UREG_RAX,	    UREG_UNKNOWN, UREG_UNKNOWN, UREG_RIP,
		UREG_UNKNOWN, UREG_FLAGS,   UREG_RSP,	  UREG_UNKNOWN,
	};

	if (subscript < COUNT_OF(narrow))
		return (enum ureg)narrow[subscript];
	return (enum ureg)min_u64(subscript - COUNT_OF(narrow), UREG_UNKNOWN);
}

#endif
