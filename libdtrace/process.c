/* Creating, grabbing and releasing processes, and hearing what becomes of them. */
#include "libdtrace/process.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/libc.h"
#include "driver/driver.h"
#include "libdtrace/handle.h"

/* Made before the request, so that no failure can come between a process and its handle. */
static struct ps_prochandle *process_new(dtrace_hdl_t *dtp)
{
	struct ps_prochandle *process = handle_alloc(dtp, sizeof(*process));

	if (process && arena_push(&dtp->arena, &dtp->processes.all, process))
		return process;
	handle_fail_code(dtp, EDT_NOMEM);
	return NULL;
}

static struct ps_prochandle *process_claim(dtrace_hdl_t *dtp, struct ps_prochandle *process,
					   pid_t pid)
{
	process->info.dtpi_pid = pid;
	/* The first process also takes the place of the target that an event file names. */
	if (!dtp->processes.has_target)
		dtp->target = pid;
	dtp->processes.has_target = true;
	return process;
}

/* Ours, as the setenv and unsetenv options change it. The caller frees the array alone. */
static char **changed_environment(const dtrace_hdl_t *dtp)
{
	size_t count = 0;

	while (environ && environ[count])
		count++;

	char **entries = calloc(count + dtp->settings.environment.count + 1, sizeof(*entries));

	if (!entries)
		return NULL;
	for (size_t i = 0; i < count; i++)
		entries[i] = environ[i];
	VECTOR_EACH (change, &dtp->settings.environment) {
		const size_t length = strcspn(*change, "=");
		size_t kept = 0;

		for (size_t i = 0; i < count; i++) {
			if (strncmp(entries[i], *change, length) != 0 || entries[i][length] != '=')
				entries[kept++] = entries[i];
		}
		if ((*change)[length] == '=')
			entries[kept++] = *change;
		count = kept;
	}
	entries[count] = NULL;
	return entries;
}

struct ps_prochandle *dtrace_proc_create(dtrace_hdl_t *dtp, const char *file, char *const *argv)
{
	if (!file || !argv) {
		handle_fail_code(dtp, EINVAL);
		return NULL;
	}

	struct ps_prochandle *process = process_new(dtp);
	char **environment = changed_environment(dtp);
	struct driver_spawn spawn = { .file = file, .argv = argv, .envp = environment };
	int result = -1;

	if (!process || !environment)
		handle_fail_code(dtp, EDT_NOMEM);
	else if ((result = handle_ioctl(dtp, DRIVERIOC_SPAWN, &spawn)) < 0)
		handle_fail_driver(dtp);
	free(environment);
	return result < 0 ? NULL : process_claim(dtp, process, spawn.pid);
}

struct ps_prochandle *dtrace_proc_grab(dtrace_hdl_t *dtp, pid_t pid, int flags)
{
	struct ps_prochandle *process = process_new(dtp);

	/* These choose among libproc's ways of grabbing, and the driver has only one. */
	(void)flags;
	if (!process)
		return NULL;
	if (handle_ioctl(dtp, DRIVERIOC_GRAB, &pid) < 0) {
		handle_fail_driver(dtp);
		return NULL;
	}
	return process_claim(dtp, process, pid);
}

void dtrace_proc_continue(dtrace_hdl_t *dtp, struct ps_prochandle *process)
{
	/* There is no result to return, so a failure ends the run. A dead process is no failure. */
	if (handle_ioctl(dtp, DRIVERIOC_CONTINUE, &process->info.dtpi_pid) < 0 && errno != ESRCH)
		run_abandon_driver(dtp);
}

void dtrace_proc_release(dtrace_hdl_t *dtp, struct ps_prochandle *process)
{
	handle_ioctl(dtp, DRIVERIOC_RELEASE, &process->info.dtpi_pid);
}

const dtrace_procinfo_t *dtrace_proc_info(const struct ps_prochandle *process)
{
	return &process->info;
}

static struct ps_prochandle *find_process(const dtrace_hdl_t *dtp, pid_t pid, bool must_live)
{
	VECTOR_EACH (process, &dtp->processes.all) {
		const dtrace_procinfo_t *info = &(*process)->info;

		if (pid != 0 && info->dtpi_pid == pid &&
		    (!must_live || info->dtpi_state == DTRACE_PROC_LIVE))
			return *process;
	}
	return NULL;
}

static void deliver_notice(dtrace_hdl_t *dtp, const struct driver_event *event)
{
	const struct handlers *handlers = &dtp->handlers;
	struct ps_prochandle *process = find_process(dtp, event->pid, true);

	if (process && handlers->process)
		handlers->process(process, event->message, handlers->process_argument);
	else if (handlers->notice)
		handlers->notice(event->message, handlers->notice_argument);
}

static void deliver_shortfall(dtrace_hdl_t *dtp, const struct driver_event *event)
{
	if (find_process(dtp, event->pid, false))
		account_add(dtp, event->pid, 0, "pid %d: %s", (int)event->pid, event->message);
	else
		account_add(dtp, 0, 0, "%s", event->message);
	if (!dtp->handlers.shortfall)
		deliver_notice(dtp, event);
}

static void account_for_death(dtrace_hdl_t *dtp, pid_t pid, int number)
{
	const char *name = signal_name(number);

	if (name)
		account_add(dtp, pid, number, "pid %d terminated by SIG%s", (int)pid, name);
	else
		account_add(dtp, pid, number, "pid %d terminated by signal %d", (int)pid, number);
}

/* The same pid may have been grabbed more than once. */
static void deliver_ending(dtrace_hdl_t *dtp, const struct driver_event *event)
{
	const bool exited = event->kind == DRIVER_PROCESS_EXITED;
	struct ps_prochandle *process;

	if (!exited && find_process(dtp, event->pid, true))
		account_for_death(dtp, event->pid, event->status);
	while ((process = find_process(dtp, event->pid, true))) {
		process->info.dtpi_state = exited ? DTRACE_PROC_EXITED : DTRACE_PROC_KILLED;
		process->info.dtpi_status = event->status;
		if (dtp->handlers.process)
			dtp->handlers.process(process, NULL, dtp->handlers.process_argument);
	}
}

void processes_deliver_events(dtrace_hdl_t *dtp)
{
	struct driver_event event;

	while (handle_ioctl(dtp, DRIVERIOC_EVENT, &event) >= 0) {
		if (event.kind == DRIVER_FAILURE && event.status == EOWNERDEAD)
			error_set(&dtp->run.loss, EIO, "%s", event.message);
		else if (event.kind == DRIVER_FAILURE)
			run_abandon(dtp, event.status == ENOMEM ? EDT_NOMEM : EIO, event.message);
		else if (event.kind == DRIVER_NOTICE)
			deliver_notice(dtp, &event);
		else if (event.kind == DRIVER_SHORTFALL)
			deliver_shortfall(dtp, &event);
		else
			deliver_ending(dtp, &event);
	}
}
