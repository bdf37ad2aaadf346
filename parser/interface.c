/* Describes the declared providers for -h and -G. */
#include "parser/interface.h"

#include <string.h>

#include "base/spelling.h"
#include "parser/context.h"
#include "parser/providers.h"

/* D is always 64-bit, but the program that includes the header need not be. */
static bool follows_data_model(const struct type *type)
{
	static const char *const names[] = { "long",	 "unsigned long", "size_t",   "ssize_t",
					     "intptr_t", "uintptr_t",	  "ptrdiff_t" };

	for (; type && type->name && !strstr(type->name, "64"); type = type->target) {
		for (size_t i = 0; i < COUNT_OF(names); i++) {
			if (strcmp(type->name, names[i]) == 0)
				return true;
		}
	}
	return false;
}

static struct operand operand_for(const struct type *declared)
{
	const struct type *type = type_resolve(declared);
	struct operand operand = { OPERAND_POINTER, type->size, type->is_signed };

	if (type->is_assumed || type_is_record(type))
		operand.kind = OPERAND_AS_GIVEN;
	else if (type->kind == TYPE_ENUM)
		operand = (struct operand){ OPERAND_INTEGER, sizeof(int32_t), true };
	else if (type->kind == TYPE_INTEGER)
		operand.kind = follows_data_model(declared) ? OPERAND_LONG : OPERAND_INTEGER;
	else if (type->kind == TYPE_FLOAT)
		operand.kind = OPERAND_FLOAT;
	return operand;
}

static const char **type_names(struct parser *parser, const struct parameter *list, size_t *count)
{
	VECTOR(const char *) names = { 0 };

	for (; list; list = list->next)
		arena_push(&parser->scratch, &names, type_name(&parser->scratch, list->type));
	*count = names.count;
	/* To the encoder, NULL is not an empty list. */
	arena_push(&parser->scratch, &names, NULL);
	return names.items;
}

static const uint8_t *mapping_of(struct parser *parser, const struct probe_declaration *probe)
{
	VECTOR(uint8_t) mapping = { 0 };

	for (const struct parameter *output = probe->translated; output; output = output->next) {
		const struct parameter *input = input_for(probe, output, (uint32_t)mapping.count);
		uint8_t place = 0;

		for (const struct parameter *each = probe->native; each != input; each = each->next)
			place++;
		arena_push(&parser->scratch, &mapping, place);
	}
	return mapping.items;
}

static struct probe_interface describe_probe(struct parser *parser, const char *provider,
					     const struct probe_declaration *probe,
					     dtrace_dof_probe_t *dof)
{
	VECTOR(struct operand) operands = { 0 };

	check_argument_count(parser, probe);
	dof->function = "";
	dof->name = replace_double_underscores(&parser->scratch, probe->name, '-');
	dof->native_types = type_names(parser, probe->native, &dof->native_count);
	dof->translated_types = type_names(parser, probe->translated, &dof->translated_count);
	dof->mapping = mapping_of(parser, probe);
	for (const struct parameter *each = probe->native; each; each = each->next)
		arena_push(&parser->scratch, &operands, operand_for(each->type));
	return (struct probe_interface){
		.provider = provider,
		.name = probe->name,
		.macro = probe_macro(parser, provider, probe->name),
		.semaphore =
			arena_printf(&parser->scratch, "%s_%s_semaphore", provider, probe->name),
		.dof = dof,
		.operands = operands.items,
	};
}

static void describe_provider(struct parser *parser, struct interface *interface,
			      dtrace_dof_provider_t *dof)
{
	const struct provider *provider = provider_named(parser, dof->name);
	dtrace_dof_probe_t *probes =
		arena_array(&parser->scratch, provider->probe_index.count, sizeof(*probes));

	dof->attributes = provider->attributes;
	dof->probes = probes;
	for (const struct probe_declaration *probe = provider->probes; probe; probe = probe->next) {
		/* The list also holds repeats, and the probes of sources that failed. */
		if (table_get_name(&provider->probe_index, probe->name) == probe)
			arena_push(&parser->scratch, &interface->probes,
				   describe_probe(parser, provider->name, probe,
						  &probes[dof->probe_count++]));
	}
}

static int compare_providers(const void *a, const void *b)
{
	return strcmp(((const dtrace_dof_provider_t *)a)->name,
		      ((const dtrace_dof_provider_t *)b)->name);
}

static void describe(struct parser *parser, void *result)
{
	struct interface *interface = result;
	size_t cursor = 0;

	for (const struct table_entry *entry; (entry = table_next(&parser->providers, &cursor));) {
		const struct provider *provider = entry->value;

		if (provider->probe_index.count > 0)
			arena_push(&parser->scratch, &interface->providers,
				   (dtrace_dof_provider_t){ .name = provider->name });
	}
	if (interface->providers.count > 1)
		qsort(interface->providers.items, interface->providers.count,
		      sizeof(dtrace_dof_provider_t), compare_providers);
	VECTOR_EACH (provider, &interface->providers)
		describe_provider(parser, interface, provider);
}

int parser_interface(struct parser *parser, struct interface *interface)
{
	return attempt(parser, describe, interface) ? 0 : -1;
}
