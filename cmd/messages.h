/* What the command says on standard error. Each message is one line that starts "dtrace: ". */
#ifndef CMD_MESSAGES_H
#define CMD_MESSAGES_H

#include <dtrace.h>
#include <dtrace/ext.h>

#include "cmd/arguments.h"

#define MESSAGE_FORMAT(index) __attribute__((format(printf, index, (index) + 1)))

void complain(const char *format, ...) MESSAGE_FORMAT(1);
/* Says nothing under the quiet option. */
void remark(dtrace_hdl_t *dtp, const char *format, ...) MESSAGE_FORMAT(2);
/* These add the cause, and return STATUS_FAILURE. */
enum status fail_with_errno(const char *format, ...) MESSAGE_FORMAT(1);
enum status fail_with_handle(dtrace_hdl_t *dtp, const char *format, ...) MESSAGE_FORMAT(2);
/* Adds where to find the usage, and returns STATUS_USAGE. */
enum status usage_error(const char *format, ...) MESSAGE_FORMAT(1);

/* As fprintf(), for names that a traced program chose: they cannot drive a terminal. */
int print_names(FILE *out, bool is_terminal, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

bool prints_text(dtrace_hdl_t *dtp);
bool option_is_on(dtrace_hdl_t *dtp, const char *name);

#endif
