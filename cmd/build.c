/* Writes the header or the object for a program's static probes. */
#include "cmd/build.h"

#include <ftw.h>
#include <limits.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cmd/files.h"
#include "cmd/messages.h"

/* The preprocessor reads a copy of the file, so it must be told where the file's neighbours are. */
static int search_beside(dtrace_hdl_t *dtp, const char *script)
{
	char folder[PATH_MAX];

	snprintf(folder, sizeof(folder), "%.*s", (int)(basename(script) - script), script);
	return folder[0] ? dtrace_setopt(dtp, "incdir", folder) : 0;
}

enum status prepare_to_build(const struct session *session)
{
	const struct arguments *arguments = session->arguments;
	dtrace_hdl_t *dtp = session->dtp;
	bool failed = dtrace_setopt(dtp, "buildprobes", NULL) < 0 ||
		      (arguments->bits && dtrace_setopt(dtp, "linkbits", arguments->bits) < 0);

	for (size_t i = 0; i < arguments->programs.count && !failed; i++)
		failed = search_beside(dtp, arguments->programs.items[i].value) < 0;
	return failed ? fail_with_handle(dtp, "failed to initialize dtrace") : STATUS_SUCCESS;
}

static enum status write_header(const struct session *session, const char *path)
{
	enum status status = STATUS_SUCCESS;
	char *text = NULL;
	size_t size = 0;
	FILE *stream = open_memstream(&text, &size);

	if (!stream)
		return fail_with_errno("failed to write %s", path);
	if (dtrace_program_header(session->dtp, stream, path) < 0)
		status = fail_with_handle(session->dtp, "failed to create header file %s", path);
	else if (replace_file(path, text, size) < 0)
		status = fail_with_errno("failed to write %s", path);
	fclose(stream);
	free(text);
	return status;
}

static enum status link_objects(const struct session *session, const char *path, int count,
				char *const *objects)
{
	if (dtrace_program_link(session->dtp, session->programs[0], DTRACE_D_PROBES, path, count,
				objects) == 0)
		return STATUS_SUCCESS;
	return fail_with_handle(session->dtp, "failed to link script %s",
				session->arguments->programs.items[0].value);
}

/* The shell splits the two variables into words, and runs nothing that they hold but CC itself. */
static bool compile_nothing(char *object)
{
	char *const words[] = {
		"sh", "-fc",
		"exec ${CC:-cc} $CFLAGS -w -fno-lto -c -x c /dev/null -o \"$0\" >/dev/null 2>&1",
		object, NULL
	};
	int status = -1;
	pid_t pid;

	if (posix_spawn(&pid, "/bin/sh", NULL, NULL, words, environ) == 0)
		waitpid(pid, &status, 0);
	return status == 0 && access(object, R_OK) == 0;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
	(void)status, (void)kind, (void)place;
	return remove(path);
}

/* With no object to go by, a cross build shows its machine only through CC and CFLAGS. */
static enum status link_for_compiler(const struct session *session, const char *path)
{
	const char *temporary = getenv("TMPDIR");
	char folder[PATH_MAX];
	char object[PATH_MAX + sizeof("/empty.o")];

	snprintf(folder, sizeof(folder), "%s/dtrace.XXXXXX", temporary ? temporary : P_tmpdir);
	if (!mkdtemp(folder))
		return fail_with_errno("failed to make the folder %s", folder);
	snprintf(object, sizeof(object), "%s/empty.o", folder);

	const enum status status =
		link_objects(session, path, compile_nothing(object) ? 1 : 0, (char *[]){ object });

	nftw(folder, remove_entry, 2, FTW_DEPTH | FTW_PHYS);
	return status;
}

static enum status write_object(const struct session *session, const char *path)
{
	const struct arguments *arguments = session->arguments;

	if (arguments->macro_count == 1 && !arguments->bits && (getenv("CC") || getenv("CFLAGS")))
		return link_for_compiler(session, path);
	return link_objects(session, path, arguments->macro_count - 1, arguments->macros + 1);
}

int build_probes(struct session *session)
{
	const struct arguments *arguments = session->arguments;
	const bool is_header = arguments->mode == MODE_HEADER;
	const char *script = basename(arguments->programs.items[0].value);
	const char *dot = strrchr(script, '.');
	char usual[NAME_MAX + sizeof(".h")];
	const char *path = arguments->output_path ? arguments->output_path : usual;

	snprintf(usual, sizeof(usual), "%.*s.%c", (int)(dot ? dot - script : NAME_MAX), script,
		 is_header ? 'h' : 'o');
	if (would_replace_script(arguments, path))
		return usage_error("the file to be written is one of the scripts");
	if (arguments->compile_only)
		return STATUS_SUCCESS;
	return (int)(is_header ? write_header : write_object)(session, path);
}
