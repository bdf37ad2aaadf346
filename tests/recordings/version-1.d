/* Recorded from tests/programs/calls.c. The events are in format version 1: never regenerate them. */
BEGIN
{
	printf("target %d, random %d", $target, rand());
}

pid$target:a.out:greet:entry
{
	printf("%s in %s: %s", copyinstr(arg0), execname, curpsinfo->pr_psargs);
	tracemem(copyin(arg0, 8), 8);
	ustack();
}

pid$target:a.out:leaf:entry
{
	self->start = timestamp;
	@calls[probefunc, arg0] = count();
}

pid$target:a.out:leaf:return
{
	printf("%d after %d ns", arg1, timestamp - self->start);
	printa(@calls);
}

syscall::write:entry
{
	printf("%d bytes to %s at %d", arg2, fds[arg0].fi_pathname, walltimestamp);
}
