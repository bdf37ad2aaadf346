/*
 * Aggregations, in a table for each CPU. Updates are atomic, since a firing may be interrupted by
 * another. Two that add one key at once leave it twice, and the tracer merges those.
 */
#include "driver/bpf/kernel/kernel.h"
#include "driver/runtime/histogram.h"

/* A tally's value is found by a place, which is 0 if the update has been dropped. */
struct tally_search {
	uint64_t entry;
	uint64_t link; /* the offset of the tally that is being compared, or 0 */
	uint64_t word;
	uint64_t hash;
	uint64_t aggregation;
	uint64_t is_found;
};

static uint64_t *tally_word(char *entry, uint64_t offset)
{
	return word_in(entry, offset, SETTING(tallies_size));
}

static uint32_t *bucket_of(char *entry, uint64_t hash)
{
	return (uint32_t *)entry + masked(hash, SETTING(bucket_mask));
}

/* Compares one word, or moves down the chain. */
static long search_turn(uint32_t turn, struct workspace **frame)
{
	struct workspace *work = *frame;
	struct tally_search *search = LOOP_STATE(work, inner_loop, struct tally_search);
	const uint64_t count = work->keys[KEY_OF_AGGREGATION].count;
	char *entry = map_entry(tallies, (uint32_t)search->entry);

	(void)turn;
	if (!entry || !search->link)
		return LOOP_END;

	const struct tally *tally = (const struct tally *)tally_word(entry, search->link);

	if (tally->hash != search->hash || tally->aggregation != search->aggregation ||
	    tally->key_words != count ||
	    (count > 0 && *tally_word(entry, search->link + sizeof(*tally) + search->word * WORD) !=
				  key_word(work, KEY_OF_AGGREGATION, search->word))) {
		search->link = tally->next;
		search->word = 0;
		return LOOP_ON;
	}
	search->is_found = ++search->word >= count;
	return search->is_found ? LOOP_END : LOOP_ON;
}

/* Returns the table and the bytes that it had used; UINT64_MAX if there is no room. */
ROUTINE uint64_t tally_reserve(struct workspace *work, uint64_t size, uint64_t charge)
{
	struct cpu_state *state = cpu_state(work->cpu);

#pragma clang loop unroll(disable)
	for (int i = 0; i < SWAP_TRIES; i++) {
		const uint64_t before = READ(state->tallies);

		if ((before << 1 >> (1 + TALLIES_CHARGED_SHIFT)) + charge >
			    SETTING(aggregation_size) ||
		    SETTING(tallies) + (uint32_t)before + size > SETTING(tallies_size))
			break;
		if (SWAP(state->tallies, before, before + (charge << TALLIES_CHARGED_SHIFT) + size))
			return before;
	}
	count_drop(work, COUNT_AGGREGATION_DROPS);
	return UINT64_MAX;
}

static uint64_t entry_for(const struct workspace *work, uint64_t state)
{
	return 2 * work->cpu + (state >> TALLIES_HALF_SHIFT);
}

ROUTINE uint64_t tally_insert(struct workspace *work, uint64_t words, uint64_t charge,
			      uint64_t initial)
{
	const struct tally_search *search = LOOP_STATE(work, inner_loop, struct tally_search);
	const uint64_t key_size = work->keys[KEY_OF_AGGREGATION].count * WORD;
	const uint64_t state =
		tally_reserve(work, sizeof(struct tally) + key_size + words * WORD, charge);
	const uint64_t offset = SETTING(tallies) + (uint32_t)state;
	const uint64_t key =
		place_in(AREA_TALLIES, entry_for(work, state), offset + sizeof(struct tally));

	if (state == UINT64_MAX)
		return 0;
	move(work, key, address_of(work, work) + key_place(KEY_OF_AGGREGATION), key_size,
	     MOVE_BYTES);
	move(work, key + key_size, 0, words * WORD, MOVE_ZEROS);

	char *entry = map_entry(tallies, (uint32_t)entry_for(work, state));

	if (!entry)
		return 0;

	uint32_t *bucket = bucket_of(entry, search->hash);
	const uint32_t next = READ(*bucket);

	*tally_word(entry, (uint32_t)(key + key_size)) = initial;
	*(struct tally *)tally_word(entry, offset) =
		(struct tally){ next, (uint32_t)search->hash, (uint32_t)search->aggregation,
				(uint32_t)(key_size / WORD) };
	/* One that is left out of its chain is still reported. */
	(void)SWAP(*bucket, next, (uint32_t)offset);
	return key + key_size;
}

ROUTINE uint64_t tally_search(struct workspace *work, uint64_t shape, uint64_t initial)
{
	const struct tally_search *search = LOOP_STATE(work, inner_loop, struct tally_search);

	REPEAT(work, LOOP_TURNS_MAX, search_turn);
	if (!search->is_found)
		return tally_insert(work, shape >> 32, (uint32_t)shape, initial);
	return place_in(AREA_TALLIES, search->entry,
			search->link + sizeof(struct tally) +
				work->keys[KEY_OF_AGGREGATION].count * WORD);
}

/*
 * shape holds the words of the value in its high half, and the bytes to charge in its low half. A
 * key of at most one word that heads its chain, as most do, is found without a call.
 */
static uint64_t tally_find(struct workspace *work, uint64_t index, uint64_t shape, uint64_t initial)
{
	struct key_state *key = &work->keys[KEY_OF_AGGREGATION];
	const uint64_t aggregation = work->first_aggregation + index;
	const uint64_t hash = hash_finish(hash_step(key->hash, aggregation));
	const uint64_t number = entry_for(work, READ(cpu_state(work->cpu)->tallies));
	char *entry = map_entry(tallies, (uint32_t)number);

	if (!entry)
		return 0;

	const uint64_t link = READ(*bucket_of(entry, hash));
	const struct tally *first = (const struct tally *)tally_word(entry, link);
	uint64_t place = place_in(AREA_TALLIES, number, link + sizeof(*first) + key->count * WORD);

	if (!link || first->aggregation != aggregation || first->key_words != key->count ||
	    key->count > 1 ||
	    (key->count == 1 && first->words[0] != key_word(work, KEY_OF_AGGREGATION, 0))) {
		*LOOP_STATE(work, inner_loop, struct tally_search) =
			(struct tally_search){ number, link, 0, hash, aggregation, false };
		place = tally_search(work, shape, initial);
	}
	*key = (struct key_state){ 0, 0 };
	return place;
}

static uint64_t *value_at(uint64_t place, uint64_t index)
{
	char *entry = place ? map_entry(tallies, (uint32_t)(place << 8 >> (8 + PLACE_ENTRY_SHIFT)))
			    : NULL;

	return entry ? tally_word(entry, (uint32_t)place + index * WORD) : NULL;
}

static uint64_t add(uint64_t place, uint64_t index, uint64_t amount)
{
	uint64_t *word = value_at(place, index);

	if (word)
		__sync_fetch_and_add(word, amount);
	return 0;
}

/* count() too, as a sum of ones. */
ROUTINE uint64_t aggregate_sum(struct workspace *work, uint64_t index, uint64_t shape,
			       uint64_t value)
{
	return add(tally_find(work, index, shape, 0), 0, value);
}

static uint64_t keep_extreme(struct workspace *work, uint64_t place, uint64_t value, bool is_least)
{
	uint64_t *word = value_at(place, 0);

#pragma clang loop unroll(disable)
	for (int i = 0; word && i < SWAP_TRIES; i++) {
		const uint64_t before = READ(*word);

		if ((is_least ? (int64_t)value >= (int64_t)before
			      : (int64_t)value <= (int64_t)before) ||
		    SWAP(*word, before, value))
			return 0;
	}
	if (word)
		count_drop(work, COUNT_AGGREGATION_DROPS);
	return 0;
}

ROUTINE uint64_t aggregate_min(struct workspace *work, uint64_t index, uint64_t shape,
			       uint64_t value)
{
	return keep_extreme(work, tally_find(work, index, shape, value), value, true);
}

ROUTINE uint64_t aggregate_max(struct workspace *work, uint64_t index, uint64_t shape,
			       uint64_t value)
{
	return keep_extreme(work, tally_find(work, index, shape, value), value, false);
}

ROUTINE uint64_t aggregate_avg(struct workspace *work, uint64_t index, uint64_t shape,
			       uint64_t value)
{
	const uint64_t place = tally_find(work, index, shape, 0);

	add(place, 0, 1);
	return add(place, 1, value);
}

/* Count, sum, and the sum of squares in 128 bits with the low half first. */
ROUTINE uint64_t aggregate_stddev(struct workspace *work, uint64_t index, uint64_t shape,
				  uint64_t value)
{
	uint64_t *data = value_at(tally_find(work, index, shape, 0), 0);
	const uint64_t magnitude = (int64_t)value < 0 ? -value : value;
	const uint64_t low = (uint32_t)magnitude, high = magnitude >> 32;
	const uint64_t square = magnitude * magnitude;
	const uint64_t carried = (2 * low * high + (low * low >> 32)) >> 32;

	if (!data)
		return 0;
	__sync_fetch_and_add(&data[0], 1);
	__sync_fetch_and_add(&data[1], value);

	const uint64_t before = __sync_fetch_and_add(&data[2], square);

	__sync_fetch_and_add(&data[3], high * high + carried + (before + square < before));
	return 0;
}

ROUTINE uint64_t aggregate_quantize(struct workspace *work, uint64_t index, uint64_t shape,
				    uint64_t value)
{
	return add(tally_find(work, index, shape, 0), quantize_bucket((int64_t)value),
		   work->increment);
}

ROUTINE uint64_t aggregate_lquantize(struct workspace *work, uint64_t index, uint64_t shape,
				     uint64_t value, uint64_t parameters)
{
	return add(tally_find(work, index, shape, 0), lquantize_bucket(parameters, (int64_t)value),
		   work->increment);
}

static long order_turn(uint32_t turn, struct workspace **frame)
{
	(void)turn;
	return llquantize_step(LOOP_STATE(*frame, outer_loop, struct llquantize_walk)) ? LOOP_ON
										       : LOOP_END;
}

ROUTINE uint64_t aggregate_llquantize(struct workspace *work, uint64_t index, uint64_t shape,
				      uint64_t value, uint64_t parameters)
{
	struct llquantize_walk *walk = LOOP_STATE(work, outer_loop, struct llquantize_walk);

	llquantize_begin(walk, parameters, (int64_t)value, false);
	REPEAT(work, LOOP_TURNS_MAX, order_turn);
	return add(tally_find(work, index, shape, 0), min_u64(walk->bucket, (shape >> 32) - 1),
		   work->increment);
}
