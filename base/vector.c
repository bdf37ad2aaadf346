/* Growing a vector, whatever its element type. */
#include "base/vector.h"

#include <string.h>

enum { FIRST_CAPACITY = 4 };

bool vector_make_room(struct arena *arena, void *vector, size_t extra, size_t item_size)
{
	/* Copied in and out, because the caller's struct is a different type with this layout. */
	VECTOR(char) plain;

	memcpy(&plain, vector, sizeof(plain));
	if (extra <= plain.capacity - plain.count)
		return true;
	if (extra > SIZE_MAX / 4)
		return false;

	const size_t capacity =
		max_u64(max_u64(plain.capacity * 2, FIRST_CAPACITY), plain.count + extra);
	char *items = arena ? arena_array(arena, capacity, item_size)
			    : reallocarray(plain.items, capacity, item_size);

	if (!items)
		return false;
	if (arena && plain.count > 0)
		memcpy(items, plain.items, plain.count * item_size);
	plain.items = items;
	plain.capacity = capacity;
	memcpy(vector, &plain, sizeof(plain));
	return true;
}
