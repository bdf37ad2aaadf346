#!/usr/bin/env -S dtrace -s
/*
 * Draws how long calls of a function take, in nanoseconds. The operands are a module and a
 * function, and either may be a glob. The program itself is a.out. A tail call ends its caller's time,
 * and a call that an exception or longjmp() leaves is not counted.
 *
 *	dtrace -s latency.d -c 'ls -lR /usr/include' libc 'readdir*'
 *	dtrace -s latency.d -p PID a.out handle_request
 *
 * Privilege: none.
 */
#pragma D option quiet
#pragma D option dynvarsize=16m

/* The stack pointer is the same at a call's entry and return, so it tells recursive calls apart. */
inline uint64_t frame = uregs[R_SP];

pid$target:$1:$2:entry
{
	self->start[probefunc, frame] = timestamp;
}

pid$target:$1:$2:return
/self->start[probefunc, frame]/
{
	this->elapsed = timestamp - self->start[probefunc, frame];
	self->start[probefunc, frame] = 0;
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
