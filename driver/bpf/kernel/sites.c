/* The fbt and sdt providers. A program serves one probe, and its table is a struct site_table. */
#include "driver/bpf/kernel/firing.h"

static const struct site_table *site(void)
{
	return table_at(0);
}

ROUTINE uint64_t widen_arguments(struct workspace *work)
{
#pragma clang loop unroll(disable)
	for (uint32_t i = 0; i < FIRING_ARGUMENTS && i < site()->count; i++) {
		const uint64_t unused = masked(site()->unused_bits[i], 63);
		const uint64_t high = work->arguments[i] << unused;

		work->arguments[i] =
			site()->is_signed[i] ? (uint64_t)((int64_t)high >> unused) : high >> unused;
	}
	work->argument_count = site()->count;
	return 0;
}

static int fire(struct workspace *work, void *context)
{
	if (SETTING(reads_arguments))
		widen_arguments(work);
	firing_run(work, context, site()->entry);
	firing_close(work);
	return 0;
}

/* The context starts with the arguments, but the verifier lets no loop load them from it. */
static int fire_with_arguments(struct workspace *work, void *context)
{
	if (SETTING(reads_arguments))
		bpf_probe_read_kernel(work->arguments,
				      (uint32_t)at_most(site()->count, FIRING_ARGUMENTS) * WORD,
				      context);
	return fire(work, context);
}

int fire_tracepoint(void *context)
{
	struct workspace *work = firing_open();

	return work ? fire_with_arguments(work, context) : 0;
}

int fire_function_entry(void *context)
{
	struct workspace *work = firing_open();

	if (!work)
		return 0;
	work->site = bpf_get_func_ip(context);
	return fire_with_arguments(work, context);
}

/* The kernel does not tell by which of its exits the function left, so arg0 is 0. */
int fire_function_return(void *context)
{
	struct workspace *work = firing_open();
	__u64 value = 0;

	if (!work)
		return 0;
	work->site = bpf_get_func_ip(context);
	bpf_get_func_ret(context, &value);
	work->arguments[0] = 0;
	work->arguments[1] = value;
	return fire(work, context);
}
