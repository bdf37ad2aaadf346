/* The syntax of printf formats. */
#include <string.h>

#include "parser/format.h"
#include "tests/support/suite.h"

#define NONE FORMAT_ABSENT

static const struct {
	const char *format;
	const char *text;
	uint32_t flags;
	int32_t width;
	int32_t precision;
	char conversion;
	const char *size;
	const char *rest;
} pieces[] = {
	{ "plain", "plain", 0, NONE, NONE, 0, "", "" },
	{ "5%%d", "5%", 0, NONE, NONE, 0, "", "d" },
	{ "a%db", "a", 0, NONE, NONE, 'd', "", "b" },
	{ "%-10.03s", "", FORMAT_LEFT, 10, 3, 's', "", "" },
	{ "%-08llx", "", FORMAT_ZERO_PAD, 8, NONE, 'x', "ll", "" },
	{ "%0-8hd", "", FORMAT_LEFT, 8, NONE, 'd', "h", "" },
	{ "%10@d", "", FORMAT_AGGREGATION, 10, NONE, 'd', "", "" },
	{ "%?p", "", 0, FORMAT_POINTER_WIDTH, NONE, 'p', "", "" },
	{ "%#+ 'Lg", "", FORMAT_ALTERNATE | FORMAT_PLUS | FORMAT_SPACE | FORMAT_GROUP, NONE, NONE,
	  'g', "L", "" },
	{ "%*.*ws", "", FORMAT_WIDTH_ARGUMENT | FORMAT_PRECISION_ARGUMENT, NONE, NONE, 's', "w",
	  "" },
};

START_TEST(reads_a_piece)
{
	const char *cursor = pieces[_i].format;
	struct format_piece piece;
	struct error error;

	ck_assert_int_eq(format_next(&cursor, &piece, &error), 1);
	ck_assert_uint_eq(piece.text_length, strlen(pieces[_i].text));
	ck_assert_mem_eq(piece.text, pieces[_i].text, piece.text_length);
	ck_assert_uint_eq(piece.flags, pieces[_i].flags);
	ck_assert_int_eq(piece.width, pieces[_i].width);
	ck_assert_int_eq(piece.precision, pieces[_i].precision);
	ck_assert_str_eq(piece.size, pieces[_i].size);
	ck_assert_int_eq(piece.conversion, pieces[_i].conversion);
	ck_assert_str_eq(cursor, pieces[_i].rest);
	ck_assert_int_eq(format_next(&cursor, &piece, &error), pieces[_i].rest[0] != '\0');
}
END_TEST

static const struct {
	const char *format;
	const char *message;
} faults[] = {
	{ "%", "name expected before end of format string" },
	{ "%z", "is undefined: %z" },
	{ "%hs", "is undefined: %hs" },
	{ "%llllllllllld", "is undefined: %llllllld" },
	{ "%1$d", "uses unsupported positional format (%n$)" },
	{ "%5%", "cannot be combined with other format flags: %%" },
	{ "%1.2.3f", "has more than one '.' specified" },
	{ "%**d", "has more than one '*' specified for the output width" },
	{ "%.99999999999s", "has a precision above the limit of 1048576" },
};

START_TEST(refuses_a_conversion)
{
	const char *cursor = faults[_i].format;
	struct format_piece piece;
	struct error error;

	ck_assert_int_eq(format_next(&cursor, &piece, &error), -1);
	ck_assert_str_eq(error.message, faults[_i].message);
}
END_TEST

void add_tests(TCase *tests)
{
	ADD_ROWS(tests, reads_a_piece, pieces);
	ADD_ROWS(tests, refuses_a_conversion, faults);
}
