/* An arena: many small allocations that are freed in one call. A zeroed struct is ready to use. */
#ifndef BASE_ARENA_H
#define BASE_ARENA_H

#include <stdarg.h>
#include <stddef.h>

#include "base/macros.h"

struct arena_block;

struct arena {
	struct arena_block *newest;
	/* Optional. Called before a failed allocation returns NULL; it may choose not to return. */
	void (*exhausted)(void *context);
	void *context;
};

/* Memory is zeroed and aligned for any integer or pointer. All return NULL when it runs out. */
void *arena_alloc(struct arena *arena, size_t size);
void *arena_array(struct arena *arena, size_t count, size_t size);
void *arena_copy(struct arena *arena, const void *bytes, size_t size);
char *arena_strdup(struct arena *arena, const char *text);
char *arena_strndup(struct arena *arena, const char *text, size_t length);
char *arena_printf(struct arena *arena, const char *format, ...) PRINTF_LIKE(2, 3);

#define ARENA_NEW(arena, type) ((type *)arena_alloc(arena, sizeof(type)))

/* Frees everything. The arena may be used again. */
void arena_free(struct arena *arena);

#endif
