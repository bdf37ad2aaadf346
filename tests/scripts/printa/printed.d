/* Only the aggregations that no printa() has shown are printed at the end. */
#pragma D option quiet

BEGIN
{
	@first = sum(1);
	@shown = sum(2);
	@last["key", (char)1, (short)2, 3, 4LL] = sum(3);
	printa("shown %@d\n", @shown);
	exit(0);
}
