/* The functions that yield one number, with negative values and squares beyond 64 bits. */
#pragma D option quiet

BEGIN
{
	@min = min(-3);
	@min = min(7);
	@max = max(-3);
	@max = max(-7);
	@avg = avg(-10);
	@avg = avg(-5);
	@stddev = stddev(10000000000);
	@stddev = stddev(30000000000);
	exit(0);
}
