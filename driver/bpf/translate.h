/* Translates clauses to BPF. */
#ifndef DRIVER_BPF_TRANSLATE_H
#define DRIVER_BPF_TRANSLATE_H

#include "driver/bpf/assembler.h"
#include "driver/bpf/bpf.h"

/* DIF's registers are on the stack, and so is the value of the action in hand. */
enum {
	WORK = BPF_REG_6,
	COMPARED_LEFT = BPF_REG_7,
	COMPARED_RIGHT = BPF_REG_8,
	CONTEXT = BPF_REG_9, /* the program's, where a clause takes the kernel's stack */
	VALUE_SLOT = -DIF_DIR_NREGS * (int)sizeof(uint64_t),
	PLACE_SLOT = VALUE_SLOT - (int)sizeof(uint64_t), /* where it goes, in a recorded run */
};

#define IN_WORK(member) ((int16_t)offsetof(struct workspace, member))

struct translator {
	struct writer writer;
	const struct image *image;
	const struct settings *settings;
	struct label *clause_end;
};

/*
 * Calls a routine with the workspace. Its other arguments are in R2 and up, and its result in R0.
 */
void call_routine(struct translator *translator, const char *name);
void get_register(struct writer *writer, uint8_t to, uint8_t dif_register);
/* Leaves the value in R0, or goes to clause_end after a fault. */
void translate_expression(struct translator *translator, const struct image_expression *source);

/*
 * witness.c, for a recorded run: after an instruction, whose result stays in R0; and after an
 * action.
 */
void witness_answer(struct translator *translator, const struct image_instruction *instruction);
void witness_addresses(struct translator *translator, const struct image_action *action);

/*
 * Returns run_pass, as kernel/firing.h declares it, for the clauses at these offsets in the image,
 * which ascend. NULL with error set.
 */
const struct routine *translate_clauses(const struct bpf *bpf, struct arena *arena,
					const uint32_t *clauses, size_t count, const char *series,
					struct error *error);

/* Whether it loads an element that driver/runtime/cell.h says must be confirmed. */
static inline bool borrows_cell(const struct image_instruction *instruction)
{
	return instruction->opcode == IMAGE_OP_LOAD_DYNAMIC &&
	       instruction->right == DIFV_SCOPE_GLOBAL && instruction->left != PASS_VALUE;
}

#endif
