/*
 * Packs providers into an image. Some readers follow every link and take every string as UTF-8
 * without looking, so each provider has all its tables, even empty ones, and its text is checked.
 */
#include <errno.h>

#include "base/escape.h"
#include "dof/builder.h"
#include "dof/image.h"
#include "dof/provider.h"

static size_t translated_count(const dtrace_dof_probe_t *probe)
{
	return probe->translated_types ? probe->translated_count : probe->native_count;
}

static int check_text(const char *text, const char *what, struct error *error)
{
	if (!text)
		return DOF_INVALID(error, "%s is missing", what);
	return is_utf8(text) ? 0 : DOF_INVALID(error, "%s is not UTF-8", what);
}

static int check_array(const void *array, size_t count, size_t limit, const char *what,
		       struct error *error)
{
	if (count > limit)
		return DOF_INVALID(error, "%zu %s are over the limit of %zu", count, what, limit);
	return count && !array ? DOF_INVALID(error, "its %s are missing", what) : 0;
}

static int check_types(const char *const *types, size_t count, struct error *error)
{
	if (check_array(types, count, UINT8_MAX, "arguments", error) < 0)
		return -1;
	for (size_t i = 0; i < count; i++) {
		if (check_text(types[i], "an argument's type", error) < 0)
			return -1;
	}
	return 0;
}

static int check_probe(const dtrace_dof_probe_t *probe, uint8_t version, struct error *error)
{
	if (check_text(probe->name, "its name", error) < 0 ||
	    check_text(probe->function, "its function", error) < 0 ||
	    check_types(probe->native_types, probe->native_count, error) < 0 ||
	    (probe->translated_types &&
	     check_types(probe->translated_types, probe->translated_count, error) < 0) ||
	    check_array(probe->offsets, probe->offset_count, UINT16_MAX, "offsets", error) < 0 ||
	    check_array(probe->enabled_offsets, probe->enabled_offset_count, UINT16_MAX,
			"is-enabled offsets", error) < 0)
		return -1;
	if (probe->enabled_offset_count && version == DOF_VERSION_1)
		return DOF_INVALID(error, "version 1 has no is-enabled offsets");
	if (probe->relocation > DOF_RELO_DOFREL)
		return DOF_INVALID(error, "unknown type of relocation %u", probe->relocation);
	if (probe->relocation != DOF_RELO_NONE &&
	    check_text(probe->symbol, "its symbol", error) < 0)
		return -1;
	return dof_check_mapping(probe, error);
}

static int check_provider(const dtrace_dof_provider_t *provider, uint8_t version,
			  struct error *error)
{
	if (check_text(provider->name, "its name", error) < 0 ||
	    check_array(provider->probes, provider->probe_count, UINT32_MAX, "probes", error) < 0)
		return -1;
	for (size_t i = 0; i < provider->probe_count; i++) {
		if (check_probe(&provider->probes[i], version, error) < 0)
			return error_prefix(error, "probe %zu", i);
	}
	return 0;
}

static int check_providers(const dtrace_dof_t *dof, struct error *error)
{
	if (dof->model > DOF_MODEL_LP64)
		return DOF_INVALID(error, "unsupported data model %u", dof->model);
	if (dof->encoding > DOF_ENCODE_MSB)
		return DOF_INVALID(error, "unsupported byte order %u", dof->encoding);
	if (dof->version > DOF_VERSION_3)
		return DOF_INVALID(error, "unsupported DOF version %u", dof->version);
	if (check_array(dof->providers, dof->provider_count, UINT32_MAX, "providers", error) < 0)
		return -1;
	for (size_t i = 0; i < dof->provider_count; i++) {
		if (check_provider(&dof->providers[i], dof->version, error) < 0)
			return error_prefix(error, "provider %zu", i);
	}
	return 0;
}

#define EACH_PROBE(probe, provider)                                                                \
	for (const dtrace_dof_probe_t *(probe) = (provider)->probes;                               \
	     (probe) && (probe) < (provider)->probes + (provider)->probe_count; (probe)++)

static dof_secidx_t write_mappings(struct dof_builder *builder,
				   const dtrace_dof_provider_t *provider)
{
	const dof_secidx_t index = dof_builder_section(builder, DOF_SECT_PRARGS);

	EACH_PROBE(probe, provider)
	{
		for (size_t i = 0; i < translated_count(probe); i++) {
			const uint8_t source = probe->translated_types && probe->mapping
						       ? probe->mapping[i]
						       : (uint8_t)i;

			dof_builder_append(builder, &source, sizeof(source));
		}
	}
	return index;
}

static dof_secidx_t write_offsets(struct dof_builder *builder,
				  const dtrace_dof_provider_t *provider, uint32_t type)
{
	const dof_secidx_t index = dof_builder_section(builder, type);
	const bool fires = type == DOF_SECT_PROFFS;

	EACH_PROBE(probe, provider)
	{
		const size_t count = fires ? probe->offset_count : probe->enabled_offset_count;

		if (count)
			dof_builder_append(builder, fires ? probe->offsets : probe->enabled_offsets,
					   count * sizeof(uint32_t));
	}
	return index;
}

static dof_secidx_t write_probes(struct dof_builder *builder, const dtrace_dof_provider_t *provider)
{
	const dof_secidx_t index = dof_builder_section(builder, DOF_SECT_PROBES);
	dof_probe_t packed = { 0 };

	EACH_PROBE(probe, provider)
	{
		/* Its entries in each table follow those of the probe before. */
		packed.dofpr_argidx += packed.dofpr_xargc;
		packed.dofpr_offidx += packed.dofpr_noffs;
		packed.dofpr_enoffidx += packed.dofpr_nenoffs;
		packed.dofpr_addr = probe->address;
		packed.dofpr_func = dof_builder_string(builder, probe->function);
		packed.dofpr_name = dof_builder_string(builder, probe->name);
		packed.dofpr_nargc = (uint8_t)probe->native_count;
		packed.dofpr_xargc = (uint8_t)translated_count(probe);
		packed.dofpr_nargv =
			dof_builder_string_run(builder, probe->native_types, packed.dofpr_nargc);
		packed.dofpr_xargv = dof_builder_string_run(
			builder,
			probe->translated_types ? probe->translated_types : probe->native_types,
			packed.dofpr_xargc);
		packed.dofpr_noffs = (uint16_t)probe->offset_count;
		packed.dofpr_nenoffs = (uint16_t)probe->enabled_offset_count;
		dof_builder_append(builder, &packed, sizeof(packed));
	}
	return index;
}

static void write_relocations(struct dof_builder *builder, const dtrace_dof_provider_t *provider,
			      dof_secidx_t probes)
{
	dof_relohdr_t header = { DOF_BUILDER_STRINGS, DOF_SECIDX_NONE, probes };

	EACH_PROBE(probe, provider)
	{
		if (probe->relocation == DOF_RELO_NONE)
			continue;

		const dof_relodesc_t relocation = {
			.dofr_name = dof_builder_string(builder, probe->symbol),
			.dofr_type = probe->relocation,
			.dofr_offset = (uint64_t)(probe - provider->probes) * sizeof(dof_probe_t),
			.dofr_data = probe->addend,
		};

		if (header.dofr_relsec == DOF_SECIDX_NONE)
			header.dofr_relsec = dof_builder_section(builder, DOF_SECT_RELTAB);
		dof_builder_append(builder, &relocation, sizeof(relocation));
	}
	if (header.dofr_relsec != DOF_SECIDX_NONE)
		dof_builder_table(builder, DOF_SECT_URELHDR, &header, 1);
}

static dof_attr_t pack_attribute(dtrace_attribute_t attribute)
{
	return DOF_ATTR(attribute.dtat_name, attribute.dtat_data, attribute.dtat_class);
}

static void write_provider(struct dof_builder *builder, const dtrace_dof_provider_t *provider)
{
	dof_provider_t packed = {
		.dofpv_strtab = DOF_BUILDER_STRINGS,
		.dofpv_name = dof_builder_string(builder, provider->name),
		.dofpv_provattr = pack_attribute(provider->attributes.dtpa_provider),
		.dofpv_modattr = pack_attribute(provider->attributes.dtpa_mod),
		.dofpv_funcattr = pack_attribute(provider->attributes.dtpa_func),
		.dofpv_nameattr = pack_attribute(provider->attributes.dtpa_name),
		.dofpv_argsattr = pack_attribute(provider->attributes.dtpa_args),
	};

	packed.dofpv_probes = write_probes(builder, provider);
	packed.dofpv_prargs = write_mappings(builder, provider);
	packed.dofpv_proffs = write_offsets(builder, provider, DOF_SECT_PROFFS);
	packed.dofpv_prenoffs = write_offsets(builder, provider, DOF_SECT_PRENOFFS);
	dof_builder_section(builder, DOF_SECT_PROVIDER);
	dof_builder_append(builder, &packed, sizeof(packed));
	write_relocations(builder, provider, packed.dofpv_probes);
}

int dof_write_providers(struct buffer *image, const dtrace_dof_t *dof, struct error *error)
{
	struct dof_builder builder;

	if (check_providers(dof, error) < 0)
		return -1;
	dof_builder_start(&builder, image);
	for (size_t i = 0; i < dof->provider_count; i++)
		write_provider(&builder, &dof->providers[i]);
	if (dof_builder_finish(&builder, error) < 0)
		return -1;
	image->bytes[DOF_ID_MODEL] = (char)(dof->model ? dof->model : DOF_MODEL_NATIVE);
	image->bytes[DOF_ID_VERSION] = (char)(dof->version ? dof->version : DOF_VERSION_2);
	if (dof->encoding && dof->encoding != DOF_ENCODE_NATIVE)
		dof_image_reverse(image->bytes);
	return 0;
}
