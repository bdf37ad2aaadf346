/* The units of an interval. */
#include "base/interval.h"

#include <strings.h>

#include "base/macros.h"

static const struct {
	const char *short_name;
	const char *long_name;
	uint64_t nanoseconds; /* 0 for a frequency */
} units[] = {
	{ "", "hz", 0 },
	{ "ns", "nsec", 1 },
	{ "us", "usec", SECOND / 1000000 },
	{ "ms", "msec", SECOND / 1000 },
	{ "s", "sec", SECOND },
	{ "m", "min", SECOND * 60 },
	{ "h", "hour", SECOND * 60 * 60 },
	{ "d", "day", SECOND * 60 * 60 * 24 },
};

int64_t interval_of(uint64_t number, const char *unit)
{
	for (size_t i = 0; i < COUNT_OF(units); i++) {
		const uint64_t each = units[i].nanoseconds;

		if (strcasecmp(unit, units[i].short_name) != 0 &&
		    strcasecmp(unit, units[i].long_name) != 0)
			continue;
		if (each == 0)
			return number ? (int64_t)(SECOND / number) : 0;
		return number <= INT64_MAX / each ? (int64_t)(number * each) : -1;
	}
	return -1;
}
