/* Tests one script: runs it on the simulator in a child, as the command would, and judges that. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cmd/files.h"
#include "cmd/messages.h"
#include "cmd/session.h"
#include "cmd/tap.h"
#include "cmd/test.h"
#include "cmd/words.h"

enum { SIGNAL_STATUS_BASE = 128, NO_COMMAND = 127 };

static const char error_prefix[] = "err.";

struct test {
	const struct arguments *arguments;
	char *script;
	const char *tag; /* that it must fail with, up to the next '.'; or NULL */
	char *events_path;
	char *macros_path;
	char *expected_path;
	FILE *output;
	FILE *notes; /* its standard error, and then our own remarks */
};

struct text {
	char *bytes;
	size_t size;
};

static int note_idle_clause(const dtrace_probedesc_t *probe, unsigned int line, void *script)
{
	fprintf(stderr, "%s:%u: clause never fired: %s:%s:%s:%s\n", (const char *)script, line,
		probe->dtpd_provider, probe->dtpd_mod, probe->dtpd_func, probe->dtpd_name);
	return 0;
}

static int trace_and_note(struct session *session)
{
	const int status = trace(session);

	dtrace_idle_iter(session->dtp, note_idle_clause,
			 session->arguments->programs.items[0].value);
	/* The run's account has said what it lacked. */
	return status == STATUS_SUCCESS && dtrace_replay_has_gaps(session->dtp) ? STATUS_FAILURE
										: status;
}

/* Undoes what an editor or a checkout may have done: a byte-order mark, and CR before each LF. */
static void tidy(struct text *text)
{
	static const char mark[] = "\xef\xbb\xbf";
	size_t kept = 0;

	/* The bytes are followed by a NUL. */
	for (size_t i = strncmp(text->bytes, mark, strlen(mark)) == 0 ? strlen(mark) : 0;
	     i < text->size; i++) {
		if (text->bytes[i] != '\r' || text->bytes[i + 1] != '\n')
			text->bytes[kept++] = text->bytes[i];
	}
	text->size = kept;
	text->bytes[kept] = '\0';
}

/* A file that cannot be read, such as a broken link, is there all the same: it is an error. */
static bool is_there(const char *path)
{
	struct stat unused;

	return lstat(path, &unused) == 0 || errno != ENOENT;
}

/* The words of the file, to be freed; or NULL, after a message. */
static char **read_macros(const char *path)
{
	struct text text;
	const char *problem = "it holds a NUL byte; save it as UTF-8";
	char **words = NULL;

	text.bytes = read_file(path, &text.size);
	if (!text.bytes) {
		fail_with_errno("failed to read %s", path);
		return NULL;
	}
	tidy(&text);
	if (strlen(text.bytes) == text.size)
		words = split_words(text.bytes, &problem);
	if (!words)
		complain("failed to read %s: %s", path, problem);
	free(text.bytes);
	return words;
}

static int run_script(const struct test *test, char *const *macros)
{
	struct arguments arguments = { 0 };
	int status = arguments_read_script(&arguments, test->arguments, test->script, macros);

	arguments.events_path = is_there(test->events_path) ? test->events_path : NULL;
	arguments.compile_flags |= test->tag ? DTRACE_C_ETAGS : 0;
	if (status == STATUS_SUCCESS)
		status = session_run(&arguments, trace_and_note);
	arguments_free(&arguments);
	return status;
}

static int run_with_macros(const struct test *test)
{
	if (!is_there(test->macros_path))
		return run_script(test, (char *[]){ NULL });

	char **macros = read_macros(test->macros_path);
	const int status = macros ? run_script(test, macros) : STATUS_FAILURE;

	free(macros);
	return status;
}

/* The expected text comes through a descriptor too, since it has been tidied. */
static int run_diff(const struct test *test, FILE *expected)
{
	char path[sizeof("/dev/fd/2147483647")];

	snprintf(path, sizeof(path), "/dev/fd/%d", fileno(expected));
	dup2(fileno(test->output), STDIN_FILENO);
	execlp("diff", "diff", "-au", "-L", test->expected_path, "-L", "actual output", path, "-",
	       NULL);
	fail_with_errno("failed to run diff");
	return NO_COMMAND;
}

/* Returns 0 in the child, whose standard output goes to out. */
static pid_t start_child(const struct test *test, FILE *out)
{
	fflush(NULL);

	const pid_t pid = fork();

	if (pid == 0) {
		dup2(fileno(out), STDOUT_FILENO);
		dup2(fileno(test->notes), STDERR_FILENO);
	}
	return pid;
}

/* Its status as a shell gives it; -1 if there was no child. */
static int finish_child(const struct test *test, pid_t pid)
{
	int status;

	if (pid < 0 || waitpid(pid, &status, 0) < 0) {
		fprintf(test->notes, "failed to run a process: %s\n", strerror(errno));
		return -1;
	}
	fseek(test->notes, 0, SEEK_END);
	return WIFEXITED(status) ? WEXITSTATUS(status) : SIGNAL_STATUS_BASE + WTERMSIG(status);
}

static bool reports_tag(const struct test *test)
{
	const size_t length = strcspn(test->tag, ".");
	char *line = NULL;
	size_t size = 0;

	rewind(test->notes);

	const char *mark = getline(&line, &size, test->notes) > 0 ? strstr(line, ": [") : NULL;
	const char *tag = mark ? mark + strlen(": [") : NULL;
	const bool matches = tag && strncmp(tag, test->tag, length) == 0 && tag[length] == ']';

	free(line);
	fseek(test->notes, 0, SEEK_END);
	return matches;
}

static bool judge_error(const struct test *test, int status)
{
	if (status == STATUS_FAILURE && reports_tag(test))
		return true;
	fprintf(test->notes, "expected it to fail with [%.*s], but %s\n",
		(int)strcspn(test->tag, "."), test->tag,
		status == STATUS_SUCCESS ? "it succeeded" : "it failed otherwise");
	return false;
}

static bool are_equal(struct text a, struct text b)
{
	return a.size == b.size && memcmp(a.bytes, b.bytes, a.size) == 0;
}

static void note_difference(const struct test *test, struct text expected)
{
	FILE *copy = tmpfile();

	if (!copy || fwrite(expected.bytes, 1, expected.size, copy) < expected.size) {
		fprintf(test->notes, "the output differs, and there is no room to show how\n");
	} else {
		rewind(copy);
		rewind(test->output);

		const pid_t pid = start_child(test, test->notes);

		if (pid == 0)
			_exit(run_diff(test, copy));
		finish_child(test, pid);
	}
	if (copy)
		fclose(copy);
}

static bool update(const struct test *test, struct text actual)
{
	if (replace_file(test->expected_path, actual.bytes, actual.size) < 0) {
		fprintf(test->notes, "failed to write %s: %s\n", test->expected_path,
			strerror(errno));
		return false;
	}
	fprintf(test->notes, "updated %s\n", test->expected_path);
	return true;
}

static bool compare(const struct test *test, struct text actual)
{
	struct text expected;

	expected.bytes = read_file(test->expected_path, &expected.size);

	const int cause = errno;
	bool passed = expected.bytes && are_equal(expected, actual);

	if (expected.bytes && !passed) {
		tidy(&expected);
		passed = are_equal(expected, actual);
	}
	if (!passed && test->arguments->updates_tests)
		passed = update(test, actual);
	else if (!expected.bytes)
		fprintf(test->notes, "failed to read %s: %s%s\n", test->expected_path,
			strerror(cause), cause == ENOENT ? " (--update writes it)" : "");
	else if (!passed)
		note_difference(test, expected);
	free(expected.bytes);
	return passed;
}

static bool judge_output(const struct test *test, int status)
{
	struct text actual;

	if (status != STATUS_SUCCESS) {
		fprintf(test->notes, "it ended with status %d\n", status);
		return false;
	}
	rewind(test->output);
	actual.bytes = read_stream(test->output, &actual.size);
	if (!actual.bytes)
		fprintf(test->notes, "failed to read its output: %s\n", strerror(errno));

	const bool passed = actual.bytes && compare(test, actual);

	free(actual.bytes);
	return passed;
}

static bool run_and_judge(const struct test *test)
{
	const pid_t pid = start_child(test, test->output);

	if (pid == 0)
		_exit(run_with_macros(test));

	const int status = finish_child(test, pid);

	return test->tag ? judge_error(test, status) : judge_output(test, status);
}

/* NULL when memory runs out. */
static char *beside(const char *script, const char *suffix)
{
	char *path;

	return asprintf(&path, "%.*s%s", (int)(strlen(script) - strlen(".d")), script, suffix) < 0
		       ? NULL
		       : path;
}

/* The TAG of err.TAG.d or err.TAG.name.d. */
static const char *tag_of(const char *name)
{
	const size_t length = strlen(error_prefix);

	return strncmp(name, error_prefix, length) == 0 && strchr(name + length, '.')
		       ? name + length
		       : NULL;
}

bool run_test(const struct arguments *arguments, char *path, size_t number)
{
	const struct test test = {
		.arguments = arguments,
		.script = path,
		.tag = tag_of(basename(path)),
		.events_path = beside(path, ".events.jsonl"),
		.macros_path = beside(path, ".args"),
		.expected_path = beside(path, ".out"),
		.output = tmpfile(),
		.notes = tmpfile(),
	};
	const bool is_ready = test.events_path && test.macros_path && test.expected_path &&
			      test.output && test.notes;

	if (!is_ready)
		fail_with_errno("failed to set up the test of %s", path);

	const bool passed = is_ready && run_and_judge(&test);

	tap_result(passed, number, path);
	if (is_ready && !(passed && test.tag))
		tap_comments(test.notes);
	free(test.events_path);
	free(test.macros_path);
	free(test.expected_path);
	if (test.output)
		fclose(test.output);
	if (test.notes)
		fclose(test.notes);
	return passed;
}
