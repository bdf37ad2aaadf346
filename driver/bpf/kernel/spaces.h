/* What the routines for user addresses share. They read only the current task's address space. */
#ifndef DRIVER_BPF_KERNEL_SPACES_H
#define DRIVER_BPF_KERNEL_SPACES_H

#include "driver/bpf/kernel/kernel.h"
#include "driver/bpf/spaces_abi.h"

#define NO_REPORT UINT64_MAX

extern struct spaces_area spaces;

static inline struct user_walk *walk_of(struct workspace *work)
{
	return workspace_at(work, SETTING(user_walk));
}

static inline void *report_at(uint64_t position, uint64_t offset)
{
	return spaces.reports + masked(position, REPORTS_SIZE - WORD) +
	       at_most(offset, REPORT_SIZE_MAX - CHUNK_SIZE);
}

static inline void report_finish(uint64_t position, enum report_kind kind)
{
	struct report_header *report = report_at(position, 0);

	__asm__ volatile("" ::: "memory");
	WRITE(report->kind, kind);
}

/* ---- mappings.c ---- */

/* False if there is none at the address. */
uint64_t mapping_find(struct workspace *work, uint64_t address);

/* ---- layouts.c ---- */

/* Returns a position, or NO_REPORT. */
uint64_t report_begin(struct workspace *work, uint64_t size);
/* False if the task has no address space that may be read. */
uint64_t space_open(struct workspace *work);
/* Asks that the layout should agree with the mapping that was last found. */
uint64_t space_require(struct workspace *work);
/* Makes sure that the tracer has such a layout. False if the clause has been dropped. */
uint64_t space_settle(struct workspace *work);

#endif
