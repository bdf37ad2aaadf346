/* The code generator: from one checked expression to one DIF object. */
#ifndef DIF_CODEGEN_CODEGEN_H
#define DIF_CODEGEN_CODEGEN_H

#include "dif/codegen/assembler.h"
#include "parser/checked.h"

struct dif_machine {
	uint32_t registers; /* %r0 included */
	uint32_t tuple_registers;
};

/* The object lies in arena, and its result has the expression's type. NULL sets *failure. */
dtrace_difo_t *dif_generate(struct arena *arena, const struct dif_machine *machine,
			    const struct expr *expr, enum assembly_failure *failure);

/* How DIF describes a type. */
dtrace_diftype_t dif_type_of(const struct type *type);

#endif
