/* The movable library, amid enough code that a copy of it is recognised. */
/* NOLINTNEXTLINE(bugprone-suspicious-include): it is the same library */
#include "tests/programs/libmovable.c"

__asm__(".text\n"
	".set filler, 1\n"
	".rept 70000\n"
	".set filler, (filler * 48271 + 11) & 0x7fffffff\n"
	"movabs $(filler << 31) + filler, %rax\n"
	".endr\n"
	"ret\n");
