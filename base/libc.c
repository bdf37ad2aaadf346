/* Stands in for the functions that only glibc has. */
#include "base/libc.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/macros.h"

int signal_thread(pid_t pid, pid_t tid, int number)
{
	return (int)syscall(SYS_tgkill, pid, tid, number);
}

/* Up to end, and without it. */
static bool close_between(uint64_t first, uint64_t end)
{
	return first >= end || syscall(SYS_close_range, first, end - 1, 0) == 0;
}

/* Without opendir, which allocates. The limit on descriptors may be too high to try them all. */
static void close_listed(int kept, int also_kept)
{
	enum { LENGTH_OFFSET = 16, NAME_OFFSET = 19 }; /* in a struct linux_dirent64 */
	const int list = open("/proc/self/fd", O_RDONLY | O_DIRECTORY);
	char entries[1024];

	for (long size; (size = syscall(SYS_getdents64, list, entries, sizeof(entries))) > 0;) {
		uint16_t length = 0;

		for (const char *at = entries; at < entries + size; at += length) {
			const char *name = at + NAME_OFFSET;
			const int descriptor = (int)strtol(name, NULL, 10);

			memcpy(&length, at + LENGTH_OFFSET, sizeof(length));
			if (name[0] != '.' && descriptor != list && descriptor != kept &&
			    descriptor != also_kept)
				close(descriptor);
		}
	}
	close(list);
}

void close_all_but(int kept, int also_kept)
{
	const uint64_t low = min_u64(kept, also_kept), high = max_u64(kept, also_kept);

	/* close_range came with Linux 5.9, and a seccomp filter may refuse it. */
	if (!close_between(0, low) || !close_between(low + 1, high) ||
	    !close_between(high + 1, INT_MAX))
		close_listed(kept, also_kept);
}

#define NAMED(name) [SIG##name] = #name

const char *signal_name(int number)
{
	static const char *const names[] = {
		NAMED(HUP),  NAMED(INT),    NAMED(QUIT), NAMED(ILL),	NAMED(TRAP), NAMED(ABRT),
		NAMED(BUS),  NAMED(FPE),    NAMED(KILL), NAMED(USR1),	NAMED(SEGV), NAMED(USR2),
		NAMED(PIPE), NAMED(ALRM),   NAMED(TERM), NAMED(STKFLT), NAMED(CHLD), NAMED(CONT),
		NAMED(STOP), NAMED(TSTP),   NAMED(TTIN), NAMED(TTOU),	NAMED(URG),  NAMED(XCPU),
		NAMED(XFSZ), NAMED(VTALRM), NAMED(PROF), NAMED(WINCH),	NAMED(POLL), NAMED(PWR),
		NAMED(SYS),
	};

	return (size_t)number < COUNT_OF(names) ? names[number] : NULL;
}
