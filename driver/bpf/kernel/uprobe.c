/* Fires pid and static probes. Each instruction has one uprobe, and a chain of sites. */
#include <asm/ptrace.h>

#include "driver/bpf/kernel/calls.h"
#include "driver/bpf/uprobe_abi.h"
#include "driver/user/x86_64/registers.h"

enum { REGISTER_ARGUMENTS = 6, LOOP_MARK_TRIES = 8 };
enum { CARRY = 0, PARITY = 2, ZERO = 6, SIGN = 7, OVERFLOW = 11 };
/* What is known of how a thread has come to a function's first instruction. */
enum arrival { ARRIVAL_UNKNOWN, ARRIVAL_BY_CALL, ARRIVAL_BY_LOOP };

uint64_t variable_uregs(struct workspace *work, uint64_t subscript);

static const struct uprobe_site *site_of(const struct workspace *work)
{
	return image_at(work->site);
}

static uint64_t read_word(struct workspace *work, uint64_t address, uint64_t size)
{
	WRITE(work->word, 0);
	if (bpf_copy_from_user(&work->word, (uint32_t)at_most(size, WORD), (const void *)address))
		return fault(work, DTRACEFLT_BADADDR, address);
	return READ(work->word);
}

ROUTINE uint64_t uprobe_register(struct workspace *work, uint64_t number)
{
	if (number >= DWARF_PC)
		return 0;
	return variable_uregs(
		work, subscript_of_ureg(ureg_from_dwarf((uint32_t)at_most(number, DWARF_PC))));
}

static uint64_t operand_value(struct workspace *work, uint64_t index)
{
	const struct note_operand *operand =
		image_at(work->site + sizeof(struct uprobe_site) + index * sizeof(*operand));
	uint64_t sum = operand->displacement + uprobe_register(work, operand->base);

	if (operand->kind == OPERAND_UNKNOWN)
		return fault(work, DTRACEFLT_BADADDR, user_registers()->rip);
	sum += uprobe_register(work, operand->index) * operand->scale;
	if (operand->adds_bias)
		sum += user_registers()->rip - site_of(work)->address;
	if (operand->adds_thread_pointer)
		sum += KERNEL_U64(bpf_get_current_task(), task_struct, thread.fsbase);
	return operand_narrow(operand, operand->kind == OPERAND_MEMORY
					       ? read_word(work, sum, operand->size)
					       : sum);
}

/* Word 0 of the stack is the return address. */
ROUTINE uint64_t uprobe_argument(struct workspace *work, uint64_t index)
{
	const struct uprobe_site *site = site_of(work);

	if (site->role == UPROBE_STATIC)
		return index < site->operand_count ? operand_value(work, index) : 0;
	if (site->role > UPROBE_STATIC)
		return 0;
	bpf_copy_from_user(
		&work->word, WORD,
		(const void *)(user_registers()->rsp + (index - REGISTER_ARGUMENTS + 1) * WORD));
	return READ(work->word);
}

/* Conditions come in pairs, of which the second is the opposite of the first. */
static bool is_taken(uint64_t condition, uint64_t flags)
{
	const uint64_t carry = flags >> CARRY & 1, zero = flags >> ZERO & 1;
	const uint64_t sign = flags >> SIGN & 1, overflow = flags >> OVERFLOW & 1;
	const uint64_t truths = overflow | carry << 1 | zero << 2 | (carry | zero) << 3 |
				sign << 4 | (flags >> PARITY & 1) << 5 | (sign ^ overflow) << 6 |
				((sign ^ overflow) | zero) << 7;

	return condition == UPROBE_ALWAYS || ((truths >> (condition / 2 % 8) ^ condition) & 1);
}

static bool leaves_function(struct workspace *work)
{
	const uint64_t target = operand_value(work, 0);
	const struct uprobe_site *site = site_of(work);
	const uint64_t destination = target - (user_registers()->rip - site->address);

	return (destination == site->function ||
		destination - site->function >= site->function_size) &&
	       destination - site->fragment >= site->fragment_size;
}

/* The stack pointer tells the jump from a call that a signal handler makes just after it. */
static uint64_t loop_mark(const struct workspace *work)
{
	return work->ids << 32 | (uint32_t)user_registers()->rsp;
}

/* Changes one of the slots that this thread may use. False if none holds the old value. */
ROUTINE uint64_t loop_mark_swap(struct workspace *work, uint64_t old, uint64_t new)
{
	for (uint64_t i = 0; i < LOOP_MARK_TRIES; i++) {
		uint64_t *slot = &control.loop_marks[masked(work->ids * LOOP_MARK_TRIES + i,
							    LOOP_MARKS - 1)];

		if (READ(*slot) == old && SWAP(*slot, old, new))
			return true;
	}
	return false;
}

/* Aliases each have a site at the jump, but must leave one mark. */
static void mark_loop(struct workspace *work)
{
	const uint64_t mark = loop_mark(work);

	if (!loop_mark_swap(work, mark, mark) && !loop_mark_swap(work, 0, mark))
		count_drop(work, COUNT_DYNAMIC_DROPS);
}

static bool is_looping(struct workspace *work)
{
	if (work->arrival == ARRIVAL_UNKNOWN)
		work->arrival = loop_mark_swap(work, loop_mark(work), 0) ? ARRIVAL_BY_LOOP
									 : ARRIVAL_BY_CALL;
	return work->arrival == ARRIVAL_BY_LOOP;
}

static void take_arguments(struct workspace *work, const struct uprobe_site *site)
{
	const struct pt_regs *registers = user_registers();
	const bool is_exit = site->role > UPROBE_STATIC;

	work->arguments[0] = is_exit ? site->address - site->function : registers->rdi;
	work->arguments[1] = is_exit ? READ(registers->rax) : READ(registers->rsi);
	work->arguments[2] = registers->rdx;
	work->arguments[3] = registers->rcx;
	work->arguments[4] = registers->r8;
	work->arguments[5] = registers->r9;
	/* At a return, arg2 is the second half of a wide result. */
	work->argument_count = site->role == UPROBE_STATIC ? 0 : is_exit ? 3 : REGISTER_ARGUMENTS;
}

/* Returns the entry of the probe that work->site fires now, or 0. */
ROUTINE uint64_t uprobe_prepare(struct workspace *work)
{
	const struct uprobe_site *site = site_of(work);

	if (!is_taken(site->condition, user_registers()->eflags))
		return 0;
	if (site->role == UPROBE_LOOP) {
		mark_loop(work);
		return 0;
	}
	if ((site->has_loop && is_looping(work)) ||
	    (site->role == UPROBE_POSSIBLE_EXIT && !leaves_function(work)))
		return 0;
	take_arguments(work, site);
	work->is_at_boundary = site->role == UPROBE_ENTRY || site->role > UPROBE_STATIC ||
			       site->address == site->function;
	return site->entry;
}

/* The kernel may filter by address space alone, which a vfork child shares. */
int fire_uprobe(void *context)
{
	const uint64_t cookie = bpf_get_attach_cookie(context), ids = current_ids();
	struct workspace *work =
		ids >> UPROBE_PID_SHIFT == cookie >> UPROBE_PID_SHIFT ? firing_open_as(ids) : NULL;

	if (!work)
		return 0;
	work->site = (uint32_t)cookie;
	work->arrival = ARRIVAL_UNKNOWN;
#pragma clang loop unroll(disable)
	for (uint32_t i = 0; i < UPROBE_CHAIN_MAX && READ(work->site); i++) {
		firing_run(work, context, (uint32_t)uprobe_prepare(work));
		work->site = site_of(work)->next;
	}
	firing_close(work);
	return 0;
}
