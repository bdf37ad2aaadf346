/* profile-N. One program serves every rate: each clock's link carries the entry of its probe. */
#include <linux/bpf_perf_event.h>

#include "driver/bpf/kernel/firing.h"

int fire_profile(struct bpf_perf_event_data *context)
{
	struct workspace *work = firing_open();

	if (!work)
		return 0;

	const uint64_t pc = READ(context->regs.rip);
	const bool is_in_kernel = (int64_t)pc < 0;

	work->arguments[0] = is_in_kernel ? pc : 0;
	work->arguments[1] = is_in_kernel ? 0 : pc;
	work->argument_count = 2;
	firing_run(work, context, (uint32_t)bpf_get_attach_cookie(context));
	firing_close(work);
	return 0;
}
