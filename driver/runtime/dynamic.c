/* Loads and stores the elements of associative arrays. */
#include "driver/runtime/cell.h"
#include "driver/runtime/context.h"

struct search {
	struct context *context;
	struct key key;
	uint64_t hash;
	uint32_t home;
	/* Of the cell that was found last */
	uint32_t distance;
	uint64_t state;
};

static uint32_t cell_index(const struct search *search)
{
	const uint32_t count = search->context->image->cell_count;
	const uint32_t index = search->home + search->distance;

	return index < count ? index : index - count;
}

static uint64_t *cell_state(const struct search *search)
{
	const struct context *context = search->context;

	return SPAN_AT(context->segment, uint64_t, context->image->cell_states) +
	       cell_index(search);
}

static uint64_t cell_offset(const struct search *search)
{
	return (uint64_t)cell_index(search) * search->context->image->cell_size;
}

static uint64_t *cell_value(const struct search *search)
{
	const struct context *context = search->context;

	return (uint64_t *)(SPAN_AT(context->segment, char, context->image->cells) +
			    cell_offset(search));
}

static uint64_t *cell_key(const struct search *search)
{
	return cell_value(search) + search->context->image->cell_value_size / sizeof(uint64_t);
}

static uint32_t *home_reach(const struct search *search)
{
	const struct context *context = search->context;

	return SPAN_AT(context->segment, uint32_t, context->image->cell_reaches) + search->home;
}

static uint32_t reach_limit(const struct search *search)
{
	return (uint32_t)min_u64(REACH_MAX, search->context->image->cell_count);
}

static bool is_unchanged(const struct search *search)
{
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	return is_same_tenant(SHARED_LOAD(*cell_state(search)), search->state);
}

/* The first word of a key names the variable and gives the key's length. */
static bool search_begin(struct search *search, struct context *context,
			 const struct image_instruction *variable, const struct tuple *tuple)
{
	const struct image *image = context->image;
	struct key *key = &search->key;

	search->context = context;
	*key = (struct key){ SPAN_AT(context->slot, uint64_t, image->dynamic_key), 1,
			     (uint32_t)(image->dynamic_key.size / sizeof(uint64_t)) };
	if (variable->right == DIFV_SCOPE_THREAD)
		key->words[key->count++] = context->slot->identity;
	for (uint32_t i = 0; i < tuple->count; i++)
		if (!key_add(context, key, &tuple->items[i]))
			return false;
	key->words[0] = (uint64_t)key->count << 32 | variable->operand << 8 | variable->right;
	search->hash = hash_words(key->words, key->count, 0);
	search->home = (uint32_t)(search->hash * image->cell_count >> HASH_SHIFT);
	return true;
}

static bool find_from(struct search *search, uint32_t distance)
{
	const uint64_t reach =
		min_u64(__atomic_load_n(home_reach(search), __ATOMIC_SEQ_CST), reach_limit(search));

	for (search->distance = distance; search->distance < reach; search->distance++) {
		search->state = __atomic_load_n(cell_state(search), __ATOMIC_SEQ_CST);
		if ((search->state & STATUS_MASK) == CELL_LIVE &&
		    search->state >> HASH_SHIFT == search->hash &&
		    words_equal(cell_key(search), search->key.words, search->key.count) &&
		    is_unchanged(search))
			return true;
	}
	return false;
}

/* Adds change to the state of the cell that was found, unless it has changed hands since. */
static bool change_state(const struct search *search, uint64_t change)
{
	uint64_t state = search->state;

	for (int i = 0; i < SWAP_ATTEMPTS && is_same_tenant(state, search->state); i++)
		if (SHARED_SWAP(*cell_state(search), &state, state + change))
			return true;
	return false;
}

static void delete_from(struct search *search, uint32_t distance)
{
	for (; find_from(search, distance); distance = search->distance + 1)
		change_state(search, (uint64_t)(CELL_FREE - CELL_LIVE));
}

static bool claim_cell(struct search *search)
{
	for (search->distance = 0; search->distance < reach_limit(search); search->distance++) {
		uint64_t state = SHARED_LOAD(*cell_state(search));

		search->state = search->hash << HASH_SHIFT | (uint32_t)(state + ONE_VERSION);
		if ((state & (STATUS_MASK | PIN_MASK)) == CELL_FREE &&
		    SHARED_SWAP(*cell_state(search), &state, search->state | CELL_CLAIMED))
			return true;
	}
	return false;
}

static void extend_reach(const struct search *search)
{
	uint32_t reach = SHARED_LOAD(*home_reach(search));

	for (int i = 0; i < SWAP_ATTEMPTS && reach <= search->distance; i++)
		if (SHARED_SWAP(*home_reach(search), &reach, search->distance + 1))
			break;
}

static bool write_value(const struct search *search, const struct image_instruction *variable,
			uint64_t value)
{
	uint64_t *place = cell_value(search);

	if (variable->left == PASS_VALUE) {
		SHARED_STORE(*place, value);
		return true;
	}
	if (passing_is_string(variable->left))
		((char *)place)[variable->size] = '\0';
	return memory_fetch(search->context, place, variable->size, value, variable->left);
}

static void insert(struct search *search, const struct image_instruction *variable, uint64_t value)
{
	if (!claim_cell(search)) {
		count_drop(search->context, COUNT_DYNAMIC_DROPS);
		return;
	}
	__builtin_memmove(cell_key(search), search->key.words,
			  search->key.count * sizeof(uint64_t));
	extend_reach(search);

	const uint64_t status = write_value(search, variable, value) ? CELL_LIVE : CELL_FREE;

	__atomic_store_n(cell_state(search), search->state | status, __ATOMIC_SEQ_CST);

	/* Of threads that insert one key at once, at least one sees both cells here. */
	if (variable->right == DIFV_SCOPE_GLOBAL && find_from(search, 0))
		delete_from(search, search->distance + 1);
}

void dynamic_confirm(struct context *context)
{
	const struct image *image = context->image;
	const uint64_t *states = SPAN_AT(context->segment, uint64_t, image->cell_states);

	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	for (uint32_t i = 0; i < context->borrowed_count; i++) {
		const struct borrowed_cell cell = context->borrowed[i];

		if (has_been_reused(SHARED_LOAD(states[cell.index]), cell.state))
			fault(context, DTRACEFLT_BADADDR,
			      region_address(REGION_CELLS, cell.index * image->cell_size));
	}
}

/* Returns its D address. No other thread can delete an element of a self-> array. */
static uint64_t borrow(const struct search *search, const struct image_instruction *variable)
{
	struct context *context = search->context;

	if (context->borrowed_count == BORROWED_CELLS_MAX) {
		dynamic_confirm(context);
		context->borrowed_count = 0;
	}
	if (variable->right == DIFV_SCOPE_GLOBAL)
		context->borrowed[context->borrowed_count++] =
			(struct borrowed_cell){ cell_index(search), search->state };
	return region_address(REGION_CELLS, cell_offset(search));
}

uint64_t dynamic_load(struct context *context, const struct image_instruction *variable,
		      const struct tuple *tuple)
{
	struct search search;

	if (!search_begin(&search, context, variable, tuple))
		return 0;
	for (int i = 0; i < SWAP_ATTEMPTS && find_from(&search, 0); i++) {
		if (variable->left != PASS_VALUE)
			return borrow(&search, variable);

		const uint64_t value = SHARED_LOAD(*cell_value(&search));

		if (is_unchanged(&search))
			return value;
	}
	return 0;
}

void dynamic_store(struct context *context, const struct image_instruction *variable,
		   const struct tuple *tuple, uint64_t value)
{
	struct search search;

	if (!search_begin(&search, context, variable, tuple))
		return;
	if (value == 0) {
		delete_from(&search, 0);
	} else if (find_from(&search, 0) && change_state(&search, ONE_PIN)) {
		write_value(&search, variable, value);
		SHARED_ADD(*cell_state(&search), -(uint64_t)ONE_PIN);
	} else {
		insert(&search, variable, value);
	}
}
