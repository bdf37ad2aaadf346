/*
 * Fetches stops from the kernel. Once a stop at a signal has been waited for, the signal is
 * delivered only if we pass it on, and so would die with us. Such a stop is therefore only looked
 * at. It is reported again until the thread is resumed, so it must be handled before the next wait.
 */
#include <sys/wait.h>

#include "driver/user/supervisor/supervisor.h"

bool stop_fetch(struct supervisor *supervisor, pid_t tid, int flags, struct stop *stop)
{
	for (;;) {
		siginfo_t info = { 0 };

		if (waitid(tid ? P_PID : P_ALL, (id_t)tid, &info,
			   WEXITED | WSTOPPED | WNOWAIT | __WALL | flags) != 0 ||
		    info.si_pid == 0)
			return false;
		*stop = (struct stop){ .tid = info.si_pid };
		if (info.si_code == CLD_TRAPPED && info.si_status < NSIG) {
			stop->status = info.si_status << 8 | 0x7f; /* as waitpid has it */
			stop->is_urgent = true;
			return true;
		}
		if (info.si_code != CLD_TRAPPED && info.si_code != CLD_STOPPED)
			sampler_at_death(supervisor, task_find(supervisor, stop->tid));
		if (waitpid(stop->tid, &stop->status, __WALL | WUNTRACED | WNOHANG) == stop->tid)
			return true;
	}
}
