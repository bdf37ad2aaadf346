/* The linker sends the program's allocations through these. SCARCE in the Makefile lists them. */
#include "tests/support/scarcity.h"

#include <dirent.h>
#include <errno.h>
#include <stdbool.h>
#include <stdio.h>

int allocation_countdown;

static bool must_fail(void)
{
	if (allocation_countdown <= 0 || --allocation_countdown > 0)
		return false;
	errno = ENOMEM;
	return true;
}

#define WRAP(type, name, failure, parameters, ...)                                                 \
	type __real_##name parameters;                                                             \
	type __wrap_##name parameters;                                                             \
	type __wrap_##name parameters                                                              \
	{                                                                                          \
		return must_fail() ? (failure) : __real_##name(__VA_ARGS__);                       \
	}

typedef int entry_filter(const struct dirent *entry);
typedef int entry_order(const struct dirent **first, const struct dirent **second);

WRAP(void *, malloc, NULL, (size_t size), size)
WRAP(void *, calloc, NULL, (size_t count, size_t size), count, size)
WRAP(void *, realloc, NULL, (void *memory, size_t size), memory, size)
WRAP(void *, reallocarray, NULL, (void *memory, size_t count, size_t size), memory, count, size)
WRAP(char *, strdup, NULL, (const char *text), text)
WRAP(char *, strndup, NULL, (const char *text, size_t size), text, size)
WRAP(FILE *, fopen, NULL, (const char *path, const char *mode), path, mode)
WRAP(FILE *, fdopen, NULL, (int descriptor, const char *mode), descriptor, mode)
WRAP(int, scandir, -1,
     (const char *path, struct dirent ***entries, entry_filter *filter, entry_order *order), path,
     entries, filter, order)
