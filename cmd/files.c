/* A file is replaced by writing a new one beside it and renaming that. */
#include "cmd/files.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_regular_file(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

bool read_first_line(const char *path, char *line, int size)
{
	FILE *file = is_regular_file(path) ? fopen(path, "re") : NULL;
	const bool has_line = file && fgets(line, size, file);

	if (file)
		fclose(file);
	return has_line;
}

bool are_same_file(const char *one, const char *other)
{
	struct stat a;
	struct stat b;

	return stat(one, &a) == 0 && stat(other, &b) == 0 && S_ISREG(a.st_mode) &&
	       a.st_dev == b.st_dev && a.st_ino == b.st_ino;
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

static int write_file(const char *path, const char *mode, const void *bytes, size_t size)
{
	FILE *file = fopen(path, mode);

	if (!file)
		return -1;

	const bool is_whole = fwrite(bytes, 1, size, file) == size;

	return fclose(file) == 0 && is_whole ? 0 : -1;
}

static int write_and_rename(const char *path, const void *bytes, size_t size)
{
	struct stat old;
	char *temporary;

	if (asprintf(&temporary, "%s.%d.tmp", path, (int)getpid()) < 0)
		return -1;

	const bool failed = write_file(temporary, "wxe", bytes, size) < 0 ||
			    (stat(path, &old) == 0 && chmod(temporary, old.st_mode) < 0) ||
			    rename(temporary, path) < 0;
	const int cause = errno;

	if (failed && cause != EEXIST)
		unlink(temporary);
	free(temporary);
	errno = cause;
	return failed ? -1 : 0;
}

int replace_file(const char *path, const void *bytes, size_t size)
{
	/* Past the limit on file size, the write is to fail so that we can tidy up. */
	signal(SIGXFSZ, SIG_IGN);
	/* A device or a pipe must be written to, not replaced. */
	if (access(path, F_OK) == 0 && !is_regular_file(path))
		return write_file(path, "we", bytes, size);

	/* So must what a symbolic link leads to. */
	char *real = realpath(path, NULL);
	const int result = write_and_rename(real ? real : path, bytes, size);

	free(real);
	return result;
}
