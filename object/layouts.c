/* Sorts what processes map into layouts. */
#include "object/layouts.h"

#include <string.h>
#include <unistd.h>

#include "object/perf_map.h"

struct placement {
	struct range range;
	uint64_t offset;
	uint64_t inode;		/* as the mapping gave it */
	struct kept_file *file; /* NULL for the vDSO */
};

typedef VECTOR(struct placement) layout;

struct history {
	pid_t pid;
	uint32_t current;
	size_t ended_at; /* the count of ended processes with this one, or 0 */
	layout mapped;
	uint64_t change_count;
	VECTOR(layout) layouts;
	copy_vector copies;
	bool has_generated_code;
	struct kept_perf_map perf_map;
};

static void keep_perf_map(struct layouts *layouts, struct history *history, pid_t tid)
{
	const bool had_one = history->perf_map.is_open;

	if (history->has_generated_code && (had_one || kept_files_have_room(&layouts->files)))
		perf_map_keep(&history->perf_map, tid);
	layouts->files.perf_map_count += history->perf_map.is_open && !had_one;
}

static bool overlap(struct range a, struct range b)
{
	return a.start < b.end && b.start < a.end;
}

static bool agree(const struct placement *a, const struct placement *b)
{
	return a->file == b->file && a->range.start - a->offset == b->range.start - b->offset;
}

static bool admits(const layout *candidate, const layout *mapped)
{
	VECTOR_EACH (now, mapped)
		VECTOR_EACH (old, candidate)
			if (overlap(now->range, old->range) && !agree(now, old))
				return false;
	return true;
}

static bool has_placement(const layout *placements, const struct placement *wanted)
{
	VECTOR_EACH (old, placements)
		if (old->range.start <= wanted->range.start && old->range.end >= wanted->range.end)
			return true;
	return false;
}

/* One that has room for all that is mapped: the current one, or else the first. */
static layout *find_layout(const struct history *history)
{
	layout *all = history->layouts.items;

	if (all && admits(&all[history->current], &history->mapped))
		return &all[history->current];
	VECTOR_EACH (candidate, &history->layouts)
		if (admits(candidate, &history->mapped))
			return candidate;
	return NULL;
}

static bool settle(struct history *history)
{
	layout *chosen = find_layout(history);

	if (!chosen && vector_push(&history->layouts, (layout){ 0 }))
		chosen = &history->layouts.items[history->layouts.count - 1];
	if (!chosen)
		return false;
	history->current = (uint32_t)(chosen - history->layouts.items);

	VECTOR_EACH (now, &history->mapped)
		if (!has_placement(chosen, now) && !vector_push(chosen, *now))
			return false;
	return true;
}

/* False for what is not code, or has no file that can be reached. */
static bool place(struct file_search *search, struct history *history,
		  const struct mapping *mapping, struct placement *placement)
{
	*placement = (struct placement){
		{ mapping->start, mapping->end }, mapping->offset, mapping->inode, NULL
	};
	if (mapping_is_named(mapping, VDSO_NAME))
		return true;
	history->has_generated_code |= mapping_is_generated(mapping);
	if (!mapping->is_executable || mapping_is_generated(mapping) || *mapping->path != '/')
		return false;
	VECTOR_EACH (old, &history->mapped) {
		if (old->range.start == mapping->start && old->inode == mapping->inode &&
		    old->file && kept_file_is_unchanged(old->file)) {
			placement->file = old->file;
			return true;
		}
	}
	placement->file = kept_files_find(search, mapping);
	return placement->file != NULL;
}

static struct history *history_of(const struct layouts *layouts, pid_t pid)
{
	return table_get(&layouts->histories, &pid, sizeof(pid));
}

/* A pid that is used again carries on with the history that it had, as if after an exec. */
static struct history *live_history(struct layouts *layouts, pid_t pid)
{
	struct history *history = history_of(layouts, pid);

	if (!history && (history = calloc(1, sizeof(*history)))) {
		history->pid = pid;
		if (!table_put(&layouts->histories, &history->pid, sizeof(pid), history)) {
			free(history);
			return NULL;
		}
	}
	if (history && history->ended_at) {
		history->ended_at = 0;
		history->perf_map.own_pid = 0;
	}
	return history;
}

static bool are_equal(const layout *a, const layout *b)
{
	return a->count == b->count &&
	       (a->count == 0 || memcmp(a->items, b->items, a->count * sizeof(*a->items)) == 0);
}

bool layouts_observe(struct layouts *layouts, pid_t pid, pid_t tid)
{
	struct file_search search = { .files = &layouts->files, .tid = tid };
	struct buffer maps = { 0 };
	struct placement placement;
	struct mapping mapping;
	layout mapped = { 0 };
	struct history *history =
		proc_read(tid, "maps", &maps) == 0 && maps.size ? live_history(layouts, pid) : NULL;

	if (history)
		copies_annotate(&history->copies, tid, &maps);
	search.lacks_memory = maps.failed;
	search.maps = buffer_text(&maps);
	for (const char *line = search.maps; history && mapping_next(&line, &mapping);)
		if (place(&search, history, &mapping, &placement))
			search.lacks_memory |= !vector_push(&mapped, placement);
	buffer_free(&maps);
	if (!history)
		return false;
	history->change_count += !are_equal(&history->mapped, &mapped);
	vector_free(&history->mapped);
	history->mapped = mapped;
	keep_perf_map(layouts, history, tid);
	return settle(history) && !search.lacks_memory;
}

/* Only they lead to the headers of a file that has to be rebuilt, or to the source of a copy. */
static bool needs_all_mappings(const struct history *history, const struct mapping *mapping)
{
	if (mapping->inode)
		return !mapping_is_generated(mapping);
	VECTOR_EACH (copy, &history->copies)
		if (copy->start == mapping->start && !copy->source)
			return false;
	return !mapping->may_change && mapping->end - mapping->start >= CODE_COPY_SIZE_MIN;
}

bool layouts_add(struct layouts *layouts, pid_t pid, pid_t tid, const struct mapping *mapping)
{
	struct file_search search = { .files = &layouts->files, .tid = tid };
	struct history *history = live_history(layouts, pid);
	struct placement placement;
	size_t kept = 0;

	if (!history)
		return false;
	if (!place(&search, history, mapping, &placement))
		return !search.lacks_memory && (!needs_all_mappings(history, mapping) ||
						layouts_observe(layouts, pid, tid));
	history->change_count++;
	VECTOR_EACH (old, &history->mapped)
		if (!overlap(old->range, placement.range))
			history->mapped.items[kept++] = *old;
	history->mapped.count = kept;
	return vector_push(&history->mapped, placement) && settle(history);
}

bool layouts_read_maps(const struct layouts *layouts, pid_t pid, pid_t tid, struct buffer *text)
{
	struct history *history = history_of(layouts, pid);

	if (proc_read(tid, "maps", text) != 0)
		return false;
	if (history)
		copies_annotate(&history->copies, tid, text);
	return !text->failed;
}

void layouts_seek_perf_map(struct layouts *layouts, pid_t pid, pid_t tid)
{
	struct history *history = history_of(layouts, pid);

	if (history && !history->perf_map.is_open)
		keep_perf_map(layouts, history, tid);
}

static void forget(struct layouts *layouts, struct history *history)
{
	layouts->files.perf_map_count -= history->perf_map.is_open;
	perf_map_release(&history->perf_map);
	table_remove(&layouts->histories, &history->pid, sizeof(history->pid));
	VECTOR_EACH (placements, &history->layouts)
		vector_free(placements);
	vector_free(&history->layouts);
	free(history);
}

void layouts_end(struct layouts *layouts, pid_t pid)
{
	struct history *history = history_of(layouts, pid);

	if (!history || history->ended_at)
		return;

	pid_t *turn = &layouts->ended[layouts->ended_count++ % LAYOUTS_ENDED_MAX];
	struct history *oldest = history_of(layouts, *turn);

	if (oldest && oldest->ended_at &&
	    oldest->ended_at + LAYOUTS_ENDED_MAX == layouts->ended_count)
		forget(layouts, oldest);
	*turn = pid;
	history->ended_at = layouts->ended_count;
	vector_free(&history->copies);
	vector_free(&history->mapped);
}

uint32_t layouts_current(const struct layouts *layouts, pid_t pid)
{
	const struct history *history = history_of(layouts, pid);

	return history ? history->current : 0;
}

uint64_t layouts_change_count(const struct layouts *layouts, pid_t pid)
{
	const struct history *history = history_of(layouts, pid);

	return history ? history->change_count : 0;
}

static const char *path_of(const struct placement *placement)
{
	return placement->file ? placement->file->path : VDSO_NAME;
}

static struct packed_mapping head_of(const struct placement *placement)
{
	const struct kept_file *file = placement->file;

	return (struct packed_mapping){
		.range = placement->range,
		.offset = placement->offset,
		.version = file ? file->version : (struct file_version){ 0 },
		.path_length = strlen(path_of(placement)),
		.keeper = getpid(),
		.descriptor = file ? file->descriptor : -1,
		.root = file ? file->root : -1,
		.kind = file && file->is_rebuilt ? PACKED_REBUILT : PACKED_FILE,
	};
}

static const struct placement *file_at(const struct layouts *layouts, pid_t pid, uint64_t address)
{
	const struct history *history = history_of(layouts, pid);

	if (!history)
		return NULL;
	VECTOR_EACH (placement, &history->mapped)
		if (placement->file && range_holds(placement->range, address))
			return placement;
	return NULL;
}

bool layouts_mapping_at(const struct layouts *layouts, pid_t pid, uint64_t address,
			struct packed_mapping *mapping)
{
	const struct placement *placement = file_at(layouts, pid, address);

	if (placement)
		*mapping = head_of(placement);
	return placement != NULL;
}

void layouts_complete_file(struct layouts *layouts, pid_t pid, uint64_t address, int descriptor)
{
	const struct placement *placement = file_at(layouts, pid, address);

	if (placement && placement->file->is_rebuilt)
		kept_file_complete(placement->file, descriptor);
	else
		close(descriptor);
}

bool layouts_pack(const struct layouts *layouts, pid_t pid, uint32_t number, struct buffer *packed)
{
	const struct history *history = history_of(layouts, pid);

	if (number == LAYOUT_LATEST)
		number = layouts_current(layouts, pid);
	if (!history || number >= history->layouts.count)
		return false;
	VECTOR_EACH (placement, &history->layouts.items[number]) {
		const struct packed_mapping head = head_of(placement);

		buffer_append(packed, &head, sizeof(head));
		buffer_puts(packed, path_of(placement));
	}
	perf_map_pack(&history->perf_map, packed);
	return true;
}
