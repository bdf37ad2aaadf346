/*
 * Tells which tasks are the tracer's to see, and by what ids. The linker picks the routines for the
 * machine's first PID namespace or those for any other.
 */
#include "driver/bpf/kernel/kernel.h"

enum { PID_SHIFT = 32 };

ROUTINE uint64_t current_ids_on_host(void)
{
	return bpf_get_current_pid_tgid();
}

ROUTINE uint64_t task_ids_on_host(uint64_t task)
{
	return KERNEL_U32(task, task_struct, tgid) << PID_SHIFT |
	       KERNEL_U32(task, task_struct, pid);
}

static uint64_t numbers_at(uint64_t pid, uint64_t level)
{
	return pid + KERNEL_OFFSET(pid, numbers) + level * KERNEL_SIZE(upid);
}

/* A struct pid has a number in its own namespace and in each one above. */
ROUTINE uint64_t task_ids_in_namespace(uint64_t task)
{
	const uint64_t level = control.namespace_level;
	const uint64_t thread = KERNEL_U64(task, task_struct, thread_pid);

	if (!thread || KERNEL_U32(thread, pid, level) < level ||
	    KERNEL_U64(numbers_at(thread, level), upid, ns) != control.namespace)
		return IDS_OUTSIDE;

	const uint64_t leader = KERNEL_U64(task, task_struct, group_leader);
	const uint64_t process = KERNEL_U64(leader, task_struct, thread_pid);

	return KERNEL_U32(numbers_at(process, level), upid, nr) << PID_SHIFT |
	       KERNEL_U32(numbers_at(thread, level), upid, nr);
}

/* The helper is quicker, but knows nothing of the namespaces below. */
static uint64_t look_up_current_ids(void)
{
	struct bpf_pidns_info ids;

	if (bpf_get_ns_current_pid_tgid(SETTING(namespace_device), SETTING(namespace_inode), &ids,
					sizeof(ids)) == 0)
		return (uint64_t)ids.tgid << PID_SHIFT | ids.pid;
	return task_ids_in_namespace(bpf_get_current_task());
}

/*
 * Looking costs as much as the rest of a small firing, so each CPU remembers its last answer. A tid
 * is soon used again, but never with the same start time. Both are mixed with the answer, so that
 * words from firings that have interrupted each other match no task, and nor do zeros.
 */
ROUTINE uint64_t current_ids_in_namespace(void)
{
	const char *task = (const char *)bpf_get_current_task_btf();
	const uint64_t start = *(const uint64_t *)(task + KERNEL_OFFSET(task_struct, start_time));
	const uint64_t tid =
		~(uint64_t) * (const uint32_t *)(task + KERNEL_OFFSET(task_struct, pid));
	struct cpu_state *state = cpu_state(bpf_get_smp_processor_id());
	uint64_t ids = READ(state->last_ids);

	if (READ(state->last_start) == (start ^ ids) && READ(state->last_tid) == (tid ^ ids))
		return ids;
	ids = look_up_current_ids();
	WRITE(state->last_ids, ids);
	WRITE(state->last_start, start ^ ids);
	WRITE(state->last_tid, tid ^ ids);
	return ids;
}

/* The tracer runs this once, on itself. Nothing is in scope if it fails. */
int learn_namespace(void *context)
{
	const uint64_t thread = KERNEL_U64(bpf_get_current_task(), task_struct, thread_pid);

	(void)context;
	control.namespace_level = KERNEL_U32(thread, pid, level);
	control.namespace = KERNEL_U64(numbers_at(thread, control.namespace_level), upid, ns);
	return 0;
}
