/* Reads an event file, a line at a time, and tells a listener what each line says. */
#ifndef DRIVER_EVENTS_READ_H
#define DRIVER_EVENTS_READ_H

#include <stdio.h>

#include "driver/driver.h"
#include "driver/events/format.h"
#include "driver/provider.h"

struct events_header {
	pid_t target;
	bool is_recording;
	uint64_t seed; /* of rand() */
	struct identity identity;
};

/* A line that says a probe exists, whether or not it fires. */
struct probe_line {
	const char *const *fields;
	dtrace_id_t id;	    /* 0 if none is given */
	const char *module; /* these are other spellings that match it; NULL if none */
	const char *function;
	const struct probe_signature *signature; /* NULL if none */
};

/* Those that return int give -1, and the others NULL or 0, with error set. */
struct event_listener {
	void *context;
	struct arena *arena; /* for signatures */
	/* Comes first and once, with zeros if the file has no header. */
	int (*header)(void *context, const struct events_header *header, struct error *error);
	int (*declaration)(void *context, const struct probe_line *line, struct error *error);
	/* A recorded answer to DRIVERIOC_SYMBOL. Its strings last only for the call; its object is
	 * NULL if there was no name. */
	int (*symbol)(void *context, const struct driver_symbol *symbol, struct error *error);
	const struct probe *(*probe)(void *context, const char *const *fields, struct error *error);
	/* An address that stands for "module`function+offset". */
	uint64_t (*frame)(void *context, const char *text, struct error *error);
	int (*event)(void *context, const struct probe *probe, const struct trail *trail,
		     struct error *error);
	/* A recorded answer to DRIVERIOC_TYPE. */
	int (*type)(void *context, const char *key, const struct probe_signature *answer,
		    struct error *error);
	/* A probe description of the recorded script, whose fields are globs. */
	int (*description)(void *context, const char *const *fields, struct error *error);
};

/* A message starts with the line's number. */
int events_read(FILE *file, const struct event_listener *listener, struct error *error);

#endif
