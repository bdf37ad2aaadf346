#!/usr/bin/env -S dtrace -s
/*
 * Samples the stacks that are running, 997 times a second, for a flame graph of where CPU time goes.
 * Leave out -x and -o to read the stacks as text.
 *
 *	dtrace -s on-cpu.d -x oformat=flamegraph -o cpu.svg -c 'sort -o /dev/null big.txt'
 *	sudo dtrace -s on-cpu.d -x oformat=flamegraph -o cpu.svg
 *
 * Privilege: none for a command (-c) or a process (-p) and what it starts. Root for every process,
 * and for the kernel's frames.
 */
#pragma D option quiet
#pragma D option defaultargs
#pragma D option stackframes=64
#pragma D option ustackframes=100

/* An idle CPU has pid 0. */
inline int watched = $target ? pid == $target || progenyof($target) : pid != $pid && pid != 0;

/* A prime rate keeps out of step with work that is periodic. */
profile-997
/watched/
{
	@samples[execname, ustack(), stack()] = count();
}
