/* basename(), dirname() and cleanpath(). */
#pragma D option quiet

BEGIN
{
	printf("%s %s\n", basename("/usr//lib/"), dirname("/usr//lib/"));
	printf("%s %s\n", basename("/"), dirname("/"));
	printf("%s %s\n", basename("name"), dirname("name"));
	printf("%s\n", cleanpath("/usr/./lib//../bin/"));
	printf("%s\n", cleanpath("/../../etc"));
	printf("%s\n", cleanpath("../../up"));
	printf("%s\n", cleanpath("a/../b"));
	exit(0);
}
