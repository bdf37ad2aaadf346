/*
 * Follows each path through a predicate's DIF, knowing only a few values: constants, self->
 * variables as 0, progenyof() the target as 0, and pid as anything but the target's.
 */
#include "driver/predicates.h"

#include "dif/opcodes.h"

/* Paths multiply at each branch, so a large predicate is given up on. */
enum { STEPS_MAX = 100000, BRANCHES_MAX = 256 };

enum value_kind { VALUE_UNKNOWN, VALUE_CONSTANT, VALUE_OTHER_PID };
enum comparison { COMPARED_UNKNOWN, COMPARED_EQUAL, COMPARED_UNEQUAL };

struct value {
	enum value_kind kind;
	uint64_t constant;
};

struct analysis {
	const dtrace_difo_t *code;
	uint64_t target;
	uint32_t steps;
};

struct path {
	uint32_t next;
	uint32_t branches;
	struct value registers[DIF_DIR_NREGS];
	struct value last_pushed;
	enum comparison comparison;
};

static bool is_constant(struct value value, uint64_t constant)
{
	return value.kind == VALUE_CONSTANT && value.constant == constant;
}

static enum comparison compare(const struct analysis *analysis, struct value a, struct value b)
{
	if (a.kind == VALUE_CONSTANT && b.kind == VALUE_CONSTANT)
		return a.constant == b.constant ? COMPARED_EQUAL : COMPARED_UNEQUAL;
	if ((a.kind == VALUE_OTHER_PID && is_constant(b, analysis->target)) ||
	    (b.kind == VALUE_OTHER_PID && is_constant(a, analysis->target)))
		return COMPARED_UNEQUAL;
	return COMPARED_UNKNOWN;
}

static struct value result_of(const struct analysis *analysis, const struct path *path,
			      dif_instr_t instruction)
{
	const struct value zero = { VALUE_CONSTANT, 0 }, unknown = { VALUE_UNKNOWN, 0 };

	switch (DIF_INSTR_OP(instruction)) {
	case DIF_OP_SETX:
		return (struct value){
			VALUE_CONSTANT, analysis->code->dtdo_inttab[DIF_INSTR_INTEGER(instruction)]
		};
	case DIF_OP_MOV:
		return path->registers[DIF_INSTR_R1(instruction)];
	case DIF_OP_LDGS:
		return DIF_INSTR_VAR(instruction) == DIF_VAR_PID
			       ? (struct value){ VALUE_OTHER_PID, 0 }
			       : unknown;
	case DIF_OP_LDTS:
	case DIF_OP_LDTAA:
		return zero;
	case DIF_OP_CALL:
		return DIF_INSTR_SUBR(instruction) == DIF_SUBR_PROGENYOF &&
				       is_constant(path->last_pushed, analysis->target)
			       ? zero
			       : unknown;
	default:
		return unknown;
	}
}

static bool has_operand(dif_instr_t instruction, enum dif_role role)
{
	for (const struct dif_operand *operand = dif_opcode(DIF_INSTR_OP(instruction))->operands;
	     operand->role != DIF_ROLE_END; operand++)
		if (operand->role == role)
			return true;
	return false;
}

/* For any instruction that goes on to the next. */
static void step(const struct analysis *analysis, struct path *path, dif_instr_t instruction)
{
	const uint32_t opcode = DIF_INSTR_OP(instruction);
	struct value *registers = path->registers;

	if (opcode == DIF_OP_CMP || opcode == DIF_OP_TST || opcode == DIF_OP_SCMP) {
		const enum comparison found =
			compare(analysis, registers[DIF_INSTR_R1(instruction)],
				registers[DIF_INSTR_R2(instruction)]);

		/* Strings at two addresses may yet be equal. */
		path->comparison =
			opcode == DIF_OP_SCMP && found != COMPARED_EQUAL ? COMPARED_UNKNOWN : found;
	} else if (opcode == DIF_OP_PUSHTV || opcode == DIF_OP_PUSHTR) {
		path->last_pushed = registers[DIF_INSTR_RS(instruction)];
	} else if (has_operand(instruction, DIF_ROLE_DESTINATION)) {
		registers[DIF_INSTR_RD(instruction)] = result_of(analysis, path, instruction);
	}
}

static bool is_always_false(struct analysis *analysis, struct path path)
{
	while (path.next < analysis->code->dtdo_len && analysis->steps++ < STEPS_MAX) {
		const dif_instr_t instruction = analysis->code->dtdo_buf[path.next++];
		const uint32_t opcode = DIF_INSTR_OP(instruction);

		if (opcode == DIF_OP_RET)
			return is_constant(path.registers[DIF_INSTR_RD(instruction)], 0);
		if (!has_operand(instruction, DIF_ROLE_LABEL)) {
			step(analysis, &path, instruction);
			continue;
		}
		if (path.comparison != COMPARED_UNKNOWN &&
		    (opcode == DIF_OP_BE || opcode == DIF_OP_BNE)) {
			if ((opcode == DIF_OP_BE) != (path.comparison == COMPARED_EQUAL))
				continue;
		} else if (opcode != DIF_OP_BA &&
			   (++path.branches > BRANCHES_MAX || !is_always_false(analysis, path))) {
			return false;
		}
		path.next = DIF_INSTR_LABEL(instruction);
	}
	return false;
}

bool predicate_excludes_others(const dtrace_difo_t *predicate, pid_t target)
{
	struct analysis analysis = { predicate, (uint64_t)target, 0 };

	return predicate &&
	       is_always_false(&analysis, (struct path){ .registers[0] = { VALUE_CONSTANT, 0 } });
}
