/* An address that nothing names shows in hexadecimal, and a port with no service as its number. */
#pragma D option quiet

BEGIN
{
	printf("[%a] [%8a] [%-8a] [%P]\n", 0, 16, 16, (uint16_t)59999);
	printf("%I\n", "not an address");
	exit(0);
}
