/* Names for addresses: those that a recording saved, and those made up for frames given by name. */
#include <errno.h>
#include <string.h>

#include "base/sorted.h"
#include "driver/core.h"

/* Each named function gets a stretch of addresses that no real program or kernel has. */
#define FIRST_ADDRESS UINT64_C(0x100000000000000)
enum { FUNCTION_SIZE = 1 << 24 };

static struct driver_symbol *keep_symbol(struct sim *sim, const struct driver_symbol *symbol)
{
	struct driver_symbol *kept = arena_copy(&sim->arena, symbol, sizeof(*symbol));

	if (!kept)
		return NULL;
	kept->object = symbol->object ? arena_strdup(&sim->arena, symbol->object) : NULL;
	kept->name = symbol->name ? arena_strdup(&sim->arena, symbol->name) : NULL;
	return !kept->object == !symbol->object && !kept->name == !symbol->name ? kept : NULL;
}

int sim_add_symbol(void *driver, const struct driver_symbol *symbol, struct error *error)
{
	struct sim *sim = &((struct driver *)driver)->sim;
	const struct symbol_key key = symbol_key_of(symbol);
	const void *kept_key = arena_copy(&sim->arena, &key, sizeof(key));
	struct driver_symbol *kept = keep_symbol(sim, symbol);

	if (kept && !sim->header.is_recording && !arena_push(&sim->arena, &sim->ranges, *kept))
		return error_no_memory(error);
	return kept_key && kept && table_put(&sim->symbols, kept_key, sizeof(key), kept)
		       ? 0
		       : error_no_memory(error);
}

/* name is "module`function", of the given length. */
static const struct driver_symbol *add_function(struct sim *sim, const char *name, size_t length)
{
	char *key = arena_strndup(&sim->arena, name, length);
	struct driver_symbol *symbol = ARENA_NEW(&sim->arena, struct driver_symbol);

	if (!key || !symbol)
		return NULL;
	*symbol = (struct driver_symbol){
		.object = arena_strndup(&sim->arena, key, strcspn(key, "`")),
		.name = strchr(key, '`') + 1,
		.start = FIRST_ADDRESS + sim->functions_by_address.count * FUNCTION_SIZE,
		.size = FUNCTION_SIZE,
	};
	return symbol->object && table_put(&sim->functions, key, length, symbol) &&
			       arena_push(&sim->arena, &sim->functions_by_address, symbol)
		       ? symbol
		       : NULL;
}

/* Returns the length of the text before any "+0x1f" at its end. */
static size_t split_offset(const char *text, uint64_t *offset)
{
	const char *plus = strrchr(text, '+');
	char *end = NULL;

	*offset = plus && plus[1] >= '0' && plus[1] <= '9' ? strtoull(plus + 1, &end, 0) : 0;
	if (end && *end == '\0')
		return (size_t)(plus - text);
	*offset = 0;
	return strlen(text);
}

uint64_t sim_frame(void *driver, const char *text, struct error *error)
{
	struct sim *sim = &((struct driver *)driver)->sim;
	uint64_t offset;
	const size_t length = split_offset(text, &offset);
	const struct driver_symbol *symbol = table_get(&sim->functions, text, length);

	if (!memchr(text, '`', length) || offset >= FUNCTION_SIZE) {
		error_set(error, EINVAL,
			  "expected an address, or module`function with an optional +offset under "
			  "16 MiB");
		return 0;
	}
	if (!symbol)
		symbol = add_function(sim, text, length);
	if (!symbol)
		error_no_memory(error);
	return symbol ? symbol->start + offset : 0;
}

static int compare_starts(const void *a, const void *b)
{
	const struct driver_symbol *left = a;
	const struct driver_symbol *right = b;

	if (left->pid != right->pid)
		return left->pid < right->pid ? -1 : 1;
	return compare_u64(left->start, right->start);
}

void sim_sort_symbols(struct sim *sim)
{
	if (sim->ranges.count > 0)
		qsort(sim->ranges.items, sim->ranges.count, sizeof(*sim->ranges.items),
		      compare_starts);
}

static int locate(const void *wanted, const void *range)
{
	const struct driver_symbol *place = wanted;
	const struct driver_symbol *symbol = range;

	return place->pid == symbol->pid && place->start - symbol->start < symbol->size
		       ? 0
		       : compare_starts(place, symbol);
}

/* A file that says nothing of layouts or calls answers for them all. */
static const struct driver_symbol *saved_answer(const struct sim *sim, struct symbol_key key)
{
	const struct driver_symbol *found = table_get(&sim->symbols, &key, sizeof(key));

	key.follows_call = false;
	if (key.layout == DRIVER_LATEST_LAYOUT)
		key.layout = 0;
	return found ? found : table_get(&sim->symbols, &key, sizeof(key));
}

int sim_find_symbol(struct driver *driver, struct driver_symbol *symbol)
{
	const struct sim *sim = &driver->sim;

	const uint64_t index = (symbol->address - FIRST_ADDRESS) / FUNCTION_SIZE;
	const struct driver_symbol *found = index < sim->functions_by_address.count
						    ? sim->functions_by_address.items[index]
						    : saved_answer(sim, symbol_key_of(symbol));

	if (!found && sim->ranges.count > 0) {
		const struct driver_symbol key = { .pid = symbol->pid, .start = symbol->address };

		found = bsearch(&key, sim->ranges.items, sim->ranges.count, sizeof(*found), locate);
	}
	/* print() asks the kernel about every pointer, and those of its lower half have no names.
	 */
	if (!found && sim->descriptions.count > 0 && (symbol->pid || (int64_t)symbol->address < 0))
		sim_note_gap(driver, GAP_NAME);
	if (!found || !found->object)
		return error_set(&driver->error, ENOENT, "the events do not name this address");
	symbol->object = found->object;
	symbol->name = found->name;
	symbol->start = found->start;
	symbol->size = found->size;
	symbol->unnamed = found->unnamed;
	return 0;
}
