/* The arena, the vector and the hash table. */
#include <string.h>

#include "base/table.h"
#include "base/vector.h"
#include "tests/support/suite.h"

START_TEST(arena_memory_is_zeroed_aligned_and_apart)
{
	enum { COUNT = 200 };
	struct arena arena = { 0 };
	unsigned char *pieces[COUNT];

	/* Sizes from a byte to more than a block */
	for (size_t i = 1; i < COUNT; i++) {
		const size_t size = i * i * 2 - 1;

		pieces[i] = arena_alloc(&arena, size);
		ck_assert((uintptr_t)pieces[i] % 8 == 0 && !pieces[i][0] && !pieces[i][size - 1]);
		memset(pieces[i], (int)i, size);
	}
	for (size_t i = 1; i < COUNT; i++)
		ck_assert(pieces[i][0] == i && pieces[i][i * i * 2 - 2] == i);
	arena_free(&arena);
	ck_assert_str_eq(arena_printf(&arena, "%s-%d", "again", 2), "again-2");
	ck_assert_str_eq(arena_strndup(&arena, "abcdef", 3), "abc");
	arena_free(&arena);
}

static void count_failure(void *count)
{
	++*(int *)count;
}

START_TEST(arena_refuses_sizes_that_overflow)
{
	int failures = 0;
	struct arena arena = { .exhausted = count_failure, .context = &failures };

	ck_assert_ptr_null(arena_alloc(&arena, SIZE_MAX));
	ck_assert_ptr_null(arena_array(&arena, SIZE_MAX / 2 + 2, 2));
	ck_assert_int_eq(failures, 2);
}

START_TEST(vectors_keep_their_items_as_they_grow)
{
	struct arena arena = { 0 };
	VECTOR(int) on_heap = { 0 };
	VECTOR(int) in_arena = { 0 };
	int expected = 0;

	for (int i = 0; i < 1000; i++)
		ck_assert(vector_push(&on_heap, i));
	VECTOR_EACH (item, &on_heap)
		ck_assert(arena_push(&arena, &in_arena, *item));
	ck_assert(!arena_reserve(&arena, &in_arena, SIZE_MAX));
	VECTOR_EACH (item, &in_arena)
		ck_assert_int_eq(*item, expected++);
	ck_assert_int_eq(expected, 1000);
	vector_free(&on_heap);
	arena_free(&arena);
}

START_TEST(table_finds_what_removal_leaves)
{
	enum { COUNT = 3000 };
	static int keys[COUNT];
	struct table table = { 0 };
	size_t visited = 0;

	for (int i = 0; i < COUNT; i++) {
		keys[i] = i;
		ck_assert(table_put(&table, &keys[i], sizeof(int), &keys[i]));
	}
	for (int i = 0; i < COUNT; i += 3)
		ck_assert_ptr_eq(table_remove(&table, &i, sizeof(i)), &keys[i]);
	for (int i = 0; i < COUNT; i++)
		ck_assert_ptr_eq(table_get(&table, &i, sizeof(i)), i % 3 ? &keys[i] : NULL);
	for (size_t cursor = 0; table_next(&table, &cursor);)
		visited++;
	ck_assert(visited == 2000 && table.count == 2000);
	table_free(&table);
}

START_TEST(table_replaces_an_entry)
{
	struct arena arena = { 0 };
	struct table table = { .arena = &arena };
	int values[2];

	ck_assert_ptr_null(table_get_name(&table, "key"));
	ck_assert_ptr_null(table_remove(&table, "key", 3));
	ck_assert(table_put_name(&table, "key", &values[0]));
	ck_assert(table_put_name(&table, "key", &values[1]));
	ck_assert_ptr_eq(table_get_name(&table, "key"), &values[1]);
	ck_assert_ptr_null(table_get_name(&table, "ke"));
	ck_assert_uint_eq(table.count, 1);
	arena_free(&arena);
}

void add_tests(TCase *tests)
{
	tcase_add_test(tests, arena_memory_is_zeroed_aligned_and_apart);
	tcase_add_test(tests, arena_refuses_sizes_that_overflow);
	tcase_add_test(tests, vectors_keep_their_items_as_they_grow);
	tcase_add_test(tests, table_finds_what_removal_leaves);
	tcase_add_test(tests, table_replaces_an_entry);
}
