/* Which bucket a value falls in, for the three quantizing functions, and how many there are. */
#ifndef DRIVER_RUNTIME_HISTOGRAM_H
#define DRIVER_RUNTIME_HISTOGRAM_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/dtrace.h>

#include "base/macros.h"

#ifdef __bpf__
/* BPF cannot count zeros. This has no branch, which the verifier would have to follow. */
static inline uint64_t bit_length(uint64_t value)
{
	uint64_t bits = 0;

	for (uint64_t width = 32; width > 0; width /= 2) {
		uint64_t negated = -(value >> width);

		__asm__("" : "+r"(negated));
		bits += (negated >> 63) * width;
		value >>= (negated >> 63) * width;
	}
	return bits + value;
}
#else
static inline uint64_t bit_length(uint64_t value)
{
	return value ? 64 - (uint64_t)__builtin_clzll(value) : 0;
}
#endif

static inline uint64_t quantize_bucket(int64_t value)
{
	const uint64_t zero = DTRACE_QUANTIZE_ZEROBUCKET;
	const uint64_t magnitude = value < 0 ? -(uint64_t)value : (uint64_t)value;
	const uint64_t bits = bit_length(magnitude);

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

/* Finds llquantize's bucket one order of magnitude at a time, as a loop in the kernel has to. */
struct llquantize_walk {
	uint64_t parameters;
	uint64_t value;
	uint64_t order;
	uint64_t start;
	uint64_t bucket;
	uint64_t past_all_values;
};

static inline void llquantize_begin(struct llquantize_walk *walk, uint64_t parameters,
				    int64_t value, bool past_all_values)
{
	*walk = (struct llquantize_walk){ parameters, (uint64_t)value, 0,
					  1,	      value > 0,       past_all_values };
}

/*
 * False once bucket is final. A magnitude that 64 bits cannot reach has its buckets all the same.
 */
static inline bool llquantize_step(struct llquantize_walk *walk)
{
	const uint64_t factor = DTRACE_LLQUANTIZE_FACTOR(walk->parameters);
	const uint64_t low = DTRACE_LLQUANTIZE_LOW(walk->parameters);
	const uint64_t start = walk->start;
	const bool overflows = ((start >> 32) * factor + ((uint32_t)start * factor >> 32)) >> 32;
	const uint64_t end = overflows ? UINT64_MAX : start * factor;
	const uint64_t count = min_u64(end, DTRACE_LLQUANTIZE_NSTEP(walk->parameters));

	if (walk->bucket == 0 || walk->order > DTRACE_LLQUANTIZE_HIGH(walk->parameters))
		return false;
	if (walk->value < end && !walk->past_all_values) {
		walk->bucket = walk->order < low
				       ? 0
				       : walk->bucket + (walk->value - start) / (end / count);
		return false;
	}
	if (walk->order++ >= low)
		walk->bucket += count - count / factor;
	walk->start = end;
	return true;
}

static inline uint64_t llquantize_bucket(uint64_t parameters, int64_t value, bool past_all_values)
{
	struct llquantize_walk walk;

	llquantize_begin(&walk, parameters, value, past_all_values);
	while (llquantize_step(&walk))
		continue;
	return walk.bucket;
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
