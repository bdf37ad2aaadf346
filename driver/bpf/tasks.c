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

int watch_tasks(struct bpf *bpf, struct error *error)
{
	return tell_lineage(bpf, error);
}
