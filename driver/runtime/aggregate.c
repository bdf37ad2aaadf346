/*
 * Aggregations. Each thread has its own table, so an update is plain loads and stores. Tallies
 * are only ever appended; the tracer copies them and works out what is new.
 */
#include "driver/runtime/context.h"
#include "driver/runtime/histogram.h"

enum { HEADER_WORDS = sizeof(struct tally) / sizeof(uint64_t) };

/* Count, sum, and the sum of squares in 128 bits with the low half first. */
static void add_sample(uint64_t *data, int64_t value)
{
	__extension__ typedef unsigned __int128 uint128_t;
	const uint64_t magnitude = value < 0 ? -(uint64_t)value : (uint64_t)value;
	const uint128_t squares =
		((uint128_t)data[3] << 64 | data[2]) + (uint128_t)magnitude * magnitude;

	data[0]++;
	data[1] += (uint64_t)value;
	data[2] = (uint64_t)squares;
	data[3] = (uint64_t)(squares >> 64);
}

static inline void update(const struct image_action *action, uint64_t *data, int64_t value,
			  int64_t increment)
{
	switch (action->kind) {
	case DTRACEAGG_COUNT:
		data[0]++;
		break;
	case DTRACEAGG_SUM:
		data[0] += (uint64_t)value;
		break;
	case DTRACEAGG_MIN:
		if (value < (int64_t)data[0])
			data[0] = (uint64_t)value;
		break;
	case DTRACEAGG_MAX:
		if (value > (int64_t)data[0])
			data[0] = (uint64_t)value;
		break;
	case DTRACEAGG_AVG:
		data[0]++;
		data[1] += (uint64_t)value;
		break;
	case DTRACEAGG_STDDEV:
		add_sample(data, value);
		break;
	case DTRACEAGG_QUANTIZE:
		data[quantize_bucket(value)] += (uint64_t)increment;
		break;
	case DTRACEAGG_LQUANTIZE:
		data[lquantize_bucket(action->argument, value)] += (uint64_t)increment;
		break;
	default:
		data[min_u64(llquantize_bucket(action->argument, value, false),
			     aggregation_value_words(action->kind, action->size) - 1)] +=
			(uint64_t)increment;
	}
}

/* What an update is aimed at. */
struct target {
	struct tally_table *table;
	uint64_t *words;
	uint64_t capacity; /* in words */
	uint32_t *bucket;
	uint32_t hash;
	uint32_t aggregation;
	uint64_t length; /* of the whole tally, in words */
};

/* A chain runs from newer tallies to older ones, so a link that does not go down is corrupt. */
static uint64_t *find_value(const struct target *target, const struct key *key)
{
	uint64_t limit = target->capacity;

	for (uint64_t link = SHARED_LOAD(*target->bucket); link && link <= limit;) {
		if (link - 1 + HEADER_WORDS > target->capacity)
			break;

		struct tally *tally = (struct tally *)(target->words + link - 1);

		if (tally->hash == target->hash && tally->aggregation == target->aggregation &&
		    tally->key_words == key->count &&
		    link - 1 + target->length <= target->capacity &&
		    words_equal(tally->words, key->words, key->count))
			return tally->words + key->count;
		limit = link - 1;
		link = SHARED_LOAD(tally->next);
	}
	return NULL;
}

static void insert(struct context *context, const struct target *target,
		   const struct image_action *action, const struct key *key, int64_t value,
		   int64_t increment)
{
	struct tally_table *table = target->table;
	const uint64_t start = SHARED_LOAD(table->used) / sizeof(uint64_t);
	const uint64_t charged = (uint64_t)table->charged + action->offset + action->size;

	if (charged > context->image->aggregation_size ||
	    start + target->length > target->capacity) {
		count_drop(context, COUNT_AGGREGATION_DROPS);
		return;
	}

	struct tally *tally = (struct tally *)(target->words + start);
	uint64_t *data = tally->words + key->count;

	*tally = (struct tally){ *target->bucket, target->hash, target->aggregation, key->count };
	__builtin_memmove(tally->words, key->words, key->count * sizeof(uint64_t));
	__builtin_memset(data, 0, (target->length - HEADER_WORDS - key->count) * sizeof(uint64_t));
	if (action->kind == DTRACEAGG_MIN || action->kind == DTRACEAGG_MAX)
		data[0] = (uint64_t)value;
	update(action, data, value, increment);
	table->charged = (uint32_t)charged;
	SHARED_STORE(table->used, (uint32_t)((start + target->length) * sizeof(uint64_t)));
	SHARED_STORE(*target->bucket, (uint32_t)start + 1);
}

void aggregate(struct context *context, const struct image_action *action, uint32_t id,
	       const struct key *key, int64_t value, int64_t increment)
{
	const struct image *image = context->image;
	struct slot *slot = context->slot;
	const uint32_t generation = SHARED_LOAD(slot->next_generation);
	const uint32_t half = generation % 2;
	const uint32_t hash = (uint32_t)hash_words(key->words, key->count, id);
	const struct target target = {
		.table = &slot->tables[half],
		.words = SPAN_AT(slot, uint64_t, image->tallies[half]),
		.capacity = image->tallies[half].size / sizeof(uint64_t),
		.bucket =
			SPAN_AT(slot, uint32_t, image->buckets[half]) + (hash & image->bucket_mask),
		.hash = hash,
		.aggregation = id,
		.length = (uint64_t)HEADER_WORDS + key->count +
			  aggregation_value_words(action->kind, action->size),
	};
	const uint64_t sequence = target.table->sequence | 1;

	SHARED_STORE(slot->generation, generation);
	SHARED_STORE(target.table->sequence, sequence);
	__atomic_thread_fence(__ATOMIC_RELEASE);

	uint64_t *data = find_value(&target, key);

	if (data)
		update(action, data, value, increment);
	else
		insert(context, &target, action, key, value, increment);
	SHARED_STORE(target.table->sequence, sequence + 1);
}
