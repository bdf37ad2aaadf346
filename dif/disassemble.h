/* Lists a DIF object as dtrace -S shows it. */
#ifndef DIF_DISASSEMBLE_H
#define DIF_DISASSEMBLE_H

#include <sys/dtrace.h>

#include "base/buffer.h"

/* Appends the instructions, variables and relocations. The object need not pass dif_verify. */
void dif_disassemble(struct buffer *out, const dtrace_difo_t *object);

#endif
