/* The aggregation walkers. Each lists the entries first, so that a visitor may remove them. */
#include "libdtrace/aggregate/walk.h"

#include <errno.h>

#include "libdtrace/aggregate/statistics.h"
#include "libdtrace/handle.h"

#define SCALE_FLAGS                                                                                \
	(DTRACE_A_TOTAL | DTRACE_A_MINMAXBIN | DTRACE_A_HASNEGATIVES | DTRACE_A_HASPOSITIVES)

typedef VECTOR(struct ranked_entry) entry_list;

/* ---- The scale that a variable's entries share under agghist and aggpack ---- */

static void add_to_total(const dtrace_hdl_t *dtp, dtrace_aggdata_t *scale, struct value value)
{
	const int64_t number = statistic_number(value, 1);
	const long double size = number < 0 ? -(long double)number : (long double)number;
	long double total = (long double)scale->dtada_total;

	if (!option_is_set(dtp, DTRACEOPT_AGGZOOM))
		total += size;
	else if (size * (1 / DTRACE_AGGZOOM_MAX) > total)
		total = size * (1 / DTRACE_AGGZOOM_MAX);
	scale->dtada_total = total < (long double)INT64_MAX ? (int64_t)total : INT64_MAX;
	scale->dtada_flags |= DTRACE_A_TOTAL | (number < 0 ? DTRACE_A_HASNEGATIVES : 0) |
			      (number > 0 ? DTRACE_A_HASPOSITIVES : 0);
}

static void cover_bucket(dtrace_aggdata_t *scale, size_t index)
{
	if (!(scale->dtada_flags & DTRACE_A_MINMAXBIN) || index < scale->dtada_minbin)
		scale->dtada_minbin = (uint16_t)index;
	if (index > scale->dtada_maxbin)
		scale->dtada_maxbin = (uint16_t)index;
	scale->dtada_flags |= DTRACE_A_MINMAXBIN;
}

/* lquantize() shows its whole range, and quantize() as much as is in use. */
static void add_to_range(dtrace_aggdata_t *scale, struct value value)
{
	const bool is_linear = value.record->dtrd_action == DTRACEAGG_LQUANTIZE;
	bool is_empty = true;

	for (size_t i = 0; i < min_u64(bucket_total(value), UINT16_MAX + 1); i++) {
		if (is_linear || bucket_count(value, i) != 0) {
			cover_bucket(scale, i);
			is_empty = false;
		}
	}
	if (is_empty)
		cover_bucket(scale, DTRACE_QUANTIZE_ZEROBUCKET);
}

static dtrace_aggdata_t measure_scale(const dtrace_hdl_t *dtp,
				      const struct aggregate_variable *variable)
{
	const struct value model = aggregate_value(&variable->blank->data);
	const bool is_distribution = statistic_is_distribution(model);
	dtrace_aggdata_t scale = { 0 };

	if (!option_is_set(dtp, is_distribution ? DTRACEOPT_AGGPACK : DTRACEOPT_AGGHIST) ||
	    model.record->dtrd_action == DTRACEAGG_LLQUANTIZE)
		return scale;
	VECTOR_EACH (entry, &variable->entries) {
		if (is_distribution)
			add_to_range(&scale, aggregate_value(&(*entry)->data));
		else
			add_to_total(dtp, &scale, aggregate_value(&(*entry)->data));
	}
	return scale;
}

static void set_scale(dtrace_aggdata_t *data, const dtrace_aggdata_t *scale)
{
	data->dtada_total = scale->dtada_total;
	data->dtada_minbin = scale->dtada_minbin;
	data->dtada_maxbin = scale->dtada_maxbin;
	data->dtada_flags = (data->dtada_flags & ~(uint32_t)SCALE_FLAGS) | scale->dtada_flags;
}

/* ---- One entry at a time ---- */

static bool list_entries(const dtrace_hdl_t *dtp, entry_list *list,
			 const struct aggregate_variable *variable, bool is_sorted)
{
	const dtrace_aggdata_t scale =
		is_sorted ? measure_scale(dtp, variable) : (dtrace_aggdata_t){ 0 };

	if (!vector_reserve(list, variable->entries.count))
		return false;
	VECTOR_EACH (entry, &variable->entries) {
		set_scale(&(*entry)->data, &scale);
		list->items[list->count++] =
			is_sorted ? order_rank(*entry) : (struct ranked_entry){ .entry = *entry };
	}
	return true;
}

/* On DTRACE_AGGWALK_ERROR the visitor has failed the handle itself. */
static int obey(dtrace_hdl_t *dtp, struct aggregate_entry *entry, int verdict)
{
	switch (verdict) {
	case DTRACE_AGGWALK_NEXT:
		return 0;
	case DTRACE_AGGWALK_CLEAR:
		aggregate_entry_clear(dtp, entry);
		return 0;
	case DTRACE_AGGWALK_REMOVE:
		aggregate_entry_remove(entry);
		return 0;
	case DTRACE_AGGWALK_DENORMALIZE:
		entry->data.dtada_normal = 1;
		return 0;
	case DTRACE_AGGWALK_NORMALIZE:
		if (entry->data.dtada_normal != 0)
			return 0;
		entry->data.dtada_normal = 1;
		return handle_fail_code(dtp, EDT_BADRVAL);
	case DTRACE_AGGWALK_ERROR:
		return dtp->error ? -1 : handle_fail_code(dtp, errno);
	default:
		return handle_fail_code(dtp, verdict == DTRACE_AGGWALK_ABORT ? EDT_DIRABORT
									     : EDT_BADRVAL);
	}
}

static int compare_ids(const void *first, const void *second, void *order)
{
	const dtrace_aggvarid_t a = (*(struct aggregate_variable *const *)first)->id;
	const dtrace_aggvarid_t b = (*(struct aggregate_variable *const *)second)->id;

	return ((const struct order *)order)->is_reversed ? (a < b) - (a > b) : (a > b) - (a < b);
}

static bool list_in_order(const dtrace_hdl_t *dtp, entry_list *list,
			  struct aggregate_variable *const *given, size_t count,
			  const struct order *order)
{
	const size_t size = sizeof(struct aggregate_variable *);
	struct aggregate_variable **variables = calloc(count, size);
	bool has_memory = variables != NULL;

	if (has_memory && order)
		qsort_r(memcpy(variables, given, count * size), count, size, compare_ids,
			(void *)order);
	for (size_t i = 0; i < count && has_memory; i++) {
		const size_t start = list->count;

		has_memory =
			list_entries(dtp, list, order ? variables[i] : given[i], order != NULL);
		if (has_memory && order && !order->mixes_variables && list->count > start)
			order_sort(order, list->items + start, list->count - start);
	}
	if (has_memory && order && order->mixes_variables)
		order_sort(order, list->items, list->count);
	free(variables);
	return has_memory;
}

/* Sorted entries lie anywhere in memory, so each is sent for a little ahead of its turn. */
static void prefetch_after(const entry_list *list, size_t index)
{
	enum { DISTANCE = 8 };
	const struct aggregate_entry *entry =
		list->items[min_u64(index + DISTANCE, list->count - 1)].entry;

	__builtin_prefetch(entry);
	__builtin_prefetch(entry->words);
}

int aggregate_walk(dtrace_hdl_t *dtp, const dtrace_aggvarid_t *only, const struct order *order,
		   dtrace_aggregate_f *visit, void *argument)
{
	const struct aggregate_store *store = &dtp->aggregates;
	struct aggregate_variable *one = only ? aggregate_store_find(store, *only) : NULL;
	struct aggregate_variable *const *variables = only ? &one : store->variables.items;
	const size_t count = only ? one != NULL : store->variables.count;
	entry_list list = { 0 };
	int result = 0;

	if (!visit)
		return handle_fail_code(dtp, EINVAL);
	if (count > 0 && !list_in_order(dtp, &list, variables, count, order))
		result = handle_fail_code(dtp, EDT_NOMEM);
	dtp->error = result == 0 ? 0 : dtp->error;
	for (size_t i = 0; i < list.count && result == 0; i++) {
		prefetch_after(&list, i);
		result =
			obey(dtp, list.items[i].entry, visit(&list.items[i].entry->data, argument));
	}
	vector_free(&list);
	return result;
}

int aggregate_clear_entry(const dtrace_aggdata_t *data, void *unused)
{
	(void)data;
	(void)unused;
	return DTRACE_AGGWALK_CLEAR;
}

void dtrace_aggregate_clear(dtrace_hdl_t *dtp)
{
	VECTOR_EACH (variable, &dtp->aggregates.variables) {
		VECTOR_EACH (entry, &(*variable)->entries)
			aggregate_entry_clear(dtp, *entry);
	}
}

int dtrace_aggregate_walk(dtrace_hdl_t *dtp, dtrace_aggregate_f *func, void *arg)
{
	return aggregate_walk(dtp, NULL, NULL, func, arg);
}

int dtrace_aggregate_walk_sorted(dtrace_hdl_t *dtp, dtrace_aggregate_f *func, void *arg)
{
	const struct order order = order_from_options(dtp);

	return aggregate_walk(dtp, NULL, &order, func, arg);
}

#define SORTED_WALKER(name, ...)                                                                   \
	int dtrace_aggregate_walk_##name(dtrace_hdl_t *dtp, dtrace_aggregate_f *func, void *arg)   \
	{                                                                                          \
		return aggregate_walk(dtp, NULL, &(struct order){ __VA_ARGS__ }, func, arg);       \
	}

SORTED_WALKER(valsorted, .by_key = false)
SORTED_WALKER(keysorted, .by_key = true)
SORTED_WALKER(valrevsorted, .is_reversed = true)
SORTED_WALKER(keyrevsorted, .by_key = true, .is_reversed = true)
SORTED_WALKER(valvarsorted, .mixes_variables = true)
SORTED_WALKER(keyvarsorted, .by_key = true, .mixes_variables = true)
SORTED_WALKER(valvarrevsorted, .is_reversed = true, .mixes_variables = true)
SORTED_WALKER(keyvarrevsorted, .by_key = true, .is_reversed = true, .mixes_variables = true)

/* ---- Several aggregations, joined by key ---- */

struct join {
	struct arena arena;
	struct aggregate_variable **variables; /* NULL for one that no enabled clause feeds */
	size_t count;
	struct aggregate_entry *blank; /* stands in for such a variable's values */
	VECTOR(struct ranked_entry *) rows;
};

static struct aggregate_entry *partner_in(const struct join *join, size_t position,
					  const struct aggregate_entry *entry)
{
	return join->variables[position] ? aggregate_find_partner(join->variables[position], entry)
					 : NULL;
}

/* A key's row is added on behalf of the first variable that has it. */
static bool add_row(struct join *join, size_t position, struct aggregate_entry *entry)
{
	for (size_t i = 0; i < position; i++) {
		if (partner_in(join, i, entry))
			return true;
	}

	struct ranked_entry *row = calloc(join->count + 1, sizeof(*row));

	if (!row || !arena_push(&join->arena, &join->rows, row)) {
		free(row);
		return false;
	}
	row[0].entry = entry;
	for (size_t i = 0; i < join->count; i++) {
		struct aggregate_entry *value = partner_in(join, i, entry);

		if (!value)
			value = join->variables[i] ? join->variables[i]->blank : join->blank;
		set_scale(&value->data, &(dtrace_aggdata_t){ 0 });
		row[i + 1] = order_rank(value);
	}
	return true;
}

static bool join_variables(const dtrace_hdl_t *dtp, struct join *join, const dtrace_aggvarid_t *ids)
{
	join->variables =
		arena_array(&join->arena, join->count, sizeof(struct aggregate_variable *));
	if (!join->variables)
		return false;
	for (size_t i = 0; i < join->count; i++) {
		join->variables[i] = aggregate_store_find(&dtp->aggregates, ids[i]);
		if (join->variables[i] && !join->blank)
			join->blank = join->variables[i]->blank;
	}
	for (size_t i = 0; i < join->count; i++) {
		for (size_t j = 0; join->variables[i] && j < join->variables[i]->entries.count;
		     j++) {
			if (!add_row(join, i, join->variables[i]->entries.items[j]))
				return false;
		}
	}
	return true;
}

static int visit_rows(dtrace_hdl_t *dtp, struct join *join, dtrace_aggregate_walk_joined_f *visit,
		      void *argument)
{
	const struct order order = order_from_options(dtp);
	const dtrace_aggdata_t **data =
		arena_array(&join->arena, join->count + 1, sizeof(dtrace_aggdata_t *));

	if (!data)
		return handle_fail_code(dtp, EDT_NOMEM);
	order_sort_rows(&order, join->rows.items, join->rows.count, join->count);
	dtp->error = 0;
	VECTOR_EACH (row, &join->rows) {
		for (size_t i = 0; i <= join->count; i++)
			data[i] = &(*row)[i].entry->data;

		/* A row is not one entry, so the verdicts that change an entry do not apply. */
		const int verdict = visit(data, (int)join->count + 1, argument);

		if (verdict == DTRACE_AGGWALK_ERROR || verdict == DTRACE_AGGWALK_ABORT)
			return obey(dtp, NULL, verdict);
	}
	return 0;
}

int dtrace_aggregate_walk_joined(dtrace_hdl_t *dtp, dtrace_aggvarid_t *variables, int count,
				 dtrace_aggregate_walk_joined_f *func, void *arg)
{
	struct join join = { .count = (size_t)count };

	if (!variables || count <= 0 || !func)
		return handle_fail_code(dtp, EINVAL);
	for (int i = 0; i < count; i++) {
		if (variables[i] <= DTRACE_AGGVARIDNONE)
			return handle_fail_code(dtp, EDT_BADAGGVAR);
		if (dtp->run.is_active && aggregate_store_declare(dtp, variables[i]) < 0)
			return -1;
	}

	const int result = join_variables(dtp, &join, variables) ? visit_rows(dtp, &join, func, arg)
								 : handle_fail_code(dtp, EDT_NOMEM);

	VECTOR_EACH (row, &join.rows)
		free(*row);
	arena_free(&join.arena);
	return result;
}
