/* Finds the file to which a stripped object's symbols were moved: by build id, or by debuglink. */
#include <elfutils/libdwelf.h>
#include <errno.h>
#include <string.h>
#include <zlib.h>

#include "base/buffer.h"
#include "object/object.h"

#define SYSTEM_DEBUG_DIRECTORY "/usr/lib/debug"

struct hunt {
	const struct object *object;
	const uint8_t *build_id;
	ssize_t build_id_size;
	const char *link;
	GElf_Word checksum;
	struct buffer path;
	struct object *found;
	bool failed;
};

static bool has_build_id(const struct hunt *hunt, const struct object *candidate)
{
	const void *id;

	return dwelf_elf_gnu_build_id(candidate->elf, &id) == hunt->build_id_size &&
	       memcmp(id, hunt->build_id, (size_t)hunt->build_id_size) == 0;
}

static bool has_checksum(const struct hunt *hunt, const struct object *candidate)
{
	size_t size;
	const char *bytes = elf_rawfile(candidate->elf, &size);

	return bytes && crc32_z(0, (const Bytef *)bytes, size) == hunt->checksum;
}

/* Uses up the path. Another build's symbols would put probes in the middle of instructions. */
static void try_path(struct hunt *hunt, bool (*belongs)(const struct hunt *, const struct object *))
{
	struct error error = { 0 };
	struct object *candidate =
		hunt->found ? NULL : object_open(buffer_text(&hunt->path), &error);

	hunt->failed |= hunt->path.failed || error.code == ENOMEM;
	buffer_truncate(&hunt->path, 0);
	if (candidate && !object_is_stripped(candidate) && belongs(hunt, candidate))
		hunt->found = candidate;
	else
		object_close(candidate);
}

/* A tree holds the debug files of a whole system. */
static void search_tree(struct hunt *hunt, const char *root, const char *tree)
{
	const char *directory = hunt->object->origin.directory;

	if (hunt->build_id_size > 0) {
		buffer_printf(&hunt->path, "%s%s/.build-id/", root, tree);
		for (ssize_t i = 0; i < hunt->build_id_size; i++)
			buffer_printf(&hunt->path, "%02x%s", hunt->build_id[i], i == 0 ? "/" : "");
		buffer_puts(&hunt->path, ".debug");
		try_path(hunt, has_build_id);
	}
	if (hunt->link && directory) {
		buffer_printf(&hunt->path, "%s%s%s/%s", root, tree, directory, hunt->link);
		try_path(hunt, has_checksum);
	}
}

static void search_root(struct hunt *hunt, const char *root)
{
	static const char *const nearby[] = { "", "/.debug" };
	const char *directory = hunt->object->origin.directory;

	search_tree(hunt, root, SYSTEM_DEBUG_DIRECTORY);
	for (size_t i = 0; hunt->link && directory && i < COUNT_OF(nearby); i++) {
		buffer_printf(&hunt->path, "%s%s%s/%s", root, directory, nearby[i], hunt->link);
		try_path(hunt, has_checksum);
	}
}

bool object_find_debug_file(struct object *object)
{
	struct hunt hunt = { .object = object };
	const void *build_id = NULL;

	if (!object_is_stripped(object))
		return true;
	hunt.build_id_size = dwelf_elf_gnu_build_id(object->elf, &build_id);
	hunt.build_id = build_id;
	hunt.link = dwelf_elf_gnu_debuglink(object->elf, &hunt.checksum);
	if (hunt.link && strchr(hunt.link, '/'))
		hunt.link = NULL;

	if (object->origin.debug_tree)
		search_tree(&hunt, "", object->origin.debug_tree);
	if (object->origin.root)
		search_root(&hunt, object->origin.root);
	search_root(&hunt, "");
	buffer_free(&hunt.path);
	object->debug_file = hunt.found;
	return !hunt.failed;
}
