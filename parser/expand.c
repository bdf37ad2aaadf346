/* Expanding inlines and translators where they are used. */
#include <string.h>

#include "parser/check.h"
#include "parser/layout.h"

void bind_parameter(struct checker *checker, const struct parameter *parameter,
		    const struct expr *value)
{
	const struct bound_parameter bound = { parameter->name, value, checker->view.parameters };

	checker->view.parameters = arena_copy(&checker->parser->scratch, &bound, sizeof(bound));
}

/* Checks a body with its parameters standing for these values. */
static const struct expr *expand(struct checker *checker, struct definition definition,
				 struct expr_list values)
{
	const struct view outer = checker->view;
	uint32_t i = 0;

	checker->view = (struct view){ .visible_translators = definition.visible_translators,
				       .is_expanding = true };
	for (const struct parameter *each = definition.parameters; each; each = each->next)
		bind_parameter(checker, each, values.items[i++]);

	const struct expr *body = check_expr(checker, definition.body);

	checker->view = outer;
	return body;
}

/* NULL if the body does not suit the type. A translation stays one, so that members cost little. */
static const struct expr *declared_result(struct checker *checker, const struct type *type,
					  const struct expr *body)
{
	if (!is_compatible(type, body))
		return NULL;
	if (body->kind == EXPR_TRANSLATION)
		return body;
	if (type_is(type, TYPE_ARRAY) && type_is_text(type))
		return as_string(checker, body);
	return converted(checker, require_value(checker, body), type);
}

const struct expr *inline_result(struct checker *checker, const char *name, const struct type *type,
				 const struct expr *body)
{
	const struct expr *result = declared_result(checker, type, body);

	if (!result)
		reject(checker, D_OP_INCOMPAT,
		       "inline %s definition uses incompatible types: \"%s\" = \"%s\"", name,
		       spell(checker->parser, type), type_of(checker, body));
	return result;
}

const struct expr *member_result(struct checker *checker, const struct member *member,
				 const struct expr *body)
{
	const struct expr *result = declared_result(checker, member->type, body);

	if (!result)
		reject(checker, D_XLATE_INCOMPAT,
		       "translator member %s definition uses incompatible types: \"%s\" = \"%s\"",
		       member->name, spell(checker->parser, member->type), type_of(checker, body));
	return result;
}

static const struct expr *adapted(struct checker *checker, const char *name,
				  const struct expr *expr)
{
	const struct parser_host *host = &checker->parser->host;
	struct refusal refusal = { .tag = D_IDENT_UNDEF };
	uint64_t value = expr->value;

	if (host->adapt_constant(host->context, name, &value, &refusal) < 0)
		fail_refused(checker->parser, checker->position, &refusal);
	return constant(checker, expr->type, value);
}

const struct expr *expand_inline(struct checker *checker, const struct symbol *symbol,
				 struct expr_list arguments)
{
	const struct variable *declared = &symbol->variable;

	match_arguments(checker, symbol, declared->key, 0, arguments);
	for (uint32_t i = 0; i < arguments.count; i++)
		arguments.items[i] = converted(checker, require_value(checker, arguments.items[i]),
					       declared->key.types[i]);

	const struct expr *result = inline_result(checker, declared->name, declared->type,
						  expand(checker, symbol->definition, arguments));

	return symbol->origin == ORIGIN_LIBRARY && is_integer_constant(result)
		       ? adapted(checker, declared->name, result)
		       : result;
}

enum fit { FIT_NONE, FIT_COMPATIBLE, FIT_SAME_TYPE, FIT_SAME_NAME };

static enum fit input_fit(struct parser *parser, const struct type *wanted,
			  const struct type *given)
{
	if (!type_equal(wanted, given))
		return types_compatible(wanted, given) ? FIT_COMPATIBLE : FIT_NONE;
	return strcmp(spell(parser, wanted), spell(parser, given)) == 0 ? FIT_SAME_NAME
									: FIT_SAME_TYPE;
}

const struct translator *find_translator(struct parser *parser, size_t count,
					 const struct type *output, const struct type *input)
{
	const struct type *record =
		type_resolve(type_is(output, TYPE_POINTER) ? type_element(output) : output);
	const struct translator *best = NULL;
	enum fit best_fit = FIT_NONE;

	for (size_t i = 0; i < count; i++) {
		const struct translator *translator = parser->translators.items[i];
		const enum fit fit = translator->output == record
					     ? input_fit(parser, translator->input->type, input)
					     : FIT_NONE;

		if (fit > best_fit) {
			best = translator;
			best_fit = fit;
		}
	}
	return best;
}

const struct expr *translation(struct checker *checker, const struct type *output,
			       const struct expr *input)
{
	const struct translator *translator = find_translator(
		checker->parser, checker->view.visible_translators, output, input->type);

	if (!translator)
		return NULL;
	input = require_value(checker, input);

	const struct type *type = translator->input->type;

	/* A translator reads its input wherever that lies. */
	if (type_is(type, TYPE_POINTER) && type_resolve(input->type)->is_userland)
		type = pointer_to(checker->parser, checker->position, type_element(type), true);
	return expr_new(checker, (struct expr){ .kind = EXPR_TRANSLATION,
						.type = output,
						.translator = translator,
						.left = converted(checker, input, type) });
}

const struct expr *check_xlate(struct checker *checker, const struct node *node)
{
	const struct expr *input = check_operand(checker, node->left);
	const struct expr *result = translation(checker, node->type, input);

	if (!result)
		reject(checker, D_XLATE_NONE, "cannot translate from \"%s\" to \"%s\"",
		       type_of(checker, input), spell(checker->parser, node->type));
	return result;
}

/* A way to use a value many times while evaluating it once, inside let(). */
static const struct expr *held(struct checker *checker, const struct expr *value)
{
	if (value->kind == EXPR_CONSTANT || value->kind == EXPR_HELD)
		return value;
	return expr_new(checker, (struct expr){ .kind = EXPR_HELD,
						.type = value->type,
						.left = value,
						.is_writable = value->is_writable });
}

static const struct expr *let(struct checker *checker, const struct expr *value,
			      const struct expr *body)
{
	if (value->kind == EXPR_CONSTANT || value->kind == EXPR_HELD)
		return body;
	if (body->kind != EXPR_TRANSLATION)
		return expr_new(checker, (struct expr){ .kind = EXPR_LET,
							.type = body->type,
							.left = value,
							.right = body });

	/* Only a translation's input is ever evaluated, so the register is held around that. */
	struct expr outer = *body;

	outer.left = let(checker, value, body->left);
	return expr_new(checker, outer);
}

const struct expr *check_local(struct checker *checker, const struct node *node)
{
	const struct view outer = checker->view;
	const struct node *cast = node->left;
	const struct expr *given = require_value(checker, check_operand(checker, cast->left));
	const struct type *type = cast->type;

	/* A macro that is written in C does not know which of its pointers are the program's. */
	if (type_is(type, TYPE_POINTER) && type_resolve(given->type)->is_userland)
		type = pointer_to(checker->parser, checker->position, type_element(type), true);

	const struct expr *value = cast_to(checker, given, type);

	bind_parameter(checker, &(struct parameter){ .name = node->text }, held(checker, value));

	const struct expr *body = require_value(checker, check_operand(checker, node->right));

	checker->view = outer;
	return let(checker, value, body);
}

static const struct expr *member_value(struct checker *checker, const struct translator *translator,
				       const struct member *member, const struct expr *input)
{
	const struct definition definition = { table_get_name(&translator->members, member->name),
					       translator->input, translator->index };

	return member_result(checker, member,
			     expand(checker, definition, list_of(checker, input, NULL)));
}

const struct expr *translated_member(struct checker *checker, const struct expr *translation,
				     const struct member *member)
{
	const struct expr *input = translation->left;

	return let(checker, input,
		   member_value(checker, translation->translator, member, held(checker, input)));
}

/* Stores each member that the translator defines, and then gives the struct. */
static const struct expr *filled(struct checker *checker, const struct translator *translator,
				 const struct expr *input, const struct expr *record)
{
	const struct type *output = translator->output;
	const struct expr *result = record;

	for (size_t i = output->members.count; i-- > 0;) {
		const struct member *member = &output->members.items[i];

		if (!table_get_name(&translator->members, member->name))
			continue;

		const struct expr *value =
			as_operand(checker, member_value(checker, translator, member, input));
		const struct expr *store = assignment(checker, member_of(checker, record, member),
						      require_value(checker, value));

		result = binary(checker, OP_COMMA, record->type, store, result);
	}
	return result;
}

const struct expr *record_of_words(struct checker *checker, const struct type *type,
				   struct expr_list words)
{
	const struct type *word = checker->parser->types.uint64;
	const struct expr *scratch =
		expr_new(checker, (struct expr){ .kind = EXPR_SCRATCH,
						 .type = type,
						 .value = words.count * sizeof(uint64_t) });
	const struct expr *record = held(checker, scratch);
	const struct expr *result = record;

	for (uint32_t i = 0; i < words.count; i++) {
		const struct member slot = { "", word, (int64_t)(i * sizeof(uint64_t)), 0, 0, 0 };

		result = binary(
			checker, OP_COMMA, type,
			assignment(checker, member_of(checker, record, &slot), words.items[i]),
			result);
	}
	return let(checker, scratch, result);
}

const struct expr *translated_struct(struct checker *checker, const struct expr *translation)
{
	const struct expr *input = translation->left;
	const struct expr *scratch =
		expr_new(checker, (struct expr){ .kind = EXPR_SCRATCH,
						 .type = translation->type,
						 .value = type_size(translation->type) });

	return let(checker, input,
		   let(checker, scratch,
		       filled(checker, translation->translator, held(checker, input),
			      held(checker, scratch))));
}
