/*
 * How uregs[] (as on illumos) and DWARF number the registers. Freestanding: the agent includes this
 * too.
 */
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

enum { NARROW_SUBSCRIPTS = 19, SYSCALL_INSTRUCTION_SIZE = 2 };
enum { DWARF_FRAME_POINTER = 6, DWARF_SP, DWARF_PC = 16, DWARF_REGISTER_COUNT };

static inline enum ureg ureg_from_dwarf(unsigned int number)
{
	static const uint8_t uregs[DWARF_REGISTER_COUNT] = { UREG_RAX, UREG_RDX, UREG_RCX, UREG_RBX,
							     UREG_RSI, UREG_RDI, UREG_RBP, UREG_RSP,
							     UREG_R8,  UREG_R9,	 UREG_R10, UREG_R11,
							     UREG_R12, UREG_R13, UREG_R14, UREG_R15,
							     UREG_RIP };

	return (enum ureg)uregs[number];
}

static inline uint64_t subscript_of_ureg(enum ureg which)
{
	return NARROW_SUBSCRIPTS + (uint64_t)which;
}

/*
 * A PLT entry has 16 bytes, and pushes a word part of the way through. The linker's expression for
 * that names the offset in the fifth byte after its first operation.
 */
enum { PLT_THRESHOLD_SHIFT = 32 };

static inline int32_t plt_stack_growth(uint64_t pc, int threshold)
{
	return (int)(pc % 16) >= threshold ? (int32_t)sizeof(uint64_t) : 0;
}

/* The first subscripts are the 32-bit registers, which stand for the 64-bit ones around them. */
static inline enum ureg ureg_from_subscript(uint64_t subscript)
{
	static const uint8_t narrow[NARROW_SUBSCRIPTS] = {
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
