/* Checking and recording provider declarations. */
#include "parser/providers.h"

#include <ctype.h>
#include <string.h>

#include "base/spelling.h"
#include "parser/check.h"
#include "parser/context.h"
#include "parser/interface.h"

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
const struct parameter *input_for(const struct probe_declaration *probe,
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
		/*
		 * A build needs no translator: that can come from a library when the probe is
		 * traced.
		 */
		if (!parser->settings->builds_probes &&
		    !types_compatible(output->type, input->type) &&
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

const struct type *assumed_type(struct parser *parser, const char *name)
{
	struct type *type = ARENA_NEW(&parser->arena, struct type);

	*type = *type_resolve(parser->types.int64);
	type->name = intern(parser, name, strlen(name));
	type->is_assumed = true;
	return type;
}

void check_argument_count(struct parser *parser, const struct probe_declaration *probe)
{
	uint32_t count = 0;

	for (const struct parameter *each = probe->native; each; each = each->next)
		count++;
	if (count > PROBE_ARGUMENTS_MAX)
		fail(parser, parser->unit.source.text ? probe->position : (struct position){ 0 },
		     D_PROV_PRARGLEN,
		     "probe %s has %u arguments, and a static probe may have at most %d",
		     probe->name, count, PROBE_ARGUMENTS_MAX);
}

const char *probe_macro(struct parser *parser, const char *provider, const char *name)
{
	char *macro = arena_printf(&parser->scratch, "%s_%s", provider,
				   replace_double_underscores(&parser->scratch, name, '_'));

	for (char *at = macro; *at; at++) {
		if (*at >= 'a' && *at <= 'z')
			*at = (char)(*at - 'a' + 'A');
	}
	return macro;
}

/* Macros lose the case of a name and its doubled underscores, so two probes may want the same. */
static void claim_macros(struct parser *parser, const struct provider *provider,
			 struct probe_declaration *probe)
{
	static const char *const suffixes[] = { "", "_ENABLED" };

	for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
		const char *macro =
			arena_printf(&parser->arena, "%s%s",
				     probe_macro(parser, provider->name, probe->name), suffixes[i]);
		const struct probe_declaration *owner =
			table_get_name(&parser->probe_macros, macro);

		if (owner)
			fail(parser, probe->position, D_PROV_PRDUP,
			     "probes %s and %s would both define the macro %s", owner->name,
			     probe->name, macro);
		bind_name(parser, &parser->probe_macros, macro, probe);
	}
}

static void add_probe(struct parser *parser, struct provider *provider,
		      struct probe_declaration *probe)
{
	if (table_get_name(&provider->probe_index, probe->name))
		fail(parser, probe->position, D_PROV_PRDUP, "probe redeclared: %s:%s",
		     provider->name, probe->name);
	if (parser->settings->builds_probes) {
		check_argument_count(parser, probe);
		claim_macros(parser, provider, probe);
	}
	bind_name(parser, &provider->probe_index, probe->name, probe);
}

void define_provider(struct parser *parser, struct position position, const char *name,
		     struct probe_declaration *probes)
{
	check_spelling(parser, position, "provider", name, DTRACE_PROVNAMELEN);
	if (!parser->settings->builds_probes && isdigit((unsigned char)name[strlen(name) - 1]))
		fail(parser, position, D_PROV_BADNAME, "provider name may not end with a digit: %s",
		     name);

	struct provider *provider = provider_named(parser, name);
	const bool is_repeat = provider->probe_index.count > 0;

	for (struct probe_declaration *probe = probes; probe; probe = probe->next) {
		/* For a build, each block may add probes. */
		const bool is_addition = parser->settings->builds_probes &&
					 !table_get_name(&provider->probe_index, probe->name);

		check_outputs(parser, provider, probe);
		if (is_repeat && !is_addition)
			check_repeat(parser, provider, probe);
		else
			add_probe(parser, provider, probe);
	}
	*(provider->last ? &provider->last->next : &provider->probes) = probes;
	for (; probes; probes = probes->next)
		provider->last = probes;
}
