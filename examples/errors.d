#!/usr/bin/env -S dtrace -s
/*
 * Counts the system calls that fail, by program, call and error.
 *
 *	dtrace -s errors.d -c 'python3 -c "import json"'
 *	sudo dtrace -s errors.d
 *
 * Privilege: none for a command (-c) or a process (-p) and what it starts. Root for every process.
 */
#pragma D option quiet
#pragma D option defaultargs
#pragma D option strsize=32

inline int watched = $target ? pid == $target || progenyof($target) : pid != $pid;

BEGIN
{
	name[EPERM] = "EPERM"; name[ENOENT] = "ENOENT";
	name[ESRCH] = "ESRCH"; name[EINTR] = "EINTR";
	name[EIO] = "EIO"; name[ENXIO] = "ENXIO";
	name[ENOEXEC] = "ENOEXEC"; name[EBADF] = "EBADF";
	name[ECHILD] = "ECHILD"; name[EAGAIN] = "EAGAIN";
	name[ENOMEM] = "ENOMEM"; name[EACCES] = "EACCES";
	name[EFAULT] = "EFAULT"; name[EBUSY] = "EBUSY";
	name[EEXIST] = "EEXIST"; name[EXDEV] = "EXDEV";
	name[ENODEV] = "ENODEV"; name[ENOTDIR] = "ENOTDIR";
	name[EISDIR] = "EISDIR"; name[EINVAL] = "EINVAL";
	name[EMFILE] = "EMFILE"; name[ENOTTY] = "ENOTTY";
	name[ENOSPC] = "ENOSPC"; name[ESPIPE] = "ESPIPE";
	name[EROFS] = "EROFS"; name[EPIPE] = "EPIPE";
	name[ERANGE] = "ERANGE"; name[ENOSYS] = "ENOSYS";
	name[ENOTEMPTY] = "ENOTEMPTY"; name[ELOOP] = "ELOOP";
	name[ENODATA] = "ENODATA"; name[ENOTSOCK] = "ENOTSOCK";
	name[EOPNOTSUPP] = "EOPNOTSUPP"; name[EADDRINUSE] = "EADDRINUSE";
	name[ENETUNREACH] = "ENETUNREACH"; name[ECONNRESET] = "ECONNRESET";
	name[ENOTCONN] = "ENOTCONN"; name[ETIMEDOUT] = "ETIMEDOUT";
	name[ECONNREFUSED] = "ECONNREFUSED"; name[EINPROGRESS] = "EINPROGRESS";
}

syscall:::return
/errno != 0 && watched/
{
	@failures[execname, probefunc, errno, name[errno]] = count();
}

END
{
	printf("%-16s %-20s %-17s %8s\n", "PROGRAM", "CALL", "ERROR", "COUNT");
	printa("%-16s %-20s %3d %-13s %@8d\n", @failures);
}
