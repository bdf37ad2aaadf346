/* Chooses how profile-N takes its samples, and follows each thread from its birth to its death. */
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "driver/user/supervisor/supervisor.h"
#include "object/proc.h"

#define DRAIN_INTERVAL 5000000
/* 2 to the 32 over the golden ratio. Its multiples spread evenly, however many are taken. */
#define GOLDEN_STEP 0x9e3779b9U
/* The first few deep stacks may be cut while the kernel is told to copy more. */
#define CUT_STACKS_TOLERATED 4
#define CUT_STACKS_TOLERATED_PERCENT 1

/* By the time that a sample is fired, its process may have called exec, or ended. */
static void remember_program(struct supervisor *supervisor, struct task *task)
{
	const uint32_t needs = supervisor->activation.needs.of_profile;
	struct task_samples *samples = &task->samples;
	const pid_t pid = task->process->pid;

	if (!task->process->is_observed && supervisor->image->takes_user_addresses)
		observe_layout(supervisor, task);
	if (needs & NEEDS_EXECNAME && task->tid == pid)
		process_update_name(task->process);
	if (needs & NEEDS_THREAD_NAME)
		procfs_describe(pid, task->tid, HOST_THREADNAME, 0, samples->name,
				sizeof(samples->name));
	if (needs & NEEDS_PSINFO) {
		memset(&samples->psinfo, 0, sizeof(samples->psinfo));
		lineage_describe(supervisor->lineage, pid, task->tid, HOST_PSINFO, 0,
				 &samples->psinfo, sizeof(samples->psinfo));
	}
}

/*
 * Each thread starts at another point of the interval, so that even those that use less than an
 * interval fire in proportion to their time. Returns what it has used so far.
 */
static uint64_t begin_counting(struct supervisor *supervisor, struct task *task)
{
	struct sampler *sampler = &supervisor->sampler;
	const uint32_t fraction = (uint32_t)(GOLDEN_STEP * sampler->thread_count++ + (1U << 31));

	samples_free(&task->samples);
	for (size_t i = 0; i < sampler->rate_count; i++)
		task->samples.credit[i] =
			(uint64_t)((__uint128_t)supervisor->activation.profiles[i].interval *
					   fraction >>
				   32);
	task->samples.is_counted = true;
	task->samples.losses_seen = sampler->losses;
	remember_program(supervisor, task);
	return samples_measure(task);
}

/*
 * A thread's slot serves one firing at a time, so one that may be in a pid probe must be stopped.
 * So must one whose memory or files a clause reads, since a perf sample is fired a while after it
 * was taken. Where threads stop at every call anyway, stops tell which call had the kernel's time.
 */
static bool needs_stops(const struct supervisor *supervisor)
{
	const struct task *task = task_alive_in(supervisor, supervisor->target);

	return supervisor->staged || supervisor->activation.following ||
	       (task && task->process->overlay) ||
	       supervisor->activation.needs.of_profile & (NEEDS_STOP | NEEDS_ERRNO) ||
	       (supervisor->traces_syscalls && task && !is_sandboxed(supervisor, task->process));
}

void sampler_start(struct supervisor *supervisor)
{
	struct sampler *sampler = &supervisor->sampler;
	struct task *task;

	if (sampler->rate_count == supervisor->activation.profile_count &&
	    !(sampler->perf && needs_stops(supervisor)))
		return;
	park_all(supervisor);
	perf_stop(supervisor);
	sampler->rate_count = supervisor->activation.profile_count;
	sampler->own_filters = proc_status_number(getpid(), "Seccomp_filters", 10);
	sampler->stops_threads =
		sampler->stops_threads || needs_stops(supervisor) || !perf_start(supervisor);
	for (size_t cursor = 0; (task = task_next(supervisor, NULL, &cursor));)
		if (task->process && !task->is_exiting)
			begin_counting(supervisor, task);
}

uint64_t sampler_serve(struct supervisor *supervisor)
{
	if (supervisor->sampler.rate_count == 0 || supervisor->tasks.count == 0)
		return UINT64_MAX;
	if (supervisor->sampler.stops_threads)
		return interrupts_serve(supervisor);
	perf_serve(supervisor);
	return DRAIN_INTERVAL;
}

void sampler_at_birth(struct supervisor *supervisor, struct task *task)
{
	if (supervisor->sampler.rate_count > 0)
		samples_charge_marker(supervisor, task, begin_counting(supervisor, task),
				      MARKER_KERNEL);
}

void sampler_at_exec(struct supervisor *supervisor, struct task *task)
{
	if (!task->samples.is_counted)
		return;
	/* A thread that was not the first has a new tid. */
	if (task->samples.schedstat)
		close(task->samples.schedstat);
	task->samples.schedstat = 0;
	task->samples.is_in_exec = false;
	remember_program(supervisor, task);
}

void sampler_at_exiting(struct supervisor *supervisor, struct task *task)
{
	if (!task->samples.is_counted || task->is_exiting)
		return;
	if (supervisor->sampler.perf)
		perf_settle(supervisor, task);
	else if (supervisor->sampler.stops_threads)
		interrupts_settle(supervisor, task);
}

/* Freeing a process's memory comes after its last stop, and may take most of its time. */
void sampler_at_death(struct supervisor *supervisor, struct task *task)
{
	if (task && task->samples.is_counted && task->is_exiting)
		samples_charge_marker(supervisor, task, samples_measure(task), MARKER_KERNEL);
}

void sampler_report(struct supervisor *supervisor)
{
	struct sampler *sampler = &supervisor->sampler;
	uint64_t skipped = 0;

	perf_reconcile(supervisor);
	interrupts_count_losses(supervisor);
	for (size_t i = 0; i < sampler->rate_count; i++)
		skipped += sampler->lost_time / supervisor->activation.profiles[i].interval;
	if (skipped > 0)
		post_shortfall(supervisor,
			       "the profile skipped samples that dtrace was too late for (%" PRIu64
			       " drops); use a lower rate, or leave dtrace a CPU",
			       skipped);
	if (sampler->cut_stack_count > CUT_STACKS_TOLERATED &&
	    sampler->cut_stack_count * 100 > sampler->sample_count * CUT_STACKS_TOLERATED_PERCENT)
		post_shortfall(
			supervisor,
			"%" PRIu64 " of the profile's %" PRIu64
			" stacks end early, because the kernel copies at most 64 KB of one; "
			"build the program and its libraries with -fno-omit-frame-pointer, or "
			"run dtrace as root",
			sampler->cut_stack_count, sampler->sample_count);
	sampler->lost_time = sampler->cut_stack_count = 0;
}
