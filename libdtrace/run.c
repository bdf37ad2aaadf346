/* Starts and stops tracing, and decides when to sleep and when to work. */
#include "libdtrace/run.h"

#include <errno.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "driver/driver.h"
#include "libdtrace/handle.h"

/* How soon to come back for records that were held for the sake of their order. */
#define HELD_RECORD_DELAY (SECOND / 1000)

static const int job_rates[JOB_COUNT] = {
	[JOB_STATUS] = DTRACEOPT_STATUSRATE,
	[JOB_RECORDS] = DTRACEOPT_SWITCHRATE,
	[JOB_AGGREGATIONS] = DTRACEOPT_AGGRATE,
};

/* ---- Time ---- */

/* A DTrace kernel behind a vector knows none of our requests, and runs on the host's clock. */
static uint64_t clock_now(dtrace_hdl_t *dtp)
{
	uint64_t now;

	return handle_ioctl(dtp, DRIVERIOC_CLOCK, &now) >= 0 ? now : read_clock(CLOCK_MONOTONIC);
}

static uint64_t job_due(const dtrace_hdl_t *dtp, enum run_job job)
{
	/* An interval of at least 1 keeps a virtual clock moving. */
	return dtp->run.last_done[job] +
	       max_u64((uint64_t)option_or(dtp, job_rates[job], SECOND), 1);
}

bool run_is_paced(const dtrace_hdl_t *dtp, enum run_job job)
{
	return option_is_chosen(dtp, job_rates[job]) && !dtp->run.must_repeat;
}

/* On a real clock the two jobs drift, and a record can come between their turns. */
bool run_aggregations_may_lag(const dtrace_hdl_t *dtp)
{
	return run_is_paced(dtp, JOB_AGGREGATIONS) &&
	       (dtp->run.is_simulated || !run_is_paced(dtp, JOB_RECORDS) ||
		dtp->options[DTRACEOPT_AGGRATE] >= dtp->options[DTRACEOPT_SWITCHRATE]);
}

bool run_take_turn(dtrace_hdl_t *dtp, enum run_job job)
{
	const uint64_t now = clock_now(dtp);

	if (!dtp->run.is_stopped && now < job_due(dtp, job))
		return false;
	dtp->run.last_done[job] = now;
	return true;
}

/* Under the ring and fill policies, the records stay with the driver until the end. */
static bool records_flow(const dtrace_hdl_t *dtp)
{
	return option_or(dtp, DTRACEOPT_BUFPOLICY, DTRACEOPT_BUFPOLICY_SWITCH) ==
	       DTRACEOPT_BUFPOLICY_SWITCH;
}

static struct driver_wait plan_wait(dtrace_hdl_t *dtp)
{
	struct driver_wait wait = {
		.deadline = min_u64(job_due(dtp, JOB_STATUS), job_due(dtp, JOB_AGGREGATIONS)),
		.wanted = DRIVER_WAKE_EVENT,
	};

	if (!run_is_paced(dtp, JOB_STATUS))
		wait.wanted |= DRIVER_WAKE_STATUS;
	if (!run_is_paced(dtp, JOB_AGGREGATIONS))
		wait.wanted |= DRIVER_WAKE_AGGREGATIONS;
	if (!records_flow(dtp))
		return wait;
	wait.deadline = min_u64(wait.deadline, job_due(dtp, JOB_RECORDS));
	if (run_is_paced(dtp, JOB_RECORDS))
		return wait;
	wait.wanted |= DRIVER_WAKE_DATA;
	if (dtp->consumer.holds_records)
		wait.deadline = min_u64(wait.deadline, clock_now(dtp) + HELD_RECORD_DELAY);
	return wait;
}

static void wait_for_work(dtrace_hdl_t *dtp)
{
	struct driver_wait wait = plan_wait(dtp);
	const struct timespec until = { (time_t)(wait.deadline / SECOND),
					(long)(wait.deadline % SECOND) };

	if (handle_ioctl(dtp, DRIVERIOC_WAIT, &wait) >= 0 || errno == EINTR) {
		dtp->run.aggregations_are_due = wait.reasons & DRIVER_WAKE_AGGREGATIONS;
		return;
	}
	if (dtp->vector)
		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
	else
		run_abandon_driver(dtp);
}

void dtrace_sleep(dtrace_hdl_t *dtp)
{
	if (dtp->run.is_active && !dtp->run.is_stopped && !dtp->run.failure.code)
		wait_for_work(dtp);
	processes_deliver_events(dtp);
}

/* ---- The life cycle ---- */

void run_abandon(dtrace_hdl_t *dtp, int error, const char *message)
{
	if (!dtp->run.failure.code)
		error_set(&dtp->run.failure, error, "%s", message);
}

void run_abandon_driver(dtrace_hdl_t *dtp)
{
	handle_fail_driver(dtp);
	run_abandon(dtp, dtp->error, dtrace_errmsg(dtp, dtp->error));
}

static int count_cpus(const dtrace_hdl_t *dtp)
{
	const long count =
		dtp->vector && dtp->vector->dtv_sysconf
			? dtp->vector->dtv_sysconf(dtp->vector_argument, _SC_NPROCESSORS_CONF)
			: sysconf(_SC_NPROCESSORS_CONF);

	return count > 0 ? (int)count : 1;
}

int dtrace_go(dtrace_hdl_t *dtp)
{
	static const struct error_alias aliases[] = { { EACCES, EDT_DESTRUCTIVE },
						      { E2BIG, EDT_ENDTOOBIG },
						      { ENOSPC, EDT_BUFTOOSMALL },
						      { 0 } };
	struct run *run = &dtp->run;
	struct driver_facts facts = { 0 };
	processorid_t begin_cpu;

	if (run->is_active)
		return handle_fail_code(dtp, EINVAL);
	if (dtp->handlers.error && program_enable_fault_clause(dtp) < 0)
		return -1;
	if (program_enable_options(dtp) < 0)
		return -1;
	if (handle_ioctl(dtp, DTRACEIOC_GO, &begin_cpu) < 0)
		return handle_fail_driver_as(dtp, aliases);
	run->is_active = true;
	/* A DTrace kernel does not know this request, and the zeros are right for it. */
	handle_ioctl(dtp, DRIVERIOC_FACTS, &facts);
	run->is_simulated = facts.is_simulated;
	run->must_repeat = facts.must_repeat;
	run->cpu_count = facts.cpu_count && !dtp->vector ? (int)facts.cpu_count : count_cpus(dtp);
	run->per_cpu_count = (int)max_u64((uint64_t)run->cpu_count, (uint64_t)count_cpus(dtp));
	run->end_cpu = DTRACE_CPUALL;

	const uint64_t now = clock_now(dtp);

	for (int job = 0; job < JOB_COUNT; job++)
		run->last_done[job] = now;
	return options_take_from_driver(dtp);
}

int dtrace_stop(dtrace_hdl_t *dtp)
{
	dtrace_status_t status;

	if (dtp->run.is_stopped)
		return 0;
	if (handle_ioctl(dtp, DTRACEIOC_STOP, &dtp->run.end_cpu) < 0)
		return handle_fail_driver(dtp);
	dtp->run.is_stopped = true;
	if (handle_ioctl(dtp, DTRACEIOC_STATUS, &status) < 0)
		return handle_fail_driver(dtp);
	return report_status(dtp, &status);
}

int dtrace_status(dtrace_hdl_t *dtp)
{
	dtrace_status_t status;

	if (dtp->run.failure.code)
		return handle_fail_error(dtp, &dtp->run.failure);
	if (!dtp->run.is_active)
		return DTRACE_STATUS_NONE;
	if (dtp->run.is_stopped)
		return DTRACE_STATUS_STOPPED;

	if (dtp->run.loss.code)
		return dtrace_stop(dtp) < 0 ? -1 : DTRACE_STATUS_EXITED;

	const bool is_due = run_take_turn(dtp, JOB_STATUS);

	if (!is_due && run_is_paced(dtp, JOB_STATUS))
		return DTRACE_STATUS_NONE;
	if (handle_ioctl(dtp, DTRACEIOC_STATUS, &status) < 0)
		return handle_fail_driver(dtp);
	if (status.dtst_killed)
		return handle_fail_code(dtp, EDT_BRICKED);
	if (status.dtst_exiting)
		return dtrace_stop(dtp) < 0 ? -1 : DTRACE_STATUS_EXITED;
	if (status.dtst_filled && dtp->options[DTRACEOPT_BUFPOLICY] == DTRACEOPT_BUFPOLICY_FILL)
		return dtrace_stop(dtp) < 0 ? -1 : DTRACE_STATUS_FILLED;

	/* However often we look, drops are reported at the status rate. */
	return is_due && report_status(dtp, &status) < 0 ? -1 : DTRACE_STATUS_OKAY;
}

dtrace_workstatus_t dtrace_work(dtrace_hdl_t *dtp, FILE *fp, dtrace_consume_probe_f *pfunc,
				dtrace_consume_rec_f *rfunc, void *arg)
{
	if (dtrace_status(dtp) < 0)
		return DTRACE_WORKSTATUS_ERROR;

	const bool is_last = dtp->run.is_stopped;

	if ((run_take_turn(dtp, JOB_AGGREGATIONS) || dtp->run.aggregations_are_due) &&
	    aggregate_store_refresh(dtp) < 0)
		return DTRACE_WORKSTATUS_ERROR;
	if ((is_last || records_flow(dtp)) && dtrace_consume(dtp, fp, pfunc, rfunc, arg) < 0)
		return DTRACE_WORKSTATUS_ERROR;
	if (!is_last)
		return DTRACE_WORKSTATUS_OKAY;

	/* The caller will not sleep again, and the driver may have had a last word. */
	account_close(dtp);
	output_begin(dtp, fp, NULL);
	if (output_end(dtp, dtp->settings.renderer->end_pass) < 0 || dtrace_status(dtp) < 0 ||
	    (dtp->run.loss.code && handle_fail_error(dtp, &dtp->run.loss) < 0))
		return DTRACE_WORKSTATUS_ERROR;
	return DTRACE_WORKSTATUS_DONE;
}
