/* Sorts what processes map into layouts, and keeps the files open. */
#include "object/layouts.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct kept_file {
	struct file_version version;
	int descriptor;
	int root;
	char path[];
};

struct placement {
	struct range range;
	uint64_t offset;
	uint64_t inode;		      /* as the mapping gave it */
	const struct kept_file *file; /* NULL for the vDSO */
};

typedef VECTOR(struct placement) layout;

struct history {
	pid_t pid;
	uint32_t current;
	size_t ended_at; /* the count of ended processes with this one, or 0 */
	layout mapped;
	VECTOR(layout) layouts;
};

/* A live process, as a way to its files. */
struct visit {
	struct layouts *layouts;
	pid_t tid;
	bool trusts_names;
	bool lacks_memory;
};

/* ---- Files ---- */

/*
 * O_PATH, because the process chooses the path and it may lead to a device. Half of our descriptors
 * are left for other uses.
 */
static struct kept_file *keep(struct visit *visit, const char *way, const struct mapping *name)
{
	struct table *files = &visit->layouts->files;
	const int descriptor = open(way, O_PATH | O_CLOEXEC);
	struct kept_file *file = NULL;
	struct stat status;

	if (descriptor < 0)
		return NULL;
	if (fstat(descriptor, &status) == 0) {
		struct file_version version = file_version_of(&status);

		if (S_ISDIR(status.st_mode))
			version.written = 0;
		file = table_get(files, &version, sizeof(version));
		const bool is_new = !file && files->count < (size_t)sysconf(_SC_OPEN_MAX) / 2;

		if (is_new && (file = calloc(1, sizeof(*file) + name->path_length + 1))) {
			*file = (struct kept_file){ version, descriptor, -1 };
			memcpy(file->path, name->path, name->path_length);
			if (table_put(files, &file->version, sizeof(version), file))
				return file;
			free(file);
			file = NULL;
		}
		visit->lacks_memory |= is_new;
	}
	close(descriptor);
	return file;
}

/*
 * On overlayfs, perf may number a file as neither stat() nor a mapping does. So the name in its
 * news is trusted if nothing better is found.
 */
static const struct kept_file *find_file(struct visit *visit, const struct mapping *mapping)
{
	const struct mapping inside = mapping_within_root(visit->tid, mapping);
	struct mapped_file found;
	char root[WAY_SIZE];

	if (!mapped_file_find(visit->tid, mapping, &found)) {
		if (!visit->trusts_names)
			return NULL;
		mapping_way(visit->tid, mapping, WAY_INSIDE, found.path);
	}

	struct kept_file *file = keep(visit, found.path, &inside);

	if (file && file->root < 0) {
		const struct kept_file *top =
			keep(visit, proc_root(visit->tid, root), &(struct mapping){ .path = "" });

		file->root = top ? top->descriptor : -1;
	}
	return file;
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
	struct stat status;

	return !file || (fstat(file->descriptor, &status) == 0 &&
			 file_version_of(&status).written == file->version.written);
}

/* False for what is not code, or has no file that can be reached. */
static bool place(struct visit *visit, const layout *before, const struct mapping *mapping,
		  struct placement *placement)
{
	*placement = (struct placement){
		{ mapping->start, mapping->end }, mapping->offset, mapping->inode, NULL
	};
	if (mapping_is_named(mapping, VDSO_NAME))
		return true;
	if (!mapping->is_executable || !mapping->inode || *mapping->path != '/')
		return false;
	VECTOR_EACH (old, before) {
		if (old->range.start == mapping->start && old->inode == mapping->inode &&
		    is_unchanged(old->file)) {
			placement->file = old->file;
			return true;
		}
	}
	/* Each process would keep another of these open, and the agent's own are among them. */
	if (mapping_is_nameless(mapping) && !mapping_is_program(visit->tid, mapping))
		return false;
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
	if (history)
		history->ended_at = 0;
	return history;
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

	for (const char *line = buffer_text(&maps); history && mapping_next(&line, &mapping);)
		if (place(&visit, &history->mapped, &mapping, &placement))
			visit.lacks_memory |= !vector_push(&mapped, placement);
	buffer_free(&maps);
	if (!history)
		return false;
	vector_free(&history->mapped);
	history->mapped = mapped;
	return settle(history) && !visit.lacks_memory;
}

bool layouts_add(struct layouts *layouts, pid_t pid, pid_t tid, const struct mapping *mapping)
{
	struct visit visit = { .layouts = layouts, .tid = tid, .trusts_names = true };
	struct history *history = live_history(layouts, pid);
	struct placement placement;
	size_t kept = 0;

	if (!history || !place(&visit, &history->mapped, mapping, &placement))
		return history && !visit.lacks_memory;
	VECTOR_EACH (old, &history->mapped)
		if (!overlap(old->range, placement.range))
			history->mapped.items[kept++] = *old;
	history->mapped.count = kept;
	return vector_push(&history->mapped, placement) && settle(history);
}

static void forget(struct layouts *layouts, struct history *history)
{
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
	vector_free(&history->mapped);
}

uint32_t layouts_current(const struct layouts *layouts, pid_t pid)
{
	const struct history *history = history_of(layouts, pid);

	return history ? history->current : 0;
}

bool layouts_pack(const struct layouts *layouts, pid_t pid, uint32_t number, struct buffer *packed)
{
	const struct history *history = history_of(layouts, pid);

	if (number == LAYOUT_LATEST)
		number = layouts_current(layouts, pid);
	if (!history || number >= history->layouts.count)
		return false;
	VECTOR_EACH (placement, &history->layouts.items[number]) {
		const struct kept_file *file = placement->file;
		const char *path = file ? file->path : VDSO_NAME;
		const struct packed_mapping head = {
			.range = placement->range,
			.offset = placement->offset,
			.version = file ? file->version : (struct file_version){ 0 },
			.path_length = strlen(path),
			.keeper = getpid(),
			.descriptor = file ? file->descriptor : -1,
			.root = file ? file->root : -1,
		};

		buffer_append(packed, &head, sizeof(head));
		buffer_puts(packed, path);
	}
	return true;
}
