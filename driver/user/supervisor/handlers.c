/*
 * Knows which threads are in a signal handler. Unwinders recognise the code that returns from one
 * by its bytes, so that call has no patch, and the thread must stay on stops until it has made it.
 */
#include <sys/ptrace.h>

#include "driver/user/supervisor/supervisor.h"
#include "object/proc.h"

/* The interrupt stops the thread again once the kernel has built a frame, if it builds one. */
void handlers_expect(struct task *task)
{
	task->calls.expects_handler = task->calls.is_nudged = true;
	ptrace(PTRACE_INTERRUPT, task->tid, NULL, NULL);
}

static bool read_frame(const struct task *task, uint64_t address, uint64_t *pc)
{
	uint64_t words[SIGNAL_FRAME_WORDS], sp;

	return proc_peek(task->tid, address, words, sizeof(words)) == sizeof(words) &&
	       machine_is_signal_frame(words, pc, &sp);
}

/*
 * A handler that has left by longjmp cannot be told from one that has changed stacks and will be
 * back, until its frame has been overwritten.
 */
static void drop_frames(struct task *task, uint64_t ended)
{
	struct handlers *handlers = &task->calls.handlers;
	size_t kept = 0;
	uint64_t pc;

	for (size_t i = 0; i < handlers->count; i++)
		if (handlers->frames[i] != ended && read_frame(task, handlers->frames[i], &pc))
			handlers->frames[kept++] = handlers->frames[i];
	handlers->count = kept;
}

void handlers_note_start(struct task *task)
{
	struct handlers *handlers = &task->calls.handlers;
	struct registers registers;
	uint64_t frame, pc;

	if (!task->calls.expects_handler)
		return;
	task->calls.expects_handler = false;
	if (!registers_get(task->tid, &registers) ||
	    !(frame = machine_new_signal_frame(&registers)) || !read_frame(task, frame, &pc))
		return;
	drop_frames(task, frame);
	if (handlers->count < COUNT_OF(handlers->frames))
		handlers->frames[handlers->count++] = frame;
	else
		handlers->are_known = false;
}

void handlers_note_end(struct task *task, uint64_t sp)
{
	drop_frames(task, machine_ending_signal_frame(sp));
}

void handlers_visit(const struct task *task, void (*visit)(void *context, uint64_t pc),
		    void *context)
{
	const struct handlers *handlers = &task->calls.handlers;
	uint64_t pc;

	for (size_t i = 0; i < handlers->count; i++)
		if (read_frame(task, handlers->frames[i], &pc))
			visit(context, pc);
	if (!handlers->are_known || task->calls.expects_handler)
		visit_signal_frames(task, visit, context);
}

static void note_any(void *context, uint64_t pc)
{
	(void)pc;
	*(bool *)context = true;
}

/*
 * A handler runs with its signal blocked. Stacks are littered with old frames, so that comes first.
 */
static bool may_have_begun_unseen(const struct task *task)
{
	bool is_found = false;

	if (signal_mask_get(task->tid) & proc_status_number(task->tid, "SigCgt", 16))
		visit_signal_frames(task, note_any, &is_found);
	return is_found;
}

bool handlers_are_over(struct task *task)
{
	struct handlers *handlers = &task->calls.handlers;

	drop_frames(task, 0);
	handlers->are_known = handlers->are_known || !may_have_begun_unseen(task);
	return handlers->are_known && handlers->count == 0;
}
