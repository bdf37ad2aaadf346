#!/usr/bin/env -S dtrace -s
/*
 * Draws how long calls of a function take, in nanoseconds. The operands are a module and a
 * function, and either may be a glob. The program itself is a.out. A recursive call counts as part
 * of the outermost one, and a tail call ends its caller's time.
 *
 *	dtrace -s latency.d -c 'ls -lR /usr/include' libc 'readdir*'
 *	dtrace -s latency.d -p PID a.out handle_request
 *
 * Privilege: none.
 */
#pragma D option quiet

pid$target:$1:$2:entry
/self->depth[probefunc]++ == 0/
{
	self->start[probefunc] = timestamp;
}

/* The first test leaves out a call that was under way when tracing began. */
pid$target:$1:$2:return
/self->depth[probefunc] && --self->depth[probefunc] == 0/
{
	this->elapsed = timestamp - self->start[probefunc];
	self->start[probefunc] = 0;
	@histogram[probefunc] = quantize(this->elapsed);
	@calls[probefunc] = count();
	@mean[probefunc] = avg(this->elapsed);
	@longest[probefunc] = max(this->elapsed);
}

END
{
	printa(@histogram);
	printf("%10s %12s %12s %s\n", "CALLS", "MEAN NS", "LONGEST NS", "FUNCTION");
	printa("%@10d %@12d %@12d %s\n", @calls, @mean, @longest);
}
