/* The source of version-1.dof, which uses every section of that format. Neither may change. */
#pragma D option quiet
#pragma D option strsize=32
#pragma D option aggsortkey
#pragma D option encoding=ascii

struct point { int x; unsigned flag : 1; char name[4]; enum { OFF, ON } state; };

BEGIN
/$target != 0/
{
	this->p = (struct point *)alloca(sizeof(struct point));
	this->p->x = -1;
	this->p->flag = 1;
	this->p->state = ON;
	print(*this->p);
	printf("%d %d %s\n", $target, 0xffffffffU, strjoin("a", "b"));
	self->n[1] = 3;
}

tick-1s
{
	if (++seconds < 3)
		@sizes["small"] = quantize(seconds);
	else
		@sizes["large"] = quantize(1000, 2);
	@total = sum(seconds * 10);
}

tick-1s
/seconds == 3/
{
	normalize(@total, 10);
	printa("total %@d\n", @total);
	exit(0);
}
