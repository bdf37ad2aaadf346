/* Spells the paths that may lead to a mapped file, and checks where they do lead. */
#include "object/mapped_files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/macros.h"

enum { COMPARED_SIZE = 1024 };

struct file_version file_version_of(const struct stat *status)
{
	return (struct file_version){ status->st_dev, status->st_ino,
				      (uint64_t)status->st_mtim.tv_sec * NANOSECONDS_PER_SECOND +
					      (uint64_t)status->st_mtim.tv_nsec };
}

bool file_version_at(const char *path, struct file_version *version)
{
	struct stat status;

	if (stat(path, &status) != 0)
		return false;
	*version = file_version_of(&status);
	return true;
}

const char *proc_root(pid_t pid, char path[WAY_SIZE])
{
	snprintf(path, WAY_SIZE, "/proc/%d/root", pid);
	return path;
}

struct mapping mapping_within_root(pid_t pid, const struct mapping *mapping)
{
	struct mapping inside = *mapping;
	char root[WAY_SIZE], top[PATH_MAX];
	const ssize_t length = readlink(proc_root(pid, root), top, sizeof(top));

	if (length > 1 && (size_t)length < inside.path_length && inside.path[length] == '/' &&
	    memcmp(top, inside.path, (size_t)length) == 0) {
		inside.path += length;
		inside.path_length -= (size_t)length;
	}
	return inside;
}

const char *mapping_way(pid_t pid, const struct mapping *mapping, enum way way, char path[WAY_SIZE])
{
	const struct mapping named =
		way == WAY_INSIDE ? mapping_within_root(pid, mapping) : *mapping;
	const int length = (int)named.path_length;

	if (way == WAY_ROOT || way == WAY_INSIDE)
		snprintf(path, WAY_SIZE, "/proc/%d/root%.*s", pid, length, named.path);
	else if (way == WAY_PROGRAM)
		snprintf(path, WAY_SIZE, "/proc/%d/exe", pid);
	else if (way == WAY_MAPPING)
		snprintf(path, WAY_SIZE, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid,
			 named.start, named.end);
	else
		snprintf(path, WAY_SIZE, "%.*s", length, named.path);
	return path;
}

static bool is_mapped_here(const void *page, const struct mapping *theirs)
{
	struct buffer maps = { 0 };
	struct mapping ours;
	bool is_same = false;

	proc_read(getpid(), "maps", &maps);
	for (const char *line = buffer_text(&maps); mapping_next(&line, &ours);)
		is_same |= ours.start == (uintptr_t)page && mapping_has_same_file(&ours, theirs);
	buffer_free(&maps);
	return is_same;
}

/* A traced process chooses the path, so it may name a device. */
void *map_first_page(const char *path)
{
	struct stat status;
	const int descriptor = stat(path, &status) == 0 && S_ISREG(status.st_mode)
				       ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY)
				       : -1;

	if (descriptor < 0)
		return NULL;

	void *page = mmap(NULL, 1, PROT_READ, MAP_PRIVATE, descriptor, 0);

	close(descriptor);
	return page == MAP_FAILED ? NULL : page;
}

/* On overlayfs and btrfs, stat() gives other numbers than a mapping shows. So we map it too. */
static bool maps_alike(const char *path, const struct mapping *mapping)
{
	void *page = map_first_page(path);

	if (!page)
		return false;

	const bool is_alike = is_mapped_here(page, mapping);

	munmap(page, 1);
	return is_alike;
}

/* A link of /proc leads to what the process holds, and reads as that file's mappings do. */
static bool links_to(const char *path, const struct mapping *mapping)
{
	char name[PATH_MAX];

	return readlink(path, name, sizeof(name)) == (ssize_t)mapping->path_length &&
	       memcmp(name, mapping->path, mapping->path_length) == 0;
}

static bool leads_to(const struct mapping *mapping, enum way way, struct mapped_file *file)
{
	struct stat status;

	if (stat(file->path, &status) != 0 || !S_ISREG(status.st_mode))
		return false;
	file->version = file_version_of(&status);
	if (status.st_dev == mapping->device && status.st_ino == mapping->inode)
		return true;
	return way == WAY_PROGRAM || way == WAY_MAPPING ? links_to(file->path, mapping)
							: maps_alike(file->path, mapping);
}

/* A memfd, or a file that has been deleted, can be reached while the process has it open. */
static bool find_descriptor(pid_t pid, const struct mapping *mapping, struct mapped_file *file)
{
	bool is_found = false;

	snprintf(file->path, sizeof(file->path), "/proc/%d/fd", pid);

	DIR *descriptors = opendir(file->path);

	if (!descriptors)
		return false;
	for (const struct dirent *entry; !is_found && (entry = readdir(descriptors));) {
		snprintf(file->path, sizeof(file->path), "/proc/%d/fd/%s", pid, entry->d_name);
		is_found = links_to(file->path, mapping) && leads_to(mapping, WAY_OURS, file);
	}
	closedir(descriptors);
	return is_found;
}

bool mapped_file_find(pid_t pid, const struct mapping *mapping, struct mapped_file *file)
{
	for (enum way way = 0; way < WAY_COUNT; way++) {
		mapping_way(pid, mapping, way, file->path);
		if (leads_to(mapping, way, file))
			return true;
	}
	return mapping_is_deleted(mapping) && find_descriptor(pid, mapping, file);
}

struct object *mapped_file_open(const struct mapped_file *file, struct error *error)
{
	struct object *object = object_open(file->path, error);

	if (!object ||
	    (object->device == file->version.device && object->inode == file->version.inode))
		return object;
	object_close(object);
	error_set(error, ESTALE, "%s has just been replaced", file->path);
	return NULL;
}

/* These differ from build to build, and neither the loader nor a probe writes to them. */
bool object_may_be_loaded(const struct object *object, pid_t tid, uint64_t bias)
{
	static const char *const telling[] = { ".note.gnu.build-id", ".note.go.buildid",
					       ".eh_frame_hdr" };
	uint8_t loaded[COMPARED_SIZE];

	for (size_t i = 0; i < COUNT_OF(telling); i++) {
		const struct section *section = object_section_named(object, telling[i]);

		if (!section)
			continue;

		const size_t wanted =
			min_u64(section->range.end - section->range.start, sizeof(loaded));
		const size_t size = proc_peek(tid, bias + section->range.start, loaded, wanted);

		if (memcmp(loaded, section->bytes, size) != 0)
			return false;
	}
	return true;
}

bool object_may_be_mapped(const struct object *object, pid_t tid, const char *maps,
			  const struct mapping *mapping)
{
	struct loaded_elf elf;
	uint64_t bias;

	if (object_bias(object, mapping->start, mapping->offset, &bias) &&
	    object_may_be_loaded(object, tid, bias))
		return true;
	/* A second mapping of the code has other things around it than the file's notes. */
	return !loaded_find(tid, maps, mapping, &elf) ||
	       object_may_be_loaded(object, tid, elf.bias);
}

int file_from_bytes(const struct buffer *bytes)
{
	const int descriptor = bytes->failed ? -1 : memfd_create("dtrace-copy", MFD_CLOEXEC);
	size_t written = 0;

	for (ssize_t part = 1; descriptor >= 0 && part > 0 && written < bytes->size;) {
		part = write(descriptor, bytes->bytes + written, bytes->size - written);
		written += part > 0 ? (size_t)part : 0;
	}
	if (descriptor < 0 || written == bytes->size)
		return descriptor;
	close(descriptor);
	return -1;
}

int mapped_file_rebuild(pid_t tid, const struct loaded_elf *elf)
{
	struct buffer bytes = { 0 };
	const int descriptor = loaded_rebuild(tid, elf, &bytes) ? file_from_bytes(&bytes) : -1;

	buffer_free(&bytes);
	return descriptor;
}

const char *descriptor_path(pid_t keeper, int descriptor, char path[PROC_FD_PATH_SIZE])
{
	snprintf(path, PROC_FD_PATH_SIZE, "/proc/%d/fd/%d", keeper, descriptor);
	return path;
}
