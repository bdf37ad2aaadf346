/* A program that embeds the driver keeps its children, its signals and its descriptors to itself.
 */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "driver/driver.h"
#include "libdtrace/handle.h"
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

/* Once cat has echoed a byte, it has been through read and write. */
static void echo(int input, int output)
{
	char byte;

	ck_assert_int_eq(write(input, "x", 1), 1);
	ck_assert_int_eq(read(output, &byte, 1), 1);
}

/* All of libc's probes make the image many times the size of the target's first copy. */
START_TEST(adds_probes_while_tracing)
{
	static const char script[] =
		"pid$target::_dl_debug_state:entry { early = 1; }"
		"pid$target:libc::entry /early && probefunc == \"write\"/ { exit(0); }";
	int error, input[2], output[2];
	dtrace_hdl_t *dtp = dtrace_open(DTRACE_VERSION, 0, &error);
	dtrace_status_t status;
	dtrace_proginfo_t info;

	ck_assert(dtp && pipe(input) == 0 && pipe(output) == 0);
	ck_assert_int_eq(dtrace_setopt(dtp, "engine", "user"), 0);
	ck_assert_int_eq(dtrace_setopt(dtp, "evaltime", "exec"), 0);
	ck_assert_int_eq(dtrace_setopt(dtp, "bufsize", "64k"), 0);
	ck_assert(dup2(input[0], STDIN_FILENO) >= 0);

	int saved = dup(STDOUT_FILENO);
	ck_assert(dup2(output[1], STDOUT_FILENO) >= 0);
	struct ps_prochandle *cat = dtrace_proc_create(dtp, "cat", (char *[]){ "cat", NULL });
	ck_assert(dup2(saved, STDOUT_FILENO) >= 0 && cat);

	dtrace_prog_t *program = dtrace_program_strcompile(dtp, script, DTRACE_PROBESPEC_NAME,
							   DTRACE_C_ZDEFS, 0, NULL);
	ck_assert(program && dtrace_program_exec(dtp, program, &info) == 0 && dtrace_go(dtp) == 0);
	dtrace_proc_continue(dtp, cat);
	echo(input[1], output[0]);
	ck_assert(handle_ioctl(dtp, DTRACEIOC_STATUS, &status) == 0 && !status.dtst_exiting);

	ck_assert_int_gt(handle_ioctl(dtp, DTRACEIOC_ENABLE, NULL), 1000);
	echo(input[1], output[0]);
	ck_assert(handle_ioctl(dtp, DTRACEIOC_STATUS, &status) == 0 && status.dtst_exiting);
	dtrace_close(dtp);
}

void add_tests(TCase *tests)
{
	tcase_add_test(tests, runs_a_command_unseen);
	tcase_add_test(tests, adds_probes_while_tracing);
}
