/* A small call tree. With the argument "serve", it walks the tree once for each line of input. */
#include <sys/prctl.h>

#include "tests/programs/target.h"

static volatile long sink;

PROBED long leaf(long n)
{
	sink += n;
	return 2 * n + 1;
}

PROBED long branch(long n)
{
	long sum = leaf(n);

	return sum + leaf(n + 1);
}

PROBED long eight(long a, long b, long c, long d, long e, long f, long g, long h)
{
	return a + b + c + d + e + f + g + h;
}

PROBED void greet(char *text)
{
	sink += text[0];
}

extern __typeof__(leaf) leaf_alias __attribute__((alias("leaf")));

int main(int argc, char **argv)
{
	int (*volatile compare)(const void *, const void *, size_t) = memcmp;
	char line[64] = "hello";

	setvbuf(stdout, NULL, _IOLBF, 0);
	if (argc > 1 && strcmp(argv[1], "serve") == 0) {
		/* Lets dtrace attach where Yama would otherwise allow only an ancestor to. */
		prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
		puts("ready");
		while (fgets(line, sizeof(line), stdin))
			printf("%ld %d\n", branch(strtol(line, NULL, 10)), getppid() > 0);
		return 0;
	}
	greet(line);
	REQUIRE(compare(line, "other", 12345 % 4 + 4) != 0);
	long sum = eight(1, 2, 3, 4, 5, 6, 7, 8);
	printf("%s %ld %ld\n", line, branch(20), sum);
	return 0;
}
