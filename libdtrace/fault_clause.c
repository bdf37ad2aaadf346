/* The ERROR clause that the library adds to a run, so that it hears of faults. */
#include "libdtrace/handle.h"
#include "libdtrace/program.h"

static bool add_fault_clause(struct dof_program *code)
{
	static const uint8_t value_flags[FAULT_FIELDS];
	struct fault_clause {
		dif_instr_t text[FAULT_FIELDS][2];
		dtrace_difo_t objects[FAULT_FIELDS];
		struct dof_action actions[FAULT_FIELDS];
	} *clause = ARENA_NEW(&code->arena, struct fault_clause);

	if (!clause)
		return false;
	for (int i = 0; i < FAULT_FIELDS; i++) {
		clause->text[i][0] = DIF_INSTR_LDV(DIF_OP_LDGS, DIF_VAR_ARG1 + i, 1);
		clause->text[i][1] = DIF_INSTR_FMT(DIF_OP_RET, 0, 0, 1);
		clause->objects[i] = (dtrace_difo_t){ .dtdo_buf = clause->text[i],
						      .dtdo_len = COUNT_OF(clause->text[i]),
						      .dtdo_rtype.dtdt_size = sizeof(uint64_t) };
		clause->actions[i] = (struct dof_action){ .kind = DTRACEACT_DIFEXPR,
							  .statement = 1,
							  .code = &clause->objects[i] };
	}

	const struct dof_statement statement = { .value_flags = value_flags,
						 .action_count = FAULT_FIELDS };
	const struct dof_enabling enabling = { .probe = { DTRACE_IDNONE, "dtrace", "", "",
							  "ERROR" },
					       .actions = clause->actions,
					       .action_count = FAULT_FIELDS };

	return arena_push(&code->arena, &code->statements, statement) &&
	       arena_push(&code->arena, &code->enablings, enabling);
}

/* Built by hand, so that no compile-time option or declaration of the user's can affect it. */
static dtrace_prog_t *fault_program(dtrace_hdl_t *dtp)
{
	struct dof_program *code = dof_program_new();

	if (code && add_fault_clause(code))
		return program_adopt(dtp, code, &(dtrace_proginfo_t){ 0 });
	dof_program_free(code);
	handle_fail_code(dtp, EDT_NOMEM);
	return NULL;
}

void *dtrace_geterr_dof(dtrace_hdl_t *dtp)
{
	dtrace_prog_t *program = fault_program(dtp);

	return program ? dtrace_dof_create(dtp, program, 0) : NULL;
}

int program_enable_fault_clause(dtrace_hdl_t *dtp)
{
	if (dtp->programs.error_statement)
		return 0;

	dtrace_prog_t *program = fault_program(dtp);

	if (!program || dtrace_program_exec(dtp, program, NULL) < 0)
		return -1;
	dtp->programs.error_statement = dtp->programs.enabled.count;
	return 0;
}
