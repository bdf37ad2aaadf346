/*
 * Shows a program as illumos's linked statement, enabling and action descriptions, and adds to it.
 */
#include <errno.h>

#include "base/glob.h"
#include "libdtrace/handle.h"
#include "parser/attributes.h"

void describe_pattern(dtrace_probedesc_t *probe, const struct dof_probe_pattern *pattern)
{
	probe->dtpd_id = pattern->id;
	glob_fit(probe->dtpd_provider, sizeof(probe->dtpd_provider), pattern->provider);
	glob_fit(probe->dtpd_mod, sizeof(probe->dtpd_mod), pattern->module);
	glob_fit(probe->dtpd_func, sizeof(probe->dtpd_func), pattern->function);
	glob_fit(probe->dtpd_name, sizeof(probe->dtpd_name), pattern->name);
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
	describe_pattern(&ecb->dted_probe, &enabling->probe);
	return ecb;
}

/* A clause with no actions still counts as one statement. */
static bool link_statements(dtrace_prog_t *program, dtrace_ecbdesc_t *ecb)
{
	struct arena *arena = &program->code->arena;
	dtrace_actdesc_t *first = ecb->dted_action;

	do {
		dtrace_actdesc_t *last = first;

		while (last && last->dtad_next && last->dtad_next->dtad_uarg == first->dtad_uarg)
			last = last->dtad_next;

		const dtrace_stmtdesc_t statement = { .dtsd_ecbdesc = ecb,
						      .dtsd_action = first,
						      .dtsd_action_last = last,
						      .dtsd_strdata = program,
						      .dtsd_descattr = program->info.dpi_descattr,
						      .dtsd_stmtattr = program->info.dpi_stmtattr };

		dtrace_stmtdesc_t *kept = arena_copy(arena, &statement, sizeof(statement));

		if (!kept || !arena_push(arena, &program->statements, kept))
			return false;
		first = last ? last->dtad_next : NULL;
	} while (first);
	return arena_push(arena, &program->clauses, ecb);
}

/* Callers match the descriptions against probes, so those name the target if there is one. */
static int link_program(dtrace_hdl_t *dtp, dtrace_prog_t *program)
{
	if (program->clauses.count > 0)
		return 0;

	struct dof_program *code = program->code;
	struct dof_program *bound = dtp->target ? program_bind(dtp, code) : NULL;
	bool is_linked = bound || !dtp->target;

	for (size_t i = 0; is_linked && i < code->enablings.count; i++) {
		dtrace_ecbdesc_t *ecb = link_enabling(&code->arena, &code->enablings.items[i]);

		is_linked = ecb && link_statements(program, ecb);
		if (is_linked && bound)
			describe_pattern(&ecb->dted_probe, &bound->enablings.items[i].probe);
	}
	dof_program_free(bound);
	if (is_linked)
		return 0;
	program->statements.count = program->clauses.count = 0;
	return handle_fail_code(dtp, EDT_NOMEM);
}

int dtrace_stmt_iter(dtrace_hdl_t *dtp, dtrace_prog_t *pgp, dtrace_stmt_f *func, void *arg)
{
	if (!pgp || !func)
		return handle_fail_code(dtp, EINVAL);
	if (link_program(dtp, pgp) < 0)
		return -1;

	/* func may add statements, and those are not visited. */
	const size_t count = pgp->statements.count;
	int result = 0;

	for (size_t i = 0; i < count && result == 0; i++)
		result = func(dtp, pgp, pgp->statements.items[i], arg);
	return result;
}

/* ---- Statements made by hand ---- */

/* dtsd_strdata names the program that holds a statement. Until then the caller may change it. */
static bool is_draft(const dtrace_stmtdesc_t *stmt)
{
	return stmt && stmt->dtsd_ecbdesc && !stmt->dtsd_strdata;
}

dtrace_stmtdesc_t *dtrace_stmt_create(dtrace_hdl_t *dtp, dtrace_ecbdesc_t *ecb)
{
	if (!ecb) {
		handle_fail_code(dtp, EINVAL);
		return NULL;
	}

	dtrace_stmtdesc_t *stmt = handle_alloc(dtp, sizeof(*stmt));

	if (stmt)
		*stmt = (dtrace_stmtdesc_t){ .dtsd_ecbdesc = ecb,
					     .dtsd_descattr = ATTRIBUTES_HIGHEST,
					     .dtsd_stmtattr = ATTRIBUTES_HIGHEST };
	return stmt;
}

dtrace_actdesc_t *dtrace_stmt_action(dtrace_hdl_t *dtp, dtrace_stmtdesc_t *stmt)
{
	if (!is_draft(stmt)) {
		handle_fail_code(dtp, EINVAL);
		return NULL;
	}

	dtrace_actdesc_t *action = handle_alloc(dtp, sizeof(*action));

	if (!action)
		return NULL;
	action->dtad_refcnt = 1;
	*(stmt->dtsd_action ? &stmt->dtsd_action_last->dtad_next : &stmt->dtsd_action) = action;
	return stmt->dtsd_action_last = action;
}

/*
 * Its memory is the handle's. Emptied, the statement is refused by the functions above and below.
 */
void dtrace_stmt_destroy(dtrace_hdl_t *dtp, dtrace_stmtdesc_t *stmt)
{
	(void)dtp;
	if (is_draft(stmt))
		*stmt = (dtrace_stmtdesc_t){ 0 };
}

static struct dof_action unlink_action(const dtrace_actdesc_t *link)
{
	const bool has_format = DTRACEACT_ISPRINTFLIKE(link->dtad_kind);

	return (struct dof_action){
		.kind = link->dtad_kind,
		.tuple_count = link->dtad_ntuple,
		.statement = 1,
		.argument = has_format ? 0 : link->dtad_arg,
		.format = has_format ? (const char *)(uintptr_t)link->dtad_arg : NULL,
		.code = link->dtad_difo,
	};
}

/* DIF does not say whether a value is signed, so each counts as D's int does. */
static struct dof_statement meaning_of(const struct dof_action *actions, uint32_t count,
				       uint8_t *flags)
{
	struct dof_statement meaning = { .value_flags = flags, .action_count = count };

	for (uint32_t i = 0; i < count; i++) {
		const dtrace_difo_t *code = actions[i].code, *variable = actions[0].code;

		flags[i] = code && code->dtdo_rtype.dtdt_kind == DIF_TYPE_STRING ? DOF_VALUE_STRING
										 : DOF_VALUE_SIGNED;
		if (DTRACEACT_ISAGG(actions[i].kind) && variable && variable->dtdo_intlen > 0) {
			meaning.aggregation = "";
			meaning.aggregation_id = (uint32_t)variable->dtdo_inttab[0];
		}
	}
	return meaning;
}

/* Fills an empty program with one clause, which borrows the statement's code and text. */
static bool draft_program(struct dof_program *draft, const dtrace_stmtdesc_t *stmt)
{
	const dtrace_probedesc_t *probe = &stmt->dtsd_ecbdesc->dted_probe;
	struct arena *arena = &draft->arena;
	VECTOR(struct dof_action) actions = { 0 };

	for (const dtrace_actdesc_t *link = stmt->dtsd_action; link; link = link->dtad_next) {
		if (!arena_push(arena, &actions, unlink_action(link)))
			return false;
	}

	const uint32_t count = (uint32_t)actions.count;
	uint8_t *flags = arena_alloc(arena, count + 1);
	const struct dof_enabling enabling = {
		.probe = { probe->dtpd_id, probe->dtpd_provider, probe->dtpd_mod, probe->dtpd_func,
			   probe->dtpd_name },
		.predicate = stmt->dtsd_ecbdesc->dted_pred.dtpdd_difo,
		.actions = actions.items,
		.action_count = count,
	};

	return flags && arena_push(arena, &draft->enablings, enabling) &&
	       (count == 0 ||
		arena_push(arena, &draft->statements, meaning_of(actions.items, count, flags)));
}

/* Moves the last enabling's actions to the end of an earlier one's, which others may share. */
static bool merge_last_enabling(struct dof_program *code, size_t index)
{
	const struct dof_enabling *last = &code->enablings.items[--code->enablings.count];
	struct dof_enabling *into = &code->enablings.items[index];
	const uint32_t count = into->action_count + last->action_count;
	struct dof_action *actions = arena_array(&code->arena, count + 1, sizeof(*actions));

	if (!actions)
		return false;
	for (uint32_t i = 0; i < count; i++)
		actions[i] = i < into->action_count ? into->actions[i]
						    : last->actions[i - into->action_count];
	into->actions = actions;
	into->action_count = count;
	return true;
}

static bool add_code(dtrace_prog_t *program, const dtrace_stmtdesc_t *stmt)
{
	struct dof_program *code = program->code;
	struct dof_program draft = { 0 };
	const bool is_copied = draft_program(&draft, stmt) &&
			       arena_reserve(&code->arena, &program->clauses, 1) &&
			       arena_reserve(&code->arena, &program->statements, 1) &&
			       dof_program_append(code, &draft);

	arena_free(&draft.arena);
	if (!is_copied)
		return false;
	for (size_t i = 0; i < program->clauses.count; i++) {
		if (program->clauses.items[i] == stmt->dtsd_ecbdesc)
			return merge_last_enabling(code, i);
	}
	program->clauses.items[program->clauses.count++] = stmt->dtsd_ecbdesc;
	return true;
}

int dtrace_stmt_add(dtrace_hdl_t *dtp, dtrace_prog_t *pgp, dtrace_stmtdesc_t *stmt)
{
	if (!pgp || !is_draft(stmt))
		return handle_fail_code(dtp, EINVAL);
	if (link_program(dtp, pgp) < 0)
		return -1;
	if (!add_code(pgp, stmt))
		return handle_fail_code(dtp, EDT_NOMEM);

	dtrace_actdesc_t **end = &stmt->dtsd_ecbdesc->dted_action;

	while (*end)
		end = &(*end)->dtad_next;
	*end = stmt->dtsd_action;
	stmt->dtsd_strdata = pgp;
	pgp->statements.items[pgp->statements.count++] = stmt;
	program_summarise(pgp, attributes_min(pgp->info.dpi_descattr, stmt->dtsd_descattr),
			  attributes_min(pgp->info.dpi_stmtattr, stmt->dtsd_stmtattr));
	return 0;
}
