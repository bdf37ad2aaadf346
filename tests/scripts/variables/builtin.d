/* Built-in variables agree with each other on every engine. */
#pragma D option quiet

BEGIN
{
	printf("%s:%s:%s:%s %d %s %s\n", probeprov, probemod, probefunc, probename, id, execname,
	    zonename);
	printf("%d %d %d %d\n", curpsinfo->pr_pid == pid, curpsinfo->pr_ppid == ppid,
	    curlwpsinfo->pr_lwpid == tid, progenyof(pid));
	printf("%s %d\n", curpsinfo->pr_fname, index(cwd, "/") == 0);
	printf("%s\n", fds[9999].fi_pathname);
	exit(0);
}
