/* Matching one field of a probe description, which may be a shell glob or a name as it is shown. */
#ifndef BASE_GLOB_H
#define BASE_GLOB_H

#include <stdbool.h>
#include <stddef.h>

/* Whether it has wildcards. Those in (*T) and [abi:tag], for example, belong to a name. */
bool glob_has_wildcards(const char *pattern);
/* Whether it ends as glob_shorten ends a name. */
bool glob_is_shortened(const char *pattern);
/* A name matches itself and its shortened form, whatever characters it has. */
bool glob_matches(const char *pattern, const char *name);
/* Copies a name. One that is too long ends in "..." and a hash of the whole. */
void glob_shorten(char *field, size_t size, const char *name);
/* Copies a pattern. One that is too long gives way to one that matches at least the same names. */
void glob_fit(char *field, size_t size, const char *pattern);

#endif
