/*
 * avg() keeps a count and a sum; stddev() adds a 128-bit sum of squares, low word first. A
 * distribution keeps a count for each bucket, after a word of parameters unless it is quantize().
 */
#include "libdtrace/aggregate/statistics.h"

__extension__ typedef unsigned __int128 uint128;

enum { COUNT_WORD, SUM_WORD, SQUARES_LOW_WORD, SQUARES_HIGH_WORD, STDDEV_WORDS };
enum { WORD = sizeof(uint64_t), LEAST_BUCKETS = 3 };

static size_t parameter_words(const dtrace_recdesc_t *record)
{
	return record->dtrd_action == DTRACEAGG_LQUANTIZE ||
	       record->dtrd_action == DTRACEAGG_LLQUANTIZE;
}

bool statistic_is_sound(const dtrace_recdesc_t *record)
{
	const size_t words = record->dtrd_size % WORD ? 0 : record->dtrd_size / WORD;

	switch (record->dtrd_action) {
	case DTRACEAGG_COUNT:
	case DTRACEAGG_SUM:
	case DTRACEAGG_MIN:
	case DTRACEAGG_MAX:
		return words == 1;
	case DTRACEAGG_AVG:
		return words == SUM_WORD + 1;
	case DTRACEAGG_STDDEV:
		return words == STDDEV_WORDS;
	case DTRACEAGG_QUANTIZE:
		return words == DTRACE_QUANTIZE_NBUCKETS;
	case DTRACEAGG_LQUANTIZE:
	case DTRACEAGG_LLQUANTIZE:
		return words >= 1 + LEAST_BUCKETS;
	default:
		return false;
	}
}

bool statistic_is_distribution(struct value value)
{
	return value.record->dtrd_action == DTRACEAGG_QUANTIZE || parameter_words(value.record);
}

/* ---- Merging ---- */

static void store_word(char *bytes, size_t index, uint64_t word)
{
	memcpy(bytes + index * WORD, &word, WORD);
}

void statistic_merge(char *total, struct value addition)
{
	const struct value sum = { addition.record, total, addition.size, 0 };
	const dtrace_actkind_t action = addition.record->dtrd_action;
	const size_t first = parameter_words(addition.record);

	if (action == DTRACEAGG_MIN || action == DTRACEAGG_MAX) {
		if ((value_signed(addition) < value_signed(sum)) == (action == DTRACEAGG_MIN))
			memcpy(total, addition.bytes, WORD);
		return;
	}
	for (size_t i = first; i < addition.size / WORD; i++)
		store_word(total, i, value_word(sum, i) + value_word(addition, i));
	if (action == DTRACEAGG_STDDEV &&
	    value_word(sum, SQUARES_LOW_WORD) < value_word(addition, SQUARES_LOW_WORD))
		store_word(total, SQUARES_HIGH_WORD, value_word(sum, SQUARES_HIGH_WORD) + 1);
}

void statistic_clear(char *bytes, const dtrace_recdesc_t *record)
{
	const size_t kept = parameter_words(record) * WORD;

	memset(bytes + kept, 0, record->dtrd_size - kept);
}

/* ---- Single numbers ---- */

int64_t statistic_normalize(int64_t number, uint64_t normal)
{
	if (normal == 0 || normal == 1)
		return number;
	return (int64_t)normal == -1 ? (int64_t)(0 - (uint64_t)number) : number / (int64_t)normal;
}

static int64_t mean(struct value value)
{
	const uint64_t count = value_word(value, COUNT_WORD);

	return count ? statistic_normalize((int64_t)value_word(value, SUM_WORD), count) : 0;
}

static uint64_t square_root(uint128 square)
{
	uint64_t root = 0;

	for (uint64_t bit = UINT64_C(1) << 63; bit; bit >>= 1) {
		if ((uint128)(root | bit) * (root | bit) <= square)
			root |= bit;
	}
	return root;
}

static uint64_t standard_deviation(struct value value)
{
	const uint64_t count = value_word(value, COUNT_WORD);
	const uint128 squares = (uint128)value_word(value, SQUARES_HIGH_WORD) << 64 |
				value_word(value, SQUARES_LOW_WORD);
	const int64_t average = mean(value);
	const uint128 magnitude = average < 0 ? 0 - (uint64_t)average : (uint64_t)average;

	if (count == 0 || squares / count < magnitude * magnitude)
		return 0;
	return square_root(squares / count - magnitude * magnitude);
}

int64_t statistic_number(struct value value, uint64_t normal)
{
	if (value.record->dtrd_action == DTRACEAGG_AVG)
		return statistic_normalize(mean(value), normal);
	if (value.record->dtrd_action == DTRACEAGG_STDDEV)
		return statistic_normalize((int64_t)standard_deviation(value), normal);
	return statistic_normalize(value_signed(value), normal);
}

/* ---- Distributions ---- */

size_t bucket_total(struct value value)
{
	return value.size / WORD - parameter_words(value.record);
}

int64_t bucket_count(struct value value, size_t index)
{
	return (int64_t)value_word(value, parameter_words(value.record) + index);
}

/* Each order of magnitude is cut into steps of equal width, and no narrower than 1. */
static void advance_logarithmic(uint64_t parameters, struct bucket *bucket)
{
	const uint64_t factor = DTRACE_LLQUANTIZE_FACTOR(parameters);
	const uint64_t steps = max_u64(DTRACE_LLQUANTIZE_NSTEP(parameters), 1);
	uint64_t bound = (uint64_t)bucket->bound;

	if (bucket->number == 1) {
		bound = 1;
		for (unsigned int order = 0; order < DTRACE_LLQUANTIZE_LOW(parameters); order++)
			bound *= factor;
		bucket->order_end = bound * factor;
	} else if (bucket->number > 2) {
		bound += max_u64(bucket->order_end / steps, 1);
		if (bound >= bucket->order_end)
			bucket->order_end *= factor;
	}
	bucket->bound = (int64_t)bound;
}

bool bucket_next(struct value value, struct bucket *bucket)
{
	const uint64_t parameters = value_word(value, 0);
	const size_t index = bucket->number;

	if (index == bucket_total(value))
		return false;
	bucket->number++;
	bucket->count = bucket_count(value, index);
	bucket->kind = BUCKET_WITHIN;
	if (value.record->dtrd_action == DTRACEAGG_QUANTIZE) {
		bucket->bound = DTRACE_QUANTIZE_BUCKETVAL(index);
		return true;
	}
	if (index == 0 || bucket->number == bucket_total(value))
		bucket->kind = index == 0 ? BUCKET_BELOW : BUCKET_ABOVE;
	if (value.record->dtrd_action == DTRACEAGG_LLQUANTIZE)
		advance_logarithmic(parameters, bucket);
	else
		bucket->bound =
			DTRACE_LQUANTIZE_BASE(parameters) +
			(int64_t)(index ? index - 1 : 0) * DTRACE_LQUANTIZE_STEP(parameters);
	return true;
}

/* The outer buckets count as lying just beyond their bounds. */
static long double bucket_weight(struct value value, const struct bucket *bucket)
{
	if (bucket->kind == BUCKET_BELOW)
		return (long double)bucket->bound - 1;
	if (bucket->kind == BUCKET_ABOVE && value.record->dtrd_action == DTRACEAGG_LQUANTIZE)
		return (long double)bucket->bound + 1;
	return (long double)bucket->bound;
}

long double statistic_weight(struct value value)
{
	long double weight = 0;

	if (!statistic_is_distribution(value))
		return (long double)statistic_number(value, 1);
	for (struct bucket bucket = { 0 }; bucket_next(value, &bucket);)
		weight += bucket_weight(value, &bucket) * (long double)bucket.count;
	return weight;
}

int64_t statistic_weightless_count(struct value value)
{
	struct bucket bucket = { 0 };

	while (statistic_is_distribution(value) && bucket_next(value, &bucket)) {
		if (bucket_weight(value, &bucket) == 0)
			return bucket.count;
	}
	return 0;
}
