/* Links routines into one program: what its entry reaches, and no more. */
#ifndef DRIVER_BPF_LINK_H
#define DRIVER_BPF_LINK_H

#include "base/buffer.h"
#include "driver/bpf/bpf.h"

/* A name that stands for another routine in this program. */
struct alias {
	const char *name;
	const char *target;
};

struct placement {
	const struct routine *routine;
	uint32_t start;
};

struct linker {
	struct bpf *bpf;
	struct arena *arena;
	const struct settings *settings;
	const struct routine *pass; /* run_pass */
	const struct alias *aliases;
	size_t alias_count;
	struct error *error;

	VECTOR(struct bpf_insn) code;
	VECTOR(struct placement) placements;
	struct buffer constants;	 /* starts with the provider's table */
	VECTOR(uint32_t) constant_users; /* instructions that wait for that map's descriptor */
};

static inline bool is_call_of(const struct bpf_insn *instruction, int32_t helper)
{
	return instruction->code == (BPF_JMP | BPF_CALL) && instruction->src_reg == 0 &&
	       instruction->imm == helper;
}

int link_program(struct linker *linker, const char *entry);
/* Describes the routines for the verifier. Returns the descriptor of that BTF. */
int link_describe(const struct linker *linker, struct bpf_func_info *functions);

#endif
