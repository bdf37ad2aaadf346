/*
 * Answers each ptrace stop, and follows execs and exits. A task is only ever parked in
 * PTRACE_EVENT_STOP: it then has no signal or system call half delivered, and the kernel has yet to
 * decide whether to restart the call that it was in.
 */
#include <stdio.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "driver/runtime/segment.h"
#include "driver/user/supervisor/supervisor.h"
#include "object/proc.h"

#define SYSCALL_STOP (SIGTRAP | 0x80)
#define MAX_STOPS_AT_ONCE 64
#define TURNS_AT_ONCE 4
#define IDLE_MICROSECONDS 200

bool is_being_parked(const struct supervisor *supervisor, const struct task *task)
{
	const struct process *process = task->process;

	/* An heir may share the memory that is to be patched. */
	return supervisor->is_parking &&
	       (!supervisor->parks_only || !process || process->pid == supervisor->parks_only ||
		(process->is_heir && !process->is_borrowing));
}

static bool should_park(const struct supervisor *supervisor, const struct task *task)
{
	return (is_being_parked(supervisor, task) || task->process->held_until) &&
	       !task->is_escorted && !task->is_exiting && !task->process->is_borrowing;
}

static bool stops_at_calls(const struct supervisor *supervisor, const struct task *task)
{
	return (supervisor->traces_syscalls && !task->calls.is_served) || task->owed_handler ||
	       task->fault.calls_left || agent_needs_errno(supervisor, task);
}

static void run(struct supervisor *supervisor, struct task *task, int signal)
{
	int request = stops_at_calls(supervisor, task) ? PTRACE_SYSCALL : PTRACE_CONT;

	handover_before_run(supervisor, task);
	task->is_parked = false;
	if (task->is_escorted)
		request = task->is_intercepted ? PTRACE_SYSEMU_SINGLESTEP : PTRACE_SINGLESTEP;
	else if (task->is_intercepted)
		request = PTRACE_SYSEMU;
	ptrace(request, task->tid, NULL, (long)signal);
}

/* Any stop uses up an interrupt, so a task that is wanted gets a new one each time it goes on. */
void task_resume(struct supervisor *supervisor, struct task *task, int signal)
{
	if (task->calls.is_held_back)
		return;
	if (should_park(supervisor, task))
		ptrace(PTRACE_INTERRUPT, task->tid, NULL, NULL);
	run(supervisor, task, signal);
}

static void unpark(struct supervisor *supervisor, struct task *task)
{
	task->is_between_calls = supervisor->traces_syscalls;
	if (task->is_job_stopped && !task->is_escorted) {
		task->is_parked = false;
		ptrace(PTRACE_LISTEN, task->tid, NULL, NULL);
	} else {
		run(supervisor, task, 0);
	}
}

void task_unpark(struct supervisor *supervisor, struct task *task)
{
	if (task->is_parked && task->process && !should_park(supervisor, task))
		unpark(supervisor, task);
}

static void welcome(struct supervisor *supervisor, struct task *task)
{
	disinherit_for_threads(supervisor, task);
	thread_admit(supervisor, task);
	announce_start(supervisor, task);
	sampler_at_birth(supervisor, task);
	arrival_offer_child(supervisor, task);

	struct task *creator = task_find(supervisor, task->creator);
	if (creator && !creator->is_exiting)
		task_resume(supervisor, creator, 0);
}

void handle_event_stop(struct supervisor *supervisor, struct task *task)
{
	const bool may_be_woken =
		!task->calls.is_nudged || task->is_job_stopped || supervisor->is_parking;

	task->calls.is_nudged = false;
	task->is_parked = true;
	if (!task->process)
		return;
	handlers_note_start(task);
	leave_landing(task);
	handover_at_interruption(supervisor, task);
	if (task->is_new)
		welcome(supervisor, task);
	else if (task->is_detouring)
		detour_continue(task);
	else if (may_be_woken)
		hide_interruption(supervisor, task, 0);
	task->is_new = false;
	announce_handler(supervisor, task);
	sample_at_interrupt(supervisor, task);
	handover_run_errand(supervisor, task);

	/* A trap of ours that is still queued would kill the task if we left now. */
	if (should_park(supervisor, task) && has_pending_trap(task))
		run(supervisor, task, 0);
	else if (!should_park(supervisor, task))
		unpark(supervisor, task);
}

/*
 * A tid; or, from a thread that is exiting, its status. It is 0 if the thread has been killed since
 * it stopped: it is then on its way to its last stop, or already there with another message.
 */
static int event_message(pid_t tid, int event)
{
	unsigned long message;
	siginfo_t now;

	if (ptrace(PTRACE_GETEVENTMSG, tid, NULL, &message) != 0 ||
	    ptrace(PTRACE_GETSIGINFO, tid, NULL, &now) != 0 || now.si_code >> 8 != event)
		return 0;
	return (int)message;
}

/* A thread that calls exec takes over the tid of the leader, which vanishes. */
static void handle_exec(struct supervisor *supervisor, struct task *task)
{
	struct process *process = task->process;
	struct task *caller = task_find(supervisor, event_message(task->tid, PTRACE_EVENT_EXEC));
	const bool is_offered =
		is_followed(supervisor, process) && !is_foreign_program(process->pid);
	bool had_probes = process->batches && !process->is_heir && !process->serial &&
			  !has_call_patches(process) &&
			  (!is_offered || supervisor->activation.has_pid_probes);

	if (caller && caller != task) {
		task_remove(supervisor, task);
		task_renumber(supervisor, caller, process->pid);
		task = caller;
	}
	process_drop_overlay(process);
	*process = (struct process){ .pid = process->pid, .task_count = process->task_count };
	process_read_name(process);
	task->calls = (struct task_calls){ .effect = EFFECT_LEAVES, .handlers.are_known = true };
	if (had_probes)
		post_shortfall(supervisor,
			       "its pid probes have ended, because it has called exec to run %s",
			       process->execname);
	report_lost_privilege(supervisor, process);
	process->is_foreign = supervisor->traces_syscalls && is_foreign_program(process->pid);
	if (process->is_foreign)
		post_shortfall(supervisor,
			       "%s (pid %d) is a 32-bit program, whose system calls fire no probes",
			       process->execname, process->pid);
	task->last_errno = 0;
	sampler_at_exec(supervisor, task);
	announce_exec_success(supervisor, task);
	if (is_offered)
		arrival_offer(supervisor, process);

	if (supervisor->is_active && !supervisor->follows_descendants &&
	    process->pid != supervisor->target) {
		ptrace(PTRACE_DETACH, task->tid, NULL, NULL);
		task_remove(supervisor, task);
	} else {
		task_resume(supervisor, task, 0);
	}
}

static void handle_exiting(struct supervisor *supervisor, struct task *task)
{
	const struct process *process = task->process;

	if (process)
		adopt_unannounced(supervisor, task);
	handover_at_end(supervisor, task);
	sampler_at_exiting(supervisor, task);
	announce_exit(supervisor, task, event_message(task->tid, PTRACE_EVENT_EXIT));
	task->is_exiting = true;
	task->is_escorted = false;
	if (process && (task->tid == process->pid || process->task_count <= 2) &&
	    (process->pid == supervisor->target || supervisor->follows_descendants)) {
		observe_layout(supervisor, task);
		batches_report_copies(supervisor, task);
		check_privilege(supervisor, task);
	}
	run(supervisor, task, 0);
}

static void handle_death(struct supervisor *supervisor, struct task *task, int status)
{
	struct process *process = task->process;
	bool is_last = process && process->task_count == 1;
	bool is_target = is_last && process->pid == supervisor->target;

	/* A thread that is killed as it exits does not stop to say so. */
	if (process && !task->is_exiting)
		process->may_leave_orphans = true;
	announce_exit(supervisor, task, status);
	if (is_last)
		adopt_orphans(supervisor, process);
	task_remove(supervisor, task);
	if (is_target) {
		sampler_report(supervisor);
		post_end(supervisor, status);
	}
}

void handle_stop(struct supervisor *supervisor, struct stop stop)
{
	struct task *task = task_find(supervisor, stop.tid);
	int event = stop.status >> 16, signal = WSTOPSIG(stop.status);

	/* Its samples came before this, and need its memory. */
	perf_drain(supervisor);
	if (!WIFSTOPPED(stop.status)) {
		if (task)
			handle_death(supervisor, task, stop.status);
		return;
	}
	if (!task && event == PTRACE_EVENT_EXEC) {
		/* The leader had already exited when we attached, so its tid is new to us. */
		task = task_find(supervisor, event_message(stop.tid, event));
		if (task)
			task_renumber(supervisor, task, stop.tid);
	}
	if (!task)
		task = task_add(supervisor, stop.tid);

	task->calls.is_nudged &= event == PTRACE_EVENT_STOP;
	if (event == PTRACE_EVENT_STOP) {
		task->is_job_stopped = signal != SIGTRAP;
		handle_event_stop(supervisor, task);
	} else if (event == PTRACE_EVENT_EXIT || !task->process) {
		handle_exiting(supervisor, task);
	} else if (event == PTRACE_EVENT_EXEC) {
		handle_exec(supervisor, task);
	} else if (event != 0) {
		handle_birth(supervisor, task, event_message(task->tid, event),
			     event == PTRACE_EVENT_VFORK);
	} else if (signal == SYSCALL_STOP) {
		if (task->owed_handler)
			announce_handler(supervisor, task);
		if (task->is_intercepted)
			sandbox_intercept(task);
		else
			handle_syscall(supervisor, task);
		task_resume(supervisor, task, 0);
	} else {
		handle_signal(supervisor, task, signal);
	}
}

/* In a recorded run, the thread whose turn it is to fire; else 0. */
static pid_t turn_holder(const struct supervisor *supervisor)
{
	return supervisor->segment ? (pid_t)SHARED_LOAD(supervisor->segment->journal.holder) : 0;
}

void handle_stop_of_holder(struct supervisor *supervisor, pid_t tid)
{
	siginfo_t info = { 0 };
	struct stop stop;

	if (waitid(P_PID, (id_t)tid, &info, WSTOPPED | WNOHANG | WNOWAIT | __WALL) == 0 &&
	    info.si_pid == tid && info.si_status >> 8 == 0 && turn_holder(supervisor) == tid &&
	    stop_fetch(supervisor, tid, WNOHANG, &stop))
		handle_stop(supervisor, stop);
}

static void put_first(struct stop *stops, size_t count, pid_t tid)
{
	for (size_t i = 1; i < count; i++) {
		const struct stop stop = stops[i];

		if (stop.tid == tid) {
			memmove(stops + 1, stops, i * sizeof(*stops));
			stops[0] = stop;
			return;
		}
	}
}

/* An urgent stop hides those behind it, whom a thread that gets many signals could starve. */
static void handle_some_in_turn(struct supervisor *supervisor)
{
	struct stop stop;

	for (size_t i = 0; i < TURNS_AT_ONCE && i + 1 < supervisor->tasks.count; i++) {
		const struct task *task = task_next(supervisor, NULL, &supervisor->next_in_turn);

		if (!task)
			supervisor->next_in_turn = 0;
		else if (stop_fetch(supervisor, task->tid, WNOHANG, &stop))
			handle_stop(supervisor, stop);
	}
}

/* Takes all that are waiting before it resumes any, or the first thread could starve the rest. */
bool handle_stops(struct supervisor *supervisor, bool may_block)
{
	struct stop stops[MAX_STOPS_AT_ONCE];
	size_t count = 0, wanted = min_u64(max_u64(supervisor->tasks.count, 1), COUNT_OF(stops));
	bool had_backlog = supervisor->backlog.count > 0;
	pid_t urgent = 0;

	/* Handling one may borrow a thread, and so add more. */
	for (size_t i = 0; i < supervisor->backlog.count; i++)
		handle_stop(supervisor, supervisor->backlog.items[i]);
	supervisor->backlog.count = 0;

	while (count < wanted && !urgent &&
	       stop_fetch(supervisor, 0, may_block && count == 0 && !had_backlog ? 0 : WNOHANG,
			  &stops[count])) {
		urgent = stops[count].is_urgent ? stops[count].tid : 0;
		count++;
	}
	put_first(stops, count, urgent);
	/* The others may be about to wait for it. */
	put_first(stops, count, turn_holder(supervisor));
	for (size_t i = 0; i < count; i++)
		handle_stop(supervisor, stops[i]);
	if (urgent)
		handle_some_in_turn(supervisor);
	return had_backlog || count > 0;
}

void handle_stops_for(struct supervisor *supervisor, uint64_t nanoseconds)
{
	uint64_t deadline = read_clock(CLOCK_MONOTONIC) + nanoseconds;

	while (supervisor->tasks.count > 0 && read_clock(CLOCK_MONOTONIC) < deadline)
		if (!handle_stops(supervisor, false))
			usleep(IDLE_MICROSECONDS);
}

static bool are_all_parked(const struct supervisor *supervisor)
{
	const struct task *task;

	for (size_t cursor = 0; (task = task_next(supervisor, NULL, &cursor));)
		if (!task->is_parked && !task->is_exiting && is_being_parked(supervisor, task))
			return false;
	return true;
}

void park_process(struct supervisor *supervisor, pid_t pid)
{
	const struct task *task;

	supervisor->parks_only = supervisor->is_parking ? 0 : pid;
	supervisor->is_parking = true;
	handover_serve(supervisor);
	for (size_t cursor = 0; (task = task_next(supervisor, NULL, &cursor));)
		if (!task->is_parked && !task->is_new && task->process &&
		    should_park(supervisor, task))
			ptrace(PTRACE_INTERRUPT, task->tid, NULL, NULL);
	/* A thread that is being stepped out of a firing may need an answer to get there. */
	while (!are_all_parked(supervisor) && handle_stops(supervisor, true))
		sandbox_answer(supervisor);
}

void park_all(struct supervisor *supervisor)
{
	park_process(supervisor, 0);
}

void unpark_all(struct supervisor *supervisor)
{
	struct task *task;

	sandbox_settle(supervisor);
	supervisor->is_parking = false;
	for (size_t cursor = 0; (task = task_next(supervisor, NULL, &cursor));)
		task_unpark(supervisor, task);
}
