/* A file is replaced by writing a new one beside it and renaming that. */
#include "base/replace.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

bool is_regular_file(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

bool are_same_file(const char *one, const char *other)
{
	struct stat a;
	struct stat b;

	return stat(one, &a) == 0 && stat(other, &b) == 0 && S_ISREG(a.st_mode) &&
	       a.st_dev == b.st_dev && a.st_ino == b.st_ino;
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
	/* A device or a pipe must be written to, not replaced. */
	if (access(path, F_OK) == 0 && !is_regular_file(path))
		return write_file(path, "we", bytes, size);

	/* So must what a symbolic link leads to. */
	char *real = realpath(path, NULL);
	const int result = write_and_rename(real ? real : path, bytes, size);

	free(real);
	return result;
}
