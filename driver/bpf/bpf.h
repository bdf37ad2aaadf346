/* The bpf engine as the library holds it. The kernel keeps all of it alive by descriptors alone. */
#ifndef DRIVER_BPF_BPF_H
#define DRIVER_BPF_BPF_H

#include "driver/bpf/abi.h"
#include "driver/bpf/kallsyms.h"
#include "driver/bpf/modules.h"
#include "driver/bpf/routines.h"
#include "driver/engine.h"

/* kernel/kernel.h declares them. */
enum map {
	MAP_CONTROL,
	MAP_VARIABLES,
	MAP_IMAGE,
	MAP_WORKSPACES,
	MAP_RECORDS,
	MAP_TALLIES,
	MAP_NEWS, /* made only if there are processes to watch */
	MAP_SPACES,
	MAP_ERRORS, /* made only once a program refers to it */
	MAP_COUNT
};

/* The running kernel's BTF, which is read when it is first needed. */
struct kernel_types {
	struct btf *btf;
	struct table tags; /* from the name of a struct, union or enum to its id */
};

/* Buffers that have been taken from the CPUs, while firings may still be writing to them. */
struct handover {
	uint64_t *states; /* for each CPU, the word that was swapped out; 0 if none */
	uint64_t *claims; /* as they were just after */
	bool is_pending;
};

/* A program whose events the kernel may skip. Only its descriptor gives their number. */
struct skippable {
	int program;
	const char *what;
};

/* One profile-N probe on one CPU. Its descriptors are -1 while that is offline. */
struct profile_clock {
	const struct probe *probe;
	int cpu;
	int program;
	int event;
	int link;
};

struct bpf {
	struct driver *driver;
	struct arena arena;
	struct table routines;
	struct kernel_types types;
	kernel_modules modules;
	struct kernel_symbols symbols;
	struct module_symbols module_symbols;
	uint64_t monotonic_lead;
	uint32_t *code_bounds; /* for kernel/stack.c, once a program has needed them */
	const char *log_path;  /* where the verifier's log goes; or NULL */
	bool is_on_host;       /* in the first PID namespace, where every task is in scope */

	const struct image *image;
	uint64_t image_copied; /* how much of it the kernel has */
	struct settings settings;
	int maps[MAP_COUNT];
	struct control *control;
	struct spaces *spaces;	/* NULL unless a clause takes user stacks or addresses */
	int own_program;	/* fires BEGIN, END and ticks */
	VECTOR(int) links;	/* closing one takes its probes out */
	VECTOR(int) slow_links; /* those that stay until the engine is closed */

	VECTOR(struct skippable) skippables;
	VECTOR(struct profile_clock) clocks;
	uint64_t clocks_checked_at;

	bool needs_thread_clocks;
	bool watches_tasks;
	bool watches_errors;

	struct uprobes *uprobes; /* NULL without processes */

	struct handover records;
	struct handover tallies;
	uint64_t (*counters_seen)[COUNTER_COUNT]; /* by CPU */
	bool is_disabled;
};

extern const struct engine bpf_engine;

/* ---- privilege.c ---- */

bool bpf_is_permitted(void);
/* Fails with the cause and the remedy. */
int bpf_require_permission(struct error *error);
/* The engine_entry function. */
const char *bpf_find_obstacle(void);
bool kernel_is_before(const char *release);
/*
 * Loads a program that calls a helper, with a buffer in that register and its size in the next.
 * Returns 0, EINVAL if the helper is forbidden, or another errno if no program can be loaded.
 */
int try_helper(int32_t helper, uint8_t buffer);
int explain_forbidden_perf(const char *what, struct error *error);

/* ---- fields.c ---- */

#define KERNEL_BTF_PATH "/sys/kernel/btf/vmlinux"

/* NULL with error set. */
struct btf *kernel_btf(struct kernel_types *types, struct error *error);
/* The value of a symbol that KERNEL_OFFSET or one of its kin has made. */
int kernel_constant(struct kernel_types *types, const char *symbol, uint64_t *value,
		    struct error *error);
void kernel_types_free(struct kernel_types *types);

/* ---- needs.c ---- */

struct clause_needs {
	uint64_t scratch;
	bool takes_unknown_scratch; /* besides: only a firing can tell how much */
	bool takes_stack;	    /* the kernel's */
	bool walks_user_stack;	    /* in an expression */
	bool borrows_cells;	    /* likewise */
	bool reads_arguments;
	bool reads_vtimestamp;
};

struct clause_needs expression_needs(const struct image *image,
				     const struct image_expression *expression);
struct clause_needs clause_needs(const struct image *image, const struct image_clause *clause);

/* ---- plan.c and maps.c ---- */

/* Fills in the settings, with no more room for anything than the clauses can use. */
int plan_settings(struct bpf *bpf, struct error *error);
uint64_t workspace_size(const struct settings *settings);
/* How far apart the entries of a map lie that hold size bytes each. */
uint64_t entry_size(uint64_t size);
int maps_create(struct bpf *bpf, struct error *error);
/* Does nothing if that map exists. */
int maps_create_errors(struct bpf *bpf, struct error *error);
/* Returns its descriptor. */
int map_of_constants(const void *bytes, size_t size, struct error *error);
/* Brings the kernel's copy of the image up to date. */
int maps_copy_image(struct bpf *bpf, struct error *error);
/* The start of an entry, or NULL. Only what is mapped counts towards the tracer's memory. */
void *map_view(int map, uint64_t offset, uint64_t size);
void maps_close(struct bpf *bpf);

/* ---- program.c ---- */

/*
 * Helpers that read memory are only for programs under a licence that is compatible with the GPL.
 */
#define PROGRAM_LICENCE "Dual MIT/GPL"

#define TOO_LARGE_MESSAGE                                                                          \
	"the clauses are too large for the kernel's verifier: run them as several scripts"

struct program_request {
	const char *what;  /* for messages: "syscall probes" */
	const char *entry; /* the routine that the kernel calls */
	enum bpf_prog_type type;
	enum bpf_attach_type attach_type;
	uint32_t attach_btf_id;
	int attach_btf_descriptor; /* of a module's BTF; or 0 */
	bool may_sleep;
	bool is_slow_to_detach;
	bool knows_errno;	     /* its events bring their own */
	bool may_be_skipped;	     /* nothing is lost if the kernel skips an event */
	struct probe *const *probes; /* all that it may fire */
	size_t probe_count;
	const void *table; /* optional: what table_at() reads */
	size_t table_size;
	const char *argument_hook; /* optional */
	const char *series;	   /* the routine for firing_run_series, if the entry calls that */
};

/* Translates the probes' clauses, and links and loads them. Returns a descriptor to close. */
int program_load(struct bpf *bpf, const struct program_request *request, struct error *error);
/* Runs a BPF_PROG_TYPE_RAW_TRACEPOINT on this thread. False, with errno set, on failure. */
bool program_run(int program, uint64_t argument);

/* ---- descriptors.c ---- */

/* What perf_event_open(2) calls a source such as "kprobe"; or -1, with errno set. */
int perf_source_type(const char *source);
/*
 * For a descriptor that will be kept. Raises the soft limit once half of it is used, so that other
 * work finds descriptors free. False if half of the hard limit is used.
 */
bool leave_room_after(int descriptor);

/* ---- attach.c ---- */

/* Keeps a link or program until tracing stops. Takes the descriptor, also on failure. */
int keep_link(struct bpf *bpf, int link, struct error *error);
/* The same for a tracepoint's or function's link, which may be -1. Takes both descriptors. */
int keep_attached(struct bpf *bpf, int program, int link, const struct program_request *request,
		  struct error *error);
/* Loads a program for one raw tracepoint, and attaches it. The request's type is filled in. */
int attach_tracepoint(struct bpf *bpf, const char *tracepoint, struct program_request request,
		      struct error *error);
int attach_probes(struct bpf *bpf, struct probe *const *probes, size_t count, struct error *error);
/* Leaves the probes that are slow to remove, so that END and the results need not wait. */
void detach_quickly(struct bpf *bpf);
void detach_all(struct bpf *bpf);

/* Each provider's: it gets that provider's newly enabled probes. */
typedef int attacher(struct bpf *bpf, struct probe *const *probes, size_t count,
		     struct error *error);

attacher attach_sites;
attacher attach_syscalls;
void report_missed_syscall(const struct bpf *bpf);
attacher attach_proc;
attacher attach_profile;
attacher attach_system;

/* Whether its provider needs room for what kernel/notes.h describes. */
bool keeps_notes(const struct probe *probe);
bool returns_from_signal(const struct probe *probe);

/* ---- shortfalls.c ---- */

/* Adds to the run's account what the kernel has skipped, and what firings could not see. */
void report_shortfalls(const struct bpf *bpf);

/* ---- profile.c ---- */

/* Gives clocks to the CPUs that have come online. Unless is_last, it may have looked too lately. */
void profile_serve(struct bpf *bpf, bool is_last);
void profile_stop(struct bpf *bpf);

/* ---- tasks.c ---- */

/* Follows attach_probes, so that on a tracepoint its programs run after the providers'. */
int watch_tasks(struct bpf *bpf, struct error *error);

/* ---- processes.c: pid and static probes, and the processes that have them ---- */

/* Picks its own out of all the newly enabled probes. */
int processes_enable(struct bpf *bpf, const struct engine_memory *memory,
		     struct probe *const *probes, size_t count, struct error *error);
void processes_serve(struct bpf *bpf);
void processes_disable(struct bpf *bpf);
void processes_close(struct bpf *bpf);

/* ---- snapshots.c: the kernel_runtime functions of the same names ---- */

bool snapshots_init(struct bpf *bpf);
/* Waits a little for the firings that are under way. */
void await_firings(struct bpf *bpf);
bool bpf_has_records(const void *self);
bool bpf_gather_records(void *self);
bool bpf_gather_tallies(void *self);
void bpf_add_counters(const void *self, uint64_t *totals);

#endif
