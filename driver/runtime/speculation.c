/* Opens speculations, adds records to them, and commits or discards them. */
#include "driver/runtime/speculation.h"

#include "driver/runtime/context.h"

/* NULL for 0, which stands for no speculation, and for a number that is a fault. */
static uint64_t *state_of(struct context *context, uint64_t id)
{
	if (id > context->image->speculation_count)
		fault(context, DTRACEFLT_ILLOP, id);
	if (id == 0 || context->fault)
		return NULL;
	return SPAN_AT(context->segment, uint64_t, context->image->speculation_states) + id - 1;
}

static struct record_prefix *prefix_at(const struct context *context, uint64_t id, uint64_t used)
{
	const struct image *image = context->image;
	char *buffers = SPAN_AT(context->segment, char, image->speculations);

	return (struct record_prefix *)(buffers + 2 * ((id - 1) * image->speculation_size + used));
}

uint64_t speculation_open(struct context *context)
{
	enum counter failure = COUNT_SPECULATIONS_UNAVAILABLE;

	for (uint64_t id = 1; id <= context->image->speculation_count; id++) {
		uint64_t *word = state_of(context, id);
		uint64_t state = SHARED_LOAD(*word);

		if (state == SPECULATION_FREE && SHARED_SWAP(*word, &state, SPECULATION_OPEN))
			return id;
		if (!is_open(state))
			failure = COUNT_SPECULATIONS_BUSY;
	}
	count_drop(context, failure);
	return 0;
}

/* The bytes used once a record is added, or 0 if it cannot be. */
static uint64_t used_after(struct context *context, uint64_t state, uint32_t size,
			   unsigned int flags)
{
	const uint64_t used = record_place(bytes_used(state), flags) + size;

	if (!is_open(state))
		return 0;
	if (used <= context->image->speculation_size)
		return used;
	count_drop(context, COUNT_SPECULATIVE_DROPS);
	return 0;
}

bool speculation_admits(struct context *context, uint64_t id, uint32_t size, unsigned int flags)
{
	/* Unlike commit() and discard(), speculate() takes any number without a fault. */
	if (id == 0 || id > context->image->speculation_count)
		return false;

	const uint64_t state = SHARED_LOAD(*state_of(context, id));

	return size == 0 ? is_open(state) : used_after(context, state, size, flags) != 0;
}

void speculation_append(struct context *context, uint64_t id, const void *record, uint32_t size,
			unsigned int flags)
{
	uint64_t *word = state_of(context, id);
	uint64_t state = SHARED_LOAD(*word);

	for (int i = 0; i < SWAP_ATTEMPTS; i++) {
		const uint64_t used = used_after(context, state, size, flags);

		if (!used)
			return;
		if (!SHARED_SWAP(*word, &state,
				 used << USED_SHIFT | (uint32_t)(state + ONE_WRITER)))
			continue;

		struct record_prefix *prefix = prefix_at(context, id, bytes_used(state));

		*prefix = (struct record_prefix){ .size = size, .flags = (uint8_t)flags };
		__builtin_memmove(prefix + 1, record, size);
		state = SHARED_ADD(*word, -(uint64_t)ONE_WRITER);
		if (!is_open(state) && writer_count(state) == 1)
			SHARED_STORE(*word, SPECULATION_FREE);
		return;
	}
	count_drop(context, COUNT_SPECULATIVE_DROPS);
}

/* Stops further records. False if it was not open; else *state is what it was. */
static bool close_speculation(uint64_t *word, int patience, uint64_t *state)
{
	for (int i = 0; i < patience + SWAP_ATTEMPTS; i++) {
		*state = SHARED_LOAD(*word);
		if (!is_open(*state))
			return false;
		if ((writer_count(*state) == 0 || i >= patience) &&
		    SHARED_SWAP(*word, state, *state - SPECULATION_OPEN + SPECULATION_CLOSING))
			return true;
	}
	return false;
}

/* The records take the time of the commit, so that a buffer stays in time order. */
static void copy_records(struct context *context, uint64_t id, uint64_t used)
{
	for (uint64_t offset = 0; offset < used;) {
		const struct record_prefix *prefix = prefix_at(context, id, offset);
		const uint32_t size = SHARED_LOAD(prefix->size);
		const unsigned int flags = (prefix->flags & RECORD_WIDE) | RECORD_COMMITTED;
		struct reservation reservation;

		offset = record_place(offset, flags) + size;
		if (size < sizeof(dtrace_rechdr_t) || size % sizeof(uint32_t) || offset > used ||
		    !principal_reserve(context, size, flags, &reservation))
			return;

		dtrace_rechdr_t *header = reservation.record;

		__builtin_memmove(header, prefix + 1, size);
		DTRACE_RECORD_STORE_TIMESTAMP(header, builtin_timestamp(context));
		principal_publish(context, &reservation);
	}
}

void speculation_commit(struct context *context, uint64_t id)
{
	uint64_t *word = state_of(context, id);
	uint64_t state;

	if (!word || !close_speculation(word, COMMIT_PATIENCE, &state))
		return;
	if (writer_count(state) > 0) {
		count_drop(context, COUNT_SPECULATIVE_DROPS);
		return;
	}

	const uint64_t used = min_u64(bytes_used(state), context->image->speculation_size);

	if (used > 0 && principal_admits(context, used, RECORD_WIDE))
		copy_records(context, id, used);
	SHARED_STORE(*word, SPECULATION_FREE);
}

void speculation_discard(struct context *context, uint64_t id)
{
	uint64_t *word = state_of(context, id);
	uint64_t state;

	if (word && close_speculation(word, 0, &state) && writer_count(state) == 0)
		SHARED_STORE(*word, SPECULATION_FREE);
}
