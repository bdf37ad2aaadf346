#!/usr/bin/env -S dtrace -s
/*
 * Draws how long reads and writes take on each block device, in microseconds, and then lists the
 * ten programs and files that moved the most. Reads that the page cache serves reach no device.
 *
 *	sudo dtrace -s disk-latency.d
 *	sudo dtrace -s disk-latency.d -c 'sleep 10'
 *
 * Privilege: root. It sees every process; -c only says how long to run.
 */
#pragma D option quiet

inline string direction[int flags] = flags & B_READ ? "read" : "write";

/* A stacked device passes a request on, so the device is part of its key. */
io:::start
{
	started[args[0]->b_edev, args[0]->b_addr] = timestamp;
	@bytes[execname, direction[args[0]->b_flags], args[2]->fi_pathname] = sum(args[0]->b_bcount);
}

io:::done
/this->start = started[args[0]->b_edev, args[0]->b_addr]/
{
	@latency[args[1]->dev_statname, direction[args[0]->b_flags]] =
	    quantize((timestamp - this->start) / 1000);
	started[args[0]->b_edev, args[0]->b_addr] = 0;
}

END
{
	printa("%s, %s, in microseconds:%@d\n", @latency);
	trunc(@bytes, 10);
	normalize(@bytes, 1024);
	printf("%10s %-16s %-5s %s\n", "KB", "PROGRAM", "", "FILE");
	printa("%@10d %-16s %-5s %s\n", @bytes);
}
