#!/usr/bin/env -S dtrace -s
/*
 * Counts system calls by name, with their failures and the time until they returned.
 *
 *	dtrace -s syscalls.d -c 'tar cf /dev/null /usr/include'
 *	sudo dtrace -s syscalls.d
 *
 * Privilege: none for a command (-c) or a process (-p) and what it starts. Root for every process.
 */
#pragma D option quiet
#pragma D option defaultargs

inline int watched = $target ? pid == $target || progenyof($target) : pid != $pid;

/* Without privilege progenyof() reads /proc, which is too slow to do at every call. */
syscall:::entry
/!self->is_known/
{
	self->is_known = 1;
	self->is_watched = watched;
}

syscall:::entry
/self->is_watched/
{
	@calls[probefunc] = count();
	self->start = timestamp;
}

syscall:::return
/self->start/
{
	@errors[probefunc] = sum(errno != 0);
	@time[probefunc] = sum(timestamp - self->start);
	self->start = 0;
}

END
{
	normalize(@time, 1000);
	printf("%-24s %10s %10s %12s\n", "CALL", "COUNT", "ERRORS", "TOTAL US");
	printa("%-24s %@10d %@10d %@12d\n", @calls, @errors, @time);
}
