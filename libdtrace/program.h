/* Compiled programs, and the numbering of statements that leads from a record back to one. */
#ifndef LIBDTRACE_PROGRAM_H
#define LIBDTRACE_PROGRAM_H

#include <dtrace.h>

#include "base/vector.h"
#include "dof/program.h"

struct dtrace_prog {
	struct dof_program *code;
	dtrace_proginfo_t info;
	bool is_loaded; /* from an image, so no compiler has matched its probes here */
	/* What dtrace_stmt_iter() shows, made on first use. There is a clause for each enabling. */
	VECTOR(dtrace_stmtdesc_t *) statements;
	VECTOR(dtrace_ecbdesc_t *) clauses;
};

struct enabled_statement {
	const struct dof_statement *meaning;
	const struct dof_program *program; /* holds the types that meaning refers to */
};

struct programs {
	VECTOR(dtrace_prog_t *) all;
	VECTOR(struct enabled_statement) enabled; /* a record's dtrd_uarg is 1 + an index here */
	uint64_t error_statement; /* the dtrd_uarg of the clause that reports faults, or 0 */
};

/* The values that the fault-reporting clause records: arg1 to arg5 of the ERROR probe. */
enum fault_field {
	FAULT_EPID,
	FAULT_ACTION,
	FAULT_OFFSET,
	FAULT_KIND,
	FAULT_ADDRESS,
	FAULT_FIELDS
};

/*
 * Wraps a compiled program, of which it takes ownership even when it fails. Only the attributes in
 * info are read.
 */
dtrace_prog_t *program_adopt(dtrace_hdl_t *dtp, struct dof_program *code,
			     const dtrace_proginfo_t *info);
/* Fills in what dtrace_program_info() gives. */
void program_summarise(dtrace_prog_t *program, dtrace_attribute_t of_descriptions,
		       dtrace_attribute_t of_statements);
/* A copy with $target replaced, for the caller to free. NULL on failure. */
struct dof_program *program_bind(dtrace_hdl_t *dtp, const struct dof_program *code);
int program_fail_without_target(dtrace_hdl_t *dtp);
/* The last two things that the driver is given before tracing starts. */
int program_enable_fault_clause(dtrace_hdl_t *dtp);
int program_enable_options(dtrace_hdl_t *dtp);
void programs_free(struct programs *programs);

/* The statement that a record came from, or NULL. */
const struct enabled_statement *statement_of(const dtrace_hdl_t *dtp,
					     const dtrace_recdesc_t *record);
/* The enum dof_value_flag bits of that statement's action number position. */
uint8_t statement_value_flags(const dtrace_hdl_t *dtp, const dtrace_recdesc_t *record,
			      size_t position);

/* Fields that are too long are cut. */
void describe_pattern(dtrace_probedesc_t *probe, const struct dof_probe_pattern *pattern);

#endif
