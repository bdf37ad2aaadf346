/*
 * Addresses that stand for CPU time whose place is not known. They lie in the last page of the
 * address space, where Linux maps nothing. Recordings hold them, so they must not change.
 */
#ifndef DRIVER_MARKERS_H
#define DRIVER_MARKERS_H

#include <stddef.h>
#include <stdint.h>

#define MARKER_KERNEL UINT64_C(0xffffffffffffff00)
/* Time in user mode that no sample was taken of, because the thread ended first. */
#define MARKER_UNSAMPLED UINT64_C(0xffffffffffffff10)
/* Time in the code of pid and static probes. */
#define MARKER_PROBES UINT64_C(0xffffffffffffff20)

/* NULL for any other address. */
static inline const char *marker_name(uint64_t address)
{
	switch (address) {
	case MARKER_KERNEL:
		return "[kernel]";
	case MARKER_UNSAMPLED:
		return "[unsampled]";
	case MARKER_PROBES:
		return "[dtrace]";
	default:
		return NULL;
	}
}

#endif
