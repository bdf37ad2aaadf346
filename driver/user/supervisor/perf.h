/*
 * The perf events behind profile-N, as perf.c opens them and perf_records.c reads them.
 *
 * There is a ring for each CPU. For each CPU a thread has a timer for each rate, and an event that
 * reports its context switches, mappings and names. The threads that it starts inherit them all.
 */
#ifndef DRIVER_USER_SUPERVISOR_PERF_H
#define DRIVER_USER_SUPERVISOR_PERF_H

#include <linux/perf_event.h>

#include "driver/user/supervisor/supervisor.h"

/* A record's size has 16 bits. */
#define PERF_RECORD_SIZE_MAX 65536

struct perf_ring {
	int cpu;
	int descriptor;
	struct perf_event_mmap_page *page;
	uint64_t end;	  /* of what is being drained */
	uint64_t scanned; /* how far it has been searched for replacements */
	uint64_t full_at; /* where it has been seen to be full, so that records may be missing */
	pid_t running;	  /* the thread on this CPU; 0 if there is none, or it is not known */
	uint64_t since;	  /* how far that thread's time has been measured */
};

/* Where clauses take stacks, each timer has a twin that copies more. One of the two is enabled. */
enum perf_role { ROLE_REPORTER, ROLE_SHORT_COPY, ROLE_LONG_COPY };

struct perf_source {
	int descriptor;
	uint64_t id;
	enum perf_role role;
	uint32_t rate;
};

/* New code that a process has in place of old. An exec covers every address. */
struct replacement {
	pid_t pid;
	uint64_t time;
	struct range code;
};

struct perf {
	const struct activation *activation;
	VECTOR(struct perf_ring) rings;
	VECTOR(struct perf_source) sources;
	struct table sources_by_id;
	bool excludes_kernel;
	enum perf_role enabled; /* of the twins */
	bool has_cut_stack;
	uint32_t speedup; /* new threads' timers run 2 to this power times as fast as their rates */
	bool has_lost_root;
	/* Of the threads that have ended since the speed was last considered. */
	uint64_t ended_time;
	uint64_t unsampled_time;
	VECTOR(struct replacement) replacements;
	uint32_t losses;
	uint64_t next_reconciliation;
	uint64_t record[PERF_RECORD_SIZE_MAX / sizeof(uint64_t)]; /* one that wraps around */
};

uint64_t perf_period(const struct perf *perf, size_t rate, uint32_t speedup);
/* Makes the timers of later threads faster, if they can be. */
void perf_speed_up(struct supervisor *supervisor);

#endif
