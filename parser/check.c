/* The checker's walk over expressions, and the limits that keep it finite. */
#include "parser/check.h"

#include "parser/attributes.h"
#include "parser/c_dialect.h"
#include "parser/foreign.h"

struct checker checker_new(struct parser *parser, const struct probe_name *probe,
			   struct position position)
{
	return (struct checker){ .parser = parser,
				 .probe = probe,
				 .position = position,
				 .view.visible_translators = parser->translators.count,
				 .attributes = ATTRIBUTES_STABLE };
}

static const struct expr *check_integer(struct checker *checker, const struct node *node)
{
	return constant(checker, node->type, node->value);
}

static const struct expr *check_string(struct checker *checker, const struct node *node)
{
	return expr_new(checker, (struct expr){ .kind = EXPR_STRING,
						.type = checker->parser->types.string,
						.text = node->text });
}

static const struct expr *check_target(struct checker *checker, const struct node *node)
{
	return expr_new(checker, (struct expr){ .kind = EXPR_TARGET,
						.text = node->text,
						.type = checker->parser->types.integer });
}

const struct expr *check_expr(struct checker *checker, const struct node *node)
{
	static const struct expr *(*const checks[])(struct checker *, const struct node *) = {
		[NODE_INTEGER] = check_integer,	  [NODE_STRING] = check_string,
		[NODE_TARGET] = check_target,	  [NODE_NAME] = check_name,
		[NODE_CALL] = check_call,	  [NODE_INDEX] = check_index,
		[NODE_DOT] = check_member,	  [NODE_ARROW] = check_member,
		[NODE_UNARY] = check_unary,	  [NODE_PREFIX] = check_increment,
		[NODE_POSTFIX] = check_increment, [NODE_BINARY] = check_binary,
		[NODE_ASSIGN] = check_assignment, [NODE_CHOICE] = check_choice,
		[NODE_CAST] = check_cast,	  [NODE_SIZEOF_TYPE] = check_sizeof_type,
		[NODE_OFFSETOF] = check_offsetof, [NODE_XLATE] = check_xlate,
		[NODE_LOCAL] = check_local,
	};
	const struct position outer = checker->position;

	if (!checker->view.is_expanding)
		checker->position = node->position;
	if (++checker->depth > NESTING_MAX)
		reject(checker, D_SYNTAX, "nesting exceeds the limit of %d levels", NESTING_MAX);

	if (node->kind == NODE_SIZEOF_TYPE || node->kind == NODE_OFFSETOF)
		complete_type(checker->parser, checker->position, node->type);

	const struct expr *expr = checks[node->kind](checker, node);

	if (expr->type)
		complete_type(checker->parser, checker->position, expr->type);
	checker->depth--;
	checker->position = outer;
	return expr;
}

const struct expr *check_operand(struct checker *checker, const struct node *node)
{
	return as_operand(checker, check_expr(checker, node));
}

struct expr_list check_operands(struct checker *checker, const struct node *first)
{
	struct expr_list list = { arena_array(&checker->parser->scratch, nodes_count(first),
					      sizeof(const struct expr *)),
				  0 };

	NODE_EACH (node, first)
		list.items[list.count++] = check_operand(checker, node);
	return list;
}

bool evaluate_constant(struct parser *parser, const struct node *node, int64_t *value)
{
	if (current_origin(parser) == ORIGIN_HEADER) {
		struct c_value in_c;
		const bool is_constant = c_evaluate(parser, node, &in_c);

		*value = (int64_t)in_c.bits;
		return is_constant;
	}

	struct checker checker = checker_new(parser, NULL, node->position);
	const struct expr *expr = check_expr(&checker, node);

	*value = (int64_t)expr->value;
	return is_integer_constant(expr);
}

void note_attributes(struct checker *checker, dtrace_attribute_t attributes, const char *what)
{
	const struct parser_settings *settings = checker->parser->settings;
	char text[ATTRIBUTES_TEXT_SIZE];

	/* An inline or a translator answers for all that it uses. */
	if (checker->view.is_expanding)
		return;
	checker->attributes = attributes_min(checker->attributes, attributes);
	if (settings->enforce_attributes && checker->parser->unit.source.kind != SOURCE_LIBRARY &&
	    attributes_below(attributes, settings->minimum_attributes) &&
	    attributes_format(attributes, text))
		reject(checker, D_ATTR_MIN,
		       "attributes for %s (%s) are less than predefined minimum", what, text);
}
