/* Functions whose symbols lack a size or a type, or look like cold parts; and calls of shared code.
 */
#include "tests/programs/target.h"

int unsized(int n);
int inner_entry(int n);
int untyped(int n);
int described(int n);
int lookalike(int n) __asm__("brew.coldStart");
int exported(int n) __asm__("pour.cold");

__asm__(".text\n.p2align 4\n"
	".globl unsized\n.type unsized,@function\n"
	"unsized: lea 1(%rdi),%eax; add $0x100,%eax; ret\n.p2align 4\n"
	".type outer,@function\n"
	"outer: add $0x1000,%edi\n"
	".globl inner_entry\n.type inner_entry,@function\n"
	"inner_entry: lea 2(%rdi),%eax; add $0x200,%eax; ret\n.size outer,.-outer\n.p2align 4\n"
	".globl untyped\n"
	"untyped: lea 3(%rdi),%eax; add $0x300,%eax; ret\n.p2align 4\n"
	".globl described\n"
	"described: .cfi_startproc; lea 4(%rdi),%eax; add $0x400,%eax; ret; .cfi_endproc\n.p2align "
	"4\n"
	/* Patching this would change the program's answer. */
	".globl constants\n"
	"constants: .quad 0xc390909090909090\n.p2align 4\n");

extern const unsigned long constants;

PROBED int lookalike(int n)
{
	return n + 5;
}

PROBED int exported(int n)
{
	return n + 6;
}

/* The sizes are odd, so that a script can tell these calls from the C library's own. */
static void copy(void)
{
	static char from[8192], to[8192];
	void *(*volatile copier)(void *, const void *, size_t) = memcpy;
	void *(*volatile mover)(void *, const void *, size_t) = memmove;
	int (*volatile comparer)(const void *, const void *, size_t) = memcmp;

	for (int i = 0; i < 10; i++) {
		copier(to, from, 7777);
		mover(to, from, 7777);
		REQUIRE(comparer(to, from, 7779) == 0);
	}
}

int main(void)
{
	const volatile unsigned long *volatile table = &constants;

	for (int i = 0; i < 3; i++)
		REQUIRE(unsized(1) + inner_entry(1) + untyped(1) + described(1) + lookalike(1) +
				exported(1) ==
			0xa00 + 27);
	REQUIRE(*table == 0xc390909090909090);
	copy();
	return 0;
}
