/* Advice on the usual slips in a command line. Each prints a line, or nothing if none applies. */
#ifndef CMD_HINTS_H
#define CMD_HINTS_H

#include <dtrace.h>

#include "cmd/arguments.h"

/* These follow the message of a failure. */
void hint_at_option(dtrace_hdl_t *dtp, const char *name);
void hint_at_operands(dtrace_hdl_t *dtp, const struct arguments *arguments);
void hint_at_clause(const char *clause);
void hint_at_missing_script(const char *path);
void hint_at_no_program(const struct arguments *arguments);
void hint_at_missing_command(const char *name);

/* These come before a run that goes ahead. */
void warn_of_shell_syntax(const char *command);
void warn_of_text_in_picture(const char *path);

#endif
