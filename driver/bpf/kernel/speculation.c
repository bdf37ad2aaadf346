/* Speculations, in the states and buffers that driver/runtime/speculation.h describes. */
#include "driver/runtime/speculation.h"

#include "driver/bpf/kernel/kernel.h"

struct speculating {
	uint64_t id;
	uint64_t state;
	uint64_t patience;
	uint64_t offset;
	uint64_t result;
};

static struct speculating *speculating(struct workspace *work)
{
	return LOOP_STATE(work, outer_loop, struct speculating);
}

static uint64_t *state_of(uint64_t id)
{
	return variable_word(SETTING(speculation_states) + (id - 1) * WORD);
}

static uint64_t prefix_offset(uint64_t id, uint64_t used)
{
	return SETTING(speculations) + 2 * ((id - 1) * SETTING(speculation_size) + used);
}

static long open_turn(uint32_t turn, struct workspace **frame)
{
	struct speculating *search = speculating(*frame);
	uint64_t *word = state_of((uint64_t)turn + 1);
	const uint64_t state = READ(*word);

	if (state == SPECULATION_FREE && SWAP(*word, SPECULATION_FREE, SPECULATION_OPEN)) {
		search->id = (uint64_t)turn + 1;
		return LOOP_END;
	}
	search->result |= !is_open(state);
	return LOOP_ON;
}

ROUTINE uint64_t subroutine_speculation(struct workspace *work)
{
	struct speculating *search = speculating(work);

	search->id = search->result = 0;
	REPEAT(work, SETTING(speculation_count), open_turn);
	if (!search->id && search->result)
		count_drop(work, COUNT_SPECULATIONS_BUSY);
	else if (!search->id)
		count_drop(work, COUNT_SPECULATIONS_UNAVAILABLE);
	return search->id;
}

/* The bytes used once a record is added, or 0 if it cannot be. */
ROUTINE uint64_t speculation_used_after(struct workspace *work, uint64_t state, uint64_t size,
					uint64_t flags)
{
	const uint64_t used = record_place(bytes_used(state), (unsigned int)flags) + size;

	if (!is_open(state))
		return 0;
	if (used <= SETTING(speculation_size))
		return used;
	count_drop(work, COUNT_SPECULATIVE_DROPS);
	return 0;
}

/* Unlike commit() and discard(), speculate() takes any number without a fault. */
ROUTINE uint64_t action_speculate(struct workspace *work, uint64_t id, uint64_t size,
				  uint64_t flags)
{
	work->speculation = id;
	if (id == 0 || id > SETTING(speculation_count))
		return false;

	const uint64_t state = READ(*state_of(id));

	return size == 0 ? is_open(state) : speculation_used_after(work, state, size, flags) != 0;
}

/* Returns the state that it found, as a writer; or 0. */
ROUTINE uint64_t speculation_enter(struct workspace *work, uint64_t size, uint64_t flags)
{
	uint64_t *word = state_of(work->speculation);

#pragma clang loop unroll(disable)
	for (int i = 0; i < SWAP_TRIES; i++) {
		const uint64_t state = READ(*word);
		const uint64_t used = speculation_used_after(work, state, size, flags);

		if (!used)
			return 0;
		if (SWAP(*word, state, used << USED_SHIFT | (uint32_t)(state + ONE_WRITER)))
			return state;
	}
	count_drop(work, COUNT_SPECULATIVE_DROPS);
	return 0;
}

ROUTINE uint64_t speculation_append(struct workspace *work, uint64_t size, uint64_t flags)
{
	const uint64_t before = speculation_enter(work, size, flags);
	const uint64_t offset = prefix_offset(work->speculation, bytes_used(before));

	if (!before)
		return false;
	*(struct record_prefix *)variable_word(offset) =
		(struct record_prefix){ .size = (uint32_t)size, .flags = (uint8_t)flags };
	move(work, place_in(AREA_VARIABLES, 0, offset + sizeof(struct record_prefix)),
	     address_of(work, work) + SETTING(record), size, MOVE_BYTES);

	uint64_t *word = state_of(work->speculation);
	const uint64_t state = __sync_fetch_and_add(word, -(uint64_t)ONE_WRITER);

	if (!is_open(state) && writer_count(state) == 1)
		WRITE(*word, SPECULATION_FREE);
	return true;
}

static long close_turn(uint32_t turn, struct workspace **frame)
{
	struct speculating *closing = speculating(*frame);
	uint64_t *word = state_of(closing->id);
	const uint64_t state = READ(*word);

	closing->state = state;
	closing->result = is_open(state) &&
			  (writer_count(state) == 0 || turn >= closing->patience) &&
			  SWAP(*word, state, state - SPECULATION_OPEN + SPECULATION_CLOSING);
	return closing->result || !is_open(state) ? LOOP_END : LOOP_ON;
}

/* Stops further records. False if it was not open; else the loop's state has what it was. */
ROUTINE uint64_t speculation_close(struct workspace *work, uint64_t id, uint64_t patience)
{
	if (id > SETTING(speculation_count))
		return fault(work, DTRACEFLT_ILLOP, id);
	*speculating(work) = (struct speculating){ .id = id, .patience = patience };
	if (id != 0)
		REPEAT(work, patience + SWAP_ATTEMPTS, close_turn);
	return speculating(work)->result;
}

/* The records take the time of the commit, so that a buffer stays in time order. */
static long commit_turn(uint32_t turn, struct workspace **frame)
{
	struct workspace *work = *frame;
	struct speculating *commit = speculating(work);
	const uint64_t offset = prefix_offset(commit->id, commit->offset);
	const struct record_prefix prefix = *(const struct record_prefix *)variable_word(offset);
	dtrace_rechdr_t *header = workspace_at(work, SETTING(record));

	(void)turn;
	if (commit->offset >= bytes_used(commit->state))
		return LOOP_END;
	commit->offset = record_place(commit->offset, prefix.flags) + prefix.size;
	move(work, SETTING(record), address_of(work, variables) + offset + sizeof(prefix),
	     prefix.size, MOVE_BYTES);
	DTRACE_RECORD_STORE_TIMESTAMP(header, work->timestamp);
	return record_publish(work, prefix.size, prefix.flags) ? LOOP_ON : LOOP_END;
}

ROUTINE uint64_t action_commit(struct workspace *work, uint64_t id)
{
	const struct speculating *commit = speculating(work);

	if (!speculation_close(work, id, COMMIT_PATIENCE))
		return 0;
	if (writer_count(commit->state) > 0) {
		count_drop(work, COUNT_SPECULATIVE_DROPS);
		return 0;
	}
	variable_timestamp(work);
	if (bytes_used(commit->state) > 0 &&
	    record_admits(work, bytes_used(commit->state), RECORD_WIDE))
		REPEAT(work, LOOP_TURNS_MAX, commit_turn);
	return WRITE(*state_of(id), SPECULATION_FREE);
}

ROUTINE uint64_t action_discard(struct workspace *work, uint64_t id)
{
	if (speculation_close(work, id, 0) && writer_count(speculating(work)->state) == 0)
		WRITE(*state_of(id), SPECULATION_FREE);
	return 0;
}
