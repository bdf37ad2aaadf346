/* Adds checked clauses to a program: DIF for each expression, and what the consumer must know. */
#include <string.h>

#include "dif/disassemble.h"
#include "dif/verify.h"
#include "libdtrace/compile/compiler.h"

struct emitter {
	struct compiler *compiler;
	struct dof_program *program;
};

static int no_memory(const struct emitter *emitter)
{
	return handle_fail_code(emitter->compiler->dtp, EDT_NOMEM);
}

static int reject_at(const struct emitter *emitter, struct position position, int code,
		     enum tag tag, const char *message)
{
	parser_reject(emitter->compiler->parser, position, tag, message);
	return fail_from_parser(emitter->compiler, code);
}

static int report_failure(const struct emitter *emitter, const struct expr *expr,
			  enum assembly_failure failure)
{
	static const struct {
		int code;
		enum tag tag;
		const char *message;
	} reports[] = {
		[ASSEMBLY_NO_REGISTER] = { EDT_COMPILER, D_NOREG,
					   "Insufficient registers to generate code" },
		[ASSEMBLY_NO_TUPLE_REGISTER] = { EDT_NOTUPREG, D_NOREG,
						 "Insufficient tuple registers to generate code" },
		[ASSEMBLY_TOO_LARGE] = { EDT_DIFSIZE, D_UNKNOWN,
					 "expression exceeds the limit of 65536 DIF instructions "
					 "or bytes of strings" },
	};

	if (failure == ASSEMBLY_NO_MEMORY)
		return no_memory(emitter);
	return reject_at(emitter, expr->position, reports[failure].code, reports[failure].tag,
			 reports[failure].message);
}

/* The driver fills in the symbols that the kernel has. Only a flag lets any other stay. */
static int check_relocations(const struct emitter *emitter, const struct expr *expr,
			     const dtrace_difo_t *object, bool of_user)
{
	const dof_relodesc_t *table = of_user ? object->dtdo_ureltab : object->dtdo_kreltab;
	const uint32_t count = of_user ? object->dtdo_urelen : object->dtdo_krelen;
	struct error error;

	if (compiler_flags(emitter->compiler) & (of_user ? DTRACE_C_UNODEF : DTRACE_C_KNODEF))
		return 0;
	for (uint32_t i = 0; i < count; i++) {
		const char *name = object->dtdo_strtab + table[i].dofr_name;

		/* No symbol starts so: it is a macro that the loader fills in. */
		if (name[0] == '$')
			continue;
		const int is_known = of_user ? 0 : has_kernel_symbol(emitter->compiler, name);

		if (is_known < 0)
			return no_memory(emitter);
		if (is_known)
			continue;
		error_set(&error, EDT_COMPILER, "relocation remains against %s symbol %s%s",
			  of_user ? "user" : "kernel", of_user ? "``" : "`", name);
		return reject_at(emitter, expr->position, error.code, D_ASRELO, error.message);
	}
	return 0;
}

static int check_sizes(const struct emitter *emitter, const struct expr *expr,
		       const dtrace_difo_t *object)
{
	uint64_t largest = object->dtdo_rtype.dtdt_size;

	for (uint32_t i = 0; i < object->dtdo_varlen; i++)
		largest = max_u64(largest, object->dtdo_vartab[i].dtdv_type.dtdt_size);
	if (largest <= DIF_VALUE_SIZE_MAX)
		return 0;
	return reject_at(emitter, expr->position, EDT_DIFSIZE, D_UNKNOWN,
			 "a variable or a recorded value exceeds the limit of 16 MiB");
}

static int list_object(const struct emitter *emitter, const dtrace_difo_t *object)
{
	struct buffer listing = { 0 };
	struct kernel_lookup *tries = &emitter->compiler->kernel;

	/* An earlier try at this source may have listed it. */
	if (!(compiler_flags(emitter->compiler) & DTRACE_C_DIFV) ||
	    ++tries->objects_made <= tries->objects_listed)
		return 0;
	tries->objects_listed++;
	dif_disassemble(&listing, object);
	fputs(buffer_text(&listing), stderr);

	const bool failed = listing.failed;

	buffer_free(&listing);
	return failed ? no_memory(emitter) : 0;
}

static void shape_result(dtrace_diftype_t *result, const struct action *action)
{
	static const struct type integer = { .kind = TYPE_INTEGER };

	if (action->shape == RECORD_VALUE)
		return;
	*result = dif_type_of(&integer);
	result->dtdt_size = action->size;
	result->dtdt_flags = action->shape == RECORD_MEMORY ? DIF_TF_BYREF : 0;
}

static int emit_code(const struct emitter *emitter, const struct action *action,
		     const dtrace_difo_t **code)
{
	enum assembly_failure failure;

	if (!action->value)
		return 0;

	dtrace_difo_t *object = dif_generate(&emitter->program->arena, &emitter->compiler->machine,
					     action->value, &failure);

	if (!object)
		return report_failure(emitter, action->value, failure);
	shape_result(&object->dtdo_rtype, action);
	*code = object;
	if (check_sizes(emitter, action->value, object) < 0 ||
	    check_relocations(emitter, action->value, object, false) < 0 ||
	    check_relocations(emitter, action->value, object, true) < 0)
		return -1;
	return list_object(emitter, object);
}

/* Whether the value can only be one that the script or its arguments spelt out. */
static bool is_literal(const struct expr *expr)
{
	while (expr->kind == EXPR_CHOICE && is_literal(expr->right))
		expr = expr->otherwise;
	return expr->kind == EXPR_STRING ||
	       (expr->kind == EXPR_CONSTANT && type_is_integer(expr->type));
}

static uint8_t value_flags(const struct action *action)
{
	const struct expr *value = action->value;

	if (!value || action->shape == RECORD_MEMORY)
		return 0;
	return (type_is_signed(value->type) ? DOF_VALUE_SIGNED : 0) |
	       (type_is_text(value->type) && type_is_by_reference(value->type) ? DOF_VALUE_STRING
									       : 0) |
	       (is_literal(value) ? DOF_VALUE_LITERAL : 0);
}

static int emit_action(const struct emitter *emitter, const struct action *action,
		       struct dof_action *out)
{
	static const uint64_t jobs[] = {
		[JOB_CLEAR] = DOF_LIBACT_CLEAR,
		[JOB_NORMALIZE] = DOF_LIBACT_NORMALIZE,
		[JOB_DENORMALIZE] = DOF_LIBACT_DENORMALIZE,
		[JOB_TRUNC] = DOF_LIBACT_TRUNC,
		[JOB_FTRUNCATE] = DOF_LIBACT_FTRUNCATE,
		[JOB_SETOPT] = DOF_LIBACT_SETOPT,
	};

	*out = (struct dof_action){
		.kind = action->kind,
		.tuple_count = action->tuple_count,
		.statement = (uint32_t)emitter->program->statements.count + 1,
		.argument = action->kind == DTRACEACT_LIBACT ? jobs[action->argument]
							     : action->argument,
		.format = action->format ? arena_strdup(&emitter->program->arena, action->format)
					 : NULL,
	};
	if (action->format && !out->format)
		return no_memory(emitter);
	return emit_code(emitter, action, &out->code);
}

static int emit_statement(const struct emitter *emitter, const struct statement *statement,
			  struct dof_action *actions)
{
	struct dof_program *program = emitter->program;
	const struct variable *aggregation = statement->aggregation;
	uint8_t *flags = arena_alloc(&program->arena, statement->actions.count);
	const struct dof_statement described = {
		.aggregation =
			aggregation ? arena_strdup(&program->arena, aggregation->name) : NULL,
		.aggregation_id = aggregation ? aggregation->id : 0,
		.printed_type =
			statement->printed ? add_printed_type(program, statement->printed) : 0,
		.value_flags = flags,
		.action_count = (uint32_t)statement->actions.count,
	};

	if (!flags || (aggregation && !described.aggregation) ||
	    (statement->printed && !described.printed_type))
		return no_memory(emitter);
	for (size_t i = 0; i < statement->actions.count; i++) {
		flags[i] = value_flags(&statement->actions.items[i]);
		if (emit_action(emitter, &statement->actions.items[i], &actions[i]) < 0)
			return -1;
	}
	return arena_push(&program->arena, &program->statements, described) ? 0
									    : no_memory(emitter);
}

static int emit_part(const struct emitter *emitter, const struct clause_part *part,
		     struct dof_enabling enabling)
{
	struct dof_program *program = emitter->program;

	VECTOR_EACH (statement, &part->statements)
		enabling.action_count += (uint32_t)statement->actions.count;

	struct dof_action *actions =
		arena_array(&program->arena, enabling.action_count, sizeof(*actions));

	enabling.actions = actions;
	if (!actions)
		return no_memory(emitter);
	if (emit_code(emitter, &(struct action){ .value = part->predicate }, &enabling.predicate) <
	    0)
		return -1;
	VECTOR_EACH (statement, &part->statements) {
		if (emit_statement(emitter, statement, actions) < 0)
			return -1;
		actions += statement->actions.count;
	}
	return arena_push(&program->arena, &program->enablings, enabling) ? 0 : no_memory(emitter);
}

int emit_clause(struct compiler *compiler, struct dof_program *program,
		const struct checked_clause *clause)
{
	const struct emitter emitter = { compiler, program };
	const struct dof_probe_pattern probe = {
		/* A probe's number holds only on this run, so an image names it. */
		.id = DTRACE_IDNONE,
		.provider = arena_strdup(&program->arena, clause->probe.provider),
		.module = arena_strdup(&program->arena, clause->probe.module),
		.function = arena_strdup(&program->arena, clause->probe.function),
		.name = arena_strdup(&program->arena, clause->probe.name),
	};

	if (!probe.provider || !probe.module || !probe.function || !probe.name)
		return no_memory(&emitter);
	VECTOR_EACH (part, &clause->parts) {
		if (emit_part(&emitter, part,
			      (struct dof_enabling){ .probe = probe,
						     .line = clause->position.line }) < 0)
			return -1;
	}
	return 0;
}
