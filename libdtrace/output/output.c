/* Delivers text to the consumer's stream or buffered handler. */
#include "libdtrace/output/output.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/characters.h"
#include "libdtrace/handle.h"

static const struct renderer *const renderers[] = { &text_renderer, &json_renderer,
						    &folded_renderer, &flamegraph_renderer };

const struct renderer *renderer_find(const char *name)
{
	for (size_t i = 0; i < COUNT_OF(renderers); i++) {
		if (strcmp(renderers[i]->name, name) == 0)
			return renderers[i];
	}
	return NULL;
}

void renderer_names(char names[RENDERER_NAMES_SIZE])
{
	size_t length = 0;

	for (size_t i = 0; i < COUNT_OF(renderers) && length < RENDERER_NAMES_SIZE; i++)
		length += (size_t)snprintf(names + length, RENDERER_NAMES_SIZE - length, "%s%s",
					   i > 0 ? "|" : "", renderers[i]->name);
}

void output_begin(dtrace_hdl_t *dtp, FILE *stream, dtrace_probedata_t *firing)
{
	buffer_truncate(&dtp->output.text, 0);
	if (stream != dtp->output.stream)
		dtp->output.is_terminal = stream && isatty(fileno(stream));
	dtp->output.stream = stream;
	dtp->output.firing = firing;
}

static int fail_to_write(dtrace_hdl_t *dtp)
{
	return handle_fail(dtp, errno, "failed to write output: %s", strerror(errno));
}

static int pass_to_handler(dtrace_hdl_t *dtp, const dtrace_bufdata_t *data)
{
	if (!dtp->handlers.buffered)
		return handle_fail_code(dtp, EDT_NOBUFFERED);
	if (dtp->handlers.buffered(data, dtp->handlers.buffered_argument) == DTRACE_HANDLE_ABORT)
		return handle_fail_code(dtp, EDT_DIRABORT);
	return 0;
}

int output_flush(dtrace_hdl_t *dtp, const dtrace_recdesc_t *record,
		 const dtrace_aggdata_t *aggregate, uint32_t flags)
{
	struct output *output = &dtp->output;
	struct buffer *text = &output->text;
	int result = 0;

	if (text->failed) {
		buffer_free(text);
		return handle_fail_code(dtp, EDT_NOMEM);
	}

	/* A handler waits for the last piece of a row, so it gets that even with no text. */
	if (text->size == 0 && (output->stream || !(flags & DTRACE_BUFDATA_AGGLAST)))
		return 0;
	if (!output->stream)
		result = pass_to_handler(dtp, &(dtrace_bufdata_t){ dtp, buffer_text(text),
								   output->firing, record,
								   aggregate, flags });
	else if (fwrite(text->bytes, 1, text->size, output->stream) != text->size)
		result = fail_to_write(dtp);
	buffer_truncate(text, 0);
	return result;
}

int output_end(dtrace_hdl_t *dtp, int (*end)(dtrace_hdl_t *dtp))
{
	if (!end)
		return 0;
	return end(dtp) < 0 ? -1 : output_flush(dtp, NULL, NULL, 0);
}

void output_escape(struct output *output, size_t start)
{
	struct buffer *text = &output->text;
	struct buffer rest = { 0 };

	start += inert_length(buffer_text(text) + start, text->size - start);
	if (start == text->size)
		return;
	buffer_append(&rest, text->bytes + start, text->size - start);
	buffer_truncate(text, start);
	for (size_t at = 0; at < rest.size; at++) {
		const size_t run = inert_length(rest.bytes + at, rest.size - at);

		buffer_append(text, rest.bytes + at, run);
		at += run;
		if (at < rest.size)
			buffer_printf(text, "\\%03o", (uint8_t)rest.bytes[at]);
	}
	text->failed |= rest.failed;
	buffer_free(&rest);
}

const char *dtrace_output_format(dtrace_hdl_t *dtp)
{
	return dtp->settings.renderer->name;
}

int output_sync(dtrace_hdl_t *dtp)
{
	return dtp->output.stream && fflush(dtp->output.stream) == EOF ? fail_to_write(dtp) : 0;
}

/* A terminal or a pipe has nothing to truncate, and that is no error. */
int output_truncate(dtrace_hdl_t *dtp)
{
	FILE *stream = dtp->output.stream;

	if (output_sync(dtp) < 0)
		return -1;
	if (stream && ftruncate(fileno(stream), 0) == 0)
		fseeko(stream, 0, SEEK_SET);
	return 0;
}

/* Consumes file. The stream keeps its descriptor, so the consumer's own output follows it. */
static int replace_file(FILE *stream, int file)
{
	const int result = dup2(file, fileno(stream));
	const int error = errno;

	close(file);
	errno = error;
	return result < 0 ? -1 : 0;
}

int output_redirect(dtrace_hdl_t *dtp, const char *path)
{
	struct output *output = &dtp->output;

	if (!output->stream) {
		errno = EBADF;
		return -1;
	}
	if (!output->is_redirected)
		output->first_file = fcntl(fileno(output->stream), F_DUPFD_CLOEXEC, 0);
	if (output->first_file < 0)
		return -1;
	output->is_redirected = path != NULL;

	const int file = path ? open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666)
			      : output->first_file;

	if (file < 0 || replace_file(output->stream, file) < 0)
		return -1;
	output->is_terminal = isatty(fileno(output->stream));
	return 0;
}

void output_free(struct output *output)
{
	if (output->is_redirected)
		close(output->first_file);
	buffer_free(&output->text);
}
