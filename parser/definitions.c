/* Recording inlines and translators. Each is checked once here, so that its errors are its own. */
#include "parser/definitions.h"

#include <string.h>

#include "parser/check.h"
#include "parser/context.h"
#include "parser/foreign.h"

void definition_begin(struct parser *parser)
{
	parser->unit.nodes = &parser->arena;
}

static void definition_end(struct parser *parser)
{
	parser->unit.nodes = &parser->unit.arena;
	arena_free(&parser->scratch);
}

/* Binds each parameter to a value of its type about which nothing else is known. */
static void bind_unknowns(struct checker *checker, const struct parameter *parameters)
{
	for (; parameters; parameters = parameters->next)
		bind_parameter(checker, parameters,
			       expr_new(checker, (struct expr){ .kind = EXPR_TARGET,
								.type = parameters->type }));
}

static void check_inline_declaration(struct parser *parser, const struct declared *declared)
{
	const struct symbol *earlier = symbol_find(parser, SCOPE_GLOBAL, declared->name);
	int number = 1;

	if (earlier && !may_redeclare(parser, earlier->origin))
		fail(parser, declared->position, D_DECL_IDRED,
		     "identifier redefined: %s\n\t current: inline definition\n\tprevious: %s %s",
		     declared->name, symbol_description(earlier),
		     earlier->kind == SYMBOL_INLINE ? "inline" : "variable");
	if (type_is(declared->type, TYPE_ARRAY))
		fail(parser, declared->position, D_DECL_ARRNULL,
		     "inline declaration cannot be of scalar array type: %s", declared->name);
	if (type_is(declared->type, TYPE_VOID))
		fail(parser, declared->position, D_DECL_VOIDOBJ, "cannot declare void inline: %s",
		     declared->name);
	for (const struct parameter *each = declared->key; each; each = each->next, number++) {
		if (!each->name)
			fail(parser, each->position, D_DECL_PROTO_NAME,
			     "parameter declaration requires a name: parameter #%d", number);
	}
}

void define_inline(struct parser *parser, const struct specifiers *specifiers,
		   const struct declarator *declarator, const struct node *body)
{
	const struct declared declared = derive(parser, specifiers, declarator);
	struct checker checker = checker_new(parser, NULL, declared.position);

	if (specifiers->storage)
		fail(parser, specifiers->position, D_DECL_BADCLASS,
		     "specified storage class not appropriate for inline declaration");
	check_inline_declaration(parser, &declared);
	bind_unknowns(&checker, declared.key);
	inline_result(&checker, declared.name, declared.type, check_expr(&checker, body));

	struct symbol *symbol = symbol_define(parser, declared.position, SYMBOL_INLINE,
					      SCOPE_GLOBAL, declared.name, declared.type);

	symbol->variable.key = signature_of(parser, declared.key);
	symbol->definition = (struct definition){ body, declared.key, parser->translators.count };
	symbol->attributes = checker.attributes;
	definition_end(parser);
}

static void check_translator_types(struct parser *parser, struct position position,
				   const struct type *output, const struct parameter *input)
{
	if (!check_prototype(parser, input, "translator", false) || !input->name)
		fail(parser, input->position, D_DECL_PROTO_NAME,
		     "parameter declaration requires a name: parameter #1");

	const struct translator *earlier =
		find_translator(parser, parser->translators.count, output, input->type);

	if (earlier && strcmp(spell(parser, earlier->input->type), spell(parser, input->type)) == 0)
		fail(parser, position, D_XLATE_REDECL,
		     "translator from %s to %s has already been declared",
		     spell(parser, input->type), spell(parser, output));
	if (!type_is_record(output))
		fail(parser, position, D_XLATE_SOU,
		     "translator output type must be a struct or union");
	if (!type_resolve(output)->is_complete)
		fail(parser, position, D_XLATE_SOU, "incomplete struct/union/enum %s",
		     spell(parser, output));
}

static void add_translation(struct parser *parser, struct translator *translator,
			    const struct node *translation)
{
	const struct member *member = type_member(translator->output, translation->text);
	struct checker checker = checker_new(parser, NULL, translation->position);

	if (!member || !member->type)
		reject_member(&checker, D_XLATE_MEMB, translator->output, translation->text,
			      "translator member ");
	bind_unknowns(&checker, translator->input);
	member_result(&checker, member, check_expr(&checker, translation->left));
	table_put_name(&translator->members, translation->text, translation->left);
}

void define_translator(struct parser *parser, struct position position, const struct type *output,
		       const struct parameter *input, const struct node *members)
{
	struct translator *translator = ARENA_NEW(&parser->arena, struct translator);

	complete_type(parser, position, output);
	check_translator_types(parser, position, output, input);
	complete_type(parser, position, input->type);
	*translator = (struct translator){ .output = type_resolve(output),
					   .input = input,
					   .members.arena = &parser->arena,
					   .index = parser->translators.count };
	NODE_EACH (member, members)
		add_translation(parser, translator, member);
	arena_push(&parser->arena, &parser->translators, translator);
	definition_end(parser);
}
