/* Lays out an image: header, section table, loadable sections, strings, and then the rest. */
#include "dof/builder.h"

#include <errno.h>
#include <string.h>

static dof_sec_t *sections_of(const struct dof_builder *builder)
{
	return (dof_sec_t *)(void *)builder->sections.bytes;
}

static uint32_t section_count(const struct dof_builder *builder)
{
	return (uint32_t)(builder->sections.size / sizeof(dof_sec_t));
}

static bool has_failed(const struct dof_builder *builder)
{
	return builder->image->failed || builder->sections.failed || builder->strings.failed;
}

void dof_builder_start(struct dof_builder *builder, struct buffer *image)
{
	*builder = (struct dof_builder){ .image = image };
	dof_builder_section(builder, DOF_SECT_STRTAB);
	buffer_putc(&builder->strings, '\0');
}

dof_stridx_t dof_builder_string(struct dof_builder *builder, const char *text)
{
	uintptr_t offset = (uintptr_t)table_get_name(&builder->string_offsets, text);

	if (!offset && *text) {
		offset = builder->strings.size;
		buffer_append(&builder->strings, text, strlen(text) + 1);
		if (!table_put_name(&builder->string_offsets, text, (void *)offset))
			builder->strings.failed = true;
	}
	return (dof_stridx_t)offset;
}

dof_stridx_t dof_builder_string_run(struct dof_builder *builder, const char *const *texts,
				    size_t count)
{
	const size_t offset = count ? builder->strings.size : 0;

	for (size_t i = 0; i < count; i++)
		buffer_append(&builder->strings, texts[i], strlen(texts[i]) + 1);
	return (dof_stridx_t)offset;
}

/* The string table ends the loadable part. */
static void place_strings(struct dof_builder *builder)
{
	if (builder->strings_placed || has_failed(builder))
		return;

	dof_sec_t *section = &sections_of(builder)[DOF_BUILDER_STRINGS];

	section->dofs_offset = builder->image->size;
	section->dofs_size = builder->strings.size;
	buffer_append(builder->image, builder->strings.bytes, builder->strings.size);
	builder->strings_placed = true;
}

dof_secidx_t dof_builder_section(struct dof_builder *builder, uint32_t type)
{
	const struct dof_layout *layout = dof_layout(type);
	struct buffer *image = builder->image;

	if (!DOF_SEC_ISLOADABLE(type))
		place_strings(builder);

	const dof_sec_t section = {
		.dofs_type = type,
		.dofs_align = layout->alignment,
		.dofs_flags = DOF_SEC_ISLOADABLE(type) ? DOF_SECF_LOAD : 0,
		/* illumos gives a probe description an entry size, although it is one record. */
		.dofs_entsize = layout->shape == DOF_SHAPE_ARRAY || type == DOF_SECT_PROBEDESC
					? layout->size
					: 0,
		.dofs_offset = align_up(image->size, layout->alignment),
	};

	buffer_repeat(image, '\0', section.dofs_offset - image->size);
	buffer_append(&builder->sections, &section, sizeof(section));
	return section_count(builder) - 1;
}

void dof_builder_append(struct dof_builder *builder, const void *bytes, size_t size)
{
	if (has_failed(builder))
		return;
	buffer_append(builder->image, bytes, size);
	sections_of(builder)[section_count(builder) - 1].dofs_size += size;
}

dof_secidx_t dof_builder_table(struct dof_builder *builder, uint32_t type, const void *entries,
			       size_t count)
{
	if (!count)
		return DOF_SECIDX_NONE;

	const dof_secidx_t index = dof_builder_section(builder, type);

	dof_builder_append(builder, entries, count * dof_layout(type)->size);
	return index;
}

static int prepend_headers(struct dof_builder *builder, struct error *error)
{
	struct buffer *image = builder->image;
	dof_sec_t *sections = sections_of(builder);
	const size_t contents_size = image->size;
	const size_t headers_size = sizeof(dof_hdr_t) + builder->sections.size;

	if (headers_size + contents_size > DOF_IMAGE_SIZE_MAX)
		return error_set(error, E2BIG, "the image is over the limit of %u bytes",
				 DOF_IMAGE_SIZE_MAX);
	if (!buffer_extend(image, headers_size))
		return error_no_memory(error);
	for (uint32_t i = 0; i < section_count(builder); i++)
		sections[i].dofs_offset += headers_size;

	const dof_sec_t *strings = &sections[DOF_BUILDER_STRINGS];
	const dof_hdr_t header = {
		.dofh_ident = { DOF_MAG_MAG0, DOF_MAG_MAG1, DOF_MAG_MAG2, DOF_MAG_MAG3,
				DOF_MODEL_NATIVE, DOF_ENCODE_NATIVE, DOF_VERSION_1, DIF_VERSION,
				DIF_DIR_NREGS, DIF_DTR_NREGS },
		.dofh_hdrsize = sizeof(dof_hdr_t),
		.dofh_secsize = sizeof(dof_sec_t),
		.dofh_secnum = section_count(builder),
		.dofh_secoff = sizeof(dof_hdr_t),
		.dofh_loadsz = strings->dofs_offset + strings->dofs_size,
		.dofh_filesz = image->size,
	};

	memmove(image->bytes + headers_size, image->bytes, contents_size);
	memcpy(image->bytes, &header, sizeof(header));
	memcpy(image->bytes + sizeof(header), sections, builder->sections.size);
	return 0;
}

int dof_builder_finish(struct dof_builder *builder, struct error *error)
{
	place_strings(builder);
	table_free(&builder->string_offsets);

	const int status =
		has_failed(builder) ? error_no_memory(error) : prepend_headers(builder, error);

	buffer_free(&builder->sections);
	buffer_free(&builder->strings);
	return status;
}
