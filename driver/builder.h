/* Writes the runtime's image: clauses at GO, and probes then and later. */
#ifndef DRIVER_BUILDER_H
#define DRIVER_BUILDER_H

#include "base/arena.h"
#include "base/table.h"
#include "driver/options.h"
#include "driver/runtime/image.h"

/* The address space that an image may grow into. */
#define IMAGE_SIZE_MAX ((size_t)1 << 30)

/*
 * The image is written in place, where the runtime reads it. As clauses are added, the sizes of the
 * spans in its header grow to what they need; layout_plan then places the spans.
 */
struct builder {
	struct image *image;
	const struct options *options;
	struct arena arena;
	struct table strings;	/* to their offsets in the image */
	struct table cut_names; /* to their struct image_long_name */
	struct table variables; /* to where they live */
	struct error *error;
	bool threads_use_cells; /* the engine keeps scalar self-> variables as it does arrays */
};

/* These return NULL, 0 or -1 on failure, with builder->error set. */
void *builder_allocate(struct builder *builder, uint64_t size);
uint32_t builder_string(struct builder *builder, const char *text);
/* A field of a probe. If strsize would cut it, it ends in a hash, so that it stays distinct. */
uint32_t builder_name(struct builder *builder, const char *name);
/* The same for a string constant of the script. */
uint32_t builder_constant(struct builder *builder, const char *text);
void builder_free(struct builder *builder);

static inline uint32_t builder_offset(const struct builder *builder, const void *part)
{
	return (uint32_t)((const char *)part - (const char *)builder->image);
}

static inline void span_require(struct span *span, uint64_t size)
{
	span->size = max_u64(span->size, size);
}

/* The room that a value takes in a key, at most. */
static inline uint64_t key_room(enum passing passing, uint64_t size)
{
	return sizeof(uint64_t) + (passing == PASS_VALUE ? 0 : align_up(size, sizeof(uint64_t)));
}

static inline bool is_branch(const struct image_instruction *instruction)
{
	return instruction->opcode >= DIF_OP_BA && instruction->opcode <= DIF_OP_BLEU;
}

/* decode.c. code may be NULL, which yields 0. */
int decode_expression(struct builder *builder, const dtrace_difo_t *code,
		      struct image_expression *expression);
/* Up to the last instruction that can be reached. */
uint32_t code_length(const struct image_instruction *code);
enum passing type_passing(const dtrace_diftype_t *type);
uint32_t recorded_size(const struct builder *builder, const dtrace_diftype_t *type);

/* clause.c. The enabling has passed check_enabling. */
const struct image_clause *clause_build(struct builder *builder,
					const struct dof_enabling *enabling);
uint16_t record_alignment(uint32_t size);
/* The first action of the key of an aggregating action. */
const struct image_action *clause_first_key(const struct image_clause *clause,
					    const struct image_action *aggregating);

/* layout.c. Fills in the rest of the header, and returns the size of the segment. */
uint64_t layout_plan(struct image *image, const struct options *options, bool has_threads,
		     bool is_recorded);

#endif
