/* Blanks separate words; single quotes, double quotes and backslashes protect them. */
#include "cmd/words.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

static bool escapes(const char *text, char quote)
{
	if (text[0] != '\\' || text[1] == '\0' || quote == '\'')
		return false;
	return quote != '"' || strchr("\"\\$`\n", text[1]);
}

/* Copies one word to *out, and returns its end; NULL if a quote is never closed. */
static const char *copy_word(const char *text, char **out)
{
	char quote = '\0';

	for (; *text != '\0' && (quote || !isspace((unsigned char)*text)); text++) {
		if (escapes(text, quote)) {
			if (*++text != '\n')
				*(*out)++ = *text;
		} else if (*text == quote) {
			quote = '\0';
		} else if (!quote && (*text == '\'' || *text == '"')) {
			quote = *text;
		} else {
			*(*out)++ = *text;
		}
	}
	*(*out)++ = '\0';
	return quote ? NULL : text;
}

static const char *skip_blanks(const char *text)
{
	while (isspace((unsigned char)text[0]) || (text[0] == '\\' && text[1] == '\n'))
		text++;
	return text;
}

char **split_words(const char *command, const char **problem)
{
	const size_t length = strlen(command);
	const size_t most = length / 2 + 2;
	char **words = calloc(1, most * sizeof(char *) + length + 1);

	*problem = "out of memory";
	if (!words)
		return NULL;

	char *out = (char *)(words + most);

	for (char **word = words; *(command = skip_blanks(command)) != '\0'; word++) {
		*word = out;
		command = copy_word(command, &out);
		if (!command) {
			*problem = "a quote is never closed";
			free(words);
			return NULL;
		}
	}
	return words;
}

const char *find_shell_operator(const char *command)
{
	static const char *const operators[] = { "|", "&&", "<", ">", "2>" };
	char *scratch = malloc(strlen(command) + 1);
	const char *found = NULL;

	while (scratch && !found && command && *(command = skip_blanks(command)) != '\0') {
		char *out = scratch;

		for (size_t i = 0; i < sizeof(operators) / sizeof(operators[0]); i++) {
			if (strncmp(command, operators[i], strlen(operators[i])) == 0)
				found = command;
		}
		command = copy_word(command, &out);
	}
	free(scratch);
	return found;
}
