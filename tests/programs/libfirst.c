/* One of two libraries that moves.c loads at the same address. */
#include "tests/programs/target.h"

PROBED long in_first(long (*callback)(void))
{
	return callback() + 1;
}
