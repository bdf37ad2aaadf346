/* Finds the file behind a mapping by whatever way is left, and holds one descriptor for each. */
#include "object/kept_files.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/vfs.h>
#include <unistd.h>

enum { IDENTIFYING_SIZE = 1024 };

/* Half of our descriptors are left for other uses. */
bool kept_files_have_room(struct kept_files *files)
{
	const bool is_full =
		files->by_key.count + files->perf_map_count >= (size_t)sysconf(_SC_OPEN_MAX) / 2;

	files->lacks_descriptors |= is_full;
	return !is_full;
}

/* Takes over the model's descriptor. */
static struct kept_file *add_file(struct file_search *search, const struct kept_file *model,
				  const struct mapping *name)
{
	struct kept_file *file = calloc(1, sizeof(*file) + name->path_length + 1);

	if (file) {
		*file = *model;
		memcpy(file->path, name->path, name->path_length);
		if (table_put(&search->files->by_key, &file->key, sizeof(file->key), file))
			return file;
	}
	free(file);
	close(model->descriptor);
	search->lacks_memory = true;
	return NULL;
}

/* O_PATH, because the process chooses the path and it may lead to a device. */
static struct kept_file *keep(struct file_search *search, const char *way,
			      const struct mapping *name)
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
		file = table_get(&search->files->by_key, &version, sizeof(version));
		if (!file && kept_files_have_room(search->files))
			return add_file(
				search,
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
static struct kept_file *keep_rebuilt(struct file_search *search, const struct mapping *mapping,
				      const struct mapping *name)
{
	uint8_t start[IDENTIFYING_SIZE];
	struct loaded_elf elf;

	if (!loaded_find(search->tid, search->maps, mapping, &elf))
		return NULL;

	const size_t size = proc_peek(search->tid, elf.start, start, sizeof(start));
	const struct file_version key = { mapping->device, mapping->inode,
					  hash_bytes(start, size) };
	struct kept_file *file = table_get(&search->files->by_key, &key, sizeof(key));
	const int copy = !file && kept_files_have_room(search->files)
				 ? mapped_file_rebuild(search->tid, &elf)
				 : -1;

	if (copy < 0)
		return file;
	return add_file(search,
			&(struct kept_file){ key, version_of_descriptor(copy), copy, -1, true },
			name);
}

/* On overlayfs, a file can be overwritten while a process keeps the old contents and numbers. */
static bool is_overwritten(struct file_search *search, const struct mapping *mapping,
			   const struct mapped_file *found)
{
	struct error error = { .code = 0 };
	struct statfs system;

	if (statfs(found->path, &system) != 0 || system.f_type != OVERLAYFS_SUPER_MAGIC)
		return false;

	struct object *object = mapped_file_open(found, &error);
	const bool is_other =
		!object || !object_may_be_mapped(object, search->tid, search->maps, mapping);

	object_close(object);
	return is_other;
}

/*
 * On overlayfs, perf may number a file as neither stat() nor a mapping does. So the name in its
 * news is trusted if nothing better is found.
 */
static struct kept_file *keep_mapped(struct file_search *search, const struct mapping *mapping)
{
	const struct mapping name = mapping_within_root(search->tid, mapping);
	struct mapped_file found;
	const bool is_found = mapped_file_find(search->tid, mapping, &found);

	if (search->maps && (!is_found || is_overwritten(search, mapping, &found)))
		return keep_rebuilt(search, mapping, &name);
	if (!is_found)
		mapping_way(search->tid, mapping, WAY_INSIDE, found.path);
	return keep(search, found.path, &name);
}

struct kept_file *kept_files_find(struct file_search *search, const struct mapping *mapping)
{
	struct kept_file *file = keep_mapped(search, mapping);
	char root[WAY_SIZE];

	if (file && file->root < 0) {
		const struct kept_file *top =
			keep(search, proc_root(search->tid, root), &(struct mapping){ .path = "" });

		file->root = top ? top->descriptor : -1;
	}
	return file;
}

bool kept_file_is_unchanged(const struct kept_file *file)
{
	return version_of_descriptor(file->descriptor).written == file->version.written;
}

/* The rebuilt file stays open, as layouts that have been packed refer to it. */
void kept_file_complete(struct kept_file *file, int descriptor)
{
	file->descriptor = descriptor;
	file->version = version_of_descriptor(descriptor);
	file->is_rebuilt = false;
}
