/* Fires the probes of the proc provider: threads and processes that start, exec, signal and end. */
#include <dirent.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/libc.h"
#include "driver/events/format.h"
#include "driver/user/supervisor/supervisor.h"
#include "object/proc.h"

#define PROC_ARGUMENTS 3
#define SIGNALS_THAT_SPARE                                                                         \
	(SIGNAL_BIT(SIGCHLD) | SIGNAL_BIT(SIGCONT) | SIGNAL_BIT(SIGURG) | SIGNAL_BIT(SIGWINCH) |   \
	 SIGNAL_BIT(SIGSTOP) | SIGNAL_BIT(SIGTSTP) | SIGNAL_BIT(SIGTTIN) | SIGNAL_BIT(SIGTTOU))

/* What arguments point at lies where the simulator puts it, so that a replay sees the same. */
struct arguments {
	uint64_t values[PROC_ARGUMENTS];
	const void *bytes;
	size_t size;
};

struct thread_and_process {
	struct dif_lwpsinfo thread;
	struct dif_psinfo process;
};

static bool is_enabled(const struct supervisor *supervisor, enum proc_probe probe)
{
	return supervisor->activation.proc_entries[probe] != 0;
}

static void fire(struct supervisor *supervisor, struct task *task, enum proc_probe probe,
		 struct arguments arguments)
{
	const struct argument_window window = { EVENT_WINDOW_ADDRESS, arguments.bytes,
						(uint32_t)arguments.size };

	if (is_enabled(supervisor, probe))
		fire_for_task(supervisor, task,
			      (struct firing){ .entry = supervisor->activation.proc_entries[probe],
					       .arguments = arguments.values,
					       .argument_count = PROC_ARGUMENTS,
					       .window = arguments.size ? &window : NULL });
}

static void fire_with_number(struct supervisor *supervisor, struct task *task,
			     enum proc_probe probe, int number)
{
	fire(supervisor, task, probe, (struct arguments){ .values = { (uint64_t)number } });
}

static void fire_about_thread(struct supervisor *supervisor, struct task *task,
			      enum proc_probe probe, pid_t pid, pid_t tid, int number)
{
	struct thread_and_process about;

	if (!is_enabled(supervisor, probe))
		return;
	memset(&about, 0, sizeof(about));
	procfs_describe(pid, tid, HOST_LWPSINFO, 0, &about.thread, sizeof(about.thread));
	lineage_describe(supervisor->lineage, pid, tid, HOST_PSINFO, 0, &about.process,
			 sizeof(about.process));
	fire(supervisor, task, probe,
	     (struct arguments){
		     { EVENT_WINDOW_ADDRESS,
		       EVENT_WINDOW_ADDRESS + offsetof(struct thread_and_process, process),
		       (uint64_t)number },
		     &about,
		     sizeof(about) });
}

void announce_birth(struct supervisor *supervisor, struct task *parent, pid_t tid)
{
	struct dif_psinfo child;

	if (!is_enabled(supervisor, PROC_LWP_CREATE) && !is_enabled(supervisor, PROC_CREATE))
		return;
	bool is_thread = signal_thread(parent->process->pid, tid, 0) == 0;

	fire_about_thread(supervisor, parent, PROC_LWP_CREATE,
			  is_thread ? parent->process->pid : tid, tid, 0);
	if (is_thread || !is_enabled(supervisor, PROC_CREATE))
		return;
	memset(&child, 0, sizeof(child));
	lineage_describe(supervisor->lineage, tid, tid, HOST_PSINFO, 0, &child, sizeof(child));
	fire(supervisor, parent, PROC_CREATE,
	     (struct arguments){ { EVENT_WINDOW_ADDRESS }, &child, sizeof(child) });
}

void announce_start(struct supervisor *supervisor, struct task *task)
{
	if (task->tid == task->process->pid)
		fire_with_number(supervisor, task, PROC_START, 0);
	fire_with_number(supervisor, task, PROC_LWP_START, 0);
}

void announce_exec_success(struct supervisor *supervisor, struct task *task)
{
	fire_with_number(supervisor, task, PROC_EXEC_SUCCESS, 0);
}

/* A thread that was killed within a pid probe has left its slot in mid-firing. */
static void replace_torn_slot(struct supervisor *supervisor, struct task *task)
{
	struct registers registers;

	if (task->slot < 0 || task->block < 0 || !task->process->overlay ||
	    (registers_get(task->tid, &registers) &&
	     !range_holds(thread_block(task), registers.sp)))
		return;
	runtime_release_slot(supervisor->image, supervisor->segment, (uint32_t)task->slot);
	task->slot = -1;
}

void announce_exit(struct supervisor *supervisor, struct task *task, int status)
{
	struct process *process = task->process;

	if (!process || task->is_exiting ||
	    !(is_enabled(supervisor, PROC_LWP_EXIT) || is_enabled(supervisor, PROC_EXIT)))
		return;
	task->is_exiting = true;
	replace_torn_slot(supervisor, task);
	fire_with_number(supervisor, task, PROC_LWP_EXIT, 0);

	/* Only the thread that wrote the core is sure to say so. */
	process->has_dumped |= WIFSIGNALED(status) && WCOREDUMP(status);
	if (!task_alive_in(supervisor, process->pid))
		fire_with_number(supervisor, task, PROC_EXIT,
				 process->has_dumped   ? CLD_DUMPED
				 : WIFSIGNALED(status) ? CLD_KILLED
						       : CLD_EXITED);
}

static void announce_exec(struct supervisor *supervisor, struct task *task, uint64_t address)
{
	char path[PATH_MAX];

	if (!is_enabled(supervisor, PROC_EXEC))
		return;
	path[proc_peek(task->tid, address, path, sizeof(path) - 1)] = '\0';
	fire(supervisor, task, PROC_EXEC,
	     (struct arguments){ { EVENT_WINDOW_ADDRESS }, path, strlen(path) + 1 });
}

/* Signal 0 tells whether the receiver exists, and whether this user may signal it. */
static void announce_send(struct supervisor *supervisor, struct task *task, pid_t pid, pid_t tid,
			  int signal)
{
	if (pid <= 0 || tid <= 0 || signal_thread(pid, tid, 0) != 0)
		return;
	task->unseen_signal = 0;
	supervisor->known_signals |= SIGNAL_BIT(signal);
	fire_about_thread(supervisor, task, PROC_SIGNAL_SEND, pid, tid, signal);
}

/* As kill(2) reads a pid that is not positive. */
static void announce_send_to_many(struct supervisor *supervisor, struct task *task, pid_t whom,
				  int signal)
{
	const pid_t sender = task->process->pid;
	const int64_t group = whom == 0 ? getpgid(sender) : -(int64_t)whom;
	DIR *processes = opendir("/proc");

	for (const struct dirent *entry; processes && (entry = readdir(processes));) {
		pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);

		if (pid > 0 && (whom == -1 ? pid != 1 && pid != sender : getpgid(pid) == group))
			announce_send(supervisor, task, pid, pid, signal);
	}
	if (processes)
		closedir(processes);
}

static pid_t pid_behind_descriptor(const struct task *task, int descriptor)
{
	struct buffer text = { 0 };
	char name[32];

	snprintf(name, sizeof(name), "fdinfo/%d", descriptor);
	proc_read(task->tid, name, &text);
	pid_t pid = (pid_t)strtol(status_field(buffer_text(&text), "Pid"), NULL, 10);
	buffer_free(&text);
	return pid;
}

/* In another PID namespace, its numbers would name other processes than they do for us. */
static bool shares_our_pids(const struct task *task)
{
	struct stat theirs, ours;
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/ns/pid", task->tid);
	return stat(path, &theirs) == 0 && stat("/proc/self/ns/pid", &ours) == 0 &&
	       theirs.st_ino == ours.st_ino;
}

static void announce_signal_call(struct supervisor *supervisor, struct task *task,
				 const uint64_t arguments[SYSCALL_ARGUMENTS])
{
	const bool names_both =
		task->syscall == SYS_tgkill || task->syscall == SYS_rt_tgsigqueueinfo;
	const int signal = (int)arguments[names_both ? 2 : 1];
	pid_t whom = (pid_t)arguments[0];

	if (!is_enabled(supervisor, PROC_SIGNAL_SEND) || signal <= 0 || signal >= NSIG)
		return;
	task->unseen_signal = signal;
	if (task->syscall == SYS_pidfd_send_signal)
		whom = pid_behind_descriptor(task, whom);
	else if (!shares_our_pids(task))
		return;

	if (names_both)
		announce_send(supervisor, task, whom, (pid_t)arguments[1], signal);
	else if (whom > 0)
		announce_send(supervisor, task, (pid_t)proc_status_number(whom, "Tgid", 10), whom,
			      signal);
	else if (task->syscall == SYS_kill)
		announce_send_to_many(supervisor, task, whom, signal);
}

void announce_call(struct supervisor *supervisor, struct task *task,
		   const uint64_t arguments[SYSCALL_ARGUMENTS])
{
	switch (task->syscall) {
	case SYS_execve:
	case SYS_execveat:
		announce_exec(supervisor, task, arguments[task->syscall == SYS_execveat]);
		break;
	case SYS_kill:
	case SYS_tkill:
	case SYS_tgkill:
	case SYS_rt_sigqueueinfo:
	case SYS_rt_tgsigqueueinfo:
	case SYS_pidfd_send_signal:
		announce_signal_call(supervisor, task, arguments);
		break;
	default:
		break;
	}
}

void announce_return(struct supervisor *supervisor, struct task *task)
{
	if (task->unseen_signal && !task->last_errno) {
		supervisor->known_signals |= SIGNAL_BIT(task->unseen_signal);
		post_shortfall(
			supervisor,
			"signal-send missed signal %d from %s (pid %d), whose receiver dtrace "
			"could not find; run dtrace in that PID namespace, or as root",
			task->unseen_signal, task->process->execname, task->process->pid);
	}
	task->unseen_signal = 0;
	if (task->last_errno && (task->syscall == SYS_execve || task->syscall == SYS_execveat))
		fire_with_number(supervisor, task, PROC_EXEC_FAILURE, task->last_errno);
}

static bool is_in_set(const char *status, const char *set, int signal)
{
	return (strtoull(status_field(status, set), NULL, 16) & SIGNAL_BIT(signal)) != 0;
}

/*
 * Nothing outside a process knows the address of a handler. An interrupt that is left pending stops
 * the thread again once the kernel has built the signal's frame, before the first instruction.
 */
static void await_handler(struct task *task)
{
	siginfo_t info;

	if (ptrace(PTRACE_GETSIGINFO, task->tid, NULL, &info) != 0)
		return;
	task->caught = (struct dif_siginfo){ info.si_signo, info.si_errno, info.si_code };
	ptrace(PTRACE_INTERRUPT, task->tid, NULL, NULL);
}

/* The end of every child sends SIGCHLD, and proc:::exit has shown that. */
static void report_unseen_sender(struct supervisor *supervisor, const struct task *task, int signal)
{
	if (!is_enabled(supervisor, PROC_SIGNAL_SEND) || signal == SIGCHLD ||
	    (supervisor->known_signals & SIGNAL_BIT(signal)))
		return;
	supervisor->known_signals |= SIGNAL_BIT(signal);
	post_shortfall(supervisor,
		       "signal-send missed signal %d to %s (pid %d), which came from the kernel or "
		       "a process that is not traced; use signal-handle, or run dtrace as root",
		       signal, task->process->execname, task->process->pid);
}

/* A signal that we have just blocked is queued again, and comes back. */
void announce_signal(struct supervisor *supervisor, struct task *task, int signal)
{
	struct buffer text = { 0 };

	report_unseen_sender(supervisor, task, signal);
	if (!is_enabled(supervisor, PROC_SIGNAL_HANDLE) || task->is_escorted)
		return;
	bool is_known = proc_read(task->tid, "status", &text) == 0;
	const char *status = buffer_text(&text);

	if (is_known && !is_in_set(status, "SigBlk", signal) &&
	    !is_in_set(status, "SigIgn", signal)) {
		if (is_in_set(status, "SigCgt", signal))
			await_handler(task);
		else if (!(SIGNAL_BIT(signal) & SIGNALS_THAT_SPARE))
			fire_with_number(supervisor, task, PROC_SIGNAL_HANDLE, signal);
	}
	buffer_free(&text);
}

void announce_handler(struct supervisor *supervisor, struct task *task)
{
	const struct dif_siginfo info = task->caught;
	struct registers registers;

	if (!info.si_signo || !registers_get(task->tid, &registers) ||
	    (task->owed_handler && range_holds(thread_block(task), registers.sp)))
		return;
	if (task->owed_handler)
		registers.pc = task->owed_handler;
	task->caught.si_signo = 0;
	task->owed_handler = 0;
	fire(supervisor, task, PROC_SIGNAL_HANDLE,
	     (struct arguments){ { (uint64_t)info.si_signo, EVENT_WINDOW_ADDRESS, registers.pc },
				 &info,
				 sizeof(info) });
}
