/* Describes a type's layout in the program, so that print() needs no compiler to show a value. */
#include <limits.h>

#include "libdtrace/compile/compiler.h"

struct describer {
	struct dof_program *program;
	struct table done; /* a type that several members share is described once */
	bool failed;
};

struct described {
	const struct type *type;
	uint32_t index;
};

static uint32_t describe(struct describer *describer, const struct type *type);

static const char *kept(struct describer *describer, const char *text)
{
	const char *copy = text ? arena_strdup(&describer->program->arena, text) : NULL;

	describer->failed |= !copy;
	return copy;
}

static void describe_members(struct describer *describer, const struct type *type,
			     struct dof_type *out)
{
	struct dof_program *program = describer->program;
	const bool is_enum = type->kind == TYPE_ENUM;

	/* One type's members must lie together, so the types that they have come first. */
	VECTOR_EACH (member, &type->members) {
		if (!is_enum)
			describe(describer, member->type);
	}
	out->first_member = (uint32_t)program->members.count;
	out->count = (uint32_t)type->members.count;
	VECTOR_EACH (member, &type->members) {
		const struct dof_member entry = {
			.name = kept(describer, member->name),
			.type = is_enum ? 0 : describe(describer, member->type),
			.bits = member->bits,
			.value = is_enum ? member->value : member->value * CHAR_BIT + member->shift,
		};

		describer->failed |= !arena_push(&program->arena, &program->members, entry);
	}
}

static struct dof_type layout_of(struct describer *describer, const struct type *spelt)
{
	static const enum dof_type_kind kinds[TYPE_DYNAMIC + 1] = {
		[TYPE_INTEGER] = DOF_TYPE_INTEGER, [TYPE_ENUM] = DOF_TYPE_ENUM,
		[TYPE_FLOAT] = DOF_TYPE_FLOAT,	   [TYPE_POINTER] = DOF_TYPE_POINTER,
		[TYPE_ARRAY] = DOF_TYPE_ARRAY,	   [TYPE_STRING] = DOF_TYPE_ARRAY,
		[TYPE_STRUCT] = DOF_TYPE_STRUCT,   [TYPE_UNION] = DOF_TYPE_UNION,
	};
	const struct type *type = type_resolve(spelt);
	struct dof_type out = { .kind = kinds[type->kind],
				.size = type->size,
				.is_signed = type->is_signed,
				.is_char = type->is_char,
				.name = kept(describer, type_name(describer->done.arena, spelt)) };

	if (out.kind == DOF_TYPE_ARRAY) {
		out.element = describe(describer, type->target);
		out.count = type->kind == TYPE_STRING ? type->size : type->count;
	} else if (type->members.count > 0) {
		describe_members(describer, type, &out);
	}
	return out;
}

static uint32_t describe(struct describer *describer, const struct type *type)
{
	struct dof_program *program = describer->program;
	const struct described *earlier =
		table_get(&describer->done, &type, sizeof(const struct type *));

	if (earlier || describer->failed)
		return earlier ? earlier->index : 0;

	const struct dof_type layout = layout_of(describer, type);
	const struct described result = { type, (uint32_t)program->types.count };
	struct described *entry = arena_copy(describer->done.arena, &result, sizeof(result));

	describer->failed |=
		!entry || !arena_push(&program->arena, &program->types, layout) ||
		!table_put(&describer->done, &entry->type, sizeof(const struct type *), entry);
	return result.index;
}

uint32_t add_printed_type(struct dof_program *program, const struct type *type)
{
	struct arena scratch = { 0 };
	struct describer describer = { .program = program, .done.arena = &scratch };
	const uint32_t index = describe(&describer, type);

	arena_free(&scratch);
	return describer.failed ? 0 : index + 1;
}
