/* Objects in memory: dereferencing, members, and addresses. */
#include "parser/check.h"
#include "parser/layout.h"

static const struct expr *object_at(struct checker *checker, const struct expr *address,
				    const struct type *type, bool is_userland)
{
	/* A pointer that is read from the traced program points into it too. */
	if (is_userland && type_is(type, TYPE_POINTER) && !type_resolve(type)->is_userland)
		type = pointer_to(checker->parser, checker->position, type_element(type), true);
	return expr_new(checker,
			(struct expr){ .kind = EXPR_OBJECT,
				       .type = type,
				       .left = address,
				       .is_userland = is_userland,
				       .is_lvalue = true,
				       .is_writable = address->is_writable && !is_userland });
}

const struct expr *dereference(struct checker *checker, const struct expr *pointer)
{
	const struct type *type = type_element(pointer->type);

	if (!type)
		reject(checker, D_DEREF_NONPTR, "cannot dereference non-pointer type");
	if (pointer->kind == EXPR_TRANSLATION)
		return retyped(checker, pointer, type);
	if (type_is(type, TYPE_VOID))
		reject(checker, D_DEREF_VOID, "cannot dereference pointer to void");
	if (type_is(type, TYPE_FUNCTION))
		reject(checker, D_DEREF_FUNC, "cannot dereference pointer to function");
	if (!type_is_record(type) &&
	    (!type_resolve(type)->is_complete || type_is(type, TYPE_DYNAMIC)))
		reject(checker, D_OP_INCOMPLETE, "cannot dereference pointer to incomplete type %s",
		       spell(checker->parser, type));
	return object_at(checker, pointer, type,
			 type_is(pointer->type, TYPE_POINTER)
				 ? type_resolve(pointer->type)->is_userland
				 : pointer->is_userland);
}

const struct expr *materialized(struct checker *checker, const struct expr *object)
{
	const bool computes_address = object->kind == EXPR_OBJECT ||
				      (object->kind == EXPR_UNARY && object->op == OP_PLUS) ||
				      (object->kind == EXPR_BINARY && object->op == OP_ADD);
	struct expr copy = *object;

	if (object->kind == EXPR_VARIABLE && type_is_by_reference(object->variable->type))
		copy.is_materialized = true;
	else if (computes_address)
		copy.left = materialized(checker, object->left);
	if (copy.is_materialized == object->is_materialized && copy.left == object->left)
		return object;
	return expr_new(checker, copy);
}

const struct expr *address_of(struct checker *checker, const struct expr *object)
{
	if (object->kind == EXPR_VARIABLE || object->kind == EXPR_AGGREGATION)
		reject(checker, D_ADDROF_VAR, "cannot take address of dynamic variable");
	if (object->kind == EXPR_TRANSLATION)
		reject(checker, D_ADDROF_VAR, "cannot take address of dynamic object");
	if (object->kind == EXPR_SYMBOL && type_is(type_element(object->type), TYPE_FUNCTION))
		return object;
	if (object->kind != EXPR_OBJECT || !object->is_lvalue)
		reject(checker, D_ADDROF_LVAL, "unacceptable operand for unary & operator");
	if (object->field)
		reject(checker, D_ADDROF_BITFIELD, "cannot take address of bit-field");
	return retyped(
		checker, materialized(checker, object)->left,
		pointer_to(checker->parser, checker->position, object->type, object->is_userland));
}

const struct expr *member_of(struct checker *checker, const struct expr *record,
			     const struct member *member)
{
	const struct type *address_type = checker->parser->types.uint64;
	const struct expr *address =
		member->value == 0
			? record
			: binary(checker, OP_ADD, address_type, record,
				 constant(checker, address_type, (uint64_t)member->value));
	struct expr object = *object_at(checker, address, member->type, record->is_userland);

	if (member->bits && !member->unit)
		reject(checker, D_TYPE_MEMBER,
		       "bit-field %s spans nine bytes, so only print() can show it", member->name);
	object.field = member->bits ? member : NULL;
	return expr_new(checker, object);
}

static void advise_member(const struct type *record, const char *name, char *advice)
{
	struct spelling spelling = { .wanted = name };

	offer_names(&spelling, &type_resolve(record)->member_index);
	spelling_advise(&spelling, "", advice);
}

void reject_member(struct checker *checker, enum tag tag, const struct type *record,
		   const char *name, const char *prefix)
{
	char advice[SPELLING_ADVICE_SIZE];

	advise_member(record, name, advice);
	fail_advising(checker->parser, checker->position, tag, advice, "%s%s is not a member of %s",
		      prefix, name, spell(checker->parser, type_resolve(record)));
}

/* The struct or union that the operator's left side is, or points at. */
static const struct type *record_type(struct checker *checker, const struct node *node,
				      const struct expr *left)
{
	const bool is_arrow = node->kind == NODE_ARROW;
	const char *op = is_arrow ? "->" : ".";

	if (is_arrow && !type_is(left->type, TYPE_POINTER))
		reject(checker, D_OP_PTR, "operator -> must be applied to a pointer");

	const struct type *type = is_arrow ? type_element(left->type) : left->type;

	if (!type_is_record(type))
		reject(checker, D_OP_SOU,
		       "operator %s cannot be applied to %stype \"%s\"; must be applied to a "
		       "struct or union%s",
		       op, is_arrow ? "pointer to " : "", spell(checker->parser, type),
		       is_arrow ? " pointer" : "");
	if (!type_resolve(type)->is_complete)
		reject(checker, D_OP_INCOMPLETE,
		       "operator %s cannot be applied to a forward declaration: no %s definition "
		       "is available",
		       op, spell(checker->parser, type_resolve(type)));
	return type;
}

const struct expr *check_member(struct checker *checker, const struct node *node)
{
	const struct expr *left = check_expr(checker, node->left);
	const struct type *record = record_type(checker, node, left);
	const struct member *member = type_member(record, node->text);

	if (!member)
		reject_member(checker, D_TYPE_MEMBER, record, node->text, "");
	if (!member->type || (left->kind == EXPR_TRANSLATION &&
			      !table_get_name(&left->translator->members, member->name)))
		reject(checker, D_XLATE_NOCONV,
		       "translator does not define conversion for member: %s", member->name);
	if (left->kind == EXPR_TRANSLATION)
		return translated_member(checker, left, member);
	return member_of(checker, node->kind == NODE_ARROW ? dereference(checker, left) : left,
			 member);
}

static const struct member *offset_member(struct checker *checker, const struct type *record,
					  const char *name)
{
	char advice[SPELLING_ADVICE_SIZE];

	if (!type_is_record(record) || !type_resolve(record)->is_complete)
		reject(checker, D_OFFSETOF_TYPE, "offsetof operand must be a struct or union type");

	const struct member *member = type_member(record, name);

	if (!member || !member->type) {
		advise_member(record, name, advice);
		fail_advising(checker->parser, checker->position, D_UNKNOWN, advice,
			      "failed to determine offset of %s: Invalid member name", name);
	}
	if (member->bits)
		reject(checker, D_OFFSETOF_BITFIELD, "cannot take offset of a bit-field: %s", name);
	return member;
}

/* Adds the offset of a path such as a.b[2] within the type, and returns the type at its end. */
static const struct type *follow_path(struct checker *checker, const struct type *type,
				      const struct node *path, uint64_t *offset)
{
	int64_t index;

	if (++checker->depth > NESTING_MAX)
		reject(checker, D_SYNTAX, "nesting exceeds the limit of %d levels", NESTING_MAX);
	if (path->kind == NODE_DOT || path->kind == NODE_INDEX)
		type = follow_path(checker, type, path->left, offset);
	checker->depth--;
	if (path->kind != NODE_INDEX) {
		const struct member *member = offset_member(checker, type, path->text);

		*offset += (uint64_t)member->value;
		return member->type;
	}
	if (!type_is(type, TYPE_ARRAY) || !evaluate_constant(checker->parser, path->right, &index))
		reject(checker, D_OFFSETOF_TYPE, "offsetof can index only an array, by a constant");
	*offset += (uint64_t)index * type_size(type_element(type));
	return type_element(type);
}

const struct expr *check_offsetof(struct checker *checker, const struct node *node)
{
	uint64_t offset = 0;

	follow_path(checker, node->type, node->left, &offset);
	return constant(checker, checker->parser->types.size, offset);
}
