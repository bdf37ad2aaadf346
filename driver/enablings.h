/* The clauses that have been enabled, the probes that they match, and the ids of both. */
#ifndef DRIVER_ENABLINGS_H
#define DRIVER_ENABLINGS_H

#include "driver/builder.h"
#include "driver/probes.h"

/* One probe description of one clause. It is kept, to meet probes that appear later. */
struct clause {
	const struct dof_enabling *source;
	const struct image_clause *image; /* from GO on */
	uint32_t statement_base;
	dtrace_id_t probes_seen; /* it has been matched against the probes up to this id */
};

/* A clause on a probe. Its EPID is 1 + its index. */
struct enabling {
	struct probe *probe;
	uint32_t clause;
	dtrace_aggid_t first_aggregation;
	bool has_data; /* the consumer has met a record or an aggregation of it */
};

/* An aggregating action of an enabling. Its id is 1 + its index. */
struct aggregation {
	dtrace_epid_t epid;
	uint32_t action;
};

/* Zeroed, it is empty. */
struct enablings {
	VECTOR(struct dof_program *) programs;
	VECTOR(struct clause) clauses;
	VECTOR(struct enabling) list;
	VECTOR(struct aggregation) aggregations;
	VECTOR(const char *) formats;
	struct table format_numbers; /* from a format's text to 1 + its index */
	struct demands demands;
	size_t published; /* how many of list are in the image */
};

/* Takes the program, also on failure. Returns the number of probes that it matches. */
int enablings_add(struct driver *driver, struct dof_program *program);
/* Matches the clauses against newer probes. With reoffer, providers see each pattern again. */
int enablings_rematch(struct driver *driver, bool reoffer);
/* Adds the newly enabled probes to the image and to fresh, in the order of their first EPIDs. */
int enablings_publish(struct enablings *enablings, struct builder *builder,
		      struct probe_list *fresh);
void enablings_free(struct enablings *enablings);

/* NULL for an id that was never given out. */
const struct enabling *enabling_by_epid(const struct enablings *enablings, dtrace_epid_t epid);
const struct aggregation *aggregation_by_id(const struct enablings *enablings, dtrace_aggid_t id);

static inline const struct clause *enabling_clause(const struct enablings *enablings,
						   const struct enabling *enabling)
{
	return &enablings->clauses.items[enabling->clause];
}

/* describe.c: the requests of the same names, from GO on. */
int describe_eprobe(struct enablings *enablings, dtrace_eprobedesc_t *description,
		    struct error *error);
int describe_aggregation(struct enablings *enablings, dtrace_aggdesc_t *description,
			 struct error *error);
int describe_format(const struct enablings *enablings, dtrace_fmtdesc_t *description,
		    struct error *error);

#endif
