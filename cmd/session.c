/* Turns the command line into a handle with options, processes and compiled programs. */
#include "cmd/session.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cmd/build.h"
#include "cmd/destination.h"
#include "cmd/files.h"
#include "cmd/hints.h"
#include "cmd/messages.h"
#include "cmd/words.h"

static const char *const option_of_flag[UCHAR_MAX] = {
	['b'] = "bufsize",     ['D'] = "define", ['F'] = "flowindent", ['H'] = "cpphdrs",
	['I'] = "incdir",      ['L'] = "libdir", ['q'] = "quiet",      ['U'] = "undef",
	['w'] = "destructive", ['X'] = "stdc",
};

static enum status set_named_option(dtrace_hdl_t *dtp, const char *setting)
{
	char *name = strndup(setting, strcspn(setting, "="));
	const char *equals = strchr(setting, '=');
	enum status status = STATUS_SUCCESS;

	if (!name)
		return fail_with_errno("failed to set -x %s", setting);
	if (dtrace_setopt(dtp, name, equals ? equals + 1 : NULL) < 0) {
		status = fail_with_handle(dtp, "failed to set -x %s", name);
		hint_at_option(dtp, name);
	}
	free(name);
	return status;
}

static enum status set_option(dtrace_hdl_t *dtp, const struct flag *flag)
{
	if (flag->letter == 'x')
		return set_named_option(dtp, flag->value);
	if (dtrace_setopt(dtp, option_of_flag[flag->letter], flag->value) == 0)
		return STATUS_SUCCESS;
	return fail_with_handle(dtp, "failed to set -%c%s%s", flag->letter, flag->value ? " " : "",
				flag->value ? flag->value : "");
}

static struct ps_prochandle *report_if_missing(dtrace_hdl_t *dtp, struct ps_prochandle *process)
{
	if (!process)
		complain("%s", dtrace_errmsg(dtp, dtrace_errno(dtp)));
	return process;
}

static struct ps_prochandle *start_process(dtrace_hdl_t *dtp, const char *command)
{
	const char *problem;
	char **words = split_words(command, &problem);
	struct ps_prochandle *process = NULL;

	if (!words || !words[0])
		complain("failed to execute '%s': %s", command,
			 words ? "the command is empty" : problem);
	else if ((process = report_if_missing(dtp, dtrace_proc_create(dtp, words[0], words))))
		warn_of_shell_syntax(command);
	else
		hint_at_missing_command(words[0]);
	free(words);
	return process;
}

static struct ps_prochandle *grab_process(dtrace_hdl_t *dtp, const char *text)
{
	char *end;
	const long pid = strtol(text, &end, 10);

	if (end == text || *end != '\0' || pid <= 0 || pid > INT_MAX) {
		complain("invalid pid: %s", text);
		return NULL;
	}
	return report_if_missing(dtp, dtrace_proc_grab(dtp, (pid_t)pid, 0));
}

/*
 * A listing reports the descriptions that match nothing as it comes to them. Only after the last
 * program is it known whether any uses an operand.
 */
static unsigned int compile_flags(const struct arguments *arguments, const struct flag *program)
{
	const bool is_last = program == &arguments->programs.items[arguments->programs.count - 1];

	return arguments->compile_flags | (arguments->mode == MODE_LIST ? DTRACE_C_ZDEFS : 0) |
	       (is_last ? 0 : DTRACE_C_ARGREF);
}

static dtrace_prog_t *compile_script(const struct session *session, const struct flag *flag)
{
	const struct arguments *arguments = session->arguments;
	char *path = flag->value;
	FILE *file = strcmp(path, "-") == 0 ? stdin : fopen(path, "re");

	if (!file) {
		fail_with_errno("failed to open %s", path);
		hint_at_missing_script(path);
		return NULL;
	}
	/* A test gives the same output from any folder. */
	arguments->macros[0] = arguments->mode == MODE_TEST ? basename(path) : path;

	dtrace_prog_t *program = dtrace_program_fcompile(
		session->dtp, file, compile_flags(arguments, flag),
		arguments->mode == MODE_OBJECT ? 1 : arguments->macro_count, arguments->macros);

	if (!program) {
		fail_with_handle(session->dtp, "failed to compile script %s", path);
		hint_at_operands(session->dtp, arguments);
	}
	if (file != stdin)
		fclose(file);
	return program;
}

static dtrace_prog_t *compile_clause(const struct session *session, const struct flag *flag)
{
	static const dtrace_probespec_t last_fields[UCHAR_MAX] = {
		['P'] = DTRACE_PROBESPEC_PROVIDER, ['m'] = DTRACE_PROBESPEC_MOD,
		['f'] = DTRACE_PROBESPEC_FUNC,	   ['n'] = DTRACE_PROBESPEC_NAME,
		['i'] = DTRACE_PROBESPEC_NAME,
	};
	const struct arguments *arguments = session->arguments;

	arguments->macros[0] = arguments->words[0];

	dtrace_prog_t *program =
		dtrace_program_strcompile(session->dtp, flag->value, last_fields[flag->letter],
					  compile_flags(arguments, flag) | DTRACE_C_PSPEC,
					  arguments->macro_count, arguments->macros);

	if (!program) {
		fail_with_handle(session->dtp, "invalid probe specifier %s", flag->value);
		hint_at_operands(session->dtp, arguments);
		hint_at_clause(flag->value);
	}
	return program;
}

/* A pipe can be read only once, so it is not looked at. */
static bool mentions_format(const struct flag *program)
{
	if (program->letter != 's')
		return strstr(program->value, "oformat");

	size_t size;
	char *text = is_regular_file(program->value) ? read_file(program->value, &size) : NULL;
	const bool mentions = text && memmem(text, size, "oformat", strlen("oformat"));

	free(text);
	return mentions;
}

/* Only the options that it sets matter. Its errors are reported when it is compiled in earnest. */
static void rehearse(dtrace_hdl_t *dtp, const struct arguments *arguments, const struct flag *flag)
{
	const unsigned int flags =
		(arguments->compile_flags & DTRACE_C_CPP) | DTRACE_C_ZDEFS | DTRACE_C_ARGREF;
	FILE *file = flag->letter == 's' ? fopen(flag->value, "re") : NULL;

	arguments->macros[0] = arguments->words[0];
	if (flag->letter != 's')
		dtrace_program_strcompile(dtp, flag->value, DTRACE_PROBESPEC_NAME, flags,
					  arguments->macro_count, arguments->macros);
	if (!file)
		return;
	dtrace_program_fcompile(dtp, file, flags, arguments->macro_count, arguments->macros);
	fclose(file);
}

static dtrace_hdl_t *open_for_rehearsal(const struct flags *options)
{
	int error;
	dtrace_hdl_t *dtp = dtrace_open(DTRACE_VERSION, DTRACE_O_NODEV, &error);

	for (size_t i = 0; dtp && i < options->count; i++) {
		const struct flag *flag = &options->items[i];

		if (strchr("DIU", flag->letter))
			dtrace_setopt(dtp, option_of_flag[flag->letter], flag->value);
	}
	return dtp;
}

/* A command gets its standard output before the programs are compiled, as they need its pid. */
static bool pragma_chooses_format(const struct arguments *arguments)
{
	dtrace_hdl_t *dtp = NULL;

	for (size_t i = 0; i < arguments->programs.count && !arguments->image_path; i++) {
		const struct flag *program = &arguments->programs.items[i];

		if (mentions_format(program) &&
		    (dtp || (dtp = open_for_rehearsal(&arguments->options))))
			rehearse(dtp, arguments, program);
	}
	if (!dtp)
		return false;

	const bool chooses = !prints_text(dtp);

	dtrace_close(dtp);
	return chooses;
}

static enum status reserve_output(struct session *session)
{
	const struct arguments *arguments = session->arguments;

	if (!starts_command(arguments) || arguments->output_path ||
	    (prints_text(session->dtp) && !pragma_chooses_format(arguments)))
		return STATUS_SUCCESS;
	return destination_reserve(session);
}

static enum status take_processes(struct session *session)
{
	const struct flags *flags = &session->arguments->processes;

	for (size_t i = 0; i < flags->count; i++) {
		const struct flag *flag = &flags->items[i];

		session->processes[i] = flag->letter == 'c'
						? start_process(session->dtp, flag->value)
						: grab_process(session->dtp, flag->value);
		if (!session->processes[i])
			return STATUS_FAILURE;
	}
	return STATUS_SUCCESS;
}

static enum status compile_programs(struct session *session)
{
	const struct flags *flags = &session->arguments->programs;

	for (size_t i = 0; i < flags->count && !session->arguments->image_path; i++) {
		const struct flag *flag = &flags->items[i];

		session->programs[i] = flag->letter == 's' ? compile_script(session, flag)
							   : compile_clause(session, flag);
		if (!session->programs[i])
			return STATUS_FAILURE;
	}
	return STATUS_SUCCESS;
}

static enum status load_image(struct session *session, const char *path)
{
	const bool is_lenient = session->arguments->compile_flags & DTRACE_C_ZDEFS;
	size_t size;
	void *image = strcmp(path, "-") == 0 ? read_stream(stdin, &size) : read_file(path, &size);

	if (!image)
		return fail_with_errno("failed to read %s", path);
	session->programs[0] = dtrace_dof_load(session->dtp, image, size);
	free(image);
	if (!session->programs[0] || (is_lenient && dtrace_setopt(session->dtp, "zdefs", NULL) < 0))
		return fail_with_handle(session->dtp, "failed to load %s", path);
	return STATUS_SUCCESS;
}

static enum status choose_events(const struct session *session)
{
	const struct arguments *arguments = session->arguments;
	dtrace_hdl_t *dtp = session->dtp;

	if ((arguments->events_path || arguments->mode == MODE_TEST) &&
	    dtrace_simulate(dtp, arguments->events_path) < 0)
		return fail_with_handle(dtp, "failed to read events");
	if (arguments->recording_path && dtrace_record(dtp, arguments->recording_path) < 0)
		return fail_with_handle(dtp, "failed to record");
	return STATUS_SUCCESS;
}

static enum status open_handle(struct session *session)
{
	const struct flags *options = &session->arguments->options;
	const char *image_path = session->arguments->image_path;
	int error;

	session->dtp = dtrace_open(DTRACE_VERSION,
				   builds_probes(session->arguments) ? DTRACE_O_NODEV : 0, &error);
	if (!session->dtp) {
		complain("failed to initialize dtrace: %s", dtrace_errmsg(NULL, error));
		return STATUS_FAILURE;
	}
	if (dtrace_setopt(session->dtp, "bufsize", "4m") < 0 ||
	    dtrace_setopt(session->dtp, "aggsize", "4m") < 0)
		return fail_with_handle(session->dtp, "failed to initialize dtrace");
	if (choose_events(session) != STATUS_SUCCESS)
		return STATUS_FAILURE;
	/* An image holds every option, defaults too, so the command line's must come after it. */
	if (image_path && load_image(session, image_path) != STATUS_SUCCESS)
		return STATUS_FAILURE;
	for (size_t i = 0; i < options->count; i++) {
		if (set_option(session->dtp, &options->items[i]) != STATUS_SUCCESS)
			return STATUS_FAILURE;
	}
	return builds_probes(session->arguments) ? prepare_to_build(session) : STATUS_SUCCESS;
}

static enum status session_open(struct session *session)
{
	const struct arguments *arguments = session->arguments;

	session->processes = calloc(arguments->processes.count + 1, sizeof(struct ps_prochandle *));
	session->programs = calloc(arguments->programs.count + 1, sizeof(dtrace_prog_t *));
	if (!session->processes || !session->programs)
		return fail_with_errno("failed to initialize dtrace");
	if (open_handle(session) != STATUS_SUCCESS || reserve_output(session) != STATUS_SUCCESS ||
	    take_processes(session) != STATUS_SUCCESS ||
	    compile_programs(session) != STATUS_SUCCESS)
		return STATUS_FAILURE;
	return builds_probes(arguments) ? STATUS_SUCCESS : destination_open(session);
}

int session_run(const struct arguments *arguments, int (*job)(struct session *session))
{
	struct session session = { .arguments = arguments };
	const int status =
		session_open(&session) == STATUS_SUCCESS ? job(&session) : STATUS_FAILURE;

	if (session.dtp)
		dtrace_close(session.dtp);
	free(session.processes);
	free(session.programs);
	return destination_close(&session, status);
}
