/* A library that fires a static probe as it is loaded, if its semaphore is raised by then. */
#include "tests/programs/note.h"

__attribute__((visibility("hidden"))) SEMAPHORE is_awaited;

__attribute__((constructor)) static void open_shop(void)
{
	if (is_awaited)
		__asm__ volatile(SITE("opened", "is_awaited", "2@%0")::"r"(is_awaited));
}
