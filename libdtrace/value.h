/* One recorded value. Its bytes are untrusted and may be unaligned: these read within its size. */
#ifndef LIBDTRACE_VALUE_H
#define LIBDTRACE_VALUE_H

#include <dtrace.h>
#include <stdbool.h>
#include <string.h>

#include "libdtrace/symbols.h"

struct value {
	const dtrace_recdesc_t *record;
	const char *bytes;
	uint32_t size;
	uint8_t flags; /* enum dof_value_flag, where the caller has looked them up */
};

/* The record must lie within the data that starts at base. */
static inline struct value value_at(const char *base, const dtrace_recdesc_t *record)
{
	return (struct value){ record, base + record->dtrd_offset, record->dtrd_size, 0 };
}

static inline bool value_is_integer(struct value value)
{
	return value.size == 1 || value.size == 2 || value.size == 4 || value.size == 8;
}

/* The index'th 64-bit word, or 0 past the end. */
static inline uint64_t value_word(struct value value, size_t index)
{
	uint64_t word = 0;

	if (index < value.size / sizeof(word))
		memcpy(&word, value.bytes + index * sizeof(word), sizeof(word));
	return word;
}

static inline uint64_t value_unsigned(struct value value)
{
	uint32_t word;
	uint16_t half;

	switch (value.size) {
	case sizeof(word):
		memcpy(&word, value.bytes, sizeof(word));
		return word;
	case sizeof(half):
		memcpy(&half, value.bytes, sizeof(half));
		return half;
	case sizeof(uint8_t):
		return (uint8_t)value.bytes[0];
	default:
		return value_word(value, 0);
	}
}

static inline int64_t value_signed(struct value value)
{
	const unsigned int spare_bits = value_is_integer(value) ? 64 - 8 * value.size : 0;

	return (int64_t)(value_unsigned(value) << spare_bits) >> spare_bits;
}

static inline size_t value_text_length(struct value value)
{
	return strnlen(value.bytes, value.size);
}

/* As much of the size bytes at offset as the value holds. */
struct value value_slice(struct value value, uint64_t offset, uint64_t size);
/* Bits count from the least significant of the lowest byte, as on a little-endian machine. */
uint64_t value_bits(struct value value, uint64_t first_bit, uint32_t bits);
/* A float, a double or a long double, by its size; anything else is 0. */
long double value_floating(struct value value);

/* What sym(), mod(), usym(), umod() or uaddr() recorded. */
struct symbolic_value {
	struct code_address place;
	enum symbol_detail detail;
	size_t address_word; /* where in the value the address is */
};

/* False for the value of any other action. */
bool value_as_symbol(struct value value, struct symbolic_value *symbolic);
bool value_is_stack(struct value value);
/* Whether it is a stack or an address of a process. */
bool value_is_user(struct value value);
/* A stack's frames, from the innermost. False past the last. */
bool value_stack_frame(struct value value, size_t index, struct code_address *frame);

#endif
