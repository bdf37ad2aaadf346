/* Validates an image's header and section table, and copies entries out in the host's order. */
#include "dof/image.h"

#include <dtrace/dof.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define HEADER_FIELDS "111111111111111144448888"
#define SECTION_FIELDS "444488"

/* The bytes that a section takes. */
struct extent {
	uint32_t start;
	uint32_t end;
	dof_secidx_t index;
};

static void copy_out(const struct dof_image *image, uint64_t offset, void *entry, size_t size,
		     const char *fields)
{
	memcpy(entry, image->bytes + offset, size);
	if (image->swapped)
		dof_swap(entry, fields);
}

/* False if the magic number is wrong. */
static bool load_header(struct dof_image *image, const uint8_t *bytes)
{
	image->bytes = bytes;
	image->swapped = bytes[DOF_ID_ENCODING] != DOF_ENCODE_NATIVE;
	copy_out(image, 0, &image->header, sizeof(image->header), HEADER_FIELDS);
	return memcmp(bytes, DOF_MAG_STRING, DOF_MAG_STRLEN) == 0;
}

static int check_identity(const uint8_t *identity, struct error *error)
{
	static const struct {
		const char *name;
		uint8_t index, lowest, highest;
	} ranges[] = {
		{ "data model", DOF_ID_MODEL, DOF_MODEL_ILP32, DOF_MODEL_LP64 },
		{ "byte order", DOF_ID_ENCODING, DOF_ENCODE_LSB, DOF_ENCODE_MSB },
		{ "DOF version", DOF_ID_VERSION, DOF_VERSION_1, DOF_VERSION_3 },
		{ "DIF version", DOF_ID_DIFVERS, DIF_VERSION_2, DIF_VERSION_2 },
		{ "register count", DOF_ID_DIFIREG, 0, DIF_DIR_NREGS },
		{ "tuple register count", DOF_ID_DIFTREG, 0, DIF_DTR_NREGS },
	};

	for (size_t i = 0; i < COUNT_OF(ranges); i++) {
		const uint8_t value = identity[ranges[i].index];

		if (value < ranges[i].lowest || value > ranges[i].highest)
			return DOF_INVALID(error, "unsupported %s %u", ranges[i].name, value);
	}
	for (int i = DOF_ID_PAD; i < DOF_ID_SIZE; i++) {
		if (identity[i])
			return DOF_INVALID(error, "reserved byte %d is not zero", i);
	}
	return 0;
}

static uint64_t table_size(const dof_hdr_t *header)
{
	return (uint64_t)header->dofh_secnum * header->dofh_secsize;
}

static int check_header(const dof_hdr_t *header, size_t size, struct error *error)
{
	if (check_identity(header->dofh_ident, error) < 0)
		return -1;
	if (header->dofh_flags != DOF_FL_VALID)
		return DOF_INVALID(error, "unknown flags 0x%x", header->dofh_flags);
	if (header->dofh_filesz > DOF_IMAGE_SIZE_MAX)
		return DOF_INVALID(error,
				   "the image's size of %" PRIu64 " bytes is over the limit of %u",
				   header->dofh_filesz, DOF_IMAGE_SIZE_MAX);
	if (header->dofh_filesz > size)
		return DOF_INVALID(error, "the image is truncated: %zu of %" PRIu64 " bytes", size,
				   header->dofh_filesz);
	if (header->dofh_loadsz > header->dofh_filesz)
		return DOF_INVALID(error, "the loadable part is larger than the image");
	if (header->dofh_hdrsize < sizeof(dof_hdr_t))
		return DOF_INVALID(error, "a header size of %u is too small", header->dofh_hdrsize);
	if (header->dofh_secsize < sizeof(dof_sec_t))
		return DOF_INVALID(error, "a section header size of %u is too small",
				   header->dofh_secsize);
	if ((header->dofh_secoff | header->dofh_secsize) % sizeof(uint64_t))
		return DOF_INVALID(error, "the section table is misaligned");
	if (header->dofh_secoff < header->dofh_hdrsize)
		return DOF_INVALID(error, "the section table overlaps the header");
	if (!lies_within(header->dofh_secoff, table_size(header), header->dofh_loadsz))
		return DOF_INVALID(error, "the section table runs past the loadable part");
	return 0;
}

static int check_placement(const dof_hdr_t *header, const struct dof_section *section,
			   struct error *error)
{
	const uint64_t offset = section->header.dofs_offset;
	const uint64_t size = section->header.dofs_size;
	const uint32_t alignment = section->header.dofs_align;
	const bool loadable = section->header.dofs_flags & DOF_SECF_LOAD;

	if (!lies_within(offset, size, header->dofh_filesz))
		return DOF_INVALID(error, "it runs past the end of the image");
	if (loadable && !lies_within(offset, size, header->dofh_loadsz))
		return DOF_INVALID(error, "it runs past the loadable part");
	if (!loadable && DOF_SEC_ISLOADABLE(section->header.dofs_type))
		return DOF_INVALID(error, "it is not marked as loadable");
	if (alignment & (alignment - 1))
		return DOF_INVALID(error, "its alignment of %u is not a power of two", alignment);
	if (offset % max_u64(alignment, section->layout->alignment))
		return DOF_INVALID(error, "its offset of %" PRIu64 " is misaligned", offset);
	if (size && offset < header->dofh_hdrsize)
		return DOF_INVALID(error, "it overlaps the header");
	if (size && offset < header->dofh_secoff + table_size(header) &&
	    offset + size > header->dofh_secoff)
		return DOF_INVALID(error, "it overlaps the section table");
	return 0;
}

static int check_contents(const struct dof_image *image, const struct dof_section *section,
			  struct error *error)
{
	const struct dof_layout *layout = section->layout;
	const uint64_t size = section->header.dofs_size;
	const uint32_t stride = section->header.dofs_entsize;

	if (layout->shape == DOF_SHAPE_RECORD && size < layout->size)
		return DOF_INVALID(error, "its size of %" PRIu64 " is too small", size);
	if (layout->shape == DOF_SHAPE_ARRAY && size) {
		if (stride < layout->size || stride % layout->alignment)
			return DOF_INVALID(error, "its entry size of %u is wrong", stride);
		if (size % stride)
			return DOF_INVALID(error, "it ends inside an entry");
	}
	if (section->header.dofs_type == DOF_SECT_STRTAB && size &&
	    image->bytes[section->header.dofs_offset + size - 1])
		return DOF_INVALID(error, "it does not end with a NUL");
	return 0;
}

static int compare_extents(const void *left, const void *right)
{
	const struct extent *a = left;
	const struct extent *b = right;

	if (a->start != b->start)
		return a->start < b->start ? -1 : 1;
	return a->index < b->index ? -1 : 1;
}

/* extents has room for each section. */
static int check_sections(const struct dof_image *image, struct extent *extents,
			  struct error *error)
{
	size_t count = 0;

	for (dof_secidx_t i = 0; i < image->header.dofh_secnum; i++) {
		const struct dof_section section = dof_image_section(image, i);
		const uint32_t start = (uint32_t)section.header.dofs_offset;
		const uint32_t size = (uint32_t)section.header.dofs_size;

		if (check_placement(&image->header, &section, error) < 0 ||
		    check_contents(image, &section, error) < 0)
			return dof_blame(&section, error);
		if (size)
			extents[count++] = (struct extent){ start, start + size, i };
	}
	qsort(extents, count, sizeof(*extents), compare_extents);
	for (size_t i = 1; i < count; i++) {
		if (extents[i].start < extents[i - 1].end) {
			const struct dof_section section =
				dof_image_section(image, extents[i].index);

			DOF_INVALID(error, "it overlaps section %u", extents[i - 1].index);
			return dof_blame(&section, error);
		}
	}
	return 0;
}

int dof_image_open(struct dof_image *image, const void *bytes, size_t size, struct error *error)
{
	if (size < sizeof(dof_hdr_t))
		return DOF_INVALID(error, "not DOF: %zu bytes are too few for a header", size);
	if (!load_header(image, bytes))
		return DOF_INVALID(error, "not DOF: the magic number is wrong");
	if (check_header(&image->header, size, error) < 0)
		return error_prefix(error, "DOF header");

	struct extent *extents = calloc((size_t)image->header.dofh_secnum + 1, sizeof(*extents));
	const int status = extents ? check_sections(image, extents, error) : error_no_memory(error);

	free(extents);
	return status;
}

uint64_t dof_image_claimed_size(const void *bytes)
{
	struct dof_image image;

	return load_header(&image, bytes) ? image.header.dofh_filesz : 0;
}

static uint32_t stride_of(const struct dof_section *section)
{
	const struct dof_layout *layout = section->layout;

	if (layout->shape != DOF_SHAPE_ARRAY)
		return layout->size;
	return (uint32_t)max_u64(section->header.dofs_entsize, layout->size);
}

struct dof_section dof_image_section(const struct dof_image *image, dof_secidx_t index)
{
	struct dof_section section = { .index = index, .count = 1 };

	copy_out(image, image->header.dofh_secoff + (uint64_t)index * image->header.dofh_secsize,
		 &section.header, sizeof(section.header), SECTION_FIELDS);
	section.layout = dof_layout(section.header.dofs_type);
	if (section.layout->shape != DOF_SHAPE_RECORD)
		section.count = (uint32_t)section.header.dofs_size / stride_of(&section);
	return section;
}

int dof_image_follow(const struct dof_image *image, dof_secidx_t link, uint32_t type,
		     struct dof_section *section, struct error *error)
{
	if (link >= image->header.dofh_secnum) {
		DOF_INVALID(error, "its %s section, %u, does not exist", dof_layout(type)->name,
			    link);
		return -1;
	}
	*section = dof_image_section(image, link);
	if (section->header.dofs_type != type)
		return DOF_INVALID(error, "section %u is %s, not %s", link, section->layout->name,
				   dof_layout(type)->name);
	return 0;
}

void dof_image_entry(const struct dof_image *image, const struct dof_section *section,
		     uint32_t index, void *entry)
{
	copy_out(image, section->header.dofs_offset + (uint64_t)index * stride_of(section), entry,
		 section->layout->size, section->layout->fields);
}

void dof_image_entries(const struct dof_image *image, const struct dof_section *section,
		       void *entries)
{
	for (uint32_t i = 0; i < section->count; i++)
		dof_image_entry(image, section, i,
				(char *)entries + (size_t)i * section->layout->size);
}

bool dof_image_trailing_word(const struct dof_image *image, const struct dof_section *section,
			     uint32_t index, uint32_t *word)
{
	const uint64_t offset = section->layout->size + (uint64_t)index * sizeof(*word);

	if (!lies_within(offset, sizeof(*word), section->header.dofs_size))
		return false;
	copy_out(image, section->header.dofs_offset + offset, word, sizeof(*word), "4");
	return true;
}

void dof_image_reverse(void *bytes)
{
	uint8_t *start = bytes;
	struct dof_image image;

	load_header(&image, start);
	for (dof_secidx_t i = 0; i < image.header.dofh_secnum; i++) {
		const struct dof_section section = dof_image_section(&image, i);
		uint8_t *entry = start + section.header.dofs_offset;
		const uint8_t *end = entry + section.header.dofs_size;

		for (uint32_t j = 0; j < section.count; j++, entry += stride_of(&section))
			dof_swap(entry, section.layout->fields);
		/* The words that follow a record. */
		for (; end - entry >= (ptrdiff_t)sizeof(uint32_t); entry += sizeof(uint32_t))
			dof_swap(entry, "4");
		dof_swap(start + image.header.dofh_secoff + (uint64_t)i * image.header.dofh_secsize,
			 SECTION_FIELDS);
	}
	dof_swap(start, HEADER_FIELDS);
	start[DOF_ID_ENCODING] = DOF_ENCODE_LSB + DOF_ENCODE_MSB - DOF_ENCODE_NATIVE;
}

int dof_blame(const struct dof_section *section, struct error *error)
{
	return error_prefix(error, "DOF section %u (%s)", section->index, section->layout->name);
}
