/* The quick ways of printing integers, against the C library's. */
#include <inttypes.h>

#include "libdtrace/output/fields.h"
#include "tests/support/suite.h"

static const int widths[] = { 0, 1, -1, 5, -5, 20, -20, 24, -24 };

static void expect_as_printf(uint64_t number, int width)
{
	struct buffer ours = { 0 }, expected = { 0 };

	print_decimal(&ours, (int64_t)number, width);
	buffer_putc(&ours, '|');
	print_hexadecimal(&ours, number, width);
	buffer_putc(&ours, '|');
	print_unsigned(&ours, number, width);
	buffer_printf(&expected, "%*" PRId64 "|%*" PRIx64 "|%*" PRIu64, width, (int64_t)number,
		      width, number, width, number);
	ck_assert_str_eq(buffer_text(&ours), buffer_text(&expected));
	buffer_free(&ours);
	buffer_free(&expected);
}

static void expect_around_powers(uint64_t base, int width)
{
	for (uint64_t power = 1;; power *= base) {
		for (uint64_t number = power - 1; number <= power + 1; number++) {
			expect_as_printf(number, width);
			expect_as_printf(-number, width);
		}
		if (power > UINT64_MAX / base)
			break;
	}
}

START_TEST(every_length_of_number_is_as_printf_has_it)
{
	expect_around_powers(2, widths[_i]);
	expect_around_powers(10, widths[_i]);
}
END_TEST

void add_tests(TCase *tests)
{
	ADD_ROWS(tests, every_length_of_number_is_as_printf_has_it, widths);
}
