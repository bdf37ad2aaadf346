/* Sets up what the kernel must know of tasks for the sake of variables, whatever the probes are. */
#include <unistd.h>

#include "driver/bpf/bpf.h"
#include "driver/core.h"
#include "driver/runtime/procfs.h"
#include "driver/user/user.h"

static void list_supervisors(struct bpf *bpf)
{
	const struct user *user = bpf->driver->engine_states[ENGINE_USER];
	size_t count = 0;

	for (size_t i = 0; user && i < user->targets.count && count < SUPERVISORS_MAX; i++) {
		const struct target *target = user->targets.items[i];

		if (target->was_started && !target->has_ended)
			bpf->control->supervisors[count++] =
				(uint32_t)procfs_value(target->pid, target->pid, HOST_PPID, 0);
	}
}

/* Code that has needed none of the kernel's types asks for neither a parent nor a path. */
static int learn_tracer(struct bpf *bpf, struct error *error)
{
	const struct program_request request = { .what = "parents and paths",
						 .entry = "learn_tracer",
						 .type = BPF_PROG_TYPE_RAW_TRACEPOINT };

	if (!bpf->types.btf || bpf->control->tracer)
		return 0;
	list_supervisors(bpf);

	const int program = program_load(bpf, &request, error);

	if (program < 0)
		return -1;

	const int result =
		program_run(program, 0) ? 0 : error_from_errno(error, "cannot run a BPF program");

	close(program);
	return result;
}

/* The self-> variables that clauses set. */
struct thread_variables {
	VECTOR(uint64_t) scalars; /* the first word of each one's key */
	bool has_arrays;
};

static bool has_variable(const struct thread_variables *variables, uint64_t variable)
{
	VECTOR_EACH (listed, &variables->scalars)
		if (*listed == variable)
			return true;
	return false;
}

static bool list_stores(struct bpf *bpf, const struct image_expression *expression,
			struct thread_variables *variables)
{
	if (expression->form != FORM_CODE)
		return true;

	const struct image_instruction *code =
		IMAGE_AT(bpf->image, struct image_instruction, expression->value);
	const uint32_t count = code_length(code);

	for (uint32_t i = 0; i < count; i++) {
		const uint64_t variable = code[i].operand << VARIABLE_SCOPE_BITS |
					  DIFV_SCOPE_THREAD | VARIABLE_IS_SCALAR;

		variables->has_arrays |= code[i].opcode == IMAGE_OP_STORE_DYNAMIC &&
					 code[i].right == DIFV_SCOPE_THREAD;
		if (code[i].opcode == IMAGE_OP_STORE_STATIC &&
		    code[i].right == REGION_THREAD_LOCALS && !has_variable(variables, variable) &&
		    !arena_push(&bpf->arena, &variables->scalars, variable))
			return false;
	}
	return true;
}

/* Probes can fire in a thread even after it has exited, so this runs again when it is freed. */
static int watch_departures(struct bpf *bpf, struct error *error)
{
	struct thread_variables variables = { .has_arrays = false };
	bool has_memory = true;

	VECTOR_EACH (clause, &bpf->driver->enablings.clauses) {
		has_memory &= list_stores(bpf, &clause->image->predicate, &variables);
		for (uint32_t i = 0; i < clause->image->action_count; i++)
			has_memory &=
				list_stores(bpf, &clause->image->actions[i].expression, &variables);
	}
	if (!has_memory)
		return error_no_memory(error);
	if (variables.scalars.count == 0 && !variables.has_arrays)
		return 0;

	const struct program_request request = { .what = "self-> variables",
						 .entry = "forget_thread",
						 .table = variables.scalars.items,
						 .table_size = variables.scalars.count *
							       sizeof(uint64_t) };

	return attach_tracepoint(bpf, "sched_process_exit", request, error) == 0
		       ? attach_tracepoint(bpf, "sched_process_free", request, error)
		       : -1;
}

static int watch_switches(struct bpf *bpf, struct error *error)
{
	const struct program_request request = { .what = "vtimestamp", .entry = "follow_switch" };

	return bpf->needs_thread_clocks ? attach_tracepoint(bpf, "sched_switch", request, error)
					: 0;
}

/* A probe that appears later may be the first to need this. */
static int watch_errors(struct bpf *bpf, struct error *error)
{
	const struct program_request births = { .what = "errno", .entry = "clear_errno" };
	const struct program_request returns = { .what = "errno", .entry = "note_errno" };

	if (bpf->maps[MAP_ERRORS] < 0 || bpf->watches_errors)
		return 0;
	bpf->watches_errors = true;
	return attach_tracepoint(bpf, "task_newtask", births, error) == 0
		       ? attach_tracepoint(bpf, "sys_exit", returns, error)
		       : -1;
}

int watch_tasks(struct bpf *bpf, struct error *error)
{
	if (!bpf->watches_tasks &&
	    (watch_departures(bpf, error) != 0 || watch_switches(bpf, error) != 0))
		return -1;
	bpf->watches_tasks = true;
	return watch_errors(bpf, error) == 0 ? learn_tracer(bpf, error) : -1;
}
