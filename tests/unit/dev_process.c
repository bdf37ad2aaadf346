/* Commands on the dev engine leave the caller's signals, children and descriptors alone. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "driver/driver.h"
#include "tests/support/suite.h"

static volatile sig_atomic_t child_signals;

static void count_signal(int number)
{
	(void)number;
	child_signals++;
}

/* None of these requests opens the device. */
static struct driver *open_dev(void)
{
	struct driver *driver = driver_open();
	struct driver_setting setting = { "engine", "dev" };

	ck_assert_int_eq(driver_ioctl(driver, DRIVERIOC_SET, &setting), 0);
	return driver;
}

static pid_t spawn_shell(struct driver *driver, char *script)
{
	char *const argv[] = { "sh", "-c", script, NULL };
	struct driver_spawn spawn = { .file = "sh", .argv = argv };

	ck_assert_int_eq(driver_ioctl(driver, DRIVERIOC_SPAWN, &spawn), 0);
	return spawn.pid;
}

static struct driver_event run_to_its_end(struct driver *driver, pid_t pid)
{
	struct driver_wait wait = { .deadline = UINT64_MAX, .wanted = DRIVER_WAKE_EVENT };
	struct driver_event event;

	ck_assert_int_eq(driver_ioctl(driver, DRIVERIOC_CONTINUE, &pid), 0);
	ck_assert_int_eq(driver_ioctl(driver, DRIVERIOC_WAIT, &wait), 0);
	ck_assert_uint_eq(wait.reasons, DRIVER_WAKE_EVENT);
	ck_assert_int_eq(driver_ioctl(driver, DRIVERIOC_EVENT, &event), 0);
	ck_assert_int_eq(event.pid, pid);
	return event;
}

static void (*const dispositions[])(int) = { count_signal, SIG_IGN };

START_TEST(the_caller_sees_no_child)
{
	struct driver *driver = open_dev();

	signal(SIGCHLD, dispositions[_i]);

	const pid_t pid = spawn_shell(driver, "exit 7");

	ck_assert_int_eq(waitpid(-1, NULL, WNOHANG), -1);
	ck_assert_int_eq(errno, ECHILD);

	const struct driver_event event = run_to_its_end(driver, pid);

	ck_assert_int_eq(event.kind, DRIVER_PROCESS_EXITED);
	ck_assert_int_eq(event.status, 7);
	driver_close(driver);
	ck_assert_int_eq(child_signals, 0);
	ck_assert_int_eq(waitpid(-1, NULL, WNOHANG | __WALL), -1);
	ck_assert(signal(SIGCHLD, SIG_DFL) == dispositions[_i]);
}
END_TEST

START_TEST(commands_end_apart)
{
	struct driver *driver = open_dev();
	const pid_t first = spawn_shell(driver, "kill -TERM $$");
	const pid_t held = spawn_shell(driver, "exit 0");
	const struct driver_event event = run_to_its_end(driver, first);

	ck_assert_int_eq(event.kind, DRIVER_PROCESS_KILLED);
	ck_assert_int_eq(event.status, SIGTERM);
	ck_assert_int_eq(kill(held, 0), 0);
	driver_close(driver);
	ck_assert_int_eq(kill(held, 0), -1);
}
END_TEST

START_TEST(a_grabbed_child_stays_the_callers)
{
	int gate[2];
	int status;

	ck_assert_int_eq(pipe(gate), 0);

	pid_t pid = fork();

	if (pid == 0) {
		close(gate[1]);
		_exit(9 + (int)read(gate[0], &status, 1));
	}

	struct driver *driver = open_dev();

	ck_assert_int_eq(driver_ioctl(driver, DRIVERIOC_GRAB, &pid), 0);
	close(gate[1]);
	ck_assert_int_eq(run_to_its_end(driver, pid).kind, DRIVER_PROCESS_EXITED);
	driver_close(driver);
	ck_assert_int_eq(waitpid(pid, &status, 0), pid);
	ck_assert_int_eq(WEXITSTATUS(status), 9);
}
END_TEST

/* The read would never end if the keeper or the command held the other end. */
START_TEST(a_running_command_holds_no_private_descriptor)
{
	struct driver *driver = open_dev();
	int ends[2];
	char byte;

	ck_assert_int_eq(pipe2(ends, O_CLOEXEC), 0);

	pid_t pid = spawn_shell(driver, "exec sleep 1000");

	close(ends[1]);
	ck_assert_int_eq(driver_ioctl(driver, DRIVERIOC_CONTINUE, &pid), 0);
	ck_assert_int_eq(read(ends[0], &byte, 1), 0);
	ck_assert_int_eq(driver_ioctl(driver, DRIVERIOC_RELEASE, &pid), 0);
	ck_assert_int_eq(kill(pid, 0), -1);
	driver_close(driver);
}
END_TEST

void add_tests(TCase *tests)
{
	ADD_ROWS(tests, the_caller_sees_no_child, dispositions);
	tcase_add_test(tests, commands_end_apart);
	tcase_add_test(tests, a_grabbed_child_stays_the_callers);
	tcase_add_test(tests, a_running_command_holds_no_private_descriptor);
}
