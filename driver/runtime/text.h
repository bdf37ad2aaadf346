/* The pure part of D's subroutines: work on strings and numbers that knows nothing of a firing. */
#ifndef DRIVER_RUNTIME_TEXT_H
#define DRIVER_RUNTIME_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Need not be followed by a NUL. */
struct text {
	const char *bytes;
	size_t length;
};

static inline struct text text_of(const char *bytes, size_t length)
{
	return (struct text){ bytes, length };
}

/* A call, because a compiler may keep a constant initializer as data, which needs relocating. */
#define TEXT_LITERAL(literal) text_of(literal, sizeof(literal) - 1)

enum {
	TEXT_NOT_FOUND = -1,
	TEXT_BASE_MIN = 2,
	TEXT_BASE_MAX = 36,
	TEXT_NUMBER_SIZE = 72, /* holds any integer in any base, and any network address */
	IPV4_SIZE = 4,
	IPV6_SIZE = 16,
};

/* An integer of 1, 2, 4 or 8 bytes, at any alignment. */
static inline uint64_t integer_load(const void *from, size_t size)
{
	uint16_t half;
	uint32_t word;
	uint64_t whole;

	switch (size) {
	case sizeof(uint8_t):
		return *(const uint8_t *)from;
	case sizeof(half):
		__builtin_memcpy(&half, from, sizeof(half));
		return half;
	case sizeof(word):
		__builtin_memcpy(&word, from, sizeof(word));
		return word;
	default:
		__builtin_memcpy(&whole, from, sizeof(whole));
		return whole;
	}
}

/* Stores nothing if size is 0. */
static inline void integer_store(void *to, size_t size, uint64_t value)
{
	const uint16_t half = (uint16_t)value;
	const uint32_t word = (uint32_t)value;

	if (size == sizeof(value))
		__builtin_memcpy(to, &value, sizeof(value));
	else if (size == sizeof(word))
		__builtin_memcpy(to, &word, sizeof(word));
	else if (size == sizeof(half))
		__builtin_memcpy(to, &half, sizeof(half));
	else if (size == sizeof(uint8_t))
		*(uint8_t *)to = (uint8_t)value;
}

static inline struct text text_slice(struct text text, size_t start, size_t end)
{
	return (struct text){ text.bytes + start, end - start };
}

static inline struct text text_from(struct text text, size_t start)
{
	return text_slice(text, start, text.length);
}

static inline uint64_t clamp_index(int64_t index, uint64_t limit)
{
	return index < 0 ? 0 : (uint64_t)index < limit ? (uint64_t)index : limit;
}

/* A negative start counts from the end, and a negative length says how much to leave there. */
static inline void substring_bounds(uint64_t size, int64_t start, int64_t length, uint64_t *from,
				    uint64_t *to)
{
	if (start < 0)
		start += (int64_t)size;
	*from = clamp_index(start, size);
	if (length < 0)
		*to = clamp_index((int64_t)size + length, size);
	else
		*to = start > INT64_MAX - length ? size : clamp_index(start + length, size);
	if (*to < *from)
		*to = *from;
}

/* from is 'a' or 'A'. */
static inline char other_case_if_from(char character, char from)
{
	return (char)((uint8_t)(character - from) <= 'z' - 'a' ? character ^ ('a' - 'A')
							       : character);
}

/* The text before the first NUL among size bytes. */
struct text text_within(const char *bytes, size_t size);
int text_compare(struct text a, struct text b);
bool text_starts_with(struct text text, struct text prefix);

/* As index() and rindex(). */
int64_t text_index(struct text text, struct text sought, int64_t start);
int64_t text_last_index(struct text text, struct text sought, int64_t start);
struct text text_substring(struct text text, int64_t start, int64_t length);
/* The first run of characters that are not separators; empty, and at the end, if there is none. */
struct text text_token(struct text text, struct text separators);
struct text text_basename(struct text path);
struct text text_dirname(struct text path);
/* to has room for the path. */
struct text text_clean_path(char *to, struct text path);

int64_t text_to_integer(struct text text, unsigned int base);
/* These build their result within to, which has TEXT_NUMBER_SIZE bytes. */
struct text text_from_integer(char *to, int64_t value, unsigned int base);
struct text text_from_ipv4(char *to, const uint8_t *address);
/* With bare_ipv4, an address that embeds an IPv4 one is shown as just that. */
struct text text_from_ipv6(char *to, const uint8_t *address, bool bare_ipv4);

/* The value that a selector such as a.b[2] names, a string without its quotes. */
bool text_json(struct text json, struct text selector, struct text *value);

#endif
