/* The probe table. Its strings are interned, so a probe's four pointers identify it. */
#include "driver/probes.h"

#include <ctype.h>
#include <string.h>

#include "base/glob.h"
#include "base/prefix.h"
#include "base/sorted.h"
#include "driver/core.h"
#include "driver/registry.h"

bool probe_is_glob(const char *pattern)
{
	return glob_has_wildcards(pattern) || glob_is_shortened(pattern);
}

bool probe_glob(const char *pattern, const char *text)
{
	return pattern[0] == '\0' || glob_matches(pattern, text);
}

const char *probe_argument_type(const struct probe *probe, uint32_t index)
{
	return probe->provider->argument_type ? probe->provider->argument_type(probe, index) : NULL;
}

bool probe_is_in_process(const struct probe *probe)
{
	const char *provider = probe->fields[PROBE_PROVIDER];

	return provider[0] != '\0' && isdigit((unsigned char)provider[strlen(provider) - 1]);
}

static const char *intern(struct probe_table *table, const char *text)
{
	char *copy = table_get_name(&table->strings, text);

	if (copy)
		return copy;
	copy = arena_strdup(&table->arena, text);
	return copy && table_put_name(&table->strings, copy, copy) ? copy : NULL;
}

/* The list of an index for one name, with room for one more probe. */
static struct probe_list *index_list(struct probe_table *table, struct table *index,
				     const char *name)
{
	struct probe_list *list = table_get_name(index, name);

	if (!list) {
		list = ARENA_NEW(&table->arena, struct probe_list);
		if (!list || !table_put_name(index, name, list))
			return NULL;
	}
	return arena_reserve(&table->arena, list, 1) ? list : NULL;
}

struct probe *probe_add(struct probe_table *table, const struct probe *model)
{
	struct probe *probe = arena_copy(&table->arena, model, sizeof(*model));

	if (!probe)
		return NULL;
	for (int i = 0; i < PROBE_FIELD_COUNT; i++)
		if (!(probe->fields[i] = intern(table, model->fields[i])))
			return NULL;

	struct probe_list *lists[] = {
		index_list(table, &table->by_function, probe->fields[PROBE_FUNCTION]),
		index_list(table, &table->by_name, probe->fields[PROBE_NAME]),
		vector_reserve(&table->probes, 1) ? &table->probes : NULL,
	};

	if (!lists[0] || !lists[1] || !lists[2])
		return NULL;
	if (!table_get(&table->by_fields, probe->fields, sizeof(probe->fields)) &&
	    !table_put(&table->by_fields, probe->fields, sizeof(probe->fields), probe))
		return NULL;
	for (size_t i = 0; i < COUNT_OF(lists); i++)
		lists[i]->items[lists[i]->count++] = probe;
	probe->id = (dtrace_id_t)table->probes.count;
	probe->entry = 0;
	return probe;
}

struct probe *probe_find(const struct probe_table *table,
			 const char *const fields[PROBE_FIELD_COUNT])
{
	const char *interned[PROBE_FIELD_COUNT];

	for (int i = 0; i < PROBE_FIELD_COUNT; i++)
		interned[i] = table_get_name(&table->strings, fields[i]);
	return table_get(&table->by_fields, interned, sizeof(interned));
}

struct probe *probe_ensure(struct probe_table *table, const struct probe *model)
{
	struct probe *probe = probe_find(table, model->fields);

	return probe ? probe : probe_add(table, model);
}

bool probes_skip_to(struct probe_table *table, dtrace_id_t id)
{
	while (table->probes.count + 1 < id)
		if (!vector_push(&table->probes, NULL))
			return false;
	return true;
}

struct probe *probe_by_id(const struct probe_table *table, dtrace_id_t id)
{
	return id >= 1 && id <= table->probes.count ? table->probes.items[id - 1] : NULL;
}

bool probe_select(struct probe_table *table, struct probe *probe)
{
	return vector_push(&table->matches, probe);
}

int probes_populate(struct probe_table *table, struct error *error)
{
	for (; table->providers_populated < provider_count; table->providers_populated++) {
		const struct provider *provider = providers[table->providers_populated];

		if (provider->populate && provider->populate(table, error) != 0)
			return -1;
	}
	return 0;
}

static bool pattern_matches(const struct dof_probe_pattern *pattern, const struct probe *probe)
{
	return probe_glob(pattern->provider, probe->fields[PROBE_PROVIDER]) &&
	       probe_glob(pattern->name, probe->fields[PROBE_NAME]) &&
	       probe_glob(pattern->module, probe->fields[PROBE_MODULE]) &&
	       probe_glob(pattern->function, probe->fields[PROBE_FUNCTION]);
}

/* The shorter of candidates and what an index has for a field of a pattern. */
static struct probe_list narrow(struct probe_list candidates, const struct table *index,
				const char *field)
{
	if (field[0] == '\0' || probe_is_glob(field))
		return candidates;

	const struct probe_list *list = table_get_name(index, field);

	if (!list)
		return (struct probe_list){ NULL, 0, 0 };
	return list->count < candidates.count ? *list : candidates;
}

static int compare_ids(const void *a, const void *b)
{
	const dtrace_id_t left = (*(struct probe *const *)a)->id;
	const dtrace_id_t right = (*(struct probe *const *)b)->id;

	return compare_u64(left, right);
}

static void sort_and_merge(struct probe_list *list)
{
	size_t kept = 0;

	qsort(list->items, list->count, sizeof(struct probe *), compare_ids);
	for (size_t i = 0; i < list->count; i++)
		if (kept == 0 || list->items[i] != list->items[kept - 1])
			list->items[kept++] = list->items[i];
	list->count = kept;
}

static bool is_kernels(const struct probe *probe)
{
	for (const struct provider *const *provider = kernel_providers; *provider; provider++)
		if (probe->provider == *provider)
			return true;
	return false;
}

/* Adds to what the providers have selected: either the kernel's probes, or the others. */
static int select_matches(struct probe_table *table, const struct dof_probe_pattern *pattern,
			  bool of_kernel, struct error *error)
{
	const bool has_selections = table->matches.count > 0;
	const struct probe_list candidates =
		narrow(narrow(table->probes, &table->by_function, pattern->function),
		       &table->by_name, pattern->name);

	VECTOR_EACH (probe, &candidates)
		if (*probe && is_kernels(*probe) == of_kernel && pattern_matches(pattern, *probe) &&
		    !probe_select(table, *probe))
			return error_no_memory(error);
	if (has_selections)
		sort_and_merge(&table->matches);
	return 0;
}

/* A C++ function goes by its name without its parameters too, but operator* is left a glob. */
static bool is_called(const struct probe *probe, const char *name)
{
	const char *function = probe->fields[PROBE_FUNCTION];
	const size_t length = strlen(name);

	return has_prefix(function, name) &&
	       (function[length] == '\0' ||
		(name[length - 1] == '>' && (function[length] == '(' || function[length] == '[')));
}

/* As a glob, f(char*) matches f(char**) too. If it is a function's name, it means that one. */
static void prefer_exact(struct probe_list *matches, const char *function)
{
	size_t kept = 0;

	if (!glob_has_wildcards(function))
		return;
	VECTOR_EACH (probe, matches)
		if (is_called(*probe, function))
			matches->items[kept++] = *probe;
	if (kept > 0)
		matches->count = kept;
}

static int match_outside_kernel(struct driver *driver, struct probe_table *table,
				const struct dof_probe_pattern *pattern, struct error *error)
{
	for (size_t i = 0; i < provider_count; i++)
		if (providers[i]->provide &&
		    providers[i]->provide(driver, table, pattern, error) != 0)
			return -1;
	if (select_matches(table, pattern, false, error) != 0)
		return -1;
	prefer_exact(&table->matches, pattern->function);
	return 0;
}

static bool could_be_provider(const char *name)
{
	for (size_t i = 0; i < provider_count; i++)
		if (probe_glob(providers[i]->name, name))
			return true;
	return probe_is_glob(name) && !strpbrk(name, "(<[");
}

/* shop::total:entry reads as a provider and a function, but may be one function's name. */
static int match_as_one_name(struct driver *driver, struct probe_table *table,
			     const struct dof_probe_pattern *pattern, struct error *error)
{
	struct buffer name = { 0 };

	if (!pattern->function[0] || could_be_provider(pattern->provider) ||
	    (!pattern->provider[0] && !pattern->module[0]))
		return 0;
	buffer_printf(&name, "%s%s%s:%s", pattern->provider, pattern->provider[0] ? ":" : "",
		      pattern->module, pattern->function);

	const struct dof_probe_pattern joined = { DTRACE_IDNONE, "", "", buffer_text(&name),
						  pattern->name };
	const int status = name.failed ? error_no_memory(error)
				       : match_outside_kernel(driver, table, &joined, error);

	buffer_free(&name);
	return status;
}

int probes_match(struct driver *driver, struct probe_table *table,
		 const struct dof_probe_pattern *pattern, struct error *error)
{
	table->matches.count = 0;
	if (probes_populate(table, error) != 0)
		return -1;
	if (pattern->id != DTRACE_IDNONE) {
		struct probe *probe = probe_by_id(table, pattern->id);

		return !probe || probe_select(table, probe) ? 0 : error_no_memory(error);
	}
	if (match_outside_kernel(driver, table, pattern, error) != 0)
		return -1;
	if (table->matches.count == 0 &&
	    (provide_kernel_probes(driver, pattern, false, error) != 0 ||
	     select_matches(table, pattern, true, error) != 0))
		return -1;
	return table->matches.count == 0 ? match_as_one_name(driver, table, pattern, error) : 0;
}

void probes_free(struct probe_table *table)
{
	vector_free(&table->probes);
	vector_free(&table->matches);
	table_free(&table->strings);
	table_free(&table->by_fields);
	table_free(&table->by_function);
	table_free(&table->by_name);
	arena_free(&table->arena);
}
