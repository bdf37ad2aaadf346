/* Sets up what the kernel must know of tasks for the sake of variables, whatever the probes are. */
#include <unistd.h>

#include "driver/bpf/bpf.h"
#include "driver/core.h"
#include "driver/runtime/procfs.h"
#include "driver/user/user.h"

static size_t list_supervisors(struct bpf *bpf)
{
	const struct user *user = bpf->driver->engine_states[ENGINE_USER];
	size_t count = 0;

	for (size_t i = 0; user && i < user->targets.count && count < SUPERVISORS_MAX; i++) {
		const struct target *target = user->targets.items[i];

		if (target->was_started && !target->has_ended)
			bpf->control->supervisors[count++] =
				(uint32_t)procfs_value(target->pid, target->pid, HOST_PPID, 0);
	}
	return count;
}

/* Code that has needed none of the kernel's types does not ask for a parent. */
static int tell_lineage(struct bpf *bpf, struct error *error)
{
	const struct program_request request = { .what = "the parents of commands",
						 .entry = "learn_tracer",
						 .type = BPF_PROG_TYPE_RAW_TRACEPOINT };

	if (!bpf->types.btf || bpf->control->tracer || list_supervisors(bpf) == 0)
		return 0;

	const int program = program_load(bpf, &request, error);

	if (program < 0)
		return -1;

	const int result =
		program_run(program, 0) ? 0 : error_from_errno(error, "cannot run a BPF program");

	close(program);
	return result;
}

typedef VECTOR(uint64_t) variable_vector;

static bool has_variable(const variable_vector *variables, uint64_t variable)
{
	VECTOR_EACH (listed, variables)
		if (*listed == variable)
			return true;
	return false;
}

/* Adds the first word of the key of each scalar self-> variable that it sets. */
static bool list_stores(struct bpf *bpf, const struct image_expression *expression,
			variable_vector *variables)
{
	if (expression->form != FORM_CODE)
		return true;

	const struct image_instruction *code =
		IMAGE_AT(bpf->image, struct image_instruction, expression->value);
	const uint32_t count = code_length(code);

	for (uint32_t i = 0; i < count; i++) {
		const uint64_t variable = code[i].operand << VARIABLE_SCOPE_BITS |
					  DIFV_SCOPE_THREAD | VARIABLE_IS_SCALAR;

		if (code[i].opcode == IMAGE_OP_STORE_STATIC &&
		    code[i].right == REGION_THREAD_LOCALS && !has_variable(variables, variable) &&
		    !arena_push(&bpf->arena, variables, variable))
			return false;
	}
	return true;
}

/* Probes can fire in a thread even after it has exited, so this runs again when it is freed. */
static int watch_departures(struct bpf *bpf, struct error *error)
{
	variable_vector variables = { 0 };
	bool has_memory = true;

	VECTOR_EACH (clause, &bpf->driver->enablings.clauses) {
		has_memory &= list_stores(bpf, &clause->image->predicate, &variables);
		for (uint32_t i = 0; i < clause->image->action_count; i++)
			has_memory &=
				list_stores(bpf, &clause->image->actions[i].expression, &variables);
	}
	if (!has_memory)
		return error_no_memory(error);
	if (variables.count == 0)
		return 0;

	const struct program_request request = { .what = "self-> variables",
						 .entry = "forget_thread",
						 .table = variables.items,
						 .table_size = variables.count * sizeof(uint64_t) };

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

int watch_tasks(struct bpf *bpf, struct error *error)
{
	if (!bpf->watches_tasks &&
	    (watch_departures(bpf, error) != 0 || watch_switches(bpf, error) != 0))
		return -1;
	bpf->watches_tasks = true;
	return tell_lineage(bpf, error);
}
