/* Each distribution shows the buckets in use and one more on each side. */
#pragma D option quiet

BEGIN
{
	@powers = quantize(-1);
	@powers = quantize(3, 3);
	@linear = lquantize(-5, 0, 20, 10);
	@linear = lquantize(25, 0, 20, 10);
	@logarithmic = llquantize(9, 10, 0, 1, 10);
	@logarithmic = llquantize(25, 10, 0, 1, 10);
	@signed = quantize(1, -1);
	@signed = quantize(2, 3);
	@top = quantize(0x7fffffffffffffff);
	exit(0);
}
