/*
 * The program as the runtime reads it: flat, read-only and free of pointers. Parts refer to each
 * other by their offset from the start, where 0 means none. Probes may be appended while others
 * fire; nothing else changes once tracing has begun.
 */
#ifndef DRIVER_RUNTIME_IMAGE_H
#define DRIVER_RUNTIME_IMAGE_H

#include <stdbool.h>
#include <stdint.h>

#define IMAGE_AT(image, type, offset) ((const type *)((const char *)(image) + (offset)))

enum { IMAGE_ANY_CPU = -1, IMAGE_PROBE_FIELDS = 4 };

/* Where a part of the segment, or of each slot, lies. */
struct span {
	uint64_t offset;
	uint64_t size;
};

struct image {
	uint64_t size; /* of what has been written so far */
	uint64_t random_seed;
	uint32_t string_size;
	uint32_t policy;      /* DTRACEOPT_BUFPOLICY_* */
	int32_t only_cpu;     /* or IMAGE_ANY_CPU */
	uint32_t error_entry; /* the ERROR probe, if it is enabled */
	uint32_t zone_name;
	uint32_t long_names;	       /* the first struct image_long_name */
	uint32_t takes_user_addresses; /* some action records one, to be named later */
	uint32_t last_clause;
	uint32_t code_count; /* of the expressions that have FORM_CODE */

	/* The sizes that the options give, in the bytes that illumos would count. */
	uint32_t buffer_size;
	uint32_t end_reserve; /* what a fill buffer keeps back for END */
	uint32_t aggregation_size;
	uint32_t speculation_size;

	uint32_t speculation_count;
	uint32_t slot_count;
	uint32_t cell_count; /* of dynamic variables: a cell is a value, then its key */
	uint32_t cell_size;
	uint32_t cell_value_size;
	uint32_t bucket_mask; /* of an aggregation table */
	uint64_t slot_size;

	/* In the segment */
	struct span globals;
	struct span cell_states;
	struct span cell_reaches;
	struct span cells;
	struct span speculation_states;
	struct span speculations;
	struct span journal; /* empty unless the run is recorded */
	struct span slots;

	/* In each slot */
	struct span locals;
	struct span thread_locals;
	struct span dynamic_key;
	struct span aggregation_key;
	struct span speculative_record;
	struct span scratch;
	struct span ring;
	struct span buckets[2];
	struct span tallies[2];
};

/*
 * A string constant that is too long for a task's name. execname is the program's whole name only
 * if it starts as one of these does, so other scripts pay nothing to find that name.
 */
struct image_long_name {
	uint64_t cut[2]; /* what Linux would keep of it, with a NUL */
	uint32_t text;
	uint32_t next;
};

/* How a value travels: in a register, or as the address of some bytes. */
enum passing { PASS_VALUE, PASS_STRING, PASS_BYTES, PASS_USER_STRING, PASS_USER_BYTES };

static inline bool passing_is_string(enum passing passing)
{
	return passing == PASS_STRING || passing == PASS_USER_STRING;
}

/* Instructions that decoding puts in place of DIF's loads and stores of variables. */
enum image_opcode {
	IMAGE_OP_BUILTIN = 0x80, /* operand: DIF_VAR_*; left: the register of its subscript */
	IMAGE_OP_LOAD_STATIC,	 /* operand: an offset in the region that right names */
	IMAGE_OP_STORE_STATIC,
	IMAGE_OP_LOAD_DYNAMIC, /* operand: the variable's id; right: its DIFV_SCOPE_* */
	IMAGE_OP_STORE_DYNAMIC,
};

/*
 * One DIF instruction, at its original index, with its table look-ups done. The operand of a
 * branch is an index, and sets becomes a setx of a D address. For a variable, left is its enum
 * passing and size is that of its value.
 */
struct image_instruction {
	uint8_t opcode;
	uint8_t left;
	uint8_t right;
	uint8_t result;
	uint32_t size;
	uint64_t operand;
};

enum expression_form {
	FORM_CONSTANT,	  /* value is the result */
	FORM_PROBE_FIELD, /* value is an index into the probe's fields */
	FORM_CODE,	  /* value is the offset of the instructions */
};

struct image_expression {
	uint64_t value;
	uint32_t form;
	uint32_t number; /* among those that have FORM_CODE */
};

enum action_role {
	ROLE_PLAIN,
	ROLE_KEY,
	ROLE_FIXED_KEY, /* the same at each firing of a probe, so only the tracer evaluates it */
	ROLE_INCREMENT, /* the weight that the next action gives its value */
};

struct image_action {
	struct image_expression expression;
	uint64_t argument;
	uint16_t kind;	 /* DTRACEACT_* or DTRACEAGG_* */
	uint8_t role;	 /* enum action_role */
	uint8_t passing; /* enum passing */
	uint32_t offset; /* in the clause's record, or in the aggregation's */
	uint32_t size;
};

struct image_clause {
	struct image_expression predicate;
	uint32_t previous;    /* the clause that was written before it */
	uint32_t record_size; /* 0 if it leaves no record */
	uint32_t action_count;
	bool is_wide; /* its record is aligned to 8, not 4 */
	bool speculates;
	bool commands;		 /* it calls system() or freopen() */
	bool reads_aggregations; /* through printa(), clear() and their kin */
	struct image_action actions[];
};

struct image_enabling {
	uint32_t clause;
	uint32_t epid;
	uint32_t first_aggregation; /* the clause's aggregating actions count up from this id */
};

struct image_probe {
	uint32_t id;
	uint32_t activities; /* a bit for each enum activity in which it fires */
	uint32_t fields[IMAGE_PROBE_FIELDS];
	uint32_t enabling_count;
	struct image_enabling enablings[];
};

/*
 * A D pointer is a region and an offset in it. The tag makes it an address that no process and no
 * kernel can have, so a stray pointer is always a fault, and the same one on every engine.
 */
enum region {
	REGION_SCRATCH,
	REGION_IMAGE,
	REGION_GLOBALS,
	REGION_LOCALS,
	REGION_THREAD_LOCALS,
	REGION_CELLS,
	REGION_THREADS, /* holds nothing: it gives curthread a value */
};

enum { REGION_SHIFT = 48, REGION_TAG = 0xd000 };

/*
 * An offset in scratch has, above its low 32 bits, how often the firing has reused scratch. So a
 * pointer from before the last time is a bad address.
 */
static inline uint64_t scratch_generation(uint64_t offset)
{
	return offset >> 32;
}

static inline uint64_t scratch_next_generation(uint64_t offset)
{
	return (uint64_t)(uint16_t)(scratch_generation(offset) + 1) << 32;
}

static inline uint64_t region_address(enum region region, uint64_t offset)
{
	return (uint64_t)(REGION_TAG + region) << REGION_SHIFT | offset;
}

/*
 * A static variable is one word. If it is passed by reference its bytes follow (a string's with
 * a NUL), and the word tells whether it is NULL. Zeros must mean NULL for a thread-local only.
 */
static inline uint64_t static_word_for_null(enum region region)
{
	return region != REGION_THREAD_LOCALS;
}

#endif
