/*
 * The front end's entry points. Each runs its job under attempt(), so that errors come back here.
 */
#include "parser/parser.h"

#include <stdlib.h>
#include <string.h>

#include "parser/actions.h"
#include "parser/declare.h"
#include "parser/layout.h"
#include "parser/macros.h"
#include "parser/pragma.h"
#include "parser/scanner.h"
#include "parser/source.h"

const char *intern(struct parser *parser, const char *text, size_t length)
{
	char *copy = table_get(&parser->names, text, length);

	if (!copy) {
		copy = arena_strndup(&parser->arena, text, length);
		table_put(&parser->names, copy, length, copy);
	}
	return copy;
}

static struct arena failing_arena(struct parser *parser)
{
	return (struct arena){ .exhausted = fail_no_memory, .context = parser };
}

static int run(struct parser *parser, void (*job)(struct parser *, void *), const void *argument)
{
	return attempt(parser, job, (void *)argument) ? 0 : -1;
}

static void set_up(struct parser *parser, void *unused)
{
	struct table *const tables[] = { &parser->names,	&parser->externs,
					 &parser->type_names,	&parser->struct_tags,
					 &parser->union_tags,	&parser->enum_tags,
					 &parser->spelt_types,	&parser->foreign_records,
					 &parser->imports,	&parser->providers,
					 &parser->probe_macros, &parser->used_arguments,
					 &parser->c_constants };

	(void)unused;
	for (size_t i = 0; i < COUNT_OF(tables); i++)
		tables[i]->arena = &parser->arena;
	for (size_t i = 0; i < SCOPE_COUNT; i++)
		parser->symbols[i].arena = &parser->arena;
	define_builtins(parser);
}

struct parser *parser_new(const struct parser_host *host, const struct parser_settings *settings)
{
	struct parser *parser = calloc(1, sizeof(*parser));

	if (!parser)
		return NULL;
	parser->host = *host;
	parser->settings = settings;
	parser->arena = parser->scratch = failing_arena(parser);
	if (run(parser, set_up, NULL) < 0) {
		parser_free(parser);
		return NULL;
	}
	return parser;
}

void parser_free(struct parser *parser)
{
	if (!parser)
		return;
	parser_end(parser, true);
	arena_free(&parser->arena);
	buffer_free(&parser->message);
	free(parser);
}

static void open_unit(struct parser *parser, const struct source *source)
{
	struct unit *unit = &parser->unit;

	*unit = (struct unit){ .source = *source,
			       .arena = failing_arena(parser),
			       .nodes = &unit->arena,
			       .seen_names.arena = &unit->arena,
			       .translators_before = parser->translators.count };
	parser->units_begun++;
	parser->types.string->size = parser->host.string_size(parser->host.context);
}

static void read_source(struct parser *parser, void *source)
{
	struct unit *unit = &parser->unit;

	open_unit(parser, source);
	prepare_source(parser);
	parse_program(parser);
	if (!unit->clauses.first && !unit->has_declarations && !parser->settings->allow_empty &&
	    !parser->settings->directives_only && unit->source.kind != SOURCE_LIBRARY)
		fail(parser, (struct position){ 0 }, D_EMPTY, "empty D program translation unit");
	apply_name_pragmas(parser);
	check_arguments_used(parser);
	unit->next_clause = unit->clauses.first;
	unit->next_probe = unit->next_clause ? unit->next_clause->left : NULL;
}

int parser_begin(struct parser *parser, const struct source *source)
{
	return run(parser, read_source, source);
}

static void find_probes(struct checker *checker, struct checked_clause *checked)
{
	const struct parser_host *host = &checker->parser->host;
	const struct probe_name *probe = &checked->probe;
	struct refusal refusal = { .tag = D_PDESC_INVAL };

	if (host->find_probes(host->context, &checked->probe, &checked->probe_attributes,
			      &refusal) < 0)
		fail_refused(checker->parser, checker->position, &refusal);

	const dtrace_attribute_t of_statements = checker->attributes;

	note_attributes(checker, checked->probe_attributes,
			arena_printf(&checker->parser->scratch, "probe description %s:%s:%s:%s",
				     probe->provider, probe->module, probe->function, probe->name));
	checker->attributes = of_statements;
}

/* A clause is checked once for each description, because args[] differs between them. */
static void check_next(struct parser *parser, void *result)
{
	struct unit *unit = &parser->unit;
	const struct node *clause = unit->next_clause;
	const struct node *description = unit->next_probe;
	struct checked_clause *checked = ARENA_NEW(&parser->scratch, struct checked_clause);
	struct checker checker = checker_new(parser, &checked->probe, description->position);

	unit->next_probe = description->next;
	if (!unit->next_probe) {
		unit->next_clause = clause->next;
		unit->next_probe = clause->next ? clause->next->left : NULL;
	}
	checked->position = description->position;
	checked->probe = split_description(parser, description);
	find_probes(&checker, checked);
	check_clause_body(&checker, clause, checked);
	checked->statement_attributes = checker.attributes;
	*(const struct checked_clause **)result = checked;
}

int parser_next(struct parser *parser, const struct checked_clause **clause)
{
	arena_free(&parser->scratch);
	if (!parser->unit.next_clause)
		return 0;
	return run(parser, check_next, clause) < 0 ? -1 : 1;
}

static void forget_unit(struct parser *parser)
{
	struct unit *unit = &parser->unit;

	while (unit->bindings.count > 0) {
		const struct binding *binding = &unit->bindings.items[--unit->bindings.count];

		/*
		 * Taking the entry out first leaves room, so putting the old one back cannot fail.
		 */
		table_remove(binding->table, binding->name, strlen(binding->name));
		if (binding->previous)
			table_put_name(binding->table, binding->name, binding->previous);
	}
	VECTOR_EACH (completed, &unit->completed_types) {
		struct type *type = *completed;

		*type = (struct type){ .kind = type->kind,
				       .origin = type->origin,
				       .name = type->name,
				       .alignment = 1,
				       .is_signed = type->is_signed,
				       .member_index.arena = &parser->arena };
	}
	parser->translators.count = unit->translators_before;
}

void parser_end(struct parser *parser, bool keep)
{
	if (!keep && parser->unit.source.text)
		forget_unit(parser);
	arena_free(&parser->unit.arena);
	arena_free(&parser->scratch);
	parser->unit = (struct unit){ 0 };
}

struct description_job {
	const struct source *source;
	struct probe_name *probe;
};

static void describe(struct parser *parser, void *argument)
{
	const struct description_job *job = argument;
	struct node description = { .kind = NODE_PROBE };

	open_unit(parser, job->source);
	description.text = expand_description(parser, description.position, job->source->text);
	*job->probe = split_description(parser, &description);
}

int parser_describe(struct parser *parser, const struct source *source, struct probe_name *probe)
{
	const struct description_job job = { source, probe };

	return run(parser, describe, &job);
}

struct type_job {
	const struct source *source;
	const struct type **type;
	const char **spelling;
};

static void read_type(struct parser *parser, void *argument)
{
	const struct type_job *job = argument;
	const struct source *source = &parser->unit.source;

	open_unit(parser, job->source);
	prepare_source(parser);
	*job->type = type_spelt(parser, (struct position){ 0 },
				arena_strndup(&parser->scratch, source->text, source->size));

	const char *spelling = type_name(&parser->scratch, *job->type);

	*job->spelling = intern(parser, spelling, strlen(spelling));
}

int parser_read_type(struct parser *parser, const struct source *source, const struct type **type,
		     const char **spelling)
{
	const struct type_job job = { source, type, spelling };

	return run(parser, read_type, &job);
}

static void extend(struct parser *parser, void *extension)
{
	define_extension(parser, extension);
}

int parser_extend(struct parser *parser, const struct extension *extension)
{
	return run(parser, extend, extension);
}

static void extend_struct(struct parser *parser, void *extension)
{
	declare_extension_struct(parser, extension);
}

int parser_extend_struct(struct parser *parser, const struct extension_struct *extension)
{
	return run(parser, extend_struct, extension);
}
