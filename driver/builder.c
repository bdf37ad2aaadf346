/* Space and strings in the image. */
#include "driver/builder.h"

#include <errno.h>
#include <string.h>

#include "base/glob.h"
#include "base/task_name.h"
#include "driver/runtime/segment.h"

void *builder_allocate(struct builder *builder, uint64_t size)
{
	struct image *image = builder->image;
	const uint64_t start = image->size;

	if (size > IMAGE_SIZE_MAX - start) {
		error_set(builder->error, E2BIG, "the program needs more than %zu MB",
			  IMAGE_SIZE_MAX >> 20);
		return NULL;
	}
	SHARED_STORE(image->size, align_up(start + size, sizeof(uint64_t)));
	return (char *)image + start;
}

uint32_t builder_string(struct builder *builder, const char *text)
{
	char *copy = table_get_name(&builder->strings, text);

	if (!copy) {
		const size_t size = strlen(text) + 1;

		copy = builder_allocate(builder, size);
		if (!copy)
			return 0;
		memcpy(copy, text, size);
		if (!table_put_name(&builder->strings, copy, copy)) {
			error_no_memory(builder->error);
			return 0;
		}
	}
	return builder_offset(builder, copy);
}

uint32_t builder_name(struct builder *builder, const char *name)
{
	const uint64_t size = (uint64_t)builder->options->values[DTRACEOPT_STRSIZE];

	/* A script that asks for strings shorter than illumos's names means to cut them. */
	if (size < DTRACE_FUNCNAMELEN || strlen(name) < size)
		return builder_string(builder, name);

	char *shortened = arena_alloc(&builder->arena, size);

	if (!shortened) {
		error_no_memory(builder->error);
		return 0;
	}
	glob_shorten(shortened, size, name);
	return builder_string(builder, shortened);
}

uint32_t builder_constant(struct builder *builder, const char *text)
{
	const uint32_t offset = builder_string(builder, text);
	const size_t length = strlen(text);

	if (!offset || length <= TASK_NAME_LENGTH || length >= PROGRAM_NAME_SIZE ||
	    table_get(&builder->cut_names, text, TASK_NAME_LENGTH))
		return offset;

	struct image_long_name *name = builder_allocate(builder, sizeof(*name));

	if (!name)
		return 0;
	*name = (struct image_long_name){ .text = offset, .next = builder->image->long_names };
	memcpy(name->cut, text, TASK_NAME_LENGTH);
	if (!table_put(&builder->cut_names, name->cut, TASK_NAME_LENGTH, name)) {
		error_no_memory(builder->error);
		return 0;
	}
	builder->image->long_names = builder_offset(builder, name);
	return offset;
}

void builder_free(struct builder *builder)
{
	table_free(&builder->cut_names);
	table_free(&builder->strings);
	table_free(&builder->variables);
	arena_free(&builder->arena);
}
