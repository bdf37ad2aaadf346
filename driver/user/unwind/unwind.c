/* Steps from frame to frame. Code with no table, such as Go's or a JIT's, is taken to have a frame
 * pointer. */
#include "driver/user/unwind/tables.h"

enum { WORD = sizeof(uint64_t) };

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

static uint64_t read_word(void *stack, uint64_t address)
{
	return cursor_unsigned_at(stack, address, WORD);
}

void unwind_stack(struct unwind *unwind, uint64_t *frames, size_t count)
{
	uint64_t *registers = unwind->registers;
	bool is_return_address = false;
	uint64_t callers[DWARF_REGISTER_COUNT];
	struct cursor stack;
	const struct unwind_step step = { registers, callers, unwind->lacks_red_zone, read_word,
					  &stack };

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

		if (!step_out(&step, &rule) || stack.has_failed)
			return;
		is_return_address = !rule.is_signal_frame;
	}
}
