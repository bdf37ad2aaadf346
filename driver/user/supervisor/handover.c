/*
 * Moves threads between ptrace stops and the agent, so that each call fires once. A thread goes to
 * the agent only as it returns from a call, and comes back at any stop. Neither wakes a call.
 */
#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <string.h>
#include <sys/ptrace.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/thread.h"
#include "driver/user/supervisor/supervisor.h"

/*
 * How many calls a thread makes on stops: before it is given buffers, after it has come back, and
 * after a setback. No wait is longer than the option says.
 */
#define CALLS_BEFORE_BUFFERS 256
#define CALLS_AFTER_HANDOVER 8
#define CALLS_AFTER_SETBACK 64
#define CALLS_AFTER_QUESTION 1024
/* In nanoseconds. */
#define STOP_PATIENCE 20000000
#define STOP_POLL_INTERVAL 20000
#define MUTING_POLL_INTERVAL 100000

#define STATE_FIELD(task, field)                                                                   \
	(thread_block(task).start + AGENT_THREAD_OFFSET + offsetof(struct agent_thread, calls) +   \
	 offsetof(struct call_state, field))

static bool read_state(const struct task *task, struct call_state *state)
{
	return overlay_get(task->process->overlay, STATE_FIELD(task, mode), state, sizeof(*state));
}

static void write_mode(const struct task *task, enum call_mode mode)
{
	overlay_put(task->process->overlay, STATE_FIELD(task, mode), &(uint16_t){ mode },
		    sizeof(uint16_t));
}

static void wait_for_calls(const struct supervisor *supervisor, struct task *task, uint32_t count)
{
	task->calls.wait = (uint32_t)max_u64(task->calls.wait,
					     min_u64(count, supervisor->activation.patch_after));
}

bool patches_calls(const struct supervisor *supervisor)
{
	return supervisor->activation.patches_calls && !supervisor->is_leaving;
}

bool has_call_patches(const struct process *process)
{
	return process->overlay && process->overlay->is_for_calls;
}

bool await_stop(const struct task *task)
{
	const uint64_t deadline = read_clock(CLOCK_MONOTONIC) + STOP_PATIENCE;
	struct registers registers;

	while (!registers_get(task->tid, &registers)) {
		if (read_clock(CLOCK_MONOTONIC) > deadline)
			return false;
		nanosleep(&(struct timespec){ .tv_nsec = STOP_POLL_INTERVAL }, NULL);
	}
	return true;
}

/* If it slips into a call first, that is put off as for a sample. */
void nudge(struct task *task)
{
	struct registers registers;

	if (registers_get(task->tid, &registers))
		return;
	task->calls.is_nudged = true;
	task->is_interrupted = !task->calls.is_served;
	ptrace(PTRACE_INTERRUPT, task->tid, NULL, NULL);
}

/* One that is in a call, and perhaps asleep, will ask for stops when it returns. */
void recall_threads(const struct supervisor *supervisor, const struct process *process)
{
	struct call_state state;
	struct task *task;

	for (size_t cursor = 0; (task = task_next(supervisor, process, &cursor));) {
		if (!task->calls.is_served || task->is_exiting)
			continue;
		write_mode(task, CALLS_RECALLED);
		if (read_state(task, &state) && !state.pending) {
			nudge(task);
			await_stop(task);
		}
	}
}

void handover_answer(const struct supervisor *supervisor, struct task *task,
		     enum question_kind kind)
{
	if (!task->calls.is_served)
		return;
	if (kind == QUESTION_STOPS) {
		nudge(task);
	} else {
		/* A question costs more than a stop. */
		write_mode(task, CALLS_RECALLED);
		wait_for_calls(supervisor, task, CALLS_AFTER_QUESTION);
	}
}

int handover_errno(const struct task *task)
{
	struct call_state state;

	return task->calls.agent_has_errno && read_state(task, &state) ? state.last_errno
								       : task->last_errno;
}

void handover_share_errno(const struct task *task)
{
	if (thread_block(task).start)
		overlay_put(task->process->overlay, STATE_FIELD(task, last_errno),
			    &(int32_t){ task->last_errno }, sizeof(int32_t));
}

/*
 * True if the agent has fired the entry of a call at this place. Its return is then ours to fire.
 */
static bool take_pending(struct task *task, int64_t number, uint64_t sp)
{
	struct call_state state;

	if (!task->calls.may_have_pending || !read_state(task, &state))
		return false;
	if (task->calls.agent_has_errno)
		task->last_errno = state.last_errno;

	const bool is_same = state.pending && state.pending == number + 1 && state.sp == sp;

	if (is_same)
		overlay_put(task->process->overlay, STATE_FIELD(task, pending), &(uint16_t){ 0 },
			    sizeof(uint16_t));
	task->calls.may_have_pending = state.pending && !is_same;
	return is_same;
}

void handover_at_interruption(struct supervisor *supervisor, struct task *task)
{
	struct registers registers;

	if (!has_call_patches(task->process) || !task->calls.is_served ||
	    !registers_get(task->tid, &registers))
		return;
	write_mode(task, CALLS_STOPPED);
	task->calls.is_served = false;
	task->is_between_calls = true;
	wait_for_calls(supervisor, task, CALLS_AFTER_HANDOVER);
	if (take_pending(task, registers_syscall(&registers), registers.sp)) {
		task->syscall = registers_syscall(&registers);
		task->calls.agent_has_errno = false;
		fire_return(supervisor, task, registers_result(&registers));
		task->syscall = -1;
	}
	/* In a firing, it may yet begin a call. */
	task->calls.may_have_pending = true;
}

void handover_at_end(struct supervisor *supervisor, struct task *task)
{
	uint64_t arguments[SYSCALL_ARGUMENTS];
	struct registers registers;

	task->calls.is_held_back = false;
	if (!task->calls.is_served || !registers_get(task->tid, &registers) ||
	    !is_exit_number(registers_syscall(&registers)) ||
	    take_pending(task, registers_syscall(&registers), registers.sp))
		return;
	task->syscall = registers_syscall(&registers);
	registers_get_arguments(&registers, arguments);
	fire_entry(supervisor, task, arguments);
}

/* A filter for all threads must wait until none of them can be in the agent. */
static void begin_confinement(struct supervisor *supervisor, struct task *task,
			      const uint64_t arguments[SYSCALL_ARGUMENTS])
{
	task->process->calls.is_muted = true;
	refuse_calls(supervisor, task->process, REFUSAL_SANDBOX, "");
	if (has_call_patches(task->process) && !supervisor->is_parking &&
	    confinement_by((uint64_t)task->syscall, arguments) & CONFINED_ALL_THREADS)
		task->calls.is_held_back = supervisor->calls.holds_back = true;
}

bool handover_at_entry(struct supervisor *supervisor, struct task *task,
		       const uint64_t arguments[SYSCALL_ARGUMENTS])
{
	struct task_calls *calls = &task->calls;
	const bool has_fired = take_pending(task, task->syscall, calls->sp);

	calls->agent_has_errno = calls->is_overtaken = false;
	if (!patches_calls(supervisor))
		return has_fired;
	calls->effect = effect_of_call((uint64_t)task->syscall, arguments);
	if (task->syscall == SYS_rt_sigreturn)
		handlers_note_end(task, calls->sp);
	else if (calls->effect == EFFECT_CONFINES)
		begin_confinement(supervisor, task, arguments);
	else if (calls->effect == EFFECT_TAKES_REGISTER)
		refuse_calls(supervisor, task->process, REFUSAL_REGISTER, "");
	return has_fired;
}

static void serve(struct task *task)
{
	const struct call_state state = { .mode = CALLS_SERVED, .last_errno = task->last_errno };
	struct task_calls *calls = &task->calls;

	if (overlay_put(task->process->overlay, STATE_FIELD(task, mode), &state, sizeof(state)))
		calls->is_served = calls->may_have_pending = calls->agent_has_errno = true;
}

/* The errand is run at the stop that follows, where the thread can be borrowed. */
static void send_on_errand(struct task *task)
{
	task->calls.has_errand = task->calls.is_nudged = true;
	ptrace(PTRACE_INTERRUPT, task->tid, NULL, NULL);
}

static bool is_busy_enough(const struct supervisor *supervisor, struct task *task)
{
	const uint64_t threshold = supervisor->activation.patch_after;

	task->calls.count++;
	task->process->calls.count++;
	if (task->calls.wait > 0) {
		task->calls.wait--;
		return false;
	}
	return task->process->calls.count >= threshold &&
	       task->calls.count >= min_u64(threshold, CALLS_BEFORE_BUFFERS);
}

void handover_at_exit(struct supervisor *supervisor, struct task *task, int64_t result)
{
	struct process *process = task->process;
	const enum call_effect effect = task->calls.effect;

	if (!patches_calls(supervisor))
		return;
	if (effect == EFFECT_MAKES_CODE && result >= 0)
		refuse_calls(supervisor, process, REFUSAL_GENERATED, "");
	if (effect == EFFECT_MAPS_CODE && result >= 0 && process->calls.is_patched &&
	    !process->calls.refusal) {
		task->calls.has_mapped_code = true;
		send_on_errand(task);
		return;
	}
	/* After these, the thread may go straight to a system call instruction. */
	if (!is_busy_enough(supervisor, task) || effect == EFFECT_LEAVES ||
	    task->last_errno == EINTR || supervisor->is_parking || process->is_borrowing)
		return;
	if (process->calls.refusal)
		report_refusal(supervisor, process);
	else if (!task->calls.is_equipped)
		send_on_errand(task);
	else if (handlers_are_over(task))
		serve(task);
	else
		wait_for_calls(supervisor, task, CALLS_AFTER_SETBACK);
}

/* The agent rings a futex, which cannot be polled. */
static void *relay_doorbell(void *context)
{
	uint32_t *doorbell = context;

	for (;;) {
		const uint32_t heard = SHARED_LOAD(*doorbell);

		kill(getpid(), SIGCHLD);
		syscall(SYS_futex, doorbell, FUTEX_WAIT, heard, NULL);
	}
	return NULL;
}

void handover_end_answers(const struct supervisor *supervisor)
{
	if (!supervisor->calls.has_doorbell)
		return;
	SHARED_ADD(supervisor->segment->answers, 1);
	syscall(SYS_futex, &supervisor->segment->answers, FUTEX_WAKE, INT_MAX);
}

bool doorbell_start(struct supervisor *supervisor)
{
	pthread_t thread;

	if (!supervisor->calls.has_doorbell)
		supervisor->calls.has_doorbell =
			thread_start(&thread, relay_doorbell, &supervisor->segment->doorbell) == 0;
	return supervisor->calls.has_doorbell;
}

void handover_run_errand(struct supervisor *supervisor, struct task *task)
{
	struct task_calls *calls = &task->calls;
	const struct process_calls *process = &task->process->calls;
	const bool has_mapped_code = calls->has_mapped_code;

	if (!calls->has_errand)
		return;
	calls->has_errand = calls->has_mapped_code = false;
	if (!patches_calls(supervisor) || process->refusal)
		return;
	if ((!process->is_patched || has_mapped_code) && doorbell_start(supervisor))
		patch_calls(supervisor, task);
	if (has_mapped_code || process->refusal)
		return;
	if (!process->is_patched)
		wait_for_calls(supervisor, task, CALLS_AFTER_SETBACK);
	else if (thread_equip(supervisor, task))
		calls->is_equipped = calls->is_marked = true;
	else
		calls->wait = UINT32_MAX;
}

/* The register must lead somewhere before the thread meets a patch. */
void handover_before_run(struct supervisor *supervisor, struct task *task)
{
	struct process *process = task->process;
	struct task_calls *calls = &task->calls;
	struct registers registers;

	if (!process || !has_call_patches(process) || task->is_exiting ||
	    (calls->is_marked && !(process->calls.is_muted && calls->is_equipped)) ||
	    !registers_get(task->tid, &registers) ||
	    (calls->is_equipped && (calls->is_served || is_inside(task, &registers))))
		return;
	calls->is_marked = true;
	calls->is_equipped = false;
	if (!thread_mute(task))
		refuse_calls(supervisor, process, REFUSAL_REGISTER, "");
}

/* Those that are in a call on stops will be muted before they run. */
static bool mute_others(const struct supervisor *supervisor, const struct task *waiter)
{
	bool are_mute = true;
	struct task *task;

	for (size_t cursor = 0; (task = task_next(supervisor, waiter->process, &cursor));) {
		if (!task->calls.is_equipped || task->is_exiting || task->syscall >= 0)
			continue;
		are_mute = false;
		if (task->calls.is_served)
			ptrace(PTRACE_INTERRUPT, task->tid, NULL, NULL);
		else if (task->is_between_calls)
			nudge(task);
	}
	return are_mute;
}

uint64_t handover_serve(struct supervisor *supervisor)
{
	struct task *task;

	if (!supervisor->calls.holds_back)
		return UINT64_MAX;
	supervisor->calls.holds_back = false;
	for (size_t cursor = 0; (task = task_next(supervisor, NULL, &cursor));) {
		if (!task->calls.is_held_back)
			continue;
		task->calls.is_held_back =
			!mute_others(supervisor, task) && !supervisor->is_parking;
		supervisor->calls.holds_back |= task->calls.is_held_back;
		task_resume(supervisor, task, 0);
	}
	return supervisor->calls.holds_back ? MUTING_POLL_INTERVAL : UINT64_MAX;
}

void handover_at_birth(struct supervisor *supervisor, struct task *parent, struct task *child)
{
	struct process *process = child->process;

	if (process == parent->process) {
		child->calls.handlers.are_known = true;
		return;
	}
	child->calls.handlers = parent->calls.handlers;
	process->calls.refusal = parent->process->calls.refusal;
	memcpy(process->calls.culprit, parent->process->calls.culprit,
	       sizeof(process->calls.culprit));
	if (parent->calls.is_overtaken && !process->is_borrowing)
		process->calls.refusal = REFUSAL_UNSETTLED;
	if (child->has_copied_memory || process->is_borrowing || !patches_calls(supervisor))
		return;
	refuse_calls(supervisor, process, REFUSAL_SHARED, "");
	refuse_calls(supervisor, parent->process, REFUSAL_SHARED, "");
}
