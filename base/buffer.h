/*
 * A growable run of bytes or text, always followed by a NUL. A zeroed buffer is empty. It
 * remembers running out of memory, so a caller appends freely and checks failed once at the end.
 */
#ifndef BASE_BUFFER_H
#define BASE_BUFFER_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

#include "base/macros.h"

struct buffer {
	char *bytes;
	size_t size;
	size_t capacity;
	bool failed;
};

/* For the functions below. False once the buffer has failed. */
bool buffer_grow(struct buffer *buffer, size_t extra);

/* Adds size bytes for the caller to fill. NULL once the buffer has failed. */
static inline void *buffer_extend(struct buffer *buffer, size_t size)
{
	if ((buffer->failed || size >= buffer->capacity - buffer->size) &&
	    !buffer_grow(buffer, size))
		return NULL;

	char *room = buffer->bytes + buffer->size;

	buffer->size += size;
	room[size] = '\0';
	return room;
}

static inline void buffer_putc(struct buffer *buffer, char byte)
{
	char *room = buffer_extend(buffer, 1);

	if (room)
		*room = byte;
}

void buffer_append(struct buffer *buffer, const void *bytes, size_t size);
void buffer_puts(struct buffer *buffer, const char *text);
void buffer_repeat(struct buffer *buffer, char byte, size_t count);
void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2, 3);
void buffer_vprintf(struct buffer *buffer, const char *format, va_list arguments) PRINTF_LIKE(2, 0);
/* Appends the rest of a stream. Returns -1 and sets errno, to EFBIG past limit bytes in all. */
int buffer_read(struct buffer *buffer, FILE *stream, size_t limit);

/* Never NULL. */
const char *buffer_text(const struct buffer *buffer);
void buffer_truncate(struct buffer *buffer, size_t size);
void buffer_free(struct buffer *buffer);

#endif
