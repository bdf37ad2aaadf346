#!/usr/bin/env -S dtrace -s
/*
 * Lists commands as they start, and then how long each program ran in all. A time includes
 * the wait for children, and a command line is cut at 79 bytes.
 *
 *	dtrace -s commands.d -c make
 *	sudo dtrace -s commands.d
 *
 * Privilege: none for what a command (-c) or a process (-p) starts. Root for every process.
 */
#pragma D option quiet
#pragma D option defaultargs

inline int watched = $target ? pid == $target || progenyof($target) : pid != $pid;

BEGIN
{
	began = timestamp;
	printf("%8s %7s %7s %s\n", "MS", "PID", "PPID", "COMMAND");
}

proc:::exec-success
/watched/
{
	printf("%8d %7d %7d %s\n", (timestamp - began) / 1000000, pid, ppid, curpsinfo->pr_psargs);
	started[pid] = timestamp;
}

proc:::exit
/started[pid]/
{
	@runs[execname] = count();
	@time[execname] = sum(timestamp - started[pid]);
	started[pid] = 0;
}

END
{
	normalize(@time, 1000000);
	printf("\n%8s %7s %s\n", "TOTAL MS", "RUNS", "PROGRAM");
	setopt("aggsortrev");
	printa("%@8d %@7d %s\n", @time, @runs);
}
