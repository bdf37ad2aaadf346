/* A kernel does not say what an enabling has matched, so it is asked at the start and the end. */
#include "driver/dev/unmatched.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#define PUT_FIELD(field, text) snprintf(field, sizeof(field), "%s", text)

static bool matches_nothing(const struct device *device, dtrace_probedesc_t pattern)
{
	struct error error;

	return device_request(device, DTRACEIOC_PROBEMATCH, &pattern, &error) != 0 &&
	       error.code == ESRCH;
}

bool unmatched_note(description_vector *unmatched, const struct device *device,
		    const struct dof_program *program)
{
	VECTOR_EACH (enabling, &program->enablings) {
		dtrace_probedesc_t pattern = { .dtpd_id = DTRACE_IDNONE };

		/* FreeBSD takes a longer function than can be asked about here. */
		if (strlen(enabling->probe.function) >= sizeof(pattern.dtpd_func))
			continue;
		PUT_FIELD(pattern.dtpd_provider, enabling->probe.provider);
		PUT_FIELD(pattern.dtpd_mod, enabling->probe.module);
		PUT_FIELD(pattern.dtpd_func, enabling->probe.function);
		PUT_FIELD(pattern.dtpd_name, enabling->probe.name);
		if (matches_nothing(device, pattern) && !vector_push(unmatched, pattern))
			return false;
	}
	return true;
}

void unmatched_report(const description_vector *unmatched, const struct device *device,
		      struct driver *driver)
{
	VECTOR_EACH (pattern, unmatched) {
		struct driver_event event = { .kind = DRIVER_SHORTFALL };

		if (!matches_nothing(device, *pattern))
			continue;
		snprintf(event.message, sizeof(event.message),
			 "probe description %s:%s:%s:%s matched nothing when tracing started or "
			 "ended: check it against the probes that dtrace -l lists",
			 pattern->dtpd_provider, pattern->dtpd_mod, pattern->dtpd_func,
			 pattern->dtpd_name);
		driver_post(driver, &event);
	}
}
