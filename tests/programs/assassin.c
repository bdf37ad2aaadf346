/*
 * assassin TARGET SEED COMMAND...: runs a dtrace command, and kills it and the target's supervisor
 * at a moment that the seed picks. Fails if the supervisor had gone by then.
 *
 * Attaching and detaching are brief, so most seeds count from when a thread is borrowed.
 */
#include <signal.h>
#include <stdbool.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "tests/programs/target.h"

static long status_number(const char *pid, const char *field, int base)
{
	char text[256];
	long number = 0;

	snprintf(text, sizeof(text), "/proc/%s/status", pid);
	FILE *status = fopen(text, "r");
	while (status && fgets(text, sizeof(text), status))
		if (strncmp(text, field, strlen(field)) == 0)
			number = (long)strtoul(text + strlen(field), NULL, base);
	if (status)
		fclose(status);
	return number;
}

/* As a tracer comes or goes, the kernel names the parent in its place for a moment. */
static pid_t tracer_of(const char *pid)
{
	const long tracer = status_number(pid, "TracerPid:", 10);

	return tracer == status_number(pid, "PPid:", 10) ? 0 : (pid_t)tracer;
}

static bool is_running(pid_t child)
{
	siginfo_t info = { 0 };

	return waitid(P_PID, (id_t)child, &info, WEXITED | WNOHANG | WNOWAIT) == 0 && !info.si_pid;
}

/* Only a borrowed thread blocks signals in the target's first thread. */
static void await_borrowing(const char *target, pid_t dtrace, bool is_wanted)
{
	while (is_running(dtrace) && (status_number(target, "SigBlk:", 16) != 0) != is_wanted)
		continue;
}

int main(int argc, char **argv)
{
	REQUIRE(argc > 3);
	/* The supervisor becomes our child, so its pid stays its own until we have waited. */
	REQUIRE(prctl(PR_SET_CHILD_SUBREAPER, 1) == 0);

	unsigned seed = (unsigned)strtoul(argv[2], NULL, 10), stage = seed % 4;
	pid_t dtrace = fork(), supervisor = 0;
	bool has_struck = false;

	REQUIRE(dtrace >= 0);
	if (dtrace == 0)
		_exit(execv(argv[3], argv + 3));
	while (is_running(dtrace) && !(supervisor = tracer_of(argv[1])))
		usleep(100);
	if (stage > 0)
		await_borrowing(argv[1], dtrace, true);
	if (stage > 1)
		await_borrowing(argv[1], dtrace, false);
	if (stage > 2)
		await_borrowing(argv[1], dtrace, true);
	usleep(seed / 4 * (stage == 0 ? 8 : 1) / (stage % 2 ? 16 : 1));
	if (supervisor) {
		has_struck = is_running(supervisor);
		kill(supervisor, SIGKILL);
	}
	kill(dtrace, SIGKILL);
	while (wait(NULL) > 0)
		continue;
	return !has_struck;
}
