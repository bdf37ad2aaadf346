/* The simulator's state, as its parts share it. A zeroed one has no event file. */
#ifndef DRIVER_SIM_SIM_H
#define DRIVER_SIM_SIM_H

#include <stdio.h>

#include "base/buffer.h"
#include "base/table.h"
#include "driver/events/read.h"

struct enablings;

/* The events, already checked, in a temporary file: memory need not hold them. */
struct spool {
	FILE *file;
	FILE *text; /* the simulated memory from EVENT_TEXT_ADDRESS on */
	struct buffer packed;
};

/* The variables of the threads, or the CPUs, whose turn it is not. */
struct stash {
	struct table saved;
	uint64_t owner;
};

struct alias {
	struct probe *probe;
	const char *module; /* either may be NULL */
	const char *function;
};

enum gap { GAP_VALUE, GAP_FRAMES, GAP_NAME, GAP_PROBES, GAP_DROPS };

struct sim {
	struct arena arena;
	uint64_t time;
	bool is_imposed; /* so a script that names another engine is simulated all the same */
	bool has_file;
	bool has_events;
	struct events_header header;
	uint32_t last_cpu; /* the highest that an event names */
	uint64_t drops;	   /* that the recording is marked with */
	/* Of a recording: the highest id that it has, and what was enabled, unless it is too old */
	dtrace_id_t recorded_probes;
	VECTOR(struct dof_probe_pattern) descriptions;
	uint32_t gaps; /* a bit for each enum gap that the run has met */

	struct spool spool;
	struct buffer next; /* the trail of the next event; empty at the end */
	struct buffer begin;
	struct buffer end;
	const struct trail *current; /* NULL for a probe that has no event */
	uint64_t read_position;	     /* in that trail: after the block that was last read */
	bool needs_consumer;
	uint64_t ticks_in_a_row;
	uint64_t idle_since;
	uint32_t cpu; /* of the last firing */

	struct stash threads;
	struct stash cpus;
	struct table processes;
	VECTOR(struct alias) aliases;
	struct table programs; /* the provider and module of each that a.out stands for */
	struct table symbols;  /* recorded: by pid and address */
	VECTOR(struct driver_symbol) ranges; /* written by hand; sorted once all are read */
	struct table functions;		     /* named in stacks: by "module`function" */
	VECTOR(struct driver_symbol *) functions_by_address;
	uint8_t *clauses_run; /* by EPID */
	bool *has_run;	      /* the same, by clause */
};

/* sim.c */
struct identity sim_identity(const struct sim *sim);
/* For an echo. True if the consumer must act on its records before another fires. */
bool sim_fire_trail(struct driver *driver, const struct trail *trail);
void sim_free(struct sim *sim);
/* The first clause from index on whose actions have not run, as DRIVERIOC_IDLE gives it. */
int sim_find_idle(struct driver *driver, struct driver_idle *idle);

/* Whether that enabling only continues a clause that has if statements. */
bool sim_is_later_part(const struct enablings *enablings, size_t index);

/* gaps.c */
int sim_add_description(void *driver, const char *const *fields, struct error *error);
/* Before anything fires: looks for drops, and for probes that were not enabled. */
int sim_check_recording(struct driver *driver);
/* For the kinds up to GAP_NAME. */
void sim_note_gap(struct driver *driver, enum gap gap);

/* load.c: reads the whole file, so that every error comes before any output. */
int sim_load(struct driver *driver, const char *path);

/* spool.c. These return -1 with errno set. At the end spool_take leaves the trail empty. */
int spool_open(struct spool *spool);
int spool_put(struct spool *spool, const struct trail *trail);
/* Between the last put and the first take. */
int spool_rewind(struct spool *spool);
int spool_take(struct spool *spool, struct buffer *trail);
/* Returns how many bytes it has at the address. */
size_t spool_read_text(const struct spool *spool, uint64_t address, void *to, size_t size);
void spool_close(struct spool *spool);

/* host.c */
extern const struct host sim_host;
/* Notes what an event says of its process, for the later ones that do not say it again. */
bool sim_remember_process(struct sim *sim, const struct trail *trail);

/* probes.c: the probes that the file names. */
extern const struct provider named_provider;
const struct probe *sim_probe(void *driver, const char *const *fields, struct error *error);
int sim_declare(void *context, const struct probe_line *line, struct error *error);
/* Makes a.out stand for the module that has the name of the event's program. */
int sim_note_program(struct driver *driver, const struct probe *probe, const struct trail *trail);

/* symbols.c */
uint64_t sim_frame(void *driver, const char *text, struct error *error);
int sim_add_symbol(void *driver, const struct driver_symbol *symbol, struct error *error);
void sim_sort_symbols(struct sim *sim);
int sim_find_symbol(struct driver *driver, struct driver_symbol *symbol);

/* threads.c: gives the one slot the variables of this thread and CPU. False without memory. */
bool sim_switch(struct driver *driver, uint64_t thread, uint32_t cpu);
void sim_forget_thread(struct driver *driver);
void stash_free(struct stash *stash);

#endif
