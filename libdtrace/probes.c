/* Lists the driver's probes. */
#include <errno.h>
#include <string.h>

#include "libdtrace/handle.h"

/* Asks for the first probe from probe->dtpd_id on. Returns 1 if there is one, and 0 if not. */
static int next_probe(dtrace_hdl_t *dtp, int request, dtrace_probedesc_t *probe)
{
	static const struct error_alias aliases[] = { { EINVAL, EDT_BADPGLOB },
						      { ENODATA, EDT_NOPROBE },
						      { 0 } };

	if (handle_ioctl(dtp, request, probe) < 0)
		return errno == ESRCH || (errno == EBADF && only_compiles(dtp))
			       ? 0
			       : handle_fail_driver_as(dtp, aliases);
	probe->dtpd_provider[DTRACE_PROVNAMELEN - 1] = '\0';
	probe->dtpd_mod[DTRACE_MODNAMELEN - 1] = '\0';
	probe->dtpd_func[DTRACE_FUNCNAMELEN - 1] = '\0';
	probe->dtpd_name[DTRACE_NAMELEN - 1] = '\0';
	return 1;
}

int dtrace_id2desc(dtrace_hdl_t *dtp, dtrace_id_t id, dtrace_probedesc_t *probe)
{
	*probe = (dtrace_probedesc_t){ .dtpd_id = id };

	const int found = next_probe(dtp, DTRACEIOC_PROBES, probe);

	if (found < 0)
		return -1;
	return found && probe->dtpd_id == id ? 0 : handle_fail_code(dtp, EDT_BADID);
}

int dtrace_probe_iter(dtrace_hdl_t *dtp, const dtrace_probedesc_t *pattern, dtrace_probe_f *func,
		      void *arg)
{
	const int request = pattern ? DTRACEIOC_PROBEMATCH : DTRACEIOC_PROBES;
	dtrace_probedesc_t probe = { 0 };

	if (!func)
		return handle_fail_code(dtp, EINVAL);
	if (pattern && pattern->dtpd_id != DTRACE_IDNONE)
		return dtrace_id2desc(dtp, pattern->dtpd_id, &probe) < 0 ? -1
									 : func(dtp, &probe, arg);
	if (pattern && dtp->target == 0 && strstr(pattern->dtpd_provider, DOF_TARGET_SYMBOL))
		return program_fail_without_target(dtp);
	for (dtrace_id_t from = DTRACE_IDNONE;; from = probe.dtpd_id + 1) {
		if (pattern)
			probe = *pattern;
		probe.dtpd_id = from;

		int result = next_probe(dtp, request, &probe);

		if (result == 0 && from == DTRACE_IDNONE)
			return handle_fail_code(dtp, EDT_NOPROBE);
		if (result <= 0)
			return result;
		result = func(dtp, &probe, arg);
		if (result != 0)
			return result;
	}
}

char *dtrace_desc2str(const dtrace_probedesc_t *probe, char *text, size_t size)
{
	if (probe->dtpd_id != DTRACE_IDNONE)
		snprintf(text, size, "%u", probe->dtpd_id);
	else
		snprintf(text, size, "%s:%s:%s:%s", probe->dtpd_provider, probe->dtpd_mod,
			 probe->dtpd_func, probe->dtpd_name);
	return text;
}

int dtrace_provider_modules(dtrace_hdl_t *dtp, const char **names, int count)
{
	(void)dtp;
	(void)names;
	(void)count;
	return 0;
}
