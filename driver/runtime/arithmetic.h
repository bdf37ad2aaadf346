/* Arithmetic that must come out the same in the runtime and in the kernel. Freestanding. */
#ifndef DRIVER_RUNTIME_ARITHMETIC_H
#define DRIVER_RUNTIME_ARITHMETIC_H

#include <stdint.h>

#define GOLDEN_RATIO UINT64_C(0x9e3779b97f4a7c15)

static inline uint64_t hash_step(uint64_t hash, uint64_t word)
{
	return ((hash >> 32 | hash << 32) ^ word) * GOLDEN_RATIO;
}

/* Gives 32 bits. */
static inline uint64_t hash_finish(uint64_t hash)
{
	return ((hash ^ hash >> 32) * GOLDEN_RATIO) >> 32;
}

/* SplitMix64: the nth number of one of a seed's streams. */
static inline uint64_t random_number(uint64_t seed, uint64_t stream, uint64_t nth)
{
	uint64_t bits = seed + (stream << 32) + nth * GOLDEN_RATIO;

	bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
	bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
	return (bits ^ bits >> 31) & INT32_MAX;
}

/* dev_t as Linux's stat(2) gives it. */
static inline uint64_t device_major(uint64_t device)
{
	return (device >> 8 & 0xfff) | (device >> 32 & 0xfffff000);
}

static inline uint64_t device_minor(uint64_t device)
{
	return (device & 0xff) | (device >> 12 & 0xffffff00);
}

#endif
