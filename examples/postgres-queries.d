#!/usr/bin/env -S dtrace -s
/*
 * Times PostgreSQL's queries, prepared and failed ones too. It prints each one that takes at least
 * as many milliseconds as the operand, or every one if that is left out, and ends with a histogram.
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
#pragma D option dynvarsize=16m

self uint64_t start;
self string query;

BEGIN
{
	printf("%7s %10s %s\n", "PID", "MS", "QUERY");
}

/*
 * This probe follows pg_stat_activity: it gives a query's text at each step, and NULL once the
 * session is idle. query-start would miss the extended protocol, which most drivers use.
 */
postgresql*:::statement-status
/self->start && (arg0 == 0 || copyinstr(arg0) != self->query)/
{
	this->us = (timestamp - self->start) / 1000;
	@latency = quantize(this->us);
	if (this->us >= $1 * 1000)
		printf("%7d %6d.%03d %s\n", pid, this->us / 1000, this->us % 1000, self->query);
	self->start = 0;
	self->query = 0;
}

postgresql*:::statement-status
/!self->start && arg0 != 0/
{
	self->start = timestamp;
	self->query = copyinstr(arg0);
}

END
{
	printa("\nAll queries, in microseconds:%@d", @latency);
}
