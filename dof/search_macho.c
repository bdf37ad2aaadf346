/* Walks the sections of a Mach-O file. Fields are read byte by byte, so nothing need be aligned. */
#include <inttypes.h>

#include "dof/search.h"

#define MAGIC_32 0xfeedfaceU
#define MAGIC_64 0xfeedfacfU
#define FAT_MAGIC_32 0xcafebabeU
#define FAT_MAGIC_64 0xcafebabfU

/* Where fields are, in the structs that are alike in both classes. */
enum {
	HEADER_CPU = 4,
	HEADER_COMMAND_COUNT = 16,
	HEADER_COMMANDS_SIZE = 20,
	COMMAND_SIZE = 4,
	COMMAND_HEADER_SIZE = 8,
	NAME_SIZE = 16,
	SECTION_SEGMENT = 16,
	SECTION_ADDRESS = 32,
	FAT_COUNT = 4,
	FAT_HEADER_SIZE = 8,
	SLICE_OFFSET = 8,
};

/* The low byte of a section's flags. Those that are filled with zeros are not in the file. */
enum { ZEROS = 0x1, LARGE_ZEROS = 0xc, DTRACE_DOF = 0xf, THREAD_ZEROS = 0x12 };

struct word_class {
	uint32_t word;
	uint32_t header_size;
	uint32_t segment_command;
	uint32_t segment_size;
	uint32_t segment_section_count;
	uint32_t section_size;
	uint32_t section_offset;
	uint32_t section_flags;
	uint32_t slice_size;
};

static const struct word_class narrow = { 4, 28, 0x01, 56, 48, 68, 40, 56, 20 };
static const struct word_class wide = { 8, 32, 0x19, 72, 64, 80, 48, 64, 32 };

/* A thin file, a slice of a fat one, or the fat one itself. */
struct object {
	struct dof_search *search;
	const uint8_t *bytes;
	uint64_t size;
	const struct word_class *class;
	bool is_big_endian;
	const char *label; /* of its sections in messages */
	uint64_t section_count;
};

static uint64_t field(const struct object *object, uint64_t offset, uint32_t width)
{
	uint64_t value = 0;

	for (uint32_t i = 0; i < width; i++)
		value = value << 8 |
			object->bytes[offset + (object->is_big_endian ? i : width - 1 - i)];
	return value;
}

/* Learns the class and byte order from the magic number. */
static bool recognize(struct object *object, uint32_t narrow_magic, uint32_t wide_magic)
{
	for (int order = 0; order < 2; order++) {
		object->is_big_endian = order;

		const uint64_t magic = field(object, 0, 4);

		object->class = magic == wide_magic ? &wide : &narrow;
		if (magic == narrow_magic || magic == wide_magic)
			return true;
	}
	return false;
}

bool dof_is_macho(const uint8_t *magic)
{
	return recognize(&(struct object){ .bytes = magic }, MAGIC_32, MAGIC_64);
}

bool dof_is_fat_macho(const uint8_t *magic)
{
	return recognize(&(struct object){ .bytes = magic }, FAT_MAGIC_32, FAT_MAGIC_64);
}

static int visit_section(struct object *object, uint64_t at)
{
	const struct word_class *class = object->class;
	const uint64_t base = (uint64_t)(object->bytes - object->search->bytes);
	const uint64_t offset = field(object, at + class->section_offset, 4);
	const uint8_t type = (uint8_t)field(object, at + class->section_flags, 4);
	const char *names = (const char *)object->bytes + at;
	char name[2 * NAME_SIZE + 2];

	object->section_count++;
	/*
	 * A file of debugging symbols keeps the headers of sections that it lacks, with offset 0.
	 */
	if (!offset || type == ZEROS || type == LARGE_ZEROS || type == THREAD_ZEROS)
		return 0;
	snprintf(name, sizeof(name), "%.*s,%.*s", NAME_SIZE, names + SECTION_SEGMENT, NAME_SIZE,
		 names);

	const struct dof_candidate section = {
		.kind = object->label,
		.number = object->section_count,
		.name = name,
		.offset = base + offset,
		.size = field(object, at + SECTION_ADDRESS + class->word, class->word),
		.end = base + object->size,
		.address = field(object, at + SECTION_ADDRESS, class->word),
		.machine = (uint32_t)field(object, HEADER_CPU, 4),
		.is_marked = type == DTRACE_DOF,
	};

	return dof_search_section(object->search, &section);
}

/* Returns what is wrong with the load command, or NULL. */
static const char *measure_command(const struct object *object, uint64_t at, uint64_t end,
				   uint64_t *size, uint64_t *section_count)
{
	const struct word_class *class = object->class;

	*size = COMMAND_HEADER_SIZE;
	*section_count = 0;
	if (lies_within(at, *size, end))
		*size = field(object, at + COMMAND_SIZE, 4);
	if (!lies_within(at, max_u64(*size, COMMAND_HEADER_SIZE), end))
		return "it runs past the load commands";

	const bool is_segment = field(object, at, 4) == class->segment_command;

	if (*size < (is_segment ? class->segment_size : COMMAND_HEADER_SIZE))
		return "its size is too small";
	if (is_segment)
		*section_count = field(object, at + class->segment_section_count, 4);
	if (is_segment && *section_count * class->section_size > *size - class->segment_size)
		return "its sections run past its end";
	return NULL;
}

/* title starts each message. */
static int walk_object(struct dof_search *search, uint64_t start, uint64_t size, const char *title)
{
	struct object object = { .search = search, .bytes = search->bytes + start, .size = size };
	char label[64];

	if (size < sizeof(uint32_t) || !recognize(&object, MAGIC_32, MAGIC_64))
		return DOF_INVALID(search->error, "%s header: the magic number is wrong", title);

	const struct word_class *class = object.class;
	uint64_t at = class->header_size;

	if (size < at)
		return DOF_INVALID(search->error, "%s header: it is truncated", title);

	const uint64_t end = at + field(&object, HEADER_COMMANDS_SIZE, 4);

	if (end > size)
		return DOF_INVALID(search->error, "%s header: the load commands are truncated",
				   title);
	snprintf(label, sizeof(label), "%s section", title);
	object.label = label;
	for (uint64_t i = 0, length, count; i < field(&object, HEADER_COMMAND_COUNT, 4);
	     i++, at += length) {
		const char *fault = measure_command(&object, at, end, &length, &count);

		if (fault)
			return DOF_INVALID(search->error, "%s load command %" PRIu64 ": %s", title,
					   i, fault);
		for (uint64_t j = 0; j < count; j++) {
			if (visit_section(&object,
					  at + class->segment_size + j * class->section_size) < 0)
				return -1;
		}
	}
	return 0;
}

int dof_search_macho(struct dof_search *search)
{
	return walk_object(search, 0, search->size, "Mach-O");
}

int dof_search_fat_macho(struct dof_search *search)
{
	struct object fat = { .bytes = search->bytes };
	uint64_t taken = 0;

	recognize(&fat, FAT_MAGIC_32, FAT_MAGIC_64);

	const struct word_class *class = fat.class;
	const uint64_t count = search->size < FAT_HEADER_SIZE ? 0 : field(&fat, FAT_COUNT, 4);

	if (!lies_within(FAT_HEADER_SIZE, count * class->slice_size, search->size))
		return DOF_INVALID(search->error,
				   "fat Mach-O header: the table of slices is truncated");
	for (uint64_t i = 0; i < count; i++) {
		const uint64_t at = FAT_HEADER_SIZE + i * class->slice_size + SLICE_OFFSET;
		const uint64_t start = field(&fat, at, class->word);
		const uint64_t size = field(&fat, at + class->word, class->word);
		char title[40];

		snprintf(title, sizeof(title), "Mach-O slice %" PRIu64, i);
		if (!lies_within(start, size, search->size))
			return DOF_INVALID(search->error, "%s: it runs past the end of the file",
					   title);
		taken += size;
		if (taken > search->size)
			return DOF_INVALID(search->error, "%s: it overlaps another slice", title);
		if (walk_object(search, start, size, title) < 0)
			return -1;
	}
	return 0;
}
