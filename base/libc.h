/* What glibc offers and musl does not, written once for both. */
#ifndef BASE_LIBC_H
#define BASE_LIBC_H

#include <errno.h>
#include <sys/types.h>

/* The result of a call, which is made again for as long as it fails with EINTR. */
#define RETRY_INTERRUPTED(call)                                                                    \
	__extension__({                                                                            \
		__typeof__(call) outcome;                                                          \
		do                                                                                 \
			outcome = (call);                                                          \
		while (outcome == -1 && errno == EINTR);                                           \
		outcome;                                                                           \
	})

/* tgkill(2) */
int signal_thread(pid_t pid, pid_t tid, int number);

/* Closes every descriptor but these two, which may be the same. It is safe after a fork. */
void close_all_but(int kept, int also_kept);

/* The name without its "SIG". NULL for a real-time signal, or a number that is no signal. */
const char *signal_name(int number);

#endif
