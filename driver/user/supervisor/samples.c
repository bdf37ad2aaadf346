/* Keeps each thread's account of CPU time, and fires profile-N for each interval of it. */
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "driver/user/supervisor/supervisor.h"

/* One that only saves work is not kept when there are few left. Returns 0 if it closes it. */
static int keep_descriptor(int descriptor)
{
	if (descriptor > 0 && descriptor < sysconf(_SC_OPEN_MAX) / 4)
		return descriptor;
	if (descriptor >= 0)
		close(descriptor);
	return 0;
}

struct cpu_use samples_read_use(struct task *task)
{
	char text[sizeof("18446744073709551615 ") * 3], *rest;
	int descriptor = task->samples.schedstat;
	struct cpu_use use;

	if (!descriptor) {
		snprintf(text, sizeof(text), "/proc/%d/schedstat", task->tid);
		descriptor = open(text, O_RDONLY | O_CLOEXEC);
	}

	const ssize_t size = pread(descriptor, text, sizeof(text) - 1, 0);

	if (!task->samples.schedstat)
		task->samples.schedstat = keep_descriptor(descriptor);
	text[size > 0 ? size : 0] = '\0';
	use.time = strtoull(text, &rest, 10);
	/* In between comes the time that it has waited for a CPU. */
	(void)strtoull(rest, &rest, 10);
	use.timeslices = strtoull(rest, NULL, 10);
	return use;
}

uint64_t samples_measure(struct task *task)
{
	const struct cpu_use use = samples_read_use(task);
	const uint64_t time = use.time - min_u64(use.time, task->samples.measured);

	task->samples.measured += time;
	task->samples.timeslices = use.timeslices;
	return time;
}

bool samples_are_due(const struct supervisor *supervisor, const struct task *task, uint64_t time)
{
	for (size_t i = 0; i < supervisor->sampler.rate_count; i++)
		if (task->samples.credit[i] + time >= supervisor->activation.profiles[i].interval)
			return true;
	return false;
}

static uint64_t place_of(const struct task *task, const struct sample *sample)
{
	struct registers registers;

	if (sample->marker)
		return sample->marker;
	if (sample->copy)
		return sample->copy->registers.pc;
	return registers_get(task->tid, &registers) ? registers.pc : MARKER_UNSAMPLED;
}

void samples_charge_rate(struct supervisor *supervisor, struct task *task, size_t rate,
			 uint64_t time, const struct sample *sample)
{
	const struct profile *profile = &supervisor->activation.profiles[rate];
	uint64_t *credit = &task->samples.credit[rate];

	if (task->samples.is_unprofiled || (*credit += time) < profile->interval)
		return;

	/* As on illumos, the first is the kernel's program counter and the second the process's. */
	const uint64_t arguments[] = { sample->is_in_kernel ? MARKER_KERNEL : 0,
				       sample->is_in_kernel ? 0 : place_of(task, sample) };

	supervisor->sampler.sample_count += *credit / profile->interval;
	for (; *credit >= profile->interval; *credit -= profile->interval)
		fire_for_sample(supervisor, task,
				(struct firing){ .entry = profile->entry,
						 .arguments = arguments,
						 .argument_count = COUNT_OF(arguments) },
				sample);
}

void samples_charge(struct supervisor *supervisor, struct task *task, uint64_t time,
		    const struct sample *sample)
{
	for (size_t rate = 0; rate < supervisor->sampler.rate_count; rate++)
		samples_charge_rate(supervisor, task, rate, time, sample);
}

void samples_charge_marker(struct supervisor *supervisor, struct task *task, uint64_t time,
			   uint64_t marker)
{
	const struct sample sample = { .marker = marker, .is_in_kernel = marker == MARKER_KERNEL };

	samples_charge(supervisor, task, time, &sample);
}

void samples_free(struct task_samples *samples)
{
	if (samples->schedstat)
		close(samples->schedstat);
	*samples = (struct task_samples){ .is_counted = false };
}
