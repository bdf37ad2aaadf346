/* The system() action: formats a command, keeping the traced program's text out of its syntax. */
#include <errno.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "libdtrace/consume/actions.h"
#include "libdtrace/consume/shell.h"
#include "libdtrace/handle.h"

struct command {
	struct buffer outline; /* with SHELL_GAP in the place of each value */
	struct buffer values;  /* each followed by a NUL */
	size_t value_count;
	struct buffer script;
};

/* Numbers and dates are spelt by us, in characters that mean nothing to a shell. */
static bool may_be_foreign_text(const dtrace_hdl_t *dtp, const struct format_piece *piece,
				const struct arguments *arguments)
{
	if (dtp->settings.raw_system || strchr("deEfgGiopTuxXY", piece->conversion))
		return false;
	if (!strchr("cCsS", piece->conversion))
		return true;

	const size_t position = arguments->taken - 1;

	return !(statement_value_flags(dtp, &arguments->records[position], position) &
		 DOF_VALUE_LITERAL);
}

/* A command's words cannot hold a NUL, which %c can produce. */
static void append_without_nuls(struct buffer *to, const struct buffer *from)
{
	for (size_t i = 0; i < from->size; i++) {
		if (from->bytes[i] != '\0')
			buffer_putc(to, from->bytes[i]);
	}
	to->failed |= from->failed;
}

static int add_conversion(dtrace_hdl_t *dtp, struct command *command,
			  const struct format_piece *piece, struct arguments *arguments)
{
	struct buffer text = { 0 };
	const int result = print_conversion(dtp, &text, piece, arguments, NULL);

	if (result == 0 && may_be_foreign_text(dtp, piece, arguments)) {
		buffer_putc(&command->outline, SHELL_GAP);
		append_without_nuls(&command->values, &text);
		buffer_putc(&command->values, '\0');
		command->value_count++;
	} else {
		append_without_nuls(&command->outline, &text);
	}
	buffer_free(&text);
	return result;
}

static int compose(dtrace_hdl_t *dtp, struct command *command, const struct print_format *format,
		   struct arguments *arguments)
{
	VECTOR_EACH (piece, &format->pieces) {
		buffer_append(&command->outline, piece->text, piece->text_length);
		if (piece->conversion && add_conversion(dtp, command, piece, arguments) < 0)
			return -1;
	}
	if (command->outline.failed || command->values.failed)
		return handle_fail_code(dtp, EDT_NOMEM);
	return 0;
}

/* What a command prints must not land among lines that a program is to read. Returns an errno. */
static int spawn_shell(const dtrace_hdl_t *dtp, pid_t *pid, const char **argv)
{
	posix_spawn_file_actions_t actions;
	int error = posix_spawn_file_actions_init(&actions);

	if (error)
		return error;
	if (dtp->settings.renderer != &text_renderer && dtp->output.stream == stdout)
		error = posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
	if (!error)
		error = posix_spawn(pid, "/bin/sh", &actions, NULL, (char *const *)argv, environ);
	posix_spawn_file_actions_destroy(&actions);
	return error;
}

/* The shell's name is given twice: the second time it is $0, and the values follow from $1. */
static int run_shell(dtrace_hdl_t *dtp, const struct command *command)
{
	const char *const start[] = { "sh", "-c", "--", buffer_text(&command->script), "sh" };
	const char **argv = calloc(COUNT_OF(start) + command->value_count + 1, sizeof(*argv));
	const char *value = buffer_text(&command->values);
	pid_t pid;

	if (!argv)
		return handle_fail_code(dtp, EDT_NOMEM);
	memcpy(argv, start, sizeof(start));
	for (size_t i = 0; i < command->value_count; i++, value += strlen(value) + 1)
		argv[COUNT_OF(start) + i] = value;

	const int error = spawn_shell(dtp, &pid, argv);

	free(argv);
	if (error)
		return report_action_failure(dtp, "couldn't run system(): %s", strerror(error));
	while (waitpid(pid, NULL, 0) < 0 && errno == EINTR)
		;
	return 0;
}

/* Shows the command with each value in its place, as the values are not the shell's to read. */
static int report_command(dtrace_hdl_t *dtp, const struct command *command)
{
	const char *value = buffer_text(&command->values);
	struct buffer text = { 0 };

	for (size_t i = 0; i < command->outline.size; i++) {
		if (command->outline.bytes[i] != SHELL_GAP) {
			buffer_putc(&text, command->outline.bytes[i]);
		} else {
			buffer_puts(&text, value);
			value += strlen(value) + 1;
		}
	}

	const int result = report_simulated(dtp, "run", &text);

	buffer_free(&text);
	return result;
}

static int quote_and_run(dtrace_hdl_t *dtp, struct command *command)
{
	struct error error;

	/* What the command prints must come after what the script has printed. */
	if (output_sync(dtp) < 0)
		return -1;
	if (shell_script(&command->script, &command->outline, buffer_text(&command->values),
			 &error) == 0)
		return dtp->run.is_simulated ? report_command(dtp, command)
					     : run_shell(dtp, command);
	if (error.code == ENOMEM)
		return handle_fail_code(dtp, EDT_NOMEM);
	return report_action_failure(dtp, "couldn't run system(): %s", error.message);
}

int act_system(dtrace_hdl_t *dtp, const struct print_format *format, struct arguments *arguments)
{
	struct command command = { 0 };
	const int result =
		compose(dtp, &command, format, arguments) < 0 ? -1 : quote_and_run(dtp, &command);

	buffer_free(&command.outline);
	buffer_free(&command.values);
	buffer_free(&command.script);
	return result;
}
