/* Pads fields, and writes integers straight into them. */
#include "libdtrace/output/fields.h"

#include <stdlib.h>
#include <string.h>

void pad_field(struct buffer *text, size_t start, int width)
{
	const size_t length = text->size - start;
	const size_t wanted = (size_t)abs(width);

	if (length >= wanted)
		return;
	buffer_repeat(text, ' ', wanted - length);
	if (width > 0 && !text->failed) {
		memmove(text->bytes + start + wanted - length, text->bytes + start, length);
		memset(text->bytes + start, ' ', wanted - length);
	}
}

static inline size_t count_digits(uint64_t number)
{
	size_t count = 1;

	for (; number >= 10000; number /= 10000)
		count += 4;
	return count + (number >= 10) + (number >= 100) + (number >= 1000);
}

/* Appends a padded field, and returns where its length characters go. NULL if memory runs out. */
static inline char *open_field(struct buffer *text, size_t length, int width)
{
	const size_t wanted = (size_t)abs(width);

	if (length >= wanted)
		return buffer_extend(text, length);

	char *field = buffer_extend(text, wanted);

	if (!field)
		return NULL;
	memset(field, ' ', wanted);
	return width < 0 ? field : field + wanted - length;
}

static void print_magnitude(struct buffer *text, uint64_t number, bool is_negative, int width)
{
	const size_t length = is_negative + count_digits(number);
	char *first = open_field(text, length, width);

	if (!first)
		return;
	*first = '-';

	/* Each division waits for the one before, so two digits are taken with each. */
	char *end = first + length;

	for (; number >= 100; number /= 100) {
		const unsigned int pair = (unsigned int)(number % 100);

		*--end = (char)('0' + pair % 10);
		*--end = (char)('0' + pair / 10);
	}
	*--end = (char)('0' + (unsigned int)number % 10);
	if (number >= 10)
		*--end = (char)('0' + (unsigned int)number / 10);
}

void print_decimal(struct buffer *text, int64_t number, int width)
{
	print_magnitude(text, number < 0 ? 0 - (uint64_t)number : (uint64_t)number, number < 0,
			width);
}

void print_unsigned(struct buffer *text, uint64_t number, int width)
{
	print_magnitude(text, number, false, width);
}

void print_hexadecimal(struct buffer *text, uint64_t number, int width)
{
	size_t length = (size_t)(64 - __builtin_clzll(number | 1) + 3) / 4;
	char *first = open_field(text, length, width);

	for (; first && length > 0; number /= 16)
		first[--length] = "0123456789abcdef"[number % 16];
}

void print_padded(struct buffer *text, const char *bytes, size_t length, int width)
{
	char *first = open_field(text, length, width);

	if (first)
		memcpy(first, bytes, length);
}
