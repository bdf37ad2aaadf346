/*
 * BUFSNAP. A traced process can write anything into its ring at any moment, so a record is copied
 * first and judged afterwards, and what cannot be a record of this program counts as a drop.
 */
#include "driver/records.h"

#include <string.h>

#include "base/buffer.h"
#include "base/sorted.h"
#include "driver/core.h"

struct queued_record {
	uint64_t timestamp;
	size_t offset; /* in the queue's bytes */
	uint32_t size;
	bool is_wide;
};

struct cpu_queue {
	struct buffer bytes;
	VECTOR(struct queued_record) records;
	size_t taken;
	bool needs_sorting;
	uint64_t drops;
	uint32_t errors;
};

struct ring_reader {
	uint64_t tail;
	uint64_t drops_seen;
	uint64_t errors_seen;
};

bool records_init(struct run *run)
{
	run->records.queues = calloc(run->cpu_count, sizeof(struct cpu_queue));
	run->records.readers =
		calloc(1 + run->memory.image->slot_count, sizeof(struct ring_reader));
	return run->records.queues && run->records.readers;
}

static struct cpu_queue *queue_of(const struct run *run, uint32_t cpu)
{
	const bool is_bound = run->memory.image->only_cpu != IMAGE_ANY_CPU;

	return &run->records.queues[is_bound || cpu >= run->cpu_count ? run->home_cpu : cpu];
}

/* A speculation is shared memory too, but no clause that speculates can run a command. */
static const struct image_clause *clause_of(const struct driver *driver,
					    const dtrace_rechdr_t *header,
					    struct record_prefix prefix, bool may_command)
{
	const struct enabling *enabling = enabling_by_epid(&driver->enablings, header->dtrh_epid);

	if (!enabling)
		return NULL;

	const struct image_clause *clause = enabling_clause(&driver->enablings, enabling)->image;

	if (clause->record_size != prefix.size || (clause->commands && !may_command) ||
	    clause->speculates != ((prefix.flags & RECORD_COMMITTED) != 0))
		return NULL;
	return clause;
}

static bool enqueue(const struct driver *driver, struct cpu_queue *queue, const char *record,
		    struct record_prefix prefix, bool may_command)
{
	const size_t offset = queue->bytes.size;
	dtrace_rechdr_t header;

	memcpy(&header, record, sizeof(header));

	const struct image_clause *clause = clause_of(driver, &header, prefix, may_command);

	if (!clause || (queue->records.count == queue->records.capacity &&
			!vector_reserve(&queue->records, 1)))
		return false;

	char *copy = buffer_extend(&queue->bytes, prefix.size);
	const uint64_t timestamp = DTRACE_RECORD_LOAD_TIMESTAMP(&header);
	const size_t count = queue->records.count;

	if (!copy)
		return false;
	memcpy(copy, record, prefix.size);
	memcpy(copy, &header, sizeof(header));
	queue->needs_sorting |= count > 0 && timestamp < queue->records.items[count - 1].timestamp;
	queue->records.items[queue->records.count++] =
		(struct queued_record){ timestamp, offset, prefix.size, clause->is_wide };
	return true;
}

/*
 * A record from after the sweep began waits for the next, as a slot that has been passed may now
 * hold an earlier one. A time that has not yet come is a forged one, and must not block the ring.
 */
static bool is_too_new(const struct driver *driver, const char *record)
{
	dtrace_rechdr_t header;

	memcpy(&header, record, sizeof(header));

	const uint64_t timestamp = DTRACE_RECORD_LOAD_TIMESTAMP(&header);

	return driver->phase == PHASE_RUNNING && timestamp > driver->run.records.gathered_at &&
	       timestamp <= driver_timebase(driver)->now(driver);
}

/*
 * Reads from position up to *end, which it may bring forward, or to the end of the lap. False if
 * the ring is corrupt.
 */
static bool read_lap(const struct driver *driver, const struct slot *slot, uint64_t position,
		     uint64_t *end, bool may_command)
{
	const struct span ring = driver->run.memory.image->ring;
	struct record_prefix prefix;

	for (; position < *end; position += record_stride(prefix.size)) {
		const uint64_t offset = (uint32_t)position;

		if (offset % sizeof(uint64_t) || offset + sizeof(prefix) > ring.size)
			return false;

		const char *bytes = SPAN_AT(slot, char, ring) + offset;
		const uint64_t word = SHARED_LOAD(*(const uint64_t *)bytes);

		memcpy(&prefix, &word, sizeof(prefix));
		if (prefix.size == 0)
			break;
		if (prefix.size < sizeof(dtrace_rechdr_t) ||
		    offset + record_stride(prefix.size) > ring.size)
			return false;
		if (is_too_new(driver, bytes + sizeof(prefix))) {
			*end = position;
			break;
		}

		struct cpu_queue *queue = queue_of(&driver->run, prefix.cpu);

		if (!enqueue(driver, queue, bytes + sizeof(prefix), prefix, may_command))
			queue->drops++;
	}
	return true;
}

void records_take(const struct driver *driver, uint32_t cpu, char *bytes, uint64_t size,
		  uint64_t from)
{
	struct cpu_queue *queue = queue_of(&driver->run, cpu);
	dtrace_epid_t epid;

	for (uint64_t offset = 0; offset + sizeof(dtrace_rechdr_t) <= size;) {
		memcpy(&epid, bytes + offset, sizeof(epid));

		const struct enabling *enabling = enabling_by_epid(&driver->enablings, epid);
		const struct image_clause *clause =
			enabling ? enabling_clause(&driver->enablings, enabling)->image : NULL;

		if (epid == DTRACE_EPIDNONE) {
			offset += sizeof(epid);
			continue;
		}
		if (!clause || clause->record_size == 0 || clause->record_size > size - offset) {
			queue->drops++;
			return;
		}

		const struct record_prefix prefix = { .size = clause->record_size,
						      .flags = clause->speculates ? RECORD_COMMITTED
										  : 0 };

		if (offset >= from && !(run_complete_stacks(&driver->run, clause->actions,
							    clause->actions + clause->action_count,
							    ROLE_PLAIN, bytes + offset) &&
					enqueue(driver, queue, bytes + offset, prefix, true)))
			queue->drops++;
		offset += clause->record_size;
	}
}

void records_count(const struct run *run, uint32_t cpu, uint64_t drops, uint64_t errors)
{
	queue_of(run, cpu)->drops += drops;
	queue_of(run, cpu)->errors += (uint32_t)errors;
}

static void gather_slot(const struct driver *driver, uint32_t number, bool may_command)
{
	const struct run *run = &driver->run;
	struct slot *slot = run_slot(run, number);
	struct ring_reader *reader = &run->records.readers[number];
	uint64_t head = SHARED_LOAD(slot->ring.head);
	const uint64_t start = max_u64(SHARED_LOAD(slot->ring.start), reader->tail);
	struct cpu_queue *queue = queue_of(run, SHARED_LOAD(slot->drop_cpu));

	queue->drops += count_since(&slot->counters[COUNT_DROPS], &reader->drops_seen);
	queue->errors += (uint32_t)count_since(&slot->counters[COUNT_ERRORS], &reader->errors_seen);
	if (start >= head)
		return;
	if (!read_lap(driver, slot, start, &head, may_command) ||
	    !read_lap(driver, slot, ring_next_lap(start), &head, may_command))
		queue->drops++;
	reader->tail = head;
	SHARED_STORE(slot->ring.tail, head);
}

void records_gather(struct driver *driver)
{
	struct run *run = &driver->run;
	const struct engine *engine = open_engine(driver);
	/* Asking waits for another process, and matters only to a script that can run a command. */
	const bool is_trusted = engine && driver->enablings.demands.is_destructive &&
				engine->is_trusted(driver->engine_states[driver->engine]);

	if (run->kernel)
		run->kernel->gather_records(run->kernel_self);
	run->records.gathered_at = driver_timebase(driver)->now(driver);
	for (uint32_t i = 0, count = run_slot_count(run); i < count; i++)
		gather_slot(driver, i, i == 0 || is_trusted);
	run->records.queues[run->home_cpu].drops += count_since(
		&run->memory.segment->slotless_drops, &run->records.slotless_drops_seen);
}

bool records_are_queued(const struct run *run)
{
	for (uint32_t i = 0; i < run->cpu_count; i++)
		if (run->records.queues[i].records.count > 0)
			return true;
	return false;
}

bool records_are_waiting(const struct run *run)
{
	if (records_are_queued(run))
		return true;
	for (uint32_t i = 0, count = run_slot_count(run); i < count; i++) {
		const struct ring *ring = &run_slot(run, i)->ring;
		const uint64_t head = SHARED_LOAD(ring->head);

		if (head > max_u64(SHARED_LOAD(ring->start), run->records.readers[i].tail))
			return true;
	}
	return run->kernel && run->kernel->has_records(run->kernel_self);
}

/* A backlog stays in the rings, where it is bounded and what does not fit is counted. */
static bool has_backlog(const struct run *run)
{
	for (uint32_t i = 0; i < run->cpu_count; i++)
		if (run->records.queues[i].bytes.size > run->memory.image->buffer_size)
			return true;
	return false;
}

static int compare_records(const void *a, const void *b)
{
	const struct queued_record *left = a;
	const struct queued_record *right = b;

	if (left->timestamp != right->timestamp)
		return left->timestamp < right->timestamp ? -1 : 1;
	return compare_u64(left->offset, right->offset);
}

/* The padding before a wide record reads as DTRACE_EPIDNONE. */
static uint64_t dequeue(struct cpu_queue *queue, char *to, uint64_t room)
{
	uint64_t size = 0;

	if (queue->needs_sorting)
		qsort(queue->records.items + queue->taken, queue->records.count - queue->taken,
		      sizeof(struct queued_record), compare_records);
	queue->needs_sorting = false;
	for (; queue->taken < queue->records.count; queue->taken++) {
		const struct queued_record *record = &queue->records.items[queue->taken];
		const uint64_t place = record_place(size, record->is_wide ? RECORD_WIDE : 0);

		if (size > 0 && place + record->size > room)
			break;
		if (record->size > room)
			continue;
		memset(to + size, 0, place - size);
		memcpy(to + place, queue->bytes.bytes + record->offset, record->size);
		size = place + record->size;
	}
	return size;
}

int records_snapshot(struct driver *driver, dtrace_bufdesc_t *description)
{
	struct run *run = &driver->run;
	struct cpu_queue *queue = &run->records.queues[description->dtbd_cpu];

	/* One sweep serves a pass over the CPUs in order, and gives them all one horizon. */
	if ((description->dtbd_cpu == 0 || description->dtbd_cpu != run->records.next_cpu) &&
	    !has_backlog(run))
		records_gather(driver);
	run->records.next_cpu = description->dtbd_cpu + 1;
	description->dtbd_size =
		dequeue(queue, description->dtbd_data, run->memory.image->buffer_size);
	description->dtbd_drops = queue->drops;
	description->dtbd_errors = queue->errors;
	description->dtbd_oldest = 0;
	queue->drops = 0;
	queue->errors = 0;
	if (queue->taken < queue->records.count) {
		description->dtbd_timestamp = min_u64(queue->records.items[queue->taken].timestamp,
						      run->records.gathered_at);
		return 1;
	}
	description->dtbd_timestamp = run->records.gathered_at;
	queue->records.count = 0;
	queue->taken = 0;
	if (queue->bytes.failed)
		buffer_free(&queue->bytes);
	buffer_truncate(&queue->bytes, 0);
	return 0;
}

void records_free(struct run *run)
{
	for (uint32_t i = 0; run->records.queues && i < run->cpu_count; i++) {
		buffer_free(&run->records.queues[i].bytes);
		vector_free(&run->records.queues[i].records);
	}
	free(run->records.queues);
	free(run->records.readers);
}
