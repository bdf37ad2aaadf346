/*
 * Compiles the update of a tally that the thread's table already has, as driver/runtime/aggregate.c
 * makes it. Adding a key, and moving to the other table, are left to that.
 */
#include "driver/runtime/arithmetic.h"
#include "driver/runtime/histogram.h"
#include "driver/user/x86_64/native/compiler.h"

/* The slot, moved so that the first table's offsets lead to the table in use. */
enum { TABLE = RBX, SPARE = RBP, HEADER_WORDS = sizeof(struct tally) / WORD };

static void find_table(struct compiler *compiler)
{
	const struct image *image = compiler->image;
	const uint64_t distance = image->tallies[1].offset - image->tallies[0].offset;
	struct buffer *code = compiler->code;

	compiler->is_beyond_us |= image->slot_size > INT32_MAX ||
				  distance != image->buckets[1].offset - image->buckets[0].offset;
	encode(code, LOAD | NARROW, RAX, in_memory(SLOT, offsetof(struct slot, generation)));
	encode(code, COMPARE | NARROW, RAX,
	       in_memory(SLOT, offsetof(struct slot, next_generation)));
	hand_over_if(compiler, IF_NOT_EQUAL);
	encode_with_number(code, WITH_NUMBER | NARROW, NUMBER_AND, in_register(RAX), 1);
	encode_with_number(code, MULTIPLY_BY_NUMBER, use(compiler, TABLE), in_register(RAX),
			   (int32_t)distance);
	encode(code, ADD, TABLE, in_register(SLOT));
}

/* Leaves the bucket's link in RAX. Without keys, its place is known now. */
static void load_bucket(struct compiler *compiler, uint32_t id, uint32_t key_count)
{
	const struct image *image = compiler->image;
	struct buffer *code = compiler->code;

	if (key_count == 0) {
		const uint64_t bucket = hash_finish(id * GOLDEN_RATIO) & image->bucket_mask;

		encode(code, LOAD | NARROW, RAX,
		       in_memory(TABLE, image->buckets[0].offset + bucket * sizeof(uint32_t)));
		return;
	}
	encode_constant(code, RCX, GOLDEN_RATIO);
	encode_constant(code, RAX, id * GOLDEN_RATIO);
	for (uint32_t i = 0; i < key_count; i++) {
		shift(code, ROTATE_LEFT, RAX, 32);
		encode(code, XOR, RAX, key_at(i));
		encode(code, MULTIPLY, RAX, in_register(RCX));
	}
	encode(code, LOAD, use(compiler, SPARE), in_register(RAX));
	shift(code, SHIFT_RIGHT, SPARE, 32);
	encode(code, XOR, RAX, in_register(SPARE));
	encode(code, MULTIPLY, RAX, in_register(RCX));
	shift(code, SHIFT_RIGHT, RAX, 32);
	encode_with_number(code, WITH_NUMBER | NARROW, NUMBER_AND, in_register(RAX),
			   (int32_t)image->bucket_mask);
	shift(code, SHIFT_LEFT, RAX, 2);
	encode(code, ADD, RAX, in_register(TABLE));
	encode(code, LOAD | NARROW, RAX, in_memory(RAX, image->buckets[0].offset));
}

/*
 * Leaves in RAX the tally's address, less the first table's offset. Another process may have
 * scribbled on the chain, so each link must be within the table and below the last.
 */
static void follow_chain(struct compiler *compiler, uint32_t id, uint32_t key_count,
			 uint64_t length)
{
	const struct span table = compiler->image->tallies[0];
	struct buffer *code = compiler->code;
	struct jump_target first = { 0 }, other = { 0 }, found = { 0 };

	compiler->is_beyond_us |= length > table.size / WORD;
	encode_constant(code, RCX, table.size / WORD - length + 1);
	encode_jump(code, ALWAYS, &first);

	const size_t again = code->size;

	encode(code, LOAD | NARROW, RAX,
	       in_memory(RAX, table.offset + offsetof(struct tally, next)));
	place_target(code, &first);
	encode_with_number(code, WITH_NUMBER, NUMBER_SUBTRACT, in_register(RAX), 1);
	encode(code, COMPARE, RAX, in_register(RCX));
	hand_over_if(compiler, IF_NOT_BELOW);
	encode(code, LOAD, RCX, in_register(RAX));
	shift(code, SHIFT_LEFT, RAX, 3);
	encode(code, ADD, RAX, in_register(TABLE));
	for (uint32_t i = 0; i < key_count; i++) {
		encode(code, LOAD, SPARE, key_at(i));
		encode(code, COMPARE, SPARE,
		       in_memory(RAX, table.offset + sizeof(struct tally) + (uint64_t)i * WORD));
		encode_jump(code, IF_NOT_EQUAL, &other);
	}
	encode_with_number(code, WITH_NUMBER | NARROW, NUMBER_COMPARE,
			   in_memory(RAX, table.offset + offsetof(struct tally, aggregation)),
			   (int32_t)id);
	encode_jump(code, IF_EQUAL, &found);
	place_target(code, &other);
	encode_jump_back(code, again);
	place_target(code, &found);
}

static void add_number(struct buffer *code, struct operand_at place, int32_t number)
{
	encode_with_number(code, WITH_NUMBER, NUMBER_ADD, place, number);
}

/* The tracer copies a table whose sequence has changed, and again if it was odd. */
static void advance_sequence(struct buffer *code, int32_t steps)
{
	struct operand_at sequence = in_memory(RCX, offsetof(struct slot, tables[0].sequence));

	encode(code, LOAD | NARROW, RCX, in_memory(SLOT, offsetof(struct slot, generation)));
	encode_with_number(code, WITH_NUMBER | NARROW, NUMBER_AND, in_register(RCX), 1);
	encode_with_number(code, MULTIPLY_BY_NUMBER, RCX, in_register(RCX),
			   sizeof(struct tally_table));
	encode(code, ADD, RCX, in_register(SLOT));
	add_number(code, sequence, steps);
}

/* Each of these updates the value that lies at data from RAX. */
typedef void updater(struct compiler *compiler, const struct image_action *action, uint64_t data);

static void update_count(struct compiler *compiler, const struct image_action *action,
			 uint64_t data)
{
	(void)action;
	add_number(compiler->code, in_memory(RAX, data), 1);
}

static void update_sum(struct compiler *compiler, const struct image_action *action, uint64_t data)
{
	(void)action;
	encode(compiler->code, ADD_TO, VALUE, in_memory(RAX, data));
}

static void update_extreme(struct compiler *compiler, const struct image_action *action,
			   uint64_t data)
{
	struct buffer *code = compiler->code;
	struct jump_target done = { 0 };

	encode(code, COMPARE, VALUE, in_memory(RAX, data));
	encode_jump(code, action->kind == DTRACEAGG_MIN ? IF_NOT_LESS : IF_NOT_GREATER, &done);
	encode(code, STORE, VALUE, in_memory(RAX, data));
	place_target(code, &done);
}

static void update_average(struct compiler *compiler, const struct image_action *action,
			   uint64_t data)
{
	update_count(compiler, action, data);
	update_sum(compiler, action, data + WORD);
}

static void update_deviation(struct compiler *compiler, const struct image_action *action,
			     uint64_t data)
{
	const uint64_t squares = data + (uint64_t)2 * WORD;
	struct buffer *code = compiler->code;

	update_average(compiler, action, data);
	encode(code, LOAD, RCX, in_register(RAX));
	encode(code, LOAD, RAX, in_register(VALUE));
	encode(code, UNARY, UNARY_MULTIPLY_SIGNED, in_register(VALUE));
	encode(code, ADD_TO, RAX, in_memory(RCX, squares));
	encode(code, ADD_TO_WITH_CARRY, RDX, in_memory(RCX, squares + WORD));
}

static void count_in_bucket(struct buffer *code, unsigned int bucket, unsigned int tally,
			    uint64_t data)
{
	shift(code, SHIFT_LEFT, bucket, 3);
	encode(code, ADD, bucket, in_register(tally));
	add_number(code, in_memory(bucket, data), 1);
}

/* The highest bit of 2v + 1 is the length of v, for 0 too. */
static void update_powers(struct compiler *compiler, const struct image_action *action,
			  uint64_t data)
{
	struct buffer *code = compiler->code;

	(void)action;
	encode(code, TEST, VALUE, in_register(VALUE));
	hand_over_if(compiler, IF_NEGATIVE);
	encode(code, LOAD_ADDRESS, RCX, in_memory(VALUE, 1));
	encode(code, ADD, RCX, in_register(VALUE));
	encode(code, HIGHEST_BIT, RCX, in_register(RCX));
	count_in_bucket(code, RCX, RAX, data + DTRACE_QUANTIZE_ZEROBUCKET * WORD);
}

static void update_linear(struct compiler *compiler, const struct image_action *action,
			  uint64_t data)
{
	const uint64_t step = DTRACE_LQUANTIZE_STEP(action->argument);
	const int32_t levels = DTRACE_LQUANTIZE_LEVELS(action->argument);
	struct buffer *code = compiler->code;
	struct jump_target within = { 0 }, chosen = { 0 };

	compiler->is_beyond_us |= step == 0;
	encode(code, LOAD, use(compiler, SPARE), in_register(RAX));
	encode_with_number(code, WITH_NUMBER, NUMBER_SUBTRACT, in_register(VALUE),
			   DTRACE_LQUANTIZE_BASE(action->argument));
	encode_constant(code, RAX, 0);
	encode_jump(code, IF_LESS, &chosen);
	encode(code, LOAD, RAX, in_register(VALUE));
	encode_constant(code, RDX, 0);
	encode_constant(code, RCX, step);
	encode(code, UNARY, UNARY_DIVIDE, in_register(RCX));
	encode_with_number(code, WITH_NUMBER, NUMBER_COMPARE, in_register(RAX), levels);
	encode_jump(code, IF_BELOW, &within);
	encode_constant(code, RAX, (uint64_t)levels);
	place_target(code, &within);
	add_number(code, in_register(RAX), 1);
	place_target(code, &chosen);
	count_in_bucket(code, RAX, SPARE, data);
}

static const struct update {
	uint16_t kind;
	bool has_several_stores; /* the tracer must not copy the table between them */
	updater *compile;
} updates[] = {
	{ DTRACEAGG_COUNT, false, update_count },     { DTRACEAGG_SUM, false, update_sum },
	{ DTRACEAGG_MIN, false, update_extreme },     { DTRACEAGG_MAX, false, update_extreme },
	{ DTRACEAGG_AVG, true, update_average },      { DTRACEAGG_STDDEV, true, update_deviation },
	{ DTRACEAGG_QUANTIZE, false, update_powers }, { DTRACEAGG_LQUANTIZE, false, update_linear },
};

void compile_update(struct compiler *compiler, const struct image_action *action, uint32_t id,
		    uint32_t key_count)
{
	const uint64_t value_at = (uint64_t)HEADER_WORDS + key_count;
	const struct update *update = updates;

	while (update->kind != action->kind)
		if (++update == updates + COUNT_OF(updates)) {
			compiler->is_beyond_us = true;
			return;
		}
	find_table(compiler);
	load_bucket(compiler, id, key_count);
	follow_chain(compiler, id, key_count,
		     value_at + aggregation_value_words(action->kind, action->size));
	if (update->has_several_stores)
		advance_sequence(compiler->code, 1);
	update->compile(compiler, action, compiler->image->tallies[0].offset + value_at * WORD);
	advance_sequence(compiler->code, update->has_several_stores ? 1 : 2);
}
