/* From programs to enablings: matches clauses to probes, and lists each probe's in the image. */
#include "driver/enablings.h"

#include <errno.h>

#include "base/sorted.h"
#include "driver/check.h"
#include "driver/core.h"

const struct enabling *enabling_by_epid(const struct enablings *enablings, dtrace_epid_t epid)
{
	return epid >= 1 && epid <= enablings->published ? &enablings->list.items[epid - 1] : NULL;
}

const struct aggregation *aggregation_by_id(const struct enablings *enablings, dtrace_aggid_t id)
{
	if (id < 1 || id > enablings->aggregations.count)
		return NULL;

	const struct aggregation *aggregation = &enablings->aggregations.items[id - 1];

	return aggregation->epid <= enablings->published ? aggregation : NULL;
}

static int add_format(struct enablings *enablings, const char *format, struct error *error)
{
	if (!format || table_get_name(&enablings->format_numbers, format))
		return 0;
	if (enablings->formats.count == UINT16_MAX)
		return error_set(error, E2BIG, "there are more than %d different formats",
				 UINT16_MAX);

	/* NOLINTNEXTLINE(performance-no-int-to-ptr): the table holds a number, not an address */
	void *number = (void *)(uintptr_t)(enablings->formats.count + 1);

	if (!vector_reserve(&enablings->formats, 1) ||
	    !table_put_name(&enablings->format_numbers, format, number))
		return error_no_memory(error);
	enablings->formats.items[enablings->formats.count++] = format;
	return 0;
}

static bool enable(struct enablings *enablings, uint32_t clause, struct probe *probe)
{
	const struct dof_enabling *source = enablings->clauses.items[clause].source;
	const dtrace_aggid_t first = (dtrace_aggid_t)enablings->aggregations.count + 1;

	if (!vector_reserve(&enablings->aggregations, source->action_count) ||
	    !vector_push(&enablings->list, (struct enabling){ probe, clause, first, false }))
		return false;
	for (uint32_t i = 0; i < source->action_count; i++)
		if (DTRACEACT_ISAGG(source->actions[i].kind))
			enablings->aggregations.items[enablings->aggregations.count++] =
				(struct aggregation){ (dtrace_epid_t)enablings->list.count, i };
	return true;
}

/* A probe that is in the image already has its clauses for good. */
static int match_clause(struct driver *driver, uint32_t index)
{
	struct clause *clause = &driver->enablings.clauses.items[index];

	if (probes_match(driver, &driver->probes, &clause->source->probe, &driver->error) != 0)
		return -1;
	VECTOR_EACH (match, &driver->probes.matches) {
		if ((*match)->id <= clause->probes_seen || (*match)->entry)
			continue;
		if (!enable(&driver->enablings, index, *match))
			return error_no_memory(&driver->error);
		clause->probes_seen = (*match)->id;
	}
	clause->probes_seen = (dtrace_id_t)driver->probes.probes.count;
	return 0;
}

static int add_clause(struct driver *driver, const struct dof_enabling *source,
		      uint32_t statement_base)
{
	struct enablings *enablings = &driver->enablings;

	if (check_enabling(source, &enablings->demands, &driver->error) != 0)
		return source->line ? error_prefix(&driver->error, "line %u", source->line) : -1;
	for (uint32_t i = 0; i < source->action_count; i++)
		if (add_format(enablings, source->actions[i].format, &driver->error) != 0)
			return -1;
	if (!vector_push(&enablings->clauses,
			 (struct clause){ .source = source, .statement_base = statement_base }))
		return error_no_memory(&driver->error);
	return match_clause(driver, (uint32_t)enablings->clauses.count - 1);
}

int enablings_add(struct driver *driver, struct dof_program *program)
{
	struct enablings *enablings = &driver->enablings;
	const struct enablings before = *enablings;

	if (!vector_push(&enablings->programs, program)) {
		dof_program_free(program);
		return error_no_memory(&driver->error);
	}
	VECTOR_EACH (source, &program->enablings) {
		if (add_clause(driver, source, program->statement_base) == 0)
			continue;
		enablings->clauses.count = before.clauses.count;
		enablings->list.count = before.list.count;
		enablings->aggregations.count = before.aggregations.count;
		enablings->demands = before.demands;
		return -1;
	}
	return (int)(enablings->list.count - before.list.count);
}

/* One clause's pattern can make probes that an earlier clause matches, hence the second pass. */
int enablings_rematch(struct driver *driver, bool reoffer)
{
	struct enablings *enablings = &driver->enablings;
	const size_t count_before = enablings->list.count;

	for (uint32_t i = 0; reoffer && i < enablings->clauses.count; i++)
		if (match_clause(driver, i) != 0)
			return -1;
	for (uint32_t i = 0; i < enablings->clauses.count; i++)
		if (enablings->clauses.items[i].probes_seen < driver->probes.probes.count &&
		    match_clause(driver, i) != 0)
			return -1;
	return (int)(enablings->list.count - count_before);
}

static int compare_enablings(const void *a, const void *b)
{
	const struct enabling *left = *(const struct enabling *const *)a;
	const struct enabling *right = *(const struct enabling *const *)b;

	if (left->probe != right->probe)
		return left->probe->id < right->probe->id ? -1 : 1;
	return compare_u64(left->clause, right->clause);
}

static uint32_t probe_activities(const struct probe *probe)
{
	if (probe->id == PROBE_BEGIN)
		return 1U << ACTIVITY_WARMUP;
	return 1U << (probe->id == PROBE_END ? ACTIVITY_COOLDOWN : ACTIVITY_ACTIVE);
}

/* All of run are on one probe, in program order. */
static int publish_probe(const struct enablings *enablings, struct builder *builder,
			 const struct enabling *const *run, size_t count)
{
	struct probe *probe = run[0]->probe;
	struct image_probe *entry =
		builder_allocate(builder, sizeof(*entry) + count * sizeof(struct image_enabling));

	if (!entry)
		return -1;
	entry->id = probe->id;
	entry->activities = probe_activities(probe);
	entry->enabling_count = (uint32_t)count;
	for (int i = 0; i < PROBE_FIELD_COUNT; i++)
		if (!(entry->fields[i] = builder_name(builder, probe->fields[i])))
			return -1;
	for (size_t i = 0; i < count; i++)
		entry->enablings[i] = (struct image_enabling){
			builder_offset(builder, enabling_clause(enablings, run[i])->image),
			(dtrace_epid_t)(run[i] - enablings->list.items) + 1,
			run[i]->first_aggregation,
		};
	probe->entry = builder_offset(builder, entry);
	return 0;
}

static int publish_sorted(const struct enablings *enablings, struct builder *builder,
			  const struct enabling *const *sorted, size_t count)
{
	for (size_t start = 0, end = 0; start < count; start = end) {
		while (end < count && sorted[end]->probe == sorted[start]->probe)
			end++;
		if (publish_probe(enablings, builder, sorted + start, end - start) != 0)
			return -1;
	}
	return 0;
}

int enablings_publish(struct enablings *enablings, struct builder *builder,
		      struct probe_list *fresh)
{
	const size_t count = enablings->list.count - enablings->published;
	VECTOR(const struct enabling *) sorted = { 0 };

	if (count == 0)
		return 0;
	if (!vector_reserve(fresh, count) || !vector_reserve(&sorted, count))
		return error_no_memory(builder->error);
	for (size_t i = 0; i < count; i++)
		sorted.items[i] = &enablings->list.items[enablings->published + i];
	qsort(sorted.items, count, sizeof(const struct enabling *), compare_enablings);

	const int result = publish_sorted(enablings, builder, sorted.items, count);

	vector_free(&sorted);
	while (result == 0 && enablings->published < enablings->list.count) {
		struct probe *probe = enablings->list.items[enablings->published++].probe;

		if (IMAGE_AT(builder->image, struct image_probe, probe->entry)->enablings[0].epid ==
		    enablings->published)
			fresh->items[fresh->count++] = probe;
	}
	return result;
}

void enablings_free(struct enablings *enablings)
{
	VECTOR_EACH (program, &enablings->programs)
		dof_program_free(*program);
	vector_free(&enablings->programs);
	vector_free(&enablings->clauses);
	vector_free(&enablings->list);
	vector_free(&enablings->aggregations);
	vector_free(&enablings->formats);
	table_free(&enablings->format_numbers);
}
