/* The extent of a probe description in a script, and of a quoted field within it. */
#ifndef BASE_DESCRIPTION_H
#define BASE_DESCRIPTION_H

#include <stdbool.h>
#include <stddef.h>

/*
 * Of the description that the text starts with; plain, if it makes none that is longer than that.
 * ends_in_name says that its last field is the probe's name, as it is for -n and -s.
 */
size_t description_length(const char *text, size_t size, size_t plain, bool ends_in_name);
/* Of the quoted field that the text starts with, its quotes included; or 0. */
size_t quoted_length(const char *text, size_t size);

#endif
