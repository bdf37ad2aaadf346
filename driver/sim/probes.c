/* The probes that exist because an event file names them, and the other names that they go by. */
#include <ctype.h>
#include <errno.h>
#include <string.h>

#include "base/prefix.h"
#include "driver/core.h"
#include "driver/registry.h"

static const char main_module[] = "a.out";

/* pid probes have a provider of their own only where there is a process to read. */
static const struct provider *provider_called(const char *name)
{
	for (size_t i = 0; i < provider_count; i++) {
		if (strcmp(providers[i]->name, name) == 0)
			return providers[i];
	}
	return &named_provider;
}

/* The one probe that a short name such as "BEGIN" or "openat:entry" can mean. */
static struct probe *resolve_short_name(struct driver *driver, const char *const *fields,
					struct error *error)
{
	const struct dof_probe_pattern pattern = { DTRACE_IDNONE, fields[PROBE_PROVIDER],
						   fields[PROBE_MODULE], fields[PROBE_FUNCTION],
						   fields[PROBE_NAME] };

	if (probes_match(driver, &driver->probes, &pattern, error) < 0)
		return NULL;
	if (driver->probes.matches.count == 1)
		return driver->probes.matches.items[0];
	error_set(error, EINVAL, "%s probe has this name: give provider:module:function:name",
		  driver->probes.matches.count == 0 ? "no" : "more than one");
	return NULL;
}

/* Such a probe exists like any other, but it is more often a misspelling. */
static void remark_if_strange(struct driver *driver, const struct probe *probe)
{
	const char *const *fields = probe->fields;
	const char *const plain[] = { fields[PROBE_PROVIDER], "",
				      probe->provider == &syscall_provider ? fields[PROBE_FUNCTION]
									   : "",
				      fields[PROBE_NAME] };

	if (probe->provider != &named_provider && !driver->sim.header.is_recording &&
	    !probe_find(&driver->probes, plain))
		driver_tell(driver, DRIVER_NOTICE,
			    "the events name " PROBE_FORMAT
			    ", which is not one of that provider's own probes",
			    PROBE_FORMAT_ARGUMENTS(probe));
}

static bool has_control_character(const char *text)
{
	while (*text != '\0' && !iscntrl((unsigned char)*text))
		text++;
	return *text != '\0';
}

/* Their providers work out the interval or the number from the name. */
static bool is_made_on_demand(const char *const *fields)
{
	uint32_t number;

	return strcmp(fields[PROBE_PROVIDER], profile_provider.name) == 0 ||
	       (strcmp(fields[PROBE_PROVIDER], syscall_provider.name) == 0 &&
		syscall_name_is_number(fields[PROBE_FUNCTION], &number));
}

static struct probe *ensure(struct driver *driver, const char *const *fields, struct error *error)
{
	struct probe *probe = probe_find(&driver->probes, fields);

	if (probe)
		return probe;
	for (size_t i = 0; i < PROBE_FIELD_COUNT; i++) {
		if (!fields[PROBE_NAME][0] || (i != PROBE_FUNCTION && strpbrk(fields[i], "*?"))) {
			error_set(error, EINVAL, "expected the name of one probe, not a pattern");
			return NULL;
		}
		if (has_control_character(fields[i])) {
			error_set(error, EINVAL, "a probe's name cannot hold a control character");
			return NULL;
		}
	}
	if (!fields[PROBE_PROVIDER][0] ||
	    (is_made_on_demand(fields) && !driver->sim.header.is_recording))
		return resolve_short_name(driver, fields, error);

	struct probe model = { .provider = provider_called(fields[PROBE_PROVIDER]),
			       .engines = ENGINE_BIT(ENGINE_SIM) };

	if (model.provider == &dtrace_provider) {
		error_set(error, EINVAL, "the dtrace provider has no such probe");
		return NULL;
	}
	memcpy(model.fields, fields, sizeof(model.fields));
	remark_if_strange(driver, &model);
	probe = probe_add(&driver->probes, &model);
	if (!probe)
		error_no_memory(error);
	return probe;
}

const struct probe *sim_probe(void *driver, const char *const *fields, struct error *error)
{
	return ensure(driver, fields, error);
}

static int add_alias(struct sim *sim, struct alias alias, struct error *error)
{
	const struct alias kept = { alias.probe,
				    alias.module ? arena_strdup(&sim->arena, alias.module) : NULL,
				    alias.function ? arena_strdup(&sim->arena, alias.function)
						   : NULL };

	if (!kept.module != !alias.module || !kept.function != !alias.function ||
	    !arena_push(&sim->arena, &sim->aliases, kept))
		return error_no_memory(error);
	return 0;
}

int sim_declare(void *context, const struct probe_line *line, struct error *error)
{
	struct driver *driver = context;

	if (!probe_find(&driver->probes, line->fields) &&
	    !probes_skip_to(&driver->probes, line->id))
		return error_no_memory(error);

	struct probe *probe = ensure(driver, line->fields, error);

	if (!probe)
		return -1;
	if (line->signature && probe->provider == &named_provider)
		probe->data = (uintptr_t)line->signature;
	if (!line->module && !line->function)
		return 0;
	return add_alias(&driver->sim, (struct alias){ probe, line->module, line->function },
			 error);
}

int sim_note_program(struct driver *driver, const struct probe *probe, const struct trail *trail)
{
	struct sim *sim = &driver->sim;
	struct trail_walk walk = trail_walk(trail, trail->size);

	if (sim->header.is_recording || !probe_is_in_process(probe) ||
	    !trail_find(&walk, TRAIL_OBJECT, HOST_EXECNAME, 0))
		return 0;

	/* The probe's strings are interned, so they identify a process's module, and they last. */
	const char *const *module = probe->fields;

	if (walk.item.size == strlen(module[PROBE_MODULE]) &&
	    memcmp(walk.data, module[PROBE_MODULE], walk.item.size) == 0 &&
	    !table_put(&sim->programs, module, 2 * sizeof(*module), (void *)probe))
		return error_no_memory(&driver->error);
	return 0;
}

/* As in a live process, libc stands for libc.so.6, and a.out for the program. */
static bool is_module_called(const struct sim *sim, const struct probe *probe, const char *name)
{
	const char *module = probe->fields[PROBE_MODULE];

	if (strcmp(name, main_module) == 0)
		return table_get(&sim->programs, probe->fields, 2 * sizeof(*probe->fields)) != NULL;
	return name[0] != '\0' && has_prefix(module, name) && module[strlen(name)] == '.';
}

static bool matches_field(const char *pattern, const char *own, const char *other)
{
	return probe_glob(pattern, own) || (other && strcmp(pattern, other) == 0);
}

static bool matches_as(const struct dof_probe_pattern *pattern, struct alias alias)
{
	const char *const *fields = alias.probe->fields;

	return probe_glob(pattern->provider, fields[PROBE_PROVIDER]) &&
	       probe_glob(pattern->name, fields[PROBE_NAME]) &&
	       matches_field(pattern->module, fields[PROBE_MODULE], alias.module) &&
	       matches_field(pattern->function, fields[PROBE_FUNCTION], alias.function);
}

static int provide(struct driver *driver, struct probe_table *table,
		   const struct dof_probe_pattern *pattern, struct error *error)
{
	const struct sim *sim = &driver->sim;
	bool has_memory = true;

	VECTOR_EACH (alias, &sim->aliases)
		has_memory = has_memory &&
			     (!matches_as(pattern, *alias) || probe_select(table, alias->probe));
	for (size_t i = 0; i < table->probes.count && sim->has_file && pattern->module[0] != '\0';
	     i++) {
		struct probe *probe = table->probes.items[i];

		if (probe && probe_is_in_process(probe) &&
		    is_module_called(sim, probe, pattern->module) &&
		    matches_as(pattern, (struct alias){ probe, pattern->module, NULL }))
			has_memory = has_memory && probe_select(table, probe);
	}
	return has_memory ? 0 : error_no_memory(error);
}

static const struct probe_signature *signature_of(struct arena *arena, const struct probe *probe,
						  bool is_whole)
{
	(void)is_whole;
	return probe->data ? (const struct probe_signature *)(uintptr_t)probe->data
			   : ARENA_NEW(arena, struct probe_signature);
}

/* No description can spell this name. */
const struct provider named_provider = { .name = ":",
					 .provide = provide,
					 .signature = signature_of };
