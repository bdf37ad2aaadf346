/*
 * What the bpf engine's two halves agree on: the part in the tracer, and the part that clang builds
 * from kernel/ to run in the kernel. Freestanding.
 */
#ifndef DRIVER_BPF_ABI_H
#define DRIVER_BPF_ABI_H

#include <sys/dtrace.h>

#include "driver/runtime/segment.h"

enum {
	/*
	 * The verifier bounds an access by its greatest offset plus its greatest size. So nothing
	 * moves more than a chunk at once, and each area ends with slack that holds one.
	 */
	CHUNK_SIZE = 4096,
	AREA_SLACK = CHUNK_SIZE + CACHE_LINE,
	WORKSPACES_PER_CPU_MAX = 32,
	FIRING_ARGUMENTS = 12,
	KERNEL_FRAMES_MAX = 127,
	CODE_BOUNDS_MAX = 4096,
	KERNEL_TRAIL_SIZE = 48 * 1024,
	SUPERVISORS_MAX = 32,
	PROC_MARKS = 256,
	THREAD_CLOCKS = 32768,
	THREAD_IDS = 1 << 22, /* the most that kernel.pid_max allows */
	ELEMENT_RECORDS = 4096,
	CELL_REGIONS = 256,
	RETURNED_MARKS = 8192,
	LOOP_STATE_WORDS = 24,
	NOTE_COUNT = 16384,
	NOTE_SIZE = 136,
	LOOP_MARKS = 1024,
	LAP_SHIFT = 32,
	TALLIES_CHARGED_SHIFT = 32,
	TALLIES_HALF_SHIFT = 63,
};

enum key_use { KEY_OF_AGGREGATION, KEY_OF_VARIABLE, KEY_USES };

/* The linker puts these into the code as constants, so the verifier knows them. */
struct settings {
	uint64_t string_size;
	uint64_t policy;
	uint64_t only_cpu; /* or IMAGE_ANY_CPU */
	uint64_t home_cpu;
	uint64_t cpu_count;
	uint64_t error_entry;
	uint64_t zone_name;
	uint64_t random_seed;
	uint64_t namespace_device;
	uint64_t namespace_inode;

	uint64_t control_size;
	uint64_t image_size;

	/* Each CPU has two entries in the records map, and two in the tallies map. */
	uint64_t buffer_size;
	uint64_t end_reserve;
	uint64_t aggregation_size; /* in the bytes that illumos would count */
	uint64_t bucket_mask;	   /* an entry starts with its buckets */
	uint64_t tallies;
	uint64_t tallies_size; /* of a whole entry */

	/* Offsets in the variables map, and sizes */
	uint64_t variables_size;
	uint64_t globals;
	uint64_t globals_size;
	uint64_t cell_states;
	uint64_t cell_reaches;
	uint64_t cells;
	uint64_t cell_count;
	uint64_t cell_size;
	uint64_t cell_value_size;
	uint64_t speculation_states;
	uint64_t speculations;
	uint64_t speculation_count;
	uint64_t speculation_size;
	uint64_t notes;		/* their keys, and then their contents; if a provider keeps any */
	uint64_t thread_clocks; /* there only if a clause reads vtimestamp */

	/* Offsets in a workspace, and sizes */
	uint64_t workspaces_per_cpu;
	uint64_t workspace_mask;
	uint64_t locals;
	uint64_t locals_size;
	uint64_t record;
	uint64_t trail; /* 0 unless the run is recorded; trails then take the place of records */
	uint64_t keys[KEY_USES];
	uint64_t key_words[KEY_USES];
	uint64_t texts[2]; /* each has room for a string, its NUL and a word more */
	uint64_t frames; /* KERNEL_FRAMES_MAX words and a 0, if a clause takes the kernel's stack */
	uint64_t user_walk; /* 0 unless a clause takes user stacks or addresses */
	uint64_t scratch;
	uint64_t scratch_size;

	/* These differ from one program to the next. */
	uint64_t table_size;
	uint64_t pass_limit;
	uint64_t may_sleep;
	uint64_t reads_arguments;
	uint64_t is_sampled;	  /* its stacks start at the interrupted code */
	uint64_t traces_function; /* whose address is work->site */
};

/*
 * Firings on one CPU interrupt and preempt each other, so they take room in its buffers by
 * compare-and-swap. The tracer swaps in an empty buffer, and reads the full one once every firing
 * that was under way has ended.
 */
struct cpu_state {
	alignas(CACHE_LINE)
		uint64_t records; /* a lap, which picks the buffer, and the bytes used */
	/*
	 * For the ring policy, by buffer: what is kept of the lap before, and who has room to fill.
	 */
	uint64_t previous_lap_sizes[2];
	uint64_t writers[2];
	uint64_t tallies; /* which table, the bytes charged and the bytes used */
	uint64_t counters[COUNTER_COUNT];
	/* One for each workspace. It only grows, and is odd while a firing holds that. */
	uint64_t claims[WORKSPACES_PER_CPU_MAX];
	/* In a PID namespace: the ids of the last task to ask here, and two words that name it. */
	uint64_t last_ids, last_start, last_tid;
};

/* Notes that last a moment, by a hash of the task or process. */
struct proc_marks {
	uint64_t owing_exec[PROC_MARKS];
	uint64_t killed[PROC_MARKS];
	uint64_t exited[PROC_MARKS];
};

/* For vtimestamp, by thread id. */
struct thread_clock {
	uint64_t owner;
	uint64_t total;
	uint64_t arrival; /* 0 while it is off the CPU */
};

/*
 * The elements of the self-> arrays of the threads that share a hash. A thread that ends searches
 * for its own only if there are any, and only in the regions of the table that have had one.
 */
struct thread_elements {
	uint64_t count;
	uint64_t regions[CELL_REGIONS / 64];
};

/* What firings could not see. shortfalls.c has a line for each. */
enum shortfall {
	SHORTFALL_32_BIT_CALL,
	SHORTFALL_DENIED_CALL,
	SHORTFALL_32_BIT_STACK,
	SHORTFALL_STACK_PAGE,
	SHORTFALL_ARGUMENTS,
	SHORTFALL_LOADER_WAIT,
	SHORTFALL_KINDS
};

/* The tracer has all of this mapped. */
struct control {
	struct segment segment;
	uint64_t wall_clock_offset;
	uint64_t namespace; /* the tracer's struct pid_namespace, and its depth */
	uint64_t namespace_level;
	uint64_t has_lost_news;
	uint64_t missed_syscall;  /* the last number that a glob wanted and had no probe for */
	uint64_t waits_forbidden; /* unless 0, the loader's hook holds nobody */
	/* Of threads that are jumping back to the first instruction of a function. */
	uint64_t loop_marks[LOOP_MARKS];
	/* Scripts take a -c command for the tracer's child, but its real parent is one of these. */
	uint32_t supervisors[SUPERVISORS_MAX];
	uint64_t tracer;		      /* its struct task_struct */
	uint64_t root_mount, root_dentry;     /* its root: a struct mount and a struct dentry */
	uint64_t shortfalls[SHORTFALL_KINDS]; /* 1 + the pid that last met each; or 0 */
	struct thread_elements elements[ELEMENT_RECORDS]; /* by a hash of the thread */
	/* By tid: that of a thread with a seccomp filter, from a return until its next entry. */
	uint32_t returned[RETURNED_MARKS];
	struct proc_marks proc;
	struct cpu_state cpus[]; /* and one more, whose first claim is for BEGIN, END and ticks */
};

struct tuple_item {
	uint64_t value;
	uint64_t size;
	uint64_t passing;
};

/* A key as struct tally describes it. Its words are at a setting's offset. */
struct key_state {
	uint64_t count;
	uint64_t hash;
};

/* How far a loop over a string has come. */
struct sweep {
	uint64_t next;
	uint64_t end;
};

/*
 * All that a firing works with. The verifier takes whatever is read from here for an unknown
 * number, so loops keep their state here: Linux 6.1 looks at one turn of a bpf_loop, and would take
 * a counter on the stack for a constant.
 */
struct workspace {
	uint64_t claim; /* the offset of its word in struct control */
	uint64_t cpu;
	uint64_t ids;	 /* pid << 32 | tid, in the tracer's namespace; or IDS_OUTSIDE */
	uint64_t is_own; /* BEGIN, END or a tick */
	uint64_t arguments[FIRING_ARGUMENTS];
	uint64_t argument_count; /* the provider's argument hook is asked for any others */
	uint64_t error_number;
	uint64_t site;		 /* the provider's own */
	uint64_t arrival;	 /* likewise */
	uint64_t is_at_boundary; /* the thread is at the entry or an exit of a function */
	uint64_t standing;	 /* enum standing */

	/* The image's offset of the clause to run, plus the action to go on from; 0 at the end. */
	uint64_t position;
	uint64_t probe; /* the offset of its struct image_probe */
	uint64_t next_enabling;
	uint64_t epid;
	uint64_t first_aggregation;
	uint64_t action;
	uint64_t increment;
	uint64_t traced_size;
	uint64_t speculation;
	uint64_t exits;

	uint64_t fault;
	uint64_t fault_offset;
	uint64_t fault_value;
	uint64_t faulting_probe; /* while ERROR fires; else 0 */
	uint64_t enabling_after_fault;
	uint64_t error_arguments[6];

	uint64_t known; /* enum known */
	uint64_t timestamp;
	uint64_t execname;
	uint64_t thread;
	uint64_t scratch_used;
	uint64_t scratch_kept;	    /* what the provider has taken for its arguments */
	uint64_t guessed_arguments; /* the offset in scratch of a pr_psargs that is only a name; or
				       0 */
	uint64_t first_frame;
	uint64_t frame_count;
	uint64_t token_rest;
	uint64_t random;
	uint64_t randoms_recorded;
	uint64_t word; /* for a moment only */

	uint64_t tuple_count;
	struct tuple_item tuple[DIF_DTR_NREGS];
	struct key_state keys[KEY_USES];
	uint64_t borrowed_count;
	struct borrowed_cell borrowed[BORROWED_CELLS_MAX];

	/* By depth: a loop may call what uses a later one. */
	uint64_t outer_loop[LOOP_STATE_WORDS];
	uint64_t inner_loop[LOOP_STATE_WORDS / 2];
	struct sweep outer_sweep, inner_sweep;
	uint64_t move_loop[LOOP_STATE_WORDS / 4];
};

#define IDS_OUTSIDE UINT64_MAX

/* Marks the key of a scalar self-> variable, which takes nothing from the tuple stack. */
enum { VARIABLE_SCOPE_BITS = 8, VARIABLE_IS_SCALAR = 0x80 };

/* The table of an fbt or sdt probe's program. */
struct site_table {
	uint32_t entry;
	uint32_t count; /* of arguments */
	uint8_t unused_bits[FIRING_ARGUMENTS];
	uint8_t is_signed[FIRING_ARGUMENTS];
};

#endif
