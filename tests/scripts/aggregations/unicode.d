/* With encoding=utf8, bars end in eighths of a cell and packed buckets are blocks. */
#pragma D option quiet
#pragma D option encoding=utf8

BEGIN
{
	@ = lquantize(0, 0, 2, 1, 1);
	@ = lquantize(1, 0, 2, 1, 15);
	printa(@);
	setopt("aggpack");
	printa(@);
	exit(0);
}
