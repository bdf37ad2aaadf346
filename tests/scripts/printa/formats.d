/* Keys are taken in order, %@ may stand anywhere or twice, and keys may be left out. */
#pragma D option quiet

BEGIN
{
	@["pear", 2] = sum(30);
	@["fig", -1] = sum(4);
	printa("%-5s %2d %@4d\n", @);
	printa("%@x/%@d %s\n", @);
	printa("row\n", @);
	printa(@);
	exit(0);
}
