/*
 * The syscall provider: entry and return for each system call. A number that the table of names
 * lacks is called syscall_N, and its probes are made on demand.
 */
#include "driver/providers/syscall.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/prefix.h"
#include "driver/provider.h"

#define NUMBER_PREFIX "syscall_"
#define NUMBERED_NAME_SIZE sizeof(NUMBER_PREFIX "4294967295")

static const char *const names[] = {
#include "driver/providers/syscall_names.inc"
};

static const char *const sides[] = { "entry", "return" };

static const char *name_of(uint32_t number)
{
	return number < COUNT_OF(names) ? names[number] : NULL;
}

static const char *numbered_name(char name[NUMBERED_NAME_SIZE], uint32_t number)
{
	snprintf(name, NUMBERED_NAME_SIZE, NUMBER_PREFIX "%" PRIu32, number);
	return name;
}

bool syscall_name_is_number(const char *name, uint32_t *number)
{
	char spelling[NUMBERED_NAME_SIZE];

	if (!has_prefix(name, NUMBER_PREFIX))
		return false;
	*number = (uint32_t)strtoull(name + strlen(NUMBER_PREFIX), NULL, 10);
	return *number != SYSCALL_NONE && strcmp(name, numbered_name(spelling, *number)) == 0;
}

bool syscall_probe_is_unnamed(const struct probe *probe)
{
	return probe->provider == &syscall_provider && !name_of(SYSCALL_PROBE_NUMBER(probe->data));
}

static struct probe *ensure(struct probe_table *table, uint32_t number, bool is_return)
{
	char name[NUMBERED_NAME_SIZE];
	const struct probe model = {
		.provider = &syscall_provider,
		.fields = { syscall_provider.name, "",
			    name_of(number) ? name_of(number) : numbered_name(name, number),
			    sides[is_return] },
		.data = SYSCALL_PROBE_DATA(number, is_return),
		.engines = EVERY_ENGINE,
		.needs_process = true,
	};

	return probe_ensure(table, &model);
}

static int populate(struct probe_table *table, struct error *error)
{
	for (uint32_t number = 0; number < COUNT_OF(names); number++)
		if (names[number] && !(ensure(table, number, false) && ensure(table, number, true)))
			return error_no_memory(error);
	return 0;
}

/* A call keeps answering to syscall_N once it has a name, so a newer table breaks no script. */
static bool provide_side(struct probe_table *table, const char *function, bool is_return)
{
	char name[NUMBERED_NAME_SIZE];
	uint32_t number;

	if (syscall_name_is_number(function, &number)) {
		struct probe *probe = ensure(table, number, is_return);

		return probe && probe_select(table, probe);
	}
	if (function[0] != '\0' && !probe_is_glob(function))
		return true;
	for (number = 0; number < SYSCALL_LIMIT; number++)
		if (!name_of(number) && probe_glob(function, numbered_name(name, number)) &&
		    !ensure(table, number, is_return))
			return false;
	return true;
}

static int provide(struct driver *driver, struct probe_table *table,
		   const struct dof_probe_pattern *pattern, struct error *error)
{
	(void)driver;
	if (!probe_glob(pattern->provider, syscall_provider.name) ||
	    !probe_glob(pattern->module, ""))
		return 0;
	for (size_t side = 0; side < COUNT_OF(sides); side++)
		if (probe_glob(pattern->name, sides[side]) &&
		    !provide_side(table, pattern->function, side != 0))
			return error_no_memory(error);
	return 0;
}

/* The two entries of a number. NULL if the table is full. */
static uint32_t *entries_for(struct syscall_table *calls, uint32_t number)
{
	uint32_t i = 0;

	if (number < SYSCALL_LIMIT)
		return calls->low[number];
	while (i < calls->high_count && calls->high[i].number != number)
		i++;
	if (i == HIGH_SYSCALLS_MAX)
		return NULL;
	calls->high_count += i == calls->high_count;
	calls->high[i].number = number;
	return calls->high[i].entries;
}

int syscall_table_add(struct syscall_table *calls, const struct probe *probe, struct error *error)
{
	uint32_t *entries = entries_for(calls, SYSCALL_PROBE_NUMBER(probe->data));

	if (!entries)
		return error_set(error, E2BIG,
				 "at most %d system calls with numbers from %d up can be traced",
				 HIGH_SYSCALLS_MAX, SYSCALL_LIMIT);
	entries[SYSCALL_PROBE_IS_RETURN(probe->data)] = probe->entry;
	calls->probe_count++;
	return 0;
}

const struct provider syscall_provider = {
	.name = "syscall",
	.attributes = {
		PROVIDER_ATTRIBUTE(EVOLVING, COMMON),
		PROVIDER_ATTRIBUTE(PRIVATE, UNKNOWN),
		PROVIDER_ATTRIBUTE(PRIVATE, ISA),
		PROVIDER_ATTRIBUTE(EVOLVING, COMMON),
		PROVIDER_ATTRIBUTE(PRIVATE, ISA),
	},
	.privileges = DTRACE_PRIV_USER,
	.populate = populate,
	.provide = provide,
};
