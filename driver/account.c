/*
 * The core's part of a run's account: descriptions that never matched, probes that the engine could
 * not fire, and probes that stayed silent for want of a switch. Engines post the rest as they go.
 */
#include <errno.h>
#include <string.h>

#include "driver/core.h"
#include "driver/registry.h"

#define PATTERN_FORMAT "%s:%s:%s:%s"
#define PATTERN_ARGUMENTS(pattern)                                                                 \
	(pattern)->provider, (pattern)->module, (pattern)->function, (pattern)->name

/* What became of one description of one clause. */
struct outcome {
	bool has_match;
	size_t unserved; /* matches that only the bpf engine can fire */
	const struct probe *first_unserved;
};

static void report_unmatched(struct driver *driver, const struct dof_probe_pattern *pattern)
{
	struct error cause;

	if (pattern->id != DTRACE_IDNONE) {
		driver_tell(driver, DRIVER_SHORTFALL,
			    "no probe had the id %u; dtrace -l lists the ids", pattern->id);
		return;
	}
	error_set(&cause, ENODATA, "check it against the probes that dtrace -l lists");
	for (size_t i = 0; i < provider_count; i++)
		if (providers[i]->explain && providers[i]->explain(driver, pattern, &cause))
			break;
	driver_tell(driver, DRIVER_SHORTFALL,
		    "probe description " PATTERN_FORMAT " never matched: %s",
		    PATTERN_ARGUMENTS(pattern), cause.message);
}

static void report_unserved(struct driver *driver, const struct dof_probe_pattern *pattern,
			    const struct outcome *outcome)
{
	driver_tell(driver, DRIVER_SHORTFALL,
		    "probe description " PATTERN_FORMAT " matched %zu probe%s " PROBE_FORMAT
		    ") that the %s engine cannot fire; the bpf engine can, with privilege",
		    PATTERN_ARGUMENTS(pattern), outcome->unserved,
		    outcome->unserved == 1 ? " (it is" : "s (one is",
		    PROBE_FORMAT_ARGUMENTS(outcome->first_unserved), engines[driver->engine].name);
}

/* A probe that no live engine fires has no event on Linux, so nothing of it was missed. */
static void note_match(const struct driver *driver, const struct probe *probe,
		       struct outcome *outcome)
{
	outcome->has_match = true;
	if (driver->engine == ENGINE_USER && !(probe->engines & ENGINE_BIT(ENGINE_USER)) &&
	    (probe->engines & ENGINE_BIT(ENGINE_BPF)) && outcome->unserved++ == 0)
		outcome->first_unserved = probe;
}

/* Explaining is slow, and many clauses may share a description. */
static bool is_repeated(struct table *seen, const struct dof_probe_pattern *pattern)
{
	char *key = arena_printf(seen->arena, "%u " PATTERN_FORMAT, pattern->id,
				 PATTERN_ARGUMENTS(pattern));

	return key && (table_get_name(seen, key) || !table_put_name(seen, key, key));
}

static bool report_descriptions(struct driver *driver, struct arena *arena)
{
	const struct enablings *enablings = &driver->enablings;
	struct outcome *outcomes =
		arena_array(arena, enablings->clauses.count + 1, sizeof(*outcomes));
	struct table seen = { .arena = arena };

	if (!outcomes)
		return false;
	VECTOR_EACH (enabling, &enablings->list)
		note_match(driver, enabling->probe, &outcomes[enabling->clause]);
	for (size_t i = 0; i < enablings->clauses.count; i++) {
		const struct dof_probe_pattern *pattern =
			&enablings->clauses.items[i].source->probe;

		if ((outcomes[i].has_match && !outcomes[i].unserved) || is_repeated(&seen, pattern))
			continue;
		if (outcomes[i].has_match)
			report_unserved(driver, pattern, &outcomes[i]);
		else
			report_unmatched(driver, pattern);
	}
	return true;
}

/* A switch may be on in a way that its provider cannot see, and then some probe has left data. */
static bool report_switches(struct driver *driver, struct arena *arena)
{
	struct table settled = { .arena = arena };

	VECTOR_EACH (enabling, &driver->enablings.list)
		if (enabling->probe->missing_switch && enabling->has_data &&
		    !table_put_name(&settled, enabling->probe->missing_switch, enabling))
			return false;
	VECTOR_EACH (enabling, &driver->enablings.list) {
		const struct probe *probe = enabling->probe;

		if (!probe->missing_switch || table_get_name(&settled, probe->missing_switch))
			continue;
		driver_tell(driver, DRIVER_SHORTFALL, "%s:::%s did not fire: %s",
			    probe->fields[PROBE_PROVIDER], probe->fields[PROBE_NAME],
			    probe->missing_switch);
		if (!table_put_name(&settled, probe->missing_switch, enabling))
			return false;
	}
	return true;
}

int account_post(struct driver *driver)
{
	struct arena arena = { 0 };
	const bool has_memory =
		report_descriptions(driver, &arena) && report_switches(driver, &arena);

	arena_free(&arena);
	return has_memory ? 0 : error_no_memory(&driver->error);
}
