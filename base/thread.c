/* Starts a thread that takes no signals. */
#include "base/thread.h"

#include <errno.h>
#include <signal.h>

int thread_start(pthread_t *thread, void *(*run)(void *), void *argument)
{
	sigset_t all;
	sigset_t callers;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &callers);

	const int failure = pthread_create(thread, NULL, run, argument);

	pthread_sigmask(SIG_SETMASK, &callers, NULL);
	errno = failure;
	return failure ? -1 : 0;
}
