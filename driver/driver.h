/*
 * The driver as libdtrace sees it: one entry shaped like ioctl(2). It takes illumos's DTRACEIOC_*
 * requests, and the DRIVERIOC_* requests below for what illumos does through /proc and libproc.
 */
#ifndef DRIVER_DRIVER_H
#define DRIVER_DRIVER_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/dtrace.h>
#include <sys/types.h>

#include "base/error.h"
#include "base/identity.h"

struct arena;
struct dof_enabling;
struct driver;
struct probe_signature;
struct type_query;

/* NULL when memory runs out. Nothing is started until a request needs it. */
struct driver *driver_open(void);
/* Stops tracing, restores grabbed processes and kills spawned ones. */
void driver_close(struct driver *driver);
/* Returns -1 and sets errno on failure. driver is untyped so that this fits dtrace_vector_t. */
int driver_ioctl(void *driver, int request, void *argument);

/* "dtx": a range that no DTrace kernel uses. */
#define DRIVERIOC 0x64747800

enum driver_request {
	DRIVERIOC_EXPLAIN = DRIVERIOC | 1, /* struct error: why the last request failed */
	DRIVERIOC_SET,			   /* struct driver_setting */
	DRIVERIOC_SPAWN,		   /* struct driver_spawn */
	DRIVERIOC_GRAB,			   /* pid_t */
	DRIVERIOC_CONTINUE,		   /* pid_t: let a spawned or grabbed process run */
	DRIVERIOC_RELEASE,		   /* pid_t: restore it if grabbed, kill it if spawned */
	DRIVERIOC_WAIT,			   /* struct driver_wait */
	DRIVERIOC_CLOCK,		   /* uint64_t: now, on the clock of timestamp */
	DRIVERIOC_EVENT,		   /* struct driver_event; fails with EAGAIN if none */
	DRIVERIOC_SYMBOL,		   /* struct driver_symbol; fails with ENOENT if none */
	DRIVERIOC_SIMULATE,  /* char: the path of an event file; it must come before any program. ""
				is none */
	DRIVERIOC_RECORD,    /* char: the path of the event file to write */
	DRIVERIOC_FACTS,     /* struct driver_facts */
	DRIVERIOC_IDLE,	     /* struct driver_idle; fails with ESRCH after the last */
	DRIVERIOC_SIGNATURE, /* struct driver_signature */
	DRIVERIOC_TYPE,	     /* struct driver_type; fails with ENOTUNIQ if the name has several */
	DRIVERIOC_ACCOUNT,   /* unused: after the last snapshot, queues the last shortfalls */
	DRIVERIOC_DIALECT,   /* const char *, out: the dev engine's, as the option names it; else
				ENOTTY */
};

/* The types behind the names that DTRACEIOC_PROBEARG gives, where they are the traced program's. */
struct driver_signature {
	dtrace_id_t id;
	struct arena *arena;
	const struct probe_signature *signature; /* out: NULL if the names are D's own */
};

/* Looks up a type of what is traced. The answer lasts until the driver is closed. */
struct driver_type {
	const struct type_query *query;
	const struct probe_signature *answer; /* out: NULL if there is none */
};

struct driver_facts {
	pid_t target;	    /* or 0 */
	uint32_t cpu_count; /* 0 if it is the host's */
	struct identity identity;
	bool is_simulated;
	bool has_gaps;	  /* a replay has asked for what its recording lacks */
	bool must_repeat; /* it is recorded or replayed, so no output may depend on a rate */
};

/* Walks the clauses that have not run on the simulator, one description at a time. */
struct driver_idle {
	size_t next;			   /* start it at 0 */
	const struct dof_enabling *clause; /* out */
};

/* An option that has no DOF number, such as engine or evaltime. An unknown name is ENOENT. */
struct driver_setting {
	const char *name;
	const char *value;
};

/* Starts a command, and holds it where evaltime says until DRIVERIOC_CONTINUE. */
struct driver_spawn {
	const char *file; /* searched for in PATH */
	char *const *argv;
	char *const *envp; /* NULL for our own environment */
	pid_t pid;	   /* out */
};

enum driver_wake {
	DRIVER_WAKE_STATUS = 1, /* exit() ran, a fill buffer filled, or the simulation ended */
	DRIVER_WAKE_DATA = 2,	/* a principal buffer holds records */
	DRIVER_WAKE_EVENT = 4,	/* DRIVERIOC_EVENT has something to give */
	DRIVER_WAKE_AGGREGATIONS = 8, /* an aggregation buffer is filling up */
};

/*
 * Sleeps until the deadline or one of the wanted reasons; a signal makes it fail with EINTR. On
 * the simulator this is what moves the clock and fires probes.
 */
struct driver_wait {
	uint64_t deadline; /* on the clock of DRIVERIOC_CLOCK */
	uint32_t wanted;   /* enum driver_wake */
	uint32_t reasons;  /* out: 0 at the deadline */
};

enum driver_event_kind {
	DRIVER_PROCESS_EXITED, /* status is its exit status */
	DRIVER_PROCESS_KILLED, /* status is the signal */
	DRIVER_NOTICE,	       /* message is for the user; tracing goes on */
	DRIVER_SHORTFALL,      /* message says what the results lack, and the remedy */
	DRIVER_FAILURE,	       /* message says why tracing cannot go on; status may be ENOMEM */
};

/* After a failure whose status is EOWNERDEAD, what has been traced so far can still be read. */
struct driver_event {
	enum driver_event_kind kind;
	pid_t pid;
	int status;
	char message[ERROR_MESSAGE_SIZE];
};

static inline bool driver_event_is_message(const struct driver_event *event)
{
	return event->kind == DRIVER_NOTICE || event->kind == DRIVER_SHORTFALL;
}

/* Names an address. The strings belong to the driver, and last until it is closed. */
struct driver_symbol {
	pid_t pid; /* 0 for the kernel */
	uint64_t address;
	const char *object; /* out: the module's name, without a directory */
	const char *name;   /* out: NULL when only the module is known */
	uint64_t start;	    /* out: of the symbol, or else of the module */
	uint64_t size;	    /* out */
	uint32_t layout;    /* of the process when the address was taken, or DRIVER_LATEST_LAYOUT */
	bool follows_call;  /* a return address, which may lie just past the end of its function */
	/*
	 * Counts snapshots, or is 0. Addresses with the same number were all taken before any was
	 * asked about.
	 */
	uint64_t snapshot;
	uint64_t unnamed; /* out: with no name, its function's address in the module's file, or 0 */
	bool is_undated;  /* it may have been taken in any layout */
};

#define DRIVER_LATEST_LAYOUT UINT32_MAX

/* All that a driver_symbol asks, as the key of a table. */
struct symbol_key {
	uint64_t address;
	uint64_t follows_call;
	pid_t pid;
	uint32_t layout;
};

static inline struct symbol_key symbol_key_of(const struct driver_symbol *symbol)
{
	return (struct symbol_key){ symbol->address, symbol->follows_call, symbol->pid,
				    symbol->layout };
}

#endif
