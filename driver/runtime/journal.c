/*
 * Recording. Firings take turns, and each leaves a trail in a ring that the tracer drains. One that
 * cannot have its turn does not run at all, so the trails still explain every variable's value.
 */
#include "dif/structs.h"
#include "driver/runtime/context.h"
#include "driver/runtime/system_call.h"
#include "driver/runtime/trail.h"

/*
 * A thread waits about a second for its turn, and after that not at all until the tracer is back.
 */
enum { YIELDS = 200, PAUSES = 2000, PAUSE_NANOSECONDS = 500 * 1000 };

/* Stands between the runtime and the engine's host, and writes the answers down. */
struct scribe {
	struct firing firing;
	struct firing *original;
	struct trail *trail;
	uint64_t
		size; /* kept here, since the trail is in memory that a traced process can change */
	bool has_overflowed;
};

static void pause_briefly(uint32_t round)
{
	const long duration[2] = { 0, PAUSE_NANOSECONDS };

	if (round < YIELDS)
		system_call(SYS_sched_yield, 0, 0, 0, 0);
	else
		system_call(SYS_nanosleep, (long)duration, 0, 0, 0);
}

static bool is_ready(const struct journal *journal)
{
	return !SHARED_LOAD(journal->awaits_consumer) &&
	       SHARED_LOAD(journal->head) - SHARED_LOAD(journal->tail) <=
		       JOURNAL_SIZE - 2 * TRAIL_SIZE_MAX;
}

/* The tracer's own probes must not wait for the tracer, and there is always room left for END. */
static bool try_turn(struct journal *journal, uint64_t holder, bool needs_tracer)
{
	uint64_t nobody = 0;

	if ((needs_tracer && !is_ready(journal)) || !SHARED_SWAP(journal->holder, &nobody, holder))
		return false;
	if (!needs_tracer || is_ready(journal))
		return true;
	SHARED_STORE(journal->holder, 0);
	return false;
}

/* A firing that lost its record could not be replayed, so it waits for the consumer. */
static bool has_room_for_records(const struct firing *firing)
{
	const struct ring *ring = &firing->slot->ring;
	const uint64_t tail = SHARED_LOAD(ring->tail);

	return firing->image->policy != DTRACEOPT_BUFPOLICY_SWITCH ||
	       ring->charged <= firing->image->buffer_size / 2 || tail != ring->tail_seen ||
	       ring->head <= max_u64(ring->start, tail);
}

static bool take_turn(struct firing *firing, uint64_t holder)
{
	struct journal *journal = &firing->segment->journal;

	for (uint32_t round = 0; round < YIELDS + PAUSES; round++) {
		const bool is_active = SHARED_LOAD(firing->segment->activity) == ACTIVITY_ACTIVE;

		if ((!is_active || has_room_for_records(firing)) &&
		    try_turn(journal, holder, is_active))
			return true;
		if (SHARED_LOAD(journal->is_stalled))
			return false;
		if (firing->host->help)
			firing->host->help(firing, (uint32_t)SHARED_LOAD(journal->holder));
		pause_briefly(round);
	}
	SHARED_STORE(journal->is_stalled, 1);
	return false;
}

void runtime_begin_draining(const struct image *image, struct segment *segment)
{
	bool has_turn = false;

	for (uint32_t round = 0; image->journal.size && !has_turn && round < YIELDS + PAUSES;
	     round++) {
		has_turn = try_turn(&segment->journal, UINT64_MAX, false);
		if (!has_turn)
			pause_briefly(round);
	}
	SHARED_STORE(segment->activity, ACTIVITY_DRAINING);
	SHARED_STORE(segment->journal.holder, 0);
}

/* Room for an item, which counts once it is kept. NULL if the trail is full. */
static void *room_for(struct scribe *scribe, uint64_t size)
{
	if (scribe->size + trail_item_span(size) <= TRAIL_SIZE_MAX)
		return (char *)scribe->trail + scribe->size + sizeof(struct trail_item);
	scribe->has_overflowed = true;
	return NULL;
}

static void keep(struct scribe *scribe, struct trail_item item)
{
	*(struct trail_item *)((char *)scribe->trail + scribe->size) = item;
	scribe->size += trail_item_span(item.size);
}

static void add(struct scribe *scribe, struct trail_item item, const void *bytes)
{
	void *room = room_for(scribe, item.size);

	if (room) {
		__builtin_memmove(room, bytes, item.size);
		keep(scribe, item);
	}
}

static uint64_t ask(struct firing *firing, enum host_value which, uint64_t index)
{
	if (which == HOST_ARGUMENT && index < firing->argument_count)
		return firing->arguments[index];
	return firing->host->value(firing, which, index);
}

/* A question is asked once, so that the one answer which is saved is the one that every use saw. */
static uint64_t scribe_value(struct firing *firing, enum host_value which, uint64_t index)
{
	struct scribe *scribe = (struct scribe *)firing;
	struct trail_walk walk = trail_walk(scribe->trail, scribe->size);

	if (which == HOST_TIMESTAMP)
		return scribe->trail->timestamp;
	if (which == HOST_CPU)
		return scribe->trail->cpu;
	if (trail_find(&walk, TRAIL_VALUE, which, index))
		return *(const uint64_t *)walk.data;

	const uint64_t answer = ask(scribe->original, which, index);

	firing->bad_address = scribe->original->bad_address;
	scribe->original->bad_address = 0;
	if (!firing->bad_address && which != HOST_PID && which != HOST_TID &&
	    which != HOST_OVERRIDE && (which != HOST_LAYOUT || answer))
		add(scribe, (struct trail_item){ sizeof(answer), TRAIL_VALUE, which, index },
		    &answer);
	return answer;
}

/* A stack is saved whole, however few of its frames are wanted first. */
static void save_object(struct scribe *scribe, enum host_object which, uint64_t index,
			uint64_t size)
{
	if (which == HOST_USER_STACK || which == HOST_KERNEL_STACK)
		size = max_u64(size, TRAIL_STACK_FRAMES * sizeof(uint64_t));
	size = align_up(size, sizeof(uint64_t));

	uint64_t *words = room_for(scribe, size);

	if (!words)
		return;
	__builtin_memset(words, 0, size);
	scribe->original->host->describe(scribe->original, which, index, words, size);
	while (size > 0 && words[size / sizeof(uint64_t) - 1] == 0)
		size -= sizeof(uint64_t);
	keep(scribe, (struct trail_item){ (uint32_t)size, TRAIL_OBJECT, which, index });
}

static void scribe_describe(struct firing *firing, enum host_object which, uint64_t index, void *to,
			    size_t size)
{
	struct scribe *scribe = (struct scribe *)firing;
	struct trail_walk walk = trail_walk(scribe->trail, scribe->size);

	if (which == HOST_ZONENAME)
		return;
	if (!trail_find(&walk, TRAIL_OBJECT, which, index)) {
		walk = trail_walk(scribe->trail, 0);
		walk.next = scribe->size;
		save_object(scribe, which, index, size);
		walk.size = scribe->size;
		if (!trail_step(&walk)) {
			scribe->original->host->describe(scribe->original, which, index, to, size);
			return;
		}
	}
	__builtin_memmove(to, walk.data, min_u64(walk.item.size, size));
}

/* Of a string only the text is saved, and not whatever happens to follow it. */
static size_t scribe_read(struct firing *firing, uint64_t address, void *to, size_t size)
{
	struct scribe *scribe = (struct scribe *)firing;
	const size_t read = scribe->original->host->read(scribe->original, address, to, size);
	const size_t length = firing->is_reading_text ? text_within(to, read).length : read;
	const bool has_end = length < read;

	add(scribe,
	    (struct trail_item){ (uint32_t)(length + has_end), TRAIL_MEMORY,
				 !has_end && read < size, address },
	    to);
	return read;
}

static size_t scribe_write(struct firing *firing, uint64_t address, const void *from, size_t size)
{
	struct scribe *scribe = (struct scribe *)firing;
	const size_t written = scribe->original->host->write(scribe->original, address, from, size);

	if (written < size)
		add(scribe, (struct trail_item){ 0, TRAIL_MEMORY, true, address + written }, from);
	return written;
}

static void scribe_signal(struct firing *firing, int number)
{
	struct firing *original = ((struct scribe *)firing)->original;

	original->host->signal(original, number);
}

static uint64_t trail_position(const struct journal *journal)
{
	return journal_place(align_up(SHARED_LOAD(journal->head), sizeof(uint64_t)));
}

static void fire_and_write(struct firing *firing, const struct image_probe *probe, uint32_t tid)
{
	struct journal *journal = &firing->segment->journal;
	const uint64_t position = trail_position(journal);
	const uint64_t losses = slot_losses(firing->slot);
	struct scribe scribe = {
		.firing = *firing,
		.original = firing,
		.trail = (struct trail *)(SPAN_AT(firing->segment, char, firing->image->journal) +
					  position % JOURNAL_SIZE),
		.size = sizeof(struct trail),
	};
	struct host host;

	/* One by one: an initializer could become a table of pointers, which nobody relocates. */
	host.value = scribe_value;
	host.describe = scribe_describe;
	host.read = scribe_read;
	host.write = scribe_write;
	host.signal = scribe_signal;
	host.help = NULL;
	scribe.firing.host = &host;
	scribe.firing.argument_count = 0;
	*scribe.trail = (struct trail){
		.probe_id = probe->id,
		.timestamp = ask(firing, HOST_TIMESTAMP, 0),
		.thread = firing->slot->identity,
		.cpu = (uint32_t)ask(firing, HOST_CPU, 0),
		.pid = (uint32_t)ask(firing, HOST_PID, 0),
		.tid = tid,
	};
	if (firing->window)
		add(&scribe,
		    (struct trail_item){ firing->window->size, TRAIL_WINDOW, 0,
					 firing->window->address },
		    firing->window->bytes);
	fire_clauses(&scribe.firing);
	scribe.trail->drops =
		(uint32_t)(slot_losses(firing->slot) - losses) + scribe.has_overflowed;
	scribe.trail->size = (uint32_t)scribe.size;
	if (scribe.has_overflowed)
		SHARED_ADD(journal->overflows, 1);
	SHARED_STORE(journal->head, position + scribe.size);
	/*
	 * printa() shows what has been aggregated when the consumer comes to it: let that be now.
	 */
	if (scribe.firing.needs_consumer && firing->image->policy == DTRACEOPT_BUFPOLICY_SWITCH)
		SHARED_STORE(journal->awaits_consumer, 1);
}

void fire_recorded(struct firing *firing)
{
	const struct image_probe *probe =
		IMAGE_AT(firing->image, struct image_probe, firing->entry);
	struct journal *journal = &firing->segment->journal;

	if (!firing->entry || !probe_may_fire(firing->segment, probe))
		return;

	const uint32_t tid = (uint32_t)ask(firing, HOST_TID, 0);

	if (!firing->slot || !take_turn(firing, journal_holder(firing->slot, tid))) {
		SHARED_ADD(journal->skipped, 1);
		return;
	}
	if (probe_may_fire(firing->segment, probe))
		fire_and_write(firing, probe, tid);
	SHARED_STORE(journal->holder, 0);
}
