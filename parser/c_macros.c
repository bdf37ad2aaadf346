/* The C that the macros of system headers expand to, where a clause or a constant uses them. */
#include <string.h>

#include "parser/c_dialect.h"
#include "parser/context.h"
#include "parser/layout.h"

static struct node *truth(struct parser *parser, struct position position, bool value)
{
	return node_integer(parser, position, parser->types.integer, value);
}

struct node *c_helper_call(struct parser *parser, const struct node *function,
			   struct node *arguments)
{
	/* Each with D's subroutine, or NULL if it gives its first argument. */
	static const char *const helpers[][2] = {
		{ "__builtin_bswap16", "htons" },  { "__builtin_bswap32", "htonl" },
		{ "__builtin_bswap64", "htonll" }, { "__bswap_16", "htons" },
		{ "__bswap_32", "htonl" },	   { "__bswap_64", "htonll" },
		{ "__bswap16", "htons" },	   { "__bswap32", "htonl" },
		{ "__bswap64", "htonll" },	   { "__fswab16", "htons" },
		{ "__fswab32", "htonl" },	   { "__fswab64", "htonll" },
		{ "__builtin_alloca", "alloca" },  { "__builtin_expect", NULL },
		{ "__uint16_identity", NULL },	   { "__uint32_identity", NULL },
		{ "__uint64_identity", NULL },
	};
	const struct position position = function->position;

	if (!parser->unit.source.is_preprocessed || !arguments)
		return NULL;
	/* The answer only picks one of two ways to the same value. */
	if (strcmp(function->text, "__builtin_constant_p") == 0)
		return truth(parser, position, true);
	for (size_t i = 0; i < COUNT_OF(helpers); i++) {
		if (strcmp(function->text, helpers[i][0]) != 0)
			continue;
		if (helpers[i][1])
			return node_new(parser, NODE_CALL, position,
					node_name(parser, position, SCOPE_GLOBAL, helpers[i][1]),
					arguments);
		arguments->next = NULL;
		return arguments;
	}
	return NULL;
}

const struct node *c_named_constant(struct parser *parser, const struct node *name)
{
	const bool is_true = strcmp(name->text, "true") == 0;
	const struct c_value *known = table_get_name(&parser->c_constants, name->text);

	if (!parser->unit.source.is_preprocessed || name->scope != SCOPE_GLOBAL)
		return NULL;
	if (known)
		return node_integer(parser, name->position,
				    c_integer(parser, known->size, known->is_signed), known->bits);
	if (is_true || strcmp(name->text, "false") == 0)
		return truth(parser, name->position, is_true);
	if (strcmp(name->text, "nullptr") != 0)
		return NULL;
	return node_typed(parser, NODE_CAST, name->position, truth(parser, name->position, false),
			  pointer_to(parser, name->position, parser->types.void_type, false));
}

struct node *c_local(struct parser *parser, const struct specifiers *specifiers,
		     const struct declarator *declarator, struct node *value, struct node *body)
{
	const struct declared declared = derive(parser, specifiers, declarator);
	const struct position position = declared.position;
	struct node *local = node_text(
		parser, NODE_LOCAL, position,
		node_typed(parser, NODE_CAST, position, value, declared.type), declared.name);

	local->right = body;
	return local;
}
