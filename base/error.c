/* Filling in a struct error. */
#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void describe(struct error *error, const char *cause, const char *format, va_list arguments)
{
	char message[ERROR_MESSAGE_SIZE];
	const int length = vsnprintf(message, sizeof(message), format, arguments);

	if (*cause && length >= 0 && (size_t)length < sizeof(message))
		snprintf(message + length, sizeof(message) - (size_t)length, ": %s", cause);
	memcpy(error->message, message, sizeof(message));
}

int error_set(struct error *error, int code, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	describe(error, "", format, arguments);
	va_end(arguments);
	error->code = code;
	return -1;
}

int error_from_errno(struct error *error, const char *format, ...)
{
	va_list arguments;

	error->code = errno;
	va_start(arguments, format);
	describe(error, strerror(error->code), format, arguments);
	va_end(arguments);
	return -1;
}

int error_prefix(struct error *error, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	describe(error, error->message, format, arguments);
	va_end(arguments);
	return -1;
}

int error_no_memory(struct error *error)
{
	return error_set(error, ENOMEM, "out of memory");
}
