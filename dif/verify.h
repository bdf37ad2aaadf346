/* The static checks that a DIF object passes before anything runs it. */
#ifndef DIF_VERIFY_H
#define DIF_VERIFY_H

#include <sys/dtrace.h>

#include "base/error.h"

/* The largest variable or result that may be passed by reference, in bytes. */
#define DIF_VALUE_SIZE_MAX (16U << 20)

/*
 * Returns -1 with EINVAL and the first fault. An object that passes ends, and can be interpreted
 * with no check but those on run-time values (addresses, divisors, tuple stack depth):
 * - every opcode, built-in variable and subroutine is known, and none is a dynamic translator;
 * - registers and table indices are in range, %r0 is never written, and strings are terminated;
 * - branches go forward to an instruction, and the last instruction is ret;
 * - each script variable that it touches has one entry, of that scope and kind, in its table;
 * - a value held in a register is 1, 2, 4 or 8 bytes long, or 0 for a result that is discarded;
 * - each relocation names a string and an entry of the integer table.
 */
int dif_verify(const dtrace_difo_t *object, struct error *error);

/* Which numbers of instructions, subroutines and built-in variables an object may use. */
enum dif_numbers {
	DIF_NUMBERS_OURS,
	DIF_NUMBERS_SHARED, /* those that mean the same in every DTrace */
	DIF_NUMBERS_ANY,    /* translators too: the object is then safe to list, but not to run */
};

int dif_verify_with(const dtrace_difo_t *object, enum dif_numbers numbers, struct error *error);

#endif
