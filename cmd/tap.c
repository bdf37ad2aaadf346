/* Prints TAP on standard output. */
#include "cmd/tap.h"

#include <ctype.h>

static void put_visibly(int byte)
{
	if (iscntrl(byte) && byte != '\t')
		printf("\\%03o", (unsigned int)byte);
	else
		putchar(byte);
}

void tap_result(bool passed, size_t number, const char *name)
{
	printf("%s %zu - ", passed ? "ok" : "not ok", number);
	for (; *name != '\0'; name++) {
		if (*name == '#' || *name == '\\')
			putchar('\\');
		put_visibly((unsigned char)*name);
	}
	putchar('\n');
}

void tap_comments(FILE *file)
{
	int last = '\n';

	rewind(file);
	for (int byte; (byte = getc(file)) != EOF; last = byte) {
		if (last == '\n')
			fputs("# ", stdout);
		if (byte == '\n')
			putchar(byte);
		else
			put_visibly(byte);
	}
	if (last != '\n')
		putchar('\n');
}
