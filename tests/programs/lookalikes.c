/* Bytes that look like dead padding, beside functions that have no room for a jump. */
#include <signal.h>
#include <ucontext.h>

#include "tests/programs/target.h"

#ifdef __PIE__
#define CONSTANT "3f(%rip)"
#else
#define CONSTANT "3f"
#endif

/* The traps leave a function no other padding in reach. */
#define FENCE ".rept 70; ud2; .endr\n"
#define FUNCTION(name, body)                                                                       \
	unsigned long name(void);                                                                  \
	__asm__(".text\n.p2align 9,0xf4\n" FENCE ".globl " #name "\n.type " #name                  \
		",@function\n" #name ": xor %eax,%eax; 1: test %eax,%eax; jnz 1b; " body           \
		"\n.size " #name ",.-" #name "\n" FENCE)

FUNCTION(load_constant, "jc 2f; mov " CONSTANT ",%rax; ret; 3: .fill 8,1,0xcc; 2: ret");
FUNCTION(trap_once, "jc 2f; ud2; .nops 8; 2: inc %eax; ret");

static void skip_trap(int signal, siginfo_t *info, void *context)
{
	(void)signal;
	(void)info;
	((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP] += 2;
}

int main(void)
{
	const struct sigaction action = { .sa_sigaction = skip_trap,
					  .sa_flags = SA_SIGINFO | SA_RESETHAND };

	REQUIRE(sigaction(SIGILL, &action, NULL) == 0);
	REQUIRE(load_constant() == 0xcccccccccccccccc && trap_once() == 1);
	puts("ok");
	return 0;
}
