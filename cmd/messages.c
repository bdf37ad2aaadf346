/* Writes the command's messages. */
#include "cmd/messages.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/characters.h"

static int write_formatted(FILE *out, bool is_terminal, const char *format, va_list arguments)
{
	char *text;

	if (!is_terminal)
		return vfprintf(out, format, arguments);

	const int length = vasprintf(&text, format, arguments);

	if (length < 0)
		return fprintf(out, "(out of memory)");
	write_inertly(out, true, text, (size_t)length);
	free(text);
	return length;
}

int print_names(FILE *out, bool is_terminal, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);

	const int length = write_formatted(out, is_terminal, format, arguments);

	va_end(arguments);
	return length;
}

static void say(const char *cause, const char *format, va_list arguments)
{
	const bool is_terminal = isatty(STDERR_FILENO);

	fputs("dtrace: ", stderr);
	write_formatted(stderr, is_terminal, format, arguments);
	if (cause)
		print_names(stderr, is_terminal, ": %s", cause);
	fputc('\n', stderr);
}

#define SAY(cause, format)                                                                         \
	do {                                                                                       \
		va_list arguments;                                                                 \
		va_start(arguments, format);                                                       \
		say(cause, format, arguments);                                                     \
		va_end(arguments);                                                                 \
	} while (0)

void complain(const char *format, ...)
{
	SAY(NULL, format);
}

bool option_is_on(dtrace_hdl_t *dtp, const char *name)
{
	dtrace_optval_t value;

	return dtrace_getopt(dtp, name, &value) == 0 && value != DTRACEOPT_UNSET;
}

bool prints_text(dtrace_hdl_t *dtp)
{
	return strcmp(dtrace_output_format(dtp), "text") == 0;
}

void remark(dtrace_hdl_t *dtp, const char *format, ...)
{
	if (!option_is_on(dtp, "quiet"))
		SAY(NULL, format);
}

enum status fail_with_errno(const char *format, ...)
{
	SAY(strerror(errno), format);
	return STATUS_FAILURE;
}

enum status fail_with_handle(dtrace_hdl_t *dtp, const char *format, ...)
{
	SAY(dtrace_errmsg(dtp, dtrace_errno(dtp)), format);
	return STATUS_FAILURE;
}

enum status usage_error(const char *format, ...)
{
	SAY(NULL, format);
	fputs("Usage: dtrace [OPTION]... [ARGUMENT]... (dtrace --help lists the options)\n",
	      stderr);
	return STATUS_USAGE;
}
