/* Where a static probe's argument is when the probe fires. Freestanding: engines evaluate these. */
#ifndef OBJECT_OPERAND_H
#define OBJECT_OPERAND_H

#include <stdbool.h>
#include <stdint.h>

enum { OPERANDS_MAX = 64, NO_REGISTER = 0xff };

enum operand_kind {
	OPERAND_UNKNOWN, /* it rests on a symbol or a register that we cannot find */
	OPERAND_VALUE,	 /* the sum below */
	OPERAND_MEMORY,	 /* what lies at the sum */
};

/* base + index * scale + displacement, and perhaps the module's bias or the thread pointer. */
struct note_operand {
	uint64_t displacement;
	uint8_t kind;
	uint8_t base; /* registers go by DWARF's numbers */
	uint8_t index;
	uint8_t scale;
	uint8_t size;  /* in bytes, at most 8 */
	uint8_t shift; /* in bits, for %ah and its kin */
	uint8_t is_signed : 1;
	uint8_t adds_bias : 1;
	uint8_t adds_thread_pointer : 1;
};

/* From the sum, or the bytes at it, to the argument's value. */
static inline uint64_t operand_narrow(const struct note_operand *operand, uint64_t word)
{
	const unsigned int unused = (64U - 8U * operand->size) % 64;

	word = word >> operand->shift % 64U << unused;
	return operand->is_signed ? (uint64_t)((int64_t)word >> unused) : word >> unused;
}

#endif
