/* Ordering and searching arrays of structs by a 64-bit member, such as an address. */
#ifndef BASE_SORTED_H
#define BASE_SORTED_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

static inline int compare_u64(uint64_t a, uint64_t b)
{
	return (a > b) - (a < b);
}

static inline int compare_leading_u64(const void *left, const void *right)
{
	return compare_u64(*(const uint64_t *)left, *(const uint64_t *)right);
}

/* Sorts a vector whose elements begin with a uint64_t. */
#define vector_sort(vector)                                                                        \
	((vector)->count ? qsort((vector)->items, (vector)->count, sizeof(*(vector)->items),       \
				 compare_leading_u64)                                              \
			 : (void)0)

/* How many elements of a sorted array have a key, at key_offset, no greater than the one given. */
static inline size_t count_up_to(const void *items, size_t count, size_t item_size,
				 size_t key_offset, uint64_t key)
{
	size_t low = 0;

	while (low < count) {
		size_t middle = low + (count - low) / 2;
		uint64_t found;

		memcpy(&found, (const char *)items + middle * item_size + key_offset,
		       sizeof(found));
		if (found <= key)
			low = middle + 1;
		else
			count = middle;
	}
	return low;
}

/* The same, for a vector that vector_sort has ordered. */
#define vector_count_up_to(vector, key)                                                            \
	count_up_to((vector)->items, (vector)->count, sizeof(*(vector)->items), 0, key)

static inline bool sorted_has(const uint64_t *numbers, size_t count, uint64_t wanted)
{
	const size_t after = count_up_to(numbers, count, sizeof(*numbers), 0, wanted);

	return after > 0 && numbers[after - 1] == wanted;
}

/* For a sorted vector of plain uint64_t. */
#define vector_has(vector, wanted) sorted_has((vector)->items, (vector)->count, wanted)

#endif
