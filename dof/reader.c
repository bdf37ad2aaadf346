/* Moves tables and strings from the image into the reader's arena. */
#include "dof/reader.h"

#include <dtrace/dof.h>
#include <inttypes.h>

void *dof_reader_array(struct dof_reader *reader, size_t count, size_t size)
{
	void *array = arena_array(reader->arena, count, size);

	if (!array)
		error_no_memory(reader->error);
	return array;
}

void *dof_reader_copy(struct dof_reader *reader, const struct dof_section *section)
{
	void *entries = dof_reader_array(reader, section->count, section->layout->size);

	if (entries)
		dof_image_entries(&reader->image, section, entries);
	return entries;
}

const void *dof_reader_shared(struct dof_reader *reader, dof_secidx_t link, uint32_t type,
			      uint32_t *count)
{
	struct dof_section section;

	if (dof_image_follow(&reader->image, link, type, &section, reader->error) < 0)
		return NULL;

	struct dof_slot *slot = &reader->slots[link];

	if (!slot->decoded)
		slot->decoded = dof_reader_copy(reader, &section);
	*count = section.count;
	return slot->decoded;
}

int dof_reader_strings(struct dof_reader *reader, dof_secidx_t link, struct dof_strings *strings)
{
	strings->bytes = dof_reader_shared(reader, link, DOF_SECT_STRTAB, &strings->size);
	return strings->bytes ? 0 : -1;
}

int dof_reader_string(struct dof_reader *reader, const struct dof_strings *strings, uint64_t offset,
		      const char **text)
{
	if (offset >= strings->size)
		return DOF_INVALID(reader->error, "string offset %" PRIu64 " is out of range",
				   offset);
	*text = strings->bytes + offset;
	return 0;
}

bool dof_reader_shared_numbers_only(const struct dof_reader *reader)
{
	return reader->image.header.dofh_ident[DOF_ID_VERSION] == DOF_VERSION_3 &&
	       !reader->has_notes;
}
