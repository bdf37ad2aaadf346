/* Conversions of integers, byte order, device numbers and addresses. */
#pragma D option quiet

BEGIN
{
	printf("%s %s %s %s %s\n", lltostr(1LL << 63), lltostr(5, 2), lltostr(255, 8),
	    lltostr(255, 16), lltostr(1295, 36));
	printf("%d %d %d %d %d\n", strtoll("  -45 apples"), strtoll("0xff", 16), strtoll("FF", 16),
	    strtoll("1012", 2), strtoll("none"));
	printf("%x %x %x\n", htons(0x1234), ntohl(0x12345678), htonll(0x0102030405060708));
	printf("%d %d\n", getmajor(0x811), getminor(0x811));

	this->four = (uint32_t *)alloca(4);
	*this->four = htonl(0xc0a80009);
	this->six = (uint32_t *)alloca(16);
	this->six[0] = htonl(0x20010db8);
	this->six[3] = htonl(1);
	printf("%s %s %s\n", inet_ntoa((void *)this->four), inet_ntoa6((void *)this->six),
	    inet_ntop(2, this->four));
	exit(0);
}
