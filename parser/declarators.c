/* Working out the type that specifiers and a declarator describe. */
#include "parser/c_dialect.h"
#include "parser/check.h"
#include "parser/context.h"
#include "parser/declare.h"
#include "parser/layout.h"

enum derivation {
	DERIVE_NAME,
	DERIVE_POINTER,
	DERIVE_ARRAY,
	DERIVE_KEYED,
	DERIVE_FUNCTION,
	DERIVE_ATTRIBUTES
};

/* Applied from the outermost inwards, these build the type up from the specifiers'. */
struct declarator {
	enum derivation kind;
	struct position position;
	const struct declarator *inner;
	const char *name;
	uint64_t length;
	const struct parameter *key;
	bool is_unsized;
	struct c_attributes attributes;
};

static void add_modifier(struct parser *parser, struct specifiers *specifiers,
			 struct position position, enum specifier word)
{
	static const char *const words[SPECIFIER_COUNT] = {
		[SPECIFIER_SHORT] = "short",	   [SPECIFIER_LONG] = "long",
		[SPECIFIER_SIGNED] = "signed",	   [SPECIFIER_UNSIGNED] = "unsigned",
		[SPECIFIER_USERLAND] = "userland",
	};
	const bool is_long = word == SPECIFIER_LONG;

	if (++specifiers->counts[word] > 1 + is_long)
		fail(parser, position, D_DECL_COMBO,
		     "the attribute '%s' may only be used at most %s in a declaration", words[word],
		     is_long ? "twice" : "once");
}

struct specifiers *specifiers_add(struct parser *parser, struct specifiers *specifiers,
				  struct position position, struct specifier_item item)
{
	if (!specifiers) {
		specifiers = ARENA_NEW(&parser->unit.arena, struct specifiers);
		specifiers->position = position;
	}
	specifiers->attributes = c_attributes_merge(specifiers->attributes, item.attributes);
	if (item.storage) {
		if (specifiers->storage)
			fail(parser, position, D_DECL_CLASS,
			     "only one storage class allowed in a declaration");
		specifiers->storage = item.storage;
	} else if (item.word >= SPECIFIER_CONST) {
		specifiers->counts[item.word] = 1;
	} else if (item.word >= SPECIFIER_SHORT) {
		add_modifier(parser, specifiers, position, item.word);
	} else if (item.word || item.type) {
		if (specifiers->basic || specifiers->type)
			fail(parser, position, D_DECL_COMBO, "invalid type combination");
		specifiers->basic = item.word;
		specifiers->type = item.type;
	}
	return specifiers;
}

static void check_modifiers(struct parser *parser, const struct specifiers *specifiers)
{
	const uint8_t *counts = specifiers->counts;
	const enum specifier basic = specifiers->basic;
	const bool sized = counts[SPECIFIER_SHORT] || counts[SPECIFIER_LONG];
	const bool signs = counts[SPECIFIER_SIGNED] || counts[SPECIFIER_UNSIGNED];
	const bool is_float = basic == SPECIFIER_FLOAT || basic == SPECIFIER_DOUBLE;
	const struct {
		bool broken;
		enum tag tag;
		const char *rule;
	} rules[] = {
		{ basic == SPECIFIER_CHAR && sized, D_DECL_CHARATTR,
		  "short and long may not be used with char type" },
		{ basic == SPECIFIER_VOID && (sized || signs), D_DECL_VOIDATTR,
		  "attributes may not be used with void type" },
		{ (specifiers->type || is_float) && signs, D_DECL_SIGNINT,
		  "signed and unsigned may only be used with integer type" },
		{ specifiers->type && sized, D_DECL_LONGINT,
		  "long and long long may only be used with integer or floating-point type" },
	};

	for (size_t i = 0; i < COUNT_OF(rules); i++) {
		if (rules[i].broken)
			fail(parser, specifiers->position, rules[i].tag,
			     "invalid type declaration: %s", rules[i].rule);
	}
}

static const struct type *specified_type(struct parser *parser, const struct specifiers *specifiers)
{
	static const char *const basics[] = { "int", "void", "char", "int", "float", "double" };
	static const char *const longs[] = { "", "long ", "long long " };
	const uint8_t *counts = specifiers->counts;
	const bool sized = counts[SPECIFIER_SHORT] || counts[SPECIFIER_LONG];
	const bool int_implied =
		sized && (!specifiers->basic || specifiers->basic == SPECIFIER_INT);
	char name[sizeof("signed unsigned short long long double")];

	check_modifiers(parser, specifiers);
	if (specifiers->type)
		return specifiers->type;
	if (specifiers->basic == SPECIFIER_INT128)
		return c_int128(parser, specifiers->position, !counts[SPECIFIER_UNSIGNED]);
	if (counts[SPECIFIER_COMPLEX] && !specifiers->basic && !sized)
		return find_type_name(parser, "double");

	const int length = snprintf(
		name, sizeof(name), "%s%s%s%s%s", counts[SPECIFIER_SIGNED] ? "signed " : "",
		counts[SPECIFIER_UNSIGNED] ? "unsigned " : "",
		counts[SPECIFIER_SHORT] ? "short " : "", longs[counts[SPECIFIER_LONG]],
		int_implied ? "" : basics[specifiers->basic]);

	name[length - int_implied] = '\0';

	const struct type *type = find_type_name(parser, name);

	if (!type)
		fail(parser, specifiers->position, D_UNKNOWN,
		     "failed to resolve type %s: Unknown type name", name);
	return type;
}

static struct declarator *declarator_new(struct parser *parser, struct declarator declarator)
{
	return arena_copy(&parser->unit.arena, &declarator, sizeof(declarator));
}

struct declarator *declarator_name(struct parser *parser, struct position position,
				   const char *name)
{
	return declarator_new(parser, (struct declarator){ DERIVE_NAME, position, .name = name });
}

struct declarator *declarator_pointer(struct parser *parser, struct position position,
				      struct c_attributes attributes, struct declarator *inner)
{
	return declarator_new(parser, (struct declarator){ DERIVE_POINTER, position, inner,
							   .attributes = attributes });
}

struct declarator *declarator_attributed(struct parser *parser, struct declarator *inner,
					 struct c_attributes attributes)
{
	return declarator_new(parser, (struct declarator){ DERIVE_ATTRIBUTES, .inner = inner,
							   .attributes = attributes });
}

struct declarator *declarator_array(struct parser *parser, struct position position,
				    const struct node *length)
{
	const int64_t least = current_origin(parser) == ORIGIN_HEADER ? 0 : 1;
	int64_t value = 0;

	if (length && (!evaluate_constant(parser, length, &value) || value < least))
		fail(parser, position, D_DECL_ARRSUB,
		     "positive integral constant expression or tuple signature expected as array "
		     "declaration subscript");
	return declarator_new(parser, (struct declarator){ DERIVE_ARRAY, position,
							   .length = (uint64_t)value,
							   .is_unsized = !length });
}

struct declarator *declarator_keyed(struct parser *parser, struct position position,
				    const struct parameter *key)
{
	for (const struct parameter *part = key; part; part = part->next) {
		if (part->type && type_is(part->type, TYPE_VOID))
			fail(parser, part->position, D_DECL_PROTO_TYPE,
			     "array prototype may not use parameter of type void");
	}
	check_prototype(parser, key, "array", false);
	return declarator_new(parser, (struct declarator){ DERIVE_KEYED, position, .key = key });
}

struct declarator *declarator_function(struct parser *parser, struct position position,
				       const struct parameter *parameters)
{
	check_prototype(parser, parameters, "function", true);
	return declarator_new(parser,
			      (struct declarator){ .kind = DERIVE_FUNCTION, .position = position });
}

struct declarator *declarator_wrap(struct declarator *suffix, struct declarator *inner)
{
	suffix->inner = inner;
	return suffix;
}

static const struct type *derived_array(struct parser *parser, const struct type *element,
					const struct declarator *step)
{
	struct type *array = array_of(parser, step->position, element, step->length);

	array->is_unsized = step->is_unsized;
	return array;
}

static void apply(struct parser *parser, struct declared *declared, const struct declarator *step,
		  bool is_userland)
{
	if (declared->key && step->kind != DERIVE_NAME)
		fail(parser, step->position, D_DECL_DYNOBJ,
		     "cannot declare array of associative arrays");
	switch (step->kind) {
	case DERIVE_NAME:
		declared->name = step->name;
		declared->position = step->position;
		break;
	case DERIVE_POINTER:
		declared->type = c_aligned(
			parser, pointer_to(parser, step->position, declared->type, is_userland),
			step->attributes.alignment);
		break;
	case DERIVE_ARRAY:
		declared->type = derived_array(parser, declared->type, step);
		break;
	case DERIVE_KEYED:
		declared->key = step->key;
		break;
	case DERIVE_FUNCTION:
		/* D calls no function by its declaration, so one type stands for all. */
		declared->type = parser->types.function;
		break;
	case DERIVE_ATTRIBUTES:
		break;
	}
}

static const struct type *base_type(struct parser *parser, const struct specifiers *specifiers,
				    uint32_t vector_size, bool is_element)
{
	const struct type *type = specified_type(parser, specifiers);

	if (specifiers->counts[SPECIFIER_COMPLEX])
		type = c_complex(parser, specifiers->position, type);
	/* gcc lays an array out before it qualifies the elements. */
	if (specifiers->counts[SPECIFIER_ATOMIC] && !is_element)
		type = c_atomic(parser, type);
	return c_vector(parser, specifiers->position, type, vector_size);
}

struct declared derive(struct parser *parser, const struct specifiers *specifiers,
		       const struct declarator *declarator)
{
	const bool is_userland = specifiers->counts[SPECIFIER_USERLAND];
	struct declared declared = { specifiers->position, .attributes = specifiers->attributes };

	for (; declarator && declarator->kind == DERIVE_ATTRIBUTES; declarator = declarator->inner)
		declared.attributes =
			c_attributes_merge(declared.attributes, declarator->attributes);
	declared.type = base_type(parser, specifiers, declared.attributes.vector_size,
				  declarator && declarator->kind == DERIVE_ARRAY);
	if (is_userland && type_is(declared.type, TYPE_POINTER))
		declared.type =
			pointer_to(parser, declared.position, type_element(declared.type), true);
	for (; declarator; declarator = declarator->inner)
		apply(parser, &declared, declarator, is_userland);
	declared.type =
		c_with_mode(parser, declared.position, declared.type, declared.attributes.mode);
	return declared;
}

static struct declared derive_unstored(struct parser *parser, const struct specifiers *specifiers,
				       const struct declarator *declarator)
{
	if (specifiers->storage && specifiers->storage != STORAGE_REGISTER)
		fail(parser, specifiers->position, D_DECL_PARMCLASS,
		     "inappropriate storage class for function or associative array parameter");

	struct declared declared = derive(parser, specifiers, declarator);

	if (declared.key)
		declared.type = parser->types.dynamic;
	return declared;
}

const struct type *named_type(struct parser *parser, const struct specifiers *specifiers,
			      const struct declarator *declarator)
{
	const struct declared declared = derive_unstored(parser, specifiers, declarator);

	return c_aligned(parser, declared.type, declared.attributes.alignment);
}

struct parameter *parameter_new(struct parser *parser, struct position position,
				const struct specifiers *specifiers,
				const struct declarator *declarator)
{
	struct parameter *parameter = ARENA_NEW(&parser->arena, struct parameter);

	parameter->position = position;
	if (specifiers) {
		const struct declared declared = derive_unstored(parser, specifiers, declarator);

		parameter->name = declared.name;
		parameter->type = declared.type;
	}
	return parameter;
}

const struct parameter *check_prototype(struct parser *parser, const struct parameter *parameters,
					const char *what, bool allow_varargs)
{
	int number = 1;

	for (const struct parameter *each = parameters; each; each = each->next, number++) {
		if (!each->type && (!allow_varargs || each->next))
			fail(parser, each->position, D_DECL_PROTO_VARARGS,
			     "%s prototype may not use a variable-length argument list", what);
		if (each->type && type_is(each->type, TYPE_DYNAMIC))
			fail(parser, each->position, D_DECL_PROTO_TYPE,
			     "%s prototype may not use parameter of type %s: %s, parameter #%d",
			     what, spell(parser, each->type),
			     each->name ? each->name : "(anonymous)", number);
		if (!each->type || !type_is(each->type, TYPE_VOID))
			continue;
		if (each->name)
			fail(parser, each->position, D_DECL_PROTO_NAME,
			     "void parameter may not have a name: %s", each->name);
		if (parameters->next)
			fail(parser, each->position, D_DECL_PROTO_VOID,
			     "void must be sole parameter");
		return NULL;
	}
	return parameters;
}

struct signature signature_of(struct parser *parser, const struct parameter *parameters)
{
	VECTOR(const struct type *) types = { 0 };

	for (; parameters; parameters = parameters->next)
		arena_push(&parser->arena, &types, parameters->type);
	return (struct signature){ types.items, (uint32_t)types.count };
}
