/* Associative arrays and self-> variables, in the table that driver/runtime/cell.h describes. */
#include "driver/bpf/kernel/kernel.h"
#include "driver/runtime/cell.h"

struct cell_search {
	uint64_t hash;
	uint64_t home;
	uint64_t reach;
	uint64_t distance;
	uint64_t word;
	uint64_t state;
	uint64_t is_found;
};

static struct cell_search *search_of(struct workspace *work)
{
	return LOOP_STATE(work, inner_loop, struct cell_search);
}

static uint64_t cell_index(const struct cell_search *search)
{
	const uint64_t index = search->home + search->distance;

	return index < SETTING(cell_count) ? index : index - SETTING(cell_count);
}

static uint64_t *cell_state(const struct cell_search *search)
{
	return variable_word(SETTING(cell_states) + cell_index(search) * WORD);
}

static uint64_t cell_value(const struct cell_search *search)
{
	return SETTING(cells) + cell_index(search) * SETTING(cell_size);
}

static uint32_t *home_reach(const struct cell_search *search)
{
	const uint64_t offset = SETTING(cell_reaches) + search->home * sizeof(uint32_t);

	return (uint32_t *)(variables +
			    masked(at_most(offset, SETTING(variables_size)), ~UINT64_C(3)));
}

static uint64_t reach_limit(void)
{
	return min_u64(REACH_MAX, SETTING(cell_count));
}

static bool is_unchanged(const struct cell_search *search)
{
	return is_same_tenant(READ(*cell_state(search)), search->state);
}

static bool word_matches(struct workspace *work, const struct cell_search *search)
{
	return READ(*variable_word(cell_value(search) + SETTING(cell_value_size) +
				   search->word * WORD)) ==
	       key_word(work, KEY_OF_VARIABLE, search->word);
}

/* Compares one word of a key, or moves to the next cell. */
static long find_turn(uint32_t turn, struct workspace **frame)
{
	struct workspace *work = *frame;
	struct cell_search *search = search_of(work);

	(void)turn;
	if (search->distance >= search->reach)
		return LOOP_END;
	if (search->word == 0)
		search->state = READ(*cell_state(search));
	if ((search->state & STATUS_MASK) == CELL_LIVE &&
	    search->state >> HASH_SHIFT == search->hash && word_matches(work, search)) {
		if (++search->word < work->keys[KEY_OF_VARIABLE].count)
			return LOOP_ON;
		search->is_found = is_unchanged(search);
		if (search->is_found)
			return LOOP_END;
	}
	search->word = 0;
	search->distance++;
	return LOOP_ON;
}

ROUTINE uint64_t cell_find(struct workspace *work, uint64_t distance)
{
	struct cell_search *search = search_of(work);

	search->hash = hash_finish(work->keys[KEY_OF_VARIABLE].hash);
	search->home = search->hash * SETTING(cell_count) >> HASH_SHIFT;
	search->reach = min_u64(READ(*home_reach(search)), reach_limit());
	search->distance = distance;
	search->word = 0;
	search->is_found = false;
	if (distance < search->reach)
		REPEAT(work, LOOP_TURNS_MAX, find_turn);
	return search->is_found;
}

/* Adds change to the state of the cell that was found, unless it has changed hands since. */
ROUTINE uint64_t cell_change(struct workspace *work, uint64_t change)
{
	const struct cell_search *search = search_of(work);
	uint64_t *word = cell_state(search);

#pragma clang loop unroll(disable)
	for (int i = 0; i < SWAP_TRIES; i++) {
		const uint64_t state = READ(*word);

		if (!is_same_tenant(state, search->state))
			break;
		if (SWAP(*word, state, state + change))
			return true;
	}
	return false;
}

static struct thread_elements *elements_of(uint64_t thread)
{
	return &control.elements[masked(hash_finish(thread), ELEMENT_RECORDS - 1)];
}

static uint64_t region_size(void)
{
	return SETTING(cell_count) / CELL_REGIONS + 1;
}

static uint64_t *region_word(struct thread_elements *elements, uint64_t region)
{
	return &elements->regions[masked(region / 64, COUNT_OF(elements->regions) - 1)];
}

/* Of the first word of a key. The second is then the thread. */
static bool is_thread_array(uint64_t variable)
{
	return (uint8_t)variable == DIFV_SCOPE_THREAD;
}

/* For the cell that has just been taken or deleted. */
static void count_element(struct workspace *work, int64_t change)
{
	if (!is_thread_array(key_word(work, KEY_OF_VARIABLE, 0)))
		return;

	struct thread_elements *elements = elements_of(key_word(work, KEY_OF_VARIABLE, 1));
	const uint64_t region = cell_index(search_of(work)) / region_size();
	const uint64_t bit = UINT64_C(1) << region % 64;

	__sync_fetch_and_add(&elements->count, (uint64_t)change);
	if (change > 0 && !(READ(*region_word(elements, region)) & bit))
		__sync_fetch_and_or(region_word(elements, region), bit);
}

/* Goes down the table, by a cell or by a region. reach is where the region in hand starts. */
static long forget_turn(uint32_t turn, struct workspace **frame)
{
	struct workspace *work = *frame;
	struct cell_search *search = search_of(work);
	struct thread_elements *elements = elements_of(work->thread);

	(void)turn;
	if (search->distance == 0 || READ(elements->count) == 0)
		return LOOP_END;
	if (--search->distance < search->reach) {
		const uint64_t region = search->distance / region_size();

		search->reach = region * region_size();
		if (!(READ(*region_word(elements, region)) >> region % 64 & 1))
			search->distance = search->reach;
	}

	uint64_t *word = cell_state(search);
	const uint64_t state = READ(*word);
	const uint64_t *key = variable_word(cell_value(search) + SETTING(cell_value_size));

	if ((state & STATUS_MASK) == CELL_LIVE && READ(key[1]) == work->thread &&
	    is_thread_array(READ(key[0])) && SWAP(*word, state, state - CELL_LIVE + CELL_FREE))
		__sync_fetch_and_add(&elements->count, UINT64_MAX);
	return LOOP_ON;
}

/* Another thread counts its element before it looks at its bit, so one of the two sets that. */
static void clear_regions(struct thread_elements *elements)
{
	for (size_t i = 0; i < COUNT_OF(elements->regions); i++) {
		if (READ(elements->count) != 0 || READ(elements->regions[i]) == 0)
			continue;

		const uint64_t bits = __sync_lock_test_and_set(&elements->regions[i], 0);

		if (READ(elements->count) != 0)
			__sync_fetch_and_or(&elements->regions[i], bits);
	}
}

/* Deletes every element of the self-> arrays of work->thread. */
ROUTINE uint64_t cells_forget_elements(struct workspace *work)
{
	struct cell_search *search = search_of(work);

	search->home = 0;
	search->distance = search->reach = SETTING(cell_count);
	for (uint64_t done = 0; done < SETTING(cell_count); done += LOOP_TURNS_MAX)
		REPEAT(work, LOOP_TURNS_MAX, forget_turn);
	clear_regions(elements_of(work->thread));
	return 0;
}

ROUTINE uint64_t cell_delete(struct workspace *work, uint64_t distance)
{
#pragma clang loop unroll(disable)
	for (int i = 0; i < SWAP_TRIES && cell_find(work, distance); i++) {
		if (cell_change(work, (uint64_t)(CELL_FREE - CELL_LIVE)))
			count_element(work, -1);
		distance = search_of(work)->distance + 1;
	}
	return 0;
}

static long claim_turn(uint32_t turn, struct workspace **frame)
{
	struct cell_search *search = search_of(*frame);

	search->distance = turn;

	uint64_t *word = cell_state(search);
	const uint64_t state = READ(*word);

	search->state = search->hash << HASH_SHIFT | (uint32_t)(state + ONE_VERSION);
	search->is_found = (state & (STATUS_MASK | PIN_MASK)) == CELL_FREE &&
			   SWAP(*word, state, search->state | CELL_CLAIMED);
	return search->is_found ? LOOP_END : LOOP_ON;
}

/* Takes a free cell for the key that cell_find has missed. */
ROUTINE uint64_t cell_claim(struct workspace *work)
{
	struct cell_search *search = search_of(work);

	search->is_found = false;
	REPEAT(work, reach_limit(), claim_turn);
	if (!search->is_found) {
		count_drop(work, COUNT_DYNAMIC_DROPS);
		return false;
	}
	move(work, place_in(AREA_VARIABLES, 0, cell_value(search) + SETTING(cell_value_size)),
	     address_of(work, work) + key_place(KEY_OF_VARIABLE),
	     work->keys[KEY_OF_VARIABLE].count * WORD, MOVE_BYTES);

	uint32_t *word = home_reach(search);

#pragma clang loop unroll(disable)
	for (int i = 0; i < SWAP_TRIES; i++) {
		const uint32_t reach = READ(*word);

		if (reach > search->distance || SWAP(*word, reach, (uint32_t)search->distance + 1))
			break;
	}
	return true;
}

static bool write_value(struct workspace *work, uint64_t value, uint64_t size, uint64_t passing)
{
	const uint64_t offset = cell_value(search_of(work));

	if (passing == PASS_VALUE) {
		WRITE(*variable_word(offset), value);
		return true;
	}
	if (passing_is_string(passing))
		variables[at_most(offset + size, SETTING(variables_size))] = '\0';
	return fetch(work, place_in(AREA_VARIABLES, 0, offset), value, size, passing);
}

/* These two follow key_of_variable. */
ROUTINE uint64_t cell_load(struct workspace *work, uint64_t passing)
{
	const struct cell_search *search = search_of(work);

#pragma clang loop unroll(disable)
	for (int i = 0; i < SWAP_TRIES && cell_find(work, 0); i++) {
		if (passing != PASS_VALUE)
			return region_address(REGION_CELLS, cell_value(search) - SETTING(cells));

		const uint64_t value = READ(*variable_word(cell_value(search)));

		if (is_unchanged(search))
			return value;
	}
	return 0;
}

/* Faults if an element that has been loaded now belongs to another key. */
ROUTINE uint64_t cells_confirm(struct workspace *work)
{
#pragma clang loop unroll(disable)
	for (uint64_t i = 0; i < BORROWED_CELLS_MAX && i < work->borrowed_count; i++) {
		const struct borrowed_cell *cell =
			&work->borrowed[masked(i, BORROWED_CELLS_MAX - 1)];

		if (has_been_reused(READ(*variable_word(SETTING(cell_states) + cell->index * WORD)),
				    cell->state))
			return fault(
				work, DTRACEFLT_BADADDR,
				region_address(REGION_CELLS, cell->index * SETTING(cell_size)));
	}
	return 0;
}

/* cell_load, for an element that is used in place and that another thread could delete. */
ROUTINE uint64_t cell_borrow(struct workspace *work, uint64_t passing)
{
	const struct cell_search *search = search_of(work);
	const uint64_t address = cell_load(work, passing);

	if (!address)
		return 0;
	if (work->borrowed_count >= BORROWED_CELLS_MAX) {
		cells_confirm(work);
		work->borrowed_count = 0;
	}
	work->borrowed[masked(work->borrowed_count++, BORROWED_CELLS_MAX - 1)] =
		(struct borrowed_cell){ cell_index(search), search->state };
	return address;
}

ROUTINE uint64_t cell_store(struct workspace *work, uint64_t value, uint64_t size, uint64_t passing,
			    uint64_t scope)
{
	const struct cell_search *search = search_of(work);

	if (value == 0)
		return cell_delete(work, 0);

	const bool exists = cell_find(work, 0) && cell_change(work, ONE_PIN);

	if (!exists && !cell_claim(work))
		return 0;

	const bool is_written = write_value(work, value, size, passing);

	if (exists) {
		__sync_fetch_and_add(cell_state(search), -(uint64_t)ONE_PIN);
		return 0;
	}
	if (is_written)
		count_element(work, 1);
	/* With a barrier: of firings that insert one key at once, at least one sees both cells. */
	__sync_fetch_and_add(cell_state(search),
			     (uint64_t)(is_written ? CELL_LIVE : CELL_FREE) - CELL_CLAIMED);
	if (scope == DIFV_SCOPE_GLOBAL && cell_find(work, 0))
		cell_delete(work, search->distance + 1);
	return 0;
}

/*
 * A self-> integer is the commonest variable of all, and is nearly always in its home cell. So
 * these try that cell alone, without a loop or a call, before they take the general way.
 */
struct home {
	struct cell_search search;
	uint64_t *state;
	uint64_t *value;
	uint64_t *key;
	uint32_t *reach;
};

/* Builds the key as key_of_variable does. True if the home cell has it. */
static bool find_at_home(struct workspace *work, uint64_t variable, struct home *home)
{
	if (!(work->known & KNOWN_THREAD))
		work->thread = thread_identity(work);
	work->known |= KNOWN_THREAD;

	uint64_t *key = workspace_at(work, key_place(KEY_OF_VARIABLE));
	const uint64_t hash = hash_step(hash_step(0, variable), work->thread);

	key[0] = variable;
	key[1] = work->thread;
	work->keys[KEY_OF_VARIABLE] = (struct key_state){ 2, hash };
	home->search.hash = hash_finish(hash);
	home->search.home = home->search.hash * SETTING(cell_count) >> HASH_SHIFT;
	home->search.distance = 0;
	home->state = cell_state(&home->search);
	home->value = variable_word(cell_value(&home->search));
	home->key = variable_word(cell_value(&home->search) + SETTING(cell_value_size));
	home->reach = home_reach(&home->search);
	home->search.state = READ(*home->state);
	return (home->search.state & STATUS_MASK) == CELL_LIVE && READ(home->key[0]) == variable &&
	       READ(home->key[1]) == work->thread &&
	       is_same_tenant(READ(*home->state), home->search.state);
}

ROUTINE uint64_t scalar_load(struct workspace *work, uint64_t variable)
{
	struct home home;

	if (find_at_home(work, variable, &home))
		return READ(*home.value);
	return READ(*home.reach) <= 1 ? 0 : cell_load(work, PASS_VALUE);
}

ROUTINE uint64_t scalar_store(struct workspace *work, uint64_t variable, uint64_t value)
{
	struct home home;
	const bool is_at_home = find_at_home(work, variable, &home);
	const uint64_t state = home.search.state;
	const uint64_t taken = home.search.hash << HASH_SHIFT | (uint32_t)(state + ONE_VERSION);

	if (is_at_home && value)
		return WRITE(*home.value, value);
	if (is_at_home && SWAP(*home.state, state, state - CELL_LIVE + CELL_FREE))
		return 0;
	if (is_at_home || READ(*home.reach) != 1 || !value ||
	    (state & (STATUS_MASK | PIN_MASK)) != CELL_FREE ||
	    !SWAP(*home.state, state, taken | CELL_CLAIMED))
		return cell_store(work, value, WORD, PASS_VALUE, DIFV_SCOPE_THREAD);
	WRITE(home.key[0], variable);
	WRITE(home.key[1], work->thread);
	WRITE(*home.value, value);
	return WRITE(*home.state, taken | CELL_LIVE);
}
