/* Stands in for libfirst.c, with an address in its code that the loader has to write. */
#include "tests/programs/target.h"

PROBED long in_first(long (*callback)(void))
{
	long (*own)(long (*)(void));

	__asm__("movabs $in_first, %0" : "=r"(own));
	return callback() + (own == in_first);
}
