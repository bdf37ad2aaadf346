/* Compares entries by key and by value. */
#include "libdtrace/aggregate/order.h"

#include <endian.h>

#include "libdtrace/aggregate/statistics.h"
#include "libdtrace/handle.h"

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

struct order order_from_options(const dtrace_hdl_t *dtp)
{
	return (struct order){ .by_key = option_is_set(dtp, DTRACEOPT_AGGSORTKEY),
			       .is_reversed = option_is_set(dtp, DTRACEOPT_AGGSORTREV),
			       .key_position = (size_t)option_or(dtp, DTRACEOPT_AGGSORTKEYPOS, 0),
			       .value_position = (size_t)option_or(dtp, DTRACEOPT_AGGSORTPOS, 0) };
}

struct ranked_entry order_rank(struct aggregate_entry *entry)
{
	return (struct ranked_entry){ statistic_weight(aggregate_value(&entry->data)), entry, 0 };
}

/* Integers compare as unsigned, as they do on illumos. */
static int compare_key(struct value a, struct value b)
{
	struct symbolic_value symbolic;

	if (a.size != b.size)
		return COMPARE(a.size, b.size);
	if (value_is_integer(a))
		return COMPARE(value_unsigned(a), value_unsigned(b));
	if (!value_as_symbol(a, &symbolic))
		return memcmp(a.bytes, b.bytes, a.size);

	const size_t word = value_word(a, 0) == value_word(b, 0);

	return COMPARE(value_word(a, word), value_word(b, word));
}

static size_t first_key(const struct order *order, const dtrace_aggdesc_t *layout)
{
	return order->key_position < (size_t)layout->dtagd_nrecs - 2 ? order->key_position : 0;
}

static int compare_keys(const struct order *order, const dtrace_aggdata_t *a,
			const dtrace_aggdata_t *b)
{
	const dtrace_recdesc_t *a_records = a->dtada_desc->dtagd_rec;
	const dtrace_recdesc_t *b_records = b->dtada_desc->dtagd_rec;
	const size_t count = (size_t)a->dtada_desc->dtagd_nrecs - 2;
	const size_t first = first_key(order, a->dtada_desc);
	int result = COMPARE(a->dtada_desc->dtagd_nrecs, b->dtada_desc->dtagd_nrecs);

	for (size_t i = 0; i < count && result == 0; i++) {
		const size_t at = 1 + (first + i) % count;

		result = compare_key(value_at(a->dtada_data, &a_records[at]),
				     value_at(b->dtada_data, &b_records[at]));
	}
	return result;
}

static int compare_values(const struct ranked_entry *a, const struct ranked_entry *b)
{
	if (a->weight != b->weight)
		return COMPARE(a->weight, b->weight);

	const int64_t a_count = statistic_weightless_count(aggregate_value(&a->entry->data));
	const int64_t b_count = statistic_weightless_count(aggregate_value(&b->entry->data));

	return COMPARE(a_count, b_count);
}

/* Among mixed variables, values compare only if they have as many keys and the same function. */
static int compare_kinds(const dtrace_aggdesc_t *a, const dtrace_aggdesc_t *b)
{
	if (a->dtagd_nrecs != b->dtagd_nrecs)
		return COMPARE(a->dtagd_nrecs, b->dtagd_nrecs);
	return COMPARE(aggregate_value_record(a)->dtrd_action,
		       aggregate_value_record(b)->dtrd_action);
}

static int compare_entries(const void *first, const void *second, void *context)
{
	const struct order *order = context;
	const struct ranked_entry *a = order->is_reversed ? second : first;
	const struct ranked_entry *b = order->is_reversed ? first : second;
	const int by_variable = COMPARE(a->entry->variable->id, b->entry->variable->id);
	int result = 0;

	if (!order->by_key && by_variable != 0)
		result = compare_kinds(a->entry->data.dtada_desc, b->entry->data.dtada_desc);
	if (result == 0 && !order->by_key)
		result = compare_values(a, b);
	if (result == 0)
		result = compare_keys(order, &a->entry->data, &b->entry->data);
	return result ? result : by_variable;
}

/* ---- Hints: in a large sort, each look at an entry is a miss in the processor's cache ---- */

static struct value leading_key(const struct order *order, const struct ranked_entry *ranked)
{
	const dtrace_aggdata_t *data = &ranked->entry->data;

	return value_at(data->dtada_data,
			&data->dtada_desc->dtagd_rec[1 + first_key(order, data->dtada_desc)]);
}

/* How many bytes all the leading keys start with; or -1 if they are not all of one kind. */
static int64_t common_start(const struct order *order, const struct ranked_entry *entries,
			    size_t count)
{
	const struct value model = leading_key(order, entries);
	size_t length = model.size;

	for (size_t i = 1; i < count; i++) {
		const struct value key = leading_key(order, &entries[i]);
		size_t same = 0;

		if (entries[i].entry->data.dtada_desc->dtagd_nrecs !=
			    entries->entry->data.dtada_desc->dtagd_nrecs ||
		    key.size != model.size || key.record->dtrd_action != model.record->dtrd_action)
			return -1;
		while (same < length && key.bytes[same] == model.bytes[same])
			same++;
		length = same;
	}
	return (int64_t)length;
}

/* Of two keys that share their first skipped bytes, the one with the lower hint comes first. */
static uint64_t hint_for(struct value key, size_t skipped)
{
	struct symbolic_value symbolic;
	uint64_t bytes = 0;

	if (value_is_integer(key))
		return value_unsigned(key);
	if (value_as_symbol(key, &symbolic))
		return value_word(key, skipped >= sizeof(uint64_t));
	memcpy(&bytes, key.bytes + skipped, min_u64(key.size - skipped, sizeof(bytes)));
	return be64toh(bytes);
}

/* Equal weights do not make distributions equal, and so their keys may not be what decides. */
static bool give_hints(const struct order *order, struct ranked_entry *entries, size_t count)
{
	if (order->mixes_variables ||
	    (!order->by_key && statistic_is_distribution(aggregate_value(&entries->entry->data))))
		return false;

	const int64_t skipped = common_start(order, entries, count);

	for (size_t i = 0; skipped >= 0 && i < count; i++)
		entries[i].key_hint = hint_for(leading_key(order, &entries[i]), (size_t)skipped);
	return skipped >= 0;
}

static int compare_with_hints(const void *first, const void *second, void *context)
{
	const struct order *order = context;
	const struct ranked_entry *a = order->is_reversed ? second : first;
	const struct ranked_entry *b = order->is_reversed ? first : second;

	if (!order->by_key && a->weight != b->weight)
		return COMPARE(a->weight, b->weight);
	if (a->key_hint != b->key_hint)
		return COMPARE(a->key_hint, b->key_hint);
	return compare_keys(order, &a->entry->data, &b->entry->data);
}

void order_sort(const struct order *order, struct ranked_entry *entries, size_t count)
{
	if (count > 1)
		qsort_r(entries, count, sizeof(*entries),
			give_hints(order, entries, count) ? compare_with_hints : compare_entries,
			(void *)order);
}

/* ---- Joined aggregations ---- */

struct row_order {
	const struct order *order;
	size_t value_count;
};

static int compare_rows(const void *first, const void *second, void *context)
{
	const struct order *order = ((const struct row_order *)context)->order;
	const size_t count = ((const struct row_order *)context)->value_count;
	const size_t start = order->value_position < count ? order->value_position : 0;
	const struct ranked_entry *a =
		*(struct ranked_entry *const *)(order->is_reversed ? second : first);
	const struct ranked_entry *b =
		*(struct ranked_entry *const *)(order->is_reversed ? first : second);
	int result = 0;

	for (size_t i = 0; !order->by_key && i < count && result == 0; i++) {
		const size_t at = 1 + (start + i) % count;

		result = compare_values(&a[at], &b[at]);
	}
	return result ? result : compare_keys(order, &a->entry->data, &b->entry->data);
}

void order_sort_rows(const struct order *order, struct ranked_entry **rows, size_t count,
		     size_t value_count)
{
	struct row_order context = { order, value_count };

	if (count > 1)
		qsort_r(rows, count, sizeof(struct ranked_entry *), compare_rows, &context);
}
