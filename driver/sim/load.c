/* Takes in an event file: its probes and symbols stay in memory, and its events go to the spool. */
#include <ctype.h>
#include <errno.h>
#include <string.h>

#include "driver/core.h"

static int take_header(void *context, const struct events_header *header, struct error *error)
{
	struct driver *driver = context;

	driver->sim.header = *header;
	/*
	 * A recording's probes must get their own ids, so they come before all but the first three.
	 */
	if (header->is_recording)
		return dtrace_provider.populate(&driver->probes, error);
	return probes_populate(&driver->probes, error);
}

/* BEGIN and END fire in any case. A line for one only says what it sees. */
static int take_own_event(struct buffer *kept, const struct trail *trail, struct error *error)
{
	if (kept->size == 0)
		buffer_append(kept, trail, trail->size);
	return kept->failed ? error_no_memory(error) : 0;
}

static pid_t process_of(const struct probe *probe, const struct trail *trail)
{
	const char *provider = probe->fields[PROBE_PROVIDER];
	const char *digits = provider + strlen(provider);

	while (digits > provider && isdigit((unsigned char)digits[-1]))
		digits--;
	return (pid_t)(*digits ? min_u64(strtoull(digits, NULL, 10), INT32_MAX) : trail->pid);
}

static int take_event(void *context, const struct probe *probe, const struct trail *trail,
		      struct error *error)
{
	struct driver *driver = context;
	struct sim *sim = &driver->sim;
	const bool is_first = !sim->has_events;

	if (probe->id == PROBE_ERROR)
		return error_set(error, EINVAL, "ERROR fires only when a clause faults");
	if (probe->id == PROBE_BEGIN && !is_first)
		return error_set(error, EINVAL, "BEGIN must be the first event");
	if (probe->id != PROBE_END && sim->end.size > 0)
		return error_set(error, EINVAL, "no event may follow END");
	if (is_first)
		sim->time = sim->idle_since = trail->timestamp;
	if (!sim->header.target && !sim->header.is_recording && probe->provider != &dtrace_provider)
		sim->header.target = process_of(probe, trail);
	sim->has_events = true;
	sim->last_cpu = (uint32_t)max_u64(sim->last_cpu, trail->cpu);
	sim->drops += trail->drops;
	if (probe->id == PROBE_BEGIN)
		return take_own_event(&sim->begin, trail, error);
	if (probe->id == PROBE_END && take_own_event(&sim->end, trail, error) < 0)
		return -1;
	if (spool_put(&sim->spool, trail) < 0)
		return error_from_errno(error, "cannot write a temporary file");
	return sim_note_program(driver, probe, trail);
}

static int read_file(struct driver *driver, FILE *file)
{
	const struct event_listener listener = {
		driver,	   &driver->sim.arena, take_header, sim_declare,   sim_add_symbol,
		sim_probe, sim_frame,	       take_event,  remember_type, sim_add_description
	};
	struct sim *sim = &driver->sim;

	if (spool_open(&sim->spool) < 0)
		return error_from_errno(&driver->error, "cannot make a temporary file");
	if (events_read(file, &listener, &driver->error) < 0)
		return -1;
	sim->recorded_probes = (dtrace_id_t)driver->probes.probes.count;
	sim_sort_symbols(sim);
	if (spool_rewind(&sim->spool) < 0 || spool_take(&sim->spool, &sim->next) < 0)
		return error_from_errno(&driver->error, "cannot use a temporary file");
	return 0;
}

int sim_load(struct driver *driver, const char *path)
{
	struct sim *sim = &driver->sim;

	if (sim->has_file || driver->probes.probes.count > 0)
		return error_set(&driver->error, EBUSY,
				 "the events must be given once, before any program");

	FILE *file = fopen(path, "re");

	if (!file)
		return error_from_errno(&driver->error, "%s", path);
	sim->has_file = true;
	sim->processes.arena = sim->symbols.arena = sim->functions.arena = sim->programs.arena =
		&sim->arena;

	const int result = read_file(driver, file);

	fclose(file);
	return result < 0 ? error_prefix(&driver->error, "%s", path) : 0;
}
