/* Looks through the decoded clauses for what they read. */
#include "driver/user/needs.h"

#include "dif/extensions.h"
#include "driver/core.h"

static uint32_t needs_of_variable(uint64_t variable)
{
	switch (variable) {
	case DIF_VAR_ERRNO:
		return NEEDS_ERRNO;
	case DIF_VAR_UCALLER:
	case DIF_VAR_USTACKDEPTH:
		return NEEDS_STACK;
	case DIF_VAR_CURPSINFO:
		return NEEDS_PSINFO;
	case DIF_VAR_EXECNAME:
		return NEEDS_EXECNAME;
	case DIF_VAR_THREADNAME:
	case DIF_VAR_CURLWPSINFO:
		return NEEDS_THREAD_NAME;
	case DIF_VAR_CWD:
	case DIF_VAR_ROOT:
		return NEEDS_STOP;
	default:
		return 0;
	}
}

static bool reaches_into_process(const struct image_instruction *instruction)
{
	const uint64_t operand = instruction->operand;

	if (instruction->opcode == DIF_OP_CALL)
		return operand == DIF_SUBR_COPYIN || operand == DIF_SUBR_COPYINSTR ||
		       operand == DIF_SUBR_COPYINTO || operand == DIF_SUBR_COPYOUT ||
		       operand == DIF_SUBR_COPYOUTSTR || operand == DIF_SUBR_FDINFO;
	if (instruction->opcode == IMAGE_OP_STORE_STATIC ||
	    instruction->opcode == IMAGE_OP_STORE_DYNAMIC)
		return instruction->left >= PASS_USER_STRING;
	return instruction->opcode >= DIF_OP_ULDSB && instruction->opcode <= DIF_OP_ULDX;
}

static uint32_t needs_of_expression(const struct image *image,
				    const struct image_expression *expression)
{
	if (expression->form != FORM_CODE)
		return 0;

	const struct image_instruction *code =
		IMAGE_AT(image, struct image_instruction, expression->value);
	uint32_t needs = 0;

	for (uint32_t i = code_length(code); i-- > 0;)
		if (code[i].opcode == IMAGE_OP_BUILTIN)
			needs |= needs_of_variable(code[i].operand);
		else if (reaches_into_process(&code[i]))
			needs |= NEEDS_STOP;
	return needs;
}

static uint32_t needs_of_clause(const struct image *image, const struct image_clause *clause)
{
	uint32_t needs = needs_of_expression(image, &clause->predicate);

	for (uint32_t i = 0; i < clause->action_count; i++) {
		const struct image_action *action = &clause->actions[i];

		needs |= needs_of_expression(image, &action->expression);
		if (action->kind == DTRACEACT_USTACK || action->kind == DTRACEACT_JSTACK)
			needs |= NEEDS_STACK;
		if (action->passing >= PASS_USER_STRING)
			needs |= NEEDS_STOP;
	}
	return needs;
}

/* Where the needs of a probe's clauses are gathered. NULL if they cost a target nothing. */
static uint32_t *place_for(struct needs *needs, const struct probe *probe)
{
	if (probe->provider == &proc_provider)
		return &needs->of_proc;
	if (probe->provider == &profile_provider && !probe_is_tick(probe))
		return &needs->of_profile;
	return probe_is_in_process(probe) || probe->id == PROBE_ERROR ? &needs->in_process : NULL;
}

int needs_find(const struct driver *driver, const struct image *image, struct needs *needs,
	       struct error *error)
{
	const struct enablings *enablings = &driver->enablings;
	struct surveyed {
		uint32_t needs;
		bool has_probe;
	} *clauses = calloc(enablings->clauses.count + 1, sizeof(*clauses));

	if (!clauses)
		return error_no_memory(error);
	for (size_t i = 0; i < enablings->clauses.count; i++) {
		clauses[i].needs = needs_of_clause(image, enablings->clauses.items[i].image);
		needs->of_any |= clauses[i].needs;
	}
	VECTOR_EACH (enabling, &enablings->list) {
		uint32_t *place = place_for(needs, enabling->probe);

		clauses[enabling->clause].has_probe = true;
		if (place)
			*place |= clauses[enabling->clause].needs;
	}
	/* Only probes in a process can come later, and errno must be known by then. */
	for (size_t i = 0; i < enablings->clauses.count; i++)
		if (!clauses[i].has_probe)
			needs->in_process |= clauses[i].needs;
	free(clauses);
	return 0;
}
