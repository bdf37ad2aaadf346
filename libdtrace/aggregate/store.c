/* Merges the driver's aggregation buffers into a hash table for each variable. */
#include "libdtrace/aggregate/store.h"

#include <errno.h>

#include "libdtrace/aggregate/statistics.h"
#include "libdtrace/handle.h"

/* While probes fire, the driver may never run out; this many snapshots drain any backlog. */
enum { LIVE_SNAPSHOTS_MAX = 1024 };

/* ---- Keys ---- */

struct key {
	const char *bytes;
	size_t size;
};

/* The key records with the padding between them, which is zero in a tidy entry. */
static struct key key_of(const dtrace_aggdesc_t *layout, const char *data)
{
	const dtrace_recdesc_t *records = layout->dtagd_rec;
	const dtrace_recdesc_t *last = &records[layout->dtagd_nrecs - 2];

	if (last == records)
		return (struct key){ data, 0 };
	return (struct key){ data + records[1].dtrd_offset,
			     last->dtrd_offset + last->dtrd_size - records[1].dtrd_offset };
}

static struct key key_of_entry(const struct aggregate_entry *entry)
{
	return key_of(entry->data.dtada_desc, entry->data.dtada_data);
}

/* Copies an entry to zeroed memory, such that keys that print alike have the same bytes. */
static void tidy_entry(dtrace_hdl_t *dtp, char *to, const dtrace_aggdesc_t *layout,
		       const char *from)
{
	const dtrace_recdesc_t *records = layout->dtagd_rec;

	memcpy(to, from, sizeof(dtrace_aggid_t));
	for (int i = 0; i < layout->dtagd_nrecs; i++) {
		const struct value value = value_at(from, &records[i]);
		char *place = to + records[i].dtrd_offset;
		struct symbolic_value symbolic;

		memcpy(place, value.bytes, value.size);
		if (value_as_symbol(value, &symbolic) && symbolic.place.address != 0) {
			const uint64_t address =
				symbol_representative(dtp, symbolic.place, symbolic.detail);

			memcpy(place + symbolic.address_word * sizeof(address), &address,
			       sizeof(address));
		}
		if (value_is_user(value) && value.size > sizeof(uint64_t)) {
			const uint64_t shared =
				layout_representative(dtp, value_at(to, &records[i]));
			const uint64_t space = shared << 32 | (uint32_t)value_word(value, 0);

			memcpy(place, &space, sizeof(space));
		}
	}
}

/* ---- Entries ---- */

static char **per_cpu_values(const dtrace_hdl_t *dtp, struct value value)
{
	const size_t count = (size_t)dtp->run.per_cpu_count;
	char **values = calloc(count, sizeof(char *) + value.size);

	for (size_t cpu = 0; values && cpu < count; cpu++) {
		values[cpu] = (char *)(values + count) + cpu * value.size;
		memcpy(values[cpu], value.bytes, value.size);
	}
	return values;
}

static void entry_free(struct aggregate_entry *entry)
{
	if (entry)
		free(entry->data.dtada_percpu);
	free(entry);
}

void aggregate_entry_clear(const dtrace_hdl_t *dtp, struct aggregate_entry *entry)
{
	const dtrace_recdesc_t *record = aggregate_value_record(entry->data.dtada_desc);

	statistic_clear(entry->data.dtada_data + record->dtrd_offset, record);
	for (int cpu = 0; entry->data.dtada_percpu && cpu < dtp->run.per_cpu_count; cpu++)
		statistic_clear(entry->data.dtada_percpu[cpu], record);
}

/* The entry holds data's key and value, and credits the value to cpu alone. NULL on failure. */
static struct aggregate_entry *entry_new(dtrace_hdl_t *dtp, dtrace_aggdesc_t *layout,
					 const char *data, int cpu)
{
	struct enabled_clause *clause = lookup_clause(dtp, layout->dtagd_epid);
	const struct value value = value_at(data, aggregate_value_record(layout));

	if (!clause)
		return NULL;

	struct aggregate_entry *entry = calloc(1, sizeof(*entry) + layout->dtagd_size);
	char **per_cpu = dtp->settings.per_cpu_aggregations ? per_cpu_values(dtp, value) : NULL;

	if (!entry || (dtp->settings.per_cpu_aggregations && !per_cpu)) {
		free(entry);
		free(per_cpu);
		handle_fail_code(dtp, EDT_NOMEM);
		return NULL;
	}
	for (int other = 0; per_cpu && other < dtp->run.per_cpu_count; other++) {
		if (other != cpu)
			statistic_clear(per_cpu[other], value.record);
	}
	entry->data =
		(dtrace_aggdata_t){ .dtada_handle = dtp,
				    .dtada_desc = layout,
				    .dtada_edesc = clause->layout,
				    .dtada_pdesc = &clause->probe,
				    .dtada_data = memcpy(entry->words, data, layout->dtagd_size),
				    .dtada_normal = 1,
				    .dtada_size = layout->dtagd_size,
				    .dtada_percpu = per_cpu,
				    .dtada_flags = per_cpu ? DTRACE_A_PERCPU : 0 };
	return entry;
}

/* Takes ownership of entry, which is NULL if making it failed. */
static int entry_insert(dtrace_hdl_t *dtp, struct aggregate_variable *variable,
			struct aggregate_entry *entry)
{
	if (!entry)
		return -1;

	const struct key key = key_of_entry(entry);

	entry->variable = variable;
	entry->index = variable->entries.count;
	if (!vector_reserve(&variable->entries, 1) ||
	    !table_put(&variable->by_key, key.bytes, key.size, entry)) {
		entry_free(entry);
		return handle_fail_code(dtp, EDT_NOMEM);
	}
	variable->entries.items[variable->entries.count++] = entry;
	return 0;
}

void aggregate_entry_remove(struct aggregate_entry *entry)
{
	struct aggregate_variable *variable = entry->variable;
	struct aggregate_entry *last = variable->entries.items[--variable->entries.count];
	const struct key key = key_of_entry(entry);

	table_remove(&variable->by_key, key.bytes, key.size);
	variable->entries.items[entry->index] = last;
	last->index = entry->index;
	entry_free(entry);
}

struct aggregate_entry *aggregate_find_partner(const struct aggregate_variable *variable,
					       const struct aggregate_entry *other)
{
	const struct key key = key_of_entry(other);

	return table_get(&variable->by_key, key.bytes, key.size);
}

/* ---- Variables ---- */

struct aggregate_variable *aggregate_store_find(const struct aggregate_store *store,
						dtrace_aggvarid_t id)
{
	return table_get(&store->by_id, &id, sizeof(id));
}

static struct aggregate_variable *variable_for(dtrace_hdl_t *dtp, dtrace_aggdesc_t *layout,
					       const char *data)
{
	struct aggregate_store *store = &dtp->aggregates;

	/* Another compiler's program tells the variable only through the first key. */
	if (layout->dtagd_varid == DTRACE_AGGVARIDNONE)
		layout->dtagd_varid = value_signed(value_at(data, layout->dtagd_rec));

	struct aggregate_variable *variable = aggregate_store_find(store, layout->dtagd_varid);

	if (variable)
		return variable;
	variable = handle_alloc(dtp, sizeof(*variable));
	if (!variable || !(variable->blank = entry_new(dtp, layout, data, DTRACE_CPUALL)))
		return NULL;
	variable->id = layout->dtagd_varid;
	aggregate_entry_clear(dtp, variable->blank);
	if (!vector_reserve(&store->variables, 1) ||
	    !table_put(&store->by_id, &variable->id, sizeof(variable->id), variable)) {
		entry_free(variable->blank);
		handle_fail_code(dtp, EDT_NOMEM);
		return NULL;
	}
	store->variables.items[store->variables.count++] = variable;
	return variable;
}

/* In the store's scratch buffer, until the next call. NULL on failure. */
static char *zeroed_entry(dtrace_hdl_t *dtp, const dtrace_aggdesc_t *layout)
{
	struct buffer *scratch = &dtp->aggregates.scratch;

	buffer_truncate(scratch, 0);
	buffer_repeat(scratch, 0, layout->dtagd_size);
	if (!scratch->failed)
		return scratch->bytes;
	buffer_free(scratch);
	handle_fail_code(dtp, EDT_NOMEM);
	return NULL;
}

/* The driver numbers its aggregating actions from 1, with no gaps. */
int aggregate_store_declare(dtrace_hdl_t *dtp, dtrace_aggvarid_t id)
{
	for (dtrace_aggid_t action = 1; !aggregate_store_find(&dtp->aggregates, id); action++) {
		dtrace_aggdesc_t *layout = lookup_aggregation(dtp, action);

		if (!layout)
			return dtp->error == EDT_DMISMATCH ? 0 : -1;
		if (layout->dtagd_varid != id)
			continue;

		const dtrace_recdesc_t *record = aggregate_value_record(layout);
		char *data = zeroed_entry(dtp, layout);

		if (!data)
			return -1;

		/* Where the function has no parameters, clearing the value wipes this again. */
		memcpy(data + record->dtrd_offset, &record->dtrd_arg, sizeof(record->dtrd_arg));
		if (!variable_for(dtp, layout, data))
			return -1;
	}
	return 0;
}

void aggregate_store_free(struct aggregate_store *store)
{
	VECTOR_EACH (item, &store->variables) {
		struct aggregate_variable *variable = *item;

		VECTOR_EACH (entry, &variable->entries)
			entry_free(*entry);
		entry_free(variable->blank);
		vector_free(&variable->entries);
		table_free(&variable->by_key);
	}
	vector_free(&store->variables);
	table_free(&store->by_id);
	buffer_free(&store->scratch);
}

/* ---- Snapshots ---- */

static int merge_entry(dtrace_hdl_t *dtp, dtrace_aggdesc_t *layout, const char *raw, int cpu)
{
	char *data = zeroed_entry(dtp, layout);

	if (!data)
		return -1;
	tidy_entry(dtp, data, layout, raw);

	const struct key key = key_of(layout, data);
	const struct value addition = value_at(data, aggregate_value_record(layout));
	struct aggregate_variable *variable = variable_for(dtp, layout, data);

	if (!variable)
		return -1;

	const struct value model = aggregate_value(&variable->blank->data);

	if (model.record->dtrd_action != addition.record->dtrd_action ||
	    model.size != addition.size)
		return handle_fail(dtp, EDT_DMISMATCH,
				   "aggregation %lld is fed by different functions",
				   (long long)variable->id);

	struct aggregate_entry *entry = table_get(&variable->by_key, key.bytes, key.size);

	if (!entry)
		return entry_insert(dtp, variable, entry_new(dtp, layout, data, cpu));
	statistic_merge((char *)aggregate_value(&entry->data).bytes, addition);
	if (entry->data.dtada_percpu)
		statistic_merge(entry->data.dtada_percpu[cpu], addition);
	return 0;
}

/*
 * A lookup in a large table waits for memory, so a key some entries ahead is sent for now. That
 * entry is mostly of the same action, and a wrong guess does no harm.
 */
static void look_ahead(const dtrace_hdl_t *dtp, const dtrace_aggdesc_t *layout, const char *raw,
		       size_t left)
{
	enum { DISTANCE = 8, SMALL_TABLE = 4096 };
	const struct aggregate_variable *variable =
		aggregate_store_find(&dtp->aggregates, layout->dtagd_varid);

	if (!variable || variable->entries.count < SMALL_TABLE ||
	    left <= (DISTANCE + 1) * (size_t)layout->dtagd_size)
		return;

	const struct key key = key_of(layout, raw + DISTANCE * (size_t)layout->dtagd_size);

	table_prefetch(&variable->by_key, key.bytes, key.size);
}

static int merge_snapshot(dtrace_hdl_t *dtp, const dtrace_bufdesc_t *snapshot, int cpu)
{
	dtrace_aggid_t id;

	for (size_t at = 0; snapshot->dtbd_size - at >= sizeof(id);) {
		memcpy(&id, snapshot->dtbd_data + at, sizeof(id));
		if (id == DTRACE_AGGIDNONE) {
			at += sizeof(id);
			continue;
		}

		dtrace_aggdesc_t *layout = lookup_aggregation(dtp, id);

		if (!layout)
			return -1;
		if (layout->dtagd_size > snapshot->dtbd_size - at)
			return handle_fail_code(dtp, EDT_DOFFSET);
		look_ahead(dtp, layout, snapshot->dtbd_data + at, snapshot->dtbd_size - at);
		if (merge_entry(dtp, layout, snapshot->dtbd_data + at, cpu) < 0)
			return -1;
		at += layout->dtagd_size;
	}
	return 0;
}

int aggregate_store_refresh(dtrace_hdl_t *dtp)
{
	for (int cpu = 0; cpu < dtp->run.cpu_count; cpu++) {
		int has_more = 1;

		for (size_t taken = 0;
		     has_more && (dtp->run.is_stopped || taken < LIVE_SNAPSHOTS_MAX); taken++) {
			dtrace_bufdesc_t snapshot;

			has_more = consumer_snapshot(dtp, DTRACEIOC_AGGSNAP, cpu, &snapshot);
			if (has_more < 0 || merge_snapshot(dtp, &snapshot, cpu) < 0)
				return -1;
		}
	}
	return 0;
}

int dtrace_aggregate_snap(dtrace_hdl_t *dtp)
{
	if (!dtp->run.is_active)
		return handle_fail_code(dtp, EINVAL);
	if (!run_take_turn(dtp, JOB_AGGREGATIONS) && run_is_paced(dtp, JOB_AGGREGATIONS))
		return 0;
	return aggregate_store_refresh(dtp);
}
