/*
 * Every simulated firing uses the tracer's slot, so records stay in order and threads have no
 * limit. What belongs to a thread or a CPU is moved out of the slot while it is another's turn.
 */
#include <string.h>

#include "driver/core.h"

struct saved {
	uint64_t owner;
	char bytes[];
};

/* Parts of the slot, which are saved one after another. */
struct parts {
	struct slot *slot;
	struct span spans[3];
};

static char *part(const struct parts *parts, size_t index)
{
	return SPAN_AT(parts->slot, char, parts->spans[index]);
}

static bool is_zero(const char *bytes, size_t size)
{
	return size == 0 || (bytes[0] == 0 && memcmp(bytes, bytes + 1, size - 1) == 0);
}

/* Zeros are not kept, so memory follows the threads that have a variable set. */
static bool save(struct stash *stash, const struct parts *parts)
{
	size_t size = 0;
	bool is_empty = true;

	for (size_t i = 0; i < COUNT_OF(parts->spans); i++) {
		size += parts->spans[i].size;
		is_empty = is_empty && is_zero(part(parts, i), parts->spans[i].size);
	}
	if (is_empty)
		return true;

	struct saved *saved = malloc(sizeof(*saved) + size);

	if (!saved)
		return false;
	saved->owner = stash->owner;
	size = 0;
	for (size_t i = 0; i < COUNT_OF(parts->spans); size += parts->spans[i++].size) {
		memcpy(saved->bytes + size, part(parts, i), parts->spans[i].size);
		memset(part(parts, i), 0, parts->spans[i].size);
	}
	if (table_put(&stash->saved, &saved->owner, sizeof(saved->owner), saved))
		return true;
	free(saved);
	return false;
}

static bool hand_over(struct stash *stash, const struct parts *parts, uint64_t owner)
{
	if (owner == stash->owner)
		return true;
	if (!save(stash, parts))
		return false;

	struct saved *saved = table_remove(&stash->saved, &owner, sizeof(owner));

	for (size_t i = 0, offset = 0; saved && i < COUNT_OF(parts->spans);
	     offset += parts->spans[i++].size)
		memcpy(part(parts, i), saved->bytes + offset, parts->spans[i].size);
	free(saved);
	stash->owner = owner;
	return true;
}

/* this-> variables belong to a CPU, as on illumos; but a recording's belonged to a thread. */
bool sim_switch(struct driver *driver, uint64_t thread, uint32_t cpu)
{
	const struct image *image = driver->run.memory.image;
	const struct span random = { offsetof(struct slot, random), sizeof(uint64_t) };
	struct slot *slot = driver->run.own_slot;
	struct sim *sim = &driver->sim;

	slot->identity = thread;
	if (sim->header.is_recording)
		return hand_over(
			&sim->threads,
			&(struct parts){ slot, { image->thread_locals, image->locals, random } },
			thread);
	return hand_over(&sim->threads, &(struct parts){ slot, { image->thread_locals } },
			 thread) &&
	       hand_over(&sim->cpus, &(struct parts){ slot, { image->locals } }, cpu);
}

void sim_forget_thread(struct driver *driver)
{
	const struct span variables = driver->run.memory.image->thread_locals;

	memset(SPAN_AT(driver->run.own_slot, char, variables), 0, variables.size);
}

void stash_free(struct stash *stash)
{
	size_t cursor = 0;

	for (const struct table_entry *entry; (entry = table_next(&stash->saved, &cursor));)
		free(entry->value);
	table_free(&stash->saved);
}
