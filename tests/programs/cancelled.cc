// At the end of its input, cancels for the first time threads that have been asleep all along.
#include <atomic>
#include <pthread.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>

#include "tests/programs/target.h"

static std::atomic<int> started, destroyed;
static int ends[2];

struct Witness {
	Witness()
	{
		started++;
	}
	~Witness()
	{
		destroyed++;
	}
};

extern "C" PROBED long work(long n)
{
	return 2 * n;
}

static void *write_on(void *)
{
	static char bytes[1 << 20];
	Witness witness;

	for (;;)
		REQUIRE(write(ends[1], bytes, sizeof(bytes)) > 0);
}

static void *wait_on(void *)
{
	const int poller = epoll_create1(0);
	epoll_event event;
	Witness witness;

	for (;;)
		REQUIRE(epoll_wait(poller, &event, 1, 1000000) == 0);
}

int main()
{
	pthread_t threads[2];
	int unread = 0;

	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	REQUIRE(pipe(ends) == 0 && work(1) == 2);
	REQUIRE(pthread_create(&threads[0], nullptr, write_on, nullptr) == 0);
	REQUIRE(pthread_create(&threads[1], nullptr, wait_on, nullptr) == 0);
	while (started < 2 || (ioctl(ends[0], FIONREAD, &unread) == 0 && unread == 0))
		usleep(1000);
	puts("ready");
	fflush(stdout);
	while (getchar() != EOF)
		continue;
	for (pthread_t thread : threads) {
		pthread_cancel(thread);
		pthread_join(thread, nullptr);
	}
	REQUIRE(destroyed == 2);
}
