/* Reading and replacing whole files. */
#ifndef CMD_FILES_H
#define CMD_FILES_H

#include <stdbool.h>
#include <stdio.h>

/* False for a pipe, whose line would then be lost to the next reader. */
bool read_first_line(const char *path, char *line, int size);
bool are_same_file(const char *one, const char *other);
/* The bytes and a NUL, which the caller frees; or NULL with errno set, to EFBIG past 256 MiB. */
void *read_file(const char *path, size_t *size);
void *read_stream(FILE *file, size_t *size);
/* A failure leaves the old file as it was. Returns -1 and sets errno on failure. */
int replace_file(const char *path, const void *bytes, size_t size);

#endif
