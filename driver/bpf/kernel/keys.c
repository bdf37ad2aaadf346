/* Builds the keys of aggregations and of associative arrays, hashing them as they grow. */
#include "driver/bpf/kernel/kernel.h"

struct hashing {
	uint64_t use;
	uint64_t place;
	uint64_t size;
};

static struct key_state *key_of(struct workspace *work, uint64_t use)
{
	return &work->keys[masked(use, KEY_USES - 1)];
}

static bool has_room(struct workspace *work, uint64_t use, uint64_t words)
{
	const uint64_t capacity = use == KEY_OF_AGGREGATION ? SETTING(key_words[KEY_OF_AGGREGATION])
							    : SETTING(key_words[KEY_OF_VARIABLE]);

	if (words > capacity - key_of(work, use)->count)
		fault(work, DTRACEFLT_TUPOFLOW, 0);
	return !work->fault;
}

static void append(struct workspace *work, uint64_t use, uint64_t word)
{
	struct key_state *key = key_of(work, use);

	*(uint64_t *)workspace_at(work, key_place(use) + key->count++ * WORD) = word;
	key->hash = hash_step(key->hash, word);
}

ROUTINE uint64_t key_add_word(struct workspace *work, uint64_t use, uint64_t word)
{
	if (has_room(work, use, 1))
		append(work, use, word);
	return !work->fault;
}

/* Where the bytes of the next part go: after the word for their length. */
ROUTINE uint64_t key_bytes_place(struct workspace *work, uint64_t use)
{
	return key_place(use) + (key_of(work, use)->count + 1) * WORD;
}

static long hash_turn(uint32_t turn, struct workspace **frame)
{
	struct workspace *work = *frame;
	const uint64_t use = LOOP_STATE(work, inner_loop, struct hashing)->use;

	(void)turn;
	append(work, use, key_word(work, use, key_of(work, use)->count));
	return LOOP_ON;
}

static uint64_t keep_bytes(struct workspace *work, uint64_t use, uint64_t size)
{
	const uint64_t words = align_up(size, WORD) / WORD;

	if (!has_room(work, use, 1 + words))
		return false;
	*(uint64_t *)workspace_at(work, key_bytes_place(work, use) + size) = 0;
	append(work, use, size);
	LOOP_STATE(work, inner_loop, struct hashing)->use = use;
	REPEAT(work, words, hash_turn);
	return true;
}

ROUTINE uint64_t key_add(struct workspace *work, uint64_t use, uint64_t value, uint64_t size,
			 uint64_t passing)
{
	const uint64_t place = key_bytes_place(work, use);

	if (passing == PASS_VALUE)
		return key_add_word(work, use, value);
	if (!has_room(work, use, 1 + size / WORD))
		return false;
	if (passing == PASS_STRING)
		size = text_load(work, place, value, size);
	else
		fetch(work, place, value, size, passing);
	return keep_bytes(work, use, size);
}

static long trim_turn(uint32_t turn, struct workspace **frame)
{
	struct workspace *work = *frame;
	struct hashing *part = LOOP_STATE(work, inner_loop, struct hashing);

	(void)turn;
	if (*(uint64_t *)workspace_at(work, part->place + part->size - WORD))
		return LOOP_END;
	part->size -= WORD;
	return LOOP_ON;
}

/*
 * Takes what has been put at key_bytes_place into an aggregation's key, less the zeros at its end.
 */
ROUTINE uint64_t key_keep(struct workspace *work, uint64_t size)
{
	struct hashing *part = LOOP_STATE(work, inner_loop, struct hashing);

	part->place = key_bytes_place(work, KEY_OF_AGGREGATION);
	part->size = size;
	REPEAT(work, size / WORD, trim_turn);
	return keep_bytes(work, KEY_OF_AGGREGATION, part->size);
}

ROUTINE uint64_t thread_identity(struct workspace *work)
{
	const char *task = (const char *)bpf_get_current_task_btf();
	const uint64_t nonce = *(const uint64_t *)(task + TASK_NONCE);

	return work->is_own ? 0 : identity_of(address_of(work, task), nonce);
}

/* variable is an id above a scope, which may be marked VARIABLE_IS_SCALAR. */
ROUTINE uint64_t key_of_variable(struct workspace *work, uint64_t variable)
{
	const uint8_t scope = (uint8_t)variable & ~VARIABLE_IS_SCALAR;

	work->keys[KEY_OF_VARIABLE] = (struct key_state){ 0, 0 };
	append(work, KEY_OF_VARIABLE, variable);
	if (scope == DIFV_SCOPE_THREAD)
		append(work, KEY_OF_VARIABLE, thread_identity(work));
	if (variable & VARIABLE_IS_SCALAR)
		return true;
#pragma clang loop unroll(disable)
	for (uint64_t i = 0; i < DIF_DTR_NREGS && i < work->tuple_count; i++)
		key_add(work, KEY_OF_VARIABLE, work->tuple[i].value, work->tuple[i].size,
			work->tuple[i].passing);
	return true;
}
