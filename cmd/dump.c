/* Describes the DOF in a file. That needs no handle, so only the option oformat has an effect. */
#include "cmd/dump.h"

#include <dtrace/dof.h>
#include <stdlib.h>
#include <string.h>

#include "cmd/messages.h"

static enum status choose_format(const struct flags *options, dtrace_dof_format_t *format)
{
	static const char name[] = "oformat";

	for (size_t i = 0; i < options->count; i++) {
		const char *setting = options->items[i].value;

		if (options->items[i].letter != 'x' || strcspn(setting, "=") != strlen(name) ||
		    strncmp(setting, name, strlen(name)) != 0)
			continue;
		if (strcmp(setting + strlen(name), "=json") == 0)
			*format = DTRACE_DOF_JSON;
		else if (strcmp(setting + strlen(name), "=text") == 0)
			*format = DTRACE_DOF_TEXT;
		else
			return usage_error("--dump-dof takes -x oformat=text or -x oformat=json");
	}
	return STATUS_SUCCESS;
}

/* Says why if it returns NULL. */
static char *describe(const char *path, dtrace_dof_format_t format)
{
	FILE *stream = strcmp(path, "-") == 0 ? stdin : fopen(path, "re");
	dtrace_dof_error_t error;

	if (!stream) {
		fail_with_errno("failed to open %s", path);
		return NULL;
	}

	dtrace_dof_file_t *file = dtrace_dof_fextract(stream, &error);
	char *text = file ? dtrace_dof_describe(file, format, &error) : NULL;

	if (!text)
		complain("failed to dump %s: %s", path, error.message);
	dtrace_dof_file_free(file);
	if (stream != stdin)
		fclose(stream);
	return text;
}

static enum status print(const char *text, const char *path)
{
	FILE *out = path ? fopen(path, "ae") : stdout;

	if (!out)
		return fail_with_errno("failed to open output file '%s'", path);

	const bool is_whole = fputs(text, out) >= 0;

	if ((path ? fclose(out) : fflush(out)) != 0 || !is_whole)
		return fail_with_errno("failed to write output");
	return STATUS_SUCCESS;
}

enum status dump_dof(const struct arguments *arguments)
{
	dtrace_dof_format_t format = DTRACE_DOF_TEXT;

	if (arguments->programs.count || arguments->processes.count || arguments->macro_count > 1)
		return usage_error("--dump-dof takes one file, and no script or process");
	if (choose_format(&arguments->options, &format) != STATUS_SUCCESS)
		return STATUS_USAGE;

	char *text = describe(arguments->dof_path, format);
	const enum status status = text ? print(text, arguments->output_path) : STATUS_FAILURE;

	free(text);
	return status;
}
