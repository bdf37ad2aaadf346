/* Visits the entries of aggregations, and does to each what the visitor asks. */
#ifndef LIBDTRACE_AGGREGATE_WALK_H
#define LIBDTRACE_AGGREGATE_WALK_H

#include "libdtrace/aggregate/order.h"

/* only is NULL for every variable, and order is NULL for whichever is quickest. */
int aggregate_walk(dtrace_hdl_t *dtp, const dtrace_aggvarid_t *only, const struct order *order,
		   dtrace_aggregate_f *visit, void *argument);

/* A visitor that asks for each entry to be cleared. */
int aggregate_clear_entry(const dtrace_aggdata_t *data, void *unused);

#endif
