/* Checking and recording provider declarations. */
#include "parser/providers.h"

#include <ctype.h>
#include <string.h>

#include "parser/check.h"
#include "parser/context.h"

static void check_spelling(struct parser *parser, struct position position, const char *what,
			   const char *name, size_t size)
{
	if (strchr(name, '`'))
		fail(parser, position, D_PROV_BADNAME,
		     "%s name may not contain scoping operator: %s", what, name);
	if (strlen(name) >= size)
		fail(parser, position, D_PROV_BADNAME, "%s name may not exceed %zu characters: %s",
		     what, size - 1, name);
}

static const struct parameter *probe_prototype(struct parser *parser, struct position position,
					       const char *name, const char *side,
					       const struct parameter *parameters)
{
	const char *what = arena_printf(&parser->scratch, "probe %s", side);
	uint32_t count = 0;

	parameters = check_prototype(parser, parameters, what, false);
	for (const struct parameter *each = parameters; each; each = each->next)
		count++;
	if (count > UINT8_MAX)
		fail(parser, position, D_PROV_PRARGLEN,
		     "probe %s %s prototype exceeds %u parameters: %u params used", name, side,
		     UINT8_MAX, count);
	return parameters;
}

struct probe_declaration *probe_new(struct parser *parser, struct position position,
				    const char *name, const struct parameter *native,
				    const struct parameter *translated)
{
	struct probe_declaration *probe = ARENA_NEW(&parser->arena, struct probe_declaration);

	check_spelling(parser, position, "probe", name, DTRACE_NAMELEN);
	probe->name = name;
	probe->position = position;
	probe->native = probe_prototype(parser, position, name, "input", native);
	probe->translated = probe_prototype(parser, position, name, "output", translated);
	return probe;
}

struct probes probes_append(struct probes list, struct probe_declaration *probe)
{
	if (list.last)
		list.last->next = probe;
	return (struct probes){ list.first ? list.first : probe, probe };
}

struct provider *provider_named(struct parser *parser, const char *name)
{
	struct provider *provider = table_get_name(&parser->providers, name);

	if (!provider) {
		provider = ARENA_NEW(&parser->arena, struct provider);
		provider->name = intern(parser, name, strlen(name));
		provider->probe_index.arena = &parser->arena;
		bind_name(parser, &parser->providers, provider->name, provider);
	}
	return provider;
}

/* An output argument comes from the input of the same name, or else from the one in its place. */
static const struct parameter *input_for(const struct probe_declaration *probe,
					 const struct parameter *output, uint32_t place)
{
	const struct parameter *input = probe->native;

	for (; input; input = input->next, place--) {
		if (output->name ? input->name == output->name : place == 0)
			break;
	}
	return input;
}

static void check_outputs(struct parser *parser, const struct provider *provider,
			  const struct probe_declaration *probe)
{
	uint32_t place = 0;

	for (const struct parameter *output = probe->translated; output;
	     output = output->next, place++) {
		const struct parameter *input = input_for(probe, output, place);

		if (!input)
			fail(parser, output->position, D_DECL_PROTO_FORM,
			     "parameter is not declared in probe input prototype: %s, parameter "
			     "#%u",
			     output->name ? output->name : "(anonymous)", place + 1);
		if (!types_compatible(output->type, input->type) &&
		    !find_translator(parser, parser->translators.count, output->type, input->type))
			fail(parser, output->position, D_PROV_PRXLATOR,
			     "translator for %s:%s output argument #%u from %s to %s is not "
			     "defined",
			     provider->name, probe->name, place + 1, spell(parser, input->type),
			     spell(parser, output->type));
	}
}

static bool same_prototype(const struct parameter *a, const struct parameter *b)
{
	while (a && b && type_equal(a->type, b->type)) {
		a = a->next;
		b = b->next;
	}
	return !a && !b;
}

/* A provider may be declared again, with some or all of the same probes. */
static void check_repeat(struct parser *parser, const struct provider *provider,
			 const struct probe_declaration *probe)
{
	const struct probe_declaration *earlier =
		table_get_name(&provider->probe_index, probe->name);

	if (!earlier)
		fail(parser, probe->position, D_PROV_INCOMPAT,
		     "provider interface mismatch: %s\n\t current: probe %s:%s defined\n"
		     "\tprevious: probe %s:%s not defined",
		     provider->name, provider->name, probe->name, provider->name, probe->name);
	if (!same_prototype(earlier->native, probe->native))
		fail(parser, probe->position, D_PROV_INCOMPAT,
		     "probe %s:%s input prototype mismatch", provider->name, probe->name);
	if (!same_prototype(earlier->translated, probe->translated))
		fail(parser, probe->position, D_PROV_INCOMPAT,
		     "probe %s:%s output prototype mismatch", provider->name, probe->name);
}

void define_provider(struct parser *parser, struct position position, const char *name,
		     struct probe_declaration *probes)
{
	check_spelling(parser, position, "provider", name, DTRACE_PROVNAMELEN);
	if (isdigit((unsigned char)name[strlen(name) - 1]))
		fail(parser, position, D_PROV_BADNAME, "provider name may not end with a digit: %s",
		     name);

	struct provider *provider = provider_named(parser, name);

	for (struct probe_declaration *probe = probes; probe; probe = probe->next) {
		check_outputs(parser, provider, probe);
		if (provider->probes)
			check_repeat(parser, provider, probe);
		else if (table_get_name(&provider->probe_index, probe->name))
			fail(parser, probe->position, D_PROV_PRDUP, "probe redeclared: %s:%s", name,
			     probe->name);
		else
			bind_name(parser, &provider->probe_index, probe->name, probe);
	}
	if (!provider->probes)
		provider->probes = probes;
}
