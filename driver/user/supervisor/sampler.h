/*
 * profile-N. A probe fires for each interval of a thread's CPU time, so the work is to measure that
 * time, and to charge every part of it, once, to a sample that says where it went.
 *
 * samples.c keeps the accounts and fires. The samples come from perf events where that is possible
 * (perf.h), and otherwise from ptrace stops (interrupts.c). sampler.c chooses.
 */
#ifndef DRIVER_USER_SUPERVISOR_SAMPLER_H
#define DRIVER_USER_SUPERVISOR_SAMPLER_H

#include "dif/structs.h"
#include "driver/markers.h"
#include "driver/user/machine.h"
#include "driver/user/protocol.h"

struct supervisor;
struct task;

/* What the kernel has saved of a running thread. */
struct thread_copy {
	struct registers registers;
	const uint8_t *stack; /* from the stack pointer up */
	uint64_t stack_size;
	uint64_t stack_room; /* what the kernel could have copied */
	/* The program counter, and the return addresses that the frame pointer leads to. */
	const uint64_t *chain;
	uint64_t chain_length;
};

/* With neither a copy nor a marker, the thread is stopped at the place to show. */
struct sample {
	const struct thread_copy *copy;
	uint64_t marker; /* stands for the program counter and the stack; or 0 */
	bool is_in_kernel;
	/* When and where it was taken. With a time of 0, that is now. */
	uint64_t time;
	uint64_t cpu_time;
	int cpu;
};

/* All times are in nanoseconds of the thread's CPU time. */
struct task_samples {
	bool is_counted;	       /* from its first stop to its death */
	uint64_t measured;	       /* how far its time has been accounted for */
	uint64_t credit[PROFILES_MAX]; /* charged since the last firing */
	int schedstat;		       /* an open descriptor, or 0 */
	/* For a sample that is fired when /proc no longer shows these as they were. */
	char name[AGENT_NAME_SIZE];
	struct dif_psinfo psinfo;

	/* With perf events */
	uint64_t observed;		/* how much the records have shown */
	uint64_t charged[PROFILES_MAX]; /* how much of that has gone to samples */
	int64_t clock_error; /* what vtimestamp showed at a stop, less what was measured */
	uint32_t switches;   /* since its time was last compared with the kernel's */
	uint32_t losses_seen;
	bool is_in_exec; /* its program has been replaced, and it has yet to stop for that */

	/* With stops */
	uint64_t user_time;  /* measured, and waiting for an interrupt to give it a place */
	uint64_t probe_time; /* waiting for the thread to leave our code */
	uint64_t timeslices; /* how many it had had at its last stop */
	int64_t postponed_call;
	bool has_postponed_call;
	bool is_unprofiled;
};

struct sampler {
	struct perf *perf;   /* NULL unless the kernel takes the samples */
	uint32_t rate_count; /* how many have been started */
	bool stops_threads;  /* we take them */
	uint64_t next_tick;
	uint64_t thread_count; /* of those that have started since */
	uint64_t own_filters;  /* how many seccomp filters we have */
	bool has_reported_filter;
	/* For the run's account */
	uint32_t losses; /* how often a perf ring may have lost records */
	uint64_t lost_time;
	uint64_t sample_count;
	uint64_t cut_stack_count;
};

/* What /proc/TID/schedstat says. Zeros if the kernel does not keep it. */
struct cpu_use {
	uint64_t time; /* exact only while the thread is off the CPU */
	uint64_t timeslices;
};

/* sampler.c */
/* Parks every task, if there are new rates to start or the way of sampling must change. */
void sampler_start(struct supervisor *supervisor);
/* Acts on the ticks that are due. Returns the nanoseconds until the next, or UINT64_MAX. */
uint64_t sampler_serve(struct supervisor *supervisor);
/* These follow a thread's life, and do nothing unless a profile probe is enabled. */
void sampler_at_birth(struct supervisor *supervisor, struct task *task);
void sampler_at_exec(struct supervisor *supervisor, struct task *task);
void sampler_at_exiting(struct supervisor *supervisor, struct task *task);
/* For a zombie, before it is reaped. */
void sampler_at_death(struct supervisor *supervisor, struct task *task);
/* Adds what has been lost so far to the run's account. */
void sampler_report(struct supervisor *supervisor);

/* samples.c */
struct cpu_use samples_read_use(struct task *task);
/* The time that a stopped thread has used since it was last measured. */
uint64_t samples_measure(struct task *task);
/* Whether charging so much time would fire a probe. */
bool samples_are_due(const struct supervisor *supervisor, const struct task *task, uint64_t time);
void samples_charge_rate(struct supervisor *supervisor, struct task *task, size_t rate,
			 uint64_t time, const struct sample *sample);
/* These charge every rate. */
void samples_charge(struct supervisor *supervisor, struct task *task, uint64_t time,
		    const struct sample *sample);
void samples_charge_marker(struct supervisor *supervisor, struct task *task, uint64_t time,
			   uint64_t marker);
void samples_free(struct task_samples *samples);

/* interrupts.c */
uint64_t interrupts_serve(struct supervisor *supervisor);
/* These three are for PTRACE_EVENT_STOP and the two system call stops. */
void sample_at_interrupt(struct supervisor *supervisor, struct task *task);
/* True if the call has been put off: the thread will enter it again. */
bool sample_at_entry(struct supervisor *supervisor, struct task *task, bool is_native);
void sample_at_exit(struct supervisor *supervisor, struct task *task);
/* Charges all that a thread has used, when it will run no more of its own code. */
void interrupts_settle(struct supervisor *supervisor, struct task *task);
/* At the end of a run: the time that still waits for a tick, or a call to return, is lost. */
void interrupts_count_losses(struct supervisor *supervisor);

/* perf.c */
/* Every task must be parked. False if the kernel will not take the samples. */
bool perf_start(struct supervisor *supervisor);
/* Does nothing unless it has started. */
void perf_stop(struct supervisor *supervisor);
/* From now on, has the kernel copy as much of a stack as it can. */
void perf_copy_more(struct perf *perf);

/* perf_records.c */
/* Does nothing unless perf events are in use. */
void perf_drain(struct supervisor *supervisor);
/* Whether a program or file has been mapped at an address since a time, as far as is unread. */
bool perf_was_replaced(struct perf *perf, pid_t pid, uint64_t address, uint64_t time);

/* perf_time.c */
/* As perf_drain, and from time to time makes up for what the records do not show. */
void perf_serve(struct supervisor *supervisor);
/* Does that at once, for every thread. */
void perf_reconcile(struct supervisor *supervisor);
/* As interrupts_settle. */
void perf_settle(struct supervisor *supervisor, struct task *task);

/* copied_stacks.c: fills in the frames of a sample that has a copy. */
void walk_copied_stack(struct supervisor *supervisor, const struct task *task,
		       const struct sample *sample, struct unwind *unwind, uint64_t *frames,
		       size_t count);

#endif
