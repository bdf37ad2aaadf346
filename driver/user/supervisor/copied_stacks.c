/*
 * Walks a stack from what the kernel saved with a sample. The thread has run on since, so nothing
 * is read from its live stack, and a walk that leaves the copy ends there.
 *
 * The kernel has also followed the frame pointer, past the end of the copy. That tells two words of
 * each further frame, the saved frame pointer and the return address, though not where they were.
 * They are shown to the unwinder at made-up addresses, far apart. It finds them there only if a
 * function's table says that it uses the frame pointer, so any other function ends the walk.
 */
#include <string.h>

#include "driver/user/supervisor/supervisor.h"
#include "object/proc.h"

#define WORD sizeof(uint64_t)
#define MADE_UP_FRAMES (UINT64_C(1) << 60)
#define MADE_UP_SPACING (UINT64_C(1) << 32)
/* A word that is further than this from the stack pointer is taken to be on no stack. */
#define STACK_SPAN (UINT64_C(64) << 20)

struct copy_reader {
	const struct thread_copy *copy;
	uint64_t first_outside; /* the frame pointer that leaves the copy, or 0 */
	uint64_t first_link;	/* where the chain has that frame's return address */
	bool has_missed;	/* the last word that was wanted is on the stack, and not known */
};

static bool read_copy(const struct thread_copy *copy, uint64_t address, uint64_t *word)
{
	const uint64_t offset = address - copy->registers.sp;

	if (copy->stack_size < WORD || offset > copy->stack_size - WORD)
		return false;
	memcpy(word, copy->stack + offset, WORD);
	return true;
}

static void follow_frame_pointer(struct copy_reader *reader)
{
	const struct thread_copy *copy = reader->copy;
	uint64_t frame = registers_ureg(&copy->registers,
					subscript_of_ureg(ureg_from_dwarf(DWARF_FRAME_POINTER)));
	uint64_t link = 1, address;

	for (; link < copy->chain_length && read_copy(copy, frame + WORD, &address); link++)
		if (address != copy->chain[link] || !read_copy(copy, frame, &frame))
			return;
	reader->first_outside = frame;
	reader->first_link = link;
}

static bool read_chain(const struct copy_reader *reader, uint64_t address, uint64_t *word)
{
	const bool is_made_up = address >= MADE_UP_FRAMES;
	const uint64_t link =
		is_made_up ? (address - MADE_UP_FRAMES) / MADE_UP_SPACING : reader->first_link;
	const uint64_t offset =
		is_made_up ? address % MADE_UP_SPACING : address - reader->first_outside;

	if (!reader->first_outside || link >= reader->copy->chain_length ||
	    (offset != 0 && offset != WORD))
		return false;
	*word = offset ? reader->copy->chain[link] : MADE_UP_FRAMES + (link + 1) * MADE_UP_SPACING;
	return true;
}

/* The unwinder reads a frame's return address last, and stops if that is 0. */
static uint64_t read_word(void *context, uint64_t address)
{
	struct copy_reader *reader = context;
	uint64_t word = 0;

	reader->has_missed = !read_copy(reader->copy, address, &word) &&
			     !read_chain(reader, address, &word) &&
			     (address - reader->copy->registers.sp < STACK_SPAN ||
			      (address - MADE_UP_FRAMES) / MADE_UP_SPACING <= UINT8_MAX);
	return word;
}

/*
 * The kernel's copy also stops at a page that has never been touched, as in a large buffer that is
 * little used. Reading that page maps the shared page of zeros there, for later copies to pass.
 */
static void prepare_longer_copy(struct supervisor *supervisor, const struct task *task,
				const struct thread_copy *copy)
{
	char byte;

	if (copy->stack_size == copy->stack_room)
		perf_copy_more(supervisor->sampler.perf);
	for (uint64_t offset = copy->stack_size;
	     offset < copy->stack_room &&
	     proc_peek(task->tid, copy->registers.sp + offset, &byte, 1) == 1;)
		offset += AGENT_PAGE_SIZE;
}

/* Tables are read from the process as it is now. Those of code that came later give wrong callers.
 */
static bool drop_replaced_callers(const struct supervisor *supervisor, const struct task *task,
				  const struct sample *sample, uint64_t *frames, size_t count)
{
	for (size_t i = 0; i < count && frames[i]; i++) {
		if (perf_was_replaced(supervisor->sampler.perf, task->process->pid, frames[i],
				      sample->time)) {
			memset(frames + i + 1, 0, (count - i - 1) * sizeof(*frames));
			return true;
		}
	}
	return false;
}

void walk_copied_stack(struct supervisor *supervisor, const struct task *task,
		       const struct sample *sample, struct unwind *unwind, uint64_t *frames,
		       size_t count)
{
	struct copy_reader reader = { .copy = sample->copy };

	follow_frame_pointer(&reader);
	unwind->lacks_red_zone = true;
	unwind_stack_with(unwind, read_word, &reader, frames, count);
	if (!drop_replaced_callers(supervisor, task, sample, frames, count) && reader.has_missed) {
		supervisor->sampler.cut_stack_count++;
		prepare_longer_copy(supervisor, task, sample->copy);
	}
}
