/* if and else choose between actions of every kind, on every firing afresh. */
#pragma D option quiet

tick-1ms
/++n <= 6/
{
	if (n % 2 == 0) {
		@kinds["even"] = sum(n);
		if (n > 3)
			printf("%d is even and large\n", n);
	} else if (n == 1) {
		printf("first\n");
	} else {
		@kinds["odd"] = sum(n);
	}
	if (n == 6)
		exit(0);
}

END
{
	printa("%s %@d\n", @kinds);
}
