/* Sorts what processes map into layouts, and keeps the files open. */
#include "object/layouts.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "object/perf_map.h"

enum { IDENTIFYING_SIZE = 1024 };

struct kept_file {
	struct file_version key; /* for a rebuilt file, a hash of its start stands for the time */
	struct file_version version;
	int descriptor;
	int root;
	bool is_rebuilt;
	char path[];
};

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

/* A live process, as a way to its files. */
struct visit {
	struct layouts *layouts;
	pid_t tid;
	const char *maps; /* NULL for a mapping that perf has told of */
	bool lacks_memory;
};

/* ---- Files ---- */

/* Half of our descriptors are left for other uses. */
static bool has_room(struct layouts *layouts)
{
	const bool is_full =
		layouts->files.count + layouts->perf_map_count >= (size_t)sysconf(_SC_OPEN_MAX) / 2;

	layouts->lacks_descriptors |= is_full;
	return !is_full;
}

/* Takes over the model's descriptor. */
static struct kept_file *add_file(struct visit *visit, const struct kept_file *model,
				  const struct mapping *name)
{
	struct kept_file *file = calloc(1, sizeof(*file) + name->path_length + 1);

	if (file) {
		*file = *model;
		memcpy(file->path, name->path, name->path_length);
		if (table_put(&visit->layouts->files, &file->key, sizeof(file->key), file))
			return file;
	}
	free(file);
	close(model->descriptor);
	visit->lacks_memory = true;
	return NULL;
}

/* O_PATH, because the process chooses the path and it may lead to a device. */
static struct kept_file *keep(struct visit *visit, const char *way, const struct mapping *name)
{
	const int descriptor = open(way, O_PATH | O_CLOEXEC);
	struct kept_file *file = NULL;
	struct stat status;

	if (descriptor < 0)
		return NULL;
	if (fstat(descriptor, &status) == 0) {
		struct file_version version = file_version_of(&status);

		if (S_ISDIR(status.st_mode))
			version.written = 0;
		file = table_get(&visit->layouts->files, &version, sizeof(version));
		if (!file && has_room(visit->layouts))
			return add_file(
				visit,
				&(struct kept_file){ version, version, descriptor, -1, false },
				name);
	}
	close(descriptor);
	return file;
}

static struct file_version version_of_descriptor(int descriptor)
{
	struct stat status;

	return fstat(descriptor, &status) == 0 ? file_version_of(&status)
					       : (struct file_version){ 0 };
}

/* Processes that have the same file share one copy. Its start has its sizes and its build id. */
static struct kept_file *keep_rebuilt(struct visit *visit, const struct mapping *mapping,
				      const struct mapping *name)
{
	uint8_t start[IDENTIFYING_SIZE];
	struct loaded_elf elf;

	if (!loaded_find(visit->tid, visit->maps, mapping, &elf))
		return NULL;

	const size_t size = proc_peek(visit->tid, elf.start, start, sizeof(start));
	const struct file_version key = { mapping->device, mapping->inode,
					  hash_bytes(start, size) };
	struct kept_file *file = table_get(&visit->layouts->files, &key, sizeof(key));
	const int copy =
		!file && has_room(visit->layouts) ? mapped_file_rebuild(visit->tid, &elf) : -1;

	if (copy < 0)
		return file;
	return add_file(visit,
			&(struct kept_file){ key, version_of_descriptor(copy), copy, -1, true },
			name);
}

/* On overlayfs, a file can be overwritten while a process keeps the old contents and numbers. */
static bool is_overwritten(struct visit *visit, const struct mapping *mapping,
			   const struct mapped_file *found)
{
	struct error error = { .code = 0 };
	struct statfs system;

	if (statfs(found->path, &system) != 0 || system.f_type != OVERLAYFS_SUPER_MAGIC)
		return false;

	struct object *object = mapped_file_open(found, &error);
	const bool is_other =
		!object || !object_may_be_mapped(object, visit->tid, visit->maps, mapping);

	object_close(object);
	return is_other;
}

/*
 * On overlayfs, perf may number a file as neither stat() nor a mapping does. So the name in its
 * news is trusted if nothing better is found.
 */
static struct kept_file *keep_mapped(struct visit *visit, const struct mapping *mapping)
{
	const struct mapping name = mapping_within_root(visit->tid, mapping);
	struct mapped_file found;
	const bool is_found = mapped_file_find(visit->tid, mapping, &found);

	if (visit->maps && (!is_found || is_overwritten(visit, mapping, &found)))
		return keep_rebuilt(visit, mapping, &name);
	if (!is_found)
		mapping_way(visit->tid, mapping, WAY_INSIDE, found.path);
	return keep(visit, found.path, &name);
}

static struct kept_file *find_file(struct visit *visit, const struct mapping *mapping)
{
	struct kept_file *file = keep_mapped(visit, mapping);
	char root[WAY_SIZE];

	if (file && file->root < 0) {
		const struct kept_file *top =
			keep(visit, proc_root(visit->tid, root), &(struct mapping){ .path = "" });

		file->root = top ? top->descriptor : -1;
	}
	return file;
}

static void keep_perf_map(struct layouts *layouts, struct history *history, pid_t tid)
{
	const bool had_one = history->perf_map.is_open;

	if (history->has_generated_code && (had_one || has_room(layouts)))
		perf_map_keep(&history->perf_map, tid);
	layouts->perf_map_count += history->perf_map.is_open && !had_one;
}

/* ---- Layouts ---- */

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

static bool is_unchanged(const struct kept_file *file)
{
	return !file || version_of_descriptor(file->descriptor).written == file->version.written;
}

/* False for what is not code, or has no file that can be reached. */
static bool place(struct visit *visit, struct history *history, const struct mapping *mapping,
		  struct placement *placement)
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
		    is_unchanged(old->file)) {
			placement->file = old->file;
			return true;
		}
	}
	placement->file = find_file(visit, mapping);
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
	struct visit visit = { .layouts = layouts, .tid = tid };
	struct buffer maps = { 0 };
	struct placement placement;
	struct mapping mapping;
	layout mapped = { 0 };
	struct history *history =
		proc_read(tid, "maps", &maps) == 0 && maps.size ? live_history(layouts, pid) : NULL;

	if (history)
		copies_annotate(&history->copies, tid, &maps);
	visit.lacks_memory = maps.failed;
	visit.maps = buffer_text(&maps);
	for (const char *line = visit.maps; history && mapping_next(&line, &mapping);)
		if (place(&visit, history, &mapping, &placement))
			visit.lacks_memory |= !vector_push(&mapped, placement);
	buffer_free(&maps);
	if (!history)
		return false;
	history->change_count += !are_equal(&history->mapped, &mapped);
	vector_free(&history->mapped);
	history->mapped = mapped;
	keep_perf_map(layouts, history, tid);
	return settle(history) && !visit.lacks_memory;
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
	struct visit visit = { .layouts = layouts, .tid = tid };
	struct history *history = live_history(layouts, pid);
	struct placement placement;
	size_t kept = 0;

	if (!history)
		return false;
	if (!place(&visit, history, mapping, &placement))
		return !visit.lacks_memory && (!needs_all_mappings(history, mapping) ||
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
	layouts->perf_map_count -= history->perf_map.is_open;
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

/* The rebuilt file stays open, as layouts that have been packed refer to it. */
void layouts_complete_file(struct layouts *layouts, pid_t pid, uint64_t address, int descriptor)
{
	const struct placement *placement = file_at(layouts, pid, address);

	if (!placement || !placement->file->is_rebuilt) {
		close(descriptor);
		return;
	}
	placement->file->descriptor = descriptor;
	placement->file->version = version_of_descriptor(descriptor);
	placement->file->is_rebuilt = false;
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
