/* Replacing a file whole. This needs nothing else, and the command links its own copy. */
#ifndef BASE_REPLACE_H
#define BASE_REPLACE_H

#include <stdbool.h>
#include <stddef.h>

bool is_regular_file(const char *path);
bool are_same_file(const char *one, const char *other);
/* A failure leaves the old file as it was. Returns -1 and sets errno on failure. */
int replace_file(const char *path, const void *bytes, size_t size);

#endif
