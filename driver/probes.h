/* The probe table: every probe that the providers have published, and matching against it. */
#ifndef DRIVER_PROBES_H
#define DRIVER_PROBES_H

#include "base/arena.h"
#include "base/table.h"
#include "base/vector.h"
#include "driver/provider.h"

struct probe_list {
	struct probe **items;
	size_t count;
	size_t capacity;
};

/* A zeroed table is empty. */
struct probe_table {
	struct arena arena;
	struct probe_list probes; /* by id, from 1; NULL for an id that was skipped */
	struct table strings;
	struct table by_fields;
	struct table by_function; /* of struct probe_list, so that a plain name needs no scan */
	struct table by_name;
	size_t providers_populated;
	struct probe_list matches; /* of the last pattern, in order of id */
};

/* Has the providers add the probes that always exist, unless they have. */
int probes_populate(struct probe_table *table, struct error *error);
/* Offers a pattern to the providers, and leaves what it matches in table->matches. */
int probes_match(struct driver *driver, struct probe_table *table,
		 const struct dof_probe_pattern *pattern, struct error *error);
/* Leaves ids unused, if need be, so that the next probe gets this one. False without memory. */
bool probes_skip_to(struct probe_table *table, dtrace_id_t id);
/* NULL when there is none. */
struct probe *probe_by_id(const struct probe_table *table, dtrace_id_t id);
void probes_free(struct probe_table *table);

/* For messages. */
#define PROBE_FORMAT "%s:%s:%s:%s"
#define PROBE_FORMAT_ARGUMENTS(probe)                                                              \
	(probe)->fields[PROBE_PROVIDER], (probe)->fields[PROBE_MODULE],                            \
		(probe)->fields[PROBE_FUNCTION], (probe)->fields[PROBE_NAME]

#endif
