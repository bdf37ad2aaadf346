/* Describes an image's providers and their probes. */
#include "libdtrace/dump/tree.h"
#include "parser/attributes.h"

static void put_level(struct buffer *out, const char *name, unsigned int number, const char *after)
{
	if (name)
		buffer_printf(out, "%s%s", name, after);
	else
		buffer_printf(out, "%u%s", number, after);
}

static void describe_attribute(struct tree *tree, json_object *parent, const char *key,
			       dtrace_attribute_t attribute)
{
	put_level(&tree->scratch, stability_name(attribute.dtat_name), attribute.dtat_name, "/");
	put_level(&tree->scratch, stability_name(attribute.dtat_data), attribute.dtat_data, "/");
	put_level(&tree->scratch, class_name(attribute.dtat_class), attribute.dtat_class, "");
	tree_scratch(tree, parent, key);
}

static void describe_types(struct tree *tree, json_object *parent, const char *key,
			   const char *const *types, size_t count)
{
	json_object *list = tree_array(tree, parent, key);

	for (size_t i = 0; i < count; i++)
		tree_text(tree, list, NULL, types[i]);
}

static void describe_offsets(struct tree *tree, json_object *parent, const char *key,
			     const uint32_t *offsets, size_t count, bool is_signed)
{
	json_object *list = tree_array(tree, parent, key);

	for (size_t i = 0; i < count; i++)
		tree_signed(tree, list, NULL,
			    is_signed ? (int64_t)(int32_t)offsets[i] : (int64_t)offsets[i]);
}

static void describe_relocation(struct tree *tree, json_object *parent,
				const dtrace_dof_probe_t *probe)
{
	if (probe->relocation == DOF_RELO_NONE) {
		tree_null(tree, parent, "relocation");
		return;
	}

	json_object *object = tree_object(tree, parent, "relocation");

	tree_text(tree, object, "type", probe->relocation == DOF_RELO_SETX ? "SETX" : "DOFREL");
	tree_text(tree, object, "symbol", probe->symbol);
	tree_unsigned(tree, object, "addend", probe->addend);
}

static void describe_probe(struct tree *tree, json_object *probes, const dtrace_dof_probe_t *probe,
			   uint8_t version)
{
	/*
	 * Oracle's version 3 gives a probe an address or a relocation, and Apple's gives neither.
	 */
	const bool is_apples =
		version == DOF_VERSION_3 && !probe->address && probe->relocation == DOF_RELO_NONE;
	json_object *object = tree_object(tree, probes, NULL);

	tree_text(tree, object, "function", probe->function);
	tree_text(tree, object, "name", probe->name);
	describe_types(tree, object, "native_types", probe->native_types, probe->native_count);
	describe_types(tree, object, "translated_types", probe->translated_types,
		       probe->translated_count);

	json_object *mapping = tree_array(tree, object, "mapping");

	for (size_t i = 0; i < probe->translated_count; i++)
		tree_unsigned(tree, mapping, NULL, probe->mapping[i]);
	tree_unsigned(tree, object, "address", probe->address);
	describe_relocation(tree, object, probe);
	tree_text(tree, object, "offsets_from", is_apples ? "image" : "address");
	describe_offsets(tree, object, "offsets", probe->offsets, probe->offset_count, is_apples);
	describe_offsets(tree, object, "enabled_offsets", probe->enabled_offsets,
			 probe->enabled_offset_count, is_apples);
}

void describe_providers(struct tree *tree, json_object *image, const dtrace_dof_t *dof)
{
	json_object *providers = tree_array(tree, image, "providers");

	for (size_t i = 0; i < dof->provider_count && !tree->failure; i++) {
		const dtrace_dof_provider_t *provider = &dof->providers[i];
		json_object *object = tree_object(tree, providers, NULL);

		tree_text(tree, object, "name", provider->name);

		json_object *attributes = tree_object(tree, object, "attributes");
		json_object *probes = tree_array(tree, object, "probes");

		describe_attribute(tree, attributes, "provider",
				   provider->attributes.dtpa_provider);
		describe_attribute(tree, attributes, "module", provider->attributes.dtpa_mod);
		describe_attribute(tree, attributes, "function", provider->attributes.dtpa_func);
		describe_attribute(tree, attributes, "name", provider->attributes.dtpa_name);
		describe_attribute(tree, attributes, "args", provider->attributes.dtpa_args);
		for (size_t j = 0; j < provider->probe_count && !tree->failure; j++)
			describe_probe(tree, probes, &provider->probes[j], dof->version);
	}
}
