/* A run from dtrace_go() to dtrace_stop(), and the rates at which its periodic jobs are done. */
#ifndef LIBDTRACE_RUN_H
#define LIBDTRACE_RUN_H

#include <dtrace.h>
#include <stdbool.h>

#include "base/error.h"
#include "base/interval.h"

enum run_job { JOB_STATUS, JOB_RECORDS, JOB_AGGREGATIONS, JOB_COUNT };

struct run {
	bool is_active;
	bool is_stopped;
	bool is_simulated;
	bool must_repeat;	   /* it is recorded or replayed, so rates are ignored */
	bool aggregations_are_due; /* ahead of their rate, or the buffer would fill */
	int cpu_count;
	int per_cpu_count; /* callers take it for the host's, which the simulator may have fewer
			      than */
	int end_cpu;	   /* where END fired */
	uint64_t last_done[JOB_COUNT]; /* on the driver's clock */
	dtrace_status_t reported;      /* the totals that the drop handler has been told of */
	uint64_t cpu_drops[DTRACEDROP_AGGREGATION + 1]; /* the same, for the kinds counted by CPU */
	struct error failure; /* why the run cannot go on, once code is not 0 */
	struct error loss;    /* fails dtrace_work() once tracing has been wound up in good order */
};

/* Whether a job's interval has passed. If so, the next one starts now. */
bool run_take_turn(dtrace_hdl_t *dtp, enum run_job job);
/* Whether the user set the job's rate. Other jobs are done as soon as there is a reason to. */
bool run_is_paced(const dtrace_hdl_t *dtp, enum run_job job);
/* Whether the rates let an action see aggregations that are older than its record. */
bool run_aggregations_may_lag(const dtrace_hdl_t *dtp);
/* Makes dtrace_status() and dtrace_work() fail from now on. */
void run_abandon(dtrace_hdl_t *dtp, int error, const char *message);
/* The same, straight after a failed request. */
void run_abandon_driver(dtrace_hdl_t *dtp);

#endif
