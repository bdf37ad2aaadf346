/* The library's copy of the aggregations: the sum of every snapshot that the driver has given. */
#ifndef LIBDTRACE_AGGREGATE_STORE_H
#define LIBDTRACE_AGGREGATE_STORE_H

#include <dtrace.h>

#include "base/buffer.h"
#include "base/table.h"
#include "base/vector.h"

struct aggregate_entry {
	dtrace_aggdata_t data;
	struct aggregate_variable *variable;
	size_t index;	  /* in the variable's entries */
	uint64_t words[]; /* what dtada_data points to */
};

struct aggregate_variable {
	dtrace_aggvarid_t id;
	struct table by_key;
	VECTOR(struct aggregate_entry *) entries;
	struct aggregate_entry *blank; /* a value of zero, for keys that the variable lacks */
};

struct aggregate_store {
	struct table by_id;
	VECTOR(struct aggregate_variable *) variables;
	struct buffer scratch;
};

/* Takes in all that the driver has gathered. Does nothing before tracing starts. */
int aggregate_store_refresh(dtrace_hdl_t *dtp);
/* NULL for a variable that has had no entry, and has not been declared. */
struct aggregate_variable *aggregate_store_find(const struct aggregate_store *store,
						dtrace_aggvarid_t id);
/* Makes a variable that some enabled clause feeds known, though it has never had an entry. */
int aggregate_store_declare(dtrace_hdl_t *dtp, dtrace_aggvarid_t id);
/* The entry with the same key as other, which is of another variable; or NULL. */
struct aggregate_entry *aggregate_find_partner(const struct aggregate_variable *variable,
					       const struct aggregate_entry *other);
void aggregate_entry_clear(const dtrace_hdl_t *dtp, struct aggregate_entry *entry);
void aggregate_entry_remove(struct aggregate_entry *entry);
void aggregate_store_free(struct aggregate_store *store);

#endif
