/* Reads files for the command. */
#include "cmd/files.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

bool read_first_line(const char *path, char *line, int size)
{
	FILE *file = is_regular_file(path) ? fopen(path, "re") : NULL;
	const bool has_line = file && fgets(line, size, file);

	if (file)
		fclose(file);
	return has_line;
}

/* Returns 0 or an errno value. */
static int copy_stream(FILE *from, FILE *to)
{
	enum { FILE_SIZE_MAX = 256 << 20 };
	char block[BUFSIZ];
	size_t total = 0;

	for (size_t size; (size = fread(block, 1, sizeof(block), from)) > 0;) {
		total += size;
		if (total > FILE_SIZE_MAX)
			return EFBIG;
		if (fwrite(block, 1, size, to) < size)
			return ENOMEM;
	}
	return ferror(from) ? errno : 0;
}

void *read_stream(FILE *file, size_t *size)
{
	char *bytes = NULL;
	FILE *copy = open_memstream(&bytes, size);
	int cause = copy ? copy_stream(file, copy) : errno;

	if (copy && fclose(copy) != 0)
		cause = ENOMEM;
	if (cause == 0)
		return bytes;
	free(bytes);
	errno = cause;
	return NULL;
}

void *read_file(const char *path, size_t *size)
{
	FILE *file = fopen(path, "re");
	void *bytes = file ? read_stream(file, size) : NULL;
	const int cause = errno;

	if (file)
		fclose(file);
	errno = cause;
	return bytes;
}

static void do_nothing(int number)
{
	(void)number;
}

/* The signals are caught, not ignored, so that the commands which are run do not inherit that. */
void survive_failed_writes(void)
{
	static const int numbers[] = { SIGPIPE, SIGXFSZ };
	const struct sigaction action = { .sa_handler = do_nothing, .sa_flags = SA_RESTART };
	struct sigaction before;

	for (size_t i = 0; i < sizeof(numbers) / sizeof(numbers[0]); i++) {
		if (sigaction(numbers[i], NULL, &before) == 0 && before.sa_handler == SIG_DFL)
			sigaction(numbers[i], &action, NULL);
	}
}
