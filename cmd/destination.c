/* Opens and closes the output: standard output, a file to append to, or a picture to replace. */
#include "cmd/destination.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/replace.h"
#include "cmd/hints.h"

static bool traces(const struct session *session)
{
	return session->arguments->mode != MODE_LIST && session->arguments->mode != MODE_EMIT_DOF &&
	       session->arguments->mode != MODE_HEADER && session->arguments->mode != MODE_OBJECT;
}

enum status destination_reserve(struct session *session)
{
	if (session->out || session->arguments->output_path || !traces(session))
		return STATUS_SUCCESS;

	const int file = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);

	session->out = file < 0 ? NULL : fdopen(file, "w");
	if (!session->out || dup2(STDERR_FILENO, STDOUT_FILENO) < 0)
		return fail_with_errno("failed to write output");
	return STATUS_SUCCESS;
}

/* Asked first, so that a long run is not spent on a picture with nowhere to go. */
static bool may_replace(const char *path)
{
	struct stat status;

	if (stat(path, &status) == 0 && !S_ISREG(status.st_mode)) {
		errno = EISDIR;
		return !S_ISDIR(status.st_mode) && access(path, W_OK) == 0;
	}

	char *real = realpath(path, NULL);
	char *copy = real ? real : strdup(path);
	const bool may = copy && (!real || access(real, W_OK) == 0) &&
			 access(dirname(copy), W_OK | X_OK) == 0;

	free(copy);
	return may;
}

/* Two SVG documents in a file are not one, so a flame graph is kept until it is whole. */
static FILE *open_file(struct session *session, const char *path)
{
	if (!traces(session) || strcmp(dtrace_output_format(session->dtp), "flamegraph") != 0)
		return fopen(path, "ae");
	return may_replace(path) ? open_memstream(&session->picture, &session->picture_size) : NULL;
}

enum status destination_open(struct session *session)
{
	enum { BUFFER_SIZE = 64 * 1024 };
	const char *path = session->arguments->output_path;

	if (!session->out && !path && traces(session) && !prints_text(session->dtp)) {
		if (starts_command(session->arguments))
			complain("the format was set too late to keep the command's output out of "
				 "it: "
				 "use -x oformat or -o");
		if (destination_reserve(session) != STATUS_SUCCESS)
			return STATUS_FAILURE;
	}
	if (!session->out)
		session->out = path ? open_file(session, path) : stdout;
	if (!session->out)
		return fail_with_errno("failed to open output file '%s'", path);
	if (path && traces(session) && prints_text(session->dtp))
		warn_of_text_in_picture(path);
	session->is_terminal = isatty(fileno(session->out));

	/* A write() for every 4 KB would be a good part of the cost of a busy trace. */
	if (!session->is_terminal && fileno(session->out) >= 0 &&
	    (session->out_buffer = malloc(BUFFER_SIZE)))
		setvbuf(session->out, session->out_buffer, _IOFBF, BUFFER_SIZE);
	return STATUS_SUCCESS;
}

int destination_close(struct session *session, int status)
{
	const char *path = session->arguments->output_path;

	if (!session->out)
		return status;

	const bool failed_earlier = ferror(session->out);

	errno = session->write_error ? session->write_error : EIO;
	if ((fclose(session->out) != 0 || failed_earlier) && status != STATUS_FAILURE)
		status = fail_with_errno("failed to write output");
	if (session->picture_size > 0 && status != STATUS_FAILURE &&
	    replace_file(path, session->picture, session->picture_size) < 0)
		status = fail_with_errno("failed to write %s", path);
	free(session->picture);
	free(session->out_buffer);
	return status;
}
