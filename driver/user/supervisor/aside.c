/* While the kernel fires a process's probes, its supervisor lets go, and only waits for its end. */
#include <errno.h>
#include <poll.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "driver/user/supervisor/supervisor.h"

int stand_aside(struct supervisor *supervisor, struct error *error)
{
	struct aside *aside = &supervisor->aside;

	if (aside->is_aside)
		return 0;
	aside->process = (int)syscall(SYS_pidfd_open, supervisor->target, 0);
	if (aside->process < 0 && errno != ESRCH)
		return error_from_errno(error, "cannot watch pid %d", supervisor->target);
	park_all(supervisor);
	layouts_observe(&supervisor->layouts, supervisor->target, supervisor->target);
	restore_and_detach(supervisor);
	aside->is_aside = true;
	return 0;
}

int aside_descriptor(const struct supervisor *supervisor)
{
	return supervisor->aside.is_aside && !supervisor->has_seen_end ? supervisor->aside.process
								       : -1;
}

/* A thread that was exiting when we let go is still our tracee. */
void aside_serve(struct supervisor *supervisor)
{
	struct pollfd end = { aside_descriptor(supervisor), POLLIN, 0 };
	const bool has_ended = poll(&end, 1, 0) > 0;
	int status;

	for (pid_t tid; (tid = waitpid(-1, &status, __WALL | WNOHANG)) > 0;) {
		if (WIFSTOPPED(status))
			ptrace(PTRACE_DETACH, tid, NULL, NULL);
		else if (tid == supervisor->target)
			post_end(supervisor, status);
	}
	if (has_ended && !supervisor->was_spawned)
		post_end(supervisor, STATUS_UNKNOWN);
	/* Another tracer hears of our child's end first, and we then get a SIGCHLD. */
	if (has_ended) {
		close(supervisor->aside.process);
		supervisor->aside.process = -1;
	}
}

void aside_kill(struct supervisor *supervisor)
{
	if (aside_descriptor(supervisor) >= 0 && kill(supervisor->target, SIGKILL) == 0 &&
	    poll(&(struct pollfd){ supervisor->aside.process, POLLIN, 0 }, 1, 1000) > 0)
		waitpid(supervisor->target, NULL, __WALL | WNOHANG);
}
