/* In quiet mode a traced value has no padding. Text that is not printable is dumped. */
#pragma D option quiet
#pragma D option strsize=8

BEGIN
{
	trace(-1);
	trace(" ");
	trace((char)-1);
	trace(" ");
	trace(-2LL);
	trace("");
	trace(" é\n");
	trace("\033[2J");
	setopt("rawbytes");
	trace("raw");
	exit(0);
}
