/* Tracing ends when a fill buffer is full, and room is kept for END. */
#pragma D option quiet
#pragma D option bufpolicy=fill
#pragma D option bufsize=72

int n;

tick-1ms
{
	printf("%d\n", ++n);
}

END
{
	printf("end\n");
}
