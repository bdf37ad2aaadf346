/* The proc provider. Each program's table has an entry for each enum proc_probe. */
#include "driver/providers/proc.h"

#include <asm/unistd.h>

#include "driver/bpf/kernel/calls.h"
#include "driver/bpf/kernel/describe.h"
#include "driver/bpf/kernel/firing.h"

enum { PATH_LENGTH_MAX = 4095, SIGNAL_MASK = 0x7f, CORE_DUMPED = 0x80 };
enum { CHILD_EXITED = 1, CHILD_KILLED, CHILD_DUMPED };

enum linux_signal {
	SIGNAL_ILL = 4,
	SIGNAL_TRAP = 5,
	SIGNAL_BUS = 7,
	SIGNAL_FPE = 8,
	SIGNAL_KILL = 9,
	SIGNAL_SEGV = 11,
	SIGNAL_CHLD = 17,
	SIGNAL_URG = 23,
	SIGNAL_WINCH = 28,
};

/* What the kernel passes in place of a siginfo, a handler, and the outcome of sending. */
enum { INFO_OF_USER, INFO_OF_KERNEL };
enum { HANDLER_DEFAULT, HANDLER_IGNORE };
enum { SENT_IGNORED = 1, SENT_OVERFLOW = 3 };

static void fire(struct workspace *work, void *context, enum proc_probe probe, uint64_t arguments)
{
	work->argument_count = arguments;
	firing_run(work, context, table_entry(probe));
}

static uint64_t *mark_for(uint64_t *marks, uint64_t address)
{
	return &marks[masked(hash_finish(hash_step(0, address)), PROC_MARKS - 1)];
}

/* Threads that end together would each speak for the process. True for the first that asks. */
static bool is_first_of_process(uint64_t *marks, uint64_t task)
{
	const uint64_t shared = KERNEL_U64(task, task_struct, signal);
	const uint64_t process = shared ^ KERNEL_U64(KERNEL_U64(task, task_struct, group_leader),
						     task_struct, start_time);

	return __sync_lock_test_and_set(mark_for(marks, shared), process) != process;
}

static uint64_t group_status(uint64_t task)
{
	return KERNEL_U32(KERNEL_U64(task, task_struct, signal), signal_struct, group_exit_code);
}

/* ---- Births and deaths ---- */

int fire_proc_fork(struct bpf_raw_tracepoint_args *context)
{
	const uint64_t child = context->args[1];
	struct workspace *work = firing_open();

	if (!work)
		return 0;

	const bool is_process = KERNEL_U64(child, task_struct, group_leader) == child;

	if (SETTING(reads_arguments)) {
		work->arguments[0] = describe_thread(work, child);
		work->arguments[1] = describe_child(work, child);
	}
	fire(work, context, PROC_LWP_CREATE, 2);
	work->arguments[0] = work->arguments[1];
	if (is_process)
		fire(work, context, PROC_CREATE, 1);
	firing_close(work);
	return 0;
}

static uint64_t cause_of_death(uint64_t task)
{
	const uint64_t status = group_status(task) ?: KERNEL_U32(task, task_struct, exit_code);

	if (status & CORE_DUMPED)
		return CHILD_DUMPED;
	return status & SIGNAL_MASK ? CHILD_KILLED : CHILD_EXITED;
}

int fire_proc_exit(struct bpf_raw_tracepoint_args *context)
{
	const uint64_t task = context->args[0];
	struct workspace *work = firing_open();

	if (!work)
		return 0;
	fire(work, context, PROC_LWP_EXIT, 0);
	if (KERNEL_U32(KERNEL_U64(task, task_struct, signal), signal_struct, live) == 0 &&
	    is_first_of_process(control.proc.exited, task)) {
		work->arguments[0] = cause_of_death(task);
		fire(work, context, PROC_EXIT, 1);
	}
	firing_close(work);
	return 0;
}

/* ---- System calls ---- */

static bool is_exec(uint64_t number)
{
	const uint64_t call = call_meant(number);

	return call == __NR_execve || call == __NR_execveat;
}

static bool is_fork(uint64_t number)
{
	const uint64_t call = call_meant(number);

	return call == __NR_fork || call == __NR_vfork || call == __NR_clone || call == __NR_clone3;
}

static uint64_t path_of_exec(void)
{
	const struct pt_regs *registers = user_registers();
	const uint64_t first =
		is_32_bit_call() ? (uint32_t)READ(registers->rbx) : READ(registers->rdi);
	const uint64_t second =
		is_32_bit_call() ? (uint32_t)READ(registers->rcx) : READ(registers->rsi);

	return call_meant(registers->orig_rax) == __NR_execveat ? second : first;
}

/* Makes the path the argument. False, with an empty one, if it is not in memory. */
ROUTINE uint64_t take_exec_path(struct workspace *work)
{
	const uint64_t place = scratch_take(work, PATH_LENGTH_MAX + 1);

	if (!place)
		return false;

	const uint64_t length = move(work, place, path_of_exec(), PATH_LENGTH_MAX, MOVE_USER_TEXT);
	const uint64_t kept = length == MOVE_FAILED ? 0 : length;

	*(uint64_t *)workspace_at(work, place + kept) = 0;
	work->scratch_used = align_up(place - SETTING(scratch) + kept + 1, WORD);
	work->arguments[0] = scratch_address(place);
	return length != MOVE_FAILED;
}

/*
 * A new child has few of its pages mapped, so the path is often not in memory until the kernel has
 * read it. The probe is then owed: it fires at the kernel's next allocation, or as the call fails.
 */
static uint64_t *owed_exec(void)
{
	return mark_for(control.proc.owing_exec, bpf_get_current_task());
}

static bool owes_exec(void)
{
	return READ(*owed_exec()) == bpf_get_current_task();
}

static bool settle_exec(void)
{
	return SWAP(*owed_exec(), bpf_get_current_task(), 0);
}

int fire_proc_call(struct bpf_raw_tracepoint_args *context)
{
	struct workspace *work = is_exec(context->args[1]) ? firing_open() : NULL;

	if (!work)
		return 0;
	if (!SETTING(reads_arguments) || take_exec_path(work) ||
	    !SWAP(*owed_exec(), 0, bpf_get_current_task()))
		fire(work, context, PROC_EXEC, 1);
	firing_close(work);
	return 0;
}

int fire_proc_owed(struct bpf_raw_tracepoint_args *context)
{
	struct workspace *work = owes_exec() ? firing_open() : NULL;

	if (!work)
		return 0;
	if (take_exec_path(work) && settle_exec())
		fire(work, context, PROC_EXEC, 1);
	firing_close(work);
	return 0;
}

int fire_proc_exec_return(struct bpf_raw_tracepoint_args *context)
{
	const struct pt_regs *registers = user_registers();

	if (!is_exec(registers->orig_rax))
		return 0;

	const bool is_owed = settle_exec();
	struct workspace *work = firing_open();

	if (!work)
		return 0;
	if (is_owed) {
		take_exec_path(work);
		fire(work, context, PROC_EXEC, 1);
	}
	work->arguments[0] = work->error_number = error_of(context->args[1]);
	if (work->error_number)
		fire(work, context, PROC_EXEC_FAILURE, 1);
	firing_close(work);
	return 0;
}

int fire_proc_exec(struct bpf_raw_tracepoint_args *context)
{
	struct workspace *work = firing_open();

	if (!work)
		return 0;
	fire(work, context, PROC_EXEC_SUCCESS, 0);
	firing_close(work);
	return 0;
}

/* A new thread's first act is to return 0 from the call that made it. */
int fire_proc_start(struct bpf_raw_tracepoint_args *context)
{
	if (context->args[1] != 0)
		return 0;

	const struct pt_regs *registers = user_registers();
	struct workspace *work = is_fork(registers->orig_rax) ? firing_open() : NULL;

	if (!work)
		return 0;
	if (work->ids >> 32 == (uint32_t)work->ids)
		fire(work, context, PROC_START, 0);
	fire(work, context, PROC_LWP_START, 0);
	firing_close(work);
	return 0;
}

/* ---- Signals ---- */

/* The kernel's siginfo starts as ours does. */
static uint64_t describe_signal(struct workspace *work, uint64_t info)
{
	const uint64_t place = scratch_take(work, sizeof(struct dif_siginfo));

	if (place)
		bpf_probe_read_kernel(workspace_at(work, place), sizeof(struct dif_siginfo),
				      (const void *)info);
	return scratch_address(place);
}

/* Positive if the kernel, and no process, is the sender. */
static int32_t signal_code(uint64_t info)
{
	enum { CODE_OF_KERNEL = 0x80 };

	if (info <= INFO_OF_KERNEL)
		return info == INFO_OF_KERNEL ? CODE_OF_KERNEL : 0;
	return (int32_t)kernel_read(info + offsetof(struct dif_siginfo, si_code), sizeof(int32_t));
}

/* illumos's number for the machine fault behind a signal from the kernel; or 0. */
static uint64_t fault_kind(uint64_t signal, int32_t code)
{
	enum { ILLEGAL = 1, BREAKPOINT = 3, TRACE, ACCESS, BOUNDS, OVERFLOW, ZERO_DIVISOR, FLOAT };
	enum { SEGV_UNMAPPED = 1, TRAP_STEP = 2, FPE_DIVISION = 1, FPE_OVERFLOW = 2 };

	switch (signal) {
	case SIGNAL_ILL:
		return ILLEGAL;
	case SIGNAL_TRAP:
		return code == TRAP_STEP ? TRACE : BREAKPOINT;
	case SIGNAL_BUS:
		return ACCESS;
	case SIGNAL_SEGV:
		return code == SEGV_UNMAPPED ? BOUNDS : ACCESS;
	case SIGNAL_FPE:
		return code == FPE_DIVISION   ? ZERO_DIVISOR
		       : code == FPE_OVERFLOW ? OVERFLOW
					      : FLOAT;
	default:
		return 0;
	}
}

int fire_proc_fault(struct bpf_raw_tracepoint_args *context)
{
	const int32_t code = signal_code(context->args[1]);
	const uint64_t kind = code > 0 ? fault_kind((uint32_t)context->args[0], code) : 0;
	struct workspace *work =
		kind && context->args[2] == bpf_get_current_task() ? firing_open() : NULL;

	if (!work)
		return 0;
	work->arguments[0] = kind;
	work->arguments[1] = describe_signal(work, context->args[1]);
	fire(work, context, PROC_FAULT, 2);
	firing_close(work);
	return 0;
}

/* The kernel sends from whatever task it has interrupted, so there the receiver sets the scope. */
int fire_proc_send(struct bpf_raw_tracepoint_args *context)
{
	const uint64_t receiver = context->args[2];
	const uint32_t outcome = (uint32_t)context->args[4];
	const bool is_from_kernel = signal_code(context->args[1]) > 0;

	if (outcome == SENT_OVERFLOW ||
	    (is_from_kernel ? task_ids(receiver) : current_ids()) == IDS_OUTSIDE)
		return 0;
	/* It gets a SIGCHLD at each ptrace stop, which is the tracer's own doing. */
	if (is_from_kernel && is_supervisor(receiver))
		return 0;

	struct workspace *work = firing_open_as(current_ids());

	if (!work)
		return 0;
	if (SETTING(reads_arguments)) {
		work->arguments[0] = describe_thread(work, receiver);
		work->arguments[1] = describe_process(work, receiver);
		work->arguments[2] = (uint32_t)context->args[0];
	}
	if (outcome != SENT_IGNORED || !is_from_kernel)
		fire(work, context, PROC_SIGNAL_SEND, 3);
	if (outcome == SENT_IGNORED)
		fire(work, context, PROC_SIGNAL_DISCARD, 3);
	firing_close(work);
	return 0;
}

/* The signal that kills the process, or 0. Its threads are told to end by a bare SIGKILL. */
static uint64_t fatal_signal(uint64_t signal, uint64_t info)
{
	if (signal == SIGNAL_KILL && info == INFO_OF_USER)
		signal = group_status(bpf_get_current_task()) & SIGNAL_MASK;

	/* From SIGCHLD to SIGURG are those that continue or stop it. */
	const bool spares =
		(signal >= SIGNAL_CHLD && signal <= SIGNAL_URG) || signal == SIGNAL_WINCH;

	return spares || signal == SIGNAL_KILL ? 0 : signal;
}

int fire_proc_handle(struct bpf_raw_tracepoint_args *context)
{
	const uint64_t handler = KERNEL_U64(context->args[2], k_sigaction, sa.sa_handler);
	const uint64_t signal = handler == HANDLER_DEFAULT
					? fatal_signal((uint32_t)context->args[0], context->args[1])
					: (uint32_t)context->args[0];
	struct workspace *work = signal && handler != HANDLER_IGNORE ? firing_open() : NULL;

	if (!work)
		return 0;
	work->arguments[0] = signal;
	work->arguments[1] = handler ? describe_signal(work, context->args[1]) : 0;
	work->arguments[2] = handler;
	if (handler || is_first_of_process(control.proc.killed, bpf_get_current_task()))
		fire(work, context, PROC_SIGNAL_HANDLE, 3);
	firing_close(work);
	return 0;
}
