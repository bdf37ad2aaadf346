/* Prints the account of a run. */
#include "cmd/account.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "cmd/messages.h"

void account_hold(struct held_lines *lines, const char *line)
{
	const size_t size = strlen(line) + 1;
	char *text = realloc(lines->text, lines->size + size);

	if (!text) {
		complain("%s", line);
		return;
	}
	if (lines->told == lines->size)
		lines->deadline = read_clock(CLOCK_MONOTONIC) + NANOSECONDS_PER_SECOND;
	memcpy(text + lines->size, line, size);
	lines->text = text;
	lines->size += size;
}

static void print_rest(struct held_lines *lines)
{
	for (; lines->told < lines->size; lines->told += strlen(lines->text + lines->told) + 1)
		complain("%s", lines->text + lines->told);
}

void account_warn(struct held_lines *lines)
{
	if (lines->told < lines->size && read_clock(CLOCK_MONOTONIC) >= lines->deadline)
		print_rest(lines);
}

void account_give(struct held_lines *lines)
{
	if (isatty(STDERR_FILENO))
		lines->told = 0;
	print_rest(lines);
	free(lines->text);
	*lines = (struct held_lines){ 0 };
}
