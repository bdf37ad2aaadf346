/*
 * What an engine does for the core, and what it may ask in return. The core owns the program, the
 * memory of a run, the snapshots, and the probes that fire in the tracer itself: BEGIN, END and
 * ticks. An engine adds processes and the probes that fire in them. All calls in both directions
 * are made on the consumer's thread.
 */
#ifndef DRIVER_ENGINE_H
#define DRIVER_ENGINE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "driver/driver.h"
#include "driver/provider.h"
#include "driver/runtime/runtime.h"

/*
 * The memory of a run. Both files are sparse memfds, sealed at their size; the core closes them.
 * The image grows within its size, and is sealed against every writable mapping but the core's.
 */
struct engine_memory {
	const struct image *image;
	struct segment *segment;
	int image_descriptor;
	int segment_descriptor;
	size_t image_size;
	size_t segment_size;
};

/*
 * Of an engine that runs every clause in the kernel, those of BEGIN, END and ticks too. The core
 * then makes no segment and no slots. fire may be called on the thread that keeps the ticks.
 */
struct kernel_runtime {
	uint64_t (*buffer_size_limit)(uint32_t cpu_count);
	/* Called once, before enable. Returns the segment's header, or NULL with error set. */
	struct segment *(*prepare)(void *self, const struct image *image, struct error *error);
	void (*fire)(void *self, const struct probe *probe);
	bool (*has_records)(const void *self);
	/* Calls records_take, or echo_take. False if some must wait for a firing to end. */
	bool (*gather_records)(void *self);
	/* Calls tallies_take. False when memory runs out. */
	bool (*gather_tallies)(void *self);
	/*
	 * Fills in a user stack's frames, if the firing left that to the tracer. False if it is
	 * lost.
	 */
	bool (*complete_stack)(void *self, uint64_t *frames, size_t count);
	void (*add_counters)(const void *self, uint64_t *totals); /* by enum counter */
};

/* self is what open returned. Functions that return int give 0, or -1 with error set. */
struct engine {
	/* Called when the engine is first needed. NULL when memory runs out. */
	void *(*open)(struct driver *driver);
	/* Restores grabbed processes, kills spawned ones, and frees everything. */
	void (*close)(void *self);

	/* The DRIVERIOC_* requests of the same names. set fails with ENOENT for an unknown name. */
	int (*set)(void *self, const struct driver_setting *setting, struct error *error);
	int (*spawn)(void *self, struct driver_spawn *spawn, struct error *error);
	int (*grab)(void *self, pid_t pid, struct error *error);
	int (*resume)(void *self, pid_t pid, struct error *error);
	int (*release)(void *self, pid_t pid, struct error *error);
	int (*symbol)(void *self, struct driver_symbol *symbol, struct error *error);
	/* Optional. It is asked once for each type that it has. target may be 0. */
	int (*type)(void *self, pid_t target, struct driver_type *type, struct error *error);

	/*
	 * Makes probes fire; each has its entry set. Called at GO, before BEGIN, and again from
	 * within driver_rematch for probes that have appeared since. count may be 0. Probes that
	 * the core fires are left out. memory is the same each time, and lasts until after close.
	 */
	int (*enable)(void *self, const struct engine_memory *memory, struct probe *const *probes,
		      size_t count, struct error *error);
	/* Called at STOP, before END. Firings already do nothing, so this may leave patches in. */
	void (*disable)(void *self);

	/* A descriptor that is readable when service has work, or -1. Asked before each sleep. */
	int (*descriptor)(void *self);
	/* Does pending work without blocking. Called on waking, and on each status request. */
	void (*service)(void *self);
	/*
	 * False if any process that has mapped the segment is less privileged than the tracer. The
	 * system() and freopen() records of traced processes are then counted as drops.
	 */
	bool (*is_trusted)(void *self);
	/* Optional. True if the bpf engine can do for its processes what it cannot. */
	bool (*needs_kernel)(void *self);
	/*
	 * Optional. An engine that has it leaves spawn, grab, resume and release to the user
	 * engine.
	 */
	const struct kernel_runtime *runtime;

	/*
	 * Only for an engine whose kernel does the core's work, and which then needs no enable,
	 * disable or is_trusted. load gets each program, with $target bound, and may change it.
	 * forward gets the other DTRACEIOC_* requests, DRIVERIOC_WAIT and DRIVERIOC_DIALECT. Both
	 * return what the request does.
	 */
	int (*load)(void *self, struct dof_program *program, struct error *error);
	int (*forward)(void *self, int request, void *argument, struct error *error);
};

#define HIDDEN_ADDRESSES_MESSAGE                                                                   \
	"/proc/kallsyms hides the kernel's addresses: dtrace needs CAP_SYSLOG to see them, and "   \
	"kernel.kptr_restrict must be below 2"

/* The state of an engine, which is opened if need be. NULL when memory runs out. */
void *driver_engine(struct driver *driver, enum engine_kind kind);
/* False when the run is forced onto another engine. */
bool driver_may_use(const struct driver *driver, enum engine_kind kind);
bool driver_has_stopped(const struct driver *driver);
/* Why the user engine, though it sees less, should take the bpf engine's place; or NULL. */
const char *driver_kernel_obstacle(const struct driver *driver);
/* Queues an event for DRIVERIOC_EVENT. */
void driver_post(struct driver *driver, const struct driver_event *event);
/* Offers every clause's pattern to the providers again, as after a library was loaded. */
int driver_rematch(struct driver *driver, struct error *error);

#endif
