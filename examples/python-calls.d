#!/usr/bin/env -S dtrace -s
/*
 * Lists Python functions by the time that they take themselves, with the greatest last. TOTAL adds
 * the functions that they call, and counts recursion more than once. Each resumption of a generator
 * is a call. Python must have the probe function-entry, as Debian 12's /usr/bin/python3 does.
 * Debian 13's does not.
 *
 *	dtrace -s python-calls.d -c '/usr/bin/python3 -m calendar'
 *	dtrace -s python-calls.d -p PID
 *
 * Privilege: none.
 */
#pragma D option quiet
#pragma D option dynvarsize=16m

self uint64_t callees[int64_t];

python$target:::function-entry
{
	self->start[++self->depth] = timestamp;
}

python$target:::function-return
/self->depth/
{
	this->file = basename(copyinstr(arg0));
	this->function = copyinstr(arg1);
	this->total = timestamp - self->start[self->depth];
	@own[this->file, this->function] = sum(this->total - self->callees[self->depth]);
	@total[this->file, this->function] = sum(this->total);
	@calls[this->file, this->function] = count();

	self->start[self->depth] = self->callees[self->depth] = 0;
	self->callees[--self->depth] += this->total;
}

END
{
	normalize(@own, 1000);
	normalize(@total, 1000);
	printf("%10s %10s %8s %s\n", "OWN US", "TOTAL US", "CALLS", "FUNCTION");
	printa("%@10d %@10d %@8d %s:%s\n", @own, @total, @calls);
}
