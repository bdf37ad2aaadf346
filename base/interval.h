/* Intervals as scripts and options spell them, such as 10ms and 97hz. */
#ifndef BASE_INTERVAL_H
#define BASE_INTERVAL_H

#include <stdint.h>

#define SECOND INT64_C(1000000000)

/*
 * The nanoseconds in so many of a unit; for "hz" or "", those between two events. -1 if there is no
 * such unit, or the result is too large.
 */
int64_t interval_of(uint64_t number, const char *unit);

#endif
