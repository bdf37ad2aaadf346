/* Makes, frees and joins programs. */
#include "dof/program.h"

#include <string.h>

#include "base/table.h"
#include "dof/sharing.h"

/* Remembers running out of memory, so that the copy is checked once at its end. */
struct copier {
	struct dof_program *to;
	struct table copies; /* of each DIF object and each list of actions */
	uint32_t first_statement;
	uint32_t first_type;
	uint32_t first_member;
	bool failed;
};

struct dof_program *dof_program_new(void)
{
	return calloc(1, sizeof(struct dof_program));
}

void dof_program_free(struct dof_program *program)
{
	if (program)
		arena_free(&program->arena);
	free(program);
}

#define COPY(copier, items, count) copy_bytes(copier, items, (count) * sizeof(*(items)))

static void *copy_bytes(struct copier *copier, const void *bytes, size_t size)
{
	void *copy = size ? arena_copy(&copier->to->arena, bytes, size) : NULL;

	copier->failed |= size && !copy;
	return copy;
}

static const char *copy_string(struct copier *copier, const char *text)
{
	return text ? COPY(copier, text, strlen(text) + 1) : NULL;
}

static const dtrace_difo_t *copy_code(struct copier *copier, const dtrace_difo_t *const *field)
{
	const dtrace_difo_t *object = *field;
	dtrace_difo_t *copy = table_get(&copier->copies, DOF_CODE_KEY(field));

	if (copy || !object)
		return copy;
	copy = COPY(copier, object, 1);
	if (!copy)
		return NULL;
	copy->dtdo_buf = COPY(copier, object->dtdo_buf, object->dtdo_len);
	copy->dtdo_inttab = COPY(copier, object->dtdo_inttab, object->dtdo_intlen);
	copy->dtdo_strtab = COPY(copier, object->dtdo_strtab, object->dtdo_strlen);
	copy->dtdo_vartab = COPY(copier, object->dtdo_vartab, object->dtdo_varlen);
	copy->dtdo_kreltab = COPY(copier, object->dtdo_kreltab, object->dtdo_krelen);
	copy->dtdo_ureltab = COPY(copier, object->dtdo_ureltab, object->dtdo_urelen);
	copier->failed |= !table_put(&copier->copies, DOF_CODE_KEY(field), copy);
	return copy;
}

static const struct dof_action *copy_actions(struct copier *copier,
					     const struct dof_enabling *enabling)
{
	struct dof_action *copy = table_get(&copier->copies, DOF_ACTIONS_KEY(enabling));

	if (copy)
		return copy;
	copy = COPY(copier, enabling->actions, enabling->action_count);
	if (!copy)
		return NULL;
	for (uint32_t i = 0; i < enabling->action_count; i++) {
		copy[i].format = copy_string(copier, copy[i].format);
		copy[i].code = copy_code(copier, &enabling->actions[i].code);
		if (copy[i].statement)
			copy[i].statement += copier->first_statement;
	}
	copier->failed |= !table_put(&copier->copies, DOF_ACTIONS_KEY(enabling), copy);
	return copy;
}

static struct dof_enabling copy_enabling(struct copier *copier, const struct dof_enabling *enabling)
{
	struct dof_enabling copy = *enabling;

	copy.probe.provider = copy_string(copier, copy.probe.provider);
	copy.probe.module = copy_string(copier, copy.probe.module);
	copy.probe.function = copy_string(copier, copy.probe.function);
	copy.probe.name = copy_string(copier, copy.probe.name);
	copy.predicate = copy_code(copier, &enabling->predicate);
	copy.actions = copy_actions(copier, enabling);
	return copy;
}

static struct dof_statement copy_statement(struct copier *copier, struct dof_statement statement)
{
	statement.aggregation = copy_string(copier, statement.aggregation);
	statement.value_flags = COPY(copier, statement.value_flags, statement.action_count);
	if (statement.printed_type)
		statement.printed_type += copier->first_type;
	return statement;
}

/* An index that the type's kind does not use is moved too, which does no harm. */
static struct dof_type copy_type(struct copier *copier, struct dof_type type)
{
	type.name = copy_string(copier, type.name);
	type.element += copier->first_type;
	type.first_member += copier->first_member;
	return type;
}

static struct dof_member copy_member(struct copier *copier, struct dof_member member)
{
	member.name = copy_string(copier, member.name);
	member.type += copier->first_type;
	return member;
}

static struct dof_setting copy_setting(struct copier *copier, struct dof_setting setting)
{
	setting.name = copy_string(copier, setting.name);
	setting.value = copy_string(copier, setting.value);
	return setting;
}

/* Fills the room that has been reserved in a vector. */
#define APPEND(copier, source, vector, item, copy)                                                 \
	VECTOR_EACH (item, &(source)->vector)                                                      \
	(copier)->to->vector.items[(copier)->to->vector.count++] = (copy)

bool dof_program_append(struct dof_program *program, const struct dof_program *source)
{
	struct arena *arena = &program->arena;
	struct copier copier = {
		.to = program,
		.first_statement = (uint32_t)program->statements.count,
		.first_type = (uint32_t)program->types.count,
		.first_member = (uint32_t)program->members.count,
	};

	if (!arena_reserve(arena, &program->enablings, source->enablings.count) ||
	    !arena_reserve(arena, &program->statements, source->statements.count) ||
	    !arena_reserve(arena, &program->types, source->types.count) ||
	    !arena_reserve(arena, &program->members, source->members.count) ||
	    !arena_reserve(arena, &program->options, source->options.count) ||
	    !arena_reserve(arena, &program->settings, source->settings.count))
		return false;

	struct dof_program before = *program;

	APPEND(&copier, source, enablings, enabling, copy_enabling(&copier, enabling));
	APPEND(&copier, source, statements, statement, copy_statement(&copier, *statement));
	APPEND(&copier, source, types, type, copy_type(&copier, *type));
	APPEND(&copier, source, members, member, copy_member(&copier, *member));
	APPEND(&copier, source, options, option, *option);
	APPEND(&copier, source, settings, setting, copy_setting(&copier, *setting));
	table_free(&copier.copies);
	if (copier.failed) {
		before.arena = program->arena;
		*program = before;
	}
	return !copier.failed;
}
