/* A deleted element's room is used again, so a small dynvarsize serves many keys in turn. */
#pragma D option quiet
#pragma D option dynvarsize=256

int n, lost;

tick-1ms
/n < 50/
{
	n++;
	values[n] = n;
	lost += values[n] != n;
	values[n] = 0;
}

tick-1ms
/n == 50/
{
	printf("%d\n", lost);
	exit(0);
}
