/* Splits a printf or printa format into literal text and conversions. */
#include "parser/format.h"

#include <ctype.h>
#include <errno.h>
#include <stdbool.h>
#include <string.h>

/* The conversions that each size prefix may stand before. */
static const struct {
	const char *size;
	const char *letters;
} conversions[] = {
	{ "", "aAcCdeEfgGiIkopPsSTuxXY" },
	{ "h", "diouxX" },
	{ "l", "cdiosuxX" },
	{ "ll", "diouxX" },
	{ "L", "eEfgG" },
	{ "w", "cs" },
};

/* In the order of enum format_flag. */
static const char flag_characters[] = "#0-+ '@";

/* A conversion while it is being read. D takes flags, width and size in any order. */
struct scan {
	const char *at;
	struct format_piece *piece;
	bool after_dot;
	char size[8];
	size_t size_length;
	struct error *error;
};

static bool is_one_of(char character, const char *set)
{
	return character != '\0' && strchr(set, character);
}

/* Of '0' and '-', the later one wins. */
static void scan_flag(struct scan *scan)
{
	const uint32_t flag = 1U << (strchr(flag_characters, *scan->at++) - flag_characters);

	if (flag & (FORMAT_ZERO_PAD | FORMAT_LEFT))
		scan->piece->flags &= ~(uint32_t)(FORMAT_ZERO_PAD | FORMAT_LEFT);
	scan->piece->flags |= flag;
}

static const char *measure_name(const struct scan *scan)
{
	return scan->after_dot ? "precision" : "width";
}

static int scan_number(struct scan *scan)
{
	int32_t number = 0;

	for (; isdigit((unsigned char)*scan->at); scan->at++) {
		number = number * 10 + (*scan->at - '0');
		if (number > FORMAT_WIDTH_MAX)
			return error_set(scan->error, EINVAL, "has a %s above the limit of %d",
					 measure_name(scan), FORMAT_WIDTH_MAX);
	}
	*(scan->after_dot ? &scan->piece->precision : &scan->piece->width) = number;
	return 0;
}

static int scan_star(struct scan *scan)
{
	const uint32_t flag = scan->after_dot ? FORMAT_PRECISION_ARGUMENT : FORMAT_WIDTH_ARGUMENT;

	if (scan->piece->flags & flag)
		return error_set(scan->error, EINVAL,
				 "has more than one '*' specified for the output %s",
				 measure_name(scan));
	scan->piece->flags |= flag;
	scan->at++;
	return 0;
}

/* Returns 1 after taking one modifier, and 0 on reaching the conversion's letter. */
static int scan_modifier(struct scan *scan)
{
	const char next = *scan->at;

	if (isdigit((unsigned char)next) && (next != '0' || scan->after_dot))
		return scan_number(scan) < 0 ? -1 : 1;
	if (next == '*')
		return scan_star(scan) < 0 ? -1 : 1;
	if (is_one_of(next, flag_characters)) {
		scan_flag(scan);
		return 1;
	}
	if (next == '.') {
		if (scan->after_dot)
			return error_set(scan->error, EINVAL, "has more than one '.' specified");
		scan->after_dot = true;
	} else if (next == '?') {
		scan->piece->width = FORMAT_POINTER_WIDTH;
	} else if (is_one_of(next, "hlLw")) {
		if (scan->size_length < sizeof(scan->size) - 1)
			scan->size[scan->size_length++] = next;
	} else {
		return 0;
	}
	scan->at++;
	return 1;
}

static int scan_letter(struct scan *scan)
{
	const char letter = *scan->at;

	if (letter == '\0')
		return error_set(scan->error, EINVAL, "name expected before end of format string");
	if (letter == '$')
		return error_set(scan->error, EINVAL, "uses unsupported positional format (%%n$)");
	if (letter == '%')
		return error_set(scan->error, EINVAL,
				 "cannot be combined with other format flags: %%%%");
	for (size_t i = 0; i < COUNT_OF(conversions); i++) {
		if (strcmp(conversions[i].size, scan->size) == 0 &&
		    is_one_of(letter, conversions[i].letters)) {
			memcpy(scan->piece->size, scan->size, scan->size_length);
			scan->piece->conversion = letter;
			scan->at++;
			return 0;
		}
	}
	return error_set(scan->error, EINVAL, "is undefined: %%%s%c", scan->size, letter);
}

int format_next(const char **cursor, struct format_piece *piece, struct error *error)
{
	const char *const start = *cursor;
	const char *const percent = strchrnul(start, '%');

	if (*start == '\0')
		return 0;
	*piece = (struct format_piece){ .text = start,
					.text_length = (size_t)(percent - start),
					.width = FORMAT_ABSENT,
					.precision = FORMAT_ABSENT };
	if (*percent == '\0') {
		*cursor = percent;
		return 1;
	}
	if (percent[1] == '%') {
		piece->text_length++;
		*cursor = percent + 2;
		return 1;
	}

	struct scan scan = { .at = percent + 1, .piece = piece, .error = error };
	int result;

	while ((result = scan_modifier(&scan)) > 0)
		;
	if (result < 0 || scan_letter(&scan) < 0)
		return -1;
	*cursor = scan.at;
	return 1;
}
