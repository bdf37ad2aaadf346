#!/usr/bin/env -S dtrace -s
/*
 * Adds up the microseconds that threads spend asleep, by stack, for a flame graph of what they wait
 * for. A wait counts when it ends. Leave out -x and -o to read the stacks as text.
 *
 *	sudo dtrace -s off-cpu.d -x oformat=flamegraph -o waits.svg -c 'sleep 1'
 *	sudo dtrace -s off-cpu.d -x oformat=flamegraph -o waits.svg -p PID
 *
 * Privilege: root. With no -c or -p it sees every process.
 */
#pragma D option quiet
#pragma D option defaultargs
#pragma D option stackframes=64
#pragma D option ustackframes=100

inline int watched = $target ? pid == $target || progenyof($target) : pid != $pid;

/* Unlike off-cpu, this leaves out a thread that is only preempted. */
sched:::sleep
/watched/
{
	self->asleep = timestamp;
}

sched:::on-cpu
/self->asleep/
{
	@microseconds[execname, ustack(), stack()] = sum((timestamp - self->asleep) / 1000);
	self->asleep = 0;
}
