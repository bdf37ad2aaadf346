/* Turns aggregations into rows, in order, for the renderer. */
#ifndef LIBDTRACE_OUTPUT_ROWS_H
#define LIBDTRACE_OUTPUT_ROWS_H

#include <dtrace.h>
#include <stdbool.h>

#include "libdtrace/value.h"

/* One key, with its value in each of the aggregations that are being printed together. */
struct row {
	const struct print_format *format; /* NULL for the default layout */
	const dtrace_aggdata_t *key;
	const dtrace_aggdata_t *const *values;
	size_t value_count;
	const dtrace_aggvarid_t *variables; /* that the values are of; NULL for a lone one */
	bool starts_variable; /* the row before it, if any, was of another aggregation */
};

size_t row_key_count(const struct row *row);
/* With its flags. */
struct value row_key(const dtrace_hdl_t *dtp, const struct row *row, size_t index);

/* False where a value only stands in for an aggregation that no enabled clause feeds. */
bool row_has_variable(const struct row *row, size_t index);
/* Without its '@', so empty for the aggregation that has no name. */
const char *aggregate_name(const dtrace_hdl_t *dtp, const dtrace_aggdata_t *data);

/* What printa() does. */
int rows_print(dtrace_hdl_t *dtp, const struct print_format *format, dtrace_aggvarid_t *variables,
	       size_t count);

#endif
