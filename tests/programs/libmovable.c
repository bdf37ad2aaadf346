/* A library whose code refers to no data, so that it runs wherever it is mapped. */
#include "tests/programs/note.h"
#include "tests/programs/target.h"

int movable_outer(int (*callback)(void));

static PROBED int movable_local(int (*callback)(void))
{
	const int result = callback();

	FIRE_INT("moved", result);
	return result + 1;
}

int movable_outer(int (*callback)(void))
{
	return movable_local(callback) + 1;
}

SEMAPHORE is_counted;

__attribute__((used)) static void never_called(void)
{
	__asm__ volatile(SITE("counted", "is_counted", ""));
}

/* The resolver takes the address of an exported function, and so reads it from the GOT. */
int chosen_exported(void);

int chosen_exported(void)
{
	return 5;
}

__attribute__((used)) static int (*choose(void))(void)
{
	return chosen_exported;
}

int chosen(void) __attribute__((ifunc("choose")));
