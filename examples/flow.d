#!/usr/bin/env -S dtrace -s
/*
 * Shows the calls that are made within a function, as a tree with results and times. The operands
 * are a module and a function, and the tree holds that module's functions. The program itself is
 * a.out, and needs its symbols. A function that ends in a tail call shows no true result, and one
 * that an exception or longjmp() leaves shows no return.
 *
 *	dtrace -s flow.d -c 'getent passwd root' libc getpwnam
 *	dtrace -s flow.d -p PID a.out handle_request
 *
 * Privilege: none.
 */
#pragma D option quiet
#pragma D option dynvarsize=16m

/* The stack pointer is the same at a call's entry and return, and lower in the calls within it. */
inline uint64_t frame = uregs[R_SP];

self uint64_t outermost;

pid$target:$1:$2:entry
/frame >= self->outermost/
{
	self->outermost = frame;
	self->depth = 0;
}

pid$target:$1::entry
/self->outermost/
{
	printf("%7d %*s-> %s\n", tid, 2 * self->depth, "", probefunc);
	self->level[probefunc, frame] = self->depth++;
	self->start[probefunc, frame] = timestamp;
}

pid$target:$1::return
/self->outermost && self->start[probefunc, frame]/
{
	self->depth = self->level[probefunc, frame];
	printf("%7d %*s<- %s = %#x, %d us\n", tid, 2 * self->depth, "", probefunc, arg1,
	    (timestamp - self->start[probefunc, frame]) / 1000);
	self->level[probefunc, frame] = 0;
	self->start[probefunc, frame] = 0;
	self->outermost = self->depth > 0 ? self->outermost : 0;
}
