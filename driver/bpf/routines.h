/* Routines of BPF code, before they are linked: those of kernel/, and those that are generated. */
#ifndef DRIVER_BPF_ROUTINES_H
#define DRIVER_BPF_ROUTINES_H

#include <linux/bpf.h>

#include "base/error.h"
#include "base/table.h"
#include "base/vector.h"

/* What an instruction refers to: one of a name, a routine and constant data. */
struct reference {
	uint32_t at;
	const char *name;
	const struct routine *routine;
	const void *data;
	uint32_t data_size;
};

struct routine {
	const char *name;
	VECTOR(struct bpf_insn) code;
	VECTOR(struct reference) references;
	/* The verifier looks at it once, alone. It may take only a workspace and then numbers. */
	bool is_global;
	bool takes_workspace;
	uint32_t parameter_count;
};

/* Fills an empty table from names to the routines of kernel/. All memory is in the arena. */
int routines_read(struct table *routines, struct arena *arena, struct error *error);

#endif
