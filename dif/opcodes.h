/* The DIF instruction set, as one table for the assembler, the disassembler and the verifier. */
#ifndef DIF_OPCODES_H
#define DIF_OPCODES_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/dtrace.h>

/* What an operand means. */
enum dif_role {
	DIF_ROLE_END,	      /* follows the last operand */
	DIF_ROLE_SOURCE,      /* a register that is read */
	DIF_ROLE_DESTINATION, /* a register that is written */
	DIF_ROLE_IGNORED,     /* a register that other compilers name, but that has no effect */
	DIF_ROLE_LOAD_FROM,   /* a register that holds an address to read */
	DIF_ROLE_STORE_TO,    /* a register that holds an address to write */
	DIF_ROLE_LABEL,	      /* an index into the instructions */
	DIF_ROLE_INTEGER,     /* an index into the integer table */
	DIF_ROLE_STRING,      /* an offset into the string table */
	DIF_ROLE_VARIABLE,    /* a variable's id */
	DIF_ROLE_SUBROUTINE,  /* DIF_SUBR_* */
	DIF_ROLE_TYPE,	      /* DIF_TYPE_* */
	DIF_ROLE_TRANSLATOR,  /* an index into the table of dynamic translators */
};

struct dif_operand {
	uint8_t role;  /* enum dif_role */
	uint8_t shift; /* where its lowest bit is */
	uint8_t bits;
};

#define DIF_OPERANDS_MAX 3

struct dif_opcode {
	const char *name;
	/* In the order of a listing. Bits that none of them covers must be zero. */
	struct dif_operand operands[DIF_OPERANDS_MAX + 1];
	/* Of the variable, where there is one */
	uint8_t scope;	/* DIFV_SCOPE_* */
	uint8_t kind;	/* DIFV_KIND_* */
	uint8_t access; /* DIFV_F_REF or DIFV_F_MOD */
};

/* NULL when no instruction has that number. */
const struct dif_opcode *dif_opcode(unsigned int number);

static inline uint32_t dif_operand_mask(const struct dif_operand *operand)
{
	return ((UINT32_C(1) << operand->bits) - 1) << operand->shift;
}

static inline uint32_t dif_operand_value(const struct dif_operand *operand, dif_instr_t instruction)
{
	return (instruction & dif_operand_mask(operand)) >> operand->shift;
}

/* The D name of a subroutine, or NULL when there is none with that number. */
const char *dif_subroutine_name(unsigned int subroutine);
/* The name in D of a built-in variable, other than argN and the probe's fields; or NULL. */
const char *dif_builtin_name(unsigned int variable);

/* Whether an instruction, with its subroutine or variable, means the same in every DTrace. */
bool dif_is_shared(dif_instr_t instruction);

/* Whether an instruction changes the traced process. */
bool dif_is_destructive(dif_instr_t instruction);

#endif
