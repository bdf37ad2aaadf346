/*
 * A hash table from byte strings to pointers. A zeroed table is empty and lives on the heap; set
 * arena first to keep it there. Keys are borrowed, and must outlive their entries.
 */
#ifndef BASE_TABLE_H
#define BASE_TABLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/arena.h"

struct table_entry {
	const void *key; /* NULL in a free entry */
	void *value;
	uint32_t key_size;
	uint32_t hash;
};

struct table {
	struct arena *arena;
	struct table_entry *entries;
	size_t capacity;
	size_t count;
};

/* The value stored under key, or NULL. */
void *table_get(const struct table *table, const void *key, size_t key_size);
/* Starts to bring the place of a key into the processor's cache, ahead of a lookup. */
void table_prefetch(const struct table *table, const void *key, size_t key_size);
/* Adds or replaces an entry. False when memory runs out. */
bool table_put(struct table *table, const void *key, size_t key_size, void *value);
/* Returns the value that was removed, or NULL. */
void *table_remove(struct table *table, const void *key, size_t key_size);

void *table_get_name(const struct table *table, const char *name);
bool table_put_name(struct table *table, const char *name, void *value);

/* Visits entries in no useful order: start with *cursor at 0, and stop at NULL. */
const struct table_entry *table_next(const struct table *table, size_t *cursor);
void table_free(struct table *table);

uint32_t hash_bytes(const void *start, size_t size);

#endif
