/*
 * The probe runtime as an engine sees it. The same code fires probes in the simulator, in the
 * tracer and inside traced processes, so all of this folder is freestanding: no libc, no writable
 * globals, no tables of pointers, no floating point.
 *
 * A run has two pieces of memory, neither holding a pointer. The image is the program, and only the
 * tracer writes it. The segment is the state, shared with every traced process, and nothing read
 * from it is trusted.
 */
#ifndef DRIVER_RUNTIME_RUNTIME_H
#define DRIVER_RUNTIME_RUNTIME_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct image;
struct segment;
struct slot;
struct firing;

/* Numbers that an engine knows about a firing. The answer to what it does not know is 0. */
enum host_value {
	HOST_ARGUMENT,	    /* index: which one; asked only past firing.argument_count */
	HOST_USER_REGISTER, /* index: the subscript of uregs[] */
	HOST_TIMESTAMP,
	HOST_VTIMESTAMP,
	HOST_WALLTIMESTAMP,
	HOST_CPU,
	HOST_PID,
	HOST_TID,
	HOST_PPID,
	HOST_UID,
	HOST_GID,
	HOST_ERRNO,
	HOST_PROGENY_OF, /* index: a pid; 1 if it is this process or an ancestor */
	HOST_LAYOUT,	 /* which of the process's layouts gives names to its addresses now */
	HOST_RANDOM,	 /* index: which call of rand() in this firing; 1 more than its result */
	/* Only in trails: the stack was saved with no more frames than the script asked for. */
	HOST_USER_STACK_CUT,
	HOST_KERNEL_STACK_CUT,
	HOST_OVERRIDE, /* index: a DIF_VAR_* that the runtime works out itself, unless this is not 0
			*/
};

/* Text and structs that an engine knows about a firing. */
enum host_object {
	HOST_EXECNAME,
	HOST_PROGRAM, /* the whole name of which execname is the start; empty if it is not known */
	HOST_THREADNAME,
	HOST_CWD,
	HOST_ROOT,
	HOST_ZONENAME, /* the last that is text; empty for the global zone */
	HOST_PSINFO,   /* the structs are those of dif/structs.h */
	HOST_LWPSINFO,
	HOST_CPUINFO,
	HOST_FILEINFO,	 /* index: a descriptor */
	HOST_USER_STACK, /* uint64_t addresses, innermost first: the probe site, its caller, ... */
	HOST_KERNEL_STACK, /* likewise */
};

/* What a firing may ask of its engine. Nothing is asked until a clause needs it. */
struct host {
	uint64_t (*value)(struct firing *firing, enum host_value which, uint64_t index);
	/* to is aligned to 8 and holds size zeros. Text must leave the last of them. */
	void (*describe)(struct firing *firing, enum host_object which, uint64_t index, void *to,
			 size_t size);
	/* These return how many bytes were moved before the first bad address. */
	size_t (*read)(struct firing *firing, uint64_t address, void *to, size_t size);
	size_t (*write)(struct firing *firing, uint64_t address, const void *from, size_t size);
	/* raise(); stop() asks for SIGSTOP. */
	void (*signal)(struct firing *firing, int number);
	/* Optional. Called while a recorded firing waits for that thread to finish its own. */
	void (*help)(struct firing *firing, uint32_t holder_tid);
};

/* Memory that a script may read without copyin(): the structs behind a probe's arguments. */
struct argument_window {
	uint64_t address;
	const void *bytes;
	uint32_t size;
};

/* One hit of one probe. An engine embeds this in a struct of its own. */
struct firing {
	const struct image *image;
	struct segment *segment;
	struct slot *slot; /* the thread's; with NULL the firing is counted as dropped */
	const struct host *host;
	const uint64_t *arguments; /* the first few, which cost no call */
	uint32_t argument_count;
	uint32_t entry; /* which probe: the entry of its struct probe */
	/* Where compiled code has handed over, and the time if it had read it; else both are 0. */
	uint64_t resumption;
	uint64_t timestamp;
	/* Optional. By an expression's number, how far from here its machine code is; or 0. */
	const uint32_t *compiled;
	const struct argument_window *window; /* optional */
	uint8_t *clauses_run; /* optional: by EPID, set when a predicate lets a clause run */
	uint64_t bad_address; /* a host sets this if its last answer lay where it cannot read */
	bool may_be_kernels;  /* the host may know kernel memory, and what rand() gave there */
	bool is_reading_text; /* for read: what follows a NUL is not wanted */
	bool lacks_answer;    /* a host sets this to make its last answer a fault */
	bool needs_consumer;  /* out: a record was written that acts on the aggregations */
};

/*
 * Added to a step if the clause may have had effects. It then runs on, even if tracing has ended.
 */
#define STEP_UNDER_WAY UINT32_C(0x80000000)

/* step is 0 for the enabling's predicate, or 1 + the index of a statement's first action. */
static inline uint64_t resumption_at(uint32_t enabling, uint32_t step)
{
	return (uint64_t)enabling << 32 | step;
}

/*
 * Runs the probe's clauses in program order, unless tracing has not begun or has ended. One slot
 * serves one firing at a time: a signal handler that interrupts a firing passes NULL, or a second
 * slot. It needs less than 2 KB of stack, beside what the host's callbacks use.
 */
void runtime_fire(struct firing *firing);

/* Ends tracing as exit() does. While recording, it first lets a firing that is under way finish. */
void runtime_begin_draining(const struct image *image, struct segment *segment);

/* NULL if the segment has no slot at that index. */
struct slot *runtime_slot(const struct image *image, struct segment *segment, uint32_t index);

/*
 * Takes a free slot for a new thread, and returns its index; -1 when all are taken. Any process
 * that maps the segment may call these, without a lock.
 */
int runtime_claim_slot(const struct image *image, struct segment *segment);
/*
 * Gives back the slot of a thread that has gone, even in mid-firing. Its thread-local variables are
 * forgotten; its records and aggregations are kept for the tracer.
 */
void runtime_release_slot(const struct image *image, struct segment *segment, uint32_t index);

#endif
