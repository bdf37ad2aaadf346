/* A program that embeds the driver keeps its children, its signals and its descriptors to itself.
 */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "driver/driver.h"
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

void add_tests(TCase *tests)
{
	tcase_add_test(tests, runs_a_command_unseen);
}
