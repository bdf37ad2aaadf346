/* Passes awkward numbers to a function and a static probe, from every depth of a page of stack. */
#include <alloca.h>
#include <stdint.h>

#include "tests/programs/note.h"
#include "tests/programs/target.h"

enum { CALLS = 600, STACK_STEP = 16 };

struct wide {
	uint64_t low, high;
};

static uint64_t next_number(void)
{
	static const uint64_t awkward[] = { 0,		1,	   2,	      -1ULL,
					    -2ULL,	63,	   64,	      99,
					    100,	-10ULL,	   INT32_MAX, -1ULL << 31,
					    UINT32_MAX, INT64_MAX, 1ULL << 63 };
	static uint64_t state;

	state = state * 6364136223846793005U + 1442695040888963407U;
	return state >> 62 ? awkward[(state >> 33) % (sizeof(awkward) / sizeof(*awkward))]
			   : state >> (state >> 33) % 64;
}

PROBED static struct wide mix(uint64_t a, uint64_t b, uint64_t c, uint64_t d, uint64_t e,
			      uint64_t f, uint64_t g, uint64_t h)
{
	return (struct wide){ a ^ c ^ e ^ g, b + d + f + h };
}

/* Its operands are in registers that compiled code uses itself, on the stack and elsewhere. */
PROBED static void offer(const uint64_t *numbers)
{
	static const uint64_t far = 77;
	register uint64_t high __asm__("r12") = numbers[4];

	__asm__ volatile(
		SITE("fed", "0", "-4@%%ebx 8@%%r12 -1@%%ah 2@%%dx -2@8(%%rsi,%%rcx,4) 8@$-3 8@%4")::
			"b"(numbers[0]),
		"a"(numbers[1]), "d"(numbers[2]), "c"(numbers[3] % 4), "m"(far), "S"(numbers),
		"r"(high)
		: "memory");
}

PROBED static uint64_t feed(size_t depth)
{
	uint64_t *n = alloca(depth + 8 * sizeof(*n));

	for (int i = 0; i < 8; i++)
		n[i] = next_number();
	offer(n);

	const struct wide mixed = mix(n[0], n[1], n[2], n[3], n[4], n[5], n[6], n[7]);

	return mixed.low + mixed.high;
}

int main(void)
{
	uint64_t sum = 0;

	for (size_t i = 0; i < CALLS; i++)
		sum = sum * 31 + feed(i * STACK_STEP);
	printf("%llx\n", (unsigned long long)sum);
	return 0;
}
