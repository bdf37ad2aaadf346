/* agghist and aggpack put a chart on each key's line; aggzoom scales to the largest value. */
#pragma D option quiet
#pragma D option agghist
#pragma D option aggpack
#pragma D option encoding=ascii

BEGIN
{
	@bars["one"] = sum(1);
	@bars["three"] = sum(3);
	@powers["low"] = quantize(2);
	@powers["both"] = quantize(2);
	@powers["both"] = quantize(16, 9);
	@linear = lquantize(1, 0, 4);
	printa(@bars);
	printa(@powers);
	printa(@linear);
	setopt("aggzoom");
	printa(@bars);
	exit(0);
}
