#!/usr/bin/env -S dtrace -s
/*
 * Lists the files that programs open, and why an open fails.
 *
 *	dtrace -s opens.d -c 'git status'
 *	sudo dtrace -s opens.d
 *
 * Privilege: none for a command (-c) or a process (-p) and what it starts. Root for every process.
 */
#pragma D option quiet
#pragma D option defaultargs
#pragma D option strsize=1k

inline int watched = $target ? pid == $target || progenyof($target) : pid != $pid;

inline string outcome =
	errno == 0 ? lltostr(arg0) :
	errno == ENOENT ? "ENOENT" :
	errno == EACCES ? "EACCES" :
	errno == EPERM ? "EPERM" :
	errno == EEXIST ? "EEXIST" :
	errno == ENOTDIR ? "ENOTDIR" :
	errno == EISDIR ? "EISDIR" :
	errno == EMFILE ? "EMFILE" :
	errno == EROFS ? "EROFS" :
	errno == ENXIO ? "ENXIO" :
	errno == ELOOP ? "ELOOP" : strjoin("errno ", lltostr(errno));

BEGIN
{
	printf("%7s %-16s %9s %s\n", "PID", "PROGRAM", "FD", "PATH");
}

syscall::open:entry, syscall::creat:entry
/watched/
{
	self->path = arg0;
}

syscall::openat:entry, syscall::openat2:entry
/watched/
{
	self->path = arg1;
}

/* The path is read on return: by then the kernel has brought its page into memory. */
syscall::open:return, syscall::creat:return, syscall::openat:return, syscall::openat2:return
/self->path/
{
	printf("%7d %-16s %9s %s\n", pid, execname, outcome,
	    errno == EFAULT ? "?" : copyinstr(self->path));
	self->path = 0;
}
