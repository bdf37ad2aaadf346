/*
 * A kernel hands out the same scratch space again at each enabling, and each part of a clause with
 * if statements is an enabling. So what alloca() or copyin() returned before an if is overwritten
 * inside and after it. This follows such pointers through registers, variables and memory, and
 * refuses a clause in which one part reads a pointer that an earlier part has stored.
 */
#include "driver/dev/scratch.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/step_variable.h"
#include "dif/opcodes.h"

/* A set of places that may hold a pointer into scratch has a bit for each register, and this. */
enum { IN_TUPLE = 1 << DIF_DIR_NREGS };

/* Both are numbers of enablings, counting from 1. */
struct holder {
	uint32_t got_pointer; /* the first of its clause to store one here */
	uint32_t assigned;    /* the last to store anything */
};

struct analysis {
	struct holder variables[DIFV_SCOPE_LOCAL + 1][DIF_VAR_OTHER_MAX + 1];
	struct holder memory; /* all that is written through pointers */
	uint32_t first_part;
	uint32_t part;
	const char *culprit;
};

static bool returns_scratch(unsigned int subroutine, bool is_given_scratch)
{
	static const uint8_t allocating[] = {
		DIF_SUBR_ALLOCA,    DIF_SUBR_COPYIN,	 DIF_SUBR_COPYINSTR, DIF_SUBR_DDI_PATHNAME,
		DIF_SUBR_STRJOIN,   DIF_SUBR_LLTOSTR,	 DIF_SUBR_BASENAME,  DIF_SUBR_DIRNAME,
		DIF_SUBR_CLEANPATH, DIF_SUBR_STRTOK,	 DIF_SUBR_SUBSTR,    DIF_SUBR_INET_NTOP,
		DIF_SUBR_INET_NTOA, DIF_SUBR_INET_NTOA6, DIF_SUBR_TOUPPER,   DIF_SUBR_TOLOWER,
		DIF_SUBR_JSON,
	};

	if (subroutine == DIF_SUBR_STRCHR || subroutine == DIF_SUBR_STRRCHR ||
	    subroutine == DIF_SUBR_STRSTR)
		return is_given_scratch;
	return subroutine <= DIF_SUBR_MAX &&
	       memchr(allocating, (int)subroutine, sizeof(allocating));
}

static bool load_from(struct analysis *analysis, const struct holder *holder, const char *name)
{
	if (holder->got_pointer < analysis->first_part)
		return false;
	if (holder->got_pointer < analysis->part && holder->assigned < analysis->part)
		analysis->culprit = name;
	return true;
}

static void store_pointer(const struct analysis *analysis, struct holder *holder)
{
	if (holder->got_pointer < analysis->first_part)
		holder->got_pointer = analysis->part;
}

/* Returns whether it loads a pointer. A string or a struct is copied, so its variable holds none.
 */
static bool follow_variable(struct analysis *analysis, const dtrace_difo_t *code,
			    dif_instr_t instruction, bool stores_pointer)
{
	const struct dif_opcode *opcode = dif_opcode(DIF_INSTR_OP(instruction));
	const uint32_t id = DIF_INSTR_VAR(instruction);
	struct holder *holder = &analysis->variables[opcode->scope][id];

	for (uint32_t i = 0; i < code->dtdo_varlen; i++) {
		const dtrace_difv_t *variable = &code->dtdo_vartab[i];

		if (variable->dtdv_id != id || variable->dtdv_scope != opcode->scope ||
		    variable->dtdv_type.dtdt_flags & DIF_TF_BYREF)
			continue;
		if (opcode->access == DIFV_F_REF)
			return load_from(analysis, holder, code->dtdo_strtab + variable->dtdv_name);
		if (stores_pointer)
			store_pointer(analysis, holder);
		holder->assigned = analysis->part;
	}
	return false;
}

/* Whether the instruction's result may point into scratch, given the places that may. */
static bool follow(struct analysis *analysis, const dtrace_difo_t *code, dif_instr_t instruction,
		   uint32_t places)
{
	const unsigned int opcode = DIF_INSTR_OP(instruction);
	const bool left = places >> DIF_INSTR_R1(instruction) % DIF_DIR_NREGS & 1;
	const bool right = places >> DIF_INSTR_R2(instruction) % DIF_DIR_NREGS & 1;

	switch (opcode) {
	case DIF_OP_ALLOCS:
		return true;
	case DIF_OP_CALL:
		return returns_scratch(DIF_INSTR_SUBR(instruction), places & IN_TUPLE);
	case DIF_OP_ADD:
	case DIF_OP_AND:
	case DIF_OP_OR:
	case DIF_OP_MOV:
		return left || right;
	case DIF_OP_SUB:
		return left && !right;
	case DIF_OP_LDX:
		return load_from(analysis, &analysis->memory, "a struct or an array");
	case DIF_OP_STX:
		if (left)
			store_pointer(analysis, &analysis->memory);
		return false;
	case DIF_OP_LDGS:
	case DIF_OP_STGS:
	case DIF_OP_LDTS:
	case DIF_OP_STTS:
	case DIF_OP_LDGAA ... DIF_OP_STLS:
		return follow_variable(analysis, code, instruction,
				       places >> DIF_INSTR_RS(instruction) & 1);
	default:
		return false;
	}
}

static uint32_t places_after(dif_instr_t instruction, uint32_t places, bool is_pointer)
{
	const unsigned int opcode = DIF_INSTR_OP(instruction);

	if (opcode == DIF_OP_FLUSHTS)
		return places & ~(uint32_t)IN_TUPLE;
	if (opcode == DIF_OP_PUSHTR || opcode == DIF_OP_PUSHTV)
		return places >> DIF_INSTR_RS(instruction) & 1 ? places | IN_TUPLE : places;
	for (const struct dif_operand *operand = dif_opcode(opcode)->operands;
	     operand->role != DIF_ROLE_END; operand++) {
		if (operand->role == DIF_ROLE_DESTINATION) {
			const uint32_t result = UINT32_C(1) << DIF_INSTR_RD(instruction);

			return is_pointer ? places | result : places & ~result;
		}
	}
	return places;
}

/* Branches only go forward, so one pass sees every way to an instruction before it. */
static bool follow_code(struct analysis *analysis, const dtrace_difo_t *code)
{
	uint32_t *places = code ? calloc(code->dtdo_len + 1, sizeof(*places)) : NULL;

	if (!places)
		return !code;
	for (uint32_t i = 0; i < code->dtdo_len; i++) {
		const dif_instr_t instruction = code->dtdo_buf[i];
		const unsigned int opcode = DIF_INSTR_OP(instruction);
		const uint32_t after = places_after(instruction, places[i],
						    follow(analysis, code, instruction, places[i]));

		if (opcode >= DIF_OP_BA && opcode <= DIF_OP_BLEU)
			places[DIF_INSTR_LABEL(instruction)] |= after;
		if (opcode != DIF_OP_BA && opcode != DIF_OP_RET)
			places[i + 1] |= after;
	}
	free(places);
	return true;
}

/* How a predicate uses the step variable, as DIFV_F_* flags; 0 in a clause with no if. */
static unsigned int step_access(const dtrace_difo_t *predicate)
{
	for (uint32_t i = 0; predicate && i < predicate->dtdo_varlen; i++) {
		const dtrace_difv_t *variable = &predicate->dtdo_vartab[i];

		if (strcmp(predicate->dtdo_strtab + variable->dtdv_name, STEP_VARIABLE) == 0)
			return variable->dtdv_flags;
	}
	return 0;
}

static int check_part(struct analysis *analysis, const struct dof_enabling *part,
		      struct error *error)
{
	const unsigned int access = step_access(part->predicate);

	analysis->part++;
	if (access == 0)
		return 0;
	if (access & DIFV_F_MOD)
		analysis->first_part = analysis->part;

	bool has_memory = follow_code(analysis, part->predicate);

	for (uint32_t i = 0; i < part->action_count && has_memory; i++)
		has_memory = follow_code(analysis, part->actions[i].code);
	if (!has_memory)
		return error_no_memory(error);
	if (!analysis->culprit)
		return 0;
	return error_set(error, ENOTSUP,
			 "line %u: %s keeps a pointer from alloca(), copyin() or a string function "
			 "across an if, where a DTrace kernel reuses that memory: copy the value "
			 "into a this-> variable before the if",
			 part->line, analysis->culprit);
}

int scratch_check_program(const struct dof_program *program, struct error *error)
{
	struct analysis *analysis = calloc(1, sizeof(*analysis));
	int result = 0;

	if (!analysis)
		return error_no_memory(error);
	analysis->first_part = 1;
	for (size_t i = 0; i < program->enablings.count && result == 0; i++)
		result = check_part(analysis, &program->enablings.items[i], error);
	free(analysis);
	return result;
}
