/* The third argument of tracemem() can only shorten the dump. */
#pragma D option quiet

BEGIN
{
	this->text = "abcdefghijklmnopqrstuvwxyz";
	tracemem(this->text, 20);
	tracemem(this->text, 20, 3);
	tracemem(this->text, 4, 100);
	tracemem(this->text, 4, -1);
	exit(0);
}
