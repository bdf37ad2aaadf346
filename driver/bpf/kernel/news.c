/*
 * Tells the tracer of processes that get new code or end, and holds a loader until it has answered.
 */
#include <asm/ptrace.h>
#include <asm/unistd.h>
#include <linux/mman.h>

#include "driver/bpf/kernel/kernel.h"
#include "driver/bpf/uprobe_abi.h"

#define PATIENCE (LOAD_PATIENCE_SECONDS * 1000000000ULL)

enum { LOOKS_PER_YIELD = 64, ERRNO_MAX = 4095 };

extern char news[];

static void tell(enum news_kind kind, uint64_t ids, uint64_t status)
{
	struct news item = { kind, (int32_t)(ids >> UPROBE_PID_SHIFT), (int32_t)status };

	if (ids != IDS_OUTSIDE && bpf_ringbuf_output(news, &item, sizeof(item), 0) != 0)
		WRITE(control.has_lost_news, true);
}

struct wait {
	uint64_t deadline;
	uint64_t address; /* any that the process can read */
	uint32_t ticket;
};

static bool is_answered(const struct wait *wait)
{
	return (int32_t)(READ(control.segment.loads.answered) - wait->ticket) >= 0;
}

static bool is_over(const struct wait *wait)
{
	return is_answered(wait) || READ(control.segment.loads.is_stalled) ||
	       READ(control.waits_forbidden) || READ(control.segment.activity) > ACTIVITY_ACTIVE;
}

/* No helper sleeps, but the one that reads a task's memory offers the CPU to others. */
static long wait_a_moment(uint32_t turn, const struct wait *wait)
{
	char byte;

	(void)turn;
	bpf_copy_from_user_task(&byte, 1, (const void *)wait->address, bpf_get_current_task_btf(),
				0);
	for (uint32_t i = 0; i < LOOKS_PER_YIELD; i++)
		if (bpf_ktime_get_ns() > wait->deadline)
			return LOOP_END;
	return is_over(wait) ? LOOP_END : LOOP_ON;
}

/* The loader's hook. It takes no signal and no stop, so it is harmless whoever has died. */
int await_probes(struct pt_regs *context)
{
	const uint64_t ids = current_ids();

	if (ids >> UPROBE_PID_SHIFT != bpf_get_attach_cookie(context) >> UPROBE_PID_SHIFT)
		return 0;

	struct wait wait = { bpf_ktime_get_ns() + PATIENCE, context->rsp,
			     __sync_fetch_and_add(&control.segment.loads.announced, 1) + 1 };

	tell(NEWS_WAITING, ids, 0);
	bpf_loop(LOOP_TURNS_MAX, wait_a_moment, &wait, 0);
	if (bpf_ktime_get_ns() > wait.deadline)
		WRITE(control.segment.loads.is_stalled, true);
	else if (!is_answered(&wait) && !READ(control.segment.loads.is_stalled) &&
		 READ(control.segment.activity) == ACTIVITY_ACTIVE)
		note_shortfall(SHORTFALL_LOADER_WAIT, ids);
	return 0;
}

int note_fork(struct bpf_raw_tracepoint_args *context)
{
	const uint64_t ids = task_ids(context->args[1]);

	if (ids >> UPROBE_PID_SHIFT == (uint32_t)ids)
		tell(NEWS_CODE, ids, 0);
	return 0;
}

int note_exec(void *context)
{
	(void)context;
	tell(NEWS_CODE, current_ids(), 0);
	return 0;
}

/* The second argument is the id that the thread had before its exec. */
int note_new_leader(struct bpf_raw_tracepoint_args *context)
{
	if ((uint32_t)context->args[1] != (uint32_t)bpf_get_current_pid_tgid())
		tell(NEWS_NEW_LEADER, current_ids(), 0);
	return 0;
}

/* A thread also exits when its whole process does, or when another calls exec. */
int note_leader_exit(void *context)
{
	enum { LINUX_SIGNAL_GROUP_EXIT = 4 };
	const uint64_t ids = current_ids();

	(void)context;
	if (ids >> UPROBE_PID_SHIFT != (uint32_t)ids)
		return 0;

	const uint64_t group = KERNEL_U64(bpf_get_current_task(), task_struct, signal);

	if (KERNEL_U32(group, signal_struct, live) > 0 &&
	    !(KERNEL_U32(group, signal_struct, flags) & LINUX_SIGNAL_GROUP_EXIT) &&
	    !KERNEL_U64(group, signal_struct, group_exec_task))
		tell(NEWS_LEADER_EXIT, ids, 0);
	return 0;
}

int note_mapping(struct bpf_raw_tracepoint_args *context)
{
	const struct pt_regs *registers =
		(const struct pt_regs *)bpf_task_pt_regs(bpf_get_current_task_btf());

	if (registers->orig_rax == __NR_mmap && registers->rdx & PROT_EXEC &&
	    !(registers->r10 & MAP_ANONYMOUS) && -context->args[1] > ERRNO_MAX)
		tell(NEWS_CODE, current_ids(), 0);
	return 0;
}

/* The table has the least and the greatest pid that matter. */
int note_exit(void *context)
{
	const uint64_t ids = current_ids(), *bounds = table_at(0);

	(void)context;
	if (ids >> UPROBE_PID_SHIFT < bounds[0] || ids >> UPROBE_PID_SHIFT > bounds[1])
		return 0;

	const uint64_t group = KERNEL_U64(bpf_get_current_task(), task_struct, signal);

	if (KERNEL_U32(group, signal_struct, live) == 0)
		tell(NEWS_EXIT, ids, KERNEL_U32(group, signal_struct, group_exit_code));
	return 0;
}
