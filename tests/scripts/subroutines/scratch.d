/* alloca() gives zeros, and what it gives lasts for the later clauses of the firing. */
#pragma D option quiet

BEGIN
{
	this->bytes = (char *)alloca(16);
	printf("%d ", this->bytes[15]);
	bcopy("copied", this->bytes, 7);
	printf("%s\n", stringof(this->bytes));
}

BEGIN
{
	this->other = alloca(16);
	printf("%s\n", stringof(this->bytes));
	exit(0);
}
