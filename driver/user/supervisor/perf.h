/*
 * The perf events behind profile-N, as perf.c opens them, perf_records.c reads them and perf_time.c
 * makes sense of them.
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
/* In nanoseconds. A record may appear a little after the time that it carries. */
#define PERF_RECORD_DELAY 100000
/* A prime, since the ids of one thread's events are evenly spaced. */
#define PERF_STREAMS 4093

struct perf_ring {
	int cpu;
	int descriptor;
	struct perf_event_mmap_page *page;
	uint64_t end;	  /* of what is being drained */
	uint64_t scanned; /* how far it has been searched for replacements */
	uint64_t full_at; /* where it has been seen to be full, so that records may be missing */
	pid_t running;	  /* the thread on this CPU; 0 if there is none, or it is not known */
	uint64_t since;	  /* how far that thread's time has been measured */
	uint64_t stream;  /* the id of its reporting event, which stands for its timers too */
	pid_t last_thread;
	uint64_t left_at;
};

/* Each rate has up to three timers, of which one is enabled. The fast one makes short copies. */
enum perf_role { ROLE_REPORTER, ROLE_SHORT_COPY, ROLE_LONG_COPY, ROLE_FAST };

/* A moment in a thread's life. With a time of 0, there is none. */
struct perf_tick {
	pid_t tid;
	uint64_t time;
	uint64_t observed; /* see struct task_samples */
	uint64_t cpu_time;
};

struct perf_timer {
	uint64_t elapsed; /* since its last tick */
	struct perf_tick due;
};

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
	enum perf_role enabled;
	bool has_cut_stack;
	bool is_hurrying;
	uint32_t short_threads; /* that have ended, with no long pause between them */
	uint64_t hurry_until;
	uint64_t streams[PERF_STREAMS]; /* the last that was seen, by the remainder of its id */
	struct perf_timer *timers;	/* likewise, and then by rate */
	VECTOR(struct replacement) replacements;
	uint64_t next_reconciliation;
	uint64_t record[PERF_RECORD_SIZE_MAX / sizeof(uint64_t)]; /* one that wraps around */
};

/* perf.c */
/* Of the timer that is enabled. */
uint64_t perf_period(const struct perf *perf, size_t rate);
/* Asks for the fast timers, or for the usual ones. */
void perf_hurry(struct perf *perf, bool is_hurrying);

/* perf_time.c */
/* NULL unless the thread's time is being counted. */
struct task *perf_task(const struct supervisor *supervisor, uint32_t tid);
/* Counts the time up to a moment as that of the thread which is on the ring's CPU. */
void perf_advance(struct supervisor *supervisor, struct perf_ring *ring, uint64_t until);
/* Waits no longer for ticks that were due in a thread, which is about to change its name or end. */
void perf_charge_overdue(struct supervisor *supervisor, const struct task *task);
/* These three happen at that moment. */
void perf_take_tick(struct supervisor *supervisor, const struct perf_ring *ring, size_t rate,
		    struct sample sample);
void perf_switch_out(struct supervisor *supervisor, struct perf_ring *ring, pid_t tid);
void perf_switch_in(struct supervisor *supervisor, struct perf_ring *ring, pid_t tid,
		    uint64_t stream);

#endif
