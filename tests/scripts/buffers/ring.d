/* A ring keeps the newest records: here five of 16 bytes, the last being that of exit(). */
#pragma D option quiet
#pragma D option bufpolicy=ring
#pragma D option bufsize=80

int n;

tick-1ms
{
	printf("%d\n", ++n);
}

tick-1ms
/n == 10/
{
	exit(0);
}
