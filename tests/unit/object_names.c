/* When the perf map is read again for an address that has no name. */
#include <unistd.h>

#include "object/names.h"
#include "tests/support/suite.h"

enum { GENERATED = 0x1000 };

/* A process with one mapping, of a file that cannot be opened. */
static bool give_layout(void *context, pid_t pid, uint32_t number, struct buffer *packed)
{
	const struct packed_mapping mapping = { .range = { 0x10000, 0x20000 }, .path_length = 2 };

	(void)context;
	(void)pid;
	(void)number;
	buffer_append(packed, &mapping, sizeof(mapping));
	buffer_puts(packed, "/a");
	return true;
}

static bool has_name(struct names *names, uint64_t batch)
{
	const struct name_question question = { .pid = getpid(),
						.address = GENERATED,
						.batch = batch };
	struct name name;

	ck_assert(names_find(names, question, &name));
	return name.symbol != NULL;
}

static const struct {
	uint64_t before, after;
	bool reads_again;
} batches[] = { { 1, 1, false }, { 1, 2, true }, { 1, 0, true }, { 0, 0, true } };

START_TEST(the_perf_map_is_read_once_for_a_batch)
{
	struct names names = { .source = give_layout, .generation = 1 };
	char path[64];

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	unlink(path);
	ck_assert(!has_name(&names, batches[_i].before));

	FILE *map = fopen(path, "wxe");

	ck_assert_ptr_nonnull(map);
	fprintf(map, "%x 8 hot\n", GENERATED);
	fclose(map);

	const bool is_named = has_name(&names, batches[_i].after);

	unlink(path);
	ck_assert_int_eq(is_named, batches[_i].reads_again);
	names_free(&names);
}
END_TEST

void add_tests(TCase *tests)
{
	ADD_ROWS(tests, the_perf_map_is_read_once_for_a_batch, batches);
}
