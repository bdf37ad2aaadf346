#!/usr/bin/env -S dtrace -s
/*
 * Shows the calls that are made within a function, as a tree with results and times. The operands
 * are a module and a function, and the tree holds that module's functions. The program itself is
 * a.out, and needs its symbols. A return by a tail call shows no true result.
 *
 *	dtrace -s flow.d -c 'getent passwd root' libc getpwnam
 *	dtrace -s flow.d -p PID a.out handle_request
 *
 * Privilege: none.
 */
#pragma D option quiet

self int depth;

pid$target:$1:$2:entry
{
	self->inside = 1;
}

pid$target:$1::entry
/self->inside/
{
	printf("%7d %*s-> %s\n", tid, 2 * self->depth, "", probefunc);
	self->start[self->depth++] = timestamp;
}

pid$target:$1::return
/self->depth/
{
	this->elapsed = timestamp - self->start[--self->depth];
	printf("%7d %*s<- %s = %#x, %d us\n", tid, 2 * self->depth, "", probefunc, arg1,
	    this->elapsed / 1000);
	self->start[self->depth] = 0;
	self->inside = self->depth > 0;
}
