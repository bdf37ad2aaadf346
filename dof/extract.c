/* Tells what kind of file holds the images, and cuts them out of its sections. */
#include "dof/extract.h"

#include <elf.h>
#include <inttypes.h>
#include <string.h>

#include "base/escape.h"
#include "dof/search.h"

/* Of a section's name, as a message shows it and as an image keeps it. */
enum { NAME_LENGTH_MAX = 128 };

static bool starts_image(const struct dof_search *search, uint64_t offset, uint64_t end)
{
	return lies_within(offset, DOF_MAG_STRLEN, end) &&
	       memcmp(search->bytes + offset, DOF_MAG_STRING, DOF_MAG_STRLEN) == 0;
}

/* An image whose header cannot be right gets all that is left, so that its reader can say why. */
static size_t image_size(const uint8_t *bytes, uint64_t available)
{
	const uint64_t claimed = available < sizeof(dof_hdr_t) ? 0 : dof_image_claimed_size(bytes);

	return claimed < sizeof(dof_hdr_t) ? available : min_u64(claimed, available);
}

/* A linker joins the like-named sections of its inputs, with zeros between to align them. */
static int add_images(struct dof_search *search, dtrace_dof_image_t image, uint64_t end)
{
	const char *place = image.place;

	for (;;) {
		image.bytes = search->bytes + image.offset;
		image.size = image_size(image.bytes, end - image.offset);
		if (!image.place || !arena_push(search->arena, &search->images, image))
			return error_no_memory(search->error);

		uint64_t next = image.offset + image.size;

		while (next < end && !search->bytes[next])
			next++;
		if (!starts_image(search, next, end))
			return 0;
		image.address += image.section ? next - image.offset : 0;
		image.offset = next;
		image.place = arena_printf(search->arena, "%s%simage at offset %" PRIu64, place,
					   *place ? ", " : "", next);
	}
}

static const char *name_place(struct dof_search *search, const struct dof_candidate *section)
{
	struct buffer text = { 0 };

	buffer_printf(&text, "%s %" PRIu64 " (", section->kind, section->number);
	escape_as_literal(&text, section->name, strnlen(section->name, NAME_LENGTH_MAX));
	buffer_putc(&text, ')');

	const char *place = text.failed ? NULL : arena_strdup(search->arena, text.bytes);

	buffer_free(&text);
	return place;
}

int dof_search_section(struct dof_search *search, const struct dof_candidate *section)
{
	const bool has_magic = section->size >= DOF_MAG_STRLEN &&
			       starts_image(search, section->offset, section->end);

	if (!section->size || (!has_magic && !section->is_marked))
		return 0;

	const dtrace_dof_image_t image = {
		.offset = section->offset,
		.address = section->address,
		.section = arena_printf(search->arena, "%.*s", NAME_LENGTH_MAX, section->name),
		.machine = section->machine,
		.place = name_place(search, section),
	};

	if (!image.section || !image.place)
		return error_no_memory(search->error);
	if (!lies_within(section->offset, section->size, section->end))
		return DOF_INVALID(search->error, "%s: it runs past the end of the object",
				   image.place);
	if (!has_magic)
		return DOF_INVALID(search->error, "%s: not DOF: the magic number is wrong",
				   image.place);
	/* Sections that name the same bytes again and again would multiply the work. */
	search->taken += section->size;
	if (search->taken > search->size)
		return DOF_INVALID(search->error, "%s: it overlaps another section", image.place);
	return add_images(search, image, section->offset + section->size);
}

static int search_raw(struct dof_search *search)
{
	return add_images(search, (dtrace_dof_image_t){ .place = "" }, search->size);
}

int dof_identify(const void *bytes, size_t size, dtrace_dof_container_t *container,
		 struct error *error)
{
	if (size < DOF_FILE_MAGIC_SIZE)
		return DOF_INVALID(error, "not DOF, ELF or Mach-O: it has only %zu bytes", size);
	if (memcmp(bytes, DOF_MAG_STRING, DOF_MAG_STRLEN) == 0)
		*container = DTRACE_DOF_RAW;
	else if (memcmp(bytes, ELFMAG, SELFMAG) == 0)
		*container = DTRACE_DOF_ELF;
	else if (dof_is_macho(bytes))
		*container = DTRACE_DOF_MACHO;
	else if (dof_is_fat_macho(bytes))
		*container = DTRACE_DOF_FAT_MACHO;
	else
		return DOF_INVALID(error, "not DOF, ELF or Mach-O: the magic number is wrong");
	return 0;
}

int dof_extract(dtrace_dof_file_t *file, struct arena *arena, const void *bytes, size_t size,
		struct error *error)
{
	static int (*const walkers[])(struct dof_search *) = {
		[DTRACE_DOF_RAW] = search_raw,
		[DTRACE_DOF_ELF] = dof_search_elf,
		[DTRACE_DOF_MACHO] = dof_search_macho,
		[DTRACE_DOF_FAT_MACHO] = dof_search_fat_macho,
	};
	struct dof_search search = { .bytes = bytes, .size = size, .arena = arena, .error = error };

	if (dof_identify(bytes, size, &file->container, error) < 0 ||
	    walkers[file->container](&search) < 0)
		return -1;
	file->images = search.images.items;
	file->image_count = search.images.count;
	file->bytes = bytes;
	file->size = size;
	return 0;
}
