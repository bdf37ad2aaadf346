/* Sites that the kernel's uprobes cannot serve. */
#include "tests/programs/note.h"
#include "tests/programs/target.h"

void locked(int *counter);
int spread(int value);

/* The kernel would take the first instruction of spread for a conditional jump. */
__asm__(".text\n"
	".type locked, @function\n"
	"locked: lock incl (%rdi)\n"
	"	ret\n"
	".size locked, . - locked\n"
	".type spread, @function\n"
	"spread: vpcmpeqb %xmm0, %xmm0, %xmm0\n"
	"	mov %edi, %eax\n"
	"	vmovd %xmm0, %edx\n"
	"	add %edx, %eax\n"
	"	ret\n"
	".size spread, . - spread\n");

static volatile unsigned short in_bss __attribute__((used));

int main(void)
{
	int counter = 0;

	__asm__ volatile(SITE("unraised", "in_bss", ""));
	locked(&counter);
	REQUIRE(counter == 1);
	if (!__builtin_cpu_supports("avx"))
		return puts("no AVX") < 0;
	REQUIRE(spread(7) == 6);
	puts("ok");
	return 0;
}
