/* The value of an aggregation's entry: how each aggregating function's words merge and read. */
#ifndef LIBDTRACE_AGGREGATE_STATISTICS_H
#define LIBDTRACE_AGGREGATE_STATISTICS_H

#include "libdtrace/value.h"

static inline const dtrace_recdesc_t *aggregate_value_record(const dtrace_aggdesc_t *layout)
{
	const dtrace_recdesc_t *records = layout->dtagd_rec;

	return &records[layout->dtagd_nrecs - 1];
}

static inline struct value aggregate_value(const dtrace_aggdata_t *data)
{
	return value_at(data->dtada_data, aggregate_value_record(data->dtada_desc));
}

/* Whether a record has a known function and a size to suit. The rest take only such values. */
bool statistic_is_sound(const dtrace_recdesc_t *record);
/* Adds addition to the value of the same function and size at total. */
void statistic_merge(char *total, struct value addition);
void statistic_clear(char *bytes, const dtrace_recdesc_t *record);

bool statistic_is_distribution(struct value value);
/* The one number that a function other than a distribution stands for, divided by normal. */
int64_t statistic_number(struct value value, uint64_t normal);
int64_t statistic_normalize(int64_t number, uint64_t normal);
/* What entries sort by: the number, or a distribution's estimate of the sum of its values. */
long double statistic_weight(struct value value);
/* What breaks ties between distributions: the count of values that add no weight. */
int64_t statistic_weightless_count(struct value value);

enum bucket_kind { BUCKET_BELOW, BUCKET_WITHIN, BUCKET_ABOVE };

/* A cursor over a distribution's buckets. Start with it zeroed. */
struct bucket {
	size_t number; /* from 1 */
	enum bucket_kind kind;
	int64_t bound; /* the least value in it; for BUCKET_BELOW, the least value not in it */
	int64_t count;
	uint64_t order_end; /* llquantize: the next power of the factor */
};

size_t bucket_total(struct value value);
/* The count in the bucket at index, from 0. */
int64_t bucket_count(struct value value, size_t index);
bool bucket_next(struct value value, struct bucket *bucket);

#endif
