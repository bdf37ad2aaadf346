/* Joins the probes of an image to the notes of the program that holds it. */
#include "libdtrace/dump/sites.h"

#include <errno.h>
#include <string.h>

#include "base/sorted.h"
#include "object/notes.h"

struct note_list {
	VECTOR(const struct note *) notes;
};

struct probe_list {
	VECTOR(dtrace_dof_probe_t) probes;
};

static bool index_note(struct sites *sites, const struct note *note)
{
	const char *key = arena_printf(&sites->arena, "%s:%s", note->provider, note->name);
	struct note_list *list = key ? table_get_name(&sites->by_probe, key) : NULL;

	if (key && !list) {
		list = ARENA_NEW(&sites->arena, struct note_list);
		if (list && !table_put_name(&sites->by_probe, key, list))
			return false;
	}
	return list && arena_push(&sites->arena, &list->notes, note);
}

static bool read_notes(struct sites *sites)
{
	const dtrace_dof_file_t *file = sites->file;
	struct error error;

	if (sites->is_read || file->container != DTRACE_DOF_ELF || !file->bytes)
		return true;
	sites->is_read = true;
	sites->by_probe.arena = &sites->arena;

	/* libelf takes the bytes to be aligned and writable. */
	void *copy = arena_copy(&sites->arena, file->bytes, file->size);

	if (!copy)
		return false;
	sites->object = object_open_any_image(copy, file->size, &error);
	/* What is not a linked program has no sites to show. */
	if (!sites->object)
		return error.code != ENOMEM;

	const struct notes *notes = object_notes(sites->object);

	for (size_t i = 0; notes && i < notes->list.count; i++) {
		if (!index_note(sites, &notes->list.items[i]))
			return false;
	}
	return notes;
}

static int compare_addresses(const void *a, const void *b)
{
	const uint64_t one = (*(const struct note *const *)a)->address;
	const uint64_t other = (*(const struct note *const *)b)->address;

	return compare_u64(one, other);
}

static bool add_sites(struct sites *sites, struct probe_list *out, dtrace_dof_probe_t probe,
		      struct note_list *list)
{
	uint32_t *offsets = arena_array(&sites->arena, list->notes.count, sizeof(*offsets));
	dtrace_dof_probe_t *last = NULL;

	if (!offsets)
		return false;
	qsort(list->notes.items, list->notes.count, sizeof(struct note *), compare_addresses);
	for (size_t i = 0; i < list->notes.count; i++) {
		const struct note *note = list->notes.items[i];
		const struct symbol *function = object_symbol_at(sites->object, note->address);

		probe.function = note->function;
		probe.address = function ? function->address : note->address;
		probe.offsets = &offsets[i];
		offsets[i] = (uint32_t)(note->address - probe.address);
		if (!last || last->address != probe.address) {
			if (!arena_push(&sites->arena, &out->probes, probe))
				return false;
			last = &out->probes.items[out->probes.count - 1];
		}
		last->offset_count++;
	}
	return true;
}

static bool has_place(const dtrace_dof_probe_t *probe)
{
	return probe->function[0] || probe->address || probe->relocation != DOF_RELO_NONE ||
	       probe->offset_count || probe->enabled_offset_count;
}

static bool place_probe(struct sites *sites, struct probe_list *out, const char *provider,
			const dtrace_dof_probe_t *probe)
{
	if (has_place(probe))
		return arena_push(&sites->arena, &out->probes, *probe);

	const char *key = arena_printf(&sites->arena, "%s:%s", provider, probe->name);

	if (!key || !read_notes(sites))
		return false;

	/* Taken out, so that a probe that stands many times does not multiply its sites. */
	struct note_list *list = table_remove(&sites->by_probe, key, strlen(key));

	return list ? add_sites(sites, out, *probe, list)
		    : arena_push(&sites->arena, &out->probes, *probe);
}

bool sites_place(struct sites *sites, dtrace_dof_t *dof)
{
	if (dof->provider_count == 0 || sites->file->container != DTRACE_DOF_ELF)
		return true;

	dtrace_dof_provider_t *providers =
		arena_copy(&sites->arena, dof->providers, dof->provider_count * sizeof(*providers));

	if (!providers)
		return false;
	for (size_t i = 0; i < dof->provider_count; i++) {
		struct probe_list out = { 0 };

		for (size_t j = 0; j < providers[i].probe_count; j++) {
			if (!place_probe(sites, &out, providers[i].name, &providers[i].probes[j]))
				return false;
		}
		providers[i].probes = out.probes.items;
		providers[i].probe_count = out.probes.count;
	}
	dof->providers = providers;
	return true;
}

void sites_free(struct sites *sites)
{
	object_close(sites->object);
	arena_free(&sites->arena);
}
