/*
 * A command is not the caller's child: that would send the caller SIGCHLD, and its wait() could
 * take the status. Its parent is a keeper, cloned with no exit signal, which wait() does not see.
 * The keeper sends the command's pid and then its status, and kills it if it is sent anything.
 */
#include "driver/dev/process.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/libc.h"

enum { OURS, THEIRS };
enum { STATUS_NOT_EXECUTED = 127 };

struct launch {
	char path[PATH_MAX];
	char *const *argv;
	char *const *envp;
	int line[2]; /* to the keeper */
	int gate[2]; /* to the command, until it is executed */
	sigset_t mask;
	struct sigaction on_child;
};

static void send_number(int socket, int number)
{
	send(socket, &number, sizeof(number), MSG_NOSIGNAL);
}

static bool receive_number(int socket, int *number, int flags)
{
	ssize_t size;

	do
		size = recv(socket, number, sizeof(*number), flags);
	while (size < 0 && errno == EINTR);
	return size == sizeof(*number);
}

static int open_process(pid_t pid)
{
	return (int)syscall(SYS_pidfd_open, pid, 0);
}

/* ---- In the new processes, where only what is safe in a signal handler may be called ---- */

static _Noreturn void run_command(const struct launch *launch)
{
	struct sigaction action;
	int word;

	close(launch->line[THEIRS]);
	sigaction(SIGCHLD, &launch->on_child, NULL);
	for (int number = 1; number < NSIG; number++)
		if (sigaction(number, NULL, &action) == 0 && action.sa_handler != SIG_IGN)
			signal(number, SIG_DFL);
	sigprocmask(SIG_SETMASK, &launch->mask, NULL);
	if (receive_number(launch->gate[THEIRS], &word, 0)) {
		execve(launch->path, launch->argv, launch->envp);
		send_number(launch->gate[THEIRS], errno);
	}
	_exit(STATUS_NOT_EXECUTED);
}

/* If the tracer dies, the line closes with nothing sent, and the command lives on. */
static void keep(int line, pid_t pid)
{
	struct pollfd watched[] = { { .fd = line, .events = POLLIN },
				    { .fd = open_process(pid), .events = POLLIN } };
	int status;

	send_number(line, watched[1].fd < 0 ? -errno : pid);
	while (watched[1].fd >= 0 && poll(watched, COUNT_OF(watched), -1) < 0)
		continue;
	if (watched[0].revents && !receive_number(line, &status, 0))
		return;
	if (!watched[1].revents)
		kill(pid, SIGKILL);
	if (waitpid(pid, &status, 0) == pid)
		send_number(line, status);
}

/* Every signal stays blocked here. */
static _Noreturn void run_keeper(struct launch *launch)
{
	const struct sigaction by_default = { .sa_handler = SIG_DFL };
	const int line = launch->line[THEIRS];

	close(launch->line[OURS]);
	close(launch->gate[OURS]);
	sigaction(SIGCHLD, &by_default, &launch->on_child);

	const pid_t pid = _Fork();

	if (pid == 0)
		run_command(launch);
	if (pid < 0) {
		send_number(line, -errno);
		_exit(EXIT_FAILURE);
	}
	/* A copy of the device's descriptor would keep the kernel tracing. */
	close_all_but(line, line);
	keep(line, pid);
	_exit(EXIT_SUCCESS);
}

/* ---- In the tracer ---- */

static bool is_executable(const char *path)
{
	struct stat file;

	if (stat(path, &file) != 0 || access(path, X_OK) != 0)
		return false;
	errno = EACCES;
	return S_ISREG(file.st_mode);
}

/* The search comes first, so that a missing command is refused before tracing starts. */
static bool find_command(const char *file, char path[static PATH_MAX])
{
	const char *folders = getenv("PATH");
	int failure = ENOENT;

	if (strchr(file, '/'))
		folders = "";
	else if (!folders)
		folders = "/bin:/usr/bin";
	do {
		const int length = (int)strcspn(folders, ":");

		errno = ENAMETOOLONG;
		if (snprintf(path, PATH_MAX, "%.*s%s%s", length, folders, length ? "/" : "", file) <
			    PATH_MAX &&
		    is_executable(path))
			return true;
		if (errno == EACCES)
			failure = errno;
		folders += length;
	} while (*folders++);
	errno = failure;
	return false;
}

static pid_t start_keeper(struct launch *launch)
{
	sigset_t all;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &launch->mask);

	const pid_t keeper = (pid_t)syscall(SYS_clone, 0L, 0L, 0L, 0L, 0L);

	if (keeper == 0)
		run_keeper(launch);
	pthread_sigmask(SIG_SETMASK, &launch->mask, NULL);
	return keeper;
}

static void close_if_open(int descriptor)
{
	if (descriptor >= 0)
		close(descriptor);
}

int process_spawn(struct watched_process *process, const struct driver_spawn *spawn,
		  struct error *error)
{
	struct launch launch = { .argv = spawn->argv,
				 .envp = spawn->envp ? spawn->envp : environ,
				 .line = { -1, -1 },
				 .gate = { -1, -1 } };
	pid_t keeper = -1;

	if (find_command(spawn->file, launch.path) &&
	    socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, launch.line) == 0 &&
	    socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, launch.gate) == 0)
		keeper = start_keeper(&launch);

	int answer = keeper < 0 ? -errno : -ECHILD;

	close_if_open(launch.line[THEIRS]);
	close_if_open(launch.gate[THEIRS]);
	if (keeper > 0)
		receive_number(launch.line[OURS], &answer, 0);
	*process = (struct watched_process){ answer, launch.line[OURS], keeper, launch.gate[OURS] };
	if (answer > 0)
		return 0;
	process_release(process);
	errno = -answer;
	return error_from_errno(error, "failed to execute %s", spawn->file);
}

int process_grab(struct watched_process *process, pid_t pid, struct error *error)
{
	*process = (struct watched_process){ pid, open_process(pid), 0, -1 };
	return process->descriptor < 0 ? error_from_errno(error, "failed to grab pid %d", (int)pid)
				       : 0;
}

void process_resume(const struct watched_process *process)
{
	if (process->keeper)
		send_number(process->gate, 0);
}

struct driver_event process_ending(const struct watched_process *process)
{
	struct driver_event event = { .kind = DRIVER_PROCESS_EXITED, .pid = process->pid };
	int number;

	/* Only a parent can learn the status. */
	if (!process->keeper)
		return event;
	if (receive_number(process->gate, &number, MSG_DONTWAIT)) {
		event.kind = DRIVER_FAILURE;
		snprintf(event.message, sizeof(event.message), "failed to execute pid %d: %s",
			 (int)process->pid, strerror(number));
	} else if (!receive_number(process->descriptor, &number, MSG_DONTWAIT)) {
		event.kind = DRIVER_FAILURE;
		snprintf(event.message, sizeof(event.message),
			 "lost sight of pid %d: its parent was killed", (int)process->pid);
	} else if (WIFSIGNALED(number)) {
		event.kind = DRIVER_PROCESS_KILLED;
		event.status = WTERMSIG(number);
	} else {
		event.status = WEXITSTATUS(number);
	}
	return event;
}

void process_release(const struct watched_process *process)
{
	if (process->keeper > 0) {
		send_number(process->descriptor, 0);
		while (waitpid(process->keeper, NULL, __WALL) < 0 && errno == EINTR)
			continue;
	}
	close_if_open(process->descriptor);
	close_if_open(process->gate);
}
