/* Writing a file so that a failure leaves the old one as it was. */
#ifndef CMD_FILES_H
#define CMD_FILES_H

#include <stdbool.h>
#include <stddef.h>

bool is_regular_file(const char *path);
/* Returns -1 and sets errno on failure. */
int replace_file(const char *path, const void *bytes, size_t size);

#endif
