/*
 * A program that embeds the driver keeps its children, its signals and its descriptors to itself.
 */
#include <dtrace/ext.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "driver/driver.h"

#include "object/proc.h"
#include "tests/support/simulate.h"
#include "tests/support/suite.h"

START_TEST(runs_a_command_unseen)
{
	struct driver_spawn spawn = { .file = "sh",
				      .argv = (char *[]){ "sh", "-c", "exit 7", NULL } };
	struct driver *driver = driver_open();
	struct driver_event event;
	sigset_t signals;
	int ends[2];
	char byte;

	sigemptyset(&signals);
	sigaddset(&signals, SIGCHLD);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	ck_assert_int_eq(pipe2(ends, O_CLOEXEC), 0);
	ck_assert_int_eq(driver_ioctl(driver, DRIVERIOC_SPAWN, &spawn), 0);

	close(ends[1]);
	ck_assert_int_eq(read(ends[0], &byte, 1), 0);
	ck_assert(waitpid(-1, NULL, __WALL | WNOHANG) == -1 && errno == ECHILD);

	ck_assert_int_eq(driver_ioctl(driver, DRIVERIOC_CONTINUE, &spawn.pid), 0);
	while (driver_ioctl(driver, DRIVERIOC_EVENT, &event) != 0)
		usleep(1000);
	ck_assert_int_eq(event.kind, DRIVER_PROCESS_EXITED);
	ck_assert_int_eq(event.pid, spawn.pid);
	ck_assert_int_eq(event.status, 7);
	driver_close(driver);

	sigpending(&signals);
	ck_assert(!sigismember(&signals, SIGCHLD));
}

/* All of libc's probes make the image many times the size of the target's first copy. */
START_TEST(adds_probes_while_tracing)
{
	static const char script[] = "pid$target::_dl_debug_state:entry { early = 1; }"
				     "pid$target:libc::entry /early && probefunc == \"exit\"/ { "
				     "printf(\"%s\", probefunc); exit(0); }";
	int error;
	dtrace_hdl_t *dtp = dtrace_open(DTRACE_VERSION, 0, &error);
	char output[16] = "";
	FILE *out = fmemopen(output, sizeof(output) - 1, "w");

	ck_assert_int_eq(dtrace_setopt(dtp, "engine", "user"), 0);
	ck_assert_int_eq(dtrace_setopt(dtp, "evaltime", "exec"), 0);
	ck_assert_int_eq(dtrace_setopt(dtp, "bufsize", "64k"), 0);

	struct ps_prochandle *process = dtrace_proc_create(dtp, "true", (char *[]){ "true", NULL });
	dtrace_prog_t *program = dtrace_program_strcompile(dtp, script, DTRACE_PROBESPEC_NAME,
							   DTRACE_C_ZDEFS, 0, NULL);

	ck_assert(process && start_program(dtp, program, out) == 0);
	dtrace_proc_continue(dtp, process);
	ck_assert_int_eq(work_until_done(dtp, out), 0);
	fclose(out);
	ck_assert_str_eq(output, "exit");
	dtrace_close(dtp);
}

START_TEST(fails_with_eio_when_the_supervisor_is_killed)
{
	int error;
	dtrace_hdl_t *dtp = dtrace_open(DTRACE_VERSION, 0, &error);
	char output[16] = "";
	FILE *out = fmemopen(output, sizeof(output) - 1, "w");

	ck_assert_int_eq(dtrace_setopt(dtp, "engine", "user"), 0);

	struct ps_prochandle *process =
		dtrace_proc_create(dtp, "sleep", (char *[]){ "sleep", "60", NULL });
	dtrace_prog_t *program = dtrace_program_strcompile(dtp, "END { printf(\"end\"); }",
							   DTRACE_PROBESPEC_NAME, 0, 0, NULL);

	ck_assert(process && start_program(dtp, program, out) == 0);
	dtrace_proc_continue(dtp, process);

	const pid_t target = dtrace_proc_info(process)->dtpi_pid;
	const pid_t supervisor = (pid_t)proc_status_number(target, "TracerPid", 10);
	ck_assert(supervisor > 0 && kill(supervisor, SIGKILL) == 0);
	ck_assert_int_ne(work_until_done(dtp, out), 0);
	kill(target, SIGKILL);
	ck_assert_int_eq(dtrace_errno(dtp), EIO);
	fclose(out);
	ck_assert_str_eq(output, "end");
	dtrace_close(dtp);
}

void add_tests(TCase *tests)
{
	tcase_add_test(tests, runs_a_command_unseen);
	tcase_add_test(tests, adds_probes_while_tracing);
	tcase_add_test(tests, fails_with_eio_when_the_supervisor_is_killed);
}
