/*
 * Makes threads wait for the kernel's locks. A write() that is held up in a page fault keeps the
 * mutex of its file's position, and its inode's semaphore. Prints "no userfaultfd" if it cannot
 * hold one up.
 * With an argument, two threads fight over the spin lock of the task list until they are killed.
 */
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "tests/programs/state.h"

enum { PAGE = 4096, HOLD_MICROSECONDS = 50000 };

struct actor {
	const char *name;
	long call;
	long arguments[4];
	pthread_t thread;
	atomic_int id;
};

static void *act(void *argument)
{
	struct actor *actor = argument;
	const long *arguments = actor->arguments;

	pthread_setname_np(pthread_self(), actor->name);
	actor->id = gettid();
	REQUIRE(syscall(actor->call, arguments[0], arguments[1], arguments[2], arguments[3]) >= 0);
	return NULL;
}

static void start_until_asleep(struct actor *actor)
{
	REQUIRE(pthread_create(&actor->thread, NULL, act, actor) == 0);
	while (!actor->id || call_asleep_in(actor->id) != actor->call)
		sched_yield();
}

static void *read_task_list(void *unused)
{
	for (;;)
		waitpid(-1, NULL, WNOHANG);
	return unused;
}

static int fight(void)
{
	pthread_t reader;

	REQUIRE(pthread_create(&reader, NULL, read_task_list, NULL) == 0);
	for (;;)
		setpgid(getppid(), 0); /* fails, but only once it has the lock for writing */
	return 0;
}

/* Opened by a path, since in Linux 6.12 memfd_create's own descriptor has no lock on its position.
 */
static int open_in_memory(void)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", memfd_create("contended", 0));
	return open(path, O_RDWR);
}

static int hold_up(void)
{
	const int faults = (int)syscall(SYS_userfaultfd, 0), file = open_in_memory();
	char *page = mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct uffdio_api api = { .api = UFFD_API };
	struct uffdio_register missing = { .range = { (unsigned long)page, PAGE },
					   .mode = UFFDIO_REGISTER_MODE_MISSING };
	struct actor actors[] = {
		{ "holder", SYS_write, .arguments = { file, (long)page, 1 } },
		{ "seeker", SYS_lseek, .arguments = { file, 0, SEEK_CUR } },
		{ "writer", SYS_pwrite64, .arguments = { file, (long)"x", 1, 0 } },
	};

	if (faults < 0)
		return puts("no userfaultfd") < 0;
	REQUIRE(ioctl(faults, UFFDIO_API, &api) == 0 &&
		ioctl(faults, UFFDIO_REGISTER, &missing) == 0);
	for (size_t i = 0; i < sizeof(actors) / sizeof(*actors); i++)
		start_until_asleep(&actors[i]);
	usleep(HOLD_MICROSECONDS);
	close(faults);
	for (size_t i = 0; i < sizeof(actors) / sizeof(*actors); i++)
		REQUIRE(pthread_join(actors[i].thread, NULL) == 0);
	return 0;
}

int main(int argc, char **argv)
{
	(void)argv;
	return argc > 1 ? fight() : hold_up();
}
