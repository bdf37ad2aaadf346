/* The hash table: open addressing with linear probing, at most three quarters full. */
#include "base/table.h"

#include <stdlib.h>
#include <string.h>

enum { FIRST_CAPACITY = 8 };

static uint64_t mix(uint64_t hash, uint64_t word)
{
	hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
	return hash ^ (hash >> 32);
}

uint32_t hash_bytes(const void *start, size_t size)
{
	const unsigned char *bytes = start;
	uint64_t hash = size;
	uint64_t word;

	for (; size >= sizeof(word); bytes += sizeof(word), size -= sizeof(word)) {
		memcpy(&word, bytes, sizeof(word));
		hash = mix(hash, word);
	}
	word = 0;
	memcpy(&word, bytes, size);
	return (uint32_t)mix(mix(hash, word), 0);
}

/* The entry that holds key, or the free one where it belongs. */
static struct table_entry *probe(const struct table *table, const void *key, size_t key_size,
				 uint32_t hash)
{
	const size_t mask = table->capacity - 1;

	for (size_t i = hash & mask;; i = (i + 1) & mask) {
		struct table_entry *entry = &table->entries[i];

		if (!entry->key || (entry->hash == hash && entry->key_size == key_size &&
				    memcmp(entry->key, key, key_size) == 0))
			return entry;
	}
}

static bool grow(struct table *table)
{
	struct table old = *table;
	const size_t capacity = old.capacity ? old.capacity * 2 : FIRST_CAPACITY;
	struct table_entry *entries = old.arena ? arena_array(old.arena, capacity, sizeof(*entries))
						: calloc(capacity, sizeof(*entries));
	size_t cursor = 0;

	if (!entries)
		return false;
	table->entries = entries;
	table->capacity = capacity;
	for (const struct table_entry *entry; (entry = table_next(&old, &cursor));)
		*probe(table, entry->key, entry->key_size, entry->hash) = *entry;
	table_free(&old);
	return true;
}

void *table_get(const struct table *table, const void *key, size_t key_size)
{
	return table->count ? probe(table, key, key_size, hash_bytes(key, key_size))->value : NULL;
}

void table_prefetch(const struct table *table, const void *key, size_t key_size)
{
	if (table->count == 0)
		return;

	const size_t home = hash_bytes(key, key_size);

	/* A search often runs on into the next cache line. */
	__builtin_prefetch(&table->entries[home & (table->capacity - 1)]);
	__builtin_prefetch(&table->entries[(home + 2) & (table->capacity - 1)]);
}

bool table_put(struct table *table, const void *key, size_t key_size, void *value)
{
	if (table->count >= table->capacity / 4 * 3 && !grow(table))
		return false;

	const uint32_t hash = hash_bytes(key, key_size);
	struct table_entry *entry = probe(table, key, key_size, hash);

	table->count += !entry->key;
	*entry = (struct table_entry){ key, value, (uint32_t)key_size, hash };
	return true;
}

void *table_remove(struct table *table, const void *key, size_t key_size)
{
	if (table->count == 0)
		return NULL;

	const size_t mask = table->capacity - 1;
	struct table_entry *entry = probe(table, key, key_size, hash_bytes(key, key_size));
	size_t hole = (size_t)(entry - table->entries);
	void *value = entry->value;

	if (!entry->key)
		return NULL;
	/* Pull back each later entry whose probe sequence would otherwise end at the hole. */
	for (size_t i = (hole + 1) & mask; table->entries[i].key; i = (i + 1) & mask) {
		if (((i - table->entries[i].hash) & mask) >= ((i - hole) & mask)) {
			table->entries[hole] = table->entries[i];
			hole = i;
		}
	}
	table->entries[hole] = (struct table_entry){ 0 };
	table->count--;
	return value;
}

void *table_get_name(const struct table *table, const char *name)
{
	return table_get(table, name, strlen(name));
}

bool table_put_name(struct table *table, const char *name, void *value)
{
	return table_put(table, name, strlen(name), value);
}

const struct table_entry *table_next(const struct table *table, size_t *cursor)
{
	while (*cursor < table->capacity) {
		const struct table_entry *entry = &table->entries[(*cursor)++];

		if (entry->key)
			return entry;
	}
	return NULL;
}

void table_free(struct table *table)
{
	if (!table->arena)
		free(table->entries);
	*table = (struct table){ .arena = table->arena };
}
