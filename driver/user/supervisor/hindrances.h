/* What keeps the user engine from serving a process. */
#ifndef DRIVER_USER_SUPERVISOR_HINDRANCES_H
#define DRIVER_USER_SUPERVISOR_HINDRANCES_H

#include "driver/user/supervisor/supervisor.h"

/* Why the process of a parked task may not be patched; or NULL. */
const char *find_obstacle(const struct supervisor *supervisor, const struct task *any);
/* Whether ptrace is refused, or one of these bits of enum hindrance holds for the target. */
bool is_hindered(struct supervisor *supervisor, uint64_t kinds);

#endif
