/* The rules for numbers and network addresses as text, for the runtime and the kernel alike. */
#ifndef DRIVER_RUNTIME_NUMBERS_H
#define DRIVER_RUNTIME_NUMBERS_H

#include "driver/runtime/text.h"

enum { LINUX_AF_INET = 2, LINUX_AF_INET6 = 10, ILLUMOS_AF_INET6 = 26 };
enum { IPV6_GROUPS = 8, IPV6_GROUPS_BEFORE_IPV4 = 6 };

/* 0 for a family that inet_ntop() does not know. */
static inline uint64_t network_address_size(uint64_t family)
{
	if (family == LINUX_AF_INET6 || family == ILLUMOS_AF_INET6)
		return IPV6_SIZE;
	return family == LINUX_AF_INET ? IPV4_SIZE : 0;
}

static inline bool is_base(uint64_t base)
{
	return base >= TEXT_BASE_MIN && base <= TEXT_BASE_MAX;
}

/* TEXT_BASE_MAX if it is no digit. */
static inline unsigned int digit_value(char character)
{
	const unsigned int letter = (unsigned int)(character | ('a' - 'A')) - 'a';

	if (character >= '0' && character <= '9')
		return (unsigned int)(character - '0');
	return letter < TEXT_BASE_MAX - 10 ? letter + 10 : TEXT_BASE_MAX;
}

static inline char digit_character(uint64_t value)
{
	return (char)(value < 10 ? '0' + value : 'a' + value - 10);
}

enum integer_stage { INTEGER_AT_SIGN, INTEGER_AT_ZERO, INTEGER_AT_X, INTEGER_AT_DIGITS };

/* Reads an integer a character at a time. All but the base starts as zeros. */
struct integer_reader {
	uint64_t base;
	uint64_t stage;
	uint64_t is_negative;
	uint64_t magnitude;
};

/* False if the character is no part of it. Too many digits wrap around, as on illumos. */
static inline bool integer_step(struct integer_reader *reader, char c)
{
	const uint64_t stage = reader->stage;

	if (stage == INTEGER_AT_SIGN && (c == ' ' || c == '\t'))
		return true;
	if (stage == INTEGER_AT_SIGN && (c == '-' || c == '+')) {
		reader->is_negative = c == '-';
		reader->stage = INTEGER_AT_ZERO;
		return true;
	}
	reader->stage = reader->base == 16 && stage <= INTEGER_AT_ZERO && c == '0'
				? INTEGER_AT_X
				: INTEGER_AT_DIGITS;
	if (digit_value(c) >= reader->base)
		return stage == INTEGER_AT_X && (c == 'x' || c == 'X');
	reader->magnitude = reader->magnitude * reader->base + digit_value(c);
	return true;
}

static inline uint64_t integer_read(const struct integer_reader *reader)
{
	return reader->is_negative ? -reader->magnitude : reader->magnitude;
}

/*
 * Only decimal has a sign, and octal and hexadecimal have their prefixes. Writes up to two
 * characters, returns how many, and leaves in value what the digits are to show.
 */
static inline uint64_t integer_prefix(char *to, uint64_t *value, uint64_t base)
{
	if (base == 10 && (int64_t)*value < 0) {
		to[0] = '-';
		*value = -*value;
		return 1;
	}
	to[0] = '0';
	to[1] = 'x';
	return base == 16 ? 2 : base == 8 && *value != 0;
}

static inline uint64_t ipv6_group(const uint8_t *address, uint64_t index)
{
	return (uint64_t)address[2 * index] << 8 | address[2 * index + 1];
}

/* Finds the groups that :: stands for: the first of the longest runs of two or more zeros. */
struct ipv6_gap {
	uint64_t start;
	uint64_t end; /* the same as start if there are none */
	uint64_t run;
};

static inline void ipv6_gap_step(struct ipv6_gap *gap, uint64_t index, uint64_t group)
{
	gap->run = group ? 0 : gap->run + 1;
	if (gap->run > 1 && gap->run > gap->end - gap->start) {
		gap->start = index + 1 - gap->run;
		gap->end = index + 1;
	}
}

static inline bool ipv6_embeds_ipv4(const struct ipv6_gap *gap, const uint8_t *address)
{
	return gap->start == 0 &&
	       (gap->end == IPV6_GROUPS_BEFORE_IPV4 ||
		(gap->end == IPV6_GROUPS_BEFORE_IPV4 - 1 &&
		 ipv6_group(address, IPV6_GROUPS_BEFORE_IPV4 - 1) == UINT16_MAX));
}

static inline bool ipv6_gap_holds(const struct ipv6_gap *gap, uint64_t index)
{
	return index >= gap->start && index < gap->end;
}

/* How many come before a group, or in its place. */
static inline uint64_t ipv6_colons(const struct ipv6_gap *gap, uint64_t index)
{
	if (ipv6_gap_holds(gap, index))
		return index == gap->start ? 2 : 0;
	return index > 0 && index != gap->end;
}

#endif
