/* Building the syntax tree. */
#include "parser/ast.h"

#include <string.h>

#include "parser/c_dialect.h"
#include "parser/context.h"

struct node *node_new(struct parser *parser, enum node_kind kind, struct position position,
		      struct node *left, struct node *right)
{
	struct node *node = ARENA_NEW(parser->unit.nodes, struct node);

	*node = (struct node){ .kind = kind, .position = position, .left = left, .right = right };
	return node;
}

struct node *node_operator(struct parser *parser, enum node_kind kind, struct position position,
			   enum op op, struct node *left, struct node *right)
{
	struct node *node = node_new(parser, kind, position, left, right);

	node->op = op;
	return node;
}

struct node *node_text(struct parser *parser, enum node_kind kind, struct position position,
		       struct node *left, const char *text)
{
	struct node *node = node_new(parser, kind, position, left, NULL);

	node->text = text;
	return node;
}

struct node *node_typed(struct parser *parser, enum node_kind kind, struct position position,
			struct node *left, const struct type *type)
{
	struct node *node = node_new(parser, kind, position, left, NULL);

	node->type = type;
	return node;
}

struct node *node_integer(struct parser *parser, struct position position, const struct type *type,
			  uint64_t value)
{
	struct node *node = node_typed(parser, NODE_INTEGER, position, NULL, type);

	node->value = value;
	return node;
}

struct node *node_name(struct parser *parser, struct position position, enum scope scope,
		       const char *name)
{
	struct node *node = node_text(parser, NODE_NAME, position, NULL, name);

	node->scope = scope;
	return node;
}

struct node *node_call(struct parser *parser, struct position position, struct node *function,
		       struct node *arguments)
{
	if (function->kind != NODE_NAME || function->scope != SCOPE_GLOBAL)
		fail(parser, position, D_FUNC_IDENT, "function designator is not of function type");

	struct node *equivalent = c_helper_call(parser, function, arguments);

	return equivalent ? equivalent : node_new(parser, NODE_CALL, position, function, arguments);
}

struct node *node_member(struct parser *parser, enum node_kind kind, struct position position,
			 struct node *left, const char *name)
{
	const bool follows_member = left->kind == NODE_DOT || left->kind == NODE_ARROW;

	if (kind != NODE_DOT || !follows_member || strcmp(left->text, "_vptr") != 0)
		return node_text(parser, kind, position, left, name);
	/* gcc calls the pointer to a class's virtual functions _vptr.CLASS. */
	left->text = arena_printf(parser->unit.nodes, "%s.%s", left->text, name);
	return left;
}

struct node *node_branch(struct parser *parser, enum node_kind kind, struct position position,
			 struct node *left, struct node *right, struct node *otherwise)
{
	struct node *node = node_new(parser, kind, position, left, right);

	node->otherwise = otherwise;
	return node;
}

struct nodes nodes_append(struct nodes list, struct node *node)
{
	if (!node)
		return list;
	if (list.last)
		list.last->next = node;
	return (struct nodes){ list.first ? list.first : node, node };
}

struct nodes nodes_of(struct node *node)
{
	return (struct nodes){ node, node };
}

uint32_t nodes_count(const struct node *first)
{
	uint32_t count = 0;

	NODE_EACH (node, first)
		count++;
	return count;
}
