/* Writes the command's messages. */
#include "cmd/messages.h"

#include <errno.h>
#include <stdarg.h>
#include <string.h>

static void say(const char *cause, const char *format, va_list arguments)
{
	fputs("dtrace: ", stderr);
	vfprintf(stderr, format, arguments);
	fprintf(stderr, "%s%s\n", cause ? ": " : "", cause ? cause : "");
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
