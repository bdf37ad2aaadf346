/* Runs a source through the system's C preprocessor. */
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/prefix.h"
#include "libdtrace/compile/compiler.h"
#include "parser/source.h"

static const char *const standard_arguments[] = {
	"-D__SUNW_D=1",
	"-D__SUNW_D_64",
	/* Headers test for these, but they must not replace a part of a name, as in ld-linux. */
	"-Ulinux",
	"-Dlinux=linux",
	"-Uunix",
	"-Dunix=unix",
	"-Ui386",
};

/*
 * The C library makes macros of these built-in names of D. In the script they pass through the
 * preprocessor with a prefix, which is then taken off.
 */
#define SHIELD "__SUNW_D_own_"
static const char *const shielded[] = { "errno", "basename", "strchr", "strrchr", "strstr" };

static size_t word_length(const char *text)
{
	size_t length = 0;

	while (isalnum((unsigned char)text[length]) || text[length] == '_')
		length++;
	return length;
}

static bool is_shielded(const char *word, size_t length)
{
	for (size_t i = 0; i < COUNT_OF(shielded); i++) {
		if (strlen(shielded[i]) == length && has_prefix(word, shielded[i]))
			return !has_prefix(word + length, ".h");
	}
	return false;
}

static bool is_include(const char *line)
{
	line += strspn(line, " \t");
	return *line == '#' && has_prefix(line + 1 + strspn(line + 1, " \t"), "include");
}

static void shield_names(struct buffer *out, const char *text)
{
	for (bool starts_line = true; *text != '\0';) {
		const size_t word = word_length(text);
		const size_t length =
			starts_line && is_include(text) ? strcspn(text, "\n") : max_u64(word, 1);

		if (is_shielded(text, word))
			buffer_puts(out, SHIELD);
		buffer_append(out, text, length);
		starts_line = *text == '\n';
		text += length;
	}
}

/* Replaces each occurrence with a text that is no longer. */
static void replace_all(struct buffer *buffer, const char *old, const char *shorter)
{
	const char *rest = buffer->bytes, *end = rest + buffer->size;
	char *out = buffer->bytes;

	for (const char *found; (found = memmem(rest, (size_t)(end - rest), old, strlen(old)));) {
		memmove(out, rest, (size_t)(found - rest));
		out = mempcpy(out + (found - rest), shorter, strlen(shorter));
		rest = found + strlen(old);
	}
	memmove(out, rest, (size_t)(end - rest));
	buffer_truncate(buffer, (size_t)(out - buffer->bytes + (end - rest)));
}

/* gcc's preprocessor writes a name's letters beyond ASCII as \U and eight digits. */
static void restore_utf8(struct buffer *text)
{
	enum { DIGITS = 8, LENGTH = DIGITS + 2, PAYLOAD_BITS = 6 };
	const char *end = text->bytes + text->size;
	char *out = text->bytes;

	for (const char *in = buffer_text(text); in < end;) {
		char digits[DIGITS + 1] = "";

		if (in[0] == '\\' && in[1] == 'U' && strspn(in + 2, "0123456789abcdef") >= DIGITS)
			memcpy(digits, in + 2, DIGITS);

		const unsigned long code = digits[0] ? strtoul(digits, NULL, 16) : 0;
		const int tail = code >= 0x10000 ? 3 : code >= 0x800 ? 2 : 1;

		if (code < 0x80 || code > 0x10ffff) {
			if (in[0] == '\\' && in[1] == '\\')
				*out++ = *in++;
			*out++ = *in++;
			continue;
		}
		*out++ = (char)(0xff80 >> tail | code >> PAYLOAD_BITS * tail);
		for (int i = tail; i-- > 0;)
			*out++ = (char)(0x80 | (code >> PAYLOAD_BITS * i & 0x3f));
		in += LENGTH;
	}
	buffer_truncate(text, (size_t)(out - text->bytes));
}

/* A script's own headers are not shielded, so there errno comes out as glibc and musl spell it. */
static void restore_names(struct buffer *text)
{
	if (text->size == 0 || text->size > SOURCE_SIZE_MAX)
		return;
	restore_utf8(text);
	replace_all(text, SHIELD, "");
	replace_all(text, "(*__errno_location ())", "errno");
	replace_all(text, "(*__errno_location())", "errno");
}

static int fail_with_errno(const struct compiler *compiler, int code, int cause)
{
	return handle_fail(compiler->dtp, code, "%s: %s: %s", dtrace_errmsg(NULL, code),
			   compiler->cpp_path, strerror(cause));
}

/* A file in memory that holds the source, less any "#!" line, which is no directive to cpp. */
static int open_input(const struct buffer *source)
{
	const char *text =
		buffer_text(source) + source_mark_length(buffer_text(source), source->size);
	struct buffer prepared = { 0 };

	if (strncmp(text + strspn(text, " \t"), "#!", 2) == 0)
		text += strcspn(text, "\n");
	shield_names(&prepared, text);

	int input = prepared.failed ? -1 : memfd_create("script.d", MFD_CLOEXEC);

	if (input >= 0 &&
	    pwrite(input, buffer_text(&prepared), prepared.size, 0) != (ssize_t)prepared.size) {
		close(input);
		input = -1;
	}
	buffer_free(&prepared);
	return input;
}

static char **build_arguments(const struct compiler *compiler, struct arena *arena)
{
	const size_t given = compiler->cpp_arguments.count;
	const char **argv =
		arena_array(arena, COUNT_OF(standard_arguments) + given + 3, sizeof(char *));
	const char *version =
		arena_printf(arena, "-D__SUNW_D_VERSION=0x%08x", compiler->settings.version);

	if (!argv || !version)
		return NULL;
	argv[0] = compiler->cpp_path;
	argv[1] = version;
	memcpy(argv + 2, standard_arguments, sizeof(standard_arguments));
	for (size_t i = 0; i < given; i++)
		argv[2 + COUNT_OF(standard_arguments) + i] = compiler->cpp_arguments.items[i];
	return (char **)argv;
}

/* Returns 0 or an errno value. */
static int spawn(const struct compiler *compiler, int input, int output, pid_t *pid)
{
	struct arena arena = { 0 };
	char **argv = build_arguments(compiler, &arena);
	posix_spawn_file_actions_t actions;
	int code = argv ? posix_spawn_file_actions_init(&actions) : ENOMEM;

	if (code == 0) {
		code = posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
		if (code == 0)
			code = posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
		if (code == 0)
			code = posix_spawnp(pid, argv[0], &actions, NULL, argv, environ);
		posix_spawn_file_actions_destroy(&actions);
	}
	arena_free(&arena);
	return code;
}

static int spawn_failure(int cause)
{
	if (cause == ENOENT)
		return EDT_CPPENT;
	if (cause == ENOMEM)
		return EDT_NOMEM;
	return cause == EAGAIN ? EDT_CPPFORK : EDT_CPPEXEC;
}

/* A caller that reaps or ignores every child leaves no status. The output must then speak. */
static bool succeeded(pid_t pid)
{
	int status = 0;

	while (waitpid(pid, &status, 0) < 0 && errno == EINTR)
		;
	return status == 0;
}

/* Closes output, so that a preprocessor with more to say than we will read comes to an end. */
static int collect(const struct compiler *compiler, pid_t pid, int output, struct buffer *result)
{
	FILE *stream = fdopen(output, "r");
	const int cause = stream && buffer_read(result, stream, SOURCE_SIZE_MAX) == 0 ? 0 : errno;

	if (stream)
		fclose(stream);
	else
		close(output);

	const bool ran_well = succeeded(pid);

	/* The parser is the one to say that a source is too large. */
	if (cause == EFBIG)
		return 0;
	if (cause != 0)
		return fail_with_errno(compiler, cause == ENOMEM ? EDT_NOMEM : EDT_FIO, cause);
	return ran_well ? 0 : handle_fail_code(compiler->dtp, EDT_CPPERR);
}

static int run(const struct compiler *compiler, int input, struct buffer *result)
{
	int ends[2];
	pid_t pid;

	if (pipe2(ends, O_CLOEXEC) < 0)
		return fail_with_errno(compiler, EDT_CPPFORK, errno);

	const int cause = spawn(compiler, input, ends[1], &pid);

	close(ends[1]);
	if (cause == 0)
		return collect(compiler, pid, ends[0], result);
	close(ends[0]);
	return fail_with_errno(compiler, spawn_failure(cause), cause);
}

int preprocess(struct compiler *compiler, struct buffer *source)
{
	/* The parser has a better message than cpp for what is not text. */
	if (strlen(buffer_text(source)) != source->size || source->size > SOURCE_SIZE_MAX)
		return 0;

	const int input = open_input(source);

	if (input < 0)
		return fail_with_errno(compiler, errno == ENOMEM ? EDT_NOMEM : EDT_CPPFORK, errno);
	buffer_truncate(source, 0);

	const int status = run(compiler, input, source);

	close(input);
	restore_names(source);
	return status;
}
