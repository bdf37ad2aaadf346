/*
 * Scripts take a -c command for dtrace's child, as in /progenyof($pid)/, but its real parent is the
 * supervisor. These answer as procfs.h does, with the tracer in the supervisor's place.
 * Freestanding: the agent includes this too.
 */
#ifndef DRIVER_USER_LINEAGE_H
#define DRIVER_USER_LINEAGE_H

#include "dif/structs.h"
#include "driver/runtime/procfs.h"

/* Both are 0 for a process that was grabbed. */
struct lineage {
	int32_t supervisor;
	int32_t tracer;
};

static inline uint64_t lineage_value(struct lineage lineage, int pid, int tid,
				     enum host_value which, uint64_t index)
{
	uint64_t value = procfs_value(pid, tid, which, index);

	if (which == HOST_PPID && value == (uint64_t)lineage.supervisor)
		return (uint64_t)lineage.tracer;
	/* Even an orphan descends from the command, or it would not be traced. */
	if (which == HOST_PROGENY_OF && !value && lineage.tracer)
		return procfs_value(lineage.tracer, lineage.tracer, which, index);
	return value;
}

static inline void lineage_describe(struct lineage lineage, int pid, int tid,
				    enum host_object which, uint64_t index, void *to, size_t size)
{
	struct dif_psinfo *info = to;

	procfs_describe(pid, tid, which, index, to, size);
	if (which == HOST_PSINFO && info->pr_ppid == lineage.supervisor)
		info->pr_ppid = lineage.tracer;
}

#endif
