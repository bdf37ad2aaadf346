/* exit() lets its own clause finish; after that only END runs. */
#pragma D option quiet

BEGIN
{
	exit(0);
	printf("first\n");
}

BEGIN, tick-1ms
{
	printf("too late\n");
}

END
{
	printf("end\n");
}
