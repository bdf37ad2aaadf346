/* A value stays text in each place of a shell command, as real shells read it. */
#include <errno.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "libdtrace/consume/shell.h"
#include "tests/support/suite.h"

/* It closes every kind of quote, expands, splits, globs, and ends each document below. */
#define VALUE "a  '\"$(echo 1)`echo 2`\\ $HOME * ; echo 3 #\nEOF\nDTRACE_END_OF_DOCUMENT\nz"

/* '~' marks a gap. */
static const struct {
	const char *outline;
	const char *output;
} commands[] = {
	{ "printf '[%s]' ~", "[" VALUE "]" },
	{ "printf '[%s]' x~y ~", "[x" VALUE "y][" VALUE "]" },
	{ "printf '[%s]' '$x ~ \"'", "[$x " VALUE " \"]" },
	{ "printf '[%s]' \"' ~\"", "[' " VALUE "]" },
	{ "printf '[%s]' \"$(printf '<%s>' ~ '~')\" ~", "[<" VALUE "><" VALUE ">][" VALUE "]" },
	{ "printf '[%s]' \"`printf '<%s>' ~`\" ~", "[<" VALUE ">][" VALUE "]" },
	{ "printf '[%s]' \\' ~", "['][" VALUE "]" },
	{ "printf '[%s]' \\~ \"$~\"", "[\\" VALUE "][$" VALUE "]" },
	{ "printf '[%s]' ${unset_name:-~}", "[" VALUE "]" },
	{ "# it's ~\nprintf '[%s]' ~", "[" VALUE "]" },
	{ "show() { printf '[%s]' \"$1\" ~; }; show $#", "[0][" VALUE "]" },
	{ "printf '[%s]' $((1 << (2))) ~", "[4][" VALUE "]" },
	{ "case x in x) printf '[%s]' ~;; esac", "[" VALUE "]" },
	{ "cat <<EOF\n'~' $((1+1))\nEOF\nprintf '[%s]' ~", "'" VALUE "' 2\n[" VALUE "]" },
	{ "cat <<'EOF'\n$x `y` \\ ~\nEOF\nprintf '[%s]' ~", "$x `y` \\ " VALUE "\n[" VALUE "]" },
	{ "cat <<-\\EOF; cat <<B\n\t$~\n\tEOF\n\"~\nB\n", "$" VALUE "\n\"" VALUE "\n" },
};

static int write_script(struct buffer *script, const char *marked, const char *values,
			struct error *error)
{
	struct buffer outline = { 0 };

	for (; *marked; marked++)
		buffer_putc(&outline, (char)(*marked == '~' ? SHELL_GAP : *marked));

	const int result = shell_script(script, &outline, values, error);

	buffer_free(&outline);
	return result;
}

static void expect_output(const char *shell, const char *script, const char *value,
			  const char *expected)
{
	FILE *file = tmpfile();
	struct buffer output = { 0 };
	int status;

	ck_assert_ptr_nonnull(file);

	const pid_t pid = fork();

	if (pid == 0) {
		dup2(fileno(file), STDOUT_FILENO);
		execlp(shell, shell, "-c", script, "sh", value, value, value, (char *)NULL);
		_exit(1);
	}
	ck_assert_int_eq(waitpid(pid, &status, 0), pid);
	rewind(file);
	buffer_read(&output, file, BUFSIZ);
	ck_assert_str_eq(buffer_text(&output), expected);
	ck_assert_int_eq(status, 0);
	buffer_free(&output);
	fclose(file);
}

START_TEST(value_stays_text)
{
	struct buffer script = { 0 };
	struct error error;

	ck_assert_int_eq(
		write_script(&script, commands[_i].outline, VALUE "\0" VALUE "\0" VALUE, &error),
		0);
	expect_output("sh", buffer_text(&script), VALUE, commands[_i].output);
	expect_output("bash", buffer_text(&script), VALUE, commands[_i].output);
	buffer_free(&script);
}
END_TEST

START_TEST(arithmetic_takes_only_numbers)
{
	struct buffer script = { 0 };
	struct error error;

	ck_assert_int_eq(write_script(&script, "echo $(((1) + ~))", "-43", &error), 0);
	expect_output("sh", buffer_text(&script), "-43", "-42\n");
	ck_assert_int_eq(write_script(&script, "echo $(((1) + ~))", "a[$(echo 1)]", &error), -1);
	ck_assert_int_eq(error.code, EINVAL);
	ck_assert_int_eq(write_script(&script, "cat <<~\n", "EOF", &error), -1);
	buffer_free(&script);
}
END_TEST

START_TEST(command_without_gaps_is_untouched)
{
	struct buffer script = { 0 };
	struct error error;

	ck_assert_int_eq(write_script(&script, "cat <<'X'\n$1\nX", "", &error), 0);
	ck_assert_str_eq(buffer_text(&script), "cat <<'X'\n$1\nX");
	buffer_free(&script);
}
END_TEST

void add_tests(TCase *tests)
{
	ADD_ROWS(tests, value_stays_text, commands);
	tcase_add_test(tests, arithmetic_takes_only_numbers);
	tcase_add_test(tests, command_without_gaps_is_untouched);
}
