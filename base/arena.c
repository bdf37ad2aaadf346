/* The arena allocator: a chain of blocks, each filled from the front. */
#include "base/arena.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Blocks double between these sizes, so small arenas stay small and large ones waste little. */
enum { FIRST_BLOCK_SIZE = 2048, LARGEST_BLOCK_SIZE = 64 * 1024 };

struct arena_block {
	struct arena_block *older;
	size_t size;
	size_t used;
	uint64_t bytes[];
};

static void *fail(const struct arena *arena)
{
	if (arena->exhausted)
		arena->exhausted(arena->context);
	return NULL;
}

static struct arena_block *add_block(struct arena *arena, size_t needed)
{
	struct arena_block *current = arena->newest;
	const size_t usual =
		current ? min_u64(current->size * 2, LARGEST_BLOCK_SIZE) : FIRST_BLOCK_SIZE;
	const size_t size = needed > usual / 2 ? needed : usual;
	struct arena_block *block = calloc(1, sizeof(*block) + size);

	if (!block)
		return NULL;
	block->size = size;
	/* A block that one request fills goes behind the current one, which still has room. */
	struct arena_block **link = current && size == needed ? &current->older : &arena->newest;

	block->older = *link;
	*link = block;
	return block;
}

void *arena_alloc(struct arena *arena, size_t size)
{
	struct arena_block *block = arena->newest;

	if (size > SIZE_MAX / 4)
		return fail(arena);
	size = align_up(size, sizeof(uint64_t));
	if (!block || block->size - block->used < size)
		block = add_block(arena, size);
	if (!block)
		return fail(arena);
	block->used += size;
	return (char *)block->bytes + block->used - size;
}

void *arena_array(struct arena *arena, size_t count, size_t size)
{
	size_t total;

	return __builtin_mul_overflow(count, size, &total) ? fail(arena)
							   : arena_alloc(arena, total);
}

void *arena_copy(struct arena *arena, const void *bytes, size_t size)
{
	void *copy = arena_alloc(arena, size);

	if (copy && size > 0)
		memcpy(copy, bytes, size);
	return copy;
}

char *arena_strdup(struct arena *arena, const char *text)
{
	return arena_copy(arena, text, strlen(text) + 1);
}

char *arena_strndup(struct arena *arena, const char *text, size_t length)
{
	char *copy = arena_alloc(arena, length + 1);

	if (copy && length > 0)
		memcpy(copy, text, length);
	return copy;
}

PRINTF_LIKE(2, 0)
static char *arena_vprintf(struct arena *arena, const char *format, va_list arguments)
{
	va_list measured;

	va_copy(measured, arguments);
	const int length = vsnprintf(NULL, 0, format, measured);
	va_end(measured);

	char *text = length < 0 ? fail(arena) : arena_alloc(arena, (size_t)length + 1);

	if (text)
		vsnprintf(text, (size_t)length + 1, format, arguments);
	return text;
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	char *text = arena_vprintf(arena, format, arguments);
	va_end(arguments);
	return text;
}

void arena_free(struct arena *arena)
{
	while (arena->newest) {
		struct arena_block *block = arena->newest;

		arena->newest = block->older;
		free(block);
	}
}
