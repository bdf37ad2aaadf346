/* The orders in which aggregations' entries are visited. */
#ifndef LIBDTRACE_AGGREGATE_ORDER_H
#define LIBDTRACE_AGGREGATE_ORDER_H

#include <stdbool.h>

#include "libdtrace/aggregate/store.h"

/* All zero: one variable after another, each by value, and equal values by key. */
struct order {
	bool by_key;
	bool is_reversed;
	bool mixes_variables;  /* the variable only breaks ties */
	size_t key_position;   /* the key that is compared first */
	size_t value_position; /* of joined aggregations, the one that is compared first */
};

/* An entry with its statistic_weight(), which would be slow to work out in each comparison. */
struct ranked_entry {
	long double weight;
	struct aggregate_entry *entry;
	uint64_t key_hint; /* for order_sort(), which mostly need not look at the entry */
};

/* What the aggsort options ask for. */
struct order order_from_options(const dtrace_hdl_t *dtp);
struct ranked_entry order_rank(struct aggregate_entry *entry);
/* Unless the order mixes variables, the entries must all be of one. */
void order_sort(const struct order *order, struct ranked_entry *entries, size_t count);
/* Each row is an entry for its key, and then value_count entries for its values. */
void order_sort_rows(const struct order *order, struct ranked_entry **rows, size_t count,
		     size_t value_count);

#endif
