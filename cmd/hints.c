/* Recognises what a newcomer probably meant, and says how to write it. */
#include "cmd/hints.h"

#include <dtrace/ext.h>
#include <string.h>
#include <unistd.h>

#include "cmd/files.h"
#include "cmd/messages.h"
#include "cmd/words.h"

/* As the compiler's advice is: a last line, with no prefix. */
#define HINT(...) print_names(stderr, isatty(STDERR_FILENO), __VA_ARGS__)

static int show_form(const char *name, const char *form, void *wanted)
{
	if (form && strcmp(name, *(const char **)wanted) == 0)
		HINT("write it as -x %s=%s\n", name, form);
	return 0;
}

void hint_at_option(dtrace_hdl_t *dtp, const char *name)
{
	if (dtrace_errno(dtp) == EDT_BADOPTVAL)
		dtrace_option_iter(show_form, &name);
}

void hint_at_operands(dtrace_hdl_t *dtp, const struct arguments *arguments)
{
	if (arguments->mode != MODE_TRACE ||
	    !strstr(dtrace_errmsg(dtp, dtrace_errno(dtp)), "is not referenced)"))
		return;
	if (starts_command(arguments))
		HINT("quote a command together with its arguments, as in -c 'ls /usr'\n");
	else if (arguments->processes.count == 0)
		HINT("a command to trace goes after -c, in quotes, and a pid after -p\n");
}

static bool has_suffix(const char *path, const char *wanted)
{
	const char *suffix = strrchr(path, '.');

	return suffix && strcmp(suffix, wanted) == 0;
}

static bool hint_at_script(const char *word)
{
	return has_suffix(word, ".d") && HINT("a script is run with -s: dtrace -s %s\n", word) > 0;
}

void hint_at_clause(const char *clause)
{
	if (is_regular_file(clause))
		hint_at_script(clause);
}

void hint_at_missing_script(const char *path)
{
	if (strpbrk(path, "{:"))
		HINT("-s takes a file; a clause goes after -n\n");
}

void hint_at_no_program(const struct arguments *arguments)
{
	if (arguments->macro_count < 2 || !hint_at_script(arguments->macros[1]))
		HINT("give a script with -s, or a clause with -n, as in "
		     "-n 'syscall:::entry { @[probefunc] = count(); }'\n");
}

void hint_at_missing_command(const char *name)
{
	if (strchr(name, '='))
		HINT("-c runs no shell: set a variable with -x setenv=NAME=VALUE\n");
	else if (name[0] == '~')
		HINT("-c runs no shell, so ~ is not expanded\n");
	else if (!strchr(name, '/') && is_regular_file(name))
		HINT("did you mean './%s'?\n", name);
}

void warn_of_shell_syntax(const char *command)
{
	const char *found = find_shell_operator(command);

	if (found)
		complain("-c runs no shell, so '%.*s' is an argument; for a pipeline or a "
			 "redirection, use -c 'sh -c \"...\"'",
			 (int)strcspn(found, " \t\n"), found);
}

void warn_of_text_in_picture(const char *path)
{
	if (has_suffix(path, ".svg"))
		complain("%s will hold text: for a flame graph, add -x oformat=flamegraph", path);
}
