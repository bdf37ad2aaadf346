/* Several aggregations share a row for each key. One that lacks the key shows its own kind of zero. */
#pragma D option quiet

BEGIN
/0/
{
	@never["a"] = lquantize(0, 10, 20, 5);
}

BEGIN
{
	@left["a"] = sum(3);
	@left["b"] = sum(1);
	@right["b"] = avg(9);
	@right["c"] = avg(5);
	printa("%s %@d %@d\n", @left, @right);
	printa(@right, @left);
	trunc(@left, 1);
	printa("%s %@d%@d", @left, @never);
	exit(0);
}
