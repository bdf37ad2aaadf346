/* Reads and parses the files of /proc/PID, as proc(5) lays them out. */
#include "object/proc.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/macros.h"
#include "base/prefix.h"

#define DELETED " (deleted)"

int proc_read(pid_t pid, const char *name, struct buffer *text)
{
	char path[64];

	buffer_truncate(text, 0);
	snprintf(path, sizeof(path), "/proc/%d/%s", pid, name);
	FILE *stream = fopen(path, "re");
	if (!stream)
		return -1;
	int result = buffer_read(text, stream, SIZE_MAX / 2);
	int cause = errno;
	fclose(stream);
	errno = cause;
	return result;
}

static const char *next_column(const char *text)
{
	text += strcspn(text, " \n");
	return text + strspn(text, " ");
}

bool mapping_next(const char **cursor, struct mapping *mapping)
{
	char *rest;

	mapping->start = strtoull(*cursor, &rest, 16);
	if (*rest != '-')
		return false;
	mapping->end = strtoull(rest + 1, NULL, 16);

	const char *permissions = next_column(rest);
	const char *offset = next_column(permissions);
	const char *device = next_column(offset);
	const char *inode = next_column(device);
	const unsigned int major_number = (unsigned int)strtoul(device, &rest, 16);

	mapping->device =
		makedev(major_number, (unsigned int)strtoul(rest + (*rest == ':'), NULL, 16));
	mapping->is_executable = memchr(permissions, 'x', (size_t)(offset - permissions)) != NULL;
	mapping->is_shared = memchr(permissions, 's', (size_t)(offset - permissions)) != NULL;
	mapping->is_anonymous = memchr(permissions, MAPPING_ANONYMOUS_LETTER,
				       (size_t)(offset - permissions)) != NULL;
	mapping->may_change = strcspn(permissions, "ws") < (size_t)(offset - permissions);
	mapping->offset = strtoull(offset, NULL, 16);
	mapping->inode = strtoull(inode, NULL, 10);
	mapping->path = next_column(inode);
	mapping->path_length = strcspn(mapping->path, "\n");

	*cursor = mapping->path + mapping->path_length;
	*cursor += **cursor == '\n';
	return true;
}

bool mapping_find_at(const char *maps, uint64_t address, struct mapping *mapping)
{
	while (mapping_next(&maps, mapping))
		if (address < mapping->end)
			return address >= mapping->start;
	return false;
}

bool mapping_has_same_file(const struct mapping *a, const struct mapping *b)
{
	return a->device == b->device && a->inode == b->inode;
}

bool mapping_is_named(const struct mapping *mapping, const char *name)
{
	return mapping->path_length == strlen(name) &&
	       memcmp(mapping->path, name, mapping->path_length) == 0;
}

bool mapping_precedes_data(const struct mapping *mapping, const char *rest)
{
	struct mapping last = *mapping, next;

	for (; mapping_next(&rest, &next) && mapping_has_same_file(&next, mapping) &&
	       next.start == last.end && next.offset > 0;
	     last = next)
		if (next.may_change)
			return true;
	return false;
}

/* A JIT compiler that maps its code twice uses shared memory, which has an inode. */
bool mapping_is_generated(const struct mapping *mapping)
{
	if (!mapping->is_executable)
		return false;
	if (mapping->inode)
		return mapping->is_shared && mapping_is_deleted(mapping);
	return !mapping_is_named(mapping, VDSO_NAME) && !mapping_is_named(mapping, "[vsyscall]");
}

bool mapping_is_deleted(const struct mapping *mapping)
{
	size_t suffix = strlen(DELETED);

	return mapping->path_length > suffix &&
	       memcmp(mapping->path + mapping->path_length - suffix, DELETED, suffix) == 0;
}

bool mapping_is_nameless(const struct mapping *mapping)
{
	static const char *const prefixes[] = { "/memfd:", "/dev/zero", "/SYSV" };

	for (size_t i = 0; i < COUNT_OF(prefixes); i++)
		if (has_prefix(mapping->path, prefixes[i]))
			return true;
	return false;
}

const char *mapping_file_name(struct arena *arena, const struct mapping *mapping)
{
	const size_t length =
		mapping->path_length - (mapping_is_deleted(mapping) ? strlen(DELETED) : 0);
	const char *slash = memrchr(mapping->path, '/', length);
	const char *start = slash ? slash + 1 : mapping->path;

	return arena_strndup(arena, start, (size_t)(mapping->path + length - start));
}

const char *status_field(const char *status, const char *name)
{
	size_t length = strlen(name);

	while (*status) {
		if (strncmp(status, name, length) == 0 && status[length] == ':')
			return status + length + 1 + strspn(status + length + 1, " \t");
		status += strcspn(status, "\n");
		status += *status == '\n';
	}
	return "";
}

uint64_t proc_status_number(pid_t pid, const char *name, int base)
{
	struct buffer status = { 0 };

	proc_read(pid, "status", &status);
	uint64_t number = strtoull(status_field(buffer_text(&status), name), NULL, base);
	buffer_free(&status);
	return number;
}

uint64_t proc_address_space_limit(pid_t pid)
{
	static const char label[] = "Max address space";
	struct buffer limits = { 0 };
	uint64_t limit = UINT64_MAX;
	char *end;

	proc_read(pid, "limits", &limits);
	const char *line = strstr(buffer_text(&limits), label);
	if (line) {
		uint64_t number = strtoull(line + strlen(label), &end, 10);

		if (end != line + strlen(label))
			limit = number;
	}
	buffer_free(&limits);
	return limit;
}

uint64_t proc_auxiliary_value(pid_t pid, uint64_t type)
{
	struct buffer vector = { 0 };
	Elf64_auxv_t entry;
	uint64_t value = 0;

	proc_read(pid, "auxv", &vector);
	for (size_t at = 0; at + sizeof(entry) <= vector.size; at += sizeof(entry)) {
		memcpy(&entry, vector.bytes + at, sizeof(entry));
		if (entry.a_type == type)
			value = entry.a_un.a_val;
	}
	buffer_free(&vector);
	return value;
}

size_t proc_peek(pid_t tid, uint64_t address, void *to, size_t size)
{
	struct iovec local = { to, size }, remote = { (void *)(uintptr_t)address, size };
	ssize_t moved = process_vm_readv(tid, &local, 1, &remote, 1, 0);

	return moved < 0 ? 0 : (size_t)moved;
}

size_t proc_poke(pid_t tid, uint64_t address, const void *from, size_t size)
{
	struct iovec local = { (void *)from, size }, remote = { (void *)(uintptr_t)address, size };
	ssize_t moved = process_vm_writev(tid, &local, 1, &remote, 1, 0);

	return moved < 0 ? 0 : (size_t)moved;
}

int proc_open_memory(pid_t tid)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/mem", tid);
	return open(path, O_RDWR | O_CLOEXEC);
}
