/* What a name means in an expression, alone or with a key in brackets. */
#include <string.h>

#include "parser/attributes.h"
#include "parser/builtins.h"
#include "parser/c_dialect.h"
#include "parser/check.h"
#include "parser/declare.h"
#include "parser/foreign.h"
#include "parser/layout.h"

static const struct expr *find_parameter(const struct checker *checker, const struct node *name)
{
	const struct bound_parameter *parameter = checker->view.parameters;

	while (parameter && parameter->name != name->text)
		parameter = parameter->next;
	return parameter && name->scope == SCOPE_GLOBAL ? parameter->value : NULL;
}

bool is_new_name(const struct checker *checker, const struct node *name)
{
	return name->kind == NODE_NAME && !strchr(name->text, '`') &&
	       !find_parameter(checker, name) &&
	       !symbol_find(checker->parser, name->scope, name->text);
}

/* bpftrace's names for built-in variables, which are too different for spelling to find. */
static const char *usual_name(const char *name)
{
	static const char *const names[][2] = {
		{ "comm", "execname" },
		{ "nsecs", "timestamp" },
		{ "retval", "arg1" },
	};

	for (size_t i = 0; i < COUNT_OF(names); i++) {
		if (strcmp(name, names[i][0]) == 0)
			return names[i][1];
	}
	return NULL;
}

static noreturn void reject_unknown(struct checker *checker, const struct node *name, bool is_keyed)
{
	const char *prefix = scope_prefix(name->scope);
	struct spelling spelling = { .wanted = name->text };
	char advice[SPELLING_ADVICE_SIZE];

	offer_names(&spelling, &checker->parser->symbols[name->scope]);
	spelling_advise(&spelling, prefix, advice);
	if (!prefix[0] && usual_name(name->text))
		snprintf(advice, sizeof(advice), "did you mean '%s'?", usual_name(name->text));
	/* Only the host can tell why one of the kernel's is missing. */
	if (strchr(name->text, '`') && !is_kernel_name(checker->parser, name->text))
		snprintf(advice, sizeof(advice), "a program's symbols must be declared extern");
	if (is_keyed || name->scope == SCOPE_THREAD || name->scope == SCOPE_CLAUSE ||
	    name->text == checker->assigning)
		fail_advising(checker->parser, checker->position, D_VAR_UNDEF, advice,
			      "%s%s has not yet been declared or assigned", prefix, name->text);
	fail_advising(checker->parser, checker->position, D_IDENT_UNDEF, advice,
		      "failed to resolve %s%s: Unknown %s name", prefix, name->text,
		      strchr(name->text, '`') ? "symbol" : "variable");
}

static const struct expr *foreign_enumerator(struct checker *checker, const struct node *name,
					     const char *bare)
{
	const struct type *type = name->scope == SCOPE_GLOBAL && name->text != checker->assigning
					  ? foreign_named(checker->parser, checker->position,
							  FOREIGN_ENUMERATOR, name->text)
					  : NULL;
	const struct member *member =
		type && type_is(type, TYPE_ENUM) ? type_member(type, bare) : NULL;

	if (!member)
		reject_unknown(checker, name, false);
	return constant(checker, type, (uint64_t)member->value);
}

static const struct expr *symbol_address(struct checker *checker, const char *name,
					 const struct type *type, bool is_userland)
{
	return expr_new(checker,
			(struct expr){ .kind = EXPR_SYMBOL,
				       .text = name,
				       .is_userland = is_userland,
				       .type = pointer_to(checker->parser, checker->position, type,
							  is_userland) });
}

static const struct expr *object_of_symbol(struct checker *checker, const struct expr *address)
{
	return type_is(type_element(address->type), TYPE_FUNCTION) ? address
								   : dereference(checker, address);
}

/* The symbol of a per-CPU variable is its offset in each CPU's area. */
static const struct expr *on_this_cpu(struct checker *checker, const struct expr *offset)
{
	static const struct node cpu = { .kind = NODE_NAME, .scope = SCOPE_GLOBAL, .text = "cpu" };
	const struct type *word = checker->parser->types.uint64;
	const struct symbol *symbol = symbol_find(checker->parser, SCOPE_GLOBAL, cpu.text);

	if (!symbol || symbol->kind != SYMBOL_READ_ONLY)
		reject(checker, D_IDENT_BADREF,
		       "%s is per-CPU, so it needs the built-in variable cpu", offset->text);

	const struct expr *area = dereference(
		checker,
		additive(checker, OP_ADD, symbol_address(checker, "__per_cpu_offset", word, false),
			 check_name(checker, &cpu)));

	return retyped(checker, binary(checker, OP_ADD, word, retyped(checker, offset, word), area),
		       offset->type);
}

static const struct expr *undeclared_symbol(struct checker *checker, const struct node *name,
					    const char *bare)
{
	const char *symbol = NULL;
	bool is_per_cpu = false;
	const struct type *type = name->scope == SCOPE_GLOBAL
					  ? kernel_variable(checker->parser, checker->position,
							    name->text, &symbol, &is_per_cpu)
					  : NULL;

	if (!type)
		return foreign_enumerator(checker, name, bare);
	note_attributes(checker, ATTRIBUTES(PRIVATE, PRIVATE, UNKNOWN), name->text);

	const struct expr *address = symbol_address(
		checker, intern(checker->parser, symbol, strlen(symbol)), type, false);

	return object_of_symbol(checker, is_per_cpu ? on_this_cpu(checker, address) : address);
}

/* `name lies in the kernel, and ``name in the traced program. */
static const struct expr *external_symbol(struct checker *checker, const struct node *name)
{
	const char *mark = strrchr(name->text, '`');
	const bool is_userland = strstr(name->text, "``") != NULL;
	const struct symbol *symbol =
		table_get_name(&checker->parser->externs, mark ? mark + 1 : name->text);

	if (!symbol || name->scope != SCOPE_GLOBAL)
		return undeclared_symbol(checker, name, mark ? mark + 1 : name->text);
	note_attributes(checker, symbol->attributes, name->text);
	return object_of_symbol(checker, symbol_address(checker, symbol->variable.name,
							symbol->variable.type, is_userland));
}

static const struct symbol *use_symbol(struct checker *checker, const struct symbol *symbol)
{
	note_attributes(checker, symbol->attributes, symbol->variable.name);
	return symbol;
}

const struct expr *variable_reference(struct checker *checker, const struct symbol *symbol,
				      struct expr_list key)
{
	match_arguments(checker, symbol, symbol->variable.key, 0, key);
	for (uint32_t i = 0; i < key.count; i++)
		key.items[i] = converted(checker, require_value(checker, key.items[i]),
					 symbol->variable.key.types[i]);
	return expr_new(checker, (struct expr){ .kind = EXPR_VARIABLE,
						.type = symbol->variable.type,
						.variable = &symbol->variable,
						.arguments = key,
						.is_lvalue = true,
						.is_writable = symbol->kind == SYMBOL_VARIABLE });
}

static const struct expr *scalar_reference(struct checker *checker, struct symbol *symbol)
{
	const struct expr_list no_key = { 0 };

	if (symbol->kind == SYMBOL_AGGREGATION)
		return expr_new(checker, (struct expr){ .kind = EXPR_AGGREGATION,
							.symbol = symbol,
							.type = checker->parser->types.dynamic });
	if (symbol->kind > SYMBOL_READ_ONLY || symbol->variable.key.count > 0)
		reject(checker, D_IDENT_BADREF, "%s '%s' may not be referenced as a scalar",
		       symbol_description(symbol), symbol->variable.name);
	if (symbol->kind == SYMBOL_ENUMERATOR)
		return constant(checker, symbol->variable.type, (uint64_t)symbol->value);
	if (symbol->kind == SYMBOL_INLINE)
		return expand_inline(checker, symbol, no_key);
	if (symbol->kind == SYMBOL_READ_ONLY)
		symbol->variable.type =
			type_spelt(checker->parser, checker->position, symbol->builtin->type);
	return variable_reference(checker, symbol, no_key);
}

const struct expr *check_name(struct checker *checker, const struct node *node)
{
	const struct expr *parameter = find_parameter(checker, node);
	struct symbol *symbol = symbol_find(checker->parser, node->scope, node->text);
	/* A function's name is no value, so a header's constant may share it. */
	const struct node *in_c = !symbol || symbol->kind > SYMBOL_ARRAY
					  ? c_named_constant(checker->parser, node)
					  : NULL;

	if (parameter)
		return parameter;
	if (in_c)
		return check_expr(checker, in_c);
	if (!symbol)
		return external_symbol(checker, node);
	use_symbol(checker, symbol);
	return scalar_reference(checker, symbol);
}

static const struct type *key_type(struct checker *checker, const struct expr *part,
				   uint32_t number, bool of_aggregation)
{
	if (type_size(part->type) == 0 &&
	    (part->kind != EXPR_ACTION || type_is(part->type, TYPE_VOID)))
		reject_at(checker, part, D_KEY_TYPE,
			  "%s expression may not be used as %s index: key #%u",
			  type_of(checker, part),
			  of_aggregation ? "aggregation" : "associative array", number);
	/* What follows the NUL in an array of char must not tell two keys apart. */
	if (!of_aggregation && type_is(part->type, TYPE_ARRAY) && type_is_text(part->type))
		return checker->parser->types.string;
	return part->type;
}

struct symbol *define_keyed(struct checker *checker, const struct node *name,
			    const struct type *type, struct expr_list key)
{
	const bool of_aggregation = name->scope == SCOPE_AGGREGATION;
	const struct type **types =
		arena_array(&checker->parser->arena, key.count, sizeof(const struct type *));

	for (uint32_t i = 0; i < key.count; i++)
		types[i] = key_type(checker, key.items[i], i + 1, of_aggregation);

	struct symbol *symbol = symbol_define(checker->parser, checker->position,
					      of_aggregation ? SYMBOL_AGGREGATION : SYMBOL_VARIABLE,
					      name->scope, name->text, type);

	symbol->variable.key = (struct signature){ types, key.count };
	return symbol;
}

const struct expr *aggregation_reference(struct checker *checker, const struct node *name,
					 struct expr_list key)
{
	struct parser *parser = checker->parser;
	struct symbol *symbol = symbol_find(parser, SCOPE_AGGREGATION, name->text);

	if (!symbol)
		symbol = define_keyed(checker, name, parser->types.dynamic, key);
	match_arguments(checker, symbol, symbol->variable.key, 0, key);
	for (uint32_t i = 0; i < key.count; i++) {
		if (type_is(symbol->variable.key.types[i], TYPE_STRING))
			key.items[i] = as_string(checker, key.items[i]);
	}
	return expr_new(checker, (struct expr){ .kind = EXPR_AGGREGATION,
						.symbol = symbol,
						.type = parser->types.dynamic,
						.arguments = key });
}

/* a[i] where a is a pointer, an array or a string. */
static const struct expr *subscript(struct checker *checker, const struct node *node)
{
	const struct expr *base = check_expr(checker, node->left);

	if (base->kind == EXPR_AGGREGATION)
		reject(checker, D_AGG_MDIM,
		       "improper attempt to reference @%s as a multi-dimensional array",
		       base->symbol->variable.name);
	if (node->right->next)
		reject(checker, D_ARR_BADREF, "cannot access %s as an associative array",
		       node->left->kind == NODE_NAME ? node->left->text : type_of(checker, base));
	if (!type_is(base->type, TYPE_ARRAY))
		base = as_operand(checker, base);
	return dereference(checker,
			   additive(checker, OP_ADD, base, check_operand(checker, node->right)));
}

const struct expr *check_index(struct checker *checker, const struct node *node)
{
	const struct node *name = node->left;

	if (name->kind != NODE_NAME || find_parameter(checker, name))
		return subscript(checker, node);
	if (name->scope == SCOPE_AGGREGATION)
		return aggregation_reference(checker, name, check_operands(checker, node->right));

	const struct symbol *symbol = symbol_find(checker->parser, name->scope, name->text);

	if (is_new_name(checker, name) && !table_get_name(&checker->parser->externs, name->text)) {
		check_operands(checker, node->right);
		reject_unknown(checker, name, true);
	}
	if (!symbol || (symbol->kind != SYMBOL_ARRAY && symbol->variable.key.count == 0))
		return subscript(checker, node);

	const struct expr_list key = check_operands(checker, node->right);

	if (use_symbol(checker, symbol)->kind == SYMBOL_ARRAY)
		return builtin_element(checker, symbol, key);
	return symbol->kind == SYMBOL_INLINE ? expand_inline(checker, symbol, key)
					     : variable_reference(checker, symbol, key);
}
