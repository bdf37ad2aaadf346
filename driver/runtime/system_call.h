/* A system call that needs no libc and leaves errno alone. Failure is a negative errno value. */
#ifndef DRIVER_RUNTIME_SYSTEM_CALL_H
#define DRIVER_RUNTIME_SYSTEM_CALL_H

#include <sys/syscall.h>

#ifdef HAS_SYSTEM_CALL_GATE

/* Inside a traced process all calls share one instruction, so that they can be shut off. */
long system_call5(long number, long first, long second, long third, long fourth, long fifth);

#elif defined(__x86_64__)

static inline long system_call5(long number, long first, long second, long third, long fourth,
				long fifth)
{
	register long r10 __asm__("r10") = fourth;
	register long r8 __asm__("r8") = fifth;
	register long r9 __asm__("r9") = 0;

	__asm__ volatile("syscall"
			 : "+a"(number)
			 : "D"(first), "S"(second), "d"(third), "r"(r10), "r"(r8), "r"(r9)
			 : "rcx", "r11", "memory");
	return number;
}

#else

/* On other processors the runtime runs only in the tracer, which has a libc. */
#include <errno.h>
#include <unistd.h>

static inline long system_call5(long number, long first, long second, long third, long fourth,
				long fifth)
{
	const long result = syscall(number, first, second, third, fourth, fifth, 0L);

	return result < 0 ? -errno : result;
}

#endif

static inline long system_call(long number, long first, long second, long third, long fourth)
{
	return system_call5(number, first, second, third, fourth, 0);
}

#endif
