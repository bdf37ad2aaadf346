/*
 * What a replayed script asks for and its recording lacks. Each kind is told once, as a shortfall.
 * A file that was written by hand has defaults for what it leaves out, so it has no gaps.
 */

#include <inttypes.h>
#include <string.h>

#include "driver/core.h"

#define REMEDY ": record again with this script"

void sim_note_gap(struct driver *driver, enum gap gap)
{
	static const char *const words[] = {
		[GAP_VALUE] = "the script read a value that is not in the recording",
		[GAP_FRAMES] = "the script asked for more frames than the recording has",
		[GAP_NAME] = "the script printed an address whose name is not in the recording",
	};
	struct sim *sim = &driver->sim;

	if (driver->engine != ENGINE_SIM || !sim->header.is_recording || sim->gaps & 1U << gap)
		return;
	sim->gaps |= 1U << gap;
	driver_tell(driver, DRIVER_SHORTFALL, "%s" REMEDY, words[gap]);
}

int sim_add_description(void *driver, const char *const *fields, struct error *error)
{
	struct sim *sim = &((struct driver *)driver)->sim;
	const struct dof_probe_pattern kept = {
		DTRACE_IDNONE,
		arena_strdup(&sim->arena, fields[PROBE_PROVIDER]),
		arena_strdup(&sim->arena, fields[PROBE_MODULE]),
		arena_strdup(&sim->arena, fields[PROBE_FUNCTION]),
		arena_strdup(&sim->arena, fields[PROBE_NAME]),
	};

	if (!kept.provider || !kept.module || !kept.function || !kept.name ||
	    !arena_push(&sim->arena, &sim->descriptions, kept))
		return error_no_memory(error);
	return 0;
}

static bool is_open(const char *field)
{
	return field[0] == '\0' || probe_is_glob(field);
}

/* Whether the recorded glob matches every name that the wanted one does. Only * can stand for one.
 */
static bool field_covers(const char *recorded, const char *wanted)
{
	if (strcmp(recorded, wanted) == 0)
		return true;
	return !(is_open(wanted) && strpbrk(recorded, "?[\\")) && probe_glob(recorded, wanted);
}

static bool was_described(const struct sim *sim, const struct dof_probe_pattern *wanted)
{
	VECTOR_EACH (recorded, &sim->descriptions) {
		if (field_covers(recorded->provider, wanted->provider) &&
		    field_covers(recorded->module, wanted->module) &&
		    field_covers(recorded->function, wanted->function) &&
		    field_covers(recorded->name, wanted->name))
			return true;
	}
	return false;
}

/* Of the probes that one description matches. */
struct matches {
	bool has_recorded;
	bool has_unrecorded;
	bool may_have_more; /* in a program or a kernel, whose other probes the simulator cannot
			       list */
};

static void add_match(const struct sim *sim, const struct dof_probe_pattern *pattern,
		      const struct probe *probe, struct matches *matches)
{
	const bool is_exact = !is_open(pattern->provider) && !is_open(pattern->module) &&
			      !is_open(pattern->function) && !is_open(pattern->name);

	if (probe->id <= sim->recorded_probes)
		matches->has_recorded = true;
	else
		matches->has_unrecorded = true;
	matches->may_have_more |= !is_exact && !probe->provider->populate;
}

/* A recording from before descriptions were saved is judged by its probes alone. */
static bool is_lacking(const struct sim *sim, const struct dof_probe_pattern *pattern,
		       struct matches matches)
{
	if (sim->descriptions.count == 0)
		return matches.has_unrecorded && !matches.has_recorded;
	return (!matches.has_recorded || matches.has_unrecorded || matches.may_have_more) &&
	       !was_described(sim, pattern);
}

static int check_descriptions(struct driver *driver)
{
	const struct enablings *enablings = &driver->enablings;
	struct sim *sim = &driver->sim;
	struct matches *all = arena_array(&sim->arena, enablings->clauses.count, sizeof(*all));

	if (!all)
		return error_no_memory(&driver->error);
	VECTOR_EACH (enabling, &enablings->list)
		add_match(sim, &enabling_clause(enablings, enabling)->source->probe,
			  enabling->probe, &all[enabling->clause]);
	for (size_t i = 0; i < enablings->clauses.count; i++) {
		const struct dof_probe_pattern *pattern =
			&enablings->clauses.items[i].source->probe;

		if (sim_is_later_part(enablings, i) || !is_lacking(sim, pattern, all[i]))
			continue;
		sim->gaps |= 1U << GAP_PROBES;
		driver_tell(driver, DRIVER_SHORTFALL,
			    "the recording was made without all the probes of %s:%s:%s:%s" REMEDY,
			    pattern->provider, pattern->module, pattern->function, pattern->name);
	}
	return 0;
}

int sim_check_recording(struct driver *driver)
{
	struct sim *sim = &driver->sim;

	if (sim->drops > 0) {
		sim->gaps |= 1U << GAP_DROPS;
		driver_tell(driver, DRIVER_SHORTFALL,
			    "the recording is marked with %" PRIu64
			    " drop%s, so this output may differ from the live run's: record again, "
			    "with fewer firings or larger buffers",
			    sim->drops, sim->drops == 1 ? "" : "s");
	}
	return sim->header.is_recording ? check_descriptions(driver) : 0;
}
