#!/usr/bin/env -S dtrace -s
/*
 * Times PostgreSQL's queries. It prints each one that takes as many milliseconds as the operand, or
 * every one if that is left out, and ends with a histogram. PostgreSQL has these probes only for
 * the simple protocol, which psql uses and prepared statements do not. A query that fails is not timed.
 *
 *	dtrace -s postgres-queries.d -p POSTMASTER 100
 *	sudo dtrace -s postgres-queries.d 100
 *
 * Privilege: the server's user for one backend (-p), or for the sessions that the postmaster (-p)
 * starts from then on. Root for every session of every server.
 */
#pragma D option quiet
#pragma D option defaultargs
#pragma D option strsize=1k

BEGIN
{
	printf("%7s %10s %s\n", "PID", "MS", "QUERY");
}

postgresql*:::query-start
{
	self->start = timestamp;
}

postgresql*:::query-done
/self->start/
{
	this->us = (timestamp - self->start) / 1000;
	self->start = 0;
	@latency = quantize(this->us);
	if (this->us >= $1 * 1000)
		printf("%7d %6d.%03d %s\n", pid, this->us / 1000, this->us % 1000, copyinstr(arg0));
}

END
{
	printa("\nAll queries, in microseconds:%@d", @latency);
}
