/* The supervisor's side of driver/user/calls.h: its state, and the files that keep it. */
#ifndef DRIVER_USER_SUPERVISOR_HANDOVER_H
#define DRIVER_USER_SUPERVISOR_HANDOVER_H

#include <pthread.h>

#include "base/table.h"
#include "driver/user/machine.h"

struct supervisor;
struct process;
struct task;

/* Why a process stays on system call stops, until it calls exec. */
enum refusal {
	REFUSAL_NONE,
	REFUSAL_GENERATED,
	REFUSAL_FILE,
	REFUSAL_SANDBOX,
	REFUSAL_REGISTER,
	REFUSAL_SHARED,
	REFUSAL_PRIVILEGE,
	REFUSAL_MEMORY,
	REFUSAL_UNSETTLED, /* its list of batches may not match its memory */
};

#define CULPRIT_SIZE 64

struct process_calls {
	uint64_t count; /* on stops */
	enum refusal refusal;
	char culprit[CULPRIT_SIZE]; /* the name of a file, or empty */
	bool is_patched;
	bool is_muted; /* its threads are to be kept out of the agent */
};

/* The frames of the signal handlers that a thread may yet return from. */
struct handlers {
	uint64_t frames[16];
	size_t count;
	bool are_known;
};

struct task_calls {
	uint64_t count; /* on stops */
	uint32_t wait;	/* how many more it must make there */
	uint64_t sp;	/* these two are of the last that it began there */
	enum call_effect effect;
	struct handlers handlers;
	bool is_served;				/* by the agent, so it does not stop */
	bool is_marked;				/* its register has been seen to */
	bool is_equipped;			/* and leads to a block with a slot */
	bool may_have_pending, agent_has_errno; /* see struct call_state */
	bool is_nudged;	      /* its next stop is of our making, and wakes no call */
	bool expects_handler; /* these three concern that stop */
	bool has_errand;
	bool has_mapped_code;
	bool is_held_back; /* at the entry of a call */
	bool is_overtaken; /* the batches have changed since its call began */
};

struct call_patcher {
	struct table files; /* by struct file_version */
	pthread_t sweeper;
	unsigned reported; /* a bit for each refusal */
	bool is_sweeping;
	bool has_doorbell;
	bool holds_back; /* some task */
};

/* handover.c */
bool patches_calls(const struct supervisor *supervisor);
bool has_call_patches(const struct process *process);
/* Interrupts a thread that is in no call. */
void nudge(struct task *task);
/* Leaves the stop to be fetched as usual. False if it does not come soon. */
bool await_stop(const struct task *task);
/* Afterwards, no thread of the process makes a call without a stop. */
void recall_threads(const struct supervisor *supervisor, const struct process *process);
/* That of the thread's last call, whether the agent saw it or we did. */
int handover_errno(const struct task *task);
/* Gives the agent the errno that we have seen. */
void handover_share_errno(const struct task *task);
/* True if the agent has fired the entry already. */
bool handover_at_entry(struct supervisor *supervisor, struct task *task,
		       const uint64_t arguments[SYSCALL_ARGUMENTS]);
void handover_at_exit(struct supervisor *supervisor, struct task *task, int64_t result);
/* At a signal, or PTRACE_EVENT_STOP. */
void handover_at_interruption(struct supervisor *supervisor, struct task *task);
void handover_at_birth(struct supervisor *supervisor, struct task *parent, struct task *child);
void handover_at_end(struct supervisor *supervisor, struct task *task);
void handover_run_errand(struct supervisor *supervisor, struct task *task);
void handover_before_run(struct supervisor *supervisor, struct task *task);
/* For each question of the agent's, and then once they have been answered. */
void handover_answer(const struct supervisor *supervisor, struct task *task,
		     enum question_kind kind);
void handover_end_answers(const struct supervisor *supervisor);
/*
 * Lets go of those that are held back. Returns the nanoseconds until the next look, or UINT64_MAX.
 */
uint64_t handover_serve(struct supervisor *supervisor);

/* handlers.c: at a signal, at the PTRACE_EVENT_STOP that follows, and at rt_sigreturn. */
void handlers_expect(struct task *task);
void handlers_note_start(struct task *task);
void handlers_note_end(struct task *task, uint64_t sp);
bool handlers_are_over(struct task *task);
/* As visit_signal_frames. */
void handlers_visit(const struct task *task, void (*visit)(void *context, uint64_t pc),
		    void *context);

/* rewire.c */
/* Borrows a parked thread. The process is then patched, or refused, or to be tried again. */
void patch_calls(struct supervisor *supervisor, struct task *task);
void refuse_calls(struct supervisor *supervisor, struct process *process, enum refusal refusal,
		  const char *culprit);
void report_refusal(struct supervisor *supervisor, const struct process *process);
/* At a thread's first stop: the last chance to take a parent's patches out of a forked child. */
void disinherit_for_threads(struct supervisor *supervisor, struct task *second);

/* Lets agents wake the supervisor. False if the thread for that cannot be started. */
bool doorbell_start(struct supervisor *supervisor);

#endif
