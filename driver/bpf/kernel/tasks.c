/* What D can ask about a process, a thread or a CPU. It follows what /proc would say. */
#include "driver/bpf/kernel/calls.h"
#include "driver/bpf/kernel/describe.h"

enum {
	ANCESTORS_MAX = 4096,
	DATA_MODEL_ILP32 = 1,
	DATA_MODEL_LP64 = 2,
	REAL_TIME_PRIORITIES = 100,
	LINUX_TASK_STOPPED = 0x4,
	LINUX_TASK_TRACED = 0x8,
	LINUX_TASK_WAKING = 0x200,
	LINUX_TASK_NEW = 0x800,
};

/* illumos's values of pr_state */
enum { STATE_ASLEEP = 1, STATE_RUNNABLE, STATE_ZOMBIE, STATE_STOPPED };

static bool is_visible(uint64_t task)
{
	return task && task_ids(task) != IDS_OUTSIDE;
}

/* 0 if it is out of scope. */
static uint64_t process_id(uint64_t task)
{
	const uint64_t ids = task_ids(task);

	return ids == IDS_OUTSIDE ? 0 : ids >> 32;
}

ROUTINE uint64_t is_supervisor(uint64_t task)
{
	const uint64_t pid = control.supervisors[0] ? process_id(task) : 0;

#pragma clang loop unroll(disable)
	for (size_t i = 0; pid && i < SUPERVISORS_MAX && control.supervisors[i]; i++)
		if (control.supervisors[i] == pid)
			return true;
	return false;
}

static uint64_t parent_of(uint64_t task)
{
	const uint64_t parent = KERNEL_U64(task, task_struct, real_parent);

	return is_supervisor(parent) ? control.tracer : parent;
}

/* The tracer runs this on itself. */
int learn_tracer(void *context)
{
	const uint64_t task = bpf_get_current_task();
	const uint64_t paths = KERNEL_U64(task, task_struct, fs);

	(void)context;
	control.tracer = KERNEL_U64(task, task_struct, group_leader);
	control.root_mount = KERNEL_U64(paths, fs_struct, root.mnt) - KERNEL_OFFSET(mount, mnt);
	control.root_dentry = KERNEL_U64(paths, fs_struct, root.dentry);
	return 0;
}

static void copy_name(char *to, uint32_t size, uint64_t task)
{
	bpf_probe_read_kernel_str(to, size,
				  (const void *)(task + KERNEL_OFFSET(task_struct, comm)));
}

/* The number that the tracer's namespace has for a process's group or session. */
static int32_t group_id(uint64_t signal, uint64_t kind)
{
	const uint64_t level = control.namespace_level;
	const uint64_t pid =
		kernel_read(signal + KERNEL_OFFSET(signal_struct, pids) + kind * WORD, WORD);
	const uint64_t numbers = pid + KERNEL_OFFSET(pid, numbers) + level * KERNEL_SIZE(upid);

	if (level && (KERNEL_U32(pid, pid, level) < level ||
		      KERNEL_U64(numbers, upid, ns) != control.namespace))
		return 0;
	return (int32_t)KERNEL_U32(numbers, upid, nr);
}

/* Encoded as stat(2) does. */
static uint64_t terminal_device(uint64_t terminal)
{
	if (!terminal)
		return 0;

	const uint64_t driver = KERNEL_U64(terminal, tty_struct, driver);
	const uint64_t minor = KERNEL_U32(driver, tty_driver, minor_start) +
			       KERNEL_U32(terminal, tty_struct, index);

	return (minor & 0xff) | KERNEL_U32(driver, tty_driver, major) << 8 | minor >> 8 << 20;
}

ROUTINE uint64_t put_family(struct workspace *work, uint64_t place, uint64_t task)
{
	struct dif_psinfo *info = workspace_at(work, place);
	const uint64_t signal = KERNEL_U64(task, task_struct, signal);

	info->pr_pid = (int32_t)process_id(task);
	info->pr_ppid = (int32_t)process_id(parent_of(task));
	info->pr_nlwp = (int32_t)KERNEL_U32(signal, signal_struct, nr_threads);
	info->pr_pgid = group_id(signal, KERNEL_ENUMERATOR(pid_type, PIDTYPE_PGID));
	info->pr_sid = group_id(signal, KERNEL_ENUMERATOR(pid_type, PIDTYPE_SID));
	info->pr_ttydev = terminal_device(KERNEL_U64(signal, signal_struct, tty));
	return 0;
}

static void put_identity(struct dif_psinfo *info, uint64_t task)
{
	const uint64_t credentials = KERNEL_U64(task, task_struct, real_cred);

	info->pr_uid = (uint32_t)KERNEL_U32(credentials, cred, uid);
	info->pr_euid = (uint32_t)KERNEL_U32(credentials, cred, euid);
	info->pr_gid = (uint32_t)KERNEL_U32(credentials, cred, gid);
	info->pr_egid = (uint32_t)KERNEL_U32(credentials, cred, egid);
	info->pr_addr = KERNEL_U64(task, task_struct, group_leader);
	info->pr_dmodel = DATA_MODEL_LP64;
	copy_name(info->pr_fname, sizeof(info->pr_fname), info->pr_addr);
}

/* Has no branch, which the verifier would follow both ways for each byte. */
static uint64_t nuls_to_spaces(uint64_t word)
{
	const uint64_t low_bits = UINT64_C(0x7f7f7f7f7f7f7f7f);

	return word | ~(((word & low_bits) + low_bits) | word | low_bits) >> 2;
}

static bool put_command_line(struct workspace *work, uint64_t place, uint64_t memory)
{
	enum { ROOM = sizeof(((struct dif_psinfo *)NULL)->pr_psargs) };
	uint64_t *words = workspace_at(work, place);
	const uint64_t start = KERNEL_U64(memory, mm_struct, arg_start);
	const uint64_t end = KERNEL_U64(memory, mm_struct, arg_end);

	if (end <= start)
		return false;

	const uint64_t length = at_most(end - start - 1, ROOM - 1);

	if (bpf_probe_read_user(words, (uint32_t)length, (const void *)start) != 0)
		return false;
	for (size_t i = 0; i < ROOM / WORD; i++)
		words[i] = nuls_to_spaces(words[i]);
	/* A read that fails clears its destination. */
	bpf_probe_read_kernel(workspace_at(work, place + length),
			      (uint32_t)at_most(ROOM - length, ROOM), NULL);
	return true;
}

/*
 * A process's stack starts with argc, then argv and envp, each ended by a null pointer. Only the
 * current process's memory can be read; any other has its name for arguments.
 */
ROUTINE uint64_t put_arguments(struct workspace *work, uint64_t place, uint64_t task)
{
	struct dif_psinfo *info = workspace_at(work, place);
	const uint64_t memory = KERNEL_U64(task, task_struct, mm);
	const uint64_t stack = KERNEL_U64(memory, mm_struct, start_stack);
	const uint64_t pointer_size = stack >> 32 ? sizeof(uint64_t) : sizeof(uint32_t);

	if (stack) {
		info->pr_dmodel = stack >> 32 ? DATA_MODEL_LP64 : DATA_MODEL_ILP32;
		info->pr_argv = stack + pointer_size;
	}
	if (!stack || memory != KERNEL_U64(bpf_get_current_task(), task_struct, mm) ||
	    !put_command_line(work, place + offsetof(struct dif_psinfo, pr_psargs), memory)) {
		copy_name(info->pr_psargs, sizeof(info->pr_fname), info->pr_addr);
	} else if (!bpf_probe_read_user(&info->pr_argc, sizeof(info->pr_argc),
					(const void *)stack)) {
		info->pr_envp = info->pr_argv + ((uint64_t)info->pr_argc + 1) * pointer_size;
		return 0;
	}
	/* A kernel thread has no more than its name. For any other, memory.c notes a use. */
	if (!is_kernel_thread(task))
		work->guessed_arguments =
			(uint32_t)(place + offsetof(struct dif_psinfo, pr_psargs) -
				   SETTING(scratch));
	return 0;
}

static uint64_t fill_process(struct workspace *work, uint64_t task, uint64_t memory_owner)
{
	const uint64_t place = scratch_take_zeros(work, sizeof(struct dif_psinfo));

	if (place && is_visible(task)) {
		put_identity(workspace_at(work, place), task);
		put_family(work, place, task);
		put_arguments(work, place, memory_owner);
	}
	return scratch_address(place);
}

ROUTINE uint64_t describe_process(struct workspace *work, uint64_t task)
{
	return fill_process(work, task, task);
}

ROUTINE uint64_t describe_child(struct workspace *work, uint64_t task)
{
	return fill_process(work, task, bpf_get_current_task());
}

static uint64_t thread_state(const struct workspace *work, uint64_t task)
{
	const bool is_firing = task == firing_task(work);

	if (is_firing && work->standing != STANDING_LEAVES)
		return work->standing == STANDING_RUNS ? DIF_STATE_ON_CPU : STATE_RUNNABLE;
	if (KERNEL_U32(task, task_struct, exit_state))
		return STATE_ZOMBIE;

	const uint64_t state = KERNEL_U32(task, task_struct, __state);

	if (state & ~(uint64_t)(LINUX_TASK_WAKING | LINUX_TASK_NEW))
		return state & (LINUX_TASK_STOPPED | LINUX_TASK_TRACED) ? STATE_STOPPED
									: STATE_ASLEEP;
	return !is_firing && kernel_read(task + KERNEL_OFFSET(task_struct, on_cpu), 1)
		       ? DIF_STATE_ON_CPU
		       : STATE_RUNNABLE;
}

static void put_scheduling(struct dif_lwpsinfo *info, uint64_t task, uint64_t state)
{
	static const char letters[] = "?SRZTIO";
	static const char classes[][sizeof(info->pr_clname)] = DIF_CLASS_NAMES;
	const uint64_t policy = KERNEL_U32(task, task_struct, policy);

	if (policy < COUNT_OF(classes))
		bpf_probe_read_kernel(info->pr_clname, sizeof(info->pr_clname),
				      classes[at_most(policy, COUNT_OF(classes) - 1)]);
	info->pr_state = (int8_t)state;
	info->pr_sname = letters[at_most(state, DIF_STATE_ON_CPU)];
	info->pr_pri = (int32_t)KERNEL_U32(task, task_struct, prio) - REAL_TIME_PRIORITIES;
	info->pr_onpro = (int32_t)KERNEL_U32(task, task_struct, thread_info.cpu);
}

/* Every task keeps its registers at the same place in its kernel stack. */
static int16_t call_number(struct workspace *work, uint64_t task)
{
	const uint64_t offset = address_of(work, user_registers()) -
				KERNEL_U64(bpf_get_current_task(), task_struct, stack);
	const uint64_t registers = KERNEL_U64(task, task_struct, stack) + offset;

	if (!KERNEL_U64(task, task_struct, mm))
		return DIF_NO_SYSCALL;
	return (int16_t)kernel_read(registers + offsetof(struct pt_regs, orig_rax), WORD);
}

ROUTINE uint64_t describe_thread(struct workspace *work, uint64_t task)
{
	const uint64_t place = scratch_take_zeros(work, sizeof(struct dif_lwpsinfo));
	struct dif_lwpsinfo *info = workspace_at(work, place);

	if (place && is_visible(task)) {
		info->pr_flag = (int32_t)KERNEL_U32(task, task_struct, flags);
		info->pr_lwpid = (int32_t)task_ids(task);
		info->pr_addr = task;
		info->pr_syscall = call_number(work, task);
		copy_name(info->pr_name, sizeof(info->pr_name), task);
		put_scheduling(info, task, thread_state(work, task));
	}
	return scratch_address(place);
}

ROUTINE uint64_t describe_cpu(struct workspace *work, uint64_t cpu)
{
	const uint64_t place = scratch_take(work, sizeof(struct dif_cpuinfo));
	struct dif_cpuinfo *info = workspace_at(work, place);

	if (place)
		*info = (struct dif_cpuinfo){ .cpu_id = (int32_t)cpu };
	return scratch_address(place);
}

ROUTINE uint64_t variable_curpsinfo(struct workspace *work)
{
	return fill_process(work, firing_task(work), firing_task(work));
}

ROUTINE uint64_t variable_curlwpsinfo(struct workspace *work)
{
	return describe_thread(work, firing_task(work));
}

ROUTINE uint64_t variable_curcpu(struct workspace *work)
{
	return describe_cpu(work, work->cpu);
}

ROUTINE uint64_t variable_ppid(struct workspace *work)
{
	return is_outside(work) ? 0 : process_id(parent_of(firing_task(work)));
}

static uint64_t own_credentials(const struct workspace *work)
{
	return KERNEL_U64(firing_task(work), task_struct, real_cred);
}

/* These two are the effective ones, as on illumos. */
ROUTINE uint64_t variable_uid(struct workspace *work)
{
	return KERNEL_U32(own_credentials(work), cred, euid);
}

ROUTINE uint64_t variable_gid(struct workspace *work)
{
	return KERNEL_U32(own_credentials(work), cred, egid);
}

struct ancestry {
	uint64_t task;
	uint64_t pid;
};

static long ancestor_turn(uint32_t turn, struct workspace **frame)
{
	struct workspace *work = *frame;
	struct ancestry *line = LOOP_STATE(work, outer_loop, struct ancestry);

	(void)turn;
	line->pid = process_id(line->task);
	line->task = parent_of(line->task);
	return line->pid == 0 || line->pid == argument(work, 0) ? LOOP_END : LOOP_ON;
}

ROUTINE uint64_t subroutine_progenyof(struct workspace *work)
{
	struct ancestry *line = LOOP_STATE(work, outer_loop, struct ancestry);

	if (is_outside(work))
		return false;
	line->task = firing_task(work);
	REPEAT(work, ANCESTORS_MAX, ancestor_turn);
	return READ(line->pid) == argument(work, 0);
}
