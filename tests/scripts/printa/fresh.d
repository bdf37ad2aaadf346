/* Each printa() sees what was aggregated before it, however soon it comes. */
#pragma D option quiet

BEGIN
{
	@ = count();
	@ = count();
	printa("%@d\n", @);
	clear(@);
}

tick-10ms
/!done/
{
	done = 1;
	@other = sum(5);
	printa("%@d %@d\n", @, @other);
	exit(0);
}
