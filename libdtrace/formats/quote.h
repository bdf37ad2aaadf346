/*
 * Any bytes as valid UTF-8 that means nothing to a format's syntax. A byte that cannot stand
 * becomes a backslash and three octal digits. So does a backslash that would read as the start of
 * such an escape, and no other, so different strings stay different.
 */
#ifndef LIBDTRACE_FORMATS_QUOTE_H
#define LIBDTRACE_FORMATS_QUOTE_H

#include "base/buffer.h"

/* With its quotes. */
void quote_as_json(struct buffer *out, const char *text, size_t length);
/* One frame of a folded stack. The result is also made of characters that XML allows. */
void quote_as_frame(struct buffer *out, const char *text, size_t length);
/* For what quote_as_frame() gave. */
void quote_as_xml(struct buffer *out, const char *text, size_t length);

#endif
