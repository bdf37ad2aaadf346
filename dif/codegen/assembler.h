/*
 * Builds one DIF object: instructions, registers, labels and tables. It remembers its first
 * failure and ignores everything after it, so callers check once, in assembler_finish.
 */
#ifndef DIF_CODEGEN_ASSEMBLER_H
#define DIF_CODEGEN_ASSEMBLER_H

#include <sys/dtrace.h>

#include "base/arena.h"
#include "base/table.h"
#include "base/vector.h"

/* One expression may compile to this many instructions. */
enum { DIF_INSTRUCTIONS_MAX = 1 << 16 };

enum assembly_failure {
	ASSEMBLY_OK,
	ASSEMBLY_NO_MEMORY,
	ASSEMBLY_NO_REGISTER,
	ASSEMBLY_NO_TUPLE_REGISTER,
	ASSEMBLY_TOO_LARGE,
};

/* A place further on. A zeroed label is ready to be branched to. */
struct label {
	uint32_t newest_branch; /* 1 + its index; each branch's target field holds the one before */
};

struct assembler {
	struct arena arena;
	uint32_t register_count;
	bool in_use[DIF_REGISTER_MAX + 1];
	VECTOR(dif_instr_t) text;
	VECTOR(uint64_t) integers;
	VECTOR(char) strings;
	VECTOR(dtrace_difv_t) variables;
	VECTOR(dof_relodesc_t) kernel_relocations;
	VECTOR(dof_relodesc_t) user_relocations;
	struct table known; /* integers, strings and variables, to their places in those tables */
	enum assembly_failure failure;
};

void assembler_start(struct assembler *assembler, uint32_t register_count);
void assembler_fail(struct assembler *assembler, enum assembly_failure failure);
/* Copies the object into arena, and frees the rest. NULL after a failure. */
dtrace_difo_t *assembler_finish(struct assembler *assembler, struct arena *arena);

uint8_t take_register(struct assembler *assembler);
void release_register(struct assembler *assembler, uint8_t number);

void emit(struct assembler *assembler, dif_instr_t instruction);
/* Most instructions: destination = first op second. Unused registers are 0. */
void emit_registers(struct assembler *assembler, uint8_t opcode, uint8_t first, uint8_t second,
		    uint8_t destination);
void emit_integer(struct assembler *assembler, uint64_t value, uint8_t destination);
void emit_string(struct assembler *assembler, const char *text, uint8_t destination);
/* An integer that the loader fills in with the symbol's value. */
void emit_relocated(struct assembler *assembler, const char *symbol, bool is_user,
		    uint8_t destination);
void emit_branch(struct assembler *assembler, uint8_t opcode, struct label *label);
void place_label(struct assembler *assembler, const struct label *label);

/* Enters a variable in the object's table, or adds to the flags that it has there. */
void note_variable(struct assembler *assembler, const char *name, dtrace_difv_t variable);

#endif
