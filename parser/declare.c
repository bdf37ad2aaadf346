/* Recording declarations of variables, typedefs and external symbols. */
#include "parser/declare.h"

#include <string.h>

#include "parser/attributes.h"
#include "parser/c_dialect.h"
#include "parser/context.h"
#include "parser/foreign.h"
#include "parser/layout.h"

const struct type *find_type_name(const struct parser *parser, const char *name)
{
	const char *scope_mark = strrchr(name, '`');

	return table_get_name(&parser->type_names, scope_mark ? scope_mark + 1 : name);
}

void require_object_type(struct parser *parser, struct position position, const struct type *type,
			 const char *what, const char *name)
{
	if (!type_element(type))
		complete_type(parser, position, type);
	if (type_is(type, TYPE_VOID) || type_is(type, TYPE_FUNCTION))
		fail(parser, position, D_DECL_VOIDOBJ, "cannot have void %s: %s", what, name);
	if (type_is(type, TYPE_DYNAMIC))
		fail(parser, position, D_DECL_DYNOBJ, "cannot have dynamic %s: %s", what, name);
	if (!type_resolve(type)->is_complete)
		fail(parser, position, D_DECL_INCOMPLETE, "incomplete struct/union/enum %s: %s",
		     spell(parser, type), name);
}

void define_typedef(struct parser *parser, const char *name, const struct type *type)
{
	bind_name(parser, &parser->type_names, name, type_alias(parser, name, type));
}

/* Headers declare uint8_t and its kin too, and each program may include the same one. */
static bool is_repetition(const struct type *earlier, const struct type *type)
{
	return type_alignment(earlier) == type_alignment(type) &&
	       (type_equal(earlier, type) ||
		(earlier->origin == ORIGIN_HEADER && types_alike(earlier, type)));
}

static void declare_typedef(struct parser *parser, const struct declared *declared)
{
	const struct type *earlier = find_type_name(parser, declared->name);
	const struct symbol *variable = symbol_find(parser, SCOPE_GLOBAL, declared->name);
	const bool in_header = current_origin(parser) == ORIGIN_HEADER;
	const struct type *type =
		declared->key ? parser->types.dynamic
			      : c_aligned(parser, declared->type, declared->attributes.alignment);

	if (variable && !may_redeclare(parser, variable->origin) && !in_header)
		fail(parser, declared->position, D_DECL_IDRED,
		     "global variable identifier redeclared: %s", declared->name);
	if (in_header && strcmp(declared->name, "string") == 0) {
		bind_name(parser, &parser->type_names, C_STRING_NAME,
			  type_alias(parser, declared->name, type));
		return;
	}
	if (earlier && in_header && is_repetition(earlier, type))
		return;
	if (earlier && !may_redeclare(parser, earlier->origin) &&
	    !(in_header && (earlier->origin == ORIGIN_BUILT_IN || type_equal(earlier, type))))
		fail(parser, declared->position, D_DECL_IDRED, "typedef redeclared: %s",
		     declared->name);
	define_typedef(parser, declared->name, type);
}

static void declare_extern(struct parser *parser, const struct declared *declared)
{
	const struct symbol *earlier = table_get_name(&parser->externs, declared->name);

	if (earlier && current_origin(parser) != ORIGIN_HEADER &&
	    !type_equal(earlier->variable.type, declared->type))
		fail(parser, declared->position, D_DECL_IDRED,
		     "identifier redeclared: D`%s\n\t current: %s\n\tprevious: %s", declared->name,
		     spell(parser, declared->type), spell(parser, earlier->variable.type));
	symbol_define(parser, declared->position, SYMBOL_EXTERN, SCOPE_GLOBAL, declared->name,
		      declared->type)
		->attributes = ATTRIBUTES_PRIVATE;
}

static void compare_keys(struct parser *parser, const struct declared *declared,
			 struct signature key, const struct variable *earlier)
{
	if (key.count != earlier->key.count)
		fail(parser, declared->position, D_DECL_IDRED,
		     "identifier redeclared: %s\n\t current: associative array of %s, tuple length "
		     "%u\n"
		     "\tprevious: associative array of %s, tuple length %u",
		     declared->name, spell(parser, declared->type), key.count,
		     spell(parser, earlier->type), earlier->key.count);
	for (uint32_t i = 0; i < key.count; i++) {
		if (!type_equal(key.types[i], earlier->key.types[i]))
			fail(parser, declared->position, D_DECL_IDRED,
			     "identifier redeclared: %s\n\t current: associative array, key #%u of "
			     "type "
			     "%s\n\tprevious: associative array, key #%u of type %s",
			     declared->name, i + 1, spell(parser, key.types[i]), i + 1,
			     spell(parser, earlier->key.types[i]));
	}
}

/* A variable may be declared again, in the same way. */
static void check_redeclaration(struct parser *parser, const struct declared *declared,
				struct signature key, const struct symbol *earlier)
{
	if (earlier->kind != SYMBOL_VARIABLE)
		fail(parser, declared->position, D_DECL_IDRED, "%sidentifier redeclared: %s",
		     earlier->kind >= SYMBOL_READ_ONLY ? "built-in " : "", declared->name);
	if (!type_equal(declared->type, earlier->variable.type) ||
	    (key.count == 0) != (earlier->variable.key.count == 0))
		fail(parser, declared->position, D_DECL_IDRED,
		     "identifier redeclared: %s\n\t current: %s %s\n\tprevious: %s %s",
		     declared->name, key.count ? "associative array" : "scalar",
		     spell(parser, declared->type), symbol_description(earlier),
		     spell(parser, earlier->variable.type));
	compare_keys(parser, declared, key, &earlier->variable);
}

static void declare_variable(struct parser *parser, const struct declared *declared,
			     enum scope scope)
{
	const struct symbol *earlier = symbol_find(parser, scope, declared->name);
	const struct type *namesake = find_type_name(parser, declared->name);
	const struct signature key = signature_of(parser, declared->key);

	if (type_is(declared->type, TYPE_ARRAY) && type_resolve(declared->type)->count == 0)
		fail(parser, declared->position, D_DECL_ARRNULL,
		     "array declaration requires array dimension or tuple signature: %s",
		     declared->name);
	if (scope == SCOPE_GLOBAL && namesake && !may_redeclare(parser, namesake->origin))
		fail(parser, declared->position, D_DECL_IDRED, "typedef identifier redeclared: %s",
		     declared->name);
	if (scope == SCOPE_CLAUSE && declared->key)
		fail(parser, declared->position, D_DECL_LOCASSC,
		     "associative arrays may not be declared as local variables: %s",
		     declared->name);
	if (earlier && !may_redeclare(parser, earlier->origin)) {
		check_redeclaration(parser, declared, key, earlier);
		return;
	}
	require_object_type(parser, declared->position, declared->type, "object", declared->name);
	symbol_define(parser, declared->position, SYMBOL_VARIABLE, scope, declared->name,
		      declared->type)
		->variable.key = key;
}

/* On illumos a pid`name_t * holds what copyin() returns, so that spelling stays a plain pointer. */
static bool may_point_into_target(const struct parser *parser, const struct type *type)
{
	return current_origin(parser) == ORIGIN_SCRIPT && type_is(type, TYPE_POINTER) &&
	       !type_element(type)->is_scoped;
}

void declare_constant(struct parser *parser, struct position position, const char *name,
		      const struct type *type, int64_t value)
{
	const struct symbol *earlier = symbol_find(parser, SCOPE_GLOBAL, name);

	if (!earlier || may_redeclare(parser, earlier->origin))
		symbol_define(parser, position, SYMBOL_ENUMERATOR, SCOPE_GLOBAL, name, type)
			->value = value;
	else if (current_origin(parser) != ORIGIN_HEADER)
		fail(parser, position, D_DECL_IDRED, "identifier redeclared: %s", name);
}

struct initialized {
	const struct declared *declared;
	struct span initializer;
};

static void define_initialized(struct parser *parser, void *argument)
{
	const struct initialized *job = argument;
	const struct declared *declared = job->declared;
	const struct node *given = operand_spelt(parser, declared->position, job->initializer);
	struct c_value value;

	if (given->kind == NODE_TYPE ||
	    !c_evaluate(parser,
			node_typed(parser, NODE_CAST, declared->position, (struct node *)given,
				   declared->type),
			&value))
		return;
	c_define_constant(parser, declared->name, value);
	declare_constant(parser, declared->position, declared->name, declared->type,
			 (int64_t)value.bits);
}

/* It belongs to the C program. Only a constant integer has a value that D can know. */
static void declare_c_variable(struct parser *parser, const struct specifiers *specifiers,
			       const struct declared *declared, struct span initializer)
{
	struct initialized job = { declared, initializer };
	const uint32_t depth = parser->unit.spelling_depth;

	if (initializer.text && specifiers->counts[SPECIFIER_CONST] &&
	    type_is_integer(declared->type) && !attempt(parser, define_initialized, &job) &&
	    parser->message.failed)
		fail_again(parser);
	parser->unit.spelling_depth = depth;
	declare_extern(parser, declared);
}

/* A script may keep its own declarations in a header too. */
static bool is_c_variable(const struct parser *parser, const struct declared *declared,
			  struct span initializer)
{
	const struct symbol *earlier = symbol_find(parser, SCOPE_GLOBAL, declared->name);
	const struct type *type = type_resolve(declared->type);

	if (current_origin(parser) != ORIGIN_HEADER || declared->key)
		return false;
	return initializer.text || parser->unit.in_system_header || !type->is_complete ||
	       (type->size == 0 && type->kind != TYPE_VOID) ||
	       (earlier && earlier->kind >= SYMBOL_READ_ONLY);
}

void declare(struct parser *parser, const struct specifiers *specifiers,
	     const struct declarator *declarator, struct span initializer)
{
	struct declared declared = derive(parser, specifiers, declarator);
	const enum storage storage = specifiers->storage;

	if (strchr(declared.name, '`'))
		fail(parser, declared.position, D_DECL_SCOPE,
		     "D scoping operator may not be used in a declaration name (%s)",
		     declared.name);
	if ((storage == STORAGE_AUTO || storage == STORAGE_REGISTER) &&
	    current_origin(parser) != ORIGIN_HEADER)
		fail(parser, specifiers->position, D_DECL_BADCLASS,
		     "specified storage class not appropriate in D");
	if (storage != STORAGE_TYPEDEF && may_point_into_target(parser, declared.type))
		declared.type = into_target(parser, declared.position, declared.type);
	if (storage == STORAGE_TYPEDEF)
		declare_typedef(parser, &declared);
	else if (storage == STORAGE_SELF || storage == STORAGE_THIS)
		declare_variable(parser, &declared,
				 storage == STORAGE_SELF ? SCOPE_THREAD : SCOPE_CLAUSE);
	else if (storage == STORAGE_EXTERN || type_is(declared.type, TYPE_FUNCTION))
		declare_extern(parser, &declared);
	else if (is_c_variable(parser, &declared, initializer))
		declare_c_variable(parser, specifiers, &declared, initializer);
	else
		declare_variable(parser, &declared, SCOPE_GLOBAL);
}

void declare_nothing(struct parser *parser, const struct specifiers *specifiers)
{
	const struct type *type = derive(parser, specifiers, NULL).type;

	if (type->kind != TYPE_STRUCT && type->kind != TYPE_UNION && type->kind != TYPE_ENUM &&
	    !type->is_foreign && !type->is_kernels && current_origin(parser) != ORIGIN_HEADER)
		fail(parser, specifiers->position, D_DECL_USELESS, "useless declaration");
}
