/* One step from a frame to its caller's. Freestanding, and fit for the kernel's verifier too. */
#ifndef DRIVER_USER_UNWIND_STEP_H
#define DRIVER_USER_UNWIND_STEP_H

#include <stdbool.h>

#include "driver/user/x86_64/registers.h"

enum unwind_place {
	PLACE_UNCHANGED,
	PLACE_UNKNOWN,
	PLACE_BY_FRAME,	   /* in memory, at the frame's address plus offset */
	PLACE_BY_REGISTER, /* in memory, at base plus offset */
	PLACE_IN_REGISTER,
};

/* Where the caller's value of a register is. */
struct saved_register {
	uint8_t place;
	uint8_t base;
	int16_t offset;
};

/* How to get from one instruction's registers to its caller's. */
struct unwind_rule {
	/* The frame's address is base plus offset; or, if indirect, is stored there. */
	int32_t offset;
	uint8_t base;
	bool is_indirect;
	bool is_signal_frame;
	uint8_t plt_threshold; /* 0 outside a PLT */
	struct saved_register saved[DWARF_REGISTER_COUNT];
};

/* At a function's entry or exit, where the return address is on top. */
static inline struct unwind_rule boundary_rule(void)
{
	return (struct unwind_rule){ .base = DWARF_SP,
				     .offset = 8,
				     .saved[DWARF_PC] = { PLACE_BY_FRAME, 0, -8 } };
}

static inline struct unwind_rule frame_pointer_rule(void)
{
	return (struct unwind_rule){
		.base = DWARF_FRAME_POINTER,
		.offset = 16,
		.saved[DWARF_PC] = { PLACE_BY_FRAME, 0, -8 },
		.saved[DWARF_FRAME_POINTER] = { PLACE_BY_FRAME, 0, -16 },
	};
}

struct unwind_step {
	uint64_t *registers;
	uint64_t *callers;   /* room for as many */
	bool lacks_red_zone; /* what lay below the stack pointer cannot be read */
	/* Gives 0 for a bad address. A return address of 0 ends the walk. */
	uint64_t (*read)(void *stack, uint64_t address);
	void *stack;
};

static inline uint64_t step_register(const struct unwind_step *step, uint8_t number)
{
	return number < DWARF_REGISTER_COUNT ? step->registers[number] : 0;
}

/*
 * Compilers leave a register's rule in force after an epilogue has popped it. If the rule goes by
 * the frame pointer and that has been popped too, it then points outside the frame.
 */
static inline uint64_t step_recover(const struct unwind_step *step, const struct unwind_rule *rule,
				    uint64_t frame, unsigned int number)
{
	const struct saved_register *saved = &rule->saved[number];
	const uint64_t now = step->registers[number], top = step->registers[DWARF_SP];
	const uint64_t offset = (uint64_t)saved->offset;

	if (saved->place == PLACE_UNCHANGED)
		return now;
	if (saved->place == PLACE_BY_FRAME)
		return step->lacks_red_zone && frame + offset < top
			       ? now
			       : step->read(step->stack, frame + offset);

	const uint64_t base = step_register(step, saved->base);

	if (saved->place == PLACE_BY_REGISTER)
		return !rule->is_signal_frame && (base < top || base >= frame)
			       ? now
			       : step->read(step->stack, base + offset);
	return saved->place == PLACE_IN_REGISTER ? base : 0;
}

/* False at the outermost frame. Only a signal handler may have left a higher stack for its own. */
static inline bool step_out(const struct unwind_step *step, const struct unwind_rule *rule)
{
	uint64_t *registers = step->registers;

	if (rule->base >= DWARF_REGISTER_COUNT || rule->saved[DWARF_PC].place == PLACE_UNCHANGED)
		return false;

	uint64_t frame = step_register(step, rule->base) + (uint64_t)rule->offset;

	if (rule->plt_threshold)
		frame += (uint64_t)plt_stack_growth(registers[DWARF_PC], rule->plt_threshold);
	if (rule->is_indirect)
		frame = step->read(step->stack, frame);
	if (frame < registers[DWARF_SP] + (rule->saved[DWARF_PC].place != PLACE_IN_REGISTER) &&
	    !rule->is_signal_frame)
		return false;
#ifdef __bpf__
#pragma unroll
#endif
	for (unsigned int i = 0; i < DWARF_REGISTER_COUNT; i++)
		step->callers[i] = step_recover(step, rule, frame, i);
	__builtin_memcpy(registers, step->callers, DWARF_REGISTER_COUNT * sizeof(*registers));
	registers[DWARF_SP] = frame;
	return registers[DWARF_PC] != 0;
}

#endif
