/*
 * Chooses how profile-N is fired, and fires it where perf.c cannot: at each tick of a timer, the
 * threads that are running owe a sample, which is taken at their next stop.
 *
 * PTRACE_INTERRUPT acts on a system call as a signal does: it cuts a long read or write short, and
 * that cannot be undone. So threads stop at every call, and only one that is between calls is
 * interrupted. If it has slipped into a call meanwhile, that call is put off until the interrupt
 * has been used up.
 */
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "driver/user/supervisor/supervisor.h"
#include "object/proc.h"

/* The kernel brings a running thread's time up to date only at its own ticks: 10 ms at worst. */
#define ACCOUNTING_LAG 20000000
#define NO_CALL (-1)
#define DRAIN_INTERVAL_MAX 5000000

enum filtering { UNFILTERED, FILTERED_AS_WE_ARE, FILTERED_FURTHER };

static uint64_t field_number(const char *status, const char *name)
{
	return strtoull(status_field(status, name), NULL, 10);
}

static enum filtering filtering_of(const struct sampler *sampler, const char *status)
{
	if (field_number(status, "Seccomp") == 0)
		return UNFILTERED;
	return sampler->own_filters &&
			       field_number(status, "Seccomp_filters") == sampler->own_filters
		       ? FILTERED_AS_WE_ARE
		       : FILTERED_FURTHER;
}

/* By the time that a sample is fired, its process may have called exec. */
static void observe_before_sampling(struct supervisor *supervisor, const struct task *task)
{
	if (task->process && !task->process->is_observed && supervisor->image->takes_user_addresses)
		observe_layout(supervisor, task);
}

/*
 * A thread's slot serves one firing at a time, so one that may be in a pid probe must be stopped.
 */
static bool has_agent(const struct supervisor *supervisor)
{
	const struct task *task = task_alive_in(supervisor, supervisor->target);

	return supervisor->staged || supervisor->activation.following ||
	       (task && task->process->overlay);
}

static void choose_source(struct supervisor *supervisor)
{
	struct sampler *sampler = &supervisor->sampler;
	const struct task *task;

	if (sampler->stops_threads ||
	    (sampler->rate_count == supervisor->activation.profile_count &&
	     !(sampler->perf && has_agent(supervisor))))
		return;
	park_all(supervisor);
	perf_stop(supervisor);
	for (size_t cursor = 0; (task = task_next(supervisor, NULL, &cursor));)
		observe_before_sampling(supervisor, task);
	sampler->rate_count = supervisor->activation.profile_count;
	sampler->stops_threads = has_agent(supervisor) || !perf_start(supervisor);
}

void sampler_start(struct supervisor *supervisor)
{
	const struct activation *activation = &supervisor->activation;
	struct sampler *sampler = &supervisor->sampler;

	choose_source(supervisor);
	sampler->own_filters = proc_status_number(getpid(), "Seccomp_filters", 10);
	for (size_t i = 0; i < activation->profile_count; i++)
		if (!sampler->due[i])
			sampler->due[i] =
				read_clock(CLOCK_MONOTONIC) + activation->profiles[i].interval;
}

static bool may_be_running(const struct task *task)
{
	return task->process && !task->is_new && !task->is_parked && !task->is_job_stopped &&
	       !task->is_escorted && !task->is_exiting;
}

/*
 * Linux shows a thread that waits for a CPU as running too, so each sample must be paid for with an
 * interval of the thread's own time. A kernel that keeps no such account shows a time of 0.
 */
static bool charge_samples(const struct activation *activation, struct task *task, uint32_t ticking)
{
	uint64_t used = procfs_value(task->process->pid, task->tid, HOST_VTIMESTAMP, 0);
	bool owes = false;

	for (size_t i = 0; i < activation->profile_count; i++) {
		struct sample_account *account = &task->samples[i];
		uint64_t interval = activation->profiles[i].interval;

		if (!(ticking & 1U << i) || (used && used < account->paid_until))
			continue;
		account->paid_until = max_u64(account->paid_until,
					      used - min_u64(used, interval + ACCOUNTING_LAG)) +
				      interval;
		account->owed++;
		owes = true;
	}
	return owes;
}

static void report_filter(struct supervisor *supervisor, const struct process *process)
{
	if (!supervisor->sampler.has_reported_filter)
		post_shortfall(supervisor,
			       "%s (pid %d) has a seccomp filter of its own, and is not profiled",
			       process->execname, process->pid);
	supervisor->sampler.has_reported_filter = true;
}

static void tick_task(struct supervisor *supervisor, struct task *task, uint32_t ticking,
		      struct buffer *text)
{
	if (proc_read(task->tid, "status", text) != 0 ||
	    *status_field(buffer_text(text), "State") != 'R')
		return;
	if (filtering_of(&supervisor->sampler, buffer_text(text)) == FILTERED_FURTHER) {
		report_filter(supervisor, task->process);
	} else if (charge_samples(&supervisor->activation, task, ticking) &&
		   task->is_between_calls) {
		task->is_interrupted = true;
		ptrace(PTRACE_INTERRUPT, task->tid, NULL, NULL);
	}
}

static void tick(struct supervisor *supervisor, uint32_t ticking)
{
	struct buffer text = { 0 };
	struct task *task;

	for (size_t cursor = 0; (task = task_next(supervisor, NULL, &cursor));)
		if (may_be_running(task))
			tick_task(supervisor, task, ticking, &text);
	buffer_free(&text);
}

uint64_t sampler_serve(struct supervisor *supervisor)
{
	const struct activation *activation = &supervisor->activation;
	uint64_t now = read_clock(CLOCK_MONOTONIC), next = UINT64_MAX;
	uint32_t ticking = 0;

	if (activation->profile_count == 0 || supervisor->tasks.count == 0)
		return UINT64_MAX;
	for (size_t i = 0; i < activation->profile_count; i++) {
		uint64_t *due = &supervisor->sampler.due[i];
		uint64_t interval = activation->profiles[i].interval;

		/* Ticks that we were too late for are skipped. */
		if (*due <= now) {
			*due = now + interval - (now - *due) % interval;
			ticking |= 1U << i;
		}
		next = min_u64(next, *due);
	}
	if (supervisor->sampler.perf) {
		perf_drain(supervisor);
		next = min_u64(next, now + DRAIN_INTERVAL_MAX);
	} else if (ticking) {
		tick(supervisor, ticking);
	}
	return next - min_u64(next, read_clock(CLOCK_MONOTONIC));
}

/* It has run the breakpoint, so it stands in mid-instruction, and has yet to take the trap. */
static bool is_at_breakpoint(const struct task *task, const struct registers *registers)
{
	return breakpoint_trampoline(task->process, registers->pc - machine.breakpoint_advance) &&
	       has_pending_trap(task);
}

static void fire_owed(struct supervisor *supervisor, struct task *task, size_t index)
{
	uint32_t count = task->samples[index].owed;
	struct registers registers;

	/* In a pid probe, the time is not the program's, and the thread's slot is in use. */
	task->samples[index].owed = 0;
	if (count == 0 || !registers_get(task->tid, &registers) ||
	    (task->process->overlay &&
	     (is_inside(task, &registers) || is_at_breakpoint(task, &registers))))
		return;

	const uint64_t arguments[] = { 0, registers.pc };

	while (count-- > 0)
		fire_for_task(
			supervisor, task,
			(struct firing){ .entry = supervisor->activation.profiles[index].entry,
					 .arguments = arguments,
					 .argument_count = COUNT_OF(arguments) });
}

void take_samples(struct supervisor *supervisor, struct task *task)
{
	task->is_interrupted = false;
	if (supervisor->sampler.perf)
		observe_before_sampling(supervisor, task);
	for (size_t i = 0; i < supervisor->activation.profile_count; i++)
		fire_owed(supervisor, task, i);
}

/*
 * One write of the registers both cancels the call and winds the thread back to make it again, so
 * that it comes to no harm if we die. A seccomp filter may kill for a cancelled call; under the
 * filter that we live under ourselves, getpid stands in, and its result is overwritten afterwards.
 */
static bool put_off_call(const struct supervisor *supervisor, struct task *task, bool is_native)
{
	struct buffer text = { 0 };
	struct registers registers;

	proc_read(task->tid, "status", &text);
	enum filtering filtering = filtering_of(&supervisor->sampler, buffer_text(&text));
	buffer_free(&text);

	if (filtering == FILTERED_FURTHER || (filtering != UNFILTERED && !is_native) ||
	    !registers_get(task->tid, &registers))
		return false;
	task->postponed_call = registers_syscall(&registers);
	registers_postpone_syscall(&registers, filtering == UNFILTERED ? NO_CALL : SYS_getpid);
	task->has_postponed_call = registers_set(task->tid, &registers);
	return task->has_postponed_call;
}

bool sample_at_entry(struct supervisor *supervisor, struct task *task, bool is_native)
{
	bool was_interrupted = task->is_interrupted;

	task->is_between_calls = false;
	take_samples(supervisor, task);
	return was_interrupted && put_off_call(supervisor, task, is_native);
}

void sample_at_exit(struct supervisor *supervisor, struct task *task)
{
	struct registers registers;

	task->is_between_calls = true;
	if (task->has_postponed_call && registers_get(task->tid, &registers)) {
		registers_set_result(&registers, task->postponed_call);
		registers_set(task->tid, &registers);
	}
	task->has_postponed_call = false;
	take_samples(supervisor, task);
}
