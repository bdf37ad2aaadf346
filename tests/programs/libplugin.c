/* A library for plugins.c to load. */
#include "tests/programs/target.h"

static int base;

PROBED int plugin_work(int value)
{
	return value + base;
}

__attribute__((constructor)) static PROBED void plugin_start(void)
{
	base = 7;
}

/* It has no room for a jump, and so gets a breakpoint. */
__asm__(".text\n"
	".globl cramped, after_cramped\n"
	".type cramped, @function\n"
	".type after_cramped, @function\n"
	"cramped: ret\n"
	".size cramped, 1\n"
	"after_cramped: ret\n"
	".size after_cramped, 1\n");
