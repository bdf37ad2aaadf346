/* A library for caller.c, with a system call instruction of its own. */
#include <sys/syscall.h>

#include "tests/programs/target.h"

#ifdef CRAMPED
/* A jump leads straight to the instruction, so there is no place for a patch before it. */
__asm__(".text\n.globl raw_getppid\n.type raw_getppid, @function\n"
	"raw_getppid: mov $110, %eax\n jmp 1f\n nop\n 1: syscall\n ret\n"
	".size raw_getppid, . - raw_getppid\n");
#else
PROBED long raw_getppid(void)
{
	long result = SYS_getppid;

	__asm__ volatile("syscall" : "+a"(result) : : "rcx", "r11", "memory");
	return result;
}
#endif
