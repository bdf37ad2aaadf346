/* trunc() keeps either end, and normalize() divides only what is shown. */
#pragma D option quiet

BEGIN
{
	@high["a"] = sum(10);
	@high["b"] = sum(-20);
	@high["c"] = sum(30);
	@low["a"] = sum(10);
	@low["b"] = sum(-20);
	@low["c"] = sum(30);
	trunc(@high, 2);
	trunc(@low, -1);
	printa("high %s %@d\n", @high);
	normalize(@low, 4);
	printa("normalized %s %@d\n", @low);
	denormalize(@low);
	printa("denormalized %s %@d\n", @low);
	clear(@high);
	printa("cleared %s %@d\n", @high);
	trunc(@high);
	printa("removed %s %@d\n", @high);
	exit(0);
}
