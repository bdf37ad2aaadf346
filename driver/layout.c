/* Decides where everything lies in the segment and in a slot. Untouched room costs no memory. */
#include "driver/builder.h"
#include "driver/runtime/segment.h"

enum {
	PAGE = 4096,
	SCRATCH_SIZE_MIN = 256 * 1024,
	SCRATCH_SIZE_MAX = 16 * 1024 * 1024,
	SCRATCH_STRINGS_MIN = 64,
	BYTES_PER_BUCKET = 64,
};

/* Very large buffers mean fewer slots, so that any process has room to map the segment. */
#define SLOTS_SIZE_MAX (UINT64_C(1) << 40)

static void place(uint64_t *end, struct span *span, uint64_t size)
{
	*span = (struct span){ align_up(*end, CACHE_LINE), size };
	*end = span->offset + size;
}

static uint64_t scratch_size(const struct image *image)
{
	const uint64_t for_strings = (uint64_t)image->string_size * SCRATCH_STRINGS_MIN;

	/* illumos takes scratch from the principal buffer, so scripts raise bufsize to get more. */
	return max_u64(min_u64(image->buffer_size, SCRATCH_SIZE_MAX),
		       max_u64(for_strings, SCRATCH_SIZE_MIN));
}

/*
 * A record with its prefix takes at most twice the bytes that it is charged. So does a tally, but
 * for one with several keys of a byte or two.
 */
static void plan_slot(struct image *image)
{
	const uint64_t ring_slack = min_u64(image->buffer_size, SCRATCH_SIZE_MIN) + PAGE;
	uint64_t bucket_count = 1;
	uint64_t end = sizeof(struct slot);

	while (bucket_count * BYTES_PER_BUCKET < image->aggregation_size)
		bucket_count *= 2;
	image->bucket_mask = (uint32_t)bucket_count - 1;

	place(&end, &image->locals, image->locals.size);
	place(&end, &image->thread_locals, image->thread_locals.size);
	place(&end, &image->dynamic_key, image->dynamic_key.size);
	place(&end, &image->aggregation_key, image->aggregation_key.size);
	place(&end, &image->speculative_record, image->speculative_record.size);
	place(&end, &image->scratch, scratch_size(image));
	place(&end, &image->ring, 2 * (uint64_t)image->buffer_size + ring_slack);
	for (size_t i = 0; i < COUNT_OF(image->tallies); i++) {
		place(&end, &image->buckets[i], bucket_count * sizeof(uint32_t));
		place(&end, &image->tallies[i], 2 * (uint64_t)image->aggregation_size + PAGE);
	}
	image->slot_size = align_up(end, PAGE);
}

static void plan_cells(struct image *image, uint64_t budget, uint64_t *end)
{
	const uint64_t overhead = sizeof(uint64_t) + sizeof(uint32_t);

	image->cell_size = (uint32_t)(image->cell_value_size + image->dynamic_key.size);
	if (image->dynamic_key.size > 0)
		image->cell_count = (uint32_t)max_u64(budget / (image->cell_size + overhead), 1);
	place(end, &image->cell_states, image->cell_count * sizeof(uint64_t));
	place(end, &image->cell_reaches, image->cell_count * sizeof(uint32_t));
	place(end, &image->cells, (uint64_t)image->cell_count * image->cell_size);
}

uint64_t layout_plan(struct image *image, const struct options *options, bool has_threads,
		     bool is_recorded)
{
	const dtrace_optval_t *values = options->values;
	uint64_t end = sizeof(struct segment);

	image->string_size = (uint32_t)values[DTRACEOPT_STRSIZE];
	image->policy = (uint32_t)values[DTRACEOPT_BUFPOLICY];
	image->only_cpu = (int32_t)values[DTRACEOPT_CPU];
	image->buffer_size = (uint32_t)values[DTRACEOPT_BUFSIZE];
	image->aggregation_size = (uint32_t)values[DTRACEOPT_AGGSIZE];
	image->speculation_size = (uint32_t)values[DTRACEOPT_SPECSIZE];
	image->speculation_count = (uint32_t)values[DTRACEOPT_NSPEC];
	plan_slot(image);
	if (has_threads)
		image->slot_count =
			(uint32_t)min_u64(SEGMENT_SLOTS_MAX, SLOTS_SIZE_MAX / image->slot_size);

	place(&end, &image->globals, image->globals.size);
	place(&end, &image->speculation_states, image->speculation_count * sizeof(uint64_t));
	plan_cells(image, (uint64_t)values[DTRACEOPT_DYNVARSIZE], &end);
	place(&end, &image->speculations,
	      2 * (uint64_t)image->speculation_count * image->speculation_size);
	place(&end, &image->journal, is_recorded ? JOURNAL_SIZE : 0);
	end = align_up(end, PAGE);
	place(&end, &image->slots, image->slot_count * image->slot_size);
	return end;
}
