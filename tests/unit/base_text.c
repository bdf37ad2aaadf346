/* The byte buffer and error messages. */
#include <errno.h>
#include <string.h>

#include "base/buffer.h"
#include "base/error.h"
#include "tests/support/suite.h"

START_TEST(buffer_formats_text_of_every_length)
{
	for (int width = 1; width < 600; width++) {
		struct buffer buffer = { 0 };

		buffer_putc(&buffer, '[');
		buffer_printf(&buffer, "%*d", width, 7);
		ck_assert_uint_eq(buffer.size, width + 1);
		ck_assert_str_eq(buffer.bytes + width, "7");
		buffer_free(&buffer);
	}
}

START_TEST(buffer_remembers_a_failure)
{
	struct buffer buffer = { 0 };

	ck_assert_str_eq(buffer_text(&buffer), "");
	buffer_puts(&buffer, "kept and cut");
	buffer_truncate(&buffer, 4);
	ck_assert_ptr_null(buffer_extend(&buffer, SIZE_MAX - 2));
	buffer_puts(&buffer, "lost");
	ck_assert(buffer.failed);
	ck_assert_str_eq(buffer_text(&buffer), "kept");
	buffer_free(&buffer);
}

START_TEST(buffer_reads_up_to_a_limit)
{
	static char bytes[40000];
	FILE *stream = fmemopen(bytes, sizeof(bytes), "r");
	struct buffer buffer = { 0 };

	ck_assert_int_eq(buffer_read(&buffer, stream, sizeof(bytes)), 0);
	ck_assert_uint_eq(buffer.size, sizeof(bytes));
	buffer_free(&buffer);
	rewind(stream);
	ck_assert(buffer_read(&buffer, stream, sizeof(bytes) - 1) == -1 && errno == EFBIG);
	buffer_free(&buffer);
	fclose(stream);
}

START_TEST(error_gathers_context)
{
	struct error error;

	errno = ENOENT;
	ck_assert_int_eq(error_from_errno(&error, "open %s", "a.d"), -1);
	ck_assert_int_eq(error_prefix(&error, "line %d", 3), -1);
	ck_assert_int_eq(error.code, ENOENT);
	ck_assert_str_eq(error.message, "line 3: open a.d: No such file or directory");
}

START_TEST(error_cuts_a_long_message)
{
	struct error error;

	error_set(&error, EINVAL, "%5000d", 1);
	error_prefix(&error, "first");
	ck_assert_uint_eq(strlen(error.message), ERROR_MESSAGE_SIZE - 1);
	ck_assert_mem_eq(error.message, "first: ", 7);
}

void add_tests(TCase *tests)
{
	tcase_add_test(tests, buffer_formats_text_of_every_length);
	tcase_add_test(tests, buffer_remembers_a_failure);
	tcase_add_test(tests, buffer_reads_up_to_a_limit);
	tcase_add_test(tests, error_gathers_context);
	tcase_add_test(tests, error_cuts_a_long_message);
}
