/*
 * AGGSNAP. The tracer never waits for a thread, and a thread never for the tracer. A snapshot asks
 * the thread to move to its other table, copies the present one, and reports how it differs from
 * the last copy. An update that the copy missed is in the next difference. Once the thread has
 * moved, the table is read a last time and emptied.
 */
#include "driver/tallies.h"

#include <string.h>

#include "driver/core.h"
#include "driver/runtime/histogram.h"
#include "driver/runtime/text.h"

enum { WORD = sizeof(uint64_t), COPY_ATTEMPTS = 4 };

struct table_reader {
	uint32_t generation;
	uint64_t sequence;	/* of the table, when it was last copied */
	struct buffer reported; /* that copy */
	uint64_t drops_seen;
};

/* What the program says about a tally. */
struct shape {
	const struct image_clause *clause;
	const struct image_action *action;
	const struct probe *probe;
	size_t size;
};

bool tallies_init(struct run *run)
{
	run->tallies.readers =
		calloc(1 + run->memory.image->slot_count, sizeof(struct table_reader));
	return run->tallies.readers != NULL;
}

/* The tally at an offset of a private copy; NULL if what lies there is not one. */
static struct tally *tally_at(const struct enablings *enablings, const struct buffer *tallies,
			      size_t offset, struct shape *shape)
{
	if (tallies->size - offset < sizeof(struct tally))
		return NULL;

	struct tally *tally = (struct tally *)(tallies->bytes + offset);
	const struct aggregation *aggregation = aggregation_by_id(enablings, tally->aggregation);

	if (!aggregation)
		return NULL;

	const struct enabling *enabling = enabling_by_epid(enablings, aggregation->epid);

	shape->clause = enabling_clause(enablings, enabling)->image;
	shape->action = &shape->clause->actions[aggregation->action];
	shape->probe = enabling->probe;
	shape->size = sizeof(*tally) +
		      WORD * ((size_t)tally->key_words +
			      aggregation_value_words(shape->action->kind, shape->action->size));
	return shape->size <= tallies->size - offset ? tally : NULL;
}

/* An extreme is no sum: merging it a second time does no harm. */
static void subtract(const struct image_action *action, uint64_t *value, const uint64_t *before)
{
	if (action->kind == DTRACEAGG_MIN || action->kind == DTRACEAGG_MAX)
		return;
	if (action->kind == DTRACEAGG_STDDEV)
		value[3] -= value[2] < before[2];
	for (uint32_t i = 0; i < aggregation_value_words(action->kind, action->size); i++)
		value[i] -= before[i];
}

static void report_changes(struct driver *driver, const struct buffer *reported)
{
	struct tallies *tallies = &driver->run.tallies;
	struct shape shape;

	for (size_t offset = 0; offset < tallies->copy.size; offset += shape.size) {
		const struct tally *tally =
			tally_at(&driver->enablings, &tallies->copy, offset, &shape);

		if (!tally) {
			tallies->drops++;
			return;
		}

		const struct tally *before = offset + shape.size <= reported->size
						     ? (struct tally *)(reported->bytes + offset)
						     : NULL;

		if (before && memcmp(tally, before, shape.size) == 0)
			continue;

		struct tally *change = buffer_extend(&tallies->pending, shape.size);

		if (!change) {
			tallies->drops++;
			continue;
		}
		memcpy(change, tally, shape.size);
		if (before)
			subtract(shape.action, change->words + tally->key_words,
				 before->words + tally->key_words);
	}
}

/*
 * Returns the sequence from before the copy. A copy that an update has torn is tried again, but a
 * thread may be stopped in mid-update: the next snapshot then makes up the difference.
 */
static uint64_t copy_table(const struct run *run, const struct slot *slot, uint32_t half,
			   struct buffer *copy)
{
	const struct span span = run->memory.image->tallies[half];
	const struct tally_table *table = &slot->tables[half];
	uint64_t sequence = 0;

	for (int i = 0; i < COPY_ATTEMPTS; i++) {
		sequence = SHARED_LOAD(table->sequence);
		buffer_truncate(copy, 0);
		buffer_append(copy, SPAN_AT(slot, char, span),
			      min_u64(SHARED_LOAD(table->used), span.size));
		__atomic_thread_fence(__ATOMIC_ACQUIRE);
		if (sequence % 2 == 0 && sequence == SHARED_LOAD(table->sequence))
			break;
	}
	return sequence;
}

/* False if memory ran out; nothing is lost, as the table can be read again. */
static bool read_table(struct driver *driver, const struct slot *slot, struct table_reader *reader)
{
	struct tallies *tallies = &driver->run.tallies;
	const uint32_t half = reader->generation % 2;

	if (SHARED_LOAD(slot->tables[half].sequence) == reader->sequence)
		return true;

	const uint64_t sequence = copy_table(&driver->run, slot, half, &tallies->copy);
	const struct buffer copy = tallies->copy;

	if (copy.failed) {
		buffer_free(&tallies->copy);
		return false;
	}
	report_changes(driver, &reader->reported);
	tallies->copy = reader->reported;
	reader->reported = copy;
	reader->sequence = sequence;
	return true;
}

/* Clears only the buckets in use, so the others' pages stay untouched. */
static void empty_table(const struct driver *driver, struct slot *slot, struct table_reader *reader)
{
	const struct image *image = driver->run.memory.image;
	const uint32_t half = reader->generation % 2;
	uint32_t *buckets = SPAN_AT(slot, uint32_t, image->buckets[half]);
	const struct tally *tally;
	struct shape shape;

	for (size_t offset = 0;
	     (tally = tally_at(&driver->enablings, &reader->reported, offset, &shape));
	     offset += shape.size)
		buckets[tally->hash & image->bucket_mask] = 0;
	slot->tables[half] = (struct tally_table){ 0, 0, 0 };
	buffer_truncate(&reader->reported, 0);
	reader->sequence = 0;
}

static bool gather_slot(struct driver *driver, uint32_t number)
{
	struct tallies *tallies = &driver->run.tallies;
	struct table_reader *reader = &tallies->readers[number];
	struct slot *slot = run_slot(&driver->run, number);
	const uint32_t generation = SHARED_LOAD(slot->generation);

	tallies->drops +=
		count_since(&slot->counters[COUNT_AGGREGATION_DROPS], &reader->drops_seen);
	if (generation != reader->generation) {
		if (!read_table(driver, slot, reader))
			return false;
		empty_table(driver, slot, reader);
		reader->generation = generation;
	}
	SHARED_STORE(slot->next_generation, generation + 1);
	return read_table(driver, slot, reader);
}

void tallies_take(struct run *run, const void *bytes, size_t size)
{
	buffer_append(&run->tallies.pending, bytes, size);
	run->tallies.drops += run->tallies.pending.failed;
}

static bool gather(struct driver *driver)
{
	const struct run *run = &driver->run;

	for (uint32_t i = 0, count = run_slot_count(run); i < count; i++)
		if (!gather_slot(driver, i))
			return false;
	return !run->kernel || run->kernel->gather_tallies(run->kernel_self);
}

static void put_fixed_key(const struct image *image, const struct shape *shape,
			  const struct image_action *key, char *to)
{
	const struct image_expression *expression = &key->expression;

	if (key->passing == PASS_VALUE) {
		integer_store(to, key->size, expression->value);
		return;
	}

	const struct image_probe *probe = IMAGE_AT(image, struct image_probe, shape->probe->entry);
	const char *text = IMAGE_AT(image, char,
				    expression->form == FORM_PROBE_FIELD
					    ? probe->fields[expression->value]
					    : expression->value - region_address(REGION_IMAGE, 0));

	memcpy(to, text, strnlen(text, key->size));
}

/* Writes a tally as illumos lays out an aggregation's entry. False if its key is malformed. */
static bool expand(const struct image *image, const struct tally *tally, const struct shape *shape,
		   char *to)
{
	const struct image_action *action = shape->action;
	const uint64_t *word = tally->words;
	const uint64_t *value = tally->words + tally->key_words;
	const size_t skipped = aggregation_has_parameters(action->kind) ? WORD : 0;

	memset(to, 0, action->offset);
	memcpy(to, &tally->aggregation, sizeof(dtrace_aggid_t));
	for (const struct image_action *key = clause_first_key(shape->clause, action); key < action;
	     key++) {
		if (key->role == ROLE_FIXED_KEY)
			put_fixed_key(image, shape, key, to + key->offset);
		if (key->role != ROLE_KEY)
			continue;
		if (word == value)
			return false;

		const uint64_t first = *word++;

		if (key->kind == DTRACEACT_DIFEXPR && key->passing == PASS_VALUE) {
			integer_store(to + key->offset, key->size, first);
			continue;
		}
		if (first > key->size || first > (uint64_t)(value - word) * WORD)
			return false;
		memcpy(to + key->offset, word, first);
		word += align_up(first, WORD) / WORD;
	}
	memcpy(to + action->offset, &action->argument, skipped);
	memcpy(to + action->offset + skipped, value, action->size - skipped);
	return true;
}

static uint64_t hand_over(struct driver *driver, char *to)
{
	const struct image *image = driver->run.memory.image;
	struct tallies *tallies = &driver->run.tallies;
	const struct tally *tally;
	struct shape shape;
	uint64_t size = 0;

	while ((tally = tally_at(&driver->enablings, &tallies->pending, tallies->taken, &shape))) {
		const uint64_t entry_size = (uint64_t)shape.action->offset + shape.action->size;
		const bool fits = size + entry_size <= image->aggregation_size;

		if (!fits && size > 0)
			break;
		if (fits && expand(image, tally, &shape, to + size) &&
		    run_complete_stacks(&driver->run, clause_first_key(shape.clause, shape.action),
					shape.action, ROLE_KEY, to + size))
			size += entry_size;
		else
			tallies->drops++;
		tallies->taken += shape.size;
	}
	return size;
}

int tallies_snapshot(struct driver *driver, dtrace_bufdesc_t *description)
{
	struct run *run = &driver->run;
	struct tallies *tallies = &run->tallies;

	*description = (dtrace_bufdesc_t){ .dtbd_cpu = description->dtbd_cpu,
					   .dtbd_data = description->dtbd_data,
					   .dtbd_timestamp = driver_timebase(driver)->now(driver) };
	if (description->dtbd_cpu != run->home_cpu)
		return 0;
	if (tallies->taken == 0 && !gather(driver))
		return error_no_memory(&driver->error);
	description->dtbd_size = hand_over(driver, description->dtbd_data);
	description->dtbd_drops = tallies->drops;
	tallies->drops = 0;
	if (tallies->taken < tallies->pending.size)
		return 1;
	tallies->taken = 0;
	if (tallies->pending.failed)
		buffer_free(&tallies->pending);
	buffer_truncate(&tallies->pending, 0);
	return 0;
}

void tallies_free(struct run *run)
{
	for (uint32_t i = 0; run->tallies.readers && i <= run->memory.image->slot_count; i++)
		buffer_free(&run->tallies.readers[i].reported);
	free(run->tallies.readers);
	buffer_free(&run->tallies.copy);
	buffer_free(&run->tallies.pending);
}
