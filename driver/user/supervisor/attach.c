/* Attaches to every thread of a running process, or says why that cannot be done. */
#include <dirent.h>
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "driver/user/supervisor/supervisor.h"
#include "object/proc.h"

#define YAMA_SCOPE "/proc/sys/kernel/yama/ptrace_scope"
/* Longer than a supervisor takes to leave, even if it has to wait for a signal handler. */
#define PATIENCE_NANOSECONDS 2000000000
#define RETRY_MICROSECONDS 5000

int seize(pid_t tid)
{
	long options = PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK |
		       PTRACE_O_TRACEVFORK | PTRACE_O_TRACEEXEC | PTRACE_O_TRACEEXIT;

	return (int)ptrace(PTRACE_SEIZE, tid, NULL, options);
}

static bool read_start(const char *path, void *to, size_t size)
{
	int descriptor = open(path, O_RDONLY | O_CLOEXEC);
	bool is_read = read(descriptor, to, size) == (ssize_t)size;

	close(descriptor);
	return is_read;
}

bool is_foreign_program(pid_t pid)
{
	Elf64_Ehdr header;
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/exe", pid);
	return read_start(path, &header, sizeof(header)) &&
	       (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_machine != machine.elf_machine);
}

int check_program(pid_t pid, struct error *error)
{
	if (is_foreign_program(pid))
		return error_set(error, ENOEXEC,
				 "it is a 32-bit program; trace a 64-bit build of it");
	return 0;
}

/* A program that we may not read makes its process private, and so cannot be looked at. */
static bool has_lost_privilege(pid_t pid)
{
	char path[64];
	struct stat program;

	snprintf(path, sizeof(path), "/proc/%d/exe", pid);
	return geteuid() != 0 && (stat(path, &program) != 0 ||
				  (program.st_mode & S_ISUID && program.st_uid != geteuid()) ||
				  (program.st_mode & S_ISGID && program.st_gid != getegid()));
}

void report_lost_privilege(struct supervisor *supervisor, const struct process *process)
{
	if (has_lost_privilege(process->pid))
		post_notice(supervisor,
			    "%s (pid %d) is set-id or unreadable, and gains no privilege while it "
			    "is traced; run dtrace as root",
			    process->execname, process->pid);
}

/* The files of a process that has changed its ids, or has asked for privacy, belong to root. */
static bool is_protected(pid_t pid)
{
	char path[64];
	struct stat file;

	snprintf(path, sizeof(path), "/proc/%d/mem", pid);
	return stat(path, &file) == 0 && file.st_uid != geteuid();
}

const char *yama_remedy(char scope, bool is_child, bool is_root)
{
	if (scope == '3')
		return "nothing can be traced until the next boot";
	if (scope != '2' && (scope != '1' || is_child))
		return NULL;
	if (is_root)
		return scope == '1' ? "start it with -c, or give dtrace CAP_SYS_PTRACE"
				    : "give dtrace CAP_SYS_PTRACE";
	return scope == '1' ? "start it with -c, or run dtrace as root" : "run dtrace as root";
}

int explain_refusal(pid_t pid, struct error *error)
{
	int cause = errno;
	uint64_t tracer = proc_status_number(pid, "TracerPid", 10);
	bool is_child = proc_status_number(pid, "PPid", 10) == (uint64_t)getpid();
	char scope = '0';

	if (cause == ESRCH)
		return error_set(error, cause, "no such process");
	if (tracer && is_child)
		return error_set(
			error, EBUSY,
			"pid %d traces dtrace and its children; keep that from following forks",
			(int)tracer);
	if (tracer)
		return error_set(error, EBUSY, "it is already traced by pid %d; detach that first",
				 (int)tracer);
	if (geteuid() != 0 && proc_status_number(pid, "Uid", 10) != getuid())
		return error_set(error, cause,
				 "it belongs to another user; run dtrace as that user or as root");
	if (geteuid() != 0 && is_protected(pid))
		return error_set(error, cause, "it is set-id or not dumpable; run dtrace as root");
	read_start(YAMA_SCOPE, &scope, 1);

	const char *remedy = yama_remedy(scope, is_child, geteuid() == 0);
	if (remedy)
		return error_set(error, cause, "kernel.yama.ptrace_scope is %c; %s", scope, remedy);
	if (proc_status_number(getpid(), "Seccomp", 10))
		return error_set(
			error, cause,
			"ptrace is refused, and dtrace runs under a seccomp filter; allow ptrace "
			"there, as a container's --cap-add=SYS_PTRACE does");
	return error_set(
		error, cause,
		"the kernel refuses ptrace (%s); dtrace needs CAP_SYS_PTRACE, or the leave of "
		"SELinux or AppArmor",
		strerror(cause));
}

/* A thread that has exited, or that was born to one of ours and so is ours already. */
static bool needs_no_seizing(pid_t tid)
{
	struct buffer status = { 0 };
	bool is_gone = proc_read(tid, "status", &status) != 0;
	const char *text = buffer_text(&status);
	bool needs_none = is_gone || strchr("ZX", *status_field(text, "State")) ||
			  strtol(status_field(text, "TracerPid"), NULL, 10) == getpid();

	buffer_free(&status);
	return needs_none;
}

static bool is_held_by_other_supervisor(pid_t tid)
{
	pid_t tracer = (pid_t)proc_status_number(tid, "TracerPid", 10);
	struct buffer name = { 0 };
	bool is_held = tracer && tracer != getpid() && proc_read(tracer, "comm", &name) == 0 &&
		       strcmp(buffer_text(&name), SUPERVISOR_NAME "\n") == 0;

	buffer_free(&name);
	return is_held;
}

/* The supervisor of a dtrace that has just been killed is still restoring the process. */
static int seize_patiently(pid_t tid)
{
	uint64_t deadline = read_clock(CLOCK_MONOTONIC) + PATIENCE_NANOSECONDS;

	if (seize(tid) == 0)
		return 0;
	while (is_held_by_other_supervisor(tid) && read_clock(CLOCK_MONOTONIC) < deadline)
		usleep(RETRY_MICROSECONDS);
	return seize(tid);
}

/* Returns how many threads were new, or -1. */
static int seize_threads(struct supervisor *supervisor, struct process *process,
			 struct error *error)
{
	char path[64];
	int count = 0;

	snprintf(path, sizeof(path), "/proc/%d/task", process->pid);
	DIR *threads = opendir(path);
	for (const struct dirent *entry; threads && count >= 0 && (entry = readdir(threads));) {
		pid_t tid = (pid_t)strtol(entry->d_name, NULL, 10);

		if (tid <= 0 || task_find(supervisor, tid))
			continue;
		if (seize_patiently(tid) == 0) {
			task_join(task_add(supervisor, tid), process);
			count++;
			continue;
		}
		int cause = errno;
		if (!needs_no_seizing(tid)) {
			errno = cause;
			count = explain_refusal(tid, error);
		}
	}
	if (threads)
		closedir(threads);
	return count;
}

int attach_target(struct supervisor *supervisor, pid_t pid, struct error *error)
{
	pid_t leader = (pid_t)proc_status_number(pid, "Tgid", 10);
	int count;

	supervisor->target = pid;
	if (leader == 0)
		return error_set(error, ESRCH, "no such process");
	if (leader != pid)
		return error_set(error, EINVAL, "it is a thread of pid %d", leader);
	if (check_program(pid, error) != 0)
		return -1;

	struct process *process = process_new(pid);
	process_read_name(process);
	/* A thread that we have not reached yet may start another. */
	while ((count = seize_threads(supervisor, process, error)) > 0)
		continue;
	if (count == 0 && process->task_count == 0)
		return error_set(error, ESRCH, "it has exited");
	return count;
}
