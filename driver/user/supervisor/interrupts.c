/*
 * Takes samples where perf events cannot. Threads stop at every system call, so the time in a call
 * is known, and is charged to its site. The time between calls is charged to wherever the next tick
 * of a timer interrupts the thread.
 *
 * PTRACE_INTERRUPT acts on a system call as a signal does: it cuts a long read or write short, and
 * that cannot be undone. So only a thread that is between calls is interrupted. If it has slipped
 * into a call meanwhile, that call is put off until the interrupt has been used up.
 */
#include <sys/ptrace.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "driver/user/supervisor/supervisor.h"
#include "object/proc.h"

#define NO_CALL (-1)
/* A thread that no tick has caught in so many intervals of its time does little but make calls. */
#define UNCAUGHT_INTERVALS_MAX 4
/* In nanoseconds. So short a run between two calls is mostly the cost of the stops. */
#define BRIEF_RUN 50000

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

static uint64_t shortest_interval(const struct activation *activation)
{
	uint64_t shortest = UINT64_MAX;

	for (size_t i = 0; i < activation->profile_count; i++)
		shortest = min_u64(shortest, activation->profiles[i].interval);
	return shortest;
}

/* ---- Ticks ---- */

static bool may_interrupt(const struct task *task)
{
	return task->samples.is_counted && !task->samples.is_unprofiled && task->is_between_calls &&
	       !task->is_interrupted && !task->is_parked && !task->is_job_stopped &&
	       !task->is_escorted && !task->is_exiting;
}

/* A thread that is still waiting for a CPU would stop as soon as it got one, again and again. */
static bool has_run_since_stop(struct task *task)
{
	const struct cpu_use use = samples_read_use(task);

	return !use.timeslices || use.timeslices != task->samples.timeslices;
}

static void give_up_on(struct supervisor *supervisor, struct task *task)
{
	if (!supervisor->sampler.has_reported_filter)
		post_shortfall(supervisor,
			       "%s (pid %d) has a seccomp filter of its own, and is not profiled; "
			       "run dtrace as root, or profile without other probes",
			       task->process->execname, task->process->pid);
	supervisor->sampler.has_reported_filter = task->samples.is_unprofiled = true;
}

static void tick_task(struct supervisor *supervisor, struct task *task, struct buffer *text)
{
	if (!may_interrupt(task) || !has_run_since_stop(task) ||
	    proc_read(task->tid, "status", text) != 0 ||
	    *status_field(buffer_text(text), "State") != 'R')
		return;
	if (filtering_of(&supervisor->sampler, buffer_text(text)) == FILTERED_FURTHER) {
		give_up_on(supervisor, task);
	} else {
		task->is_interrupted = true;
		ptrace(PTRACE_INTERRUPT, task->tid, NULL, NULL);
	}
}

/* A tick that we are too late for loses no time: the next sample stands for more. */
uint64_t interrupts_serve(struct supervisor *supervisor)
{
	const uint64_t interval = shortest_interval(&supervisor->activation);
	const uint64_t now = read_clock(CLOCK_MONOTONIC);
	uint64_t *next = &supervisor->sampler.next_tick;
	struct buffer text = { 0 };
	struct task *task;

	if (*next > now)
		return *next - now;
	*next = now + interval - (now - *next) % interval;
	for (size_t cursor = 0; (task = task_next(supervisor, NULL, &cursor));)
		tick_task(supervisor, task, &text);
	buffer_free(&text);
	return *next - min_u64(*next, read_clock(CLOCK_MONOTONIC));
}

/* ---- Stops ---- */

static bool is_sampled(const struct supervisor *supervisor, const struct task *task)
{
	return supervisor->sampler.stops_threads && task->samples.is_counted && !task->is_exiting;
}

/* It has run the breakpoint, so it stands in mid-instruction, and has yet to take the trap. */
static bool is_at_breakpoint(const struct task *task, const struct registers *registers)
{
	return breakpoint_trampoline(task->process, registers->pc - machine.breakpoint_advance) &&
	       has_pending_trap(task);
}

static bool is_in_probe(const struct task *task)
{
	struct registers registers;

	return task->process->overlay && registers_get(task->tid, &registers) &&
	       (is_inside(task, &registers) || is_at_breakpoint(task, &registers));
}

static void charge_probe_time(struct supervisor *supervisor, struct task *task)
{
	samples_charge_marker(supervisor, task, task->samples.probe_time, MARKER_PROBES);
	task->samples.probe_time = 0;
}

/* In a pid probe the thread's slot is in use, so that time is charged at a later stop. */
static void charge(struct supervisor *supervisor, struct task *task, uint64_t time,
		   const struct sample *sample)
{
	if (samples_are_due(supervisor, task, time + task->samples.probe_time)) {
		if (is_in_probe(task)) {
			task->samples.probe_time += time;
			return;
		}
		charge_probe_time(supervisor, task);
	}
	samples_charge(supervisor, task, time, sample);
}

/* For time between calls in which no tick has found the thread running. */
static void hold_for_tick(struct supervisor *supervisor, struct task *task, uint64_t time)
{
	const uint64_t uncaught =
		task->samples.user_time / shortest_interval(&supervisor->activation);

	if (time < BRIEF_RUN && uncaught >= UNCAUGHT_INTERVALS_MAX)
		charge(supervisor, task, time, &(struct sample){ .copy = NULL });
	else
		task->samples.user_time += time;
}

void sample_at_interrupt(struct supervisor *supervisor, struct task *task)
{
	struct task_samples *samples = &task->samples;
	const bool was_interrupted = task->is_interrupted;

	task->is_interrupted = false;
	if (!is_sampled(supervisor, task))
		return;

	uint64_t time = samples_measure(task);

	if (!was_interrupted) {
		hold_for_tick(supervisor, task, time);
		return;
	}
	/* Where the kernel does not tell a thread's time, each tick stands for an interval. */
	if (!samples->measured)
		time = shortest_interval(&supervisor->activation);
	charge(supervisor, task, samples->user_time + time, &(struct sample){ .copy = NULL });
	samples->user_time = 0;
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
	task->samples.postponed_call = registers_syscall(&registers);
	registers_postpone_syscall(&registers, filtering == UNFILTERED ? NO_CALL : SYS_getpid);
	task->samples.has_postponed_call = registers_set(task->tid, &registers);
	return task->samples.has_postponed_call;
}

bool sample_at_entry(struct supervisor *supervisor, struct task *task, bool is_native)
{
	bool was_interrupted = task->is_interrupted;

	task->is_between_calls = false;
	sample_at_interrupt(supervisor, task);
	return was_interrupted && put_off_call(supervisor, task, is_native);
}

void sample_at_exit(struct supervisor *supervisor, struct task *task)
{
	struct registers registers;

	task->is_between_calls = true;
	task->is_interrupted = false;
	if (task->samples.has_postponed_call && registers_get(task->tid, &registers)) {
		registers_set_result(&registers, task->samples.postponed_call);
		registers_set(task->tid, &registers);
	}
	task->samples.has_postponed_call = false;
	if (is_sampled(supervisor, task))
		charge(supervisor, task, samples_measure(task),
		       &(struct sample){ .is_in_kernel = true });
}

void interrupts_settle(struct supervisor *supervisor, struct task *task)
{
	const uint64_t last = samples_measure(task);

	if (is_in_probe(task))
		return;
	charge_probe_time(supervisor, task);
	samples_charge_marker(supervisor, task, task->samples.user_time, MARKER_UNSAMPLED);
	samples_charge_marker(supervisor, task, last,
			      task->is_between_calls ? MARKER_UNSAMPLED : MARKER_KERNEL);
}

/* A thread that is sampled in time always has a few intervals waiting. */
void interrupts_count_losses(struct supervisor *supervisor)
{
	const uint64_t interval = shortest_interval(&supervisor->activation);
	struct task *task;

	for (size_t cursor = 0; (task = task_next(supervisor, NULL, &cursor));) {
		if (!is_sampled(supervisor, task))
			continue;
		task->samples.user_time += samples_measure(task);
		if (task->samples.user_time / interval / 2 > UNCAUGHT_INTERVALS_MAX) {
			supervisor->sampler.lost_time += task->samples.user_time;
			task->samples.user_time = 0;
		}
	}
}
