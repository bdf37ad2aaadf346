/* The names and values of the tracer's own ids. */
#include "base/identity.h"

#include <string.h>
#include <unistd.h>

const char *const identity_macros[IDENTITY_PART_COUNT] = { "$pid", "$ppid", "$pgid", "$sid",
							   "$uid", "$euid", "$gid",  "$egid" };

struct identity identity_of_self(void)
{
	return (struct identity){ { (uint32_t)getpid(), (uint32_t)getppid(), (uint32_t)getpgrp(),
				    (uint32_t)getsid(0), getuid(), geteuid(), getgid(),
				    getegid() } };
}

int identity_part_named(const char *name)
{
	for (int part = 0; part < IDENTITY_PART_COUNT; part++) {
		if (strcmp(identity_macros[part] + 1, name) == 0)
			return part;
	}
	return -1;
}
