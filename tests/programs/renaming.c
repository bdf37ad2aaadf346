/* Renames itself in several ways. After each, it calls step(N) and close(-N) with the next N. */
#include <pthread.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

void step(int number);

__attribute__((noinline)) void step(int number)
{
	const clock_t end = clock() + CLOCKS_PER_SEC / 20;

	/* Enough calls to have them patched again, and enough time to be sampled. */
	for (int i = 0; i < 2000; i++)
		getppid();
	while (clock() < end)
		for (volatile int i = 0; i < 100000; i++)
			continue;
	close(-number);
}

static void *rename_thread(void *unused)
{
	prctl(PR_SET_NAME, "thread");
	step(3);
	return unused;
}

int main(void)
{
	void (*volatile take)(int) = step;
	pthread_t thread;

	take(1);
	prctl(PR_SET_NAME, "second");
	take(2);
	if (pthread_create(&thread, NULL, rename_thread, NULL) != 0)
		return 1;
	pthread_join(thread, NULL);
	prctl(PR_SET_NAME, NULL);
	take(4);
	pthread_setname_np(pthread_self(), "third");
	take(5);
	prctl(PR_SET_NAME, "longer-than-the-kernel-keeps");
	take(6);
	return 0;
}
