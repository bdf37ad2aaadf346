/* The ids of the tracer itself, which scripts know as $pid, $uid and so on. */
#ifndef BASE_IDENTITY_H
#define BASE_IDENTITY_H

#include <stdint.h>

enum identity_part {
	IDENTITY_PID,
	IDENTITY_PPID,
	IDENTITY_PGID,
	IDENTITY_SID,
	IDENTITY_UID,
	IDENTITY_EUID,
	IDENTITY_GID,
	IDENTITY_EGID,
	IDENTITY_PART_COUNT,
};

struct identity {
	uint32_t ids[IDENTITY_PART_COUNT];
};

/* Each with its '$'. */
extern const char *const identity_macros[IDENTITY_PART_COUNT];

struct identity identity_of_self(void);
/* The part that a name such as "pid" stands for, or -1. */
int identity_part_named(const char *name);

#endif
