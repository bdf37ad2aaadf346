/* Each integer conversion and flag. A value's width is its type's. */
#pragma D option quiet

BEGIN
{
	printf("%d %i %u %o %x %X\n", -42, -42, 42, 42, 254, 254);
	printf("[%6d] [%-6d] [%06d] [%+d] [% d] [%.4d]\n", -42, -42, -42, 42, 42, 42);
	printf("[%#x] [%#o] [%-6x] [%?p] [%0?x]\n", 254, 8, 254, (void *)254, 254);
	printf("%x %x %x %x\n", (char)-1, (short)-1, -1, -1LL);
	printf("%d %d %d\n", (char)-1, (unsigned char)255, 0xffffffffffffffffULL);
	printf("%d %hd %lld\n", -9223372036854775807LL - 1, (short)-3, 4LL);
	printf("[%*d] [%*d] [%*.*d] 100%%\n", 4, 1, -4, 2, 5, 3, 3);
	exit(0);
}
