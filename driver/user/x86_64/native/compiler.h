/*
 * What the parts of the compiler share. A site's code runs on the agent's stack, with RAX and RCX
 * saved:
 *
 *     | keys | timestamp | the registers that it uses | return address | RCX | &agent_call |
 *
 * The stack pointer is at the registers. What comes before them lies in the red zone.
 */
#ifndef DRIVER_USER_X86_64_NATIVE_COMPILER_H
#define DRIVER_USER_X86_64_NATIVE_COMPILER_H

#include <sys/dtrace.h>

#include "driver/runtime/segment.h"
#include "driver/user/x86_64/native/encode.h"
#include "driver/user/x86_64/native/native.h"

enum {
	VALUE = RDX, /* of the last expression */
	SLOT = R11,
	CONTEXT = R11, /* in general code */
	WORD = sizeof(uint64_t),
	KEYS_MAX = DIF_DTR_NREGS,
	LOCALS_SIZE = (1 + KEYS_MAX) * WORD,
};

_Static_assert(LOCALS_SIZE <= AGENT_RED_ZONE, "layout");

struct compiler {
	struct buffer *code;
	const struct image *image;
	const struct agent_site *site; /* NULL for general code */
	size_t operands;	       /* where the site's are in the code */
	const struct image_probe *probe;
	const struct image_enabling *enabling;

	/* A first pass finds these, for the second to save and to clear. */
	uint32_t used;	/* a bit for each register */
	uint32_t saved; /* the same, as the frame has it */
	bool uses_timestamp;

	/* Of the statement in hand, which cannot be handed over once it has stored. */
	struct jump_target hand_over;
	bool has_stored;
	bool is_beyond_us;

	struct jump_target faulted; /* in general code, with the instruction's offset in RCX */
};

/* Returns the register, which is then saved and restored. */
static inline unsigned int use(struct compiler *compiler, unsigned int which)
{
	compiler->used |= 1U << which;
	return which;
}

static inline void hand_over_if(struct compiler *compiler, enum condition condition)
{
	compiler->is_beyond_us |= compiler->has_stored;
	encode_jump(compiler->code, condition, &compiler->hand_over);
}

static inline void shift(struct buffer *code, enum variant direction, unsigned int which,
			 int32_t bits)
{
	encode_with_number(code, SHIFT_BY_NUMBER, direction, in_register(which), bits);
}

/* Where the registers that it has saved end. */
static inline uint64_t frame_end(const struct compiler *compiler)
{
	return (uint64_t)WORD * (unsigned int)__builtin_popcount(compiler->saved);
}

static inline void push_saved(struct compiler *compiler)
{
	for (unsigned int which = RDX; which <= R15; which++)
		if (compiler->saved >> which & 1)
			encode_push(compiler->code, which);
}

static inline void pop_saved(struct compiler *compiler)
{
	for (unsigned int which = R15; which >= RDX; which--)
		if (compiler->saved >> which & 1)
			encode_pop(compiler->code, which);
}

static inline struct operand_at timestamp_at(void)
{
	return in_memory(RSP, -(uint64_t)WORD);
}

static inline struct operand_at key_at(uint32_t index)
{
	return in_memory(RSP, (uint64_t)index * WORD - LOCALS_SIZE);
}

/* arguments.c: this may change RAX, RCX and VALUE. */
void load_argument(struct compiler *compiler, unsigned int to, uint64_t index);

/* values.c */
void load_setting(struct compiler *compiler, unsigned int opcode, unsigned int to, size_t offset);
/* False if it is not known until the probe fires. */
bool constant_variable(const struct compiler *compiler, uint64_t variable, uint64_t *value);
void load_variable(struct compiler *compiler, unsigned int to, uint64_t variable);

/* expressions.c: leaves the result in VALUE. */
void compile_expression(struct compiler *compiler, const struct image_expression *expression);
void compile_predicate(struct compiler *compiler, const struct image_expression *predicate,
		       struct jump_target *if_false);
bool expression_uses_variables(const struct image *image,
			       const struct image_expression *expression);

/* general.c: the operands of execute() are in RDX, RCX and R8. Results are left in RAX. */
void call_runtime(struct compiler *compiler, const struct image_instruction *instruction,
		  uint32_t index);
void load_given_argument(struct compiler *compiler, uint32_t index, struct jump_target *if_given);
/* The segment, or else the slot. These three leave the flags alone. */
void load_area(struct compiler *compiler, bool is_shared);
void empty_tuple(struct compiler *compiler);
void push_integer(struct compiler *compiler, unsigned int from, uint32_t place);

/* tallies.c: the keys are in the frame, and the value in VALUE. */
void compile_update(struct compiler *compiler, const struct image_action *action, uint32_t id,
		    uint32_t key_count);

#endif
