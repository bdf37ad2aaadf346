#!/usr/bin/env -S dtrace -s
/*
 * Shows who sends which signal to whom, and whether it runs a handler or takes its default action.
 *
 *	dtrace -s signals.d -c 'timeout 0.1 sleep 1'
 *	sudo dtrace -s signals.d
 *
 * Privilege: none for a command (-c) or a process (-p) and what it starts. Root for every process,
 * and to see the kernel send its own signals, such as SIGCHLD.
 */
#pragma D option quiet
#pragma D option defaultargs

inline int watched = $target ? pid == $target || progenyof($target) : pid != $pid;

inline string name[int signal] =
	signal == SIGHUP ? "SIGHUP" : signal == SIGINT ? "SIGINT" :
	signal == SIGQUIT ? "SIGQUIT" : signal == SIGILL ? "SIGILL" :
	signal == SIGTRAP ? "SIGTRAP" : signal == SIGABRT ? "SIGABRT" :
	signal == SIGBUS ? "SIGBUS" : signal == SIGFPE ? "SIGFPE" :
	signal == SIGKILL ? "SIGKILL" : signal == SIGUSR1 ? "SIGUSR1" :
	signal == SIGSEGV ? "SIGSEGV" : signal == SIGUSR2 ? "SIGUSR2" :
	signal == SIGPIPE ? "SIGPIPE" : signal == SIGALRM ? "SIGALRM" :
	signal == SIGTERM ? "SIGTERM" : signal == SIGCHLD ? "SIGCHLD" :
	signal == SIGCONT ? "SIGCONT" : signal == SIGSTOP ? "SIGSTOP" :
	signal == SIGTSTP ? "SIGTSTP" : signal == SIGURG ? "SIGURG" :
	signal == SIGPROF ? "SIGPROF" : signal == SIGWINCH ? "SIGWINCH" :
	strjoin("signal ", lltostr(signal));

BEGIN
{
	printf("%7s %-16s %s\n", "PID", "PROGRAM", "EVENT");
}

proc:::signal-send
/watched || args[1]->pr_pid == $target/
{
	printf("%7d %-16s sends %s to %d (%s)\n", pid, execname, name[args[2]], args[1]->pr_pid,
	    args[1]->pr_fname);
}

proc:::signal-handle
/watched/
{
	printf("%7d %-16s %s %s\n", pid, execname, arg2 ? "handles" : "dies of", name[args[0]]);
}
