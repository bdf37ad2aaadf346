/*
 * The supervisor's state, shared by the files of this folder. It is a process with one thread, and
 * its memory goes back when it exits.
 */
#ifndef DRIVER_USER_SUPERVISOR_SUPERVISOR_H
#define DRIVER_USER_SUPERVISOR_SUPERVISOR_H

#include <elf.h>
#include <signal.h>
#include <sys/mman.h>

#include "base/error.h"
#include "base/table.h"
#include "driver/driver.h"
#include "driver/runtime/runtime.h"
#include "driver/runtime/segment.h"
#include "driver/user/agent.h"
#include "driver/user/machine.h"
#include "driver/user/protocol.h"
#include "driver/user/supervisor/handover.h"
#include "driver/user/supervisor/sampler.h"
#include "driver/user/supervisor/start.h"
#include "object/layouts.h"

#define SIGNAL_BIT(signal) (1ULL << ((signal)-1))

/* glibc cancels a thread with the first real-time signal, and unwinds from its handler. */
#define SIGNAL_CANCEL 32
/* musl uses the second, and looks at whether the thread is about to make a system call. */
#define SIGNAL_MUSL_CANCEL 33

#define SUPERVISOR_NAME "dt-supervisor"
#define LIFE_FILE_NAME "dtrace-life"

/* A plan that has an address in a process. */
struct batch {
	struct plan plan;
	struct range code;
	struct batch *older;
	uint64_t serial; /* of the program that it is for */
	int memory;	 /* the overlay's, once it is mapped */
	bool has_raised_semaphores;
	bool is_unloaded; /* its module has been seen to be gone from the target */
};

/* What the agent adds to an address space. A fork inherits the agent's code, but not the rest. */
struct overlay {
	struct range agent;
	VECTOR(struct range) images; /* copies; a firing may still be reading an outgrown one */
	struct range segment;	     /* the part before the slots */
	/* Where each is mapped, or 0. Once mapped it stays, for the next thread. */
	uint64_t blocks[AGENT_BLOCK_COUNT];
	uint64_t slots[SEGMENT_SLOTS_MAX];
	size_t slot_count;
	uint64_t settings;
	struct range call_entries;
	bool is_for_calls;	  /* it serves syscall probes, and no others */
	uint64_t seccomp_filters; /* how many the process had when these were mapped */
	int memory;	       /* of the patched process; it works even once that is not dumpable */
	size_t users;	       /* the patched process and its heirs */
	struct batch *batches; /* all that it had, once that process has gone */
	uint32_t confinement;  /* enum confinement */
	uint32_t coming;       /* likewise: granted, and not yet in force */
	bool is_exposed;       /* a signal handler has been entered from our code */
};

struct process {
	pid_t pid;
	uint64_t serial;     /* see struct program_name; 0 unless it has been offered */
	uint64_t held_until; /* while the tracer prepares its probes; else 0 */
	size_t task_count;
	struct overlay *overlay; /* NULL until it has patches, and again after an exec */
	struct batch *batches;
	uint64_t syscall_instruction; /* the last that was found for a borrowed thread, or 0 */
	bool knows_means, can_cancel; /* see may_be_cancelled() */
	bool is_heir;		      /* its patches came from a parent, and fire nothing */
	bool is_borrowing; /* a vfork child, whose parent cannot stop until it has gone */
	bool is_foreign;   /* it has called exec to run a 32-bit program */
	bool has_dumped;
	bool has_reported_copies;
	bool may_leave_orphans; /* a thread has ended, and we could not see whether in a fork */
	bool is_observed; /* its layout has all the code that it has mapped, as far as we are told
			   */
	char execname[AGENT_NAME_SIZE];
	char program[PROGRAM_NAME_SIZE]; /* as HOST_PROGRAM */
	struct unwind_roots roots;	 /* zeros until they are needed */
	uint64_t roots_found_at;	 /* the layout's change count then */
	struct process_calls calls;
};

struct sandbox {
	uint32_t bells[SEGMENT_BELLS]; /* as they were when all questions had been answered */
	uint64_t answered_at;
	bool has_confined; /* some process */
	bool has_reported;
};

struct arrivals {
	uint64_t count;
	uint64_t deadline; /* no process is held until sooner than this; 0 if none is held */
	bool has_rung;	   /* since the last census */
	bool is_stalled;   /* the tracer was too slow, so none is held until the next census */
};

struct aside {
	struct error refusal; /* why the target could not be attached to; else its code is 0 */
	int process;	      /* a pidfd, or -1 once the target has ended */
	bool is_due;	      /* when the target is continued */
	bool is_aside;
};

/* A fault in a moved instruction, which a signal handler has been shown at its original address. */
struct moved_fault {
	uint64_t address;
	uint64_t pc; /* in the trampoline, past the probes that have fired */
	uint64_t sp;
	uint32_t calls_left; /* at which to look for the handler's return; 0 if there is no fault */
};

struct task {
	pid_t tid;
	struct process *process; /* NULL if it has stopped before its parent announced it */
	int slot;		 /* in the segment, or -1 */
	int block;		 /* in the overlay, or -1 */
	int64_t syscall;	 /* the one that it is in, or -1 */
	bool is_in_narrow_call;	 /* a 32-bit one, which fires no probe */
	int last_errno;
	pid_t creator; /* a thread that is kept stopped until this one has its memory, or 0 */
	uint64_t signal_mask;	   /* its own, while it is escorted */
	struct dif_siginfo caught; /* the signal whose handler it is about to enter, if any */
	bool is_new;		   /* it has not stopped yet */
	bool is_parked;		   /* in PTRACE_EVENT_STOP, and kept there */
	bool has_copied_memory;	   /* it began as a fork that shares none with its parent */
	bool is_job_stopped;
	bool is_escorted;    /* being stepped out of our code */
	bool is_intercepted; /* its next system call stops short of any seccomp filter */
	bool is_exiting;
	int unseen_signal;   /* the call that it is in sends this, and has found no receiver */
	bool is_making_code; /* the call that it is in may map some */

	bool is_detouring;	 /* the kernel is building a signal's frame */
	struct registers firing; /* meanwhile, where the thread really is */
	uint64_t owed_handler;	 /* to announce with caught once the firing is over, or 0 */

	struct moved_fault fault;
	struct task_samples samples;
	bool is_between_calls; /* and it cannot begin one without a stop */
	bool is_interrupted;   /* for a sample, and that may still be pending */

	struct task_calls calls;
};

/* A report from waitpid. */
struct stop {
	pid_t tid;
	int status;
	bool is_urgent; /* it must be handled before the next is fetched */
};

struct supervisor {
	int requests;
	int events;
	pid_t target;
	struct lineage lineage;
	struct table tasks; /* by tid */
	VECTOR(struct stop) backlog;
	size_t next_in_turn;	    /* a cursor in tasks */
	struct buffer general_code; /* compiled for the first agent, and given to each */

	bool was_spawned;
	bool is_held;	  /* spawned, and not yet continued */
	bool is_parking;  /* tasks that stop are to stay stopped */
	pid_t parks_only; /* unless 0, that goes for just this process and for heirs */
	bool is_helping;  /* within a firing, it is serving another thread */
	bool is_leaving;
	bool has_seen_end; /* of the target */
	bool is_active;
	bool traces_syscalls;
	bool follows_descendants;
	bool has_been_demoted;	     /* the target was once less privileged than we are */
	struct table message_counts; /* how often each format has been posted */

	int shared[SHARED_COUNT];
	struct shared_memory sizes;
	const struct image *image;
	struct segment *segment;
	uint32_t *life;
	struct activation activation;
	struct sampler sampler;
	struct sandbox sandbox;
	struct arrivals arrivals;
	struct aside aside;
	struct call_patcher calls;
	struct batch *staged;
	bool block_is_taken[AGENT_BLOCK_COUNT];
	bool has_reported_blocks;
	bool has_reported_slots;
	uint64_t known_signals; /* a bit for each that has fired signal-send, or been reported */
	bool has_reported_high_call;
	bool has_reported_narrow_call;

	struct unwind_cache unwind_cache;
	struct layouts layouts;
	uint64_t perf_maps_sought_at;
};

/* serve.c */
_Noreturn void supervisor_main(const struct assignment *assignment, int requests, int events,
			       const sigset_t *callers_mask);
/* Answers the tracer, if it is waiting with a request that changes nothing. */
void serve_question(struct supervisor *supervisor);
/* Tells of the target's end, once. */
void post_end(struct supervisor *supervisor, int status);
void post_notice(struct supervisor *supervisor, const char *format, ...) PRINTF_LIKE(2, 3);
/* A line for the run's account: what the results lack, and the remedy. */
void post_shortfall(struct supervisor *supervisor, const char *format, ...) PRINTF_LIKE(2, 3);

/* attach.c and spawn.c */
int seize(pid_t tid);
bool is_foreign_program(pid_t pid);
/* What to do about a value of Yama's ptrace_scope; NULL if that does not forbid the attach. */
const char *yama_remedy(char scope, bool is_child, bool is_root);
void report_lost_privilege(struct supervisor *supervisor, const struct process *process);
int check_program(pid_t pid, struct error *error);
int explain_refusal(pid_t pid, struct error *error);
int attach_target(struct supervisor *supervisor, pid_t pid, struct error *error);
int spawn_target(struct supervisor *supervisor, const struct assignment *assignment,
		 const sigset_t *callers_mask, struct error *error);

/* aside.c */
int stand_aside(struct supervisor *supervisor, struct error *error);
/* Readable once the target has ended; or -1. */
int aside_descriptor(const struct supervisor *supervisor);
void aside_serve(struct supervisor *supervisor);
void aside_kill(struct supervisor *supervisor);

/* arrivals.c */
bool is_followed(const struct supervisor *supervisor, const struct process *process);
/* For a thread that is stopped at the birth of its child. */
bool is_copying_memory(const struct task *parent);
void arrival_offer(struct supervisor *supervisor, struct process *process);
/* At a new task's first stop. Does nothing unless it is a child that is followed. */
void arrival_offer_child(struct supervisor *supervisor, struct task *task);
void arrival_release(struct supervisor *supervisor, struct task *task);
/* A thread that is not exiting, or NULL. */
struct task *task_in_program(const struct supervisor *supervisor, uint64_t serial);
int arrivals_list(struct supervisor *supervisor, struct buffer *programs, struct error *error);
/* Ends the holds that are overdue. Returns the nanoseconds until the next look, or UINT64_MAX. */
uint64_t arrivals_serve(struct supervisor *supervisor);

/* tasks.c */
struct task *task_find(const struct supervisor *supervisor, pid_t tid);
/* Visits the tasks of a process, or of all if it is NULL. Start with *cursor at 0. */
struct task *task_next(const struct supervisor *supervisor, const struct process *process,
		       size_t *cursor);
struct task *task_add(struct supervisor *supervisor, pid_t tid);
void task_join(struct task *task, struct process *process);
void task_renumber(struct supervisor *supervisor, struct task *task, pid_t tid);
void task_remove(struct supervisor *supervisor, struct task *task);
struct slot *task_slot(struct supervisor *supervisor, struct task *task);
/* A thread of the process that is not exiting, or NULL. */
struct task *task_alive_in(const struct supervisor *supervisor, pid_t pid);
/* True for one thread of each live process. */
bool task_speaks_for_process(const struct supervisor *supervisor, const struct task *task);
struct process *process_new(pid_t pid);
/* Forgets its patches, which are freed unless another process has them too. */
void process_drop_overlay(struct process *process);
void process_read_name(struct process *process);
/* For a process that may have renamed itself. One that has gone keeps its last name. */
void process_update_name(struct process *process);
void process_set_name(struct process *process, const char *name);
/* Copies the name to the process's agent, if it has one of its own. */
void overlay_share_name(const struct process *process);
bool is_as_privileged(const struct task *task);
void check_privilege(struct supervisor *supervisor, const struct task *task);

/* waits.c: a stop of one thread, or of any for 0. flags is 0 or WNOHANG. */
bool stop_fetch(struct supervisor *supervisor, pid_t tid, int flags, struct stop *stop);

/* stops.c */
void task_resume(struct supervisor *supervisor, struct task *task, int signal);
void handle_stop(struct supervisor *supervisor, struct stop stop);
void handle_event_stop(struct supervisor *supervisor, struct task *task);
/* Handles the stops that are waiting. False if there were none. */
bool handle_stops(struct supervisor *supervisor, bool may_block);
/* Handles a thread's stop at a system call or a signal, if it is its turn in a recorded run. */
void handle_stop_of_holder(struct supervisor *supervisor, pid_t tid);
void handle_stops_for(struct supervisor *supervisor, uint64_t nanoseconds);
void park_all(struct supervisor *supervisor);
/* Parks the tasks that may run the code of one process, and lets the others run. */
void park_process(struct supervisor *supervisor, pid_t pid);
bool is_being_parked(const struct supervisor *supervisor, const struct task *task);
/* Does nothing unless it is parked, and need not be. */
void task_unpark(struct supervisor *supervisor, struct task *task);
void unpark_all(struct supervisor *supervisor);

/* births.c */
void handle_birth(struct supervisor *supervisor, struct task *parent, pid_t tid, bool is_vfork);
/* A thread that is killed in mid-fork does not announce its child, but has it as its result. */
void adopt_unannounced(struct supervisor *supervisor, struct task *parent);
/* For a process that has ended. It takes any child whose parent is not traced to be its own. */
void adopt_orphans(struct supervisor *supervisor, struct process *parent);

/* signals.c */
uint64_t signal_mask_get(pid_t tid);
void signal_mask_set(pid_t tid, uint64_t mask);
void handle_signal(struct supervisor *supervisor, struct task *task, int signal);
/* At the end of a system call, while the task has a moved_fault. */
void watch_for_repair(struct task *task);
/* Has the agent put back the thread's present signal mask at the end of this firing. */
void prepare_release(struct task *task, uint64_t thread);
bool has_pending_trap(const struct task *task);
/* Whether the thread is in a trampoline, or anywhere in a firing. */
bool is_inside(const struct task *task, const struct registers *registers);
void escort_begin(struct task *task, const struct registers *registers);
/* Calls visit with each place that one of the thread's signal handlers will return to. */
void visit_signal_frames(const struct task *task, void (*visit)(void *context, uint64_t pc),
			 void *context);

/*
 * detours.c: the first at the signal's stop, and the second at the PTRACE_EVENT_STOP that follows.
 */
bool detour_begin(struct task *task, const struct registers *firing);
void detour_continue(struct task *task);

/* sleeps.c: at PTRACE_EVENT_STOP, with a signal of 0; or at a signal that is to be delivered. */
void hide_interruption(const struct supervisor *supervisor, const struct task *task, int signal);

/* room.c */
/* Writing through /proc needs no moment at which the code is writable. */
bool write_code(pid_t tid, uint64_t address, const void *bytes, size_t size);
/* These return 0 if there is no room. */
uint64_t room_for_loan(pid_t tid);
uint64_t sequel_code_find(const struct task *task, bool installs);

/* cancels.c */

/* False only if no other thread can call pthread_cancel for it while it stays in its call. */
bool may_be_cancelled(const struct task *task);

/* firing.c: the caller sets the firing's entry, arguments and window. */
void fire_for_task(struct supervisor *supervisor, struct task *task, struct firing firing);

void fire_for_sample(struct supervisor *supervisor, struct task *task, struct firing firing,
		     const struct sample *sample);

/* roots.c: finds them again if the layout has changed, and then gives them to the agent too. */
const struct unwind_roots *unwind_roots_of(const struct supervisor *supervisor,
					   const struct task *task);

/* files.c: appends the struct packed_mapping of the code at an address. It may park the process. */
int pack_file(struct supervisor *supervisor, pid_t pid, uint64_t address, struct buffer *packed,
	      struct error *error);

/* stacks.c */
void read_stack(struct supervisor *supervisor, const struct task *task, const struct sample *sample,
		uint64_t *frames, size_t count);

/* Brings the layout of the task's process up to date. */
void observe_layout(struct supervisor *supervisor, const struct task *task);
uint32_t current_layout(struct supervisor *supervisor, const struct task *task);
/* For processes whose probes fire without us, and which may delete their perf map. */
void seek_perf_maps(struct supervisor *supervisor);
int pack_layout(struct supervisor *supervisor, uint64_t which, struct buffer *packed,
		struct error *error);

/* syscalls.c */
void handle_syscall(struct supervisor *supervisor, struct task *task);
/* Of the call that the task is in. result is the kernel's. */
void fire_entry(struct supervisor *supervisor, struct task *task,
		const uint64_t arguments[SYSCALL_ARGUMENTS]);
void fire_return(struct supervisor *supervisor, struct task *task, int64_t result);
/* Whether it must stop at system calls only so that its pid and static probes can read errno. */
bool agent_needs_errno(const struct supervisor *supervisor, const struct task *task);

/* lifecycle.c: each fires the proc probes of an event, in the thread that is stopped at it. */
void announce_birth(struct supervisor *supervisor, struct task *parent, pid_t tid);
void announce_start(struct supervisor *supervisor, struct task *task);
void announce_exec_success(struct supervisor *supervisor, struct task *task);
/* Does nothing if the task is already exiting. status is as waitpid gives it. */
void announce_exit(struct supervisor *supervisor, struct task *task, int status);
void announce_call(struct supervisor *supervisor, struct task *task,
		   const uint64_t arguments[SYSCALL_ARGUMENTS]);
void announce_return(struct supervisor *supervisor, struct task *task);
void announce_signal(struct supervisor *supervisor, struct task *task, int signal);
/* At each PTRACE_EVENT_STOP, which follows a signal that has a handler. */
void announce_handler(struct supervisor *supervisor, struct task *task);

/* inject.c: makes a parked thread run system calls for us. */
struct injector {
	struct supervisor *supervisor;
	struct task *task;
	struct registers saved;
	uint64_t signal_mask;
	uint64_t instruction; /* the address of a system call instruction */
	bool has_code;	      /* that instruction is ours, and the way back follows it */
	bool is_lost;	      /* the thread has been killed */
};

int inject_begin(struct injector *injector, struct supervisor *supervisor, struct task *task,
		 struct error *error);
/* Returns -1 and sets errno on failure. */
int64_t inject_call(struct injector *injector, long number,
		    const uint64_t arguments[SYSCALL_ARGUMENTS]);
#define INJECT(injector, number, ...)                                                              \
	inject_call(injector, number, (const uint64_t[SYSCALL_ARGUMENTS]){ __VA_ARGS__ })
/* False, with errno set, on failure. Data is private to the process: no child or core has it. */
bool inject_map(struct injector *injector, struct range *range, uint64_t address, uint64_t size,
		int protection, int flags, int descriptor);
bool inject_map_data(struct injector *injector, struct range *range, uint64_t below, uint64_t size,
		     int protection, int flags, int descriptor);
void inject_unmap(struct injector *injector, struct range range);
void inject_end(struct injector *injector);

#define ANONYMOUS (MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE)

/* overlay.c */
int overlay_map(struct injector *injector, struct error *error);
int overlay_map_for_calls(struct injector *injector, struct error *error);
/* Brings the process's copy of the image up to date. Every task must be parked. */
int overlay_copy_image(struct injector *injector, struct error *error);
int overlay_map_batch(struct injector *injector, struct batch *batch, struct error *error);
/* For our own mappings in the process that was patched, and not in its heirs. */
bool overlay_get(const struct overlay *overlay, uint64_t address, void *to, size_t size);
bool overlay_put(const struct overlay *overlay, uint64_t address, const void *from, size_t size);
/* False if a seccomp filter, added since the overlay was mapped, could kill it for our calls. */
bool overlay_may_borrow(const struct task *task);
void overlay_unmap(struct supervisor *supervisor, struct task *task, bool keeps_code);
const struct agent_exports *agent_exports(void);

/* sandbox.c */
/* Answers the agent's questions. Returns the nanoseconds until the next look, or UINT64_MAX. */
uint64_t sandbox_serve(struct supervisor *supervisor);
/* Answers those that need no thread to be parked first. False if there are others. */
bool sandbox_answer(struct supervisor *supervisor);
/* Puts in force a confinement that has been granted. Every task must be parked. */
void sandbox_settle(struct supervisor *supervisor);
/* For an intercepted task, which has stopped at a system call that the kernel will skip. */
void sandbox_intercept(struct task *task);

/* threads.c */
/* Points a parked thread at a block and a slot of its own or, in an heir, at none. */
void thread_admit(struct supervisor *supervisor, struct task *task);
/* The same where system calls are patched, and only busy threads get either. False on failure. */
bool thread_equip(struct supervisor *supervisor, struct task *task);
/* False if the program has its own use for the register. */
bool thread_mute(const struct task *task);
/* Its block; empty if it has none. */
struct range thread_block(const struct task *task);
void threads_unmap(struct injector *injector, const struct overlay *overlay);

/* patches.c */
/* Whether it has a seccomp filter that we do not. */
bool is_sandboxed(const struct supervisor *supervisor, const struct process *process);
bool is_our_code(const struct process *process, uint64_t pc);
/* The trampoline of the breakpoint at an address, or 0. */
uint64_t breakpoint_trampoline(const struct process *process, uint64_t address);
/* The instruction that a place in a trampoline stands just before, or 0. */
uint64_t original_address(const struct process *process, uint64_t pc);
bool is_patch_start(const struct process *process, uint64_t address);
/* Whether the program has its own use for the register that leads to an agent_thread. */
bool uses_agent_register(const struct task *task);
/* Takes a thread that is between the two jumps of a patch back to the first. */
void leave_landing(const struct task *task);
/* Whether a signal handler will return into the middle of one of the batch's windows. */
bool batch_is_awaited(const struct supervisor *supervisor, const struct process *process,
		      const struct batch *batch);
/* False unless all its patches are written. No thread may be running the module's code. */
bool batch_install_whole(struct supervisor *supervisor, const struct task *any,
			 struct batch *batch);
/* Does nothing if they are raised, or while the module has no data to hold them. */
void batch_raise_semaphores(pid_t tid, struct batch *batch);
/* These need every task parked. */
void batch_restore(pid_t tid, const struct batch *batch);
int install_staged(struct supervisor *supervisor, uint64_t serial, struct error *error);

/* unloads.c */
/* Whether the module is where the plan expects it; and whether the patches are. */
bool batch_has_file(pid_t tid, const struct batch *batch);
bool batch_is_present(pid_t tid, const struct batch *batch);
/* A descriptor for the memory that holds the patches, or -1. */
int batch_open_memory(pid_t tid, const struct batch *batch);
void batch_free(struct batch *batch);
int batches_survey(struct supervisor *supervisor, uint64_t serial, struct buffer *modules,
		   struct error *error);
/* Tells of code with probes that is also mapped where it has none. */
void batches_report_copies(struct supervisor *supervisor, const struct task *task);
/* Frees those that a survey has found unloaded. Every task must be parked. */
void batches_prune(struct supervisor *supervisor, struct task *task);

/* leave.c */
/* Takes all that is ours out of a parked child that has not yet run. False if that is not safe. */
bool disinherit(struct supervisor *supervisor, struct task *task);
/* Lets the parked tasks go for good. */
void restore_and_detach(struct supervisor *supervisor);

#endif
