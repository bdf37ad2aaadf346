/* The driver's state, as the files of the core share it. */
#ifndef DRIVER_CORE_H
#define DRIVER_CORE_H

#include "driver/enablings.h"
#include "driver/engine.h"
#include "driver/recorder.h"
#include "driver/records.h"
#include "driver/runtime/segment.h"
#include "driver/sim/sim.h"
#include "driver/tallies.h"
#include "driver/timebase.h"

enum phase {
	PHASE_LOADING,
	PHASE_FAILED, /* GO got part of the way */
	PHASE_RUNNING,
	PHASE_STOPPED,
};

/* What GO sets up. */
struct run {
	struct engine_memory memory;
	struct builder builder;
	const struct kernel_runtime *kernel;  /* NULL unless the engine has one */
	const struct kernel_runtime *witness; /* takes its place in a recorded run: see echo.h */
	void *kernel_self;
	/* For BEGIN, END and ticks. It is private, so no traced process can forge their records. */
	struct slot *own_slot;
	uint32_t cpu_count;
	uint32_t home_cpu; /* where what has no CPU of its own is reported */
	bool has_engine_probes;
	uint32_t largest_record; /* that such a probe leaves */
	struct records records;
	struct tallies tallies;
};

/* The last pattern that PROBEMATCH was given, so that a walk over its matches is linear. */
struct listing {
	dtrace_probedesc_t pattern;
	struct probe_list matches;
	bool is_valid;
};

/* A query as a recording spells it, and its answer. */
struct known_type {
	const char *key;
	const struct probe_signature *answer;
};

struct known_types {
	struct arena arena;
	struct table by_key;
	VECTOR(struct known_type) list;
};

struct driver {
	struct error error; /* why the last request failed */
	enum phase phase;
	struct options options;
	struct probe_table probes;
	struct listing listing;
	struct known_types types;
	struct enablings enablings;
	struct run run;

	enum engine_kind engine;
	bool is_engine_forced;
	void *engine_states[ENGINE_KIND_COUNT];
	pid_t target; /* $target, or 0 */
	bool has_process;
	bool has_program;
	bool needs_kernel;    /* a program rests on its types or addresses */
	bool lists_kernel;    /* all its probes are in the table */
	char user_option[32]; /* the last that was set of the user engine's own */
	VECTOR(struct driver_event) events;
	size_t events_taken;

	struct ticks ticks;
	struct realtime realtime;
	struct sim sim;
	struct recorder recorder;
};

/* The engine in use, or NULL if nothing has needed it. */
const struct engine *open_engine(const struct driver *driver);
/* Opens an engine if need be. NULL with the error set. */
const struct engine *need_engine(struct driver *driver, enum engine_kind kind);
const struct timebase *driver_timebase(const struct driver *driver);

/* Queues a notice, a shortfall or a failure that concerns no process. */
void driver_tell(struct driver *driver, enum driver_event_kind kind, const char *format, ...)
	PRINTF_LIKE(3, 4);

/* listing.c: the requests that concern probes and providers. */
int list_provider(struct driver *driver, dtrace_providerdesc_t *description);
int list_probe(struct driver *driver, dtrace_probedesc_t *description);
int list_match(struct driver *driver, dtrace_probedesc_t *description);
int list_argument(struct driver *driver, dtrace_argdesc_t *description);
int list_signature(struct driver *driver, struct driver_signature *request);
/* engine is NULL if only the kernel, or what has been remembered, may answer. */
int list_type(struct driver *driver, const struct engine *engine, struct driver_type *request);
int remember_type(void *context, const char *key, const struct probe_signature *answer,
		  struct error *error);

/* kernel.c. Where the bpf engine is out of the question, these find nothing. */
const struct provider *kernel_provider_named(const struct driver *driver, const char *name);
int provide_kernel_probes(struct driver *driver, const struct dof_probe_pattern *pattern,
			  bool is_listing, struct error *error);
int ask_kernel(struct driver *driver, struct driver_type *request);
int bind_kernel_symbols(struct driver *driver, struct dof_program *program);

/* settings.c */
int apply_setting(struct driver *driver, const struct driver_setting *setting);
int ask_for_simulation(struct driver *driver, const char *path);
int ask_for_recording(struct driver *driver, const char *path);

/* choice.c: at GO, picks the engine unless it is forced, and checks that it serves the probes. */
int settle_engine(struct driver *driver);

/* account.c */
int account_post(struct driver *driver);

/* run.c */
int run_start(struct driver *driver, processorid_t *cpu);
int run_stop(struct driver *driver, processorid_t *cpu);
/* Enables what the clauses match among new probes, and returns the number of matches. */
int run_rematch(struct driver *driver);
void run_status(const struct run *run, dtrace_status_t *status);
/* Which of the wanted reasons of enum driver_wake hold. */
uint32_t run_wake_reasons(struct driver *driver, uint32_t wanted);
/* A ring or fill buffer is read only after STOP. */
bool run_can_snapshot(const struct driver *driver);
/*
 * Has a kernel's runtime complete the user stacks of the actions that have a role, in a record or
 * an aggregation's entry. False if one is lost.
 */
bool run_complete_stacks(const struct run *run, const struct image_action *first,
			 const struct image_action *end, enum action_role role, char *record);
void run_free(struct run *run);

/* The slots that have been used. Number 0 is the tracer's own. */
uint32_t run_slot_count(const struct run *run);
struct slot *run_slot(const struct run *run, uint32_t number);

/* How far a shared counter has grown since it was last seen. */
static inline uint64_t count_since(const uint64_t *counter, uint64_t *seen)
{
	const uint64_t before = *seen;

	*seen = SHARED_LOAD(*counter);
	return *seen > before ? *seen - before : 0;
}

#endif
