/* Calls, and matching arguments or keys against a prototype. */
#include <string.h>

#include "parser/builtins.h"
#include "parser/declare.h"

/* How messages write what is being called or indexed. */
struct callee {
	const char *prefix;
	const char *brackets;
	const char *noun;
	const char *long_noun;
};

static struct callee describe(const struct symbol *symbol)
{
	if (symbol->kind >= SYMBOL_SUBROUTINE)
		return (struct callee){ "", "( )", "arg", "argument" };
	return (struct callee){ symbol->kind == SYMBOL_AGGREGATION ? "@" : "", "[ ]", "key",
				"key" };
}

/* The traced program's pointers may go where its addresses do, as to copyinstr(). */
static bool suits(const struct type *parameter, const struct expr *argument)
{
	if (!parameter || is_compatible(parameter, argument))
		return true;
	return type_resolve(argument->type)->is_userland && parameter->kind == TYPE_TYPEDEF &&
	       strcmp(parameter->name, "uintptr_t") == 0;
}

void match_arguments(struct checker *checker, const struct symbol *symbol,
		     struct signature parameters, uint32_t optional, struct expr_list arguments)
{
	const struct callee callee = describe(symbol);
	const bool is_variadic = symbol->kind >= SYMBOL_SUBROUTINE && symbol->builtin->is_variadic;
	const uint32_t required = parameters.count - optional;
	const bool too_few = arguments.count < required;

	if (too_few || (arguments.count > parameters.count && !is_variadic))
		reject(checker, D_PROTO_LEN,
		       "%s%s%s prototype mismatch: %u %s%s passed, %s%u expected", callee.prefix,
		       symbol->variable.name, callee.brackets, arguments.count, callee.noun,
		       arguments.count == 1 ? "" : "s",
		       optional == 0 ? "" : (too_few ? "at least " : "at most "),
		       too_few ? required : parameters.count);
	for (uint32_t i = 0; i < arguments.count && i < parameters.count; i++) {
		if (!suits(parameters.types[i], arguments.items[i]))
			reject_at(checker, arguments.items[i], D_PROTO_ARG,
				  "%s%s%s %s #%u is incompatible with prototype:\n\tprototype: "
				  "%s\n\t%9s: %s",
				  callee.prefix, symbol->variable.name, callee.brackets,
				  callee.long_noun, i + 1,
				  spell(checker->parser, parameters.types[i]), callee.long_noun,
				  type_of(checker, arguments.items[i]));
	}
}

/* NULL stands for a parameter of any type. */
static struct signature builtin_signature(struct checker *checker, const struct builtin *builtin)
{
	struct signature signature = { arena_array(&checker->parser->scratch,
						   BUILTIN_PARAMETERS_MAX,
						   sizeof(const struct type *)),
				       0 };

	for (; signature.count < BUILTIN_PARAMETERS_MAX && builtin->parameters[signature.count];
	     signature.count++) {
		const char *name = builtin->parameters[signature.count];

		if (strcmp(name, ANY) != 0)
			signature.types[signature.count] =
				type_spelt(checker->parser, checker->position, name);
	}
	return signature;
}

static const struct type *result_type(struct checker *checker, const struct builtin *builtin)
{
	const struct basic_types *types = &checker->parser->types;

	if (!builtin->type)
		return types->void_type;
	if (strcmp(builtin->type, types->stack->name) == 0)
		return types->stack;
	return type_spelt(checker->parser, checker->position, builtin->type);
}

static struct symbol *find_function(struct checker *checker, const char *name)
{
	struct symbol *symbol = symbol_find(checker->parser, SCOPE_GLOBAL, name);
	struct spelling spelling = { .wanted = name };
	char advice[SPELLING_ADVICE_SIZE];

	if (!symbol) {
		offer_names(&spelling, &checker->parser->symbols[SCOPE_GLOBAL]);
		spelling_advise(&spelling, "", advice);
		fail_advising(checker->parser, checker->position, D_FUNC_UNDEF, advice,
			      "undefined function name: %s", name);
	}
	if (symbol->kind < SYMBOL_SUBROUTINE)
		reject(checker, D_FUNC_IDKIND, "%s '%s' may not be referenced as a function",
		       symbol_description(symbol), name);
	note_attributes(checker, symbol->attributes, name);
	return symbol;
}

/* Text from the traced program is copied in wherever a subroutine wants text. */
static void copy_in_text(struct checker *checker, struct signature parameters,
			 struct expr_list arguments)
{
	for (uint32_t i = 0; i < arguments.count && i < parameters.count; i++) {
		const struct type *given = arguments.items[i]->type;

		if (parameters.types[i] && type_is_text(parameters.types[i]) &&
		    type_is_text(given) && type_resolve(given)->is_userland)
			arguments.items[i] = as_string(checker, arguments.items[i]);
	}
}

const struct expr *check_call(struct checker *checker, const struct node *node)
{
	struct symbol *symbol = find_function(checker, node->left->text);
	const struct builtin *builtin = symbol->builtin;
	const struct signature parameters = builtin_signature(checker, builtin);
	const struct expr_list arguments = check_operands(checker, node->right);

	copy_in_text(checker, parameters, arguments);
	match_arguments(checker, symbol, parameters, builtin->optional, arguments);
	if (symbol->kind != SYMBOL_SUBROUTINE)
		return expr_new(checker, (struct expr){ .kind = EXPR_ACTION,
							.symbol = symbol,
							.type = result_type(checker, builtin),
							.arguments = arguments });
	for (uint32_t i = 0; i < arguments.count; i++) {
		if (!type_is(arguments.items[i]->type, TYPE_STRING))
			arguments.items[i] =
				converted(checker, arguments.items[i], parameters.types[i]);
	}
	return subroutine(checker, builtin->id, result_type(checker, builtin), arguments);
}
