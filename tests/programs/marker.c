/* Makes a call that nothing else does, lseek(-4242): N times, or for ever with a dot for each. */
#include "tests/programs/target.h"

enum { MARK = -4242, PAUSE_MICROSECONDS = 2000 };

int main(int argc, char **argv)
{
	REQUIRE(argc == 2);
	while (strcmp(argv[1], "forever") == 0) {
		REQUIRE(lseek(MARK, 0, SEEK_SET) == -1 && write(STDOUT_FILENO, ".", 1) == 1);
		usleep(PAUSE_MICROSECONDS);
	}
	for (long i = strtol(argv[1], NULL, 10); i > 0; i--)
		REQUIRE(lseek(MARK, i, SEEK_SET) == -1);
	return 0;
}
