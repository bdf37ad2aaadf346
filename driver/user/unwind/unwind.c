/* Steps from frame to frame. Code with no table, as Go's or a JIT's, needs a frame pointer. */
#include "driver/runtime/arithmetic.h"
#include "driver/user/unwind/tables.h"

enum { WORD = sizeof(uint64_t), HEADER_WORDS = 128, MODULES_KEPT = 8, WAYS = 4 };

/* Each module's stamp is read once in a walk. */
struct stamps {
	uint64_t headers[MODULES_KEPT];
	uint64_t values[MODULES_KEPT];
	size_t count;
};

static uint64_t stamp_of_module(const struct unwind *unwind, struct stamps *stamps,
				uint64_t headers)
{
	uint64_t words[HEADER_WORDS], stamp = 0;

	for (size_t i = 0; i < min_u64(stamps->count, MODULES_KEPT); i++)
		if (stamps->headers[i] == headers)
			return stamps->values[i];

	const size_t size = unwind->firing->host->read(
		unwind->firing, headers - headers % sizeof(words), words, sizeof(words));

	for (size_t i = 0; i < size / WORD; i++)
		stamp = hash_step(stamp, words[i]);
	stamps->headers[stamps->count % MODULES_KEPT] = headers;
	return stamps->values[stamps->count++ % MODULES_KEPT] = stamp;
}

static uint64_t stamp_of(const struct unwind *unwind, struct stamps *stamps,
			 const struct unwind_cache_entry *entry)
{
	uint64_t code = 0;

	if (entry->distance)
		return stamp_of_module(unwind, stamps, entry->pc - entry->distance);
	unwind->firing->host->read(unwind->firing, entry->pc - entry->pc % WORD, &code,
				   sizeof(code));
	return code;
}

static bool find_rule(const struct unwind *unwind, uint64_t pc, struct unwind_cache_entry *entry)
{
	struct description description;
	struct cursor cursor;

	cursor_start(&cursor, unwind->firing);
	pc = original_pc(unwind->roots, pc);

	const struct module_tables module = find_module(&cursor, unwind->roots, pc);
	const uint64_t distance = entry->pc - module.headers;

	entry->distance = module.headers && distance <= UINT32_MAX ? (uint32_t)distance : 0;
	return find_description(&cursor, unwind->roots, module.frame_index, pc, &description) &&
	       work_out_rule(&cursor, &description, pc, &entry->rule);
}

/* glibc ends the table of clone just before the system call, as it would be wrong in the child. */
static bool find_rule_before_call(const struct unwind *unwind, struct unwind_cache_entry *entry)
{
	return unwind->is_in_call && entry->pc == unwind->registers[DWARF_PC] &&
	       find_rule(unwind, entry->pc - SYSCALL_INSTRUCTION_SIZE - 1, entry);
}

/* A new entry pushes out the oldest of its set. */
static struct unwind_cache_entry *entry_for(struct unwind_cache *cache, uint64_t pc)
{
	struct unwind_cache_entry *set =
		cache->entries + hash_finish(pc) % (UNWIND_CACHE_SIZE / WAYS) * WAYS;

	for (size_t way = 0; way < WAYS; way++)
		if (set[way].pc == pc)
			return &set[way];
	__builtin_memmove(set + 1, set, (WAYS - 1) * sizeof(*set));
	return set;
}

static const struct unwind_rule *rule_at(const struct unwind *unwind, struct stamps *stamps,
					 uint64_t pc)
{
	struct unwind_cache_entry *entry = entry_for(unwind->cache, pc);

	if (entry->pc == pc && entry->stamp == stamp_of(unwind, stamps, entry))
		return &entry->rule;
	entry->pc = pc;

	const bool has_table = find_rule(unwind, pc, entry) || find_rule_before_call(unwind, entry);

	entry->stamp = stamp_of(unwind, stamps, entry);
	/* Nothing says that code which has been unmapped kept a frame pointer. */
	if (!has_table)
		entry->rule = entry->stamp ? frame_pointer_rule() : (struct unwind_rule){ 0 };
	return &entry->rule;
}

void unwind_stack_with(struct unwind *unwind, uint64_t (*read)(void *stack, uint64_t address),
		       void *stack, uint64_t *frames, size_t count)
{
	uint64_t *registers = unwind->registers;
	bool is_return_address = false;
	uint64_t callers[DWARF_REGISTER_COUNT];
	struct stamps stamps = { .count = 0 };
	const struct unwind_step step = { registers, callers, unwind->lacks_red_zone, read, stack };

	for (size_t depth = 0; depth < count; depth++) {
		frames[depth] = registers[DWARF_PC];
		if (depth + 1 == count)
			return;

		/* A call that never returns may be its function's last instruction. */
		const struct unwind_rule rule =
			depth == 0 && unwind->is_at_boundary
				? boundary_rule()
				: *rule_at(unwind, &stamps, frames[depth] - is_return_address);

		if (!step_out(&step, &rule))
			return;
		is_return_address = !rule.is_signal_frame;
	}
}

static uint64_t read_word(void *stack, uint64_t address)
{
	return cursor_unsigned_at(stack, address, WORD);
}

void unwind_stack(struct unwind *unwind, uint64_t *frames, size_t count)
{
	struct cursor stack;

	cursor_start(&stack, unwind->firing);
	unwind_stack_with(unwind, read_word, &stack, frames, count);
}
