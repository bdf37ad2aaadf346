/* Attaches profile-N probes: for each, a perf clock on every CPU that is online. */
#include <bpf/bpf.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "driver/bpf/bpf.h"

static int start_clock(struct bpf *bpf, int program, const struct probe *probe, int cpu,
		       struct error *error)
{
	const struct perf_event_attr attributes = { .type = PERF_TYPE_SOFTWARE,
						    .size = sizeof(attributes),
						    .config = PERF_COUNT_SW_CPU_CLOCK,
						    .sample_period = probe->data };
	const int clock =
		(int)syscall(SYS_perf_event_open, &attributes, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
	struct bpf_link_create_opts options;

	if (clock < 0 && (errno == EACCES || errno == EPERM))
		return explain_forbidden_perf(probe->fields[PROBE_NAME], error);
	if (clock < 0)
		return errno == ENODEV ? 0
				       : error_from_errno(error,
							  "cannot enable %s: perf_event_open(2) "
							  "gives no clock on CPU %d",
							  probe->fields[PROBE_NAME], cpu);
	memset(&options, 0, sizeof(options));
	options.sz = sizeof(options);
	options.perf_event.bpf_cookie = probe->entry;

	/* The link holds the clock. */
	int link = bpf_link_create(program, clock, BPF_PERF_EVENT, &options);

	if (link < 0)
		link = error_from_errno(error, "cannot enable %s: the clock takes no program",
					probe->fields[PROBE_NAME]);
	close(clock);
	return link < 0 ? -1 : keep_link(bpf, link, error);
}

static int start_clocks(struct bpf *bpf, struct probe *const *probes, size_t count,
			struct error *error)
{
	const struct program_request request = { .what = "profile probes",
						 .entry = "fire_profile",
						 .type = BPF_PROG_TYPE_PERF_EVENT,
						 .probes = probes,
						 .probe_count = count };
	const int program = program_load(bpf, &request, error);
	int result = 0;

	if (program < 0)
		return -1;
	for (size_t i = 0; i < count; i++)
		for (int cpu = 0; result == 0 && cpu < (int)bpf->settings.cpu_count; cpu++)
			if (bpf->image->only_cpu == IMAGE_ANY_CPU || bpf->image->only_cpu == cpu)
				result = start_clock(bpf, program, probes[i], cpu, error);
	close(program);
	return result;
}

/* The tracer fires the ticks itself. */
int attach_profile(struct bpf *bpf, struct probe *const *probes, size_t count, struct error *error)
{
	VECTOR(struct probe *) sampling = { 0 };

	for (size_t i = 0; i < count; i++)
		if (!probe_is_tick(probes[i]) && !arena_push(&bpf->arena, &sampling, probes[i]))
			return error_no_memory(error);
	return sampling.count ? start_clocks(bpf, sampling.items, sampling.count, error) : 0;
}
