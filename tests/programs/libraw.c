/* A library for caller.c, with a system call instruction of its own. */
#include <sys/syscall.h>

#include "tests/programs/target.h"

#ifdef CRAMPED
/* A jump leads straight to the instruction, so there is no place for a patch before it. */
__asm__(".text\n.globl raw_getppid\n.type raw_getppid, @function\n"
	"raw_getppid: mov $110, %eax\n jmp 1f\n nop\n 1: syscall\n ret\n"
	".size raw_getppid, . - raw_getppid\n");
#elif defined(BARE)
/*
 * Neither a size nor an unwind table says that this is code, and nor does the way that it loads
 * %eax.
 */
__asm__(".text\n.fill 256, 1, 0x90\n.globl raw_getppid\n"
	"raw_getppid: mov $110, %edx\n mov %edx, %eax\n syscall\n ret\n.fill 256, 1, 0x90\n");
#else
/* Data among the code, which must not be taken for a call. */
extern const unsigned char table[] __attribute__((visibility("hidden")));
__asm__(".text\ntable: .fill 16, 1, 0x91\n.byte 0x0f, 0x05\n.fill 16, 1, 0x91\n.fill 16, 1, "
	"0x06\n");

PROBED long raw_getppid(void)
{
	long result = SYS_getppid;

	for (int i = 0; i < 16; i++)
		REQUIRE(table[i] == 0x91 && table[18 + i] == 0x91);
	__asm__ volatile("syscall" : "+a"(result) : : "rcx", "r11", "memory");
	return result;
}
#endif
