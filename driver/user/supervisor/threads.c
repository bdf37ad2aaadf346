/*
 * Gives each thread of a patched process what it needs to fire: a block, and its slot of the
 * segment. These are mapped one by one, so that the process pays only for the threads that it has.
 */
#include <errno.h>
#include <string.h>
#include <sys/syscall.h>

#include "driver/user/supervisor/supervisor.h"
#include "object/proc.h"

/* Under a limit on address space, slots after the first may take one part in this many. */
#define LIMIT_SHARE 4

static struct range sized(uint64_t start, uint64_t size)
{
	return (struct range){ start, start ? start + size : 0 };
}

struct range thread_block(const struct task *task)
{
	const struct overlay *overlay = task->process->overlay;

	return sized(overlay && task->block >= 0 ? overlay->blocks[task->block] : 0,
		     AGENT_BLOCK_SIZE);
}

/* The lowest, which is the likeliest to be mapped already. */
static int take_block(struct supervisor *supervisor)
{
	bool *vacant = memchr(supervisor->block_is_taken, false, AGENT_BLOCK_COUNT);

	if (!vacant)
		return -1;
	*vacant = true;
	return (int)(vacant - supervisor->block_is_taken);
}

static bool map_block(struct injector *injector, struct overlay *overlay, int index)
{
	const uint64_t neighbour = index ? overlay->blocks[index - 1] : 0;
	struct range block;

	if (!inject_map_data(injector, &block, neighbour ? neighbour : overlay->segment.start,
			     AGENT_BLOCK_SIZE, PROT_READ | PROT_WRITE, ANONYMOUS | MAP_STACK, -1))
		return false;
	overlay->blocks[index] = block.start;
	return true;
}

/*
 * Maps the slot that follows a mapped part of the segment, and returns its address or 0. With an
 * old size of 0, mremap maps the same file again from a given page on. That needs no descriptor,
 * which the process's other threads could close or inherit. The copy takes the page's flags, so a
 * lock on the page would make the whole slot resident.
 */
static uint64_t map_following(struct injector *injector, uint64_t end)
{
	uint64_t page = end - AGENT_PAGE_SIZE;

	INJECT(injector, SYS_munlock, page, AGENT_PAGE_SIZE);
	int64_t copy =
		INJECT(injector, SYS_mremap, page, 0,
		       AGENT_PAGE_SIZE + injector->supervisor->image->slot_size, MREMAP_MAYMOVE);
	if (copy == -1)
		return 0;
	inject_unmap(injector, sized((uint64_t)copy, AGENT_PAGE_SIZE));
	return (uint64_t)copy + AGENT_PAGE_SIZE;
}

/* Slots between the last that is mapped and this one are other processes', and are stepped over. */
static bool map_slot(struct injector *injector, struct overlay *overlay, int index)
{
	uint64_t size = injector->supervisor->image->slot_size;
	int next = index;

	if (overlay->slot_count > 0 &&
	    (overlay->slot_count + 1) * size >
		    proc_address_space_limit(injector->task->tid) / LIMIT_SHARE) {
		errno = ENOMEM;
		return false;
	}
	while (next > 0 && !overlay->slots[next - 1])
		next--;

	uint64_t slot = map_following(injector, next ? overlay->slots[next - 1] + size
						     : overlay->segment.end);
	for (; slot && next < index; next++) {
		struct range step = sized(slot, size);

		slot = map_following(injector, step.end);
		inject_unmap(injector, step);
	}
	overlay->slots[index] = slot;
	overlay->slot_count += slot != 0;
	return slot != 0;
}

static void report_no_block(struct supervisor *supervisor, const char *cause)
{
	if (!supervisor->has_reported_blocks && !patches_calls(supervisor))
		post_shortfall(supervisor, "some threads fire no pid probes: %s", cause);
	supervisor->has_reported_blocks = true;
}

static void report_no_slot(struct supervisor *supervisor)
{
	if (!supervisor->has_reported_slots && !patches_calls(supervisor))
		post_shortfall(
			supervisor,
			"the pid probes of some threads will be dropped, for want of address "
			"space for their buffers; lower bufsize and aggsize, or raise ulimit -v");
	supervisor->has_reported_slots = true;
}

static void map_missing(struct supervisor *supervisor, struct task *task)
{
	struct overlay *overlay = task->process->overlay;
	bool needs_block = !overlay->blocks[task->block];
	bool needs_slot = task_slot(supervisor, task) && !overlay->slots[task->slot];
	struct injector injector;
	struct error unused;

	if (!needs_block && !needs_slot)
		return;
	if (!overlay_may_borrow(task)) {
		report_no_block(supervisor,
				"a new seccomp filter could kill the process for mapping "
				"their buffers");
		return;
	}
	if (inject_begin(&injector, supervisor, task, &unused) != 0)
		return;
	if (needs_block && !map_block(&injector, overlay, task->block)) {
		if (!injector.is_lost)
			report_no_block(supervisor, "the process can map no more memory");
	} else if (needs_slot && !map_slot(&injector, overlay, task->slot) && !injector.is_lost) {
		report_no_slot(supervisor);
	}
	inject_end(&injector);
}

/* Returns what the thread's register should point at. */
static uint64_t furnish_block(const struct task *task)
{
	const struct overlay *overlay = task->process->overlay;
	uint64_t block = thread_block(task).start;
	struct agent_thread thread = {
		.magic = AGENT_THREAD_MAGIC,
		.self = block + AGENT_THREAD_OFFSET,
		.slot = task->slot >= 0 ? overlay->slots[task->slot] : 0,
		.tid = task->tid,
		.calls.last_errno = task->last_errno,
	};

	if (block && proc_poke(task->tid, thread.self, &thread, sizeof(thread)) == sizeof(thread))
		return thread.self;
	return overlay->settings;
}

/* A new thread has its creator's register, which must not outlast this stop whatever goes wrong. */
static bool point_register(const struct task *task, uint64_t address)
{
	struct registers registers;

	if (!registers_get(task->tid, &registers))
		return false;
	registers.agent_thread = address;
	return registers_set(task->tid, &registers);
}

/* A forked child lacks the block that it has inherited a pointer to. */
static bool points_into_block(const struct task *task)
{
	const struct overlay *overlay = task->process->overlay;
	struct registers registers;

	if (!registers_get(task->tid, &registers))
		return false;
	for (size_t i = 0; i < COUNT_OF(overlay->blocks); i++)
		if (overlay->blocks[i] + AGENT_THREAD_OFFSET == registers.agent_thread)
			return true;
	return false;
}

bool thread_mute(const struct task *task)
{
	if (uses_agent_register(task) && !points_into_block(task))
		return false;
	point_register(task, task->process->overlay->settings);
	return true;
}

bool thread_equip(struct supervisor *supervisor, struct task *task)
{
	const struct overlay *overlay = task->process->overlay;

	if (task->block < 0)
		task->block = take_block(supervisor);
	if (task->block < 0 || !task_slot(supervisor, task) || !thread_mute(task))
		return false;
	map_missing(supervisor, task);

	const uint64_t thread =
		overlay->slots[task->slot] ? furnish_block(task) : overlay->settings;

	return point_register(task, thread) && thread != overlay->settings;
}

void thread_admit(struct supervisor *supervisor, struct task *task)
{
	const struct overlay *overlay = task->process->overlay;

	if (has_call_patches(task->process)) {
		thread_mute(task);
		return;
	}
	if (!overlay || !point_register(task, overlay->settings) || task->process->is_heir)
		return;
	if (task->block < 0)
		task->block = take_block(supervisor);
	if (task->block < 0) {
		report_no_block(supervisor, "too many are alive at once");
		return;
	}
	map_missing(supervisor, task);
	point_register(task, furnish_block(task));
}

void threads_unmap(struct injector *injector, const struct overlay *overlay)
{
	for (size_t i = 0; i < COUNT_OF(overlay->blocks); i++)
		inject_unmap(injector, sized(overlay->blocks[i], AGENT_BLOCK_SIZE));
	for (size_t i = 0; i < COUNT_OF(overlay->slots); i++)
		inject_unmap(injector,
			     sized(overlay->slots[i], injector->supervisor->image->slot_size));
}
