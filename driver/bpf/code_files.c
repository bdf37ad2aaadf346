/* Opens the files that processes have their code from, and gives the kernel their unwind tables. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "driver/bpf/spaces.h"

struct own_path {
	char text[PROC_FD_PATH_SIZE];
};

static struct own_path path_of(int descriptor)
{
	struct own_path path;

	snprintf(path.text, sizeof(path.text), "/proc/self/fd/%d", descriptor);
	return path;
}

struct code_file *code_file_add(struct spaces *spaces, uint64_t id, const char *path)
{
	struct code_file *file = table_get(&spaces->files, &id, sizeof(id));

	if (!file && (file = ARENA_NEW(&spaces->arena, struct code_file))) {
		*file = (struct code_file){ .id = id, .descriptor = -1, .root = -1 };
		file->path = arena_strdup(&spaces->arena, path);
		if (!file->path || !table_put(&spaces->files, &file->id, sizeof(id), file))
			return NULL;
	}
	return file;
}

/*
 * O_PATH, because a process chooses the path and it may lead to a device. A machine has more
 * libraries than the usual soft limit allows, and half of our descriptors are left for other uses.
 */
static int hold(const char *way)
{
	const int descriptor = open(way, O_PATH | O_CLOEXEC);

	if (descriptor < 0 || leave_room_after(descriptor))
		return descriptor;
	close(descriptor);
	return -1;
}

/* stat() cannot tell: on overlayfs and btrfs it gives other numbers than a mapping has. */
static uint64_t identify(const struct spaces *spaces, int held)
{
	void *page = map_first_page(path_of(held).text);

	if (!page)
		return FILE_NONE;

	const bool has_run = program_run(spaces->identifier, (uintptr_t)page);

	munmap(page, 1);
	return has_run ? spaces->area->identified : FILE_NONE;
}

static bool reach_by(const struct spaces *spaces, struct code_file *file, const char *way)
{
	const int held = hold(way);

	if (held < 0)
		return false;
	if (identify(spaces, held) == file->id &&
	    file_version_at(path_of(held).text, &file->version))
		file->descriptor = held;
	else
		close(held);
	return file->descriptor >= 0;
}

static bool rebuild(struct code_file *file, pid_t pid, const char *maps,
		    const struct mapping *mapping)
{
	struct loaded_elf elf;
	const int copy =
		loaded_find(pid, maps, mapping, &elf) ? mapped_file_rebuild(pid, &elf) : -1;

	if (copy < 0)
		return false;
	file->is_rebuilt =
		leave_room_after(copy) && file_version_at(path_of(copy).text, &file->version);
	if (file->is_rebuilt)
		file->descriptor = copy;
	else
		close(copy);
	return file->is_rebuilt;
}

/* For a file that overlayfs has copied, or that is deleted while map_files is closed to us. */
static bool reach_in_process(const struct spaces *spaces, struct code_file *file, pid_t pid,
			     const struct user_mapping *reported)
{
	struct buffer maps = { 0 };
	struct mapped_file found;
	struct mapping mapping;

	proc_read(pid, "maps", &maps);

	const bool is_reached =
		mapping_find_at(buffer_text(&maps), reported->start, &mapping) &&
		mapping.start == reported->start && mapping.end == reported->end &&
		mapping.offset == reported->offset && !mapping_is_generated(&mapping) &&
		memmem(mapping.path, mapping.path_length, basename(file->path),
		       strlen(basename(file->path))) &&
		((mapped_file_find(pid, &mapping, &found) && reach_by(spaces, file, found.path)) ||
		 rebuild(file, pid, buffer_text(&maps), &mapping));

	buffer_free(&maps);
	return is_reached;
}

void code_file_reach(struct spaces *spaces, struct code_file *file, pid_t pid,
		     const struct user_mapping *mapping)
{
	const struct mapping named = { .start = mapping->start,
				       .end = mapping->end,
				       .path = file->path,
				       .path_length = strlen(file->path) };
	char way[WAY_SIZE];

	if (file->id == FILE_VDSO || file->descriptor >= 0 || reach_by(spaces, file, file->path))
		return;
	if (reach_by(spaces, file, mapping_way(pid, &named, WAY_ROOT, way)) ||
	    reach_by(spaces, file, mapping_way(pid, &named, WAY_MAPPING, way)) ||
	    reach_in_process(spaces, file, pid, mapping))
		file->root = hold(proc_root(pid, way));
}

/* Without room there, the stacks that pass through the file all come to us. */
static void give_rows(struct spaces *spaces, const struct code_file *file)
{
	struct spaces_area *area = spaces->area;
	const uint32_t count = (uint32_t)file->rows.count;
	struct file_slot *slot = NULL;

	for (uint64_t i = FILE_SLOT_TRIES; i-- > 0;)
		if (!area->files[(file->id + i) % FILE_SLOTS].file)
			slot = &area->files[(file->id + i) % FILE_SLOTS];
	if (!slot || file->rows.count > ROWS_MAX - spaces->rows_given ||
	    spaces->book.rules.count > RULES_MAX)
		return;
	for (; spaces->rules_given < spaces->book.rules.count; spaces->rules_given++)
		area->rules[spaces->rules_given] =
			spaces->book.rules.items[spaces->rules_given]->rule;
	memcpy(area->rows + spaces->rows_given, file->rows.items, count * sizeof(*area->rows));
	slot->first_row = spaces->rows_given;
	slot->row_count = count;
	SHARED_STORE(slot->file, file->id);
	spaces->rows_given += count;
}

const row_vector *code_file_rows(struct spaces *spaces, const struct user_mapping *mapping)
{
	struct code_file *file = table_get(&spaces->files, &mapping->file, sizeof(mapping->file));
	struct error error = { .code = 0 };

	if (!file || file->rows.count > 0)
		return file ? &file->rows : NULL;
	/* It may have been rewritten since we reached it. */
	if (file->id != FILE_VDSO && !file->is_rebuilt &&
	    identify(spaces, file->descriptor) != file->id)
		return NULL;

	struct object *object = file->id == FILE_VDSO
					? object_open_vdso(mapping->end - mapping->start, &error)
					: object_open(path_of(file->descriptor).text, &error);
	const bool is_made =
		(object || error.code != ENOMEM) && rows_make(&spaces->book, object, &file->rows);

	object_close(object);
	if (is_made)
		give_rows(spaces, file);
	return is_made ? &file->rows : NULL;
}

void code_files_preload_mapping(struct spaces *spaces, pid_t pid, const struct mapping *found)
{
	struct user_mapping mapping = { found->start, found->end, found->offset, FILE_VDSO };
	char path[WAY_SIZE], way[WAY_SIZE];

	mapping_way(pid, found, WAY_OURS, path);
	if (!mapping_is_named(found, VDSO_NAME)) {
		const enum way surest = mapping_is_deleted(found) ? WAY_MAPPING : WAY_ROOT;
		const int held = *path == '/' && !mapping_is_generated(found)
					 ? hold(mapping_way(pid, found, surest, way))
					 : -1;

		if (held < 0)
			return;
		mapping.file = identify(spaces, held);
		close(held);
	}

	struct code_file *file = mapping.file ? code_file_add(spaces, mapping.file, path) : NULL;

	if (file) {
		code_file_reach(spaces, file, pid, &mapping);
		code_file_rows(spaces, &mapping);
	}
}

static bool is_common(const struct mapping *mapping)
{
	static const char *const parts[] = { "/libc.so", "/ld-linux", VDSO_NAME };

	for (size_t i = 0; i < COUNT_OF(parts); i++)
		if (memmem(mapping->path, mapping->path_length, parts[i], strlen(parts[i])))
			return true;
	return false;
}

static void preload_process(struct spaces *spaces, pid_t pid, bool wants_all)
{
	struct buffer maps = { 0 };
	struct mapping mapping;

	if (proc_read(pid, "maps", &maps) == 0)
		for (const char *line = buffer_text(&maps); mapping_next(&line, &mapping);)
			if (mapping.is_executable && (wants_all || is_common(&mapping)))
				code_files_preload_mapping(spaces, pid, &mapping);
	buffer_free(&maps);
}

void code_files_preload(struct spaces *spaces, pid_t target)
{
	preload_process(spaces, getpid(), false);
	if (target)
		preload_process(spaces, target, true);
}

void code_files_free(struct spaces *spaces)
{
	size_t cursor = 0;

	for (const struct table_entry *entry; (entry = table_next(&spaces->files, &cursor));) {
		struct code_file *file = entry->value;

		if (file->descriptor >= 0)
			close(file->descriptor);
		if (file->root >= 0)
			close(file->root);
		vector_free(&file->rows);
	}
	table_free(&spaces->files);
}
