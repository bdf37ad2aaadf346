/* Simulating, recording, and finding the clauses that a simulation never ran. */
#include <errno.h>
#include <string.h>

#include "driver/driver.h"
#include "libdtrace/handle.h"

static int send_path(dtrace_hdl_t *dtp, int request, const char *path)
{
	if (!path)
		return handle_fail_code(dtp, EINVAL);
	return handle_ioctl(dtp, request, (void *)path) < 0 ? handle_fail_driver(dtp) : 0;
}

int dtrace_simulate(dtrace_hdl_t *dtp, const char *path)
{
	struct driver_facts facts;

	if (path && path[0] == '\0')
		return handle_fail_code(dtp, ENOENT);
	if (send_path(dtp, DRIVERIOC_SIMULATE, path ? path : "") < 0)
		return -1;
	if (handle_ioctl(dtp, DRIVERIOC_FACTS, &facts) < 0)
		return handle_fail_driver(dtp);
	dtp->target = facts.target;
	return 0;
}

int dtrace_record(dtrace_hdl_t *dtp, const char *path)
{
	return send_path(dtp, DRIVERIOC_RECORD, path);
}

int dtrace_replay_has_gaps(dtrace_hdl_t *dtp)
{
	struct driver_facts facts = { 0 };

	return handle_ioctl(dtp, DRIVERIOC_FACTS, &facts) >= 0 && facts.has_gaps;
}

/* The clause that reports faults has no source. */
static bool is_our_own(const dtrace_hdl_t *dtp, const struct dof_enabling *clause)
{
	return dtp->programs.error_statement && clause->line == 0 &&
	       strcmp(clause->probe.name, "ERROR") == 0;
}

int dtrace_idle_iter(dtrace_hdl_t *dtp, dtrace_idle_f *func, void *arg)
{
	struct driver_idle idle = { 0 };
	dtrace_probedesc_t description;
	int result = 0;

	if (!func)
		return handle_fail_code(dtp, EINVAL);
	while (result == 0) {
		if (handle_ioctl(dtp, DRIVERIOC_IDLE, &idle) < 0)
			return errno == ESRCH ? 0 : handle_fail_driver(dtp);
		describe_pattern(&description, &idle.clause->probe);
		if (!is_our_own(dtp, idle.clause))
			result = func(&description, idle.clause->line, arg);
	}
	return result;
}
