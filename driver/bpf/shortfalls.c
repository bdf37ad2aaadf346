/* The lines of a run's account for what only the kernel knows to have been missed. */
#include <bpf/bpf.h>
#include <inttypes.h>
#include <string.h>

#include "driver/bpf/bpf.h"
#include "driver/core.h"

static const char *const lines[SHORTFALL_KINDS] = {
	[SHORTFALL_32_BIT_CALL] = "32-bit system calls fired no probes: trace a 64-bit build",
	[SHORTFALL_DENIED_CALL] = "system calls that a seccomp filter denied fired no entry probe, "
				  "since the filter runs first: use -x engine=user",
	[SHORTFALL_32_BIT_STACK] =
		"stacks have one frame, because its code is 32-bit: trace a 64-bit build",
	[SHORTFALL_STACK_PAGE] = "a stack ended early, at a page that was not in memory: keep the "
				 "process from being swapped out, or use -x engine=user",
	[SHORTFALL_ARGUMENTS] =
		"a clause read pr_psargs, pr_argc or pr_envp where the memory was another "
		"process's "
		"or out of reach, and got only the command's name or 0: save them in an earlier "
		"probe of that process, such as proc:::exec-success",
	[SHORTFALL_LOADER_WAIT] =
		"a new program or library may have missed its first hits, because this kernel "
		"cannot hold one process while another's uprobes change: use Linux 6.12 or later",
};

static uint64_t skips_of(int program)
{
	struct bpf_prog_info info;
	uint32_t size = sizeof(info);

	memset(&info, 0, sizeof(info));
	return bpf_obj_get_info_by_fd(program, &info, &size) == 0 ? info.recursion_misses : 0;
}

/*
 * The kernel does not run a program within itself. Its count takes in events that are out of scope
 * and those that the firing caused, so it is an upper bound, and not a number of drops.
 */
static void report_skips(const struct bpf *bpf)
{
	uint64_t total = 0, most = 0;
	const char *worst = NULL;

	VECTOR_EACH (skippable, &bpf->skippables) {
		const uint64_t skips = skips_of(skippable->program);

		total += skips;
		if (skips > most) {
			most = skips;
			worst = skippable->what;
		}
	}
	if (worst)
		driver_tell(bpf->driver, DRIVER_SHORTFALL,
			    "the kernel skipped %" PRIu64 " event%s (%" PRIu64
			    " of %s) that came while "
			    "the same probe was firing on that CPU; counts may be short by as many",
			    total, total == 1 ? "" : "s", most, worst);
}

void report_shortfalls(const struct bpf *bpf)
{
	report_skips(bpf);
	for (size_t i = 0; bpf->control && i < SHORTFALL_KINDS; i++)
		if (bpf->control->shortfalls[i])
			driver_tell(bpf->driver, DRIVER_SHORTFALL, "in pid %" PRIu64 ", %s",
				    bpf->control->shortfalls[i] - 1, lines[i]);
}
