/*
 * What the numbers in the driver's buffers stand for. Each is asked for once, checked, and kept in
 * the handle's arena. Every record of a description lies within the size that it gives.
 */
#ifndef LIBDTRACE_CONSUME_DESCRIPTIONS_H
#define LIBDTRACE_CONSUME_DESCRIPTIONS_H

#include <dtrace.h>
#include <stdbool.h>

#include "base/table.h"
#include "base/vector.h"

/* One clause, enabled on one probe: what an EPID names. */
struct enabled_clause {
	dtrace_eprobedesc_t *layout;
	dtrace_probedesc_t probe;
	dtrace_flowkind_t flow; /* as the probe's name suggests */
	bool is_begin;
	bool reports_faults;
};

typedef VECTOR(void *) description_index;

struct descriptions {
	description_index clauses;
	description_index aggregations;
	description_index formats;
	struct table modules; /* see symbol_representative() */
};

/* These return NULL on failure. */
struct enabled_clause *lookup_clause(dtrace_hdl_t *dtp, dtrace_epid_t epid);
/* It has at least two records: the variable's id and the value. */
dtrace_aggdesc_t *lookup_aggregation(dtrace_hdl_t *dtp, dtrace_aggid_t id);
struct print_format *lookup_format(dtrace_hdl_t *dtp, uint16_t id);

#endif
