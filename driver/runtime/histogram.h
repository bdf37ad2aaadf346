/* Which bucket a value falls in, for the three quantizing functions, and how many there are. */
#ifndef DRIVER_RUNTIME_HISTOGRAM_H
#define DRIVER_RUNTIME_HISTOGRAM_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/dtrace.h>

static inline uint64_t quantize_bucket(int64_t value)
{
	const uint64_t zero = DTRACE_QUANTIZE_ZEROBUCKET;
	const uint64_t magnitude = value < 0 ? -(uint64_t)value : (uint64_t)value;
	const uint64_t bits = magnitude ? 64 - (uint64_t)__builtin_clzll(magnitude) : 0;

	if (value >= 0)
		return zero + bits;
	return bits > zero ? 0 : zero - bits;
}

/* The first bucket and the last are for values out of range. */
static inline uint64_t lquantize_bucket(uint64_t parameters, int64_t value)
{
	const int64_t base = DTRACE_LQUANTIZE_BASE(parameters);
	const uint64_t step = DTRACE_LQUANTIZE_STEP(parameters);
	const uint64_t levels = DTRACE_LQUANTIZE_LEVELS(parameters);

	if (value < base || step == 0)
		return 0;

	const uint64_t level = ((uint64_t)value - (uint64_t)base) / step;

	return 1 + (level < levels ? level : levels);
}

/* Likewise. A magnitude that 64 bits cannot reach has its buckets all the same. */
static inline uint64_t llquantize_bucket(uint64_t parameters, int64_t value, bool past_all_values)
{
	const uint64_t factor = DTRACE_LLQUANTIZE_FACTOR(parameters);
	const uint64_t steps = DTRACE_LLQUANTIZE_NSTEP(parameters);
	const unsigned int low = DTRACE_LLQUANTIZE_LOW(parameters);
	uint64_t bucket = 1;
	uint64_t start = 1;

	if (value < 1)
		return 0;
	for (unsigned int order = 0; order <= DTRACE_LLQUANTIZE_HIGH(parameters); order++) {
		uint64_t end;

		if (__builtin_mul_overflow(start, factor, &end))
			end = UINT64_MAX;

		const uint64_t count = end < steps ? end : steps;

		if ((uint64_t)value < end && !past_all_values)
			return order < low ? 0 : bucket + ((uint64_t)value - start) / (end / count);
		if (order >= low)
			bucket += count - count / factor;
		start = end;
	}
	return bucket;
}

/* Whether a function's data begins with its parameters, which tallies leave out. */
static inline bool aggregation_has_parameters(unsigned int kind)
{
	return kind == DTRACEAGG_LQUANTIZE || kind == DTRACEAGG_LLQUANTIZE;
}

/* The words of a tally's value, given the size of the data that the consumer gets. */
static inline uint32_t aggregation_value_words(unsigned int kind, uint32_t size)
{
	return size / (uint32_t)sizeof(uint64_t) - aggregation_has_parameters(kind);
}

#endif
