/* Reading and replacing whole files. */
#ifndef CMD_FILES_H
#define CMD_FILES_H

#include <stdbool.h>
#include <stdio.h>

#include "base/replace.h"

/* False for a pipe, whose line would then be lost to the next reader. */
bool read_first_line(const char *path, char *line, int size);
/* The bytes and a NUL, which the caller frees; or NULL with errno set, to EFBIG past 256 MiB. */
void *read_file(const char *path, size_t *size);
void *read_stream(FILE *file, size_t *size);
/* Makes a closed pipe, or a limit on the size of files, an error from write() and no signal. */
void survive_failed_writes(void);

#endif
