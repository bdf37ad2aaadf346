/* Shows a program as illumos's linked statement, enabling and action descriptions. */
#include <errno.h>

#include "libdtrace/handle.h"

static void describe_probe(dtrace_probedesc_t *probe, const struct dof_probe_pattern *pattern)
{
	probe->dtpd_id = pattern->id;
	snprintf(probe->dtpd_provider, sizeof(probe->dtpd_provider), "%s", pattern->provider);
	snprintf(probe->dtpd_mod, sizeof(probe->dtpd_mod), "%s", pattern->module);
	snprintf(probe->dtpd_func, sizeof(probe->dtpd_func), "%s", pattern->function);
	snprintf(probe->dtpd_name, sizeof(probe->dtpd_name), "%s", pattern->name);
}

static dtrace_ecbdesc_t *link_enabling(struct arena *arena, const struct dof_enabling *enabling)
{
	dtrace_ecbdesc_t *ecb = ARENA_NEW(arena, dtrace_ecbdesc_t);
	dtrace_actdesc_t *links = arena_array(arena, enabling->action_count + 1, sizeof(*links));

	if (!ecb || !links)
		return NULL;
	for (uint32_t i = 0; i < enabling->action_count; i++) {
		const struct dof_action *action = &enabling->actions[i];

		links[i] = (dtrace_actdesc_t){
			.dtad_difo = (dtrace_difo_t *)action->code,
			.dtad_next = i + 1 < enabling->action_count ? &links[i + 1] : NULL,
			.dtad_kind = action->kind,
			.dtad_ntuple = action->tuple_count,
			.dtad_arg = action->format ? (uintptr_t)action->format : action->argument,
			.dtad_uarg = action->statement,
			.dtad_refcnt = 1,
		};
	}
	ecb->dted_action = enabling->action_count ? links : NULL;
	ecb->dted_pred.dtpdd_difo = (dtrace_difo_t *)enabling->predicate;
	ecb->dted_refcnt = 1;
	describe_probe(&ecb->dted_probe, &enabling->probe);
	return ecb;
}

/* A clause with no actions still counts as one statement. */
static bool link_statements(dtrace_prog_t *program, dtrace_ecbdesc_t *ecb)
{
	dtrace_actdesc_t *first = ecb->dted_action;

	do {
		dtrace_actdesc_t *last = first;

		while (last && last->dtad_next && last->dtad_next->dtad_uarg == first->dtad_uarg)
			last = last->dtad_next;

		const dtrace_stmtdesc_t statement = { .dtsd_ecbdesc = ecb,
						      .dtsd_action = first,
						      .dtsd_action_last = last,
						      .dtsd_descattr = program->info.dpi_descattr,
						      .dtsd_stmtattr = program->info.dpi_stmtattr };

		if (!arena_push(&program->code->arena, &program->linked, statement))
			return false;
		first = last ? last->dtad_next : NULL;
	} while (first);
	return true;
}

/* Callers match the descriptions against probes, so those name the target if there is one. */
static int link_program(dtrace_hdl_t *dtp, dtrace_prog_t *program)
{
	struct dof_program *code = program->code;
	struct dof_program *bound = dtp->target ? program_bind(dtp, code) : NULL;
	bool is_linked = bound || !dtp->target;

	for (size_t i = 0; is_linked && i < code->enablings.count; i++) {
		dtrace_ecbdesc_t *ecb = link_enabling(&code->arena, &code->enablings.items[i]);

		is_linked = ecb && link_statements(program, ecb);
		if (is_linked && bound)
			describe_probe(&ecb->dted_probe, &bound->enablings.items[i].probe);
	}
	dof_program_free(bound);
	if (is_linked)
		return 0;
	program->linked.count = 0;
	return handle_fail_code(dtp, EDT_NOMEM);
}

int dtrace_stmt_iter(dtrace_hdl_t *dtp, dtrace_prog_t *pgp, dtrace_stmt_f *func, void *arg)
{
	if (!pgp || !func)
		return handle_fail_code(dtp, EINVAL);
	if (pgp->linked.count == 0 && link_program(dtp, pgp) < 0)
		return -1;
	VECTOR_EACH (statement, &pgp->linked) {
		const int result = func(dtp, pgp, statement, arg);

		if (result != 0)
			return result;
	}
	return 0;
}
