/* The data of a syscall probe, and the table in which an engine finds it by number. Freestanding.
 */
#ifndef DRIVER_PROVIDERS_SYSCALL_H
#define DRIVER_PROVIDERS_SYSCALL_H

#include <stdbool.h>
#include <stdint.h>

#define SYSCALL_PROBE_DATA(number, is_return) ((uint64_t)(number) << 1 | (is_return))
#define SYSCALL_PROBE_NUMBER(data) ((uint32_t)((data) >> 1))
#define SYSCALL_PROBE_IS_RETURN(data) (((data)&1) != 0)

/*
 * A glob takes every number below the limit, whether or not Linux has a call there yet. A higher
 * number has probes only if a description spells it out.
 */
#define SYSCALL_LIMIT 1024
#define HIGH_SYSCALLS_MAX 32
/* The kernel reads a number as 32 bits, and takes this one for no call at all. */
#define SYSCALL_NONE UINT32_MAX

#define HIGH_SYSCALL_SHORTFALL                                                                     \
	"system call %u fired no probe: a glob takes only the numbers below 1024, so add "         \
	"syscall::syscall_%u: to the description"

/* The entry of each probe that is enabled, or 0. Zeros are empty. */
struct syscall_table {
	uint32_t low[SYSCALL_LIMIT][2]; /* by number, and then by whether it is the return */
	struct high_syscall {
		uint32_t number;
		uint32_t entries[2];
	} high[HIGH_SYSCALLS_MAX];
	uint32_t high_count;
	uint32_t probe_count;
};

static inline uint32_t syscall_table_entry(const struct syscall_table *calls, uint32_t number,
					   bool is_return)
{
	if (number < SYSCALL_LIMIT)
		return calls->low[number][is_return];
	for (uint32_t i = 0; i < HIGH_SYSCALLS_MAX; i++)
		if (calls->high[i].number == number)
			return calls->high[i].entries[is_return];
	return 0;
}

/* Whether a glob has asked for calls without a name, and the table has no probe for this one. */
static inline bool syscall_table_misses(const struct syscall_table *calls, uint32_t number)
{
	return number >= SYSCALL_LIMIT && number != SYSCALL_NONE &&
	       (calls->low[SYSCALL_LIMIT - 1][false] || calls->low[SYSCALL_LIMIT - 1][true]) &&
	       !syscall_table_entry(calls, number, false) &&
	       !syscall_table_entry(calls, number, true);
}

struct error;
struct probe;

int syscall_table_add(struct syscall_table *calls, const struct probe *probe, struct error *error);
/* Whether it is a syscall probe for a number that has no name. */
bool syscall_probe_is_unnamed(const struct probe *probe);
/* Whether a function's name is syscall_N. */
bool syscall_name_is_number(const char *name, uint32_t *number);

#endif
