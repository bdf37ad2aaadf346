/* The growable byte buffer. */
#include "base/buffer.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { FIRST_CAPACITY = 128, READ_SIZE = 16 * 1024 };

bool buffer_grow(struct buffer *buffer, size_t extra)
{
	if (buffer->failed)
		return false;
	if (extra < buffer->capacity - buffer->size)
		return true;

	const size_t capacity =
		max_u64(max_u64(buffer->capacity * 2, FIRST_CAPACITY), buffer->size + extra + 1);
	char *bytes = extra < SIZE_MAX / 4 ? realloc(buffer->bytes, capacity) : NULL;

	if (!bytes) {
		buffer->failed = true;
		return false;
	}
	buffer->bytes = bytes;
	buffer->capacity = capacity;
	return true;
}

void buffer_append(struct buffer *buffer, const void *bytes, size_t size)
{
	void *room = buffer_extend(buffer, size);

	if (room && size > 0)
		memcpy(room, bytes, size);
}

void buffer_puts(struct buffer *buffer, const char *text)
{
	buffer_append(buffer, text, strlen(text));
}

void buffer_repeat(struct buffer *buffer, char byte, size_t count)
{
	void *room = buffer_extend(buffer, count);

	if (room)
		memset(room, byte, count);
}

void buffer_vprintf(struct buffer *buffer, const char *format, va_list arguments)
{
	va_list first_try;

	if (!buffer_grow(buffer, 0))
		return;

	const size_t room = buffer->capacity - buffer->size;

	va_copy(first_try, arguments);
	const int length = vsnprintf(buffer->bytes + buffer->size, room, format, first_try);
	va_end(first_try);

	buffer->bytes[buffer->size + (length >= 0 && (size_t)length < room ? length : 0)] = '\0';
	buffer->failed |= length < 0;

	char *text = buffer_extend(buffer, (size_t)length);

	if (text && (size_t)length >= room)
		vsnprintf(text, (size_t)length + 1, format, arguments);
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	buffer_vprintf(buffer, format, arguments);
	va_end(arguments);
}

int buffer_read(struct buffer *buffer, FILE *stream, size_t limit)
{
	while (!feof(stream)) {
		const size_t start = buffer->size;
		char *room = buffer_extend(buffer, READ_SIZE);

		if (!room) {
			errno = ENOMEM;
			return -1;
		}
		buffer_truncate(buffer, start + fread(room, 1, READ_SIZE, stream));
		if (ferror(stream))
			return -1;
		if (buffer->size > limit) {
			errno = EFBIG;
			return -1;
		}
	}
	return 0;
}

const char *buffer_text(const struct buffer *buffer)
{
	return buffer->bytes ? buffer->bytes : "";
}

void buffer_truncate(struct buffer *buffer, size_t size)
{
	if (size < buffer->size) {
		buffer->size = size;
		buffer->bytes[size] = '\0';
	}
}

void buffer_free(struct buffer *buffer)
{
	free(buffer->bytes);
	*buffer = (struct buffer){ 0 };
}
