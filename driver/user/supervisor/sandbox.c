/*
 * Keeps a process safe from its own seccomp filter. Before one is installed the agent tells us, and
 * we shut the gate through which it makes system calls. From then on we answer its questions. It
 * has no way to wake us, so we look at the bells, the more often the more lately one has rung.
 */
#include <fcntl.h>
#include <string.h>
#include <sys/ptrace.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/libc.h"
#include "driver/user/supervisor/supervisor.h"
#include "object/proc.h"

#define CLOCK_SOURCE "/sys/devices/system/clocksource/clocksource0/current_clocksource"

/* In nanoseconds: how long we stay awake after an answer, and the longest sleeps. */
#define LINGER 40000
#define CONFINED_SLEEP 1000000
#define FREE_SLEEP 50000000
/* A sleep is one part in this many of the time since the last answer. */
#define SLEEP_SHARE 4

/* With any other source, the vDSO may fall back on a system call. */
static bool clock_is_tsc(void)
{
	char name[8] = "";
	int descriptor = open(CLOCK_SOURCE, O_RDONLY | O_CLOEXEC);
	bool is_tsc = read(descriptor, name, sizeof(name) - 1) > 0 && strcmp(name, "tsc\n") == 0;

	close(descriptor);
	return is_tsc;
}

static void settle(struct supervisor *supervisor, const struct process *process)
{
	const struct agent_exports *exports = agent_exports();
	struct overlay *overlay = process->overlay;
	struct registers registers;
	struct task *task;

	overlay->confinement |= overlay->coming;
	overlay->coming = 0;
	overlay_put(overlay, overlay->agent.start + exports->gate, agent_image + exports->shut_gate,
		    sizeof(machine.syscall_instruction));
	overlay_put(overlay, overlay->settings + offsetof(struct agent_settings, confinement),
		    &overlay->confinement, sizeof(overlay->confinement));
	if (overlay->confinement & CONFINED_STRICTLY || !clock_is_tsc())
		overlay_put(overlay,
			    overlay->settings + offsetof(struct agent_settings, clock_gettime),
			    &(uint64_t){ 0 }, sizeof(uint64_t));

	/* A thread in mid-firing may be in the vDSO, or have signals to unblock. */
	for (size_t cursor = 0; (task = task_next(supervisor, process, &cursor));)
		if (task->is_parked && registers_get(task->tid, &registers) &&
		    is_inside(task, &registers))
			task->is_intercepted = true;
}

void sandbox_settle(struct supervisor *supervisor)
{
	const struct task *task;

	for (size_t cursor = 0; (task = task_next(supervisor, NULL, &cursor));) {
		const struct process *process = task->process;

		if (!process || !process->overlay || process->is_heir || !process->overlay->coming)
			continue;
		supervisor->sandbox.has_confined = true;
		settle(supervisor, process);
	}
}

void sandbox_intercept(struct task *task)
{
	const struct overlay *overlay = task->process->overlay;
	struct registers registers;
	uint64_t mask;

	if (!registers_get(task->tid, &registers) || range_holds(thread_block(task), registers.sp))
		return;
	task->is_intercepted = false;
	if (registers.pc != overlay->agent.start + agent_exports()->release_end) {
		/* The firing is over, and this call is the program's. */
		registers_postpone_syscall(&registers, -1);
		registers_set(task->tid, &registers);
	} else if (!task->is_escorted &&
		   overlay_get(overlay, registers.agent_thread + AGENT_THREAD_SIGNAL_MASK, &mask,
			       sizeof(mask))) {
		signal_mask_set(task->tid, mask);
	}
}

static uint64_t value_of(const struct supervisor *supervisor, const struct task *task,
			 const struct question *question)
{
	if (question->which == HOST_TIMESTAMP)
		return read_clock(CLOCK_MONOTONIC);
	if (question->which == HOST_WALLTIMESTAMP)
		return read_clock(CLOCK_REALTIME);
	return lineage_value(supervisor->lineage, task->process->pid, task->tid, question->which,
			     question->subject);
}

/* With a bad address the call will fail, and the name stays. */
static void take_new_name(const struct task *task, uint64_t address)
{
	char name[TASK_NAME_LENGTH + 1] = "";
	const size_t size = proc_peek(task->tid, address, name, TASK_NAME_LENGTH);

	if (size < TASK_NAME_LENGTH && strlen(name) == size)
		return;
	process_set_name(task->process, name);
	overlay_share_name(task->process);
}

/* The process may have forged the question, but can ask only about itself. */
static void work_out(struct supervisor *supervisor, const struct task *task, uint64_t place,
		     struct conversation *talk)
{
	const struct overlay *overlay = task->process->overlay;
	const struct question *question = &talk->question;
	size_t size = min_u64(question->size, QUESTION_BYTES), given = 0;

	if (question->kind == QUESTION_CONFINE) {
		task->process->overlay->coming |= CONFINED | (uint32_t)question->subject;
	} else if (question->kind == QUESTION_READ) {
		talk->answer = given = proc_peek(task->tid, question->subject, talk->bytes, size);
	} else if (question->kind == QUESTION_WRITE) {
		if (overlay_get(overlay, place + offsetof(struct conversation, bytes), talk->bytes,
				size))
			talk->answer = proc_poke(task->tid, question->subject, talk->bytes, size);
	} else if (question->kind == QUESTION_VALUE) {
		talk->answer = value_of(supervisor, task, question);
	} else if (question->kind == QUESTION_DESCRIBE && size > 0) {
		lineage_describe(supervisor->lineage, task->process->pid, task->tid,
				 question->which, question->subject, talk->bytes, size);
		talk->answer = given = size;
	} else if (question->kind == QUESTION_RAISE) {
		signal_thread(task->process->pid, task->tid, (int)question->subject);
	} else if (question->kind == QUESTION_RENAME) {
		take_new_name(task, question->subject);
	}
	overlay_put(overlay, place + offsetof(struct conversation, answer), &talk->answer,
		    sizeof(talk->answer) + given);
}

/* False if the question must wait until every thread is being parked. */
static bool answer_task(struct supervisor *supervisor, struct task *task)
{
	struct sandbox *sandbox = &supervisor->sandbox;
	const struct overlay *overlay = task->process->overlay;
	const uint64_t block = thread_block(task).start, place = block + AGENT_CONVERSATION_OFFSET;
	struct conversation talk = { .answer = 0 };
	struct agent_thread thread;

	if (!block || !overlay_get(overlay, block + AGENT_THREAD_OFFSET, &thread, sizeof(thread)) ||
	    thread.asked == thread.answered ||
	    !overlay_get(overlay, place, &talk.question, sizeof(talk.question)))
		return true;
	if (talk.question.kind == QUESTION_CONFINE && !is_being_parked(supervisor, task))
		return false;
	if (overlay->is_for_calls) {
		handover_answer(supervisor, task, talk.question.kind);
	} else if (talk.question.kind != QUESTION_CONFINE &&
		   talk.question.kind != QUESTION_RENAME && !sandbox->has_reported) {
		sandbox->has_reported = true;
		post_notice(supervisor,
			    "it has installed a seccomp filter, so its probes now wait for dtrace "
			    "to make their system calls, which is slower");
	}
	work_out(supervisor, task, place, &talk);
	overlay_put(overlay, block + AGENT_THREAD_OFFSET + offsetof(struct agent_thread, answered),
		    &thread.asked, sizeof(thread.asked));
	sandbox->answered_at = read_clock(CLOCK_MONOTONIC);
	return true;
}

bool sandbox_answer(struct supervisor *supervisor)
{
	uint32_t *heard = supervisor->sandbox.bells, bells[SEGMENT_BELLS];
	struct task *task;
	bool is_done = true;

	if (!supervisor->segment)
		return true;
	for (size_t i = 0; i < SEGMENT_BELLS; i++)
		bells[i] = SHARED_LOAD(supervisor->segment->bells[i]);
	if (memcmp(bells, heard, sizeof(bells)) == 0)
		return true;
	for (size_t cursor = 0; (task = task_next(supervisor, NULL, &cursor));)
		if (task->process &&
		    bells[task->tid % SEGMENT_BELLS] != heard[task->tid % SEGMENT_BELLS])
			is_done &= answer_task(supervisor, task);
	if (is_done)
		memcpy(heard, bells, sizeof(bells));
	handover_end_answers(supervisor);
	return is_done;
}

uint64_t sandbox_serve(struct supervisor *supervisor)
{
	const struct task *task = task_alive_in(supervisor, supervisor->target);

	if (((!task || !task->process->overlay) && !supervisor->arrivals.count &&
	     !supervisor->calls.has_doorbell) ||
	    supervisor->is_held)
		return UINT64_MAX;
	if (!sandbox_answer(supervisor)) {
		park_all(supervisor);
		sandbox_answer(supervisor);
		unpark_all(supervisor);
		return 0;
	}
	if (!supervisor->sandbox.has_confined)
		return FREE_SLEEP;

	uint64_t quiet = read_clock(CLOCK_MONOTONIC) - supervisor->sandbox.answered_at;
	return quiet < LINGER ? 0 : min_u64(quiet / SLEEP_SHARE, CONFINED_SLEEP);
}
