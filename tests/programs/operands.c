/* Passes -3 to a static probe, in each way that a compiler may choose. */
#include "tests/programs/note.h"
#include "tests/programs/target.h"

struct {
	long before[5];
	int total;
} ledger = { .total = -3 };
int prices[] = { 1, 2, -3 };
_Thread_local int own_total = -3;

/* In Intel's syntax gcc 16 puts a symbol in quotes, which would end the note's string. */
#if defined(INTEL_SYNTAX) && __GNUC__ >= 16
#define FIRE_SYMBOL(name, value) __asm__ volatile(SITE(name, "0", "-4@%0")::"r"(value))
#else
#define FIRE_SYMBOL FIRE_INT
#endif

PROBED void sell(const int *pointer, const int *array, long index, int value)
{
	volatile int local = value;

	FIRE_INT("sale", -3);
	FIRE_INT("sale", value);
	FIRE_INT("sale", *pointer);
	FIRE_INT("sale", array[index]);
	FIRE_INT("sale", prices[index]);
	FIRE_SYMBOL("sale", ledger.total);
	FIRE_SYMBOL("sale", own_total);
	FIRE_INT("sale", local);
}

PROBED void sell_again(void)
{
	FIRE_INT("sale", -3);
}

int main(void)
{
	sell(&prices[2], prices, 2, -3);
	sell_again();
	return 0;
}
