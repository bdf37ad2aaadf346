/* Division and comparison at run time respect the sign, up to the ends of the range. */
#pragma D option quiet

int64_t a, b, c, d, least, minus_one;

BEGIN
{
	a = -9; b = 4; c = 17; d = -5; least = 1LL << 63; minus_one = -1;
	printf("%d %d %d %d\n", a / b, a % b, c % d, c / d);
	printf("%d %d\n", (least + 1) / minus_one, (least + 1) % minus_one);
	printf("%u %u\n", (uint64_t)a / b, (uint64_t)a % b);
	printf("%d %d %d\n", least < b, b > least, (uint64_t)least < b);
}

/* The one quotient that overflows is the same fault as a division by zero. */
BEGIN { trace(least / minus_one); }
BEGIN { trace(least % minus_one); }
BEGIN { exit(0); }
ERROR { printf("fault %d\n", arg4); }
