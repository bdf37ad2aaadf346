/* Reads an image's providers, their probes, and the relocations of the probes' addresses. */
#include <inttypes.h>
#include <string.h>

#include "dof/provider.h"
#include "dof/reader.h"

struct provider_reader {
	struct dof_reader base;
	VECTOR(dtrace_dof_provider_t) providers;
	/* Probes may share their types, so a small image could ask for any amount of work. */
	uint64_t type_bytes;
};

struct table_view {
	const void *entries;
	uint32_t count;
};

/* What one provider's probes refer to. */
struct tables {
	struct dof_strings strings;
	struct table_view mappings;
	struct table_view offsets;
	struct table_view enabled_offsets;
};

/* Providers may share a table, which is copied once. */
static int view_table(struct dof_reader *reader, dof_secidx_t link, uint32_t type,
		      struct table_view *view)
{
	view->entries = dof_reader_shared(reader, link, type, &view->count);
	return view->entries ? 0 : -1;
}

/* With no such table, Sun's compiler writes 0 for the link. Version 1 need not have the field. */
static int view_enabled_offsets(struct dof_reader *reader, const struct dof_section *provider,
				struct table_view *view)
{
	struct dof_section table;
	dof_secidx_t link;

	if (!dof_image_trailing_word(&reader->image, provider, 0, &link) || link == DOF_SECIDX_NONE)
		return 0;
	if (dof_image_follow(&reader->image, link, DOF_SECT_PRENOFFS, &table, reader->error) == 0)
		return view_table(reader, link, DOF_SECT_PRENOFFS, view);
	return link == 0 || reader->image.header.dofh_ident[DOF_ID_VERSION] == DOF_VERSION_1 ? 0
											     : -1;
}

static const void *slice(struct dof_reader *reader, const struct table_view *table, size_t width,
			 uint32_t first, uint32_t count, const char *what)
{
	static const uint32_t nothing;

	if (!count)
		return &nothing;
	if ((uint64_t)first + count <= table->count)
		return (const char *)table->entries + first * width;
	DOF_INVALID(reader->error, "its %s are out of range", what);
	return NULL;
}

/* The types of a probe are strings that follow one another. */
static const char **read_types(struct provider_reader *reader, const struct dof_strings *strings,
			       uint64_t offset, uint32_t count)
{
	const char **types = dof_reader_array(&reader->base, count, sizeof(*types));

	for (uint32_t i = 0; types && i < count; i++) {
		if (dof_reader_string(&reader->base, strings, offset, &types[i]) < 0)
			return NULL;

		const size_t size = strlen(types[i]) + 1;

		offset += size;
		reader->type_bytes += size + sizeof(*types);
		if (reader->type_bytes > DOF_IMAGE_SIZE_MAX) {
			DOF_INVALID(reader->base.error,
				    "the argument types are over the limit of %u bytes in all",
				    DOF_IMAGE_SIZE_MAX);
			return NULL;
		}
	}
	return types;
}

int dof_check_mapping(const dtrace_dof_probe_t *probe, struct error *error)
{
	for (size_t i = 0; probe->translated_types && i < probe->translated_count; i++) {
		const size_t source = probe->mapping ? probe->mapping[i] : i;

		if (source >= probe->native_count)
			return DOF_INVALID(error, "args[%zu] comes from argument %zu, of only %zu",
					   i, source, probe->native_count);
	}
	return 0;
}

static int read_arguments(struct provider_reader *reader, const struct tables *tables,
			  const dof_probe_t *packed, dtrace_dof_probe_t *probe)
{
	probe->native_count = packed->dofpr_nargc;
	probe->native_types =
		read_types(reader, &tables->strings, packed->dofpr_nargv, packed->dofpr_nargc);
	if (!probe->native_types)
		return -1;
	probe->translated_count = packed->dofpr_xargc;
	probe->translated_types =
		read_types(reader, &tables->strings, packed->dofpr_xargv, packed->dofpr_xargc);
	if (!probe->translated_types)
		return -1;
	probe->mapping = slice(&reader->base, &tables->mappings, sizeof(uint8_t),
			       packed->dofpr_argidx, packed->dofpr_xargc, "argument mappings");
	return probe->mapping ? dof_check_mapping(probe, reader->base.error) : -1;
}

static int read_sites(struct dof_reader *reader, const struct tables *tables,
		      const dof_probe_t *packed, dtrace_dof_probe_t *probe)
{
	probe->address = packed->dofpr_addr;
	probe->offset_count = packed->dofpr_noffs;
	probe->offsets = slice(reader, &tables->offsets, sizeof(uint32_t), packed->dofpr_offidx,
			       packed->dofpr_noffs, "offsets");
	if (!probe->offsets)
		return -1;
	probe->enabled_offset_count = packed->dofpr_nenoffs;
	probe->enabled_offsets =
		slice(reader, &tables->enabled_offsets, sizeof(uint32_t), packed->dofpr_enoffidx,
		      packed->dofpr_nenoffs, "is-enabled offsets");
	return probe->enabled_offsets ? 0 : -1;
}

static int read_probes(struct provider_reader *reader, const struct tables *tables,
		       const struct dof_section *section)
{
	struct dof_reader *base = &reader->base;
	dtrace_dof_probe_t *probes = dof_reader_array(base, section->count, sizeof(*probes));

	if (!probes)
		return -1;
	for (uint32_t i = 0; i < section->count; i++) {
		dtrace_dof_probe_t *probe = &probes[i];
		dof_probe_t packed;

		dof_image_entry(&base->image, section, i, &packed);
		probe->address_offset =
			section->header.dofs_offset + (uint64_t)i * section->header.dofs_entsize;
		if (dof_reader_string(base, &tables->strings, packed.dofpr_func, &probe->function) <
			    0 ||
		    dof_reader_string(base, &tables->strings, packed.dofpr_name, &probe->name) <
			    0 ||
		    read_arguments(reader, tables, &packed, probe) < 0 ||
		    read_sites(base, tables, &packed, probe) < 0)
			return error_prefix(base->error, "probe %u", i);
	}
	base->slots[section->index].decoded = probes;
	return 0;
}

static dtrace_attribute_t unpack_attribute(dof_attr_t packed)
{
	return (dtrace_attribute_t){ DOF_ATTR_NAME(packed), DOF_ATTR_DATA(packed),
				     DOF_ATTR_CLASS(packed) };
}

static int follow_links(struct dof_reader *reader, const struct dof_section *section,
			const dof_provider_t *packed, struct tables *tables,
			struct dof_section *probes)
{
	if (dof_reader_strings(reader, packed->dofpv_strtab, &tables->strings) < 0 ||
	    view_table(reader, packed->dofpv_prargs, DOF_SECT_PRARGS, &tables->mappings) < 0 ||
	    view_table(reader, packed->dofpv_proffs, DOF_SECT_PROFFS, &tables->offsets) < 0 ||
	    view_enabled_offsets(reader, section, &tables->enabled_offsets) < 0 ||
	    dof_image_follow(&reader->image, packed->dofpv_probes, DOF_SECT_PROBES, probes,
			     reader->error) < 0)
		return -1;
	if (reader->slots[probes->index].decoded)
		return DOF_INVALID(reader->error, "section %u holds another provider's probes",
				   probes->index);
	return 0;
}

static int read_provider(struct provider_reader *reader, const struct dof_section *section)
{
	struct dof_reader *base = &reader->base;
	dtrace_dof_provider_t provider = { 0 };
	struct tables tables = { 0 };
	struct dof_section probes;
	dof_provider_t packed;

	dof_image_entry(&base->image, section, 0, &packed);
	if (follow_links(base, section, &packed, &tables, &probes) < 0 ||
	    dof_reader_string(base, &tables.strings, packed.dofpv_name, &provider.name) < 0)
		return dof_blame(section, base->error);
	if (read_probes(reader, &tables, &probes) < 0)
		return dof_blame(&probes, base->error);
	provider.probes = base->slots[probes.index].decoded;
	provider.probe_count = probes.count;
	provider.attributes = (dtrace_pattr_t){
		unpack_attribute(packed.dofpv_provattr), unpack_attribute(packed.dofpv_modattr),
		unpack_attribute(packed.dofpv_funcattr), unpack_attribute(packed.dofpv_nameattr),
		unpack_attribute(packed.dofpv_argsattr),
	};
	return arena_push(base->arena, &reader->providers, provider) ? 0
								     : error_no_memory(base->error);
}

static int relocate_probe(struct dof_reader *reader, const struct dof_strings *strings,
			  const struct dof_section *target, const dof_relodesc_t *relocation)
{
	dtrace_dof_probe_t *probes = reader->slots[target->index].decoded;
	const uint64_t offset = relocation->dofr_offset;

	if (relocation->dofr_type == DOF_RELO_NONE)
		return 0;
	if (relocation->dofr_type > DOF_RELO_DOFREL)
		return DOF_INVALID(reader->error, "unknown type %u", relocation->dofr_type);
	if (offset >= target->header.dofs_size || offset % target->header.dofs_entsize)
		return DOF_INVALID(reader->error,
				   "offset %" PRIu64 " is not that of a probe's address", offset);

	dtrace_dof_probe_t *probe = &probes[offset / target->header.dofs_entsize];

	if (probe->symbol)
		return DOF_INVALID(reader->error, "its probe is already relocated");
	probe->relocation = relocation->dofr_type;
	probe->addend = relocation->dofr_data;
	return dof_reader_string(reader, strings, relocation->dofr_name, &probe->symbol);
}

static int read_relocations(struct dof_reader *reader, const struct dof_section *section)
{
	const struct dof_image *image = &reader->image;
	struct dof_strings strings;
	struct dof_section target;
	struct table_view table;
	dof_relohdr_t header;

	dof_image_entry(image, section, 0, &header);
	/* A program's relocations are no part of a provider. */
	if (dof_image_follow(image, header.dofr_tgtsec, DOF_SECT_INTTAB, &target, reader->error) ==
	    0)
		return 0;
	if (dof_image_follow(image, header.dofr_tgtsec, DOF_SECT_PROBES, &target, reader->error) <
		    0 ||
	    dof_reader_strings(reader, header.dofr_strtab, &strings) < 0)
		return -1;
	if (!reader->slots[target.index].decoded)
		return DOF_INVALID(reader->error, "no provider has the probes of section %u",
				   target.index);

	const bool is_taken = header.dofr_relsec < image->header.dofh_secnum &&
			      reader->slots[header.dofr_relsec].decoded;

	if (view_table(reader, header.dofr_relsec, DOF_SECT_RELTAB, &table) < 0)
		return -1;
	if (is_taken)
		return DOF_INVALID(reader->error, "section %u is already applied",
				   header.dofr_relsec);
	for (uint32_t i = 0; i < table.count; i++) {
		if (relocate_probe(reader, &strings, &target,
				   (const dof_relodesc_t *)table.entries + i) < 0)
			return error_prefix(reader->error, "relocation %u", i);
	}
	return 0;
}

static int read_sections(struct provider_reader *reader, dtrace_dof_t *dof)
{
	struct dof_reader *base = &reader->base;
	const dof_hdr_t *header = &base->image.header;
	const char *copy = arena_copy(base->arena, base->image.bytes, header->dofh_filesz);
	dtrace_dof_section_t *raw = dof_reader_array(base, header->dofh_secnum, sizeof(*raw));

	if (!copy || !raw)
		return error_no_memory(base->error);
	for (dof_secidx_t i = 0; i < header->dofh_secnum; i++) {
		const struct dof_section section = dof_image_section(&base->image, i);

		raw[i] =
			(dtrace_dof_section_t){ section.header, copy + section.header.dofs_offset };
		if (section.header.dofs_type == DOF_SECT_PROVIDER &&
		    read_provider(reader, &section) < 0)
			return -1;
	}
	for (dof_secidx_t i = 0; i < header->dofh_secnum; i++) {
		const struct dof_section section = dof_image_section(&base->image, i);

		if (section.header.dofs_type == DOF_SECT_URELHDR &&
		    read_relocations(base, &section) < 0)
			return dof_blame(&section, base->error);
	}
	*dof = (dtrace_dof_t){
		.model = header->dofh_ident[DOF_ID_MODEL],
		.encoding = header->dofh_ident[DOF_ID_ENCODING],
		.version = header->dofh_ident[DOF_ID_VERSION],
		.providers = reader->providers.items,
		.provider_count = reader->providers.count,
		.header = *header,
		.sections = raw,
		.section_count = header->dofh_secnum,
	};
	return 0;
}

int dof_read_providers(dtrace_dof_t *dof, struct arena *arena, const void *bytes, size_t size,
		       struct error *error)
{
	struct provider_reader reader = { .base = { .arena = arena, .error = error } };
	struct dof_reader *base = &reader.base;

	if (dof_image_open(&base->image, bytes, size, error) < 0)
		return -1;
	base->slots = calloc((size_t)base->image.header.dofh_secnum + 1, sizeof(*base->slots));

	const int status = base->slots ? read_sections(&reader, dof) : error_no_memory(error);

	free(base->slots);
	return status;
}
