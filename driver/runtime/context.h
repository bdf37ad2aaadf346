/* What the parts of the runtime share during one firing. */
#ifndef DRIVER_RUNTIME_CONTEXT_H
#define DRIVER_RUNTIME_CONTEXT_H

#include <sys/dtrace.h>

#include "driver/runtime/arithmetic.h"
#include "driver/runtime/runtime.h"
#include "driver/runtime/segment.h"
#include "driver/runtime/text.h"

enum known { KNOWN_TIMESTAMP = 1, KNOWN_WALLTIMESTAMP = 2, KNOWN_CPU = 4, KNOWN_EXECNAME = 8 };

enum { NO_DIF_OFFSET = -1 };

enum order { ORDER_BEFORE, ORDER_SAME, ORDER_AFTER };

static inline enum order order_of_texts(struct text left, struct text right)
{
	const int order = text_compare(left, right);

	return order < 0 ? ORDER_BEFORE : order == 0 ? ORDER_SAME : ORDER_AFTER;
}

struct context {
	struct firing *firing;
	const struct image *image;
	struct segment *segment;
	struct slot *slot;
	const struct image_probe *probe;
	const uint64_t *arguments;
	uint32_t argument_count;
	uint32_t epid;
	uint64_t scratch_used;
	uint64_t random_count;
	uint64_t token_rest; /* the D address at which strtok() goes on, or 0 */

	uint32_t fault; /* DTRACEFLT_*, or 0; the next two are set with it */
	int32_t fault_offset;
	uint64_t fault_value;

	uint32_t known; /* enum known: which of the rest have been asked for */
	uint32_t cpu;
	uint64_t timestamp;
	uint64_t walltimestamp;
	uint64_t execname;

	uint32_t borrowed_count;
	struct borrowed_cell borrowed[BORROWED_CELLS_MAX];
};

/* An entry of the tuple stack: a subroutine's argument, or part of a key. */
struct operand {
	uint64_t value;
	uint64_t size; /* of bytes, or the most that a string may have */
	enum passing passing;
};

struct tuple {
	uint32_t count;
	struct operand items[DIF_DTR_NREGS];
};

/* Ends the clause. The first fault is the one reported. Returns 0, as a result to discard. */
static inline uint64_t fault(struct context *context, uint32_t kind, uint64_t value)
{
	if (!context->fault) {
		context->fault = kind;
		context->fault_value = value;
		context->fault_offset = NO_DIF_OFFSET;
	}
	return 0;
}

static inline void check_answer(struct context *context)
{
	if (context->firing->bad_address) {
		fault(context, DTRACEFLT_BADADDR, context->firing->bad_address);
		context->firing->bad_address = 0;
	}
	if (context->firing->lacks_answer) {
		context->firing->lacks_answer = false;
		fault(context, DTRACEFLT_UNRECORDED, 0);
	}
}

static inline uint64_t host_value(struct context *context, enum host_value which, uint64_t index)
{
	const uint64_t value = context->firing->host->value(context->firing, which, index);

	check_answer(context);
	return value;
}

static inline void host_describe(struct context *context, enum host_object which, uint64_t index,
				 void *to, size_t size)
{
	__builtin_memset(to, 0, size);
	context->firing->host->describe(context->firing, which, index, to, size);
	check_answer(context);
}

static inline uint64_t hash_words(const uint64_t *words, size_t count, uint64_t hash)
{
	hash *= GOLDEN_RATIO;
	for (size_t i = 0; i < count; i++)
		hash = hash_step(hash, words[i]);
	return hash_finish(hash);
}

static inline bool words_equal(const uint64_t *a, const uint64_t *b, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (a[i] != b[i])
			return false;
	return true;
}

/* fire.c and journal.c: the two halves of runtime_fire. */
void fire_clauses(struct firing *firing);
void fire_recorded(struct firing *firing);

/* memory.c. On failure these have raised a fault, and return NULL, false or 0. */
const void *memory_readable(struct context *context, uint64_t address, uint64_t size);
void *memory_writable(struct context *context, uint64_t address, uint64_t size);
/* The string at an address, cut at limit characters. */
bool memory_text(struct context *context, uint64_t address, uint64_t limit, struct text *text);
/* Fills to with size bytes of a value that is passed by reference; a string is padded with NULs. */
bool memory_fetch(struct context *context, void *to, uint64_t size, uint64_t address,
		  enum passing passing);
bool user_read(struct context *context, void *to, uint64_t address, uint64_t size);
/* Reads at most limit characters, and returns how many. Bytes after them may be overwritten. */
uint64_t user_read_text(struct context *context, char *to, uint64_t address, uint64_t limit);
/* The bytes are not cleared. */
void *scratch_take(struct context *context, uint64_t size);
uint64_t scratch_address(const struct context *context, const void *bytes);
/* These give the D address of a new object in scratch. */
uint64_t scratch_zeros(struct context *context, uint64_t size);
uint64_t scratch_text(struct context *context, struct text text);
uint64_t scratch_describe(struct context *context, enum host_object which, uint64_t index,
			  uint64_t size);

/* A key under construction, in the form that struct tally describes. */
struct key {
	uint64_t *words;
	uint32_t count;
	uint32_t capacity;
};

bool key_add_bytes(struct context *context, struct key *key, const void *bytes, uint64_t size);
bool key_add(struct context *context, struct key *key, const struct operand *operand);

/* interpret.c */
uint64_t interpret(struct context *context, const struct image_instruction *code);
/*
 * Carries out an instruction that can fault, given the values of its three registers. Returns that
 * of its result register; or, for a comparison of strings, an enum order.
 */
typedef uint64_t executor(struct context *context, const struct image_instruction *now,
			  uint64_t left, uint64_t right, uint64_t result, struct tuple *tuple);
executor execute;
typedef uint64_t compiled_expression(struct context *context, executor *execute);

/* builtin.c */
uint64_t builtin_variable(struct context *context, uint64_t variable, uint64_t subscript);
uint64_t builtin_timestamp(struct context *context);
uint32_t builtin_cpu(struct context *context);
void count_drop(struct context *context, enum counter counter);

/* subroutine.c */
uint64_t subroutine_call(struct context *context, uint64_t subroutine, const struct tuple *tuple);

/* dynamic.c */
uint64_t dynamic_load(struct context *context, const struct image_instruction *variable,
		      const struct tuple *tuple);
void dynamic_store(struct context *context, const struct image_instruction *variable,
		   const struct tuple *tuple, uint64_t value);

/* Faults if an element that has been loaded now belongs to another key. See cell.h. */
void dynamic_confirm(struct context *context);

/* aggregate.c */
void aggregate(struct context *context, const struct image_action *action, uint32_t id,
	       const struct key *key, int64_t value, int64_t increment);

/* principal.c. False or NULL means that the record is lost, and has been counted. */
bool principal_admits(struct context *context, uint64_t size, unsigned int flags);
/* Makes room for a record, which the tracer sees once it is published. */
struct reservation {
	void *record;
	uint64_t end;
	uint32_t charged;
};
bool principal_reserve(struct context *context, uint32_t size, unsigned int flags,
		       struct reservation *reservation);
void principal_publish(struct context *context, const struct reservation *reservation);

/* speculation.c */
uint64_t speculation_open(struct context *context);
/* Whether a clause may go on to speculate a record of this size. */
bool speculation_admits(struct context *context, uint64_t id, uint32_t size, unsigned int flags);
void speculation_append(struct context *context, uint64_t id, const void *record, uint32_t size,
			unsigned int flags);
void speculation_commit(struct context *context, uint64_t id);
void speculation_discard(struct context *context, uint64_t id);

#endif
