/* Makes the system call of each number that it is given, with arguments that are bound to fail. */
#include "tests/programs/target.h"

int main(int argc, char **argv)
{
	REQUIRE(argc > 2);
	for (long round = strtol(argv[1], NULL, 0); round > 0; round--)
		for (int i = 2; i < argc; i++)
			REQUIRE(syscall(strtol(argv[i], NULL, 0), -7L, 0L, 0L, -1L) == -1);
	return 0;
}
