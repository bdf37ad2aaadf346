/* Steps from frame to frame. Code with no table, such as Go's or a JIT's, is taken to have a frame
 * pointer. */
#include "driver/user/unwind/tables.h"

enum { WORD = sizeof(uint64_t) };

static struct unwind_rule boundary_rule(void)
{
	return (struct unwind_rule){ .base = DWARF_SP,
				     .offset = WORD,
				     .saved[DWARF_PC] = { PLACE_BY_FRAME, 0, -WORD } };
}

static struct unwind_rule frame_pointer_rule(void)
{
	return (struct unwind_rule){
		.base = DWARF_FRAME_POINTER,
		.offset = 2 * WORD,
		.saved[DWARF_PC] = { PLACE_BY_FRAME, 0, -WORD },
		.saved[DWARF_FRAME_POINTER] = { PLACE_BY_FRAME, 0, -2 * WORD },
	};
}

static bool find_rule(const struct unwind *unwind, uint64_t pc, struct unwind_rule *rule)
{
	struct description description;
	struct cursor cursor;

	cursor_start(&cursor, unwind->firing);
	return find_description(&cursor, unwind->roots, pc, &description) &&
	       work_out_rule(&cursor, &description, pc, rule);
}

/* glibc ends the table of clone just before the system call, since it would be wrong in the child.
 */
static bool find_rule_before_call(const struct unwind *unwind, uint64_t pc,
				  struct unwind_rule *rule)
{
	return unwind->is_in_call && pc == unwind->registers[DWARF_PC] &&
	       find_rule(unwind, pc - SYSCALL_INSTRUCTION_SIZE - 1, rule);
}

static struct unwind_rule rule_at(const struct unwind *unwind, uint64_t pc)
{
	struct unwind_cache_entry *entry =
		&unwind->cache->entries[(pc ^ pc >> 8) % UNWIND_CACHE_SIZE];
	uint64_t code = 0;

	unwind->firing->host->read(unwind->firing, pc - pc % WORD, &code, sizeof(code));
	if (entry->pc == pc && entry->code == code)
		return entry->rule;
	if (!find_rule(unwind, pc, &entry->rule) &&
	    !find_rule_before_call(unwind, pc, &entry->rule))
		entry->rule = frame_pointer_rule();
	entry->pc = pc;
	entry->code = code;
	return entry->rule;
}

/*
 * Compilers leave a register's rule in force after an epilogue has popped it. If the rule goes by
 * the frame pointer and that has been popped too, it then points outside the frame.
 */
static bool is_restored(const struct unwind *unwind, const struct unwind_rule *rule, uint64_t frame,
			struct saved_register saved)
{
	const uint64_t *registers = unwind->registers;
	const uint64_t base = registers[saved.base % DWARF_REGISTER_COUNT];

	if (saved.place == PLACE_BY_FRAME)
		return unwind->lacks_red_zone &&
		       frame + (uint64_t)saved.offset < registers[DWARF_SP];
	return saved.place == PLACE_UNCHANGED ||
	       (saved.place == PLACE_BY_REGISTER && !rule->is_signal_frame &&
		(base < registers[DWARF_SP] || base >= frame));
}

static uint64_t recover(struct cursor *stack, const uint64_t *registers, uint64_t frame,
			struct saved_register saved)
{
	const uint64_t base = registers[saved.base % DWARF_REGISTER_COUNT];

	if (saved.place == PLACE_BY_FRAME || saved.place == PLACE_BY_REGISTER)
		return cursor_unsigned_at(stack,
					  (saved.place == PLACE_BY_FRAME ? frame : base) +
						  (uint64_t)saved.offset,
					  WORD);
	return saved.place == PLACE_IN_REGISTER ? base : 0;
}

/* Only a signal handler may have left its caller's stack for a higher one. */
static bool step(struct unwind *unwind, struct cursor *stack, const struct unwind_rule *rule)
{
	uint64_t *registers = unwind->registers;
	uint64_t callers[DWARF_REGISTER_COUNT];

	if (rule->base >= DWARF_REGISTER_COUNT || rule->saved[DWARF_PC].place == PLACE_UNCHANGED)
		return false;

	uint64_t frame = registers[rule->base] + (uint64_t)rule->offset;

	if (rule->is_indirect)
		frame = cursor_unsigned_at(stack, frame, WORD);
	if (frame < registers[DWARF_SP] + (rule->saved[DWARF_PC].place != PLACE_IN_REGISTER) &&
	    !rule->is_signal_frame)
		return false;
	for (int i = 0; i < DWARF_REGISTER_COUNT; i++)
		callers[i] = is_restored(unwind, rule, frame, rule->saved[i])
				     ? registers[i]
				     : recover(stack, registers, frame, rule->saved[i]);
	__builtin_memmove(registers, callers, sizeof(callers));
	registers[DWARF_SP] = frame;
	return !stack->has_failed && registers[DWARF_PC] != 0;
}

void unwind_stack(struct unwind *unwind, uint64_t *frames, size_t count)
{
	uint64_t *registers = unwind->registers;
	bool is_return_address = false;
	struct cursor stack;

	cursor_start(&stack, unwind->firing);
	for (size_t depth = 0; depth < count; depth++) {
		frames[depth] = registers[DWARF_PC];
		if (depth + 1 == count)
			return;

		/* A call that never returns may be its function's last instruction. */
		const struct unwind_rule rule =
			depth == 0 && unwind->is_at_boundary
				? boundary_rule()
				: rule_at(unwind, frames[depth] - is_return_address);

		if (!step(unwind, &stack, &rule))
			return;
		is_return_address = !rule.is_signal_frame;
	}
}
