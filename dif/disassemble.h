/* Lists a DIF object as dtrace -S shows it. */
#ifndef DIF_DISASSEMBLE_H
#define DIF_DISASSEMBLE_H

#include <sys/dtrace.h>

#include "base/buffer.h"
#include "base/table.h"

/* Appends the instructions, variables and relocations. The object need not pass dif_verify. */
void dif_disassemble(struct buffer *out, const dtrace_difo_t *object);

/* For those who lay out a listing themselves. */
struct dif_listing {
	struct buffer *out;
	const dtrace_difo_t *object;
	struct table variables;	  /* from dif_index_variables */
	bool shared_numbers_only; /* give no name to a number on which the DTraces differ */
};

/* Neither ends the line. */
void dif_put_instruction(const struct dif_listing *listing, dif_instr_t instruction);
void dif_put_type(struct buffer *out, const dtrace_diftype_t *type);

#endif
