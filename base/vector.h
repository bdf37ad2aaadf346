/*
 * Growable arrays of any element type. A zeroed vector is empty. One vector lives either on the
 * heap (vector_*) or in an arena (arena_push), never both. The macros may evaluate the vector
 * more than once.
 */
#ifndef BASE_VECTOR_H
#define BASE_VECTOR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>

#include "base/arena.h"

#define VECTOR(type)                                                                               \
	struct {                                                                                   \
		type *items;                                                                       \
		size_t count;                                                                      \
		size_t capacity;                                                                   \
	}

/* These are false when memory runs out, and the vector is then unchanged. */
#define vector_reserve(vector, extra) arena_reserve(NULL, vector, extra)
#define vector_push(vector, ...) arena_push(NULL, vector, __VA_ARGS__)
#define arena_reserve(arena, vector, extra)                                                        \
	vector_make_room(arena, (vector), extra, sizeof(__typeof__(*(vector)->items)))
#define arena_push(arena, vector, ...)                                                             \
	__extension__({                                                                            \
		const __typeof__(*(vector)->items) pushed_item = (__VA_ARGS__);                    \
		const bool push_has_room = arena_reserve(arena, vector, 1);                        \
		if (push_has_room)                                                                 \
			(vector)->items[(vector)->count++] = pushed_item;                          \
		push_has_room;                                                                     \
	})

#define vector_free(vector)                                                                        \
	(free((vector)->items), (vector)->items = NULL, (vector)->count = (vector)->capacity = 0)

/* Points item at each element in turn. The body must not grow the vector. */
#define VECTOR_EACH(item, vector)                                                                  \
	for (__typeof__ (&*(vector)->items)(item) = (vector)->items;                               \
	     (item) && (item) < (vector)->items + (vector)->count; (item)++)

bool vector_make_room(struct arena *arena, void *vector, size_t extra, size_t item_size);

#endif
