/* Runs an entry's call-frame instructions up to one address. */
#include <dwarf.h>

#include "driver/user/unwind/tables.h"

enum { OPERAND_MASK = 0x3f, REMEMBERED_MAX = 4 };

struct run {
	struct cursor *cursor;
	const struct description *description;
	uint64_t pc;
	uint64_t location;
	struct unwind_rule rule;
	struct unwind_rule initial;
	struct unwind_rule remembered[REMEMBERED_MAX];
	unsigned int depth;
};

static uint64_t operand(struct run *run)
{
	return cursor_leb128(run->cursor, false);
}

static uint64_t scaled_operand(struct run *run, bool is_signed)
{
	return cursor_leb128(run->cursor, is_signed) * (uint64_t)run->description->data_scale;
}

static uint8_t register_number(uint64_t number)
{
	return (uint8_t)min_u64(number, DWARF_REGISTER_COUNT);
}

/* Vector registers are of no interest. */
static void save(struct run *run, uint64_t number, enum unwind_place place, uint64_t base,
		 uint64_t offset)
{
	const bool fits = (int64_t)offset == (int16_t)offset && base < DWARF_REGISTER_COUNT;

	if (number < DWARF_REGISTER_COUNT)
		run->rule.saved[number] = (struct saved_register){ fits ? place : PLACE_UNKNOWN,
								   (uint8_t)base, (int16_t)offset };
}

static void restore(struct run *run, uint64_t number)
{
	if (number < DWARF_REGISTER_COUNT)
		run->rule.saved[number] = run->initial.saved[number];
}

/* The expressions that compilers write start with a register plus an offset. */
struct expression {
	uint8_t base;
	uint64_t offset;
	uint64_t rest; /* the operations that follow, as a little-endian word */
	uint64_t rest_size;
};

static struct expression read_expression(struct run *run)
{
	struct cursor *cursor = run->cursor;
	const uint64_t size = min_u64(operand(run), UINT16_MAX);
	const uint64_t end = cursor->at + size;
	struct expression expression;

	expression.base = register_number(cursor_unsigned(cursor, 1) - DW_OP_breg0);
	expression.offset = cursor_leb128(cursor, true);
	expression.rest_size = end - cursor->at;
	expression.rest = cursor_unsigned(
		cursor, (unsigned int)min_u64(expression.rest_size, sizeof(uint64_t)));
	cursor->at = end;
	return expression;
}

static void define_frame_by_expression(struct run *run)
{
	const struct expression expression = read_expression(run);
	struct unwind_rule *rule = &run->rule;

	rule->base = expression.base;
	rule->offset = (int32_t)expression.offset;
	rule->is_indirect = expression.rest_size == 1 && expression.rest == DW_OP_deref;
	rule->plt_threshold = 0;
	if ((uint8_t)expression.rest == DW_OP_breg0 + DWARF_PC)
		rule->plt_threshold =
			(uint8_t)((expression.rest >> PLT_THRESHOLD_SHIFT) - DW_OP_lit0);
	else if (expression.rest_size > 0 && !rule->is_indirect)
		rule->base = DWARF_REGISTER_COUNT;
}

/* The instructions whose first operand is a register to be saved. False for any other. */
static bool describe_register(struct run *run, uint8_t opcode, uint64_t number)
{
	struct expression expression;

	switch (opcode) {
	case DW_CFA_offset_extended:
	case DW_CFA_offset_extended_sf:
		save(run, number, PLACE_BY_FRAME, 0,
		     scaled_operand(run, opcode == DW_CFA_offset_extended_sf));
		return true;
	case DW_CFA_restore_extended:
		restore(run, number);
		return true;
	case DW_CFA_undefined:
	case DW_CFA_same_value:
		save(run, number, opcode == DW_CFA_undefined ? PLACE_UNKNOWN : PLACE_UNCHANGED, 0,
		     0);
		return true;
	case DW_CFA_register:
		save(run, number, PLACE_IN_REGISTER, operand(run), 0);
		return true;
	case DW_CFA_expression:
	case DW_CFA_val_expression:
		expression = read_expression(run);
		save(run, number,
		     opcode == DW_CFA_expression && !expression.rest_size ? PLACE_BY_REGISTER
									  : PLACE_UNKNOWN,
		     expression.base, expression.offset);
		return true;
	default:
		return false;
	}
}

static bool run_extended(struct run *run, uint8_t opcode)
{
	struct unwind_rule *rule = &run->rule;

	switch (opcode) {
	case DW_CFA_nop:
		return true;
	case DW_CFA_advance_loc1 ... DW_CFA_advance_loc4:
		run->location +=
			cursor_unsigned(run->cursor, 1U << (opcode - DW_CFA_advance_loc1)) *
			run->description->code_scale;
		return true;
	case DW_CFA_remember_state:
		if (run->depth < REMEMBERED_MAX)
			run->remembered[run->depth] = *rule;
		return run->depth++ < REMEMBERED_MAX;
	case DW_CFA_restore_state:
		if (run->depth > 0)
			*rule = run->remembered[run->depth - 1];
		return run->depth-- > 0;
	case DW_CFA_def_cfa:
	case DW_CFA_def_cfa_sf:
	case DW_CFA_def_cfa_register:
		rule->base = register_number(operand(run));
		rule->is_indirect = false;
		rule->plt_threshold = 0;
		if (opcode != DW_CFA_def_cfa_register)
			rule->offset =
				(int32_t)(opcode == DW_CFA_def_cfa ? operand(run)
								   : scaled_operand(run, true));
		return true;
	case DW_CFA_def_cfa_offset:
	case DW_CFA_def_cfa_offset_sf:
		rule->offset =
			(int32_t)(opcode == DW_CFA_def_cfa_offset ? operand(run)
								  : scaled_operand(run, true));
		return true;
	case DW_CFA_def_cfa_expression:
		define_frame_by_expression(run);
		return true;
	case DW_CFA_GNU_args_size:
		operand(run);
		return true;
	default:
		return describe_register(run, opcode, operand(run));
	}
}

static bool run_instructions(struct run *run, const uint64_t span[2])
{
	struct cursor *cursor = run->cursor;

	for (cursor->at = span[0];
	     cursor->at - span[0] < span[1] - span[0] && run->location <= run->pc;) {
		const uint8_t opcode = (uint8_t)cursor_unsigned(cursor, 1);
		const uint8_t low = opcode & OPERAND_MASK;

		if (opcode - low == DW_CFA_advance_loc)
			run->location += low * run->description->code_scale;
		else if (opcode - low == DW_CFA_offset)
			save(run, low, PLACE_BY_FRAME, 0, scaled_operand(run, false));
		else if (opcode - low == DW_CFA_restore)
			restore(run, low);
		else if (cursor->has_failed || span[1] < span[0] || !run_extended(run, opcode))
			return false;
	}
	return !cursor->has_failed;
}

static bool run_common(struct run *run, struct cursor *cursor,
		       const struct description *description, uint64_t pc)
{
	*run = (struct run){ .cursor = cursor,
			     .description = description,
			     .pc = pc,
			     .location = description->start,
			     .rule.is_signal_frame = description->is_signal_frame };

	const bool is_sound = run_instructions(run, description->instructions[0]);

	run->initial = run->rule;
	return is_sound;
}

bool work_out_rule(struct cursor *cursor, const struct description *description, uint64_t pc,
		   struct unwind_rule *rule)
{
	struct run run;

	if (!run_common(&run, cursor, description, pc) ||
	    !run_instructions(&run, description->instructions[1]))
		return false;
	*rule = run.rule;
	return true;
}

uint64_t visit_rules(struct cursor *cursor, const struct description *description,
		     rule_visitor *visit, void *context)
{
	const uint64_t end = description->start + description->size;
	uint64_t rest[2] = { description->instructions[1][0], description->instructions[1][1] };
	struct run run;

	if (!run_common(&run, cursor, description, description->start))
		return run.pc;
	while (run.pc < end && run_instructions(&run, rest)) {
		rest[0] = min_u64(cursor->at, rest[1]);
		visit(context, run.pc, &run.rule);
		run.pc = run.location > run.pc ? min_u64(run.location, end) : end;
	}
	return run.pc;
}
