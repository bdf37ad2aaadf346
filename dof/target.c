/*
 * Finds and binds $target, in probe patterns and in integer tables; and $pid and its kin in those.
 */
#include <string.h>

#include "base/buffer.h"
#include "dof/program.h"

static bool names(const dtrace_difo_t *object, const dof_relodesc_t *relocation, const char *macro)
{
	return strcmp(object->dtdo_strtab + relocation->dofr_name, macro) == 0;
}

/* How many of an enabling's actions are not those of the one before it, as within a clause. */
static uint32_t own_action_count(const struct dof_program *program,
				 const struct dof_enabling *enabling)
{
	const bool shared = enabling > program->enablings.items &&
			    enabling[-1].actions == enabling->actions &&
			    enabling[-1].action_count == enabling->action_count;

	return shared ? 0 : enabling->action_count;
}

static bool object_uses(const dtrace_difo_t *object, const char *macro)
{
	for (uint32_t i = 0; object && i < object->dtdo_urelen; i++) {
		if (names(object, &object->dtdo_ureltab[i], macro))
			return true;
	}
	return false;
}

bool dof_program_uses_macro(const struct dof_program *program, const char *macro)
{
	VECTOR_EACH (enabling, &program->enablings) {
		if (object_uses(enabling->predicate, macro))
			return true;
		for (uint32_t i = 0; i < own_action_count(program, enabling); i++) {
			if (object_uses(enabling->actions[i].code, macro))
				return true;
		}
	}
	return false;
}

bool dof_program_describes_target(const struct dof_program *program)
{
	VECTOR_EACH (enabling, &program->enablings) {
		const struct dof_probe_pattern *probe = &enabling->probe;

		if (strstr(probe->provider, DOF_TARGET_SYMBOL) ||
		    strstr(probe->module, DOF_TARGET_SYMBOL) ||
		    strstr(probe->function, DOF_TARGET_SYMBOL) ||
		    strstr(probe->name, DOF_TARGET_SYMBOL))
			return true;
	}
	return false;
}

bool dof_program_uses_target(const struct dof_program *program)
{
	return dof_program_describes_target(program) ||
	       dof_program_uses_macro(program, DOF_TARGET_SYMBOL);
}

/* The object is const to the program's readers, but it is the program's to change. */
static void bind_object(const dtrace_difo_t *code, const char *macro, int32_t value)
{
	dtrace_difo_t *object = (dtrace_difo_t *)code;
	uint32_t kept = 0;

	if (!object)
		return;
	for (uint32_t i = 0; i < object->dtdo_urelen; i++) {
		const dof_relodesc_t relocation = object->dtdo_ureltab[i];

		if (names(object, &relocation, macro))
			object->dtdo_inttab[relocation.dofr_offset / sizeof(uint64_t)] =
				(uint64_t)value;
		else
			object->dtdo_ureltab[kept++] = relocation;
	}
	object->dtdo_urelen = kept;
}

void dof_program_bind_macro(struct dof_program *program, const char *macro, int32_t value)
{
	VECTOR_EACH (enabling, &program->enablings) {
		bind_object(enabling->predicate, macro, value);
		for (uint32_t i = 0; i < own_action_count(program, enabling); i++)
			bind_object(enabling->actions[i].code, macro, value);
	}
}

static bool bind_field(struct arena *arena, const char **field, pid_t pid)
{
	struct buffer text = { 0 };
	const char *rest = *field;

	for (const char *found; (found = strstr(rest, DOF_TARGET_SYMBOL));) {
		buffer_printf(&text, "%.*s%d", (int)(found - rest), rest, (int)pid);
		rest = found + strlen(DOF_TARGET_SYMBOL);
	}
	if (rest == *field)
		return true;
	buffer_puts(&text, rest);

	const char *bound = text.failed ? NULL : arena_strdup(arena, buffer_text(&text));

	buffer_free(&text);
	if (bound)
		*field = bound;
	return bound != NULL;
}

bool dof_program_bind_target(struct dof_program *program, pid_t pid)
{
	VECTOR_EACH (enabling, &program->enablings) {
		struct dof_probe_pattern *probe = &enabling->probe;

		if (!bind_field(&program->arena, &probe->provider, pid) ||
		    !bind_field(&program->arena, &probe->module, pid) ||
		    !bind_field(&program->arena, &probe->function, pid) ||
		    !bind_field(&program->arena, &probe->name, pid))
			return false;
	}
	dof_program_bind_macro(program, DOF_TARGET_SYMBOL, pid);
	return true;
}
