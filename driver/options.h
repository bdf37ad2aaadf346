/* The options that have a number in DOF: their defaults and limits. */
#ifndef DRIVER_OPTIONS_H
#define DRIVER_OPTIONS_H

#include "base/error.h"
#include "dof/program.h"

struct options {
	dtrace_optval_t values[DTRACEOPT_MAX];
};

/* What the enabled clauses use, beside the principal buffer. */
struct demands {
	bool aggregates;
	bool speculates;
	bool is_destructive;
};

/* Keeps offsets into a buffer within 32 bits. */
#define BUFFER_SIZE_MAX (UINT64_C(1) << 30)

/* What the engine has to offer. */
struct capacity {
	uint32_t cpu_count;
	uint64_t buffer_size;
};

void options_init(struct options *options);
/* Takes all of a program's options, or none. */
int options_take(struct options *options, const struct dof_program *program, struct error *error);
/* At GO: brings each option to the value that will be used, or refuses it. */
int options_settle(struct options *options, struct demands demands, struct capacity capacity,
		   struct error *error);
/* DTRACEIOC_DOFGET */
int options_export(const struct options *options, dof_hdr_t *header, struct error *error);

#endif
