/* Unwinds the current thread's user stack by the tracer's tables, or leaves it to the tracer. */
#include <asm/ptrace.h>
#include <signal.h>

#include "driver/bpf/kernel/spaces.h"

enum { CODE_64_BIT = 0x33, RED_ZONE = 128, PAGE = 4096, SIGNAL_FRAME_MAX = 16384 };

ROUTINE uint64_t stack_word(struct workspace *work, uint64_t address)
{
	struct user_walk *walk = walk_of(work);
	uint64_t word = 0;

	if (bpf_probe_read_user(&word, WORD, (const void *)address) != 0 && !walk->lacks_stack) {
		walk->lacks_stack = true;
		walk->unread_address = address;
	}
	return word;
}

static uint64_t read_stack(void *work, uint64_t address)
{
	return stack_word(work, address);
}

/* False where the thread has no caller. */
ROUTINE uint64_t frame_step(struct workspace *work, uint64_t number)
{
	struct user_walk *walk = walk_of(work);
	const struct unwind_rule *rule = &spaces.rules[masked(number, RULES_MAX - 1)];
	const struct unwind_step step = { walk->frame.registers, walk->callers, false, read_stack,
					  work };

	if (frame_is_newborn(&walk->frame, (uint32_t)number) || !step_out(&step, rule))
		return false;
	walk->frame.is_return_address = !rule->is_signal_frame;
	walk->frame.is_at_boundary = false;
	return !walk->lacks_stack;
}

/* Moves to the mapping that holds an address, and to its file's rows. */
ROUTINE uint64_t frame_locate(struct workspace *work, uint64_t address)
{
	struct user_walk *walk = walk_of(work);

	if (!mapping_find(work, address) || !walk->is_code)
		return false;
	space_require(work);
	walk->row_count = 0;
#pragma unroll
	for (uint64_t i = 0; i < FILE_SLOT_TRIES && walk->mapping.file; i++) {
		const struct file_slot *slot =
			&spaces.files[masked(walk->mapping.file + i, FILE_SLOTS - 1)];

		if (READ(slot->file) == walk->mapping.file) {
			walk->first_row = READ(slot->first_row);
			walk->row_count = READ(slot->row_count);
			break;
		}
	}
	return true;
}

/* The search has one branch a turn, so that the verifier has few paths to follow. */
ROUTINE uint64_t frame_rule(uint64_t low, uint64_t count, uint64_t offset)
{
#pragma clang loop unroll(disable)
	for (int i = 0; i < ROWS_MAX_BITS && count > 1; i++) {
		const uint64_t half = count / 2;
		const uint64_t middle = spaces.rows[masked(low + half, ROWS_MAX - 1)].offset;

		low += masked(half, (uint64_t)((int64_t)(middle - offset - 1) >> 63));
		count -= half;
	}
	return spaces.rows[masked(low, ROWS_MAX - 1)].rule;
}

static long frame_turn(uint32_t turn, struct workspace **frame)
{
	struct workspace *work = *frame;
	struct user_walk *walk = walk_of(work);
	const struct user_mapping *mapping = &walk->mapping;
	const uint64_t address = frame_instruction(&walk->frame);
	uint64_t rule = walk->frame.is_at_boundary ? RULE_BOUNDARY : RULE_FRAME_POINTER;

	(void)turn;
	if ((int64_t)walk->frame.registers[DWARF_PC] <= 0)
		return LOOP_END;
	walk->last_frame = walk->frame.registers[DWARF_PC];
	if (walk->place)
		*(uint64_t *)workspace_at(work, walk->place + walk->depth * WORD) =
			walk->last_frame;
	walk->depth++;
	if (address - mapping->start >= mapping->end - mapping->start &&
	    !frame_locate(work, address))
		return LOOP_END;
	if (walk->depth >= walk->limit)
		return LOOP_END;
	if (mapping->file && rule != RULE_BOUNDARY) {
		walk->lacks_table = !walk->row_count;
		if (walk->lacks_table) {
			/* The frames beyond may lie in mappings newer than the last layout. */
			walk->unmarked += !walk->unmarked;
			return LOOP_END;
		}
		rule = frame_rule(walk->first_row, walk->row_count,
				  address - mapping->start + mapping->offset);
	}
	if (frame_step(work, rule))
		return LOOP_ON;
	/* A frame pointer may be no such thing, and a bad address is in no mapping. */
	if (walk->lacks_stack && rule != RULE_FRAME_POINTER &&
	    mapping_find(work, walk->unread_address))
		note_shortfall(SHORTFALL_STACK_PAGE, work->ids);
	return LOOP_END;
}

/* False for a 32-bit program. */
ROUTINE uint64_t frame_begin(struct workspace *work)
{
	const struct pt_regs *saved =
		(const struct pt_regs *)bpf_task_pt_regs(bpf_get_current_task_btf());
	struct user_frame *frame = &walk_of(work)->frame;
	uint64_t *to = frame->registers;

	/* In DWARF's order */
	*to++ = saved->rax, *to++ = saved->rdx, *to++ = saved->rcx, *to++ = saved->rbx;
	*to++ = saved->rsi, *to++ = saved->rdi, *to++ = saved->rbp, *to++ = saved->rsp;
	*to++ = saved->r8, *to++ = saved->r9, *to++ = saved->r10, *to++ = saved->r11;
	*to++ = saved->r12, *to++ = saved->r13, *to++ = saved->r14, *to++ = saved->r15;
	*to = saved->rip;
	frame->is_return_address = false;
	frame->is_at_boundary = work->is_at_boundary;
	return *(const uint16_t *)&saved->cs == CODE_64_BIT;
}

/* Returns the depth that it reached. The tracer's own probes have no stack. */
static uint64_t unwind(struct workspace *work, uint64_t place, uint64_t limit)
{
	struct user_walk *walk = walk_of(work);

	walk->depth = 0;
	walk->lacks_table = false;
	if (!space_open(work) || work->is_own)
		return 0;
	walk->place = place;
	walk->limit = frame_begin(work) ? limit : 1;
	if (READ(walk->limit) < limit)
		note_shortfall(SHORTFALL_32_BIT_STACK, work->ids);
	walk->lacks_stack = false;
	walk->mapping.start = walk->mapping.end = 0;
	REPEAT(work, limit, frame_turn);
	return walk->depth;
}

/* From a stack pointer up to the end of its stack, less the first thread's arguments. */
ROUTINE uint64_t stack_span_find(struct workspace *work, uint64_t which, uint64_t top,
				 uint64_t limit)
{
	struct user_walk *walk = walk_of(work);
	const uint64_t start = (top - RED_ZONE) & ~(uint64_t)(WORD - 1);
	const uint64_t arguments = KERNEL_U64(walk->memory, mm_struct, start_stack);
	uint64_t end = mapping_find(work, top) ? min_u64(walk->mapping.end, limit) : start;

	if (arguments >= top && arguments < end)
		end = arguments;
	walk->spans[masked(which, 1)] =
		(struct stack_span){ start, min_u64(align_up(end - start, WORD), STACK_COPY_MAX) };
	return 0;
}

/* The kernel's signal frame describes the stack that it is on, and has the registers next. */
static long signal_frame_turn(uint32_t turn, struct workspace **frame)
{
	struct workspace *work = *frame;
	struct user_walk *walk = walk_of(work);

	(void)turn;
	walk->done -= WORD;
	if (stack_word(work, walk->done) != walk->rest.address ||
	    stack_word(work, walk->done + offsetof(stack_t, ss_size)) != walk->rest.size)
		return LOOP_ON;
	walk->last_frame =
		stack_word(work, walk->done + sizeof(stack_t) + offsetof(struct sigcontext, rsp));
	return LOOP_END;
}

static uint64_t stack_spans_find(struct workspace *work)
{
	struct user_walk *walk = walk_of(work);
	const uint64_t task = bpf_get_current_task(), top = walk->frame.registers[DWARF_SP];

	walk->spans[1] = (struct stack_span){ 0, 0 };
	walk->rest = (struct stack_span){ KERNEL_U64(task, task_struct, sas_ss_sp),
					  KERNEL_U64(task, task_struct, sas_ss_size) };
	if (top - walk->rest.address >= walk->rest.size)
		return stack_span_find(work, 0, top, UINT64_MAX);
	walk->done = align_up(walk->rest.address + walk->rest.size, WORD);
	walk->last_frame = 0;
	stack_span_find(work, 0, top, walk->done);
	REPEAT(work, SIGNAL_FRAME_MAX / WORD, signal_frame_turn);
	return stack_span_find(work, 1, walk->last_frame, UINT64_MAX);
}

/* A page that has never been touched cannot be read, and is left as zeros. */
static long copy_turn(uint32_t turn, struct workspace **frame)
{
	struct user_walk *walk = walk_of(*frame);
	struct stack_span *rest = &walk->rest;
	const uint64_t size = at_most(min_u64(rest->size, PAGE - rest->address % PAGE), CHUNK_SIZE);

	(void)turn;
	bpf_probe_read_user(report_at(walk->position, walk->done), (uint32_t)size,
			    (const void *)rest->address);
	walk->done += size;
	rest->address += size;
	rest->size -= size;
	return rest->size ? LOOP_ON : LOOP_END;
}

/* Returns a ticket, or 0. */
ROUTINE uint64_t report_stack(struct workspace *work, uint64_t frame_count)
{
	struct user_walk *walk = walk_of(work);

	frame_begin(work);
	stack_spans_find(work);
	walk->position = report_begin(work, sizeof(struct stack_report) + walk->spans[0].size +
						    walk->spans[1].size);
	if (walk->position == NO_REPORT)
		return 0;

	struct stack_report *report = report_at(walk->position, 0);

	report->frame = walk->frame;
	report->frame_count = frame_count;
	walk->done = sizeof(*report);
	for (size_t i = 0; i < COUNT_OF(report->spans); i++) {
		report->spans[i] = walk->rest = walk->spans[i];
		REPEAT(work, STACK_COPY_MAX / PAGE + 1, copy_turn);
	}
	report_finish(walk->position, REPORT_STACK);
	return stack_ticket(walk->position);
}

ROUTINE uint64_t put_user_stack(struct workspace *work, uint64_t place, uint64_t frame_count,
				uint64_t size)
{
	const struct user_walk *walk = walk_of(work);
	uint64_t *words = workspace_at(work, place);
	uint64_t depth = unwind(work, place + WORD, frame_count);

	if (depth > 0 && !space_settle(work))
		return 0;
	if (walk->lacks_table) {
		words[1] = report_stack(work, frame_count);
		if (!words[1])
			return fault(work, FAULT_DROPPED, 0);
		depth = 1;
	}
	words[0] = walk->space;
	return move(work, place + (1 + depth) * WORD, 0, size - (1 + depth) * WORD, MOVE_ZEROS);
}

/* An expression cannot wait for the tracer. So the clause is dropped, and the tables asked for. */
static uint64_t depth_now(struct workspace *work, uint64_t limit)
{
	const struct user_walk *walk = walk_of(work);
	const uint64_t depth = unwind(work, 0, limit);

	if (depth == 0 || !(walk->lacks_table || walk->has_failed))
		return depth;
	if (space_settle(work))
		report_stack(work, 0);
	return fault(work, FAULT_DROPPED, 0);
}

ROUTINE uint64_t variable_ustackdepth(struct workspace *work)
{
	return depth_now(work, USER_FRAMES_MAX);
}

ROUTINE uint64_t variable_ucaller(struct workspace *work)
{
	return depth_now(work, 2) == 2 ? walk_of(work)->last_frame : 0;
}
