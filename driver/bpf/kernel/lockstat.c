/*
 * The lockstat provider. contention_begin comes each time that a waiter turns to spinning or to
 * sleeping, and contention_end once. Both run inside the kernel's locks, so nothing here may take
 * one.
 */
#include "driver/bpf/kernel/firing.h"
#include "driver/bpf/kernel/notes.h"
#include "driver/providers/system.h"

/* The kernel's LCB_F_ flags */
enum { WAIT_SPINS = 1, WAIT_READS = 2, WAIT_WRITES = 4, WAIT_REAL_TIME = 8, WAIT_MUTEX = 32 };
/* The count of a struct rw_semaphore */
enum { HELD_BY_WRITER = 1, READERS_SHIFT = 8 };
enum { RW_WRITER, RW_READER };

struct wait {
	uint64_t flags;
	uint64_t since;
	uint64_t spun;
	uint64_t blocked;
	uint64_t holders;
};

/* An interrupt can wait for one lock while its task waits for another. */
static uint64_t wait_key(uint64_t lock)
{
	enum { HALF = 32 };
	const uint64_t task = bpf_get_current_task();

	return lock ^ (task << HALF | task >> HALF);
}

static void end_phase(struct wait *wait)
{
	const uint64_t now = bpf_ktime_get_ns(), length = max_u64(now - wait->since, 1);

	if (wait->flags & WAIT_SPINS)
		wait->spun += length;
	else
		wait->blocked += length;
	wait->since = now;
}

int note_contention(struct bpf_raw_tracepoint_args *context)
{
	const uint64_t lock = context->args[0], flags = context->args[1];

	if (!is_tracing() || current_ids() == IDS_OUTSIDE)
		return 0;

	const uint64_t earlier = note_find(wait_key(lock));
	const uint64_t note = earlier ? earlier : note_add(wait_key(lock));
	struct wait *wait = NOTE(note, struct wait);

	if (!note)
		return 0;
	if (earlier && (flags & WAIT_MUTEX))
		end_phase(wait);
	else
		*wait = (struct wait){ .since = bpf_ktime_get_ns() };
	wait->flags = flags;
	if (flags == WAIT_READS || flags == WAIT_WRITES)
		wait->holders = KERNEL_U64(lock, rw_semaphore, count);
	return 0;
}

static void fire_wait(struct workspace *work, void *context, enum system_probe probe,
		      uint64_t nanoseconds)
{
	work->arguments[1] = nanoseconds;
	firing_run(work, context, nanoseconds ? table_entry(probe) : 0);
}

int fire_contention_end(struct bpf_raw_tracepoint_args *context)
{
	const uint64_t lock = context->args[0], note = note_find(wait_key(lock));

	if (!note)
		return 0;

	struct wait *wait = NOTE(note, struct wait);

	end_phase(wait);

	struct workspace *work = firing_open();

	if (work) {
		const bool is_mutex = (wait->flags & WAIT_MUTEX) || wait->flags == WAIT_REAL_TIME;
		const bool is_shared = wait->flags & (WAIT_READS | WAIT_WRITES);

		work->arguments[0] = lock;
		work->argument_count = 2;
		fire_wait(work, context, is_mutex ? LOCKSTAT_ADAPTIVE_SPIN : LOCKSTAT_SPIN_SPIN,
			  wait->spun);
		work->arguments[2] = wait->flags & WAIT_READS ? RW_READER : RW_WRITER;
		work->arguments[3] = wait->holders & HELD_BY_WRITER;
		work->arguments[4] = (uint32_t)(wait->holders >> READERS_SHIFT);
		work->argument_count = is_shared ? 5 : 2;
		fire_wait(work, context, is_mutex ? LOCKSTAT_ADAPTIVE_BLOCK : LOCKSTAT_RW_BLOCK,
			  is_mutex || is_shared ? wait->blocked : 0);
		firing_close(work);
	}
	note_remove(note);
	return 0;
}
