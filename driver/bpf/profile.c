/* Attaches profile-N probes: for each, a perf clock on every CPU that is or comes online. */
#include <bpf/bpf.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "driver/bpf/bpf.h"
#include "driver/core.h"

static void stop_clock(struct profile_clock *clock)
{
	if (clock->link >= 0)
		close(clock->link);
	if (clock->event >= 0)
		close(clock->event);
	clock->link = clock->event = -1;
}

/* A CPU that is offline gets none, which is no error. */
static int start_clock(struct profile_clock *clock, struct error *error)
{
	const struct probe *probe = clock->probe;
	const struct perf_event_attr attributes = { .type = PERF_TYPE_SOFTWARE,
						    .size = sizeof(attributes),
						    .config = PERF_COUNT_SW_CPU_CLOCK,
						    .sample_period = probe->data };
	struct bpf_link_create_opts options;

	clock->event = (int)syscall(SYS_perf_event_open, &attributes, -1, clock->cpu, -1,
				    PERF_FLAG_FD_CLOEXEC);
	if (clock->event < 0 && (errno == EACCES || errno == EPERM))
		return explain_forbidden_perf(probe->fields[PROBE_NAME], error);
	if (clock->event < 0)
		return errno == ENODEV ? 0
				       : error_from_errno(error,
							  "cannot enable %s: perf_event_open(2) "
							  "gives no clock on CPU %d",
							  probe->fields[PROBE_NAME], clock->cpu);
	memset(&options, 0, sizeof(options));
	options.sz = sizeof(options);
	options.perf_event.bpf_cookie = probe->entry;
	clock->link = bpf_link_create(clock->program, clock->event, BPF_PERF_EVENT, &options);
	if (clock->link < 0)
		return error_from_errno(error, "cannot enable %s: the clock takes no program",
					probe->fields[PROBE_NAME]);
	leave_room_after(clock->link);
	return 0;
}

static int add_clock(struct bpf *bpf, int program, const struct probe *probe, int cpu,
		     struct error *error)
{
	if (!vector_push(&bpf->clocks, (struct profile_clock){ probe, cpu, program, -1, -1 }))
		return error_no_memory(error);
	return start_clock(&bpf->clocks.items[bpf->clocks.count - 1], error);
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

	if (program < 0 || keep_link(bpf, program, error) != 0)
		return -1;
	for (size_t i = 0; i < count; i++)
		for (int cpu = 0; result == 0 && cpu < (int)bpf->settings.cpu_count; cpu++)
			if (bpf->image->only_cpu == IMAGE_ANY_CPU || bpf->image->only_cpu == cpu)
				result = add_clock(bpf, program, probes[i], cpu, error);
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

/* A clock counts nanoseconds. It stops for good when its CPU goes offline, as in a suspend. */
static bool is_running(const struct profile_clock *clock)
{
	uint64_t counts[2] = { 0, 0 };

	for (size_t i = 0; clock->link >= 0 && i < COUNT_OF(counts); i++)
		if (read(clock->event, &counts[i], sizeof(*counts)) != sizeof(*counts))
			return false;
	return counts[1] != counts[0];
}

void profile_serve(struct bpf *bpf, bool is_last)
{
	const uint64_t now = read_clock(CLOCK_MONOTONIC);
	struct error error;

	if (!is_last && now - bpf->clocks_checked_at < NANOSECONDS_PER_SECOND / 4)
		return;
	bpf->clocks_checked_at = now;
	VECTOR_EACH (clock, &bpf->clocks) {
		if (is_running(clock))
			continue;
		stop_clock(clock);
		if (start_clock(clock, &error) != 0)
			driver_tell(bpf->driver, DRIVER_SHORTFALL, "%s", error.message);
		else if (clock->link >= 0)
			driver_tell(
				bpf->driver, DRIVER_SHORTFALL,
				"%s missed CPU %d for a moment after that came online: a higher "
				"statusrate shortens the gap",
				clock->probe->fields[PROBE_NAME], clock->cpu);
	}
}

void profile_stop(struct bpf *bpf)
{
	VECTOR_EACH (clock, &bpf->clocks)
		stop_clock(clock);
	vector_free(&bpf->clocks);
}
