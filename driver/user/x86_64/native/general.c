/*
 * Compiles each expression of a program to a function that serves every site, and leaves to the
 * runtime's execute() what can fault. It is called as C is, and its frame is a struct frame.
 */
#include <string.h>

#include "driver/runtime/context.h"
#include "driver/user/machine.h"
#include "driver/user/x86_64/native/compiler.h"

struct frame {
	struct context *context;
	executor *execute;
	uint64_t spilled; /* the one DIF register that a call may change */
	struct tuple tuple;
};

enum { CALL_ALIGNMENT = 16, SPILLED = R10 };

#define KEPT_BY_CALLS (1U << RBX | 1U << RBP | 1U << R12 | 1U << R13 | 1U << R14 | 1U << R15)
#define IN_FRAME(member) in_memory(RSP, offsetof(struct frame, member))
#define IN_CONTEXT(member) in_memory(CONTEXT, offsetof(struct context, member))

void call_runtime(struct compiler *compiler, const struct image_instruction *instruction,
		  uint32_t index)
{
	const bool spills = compiler->used >> SPILLED & 1;
	struct buffer *code = compiler->code;

	if (spills)
		encode(code, STORE, SPILLED, IN_FRAME(spilled));
	encode(code, LOAD, RDI, in_register(CONTEXT));
	encode(code, LOAD, RSI, IN_CONTEXT(image));
	encode_with_number(code, WITH_NUMBER, NUMBER_ADD, in_register(RSI),
			   (int32_t)((const char *)instruction - (const char *)compiler->image));
	encode(code, LOAD_ADDRESS, R9, IN_FRAME(tuple));
	encode(code, INDIRECT | NARROW, INDIRECT_CALL, IN_FRAME(execute));
	if (spills)
		encode(code, LOAD, SPILLED, IN_FRAME(spilled));
	encode(code, LOAD, CONTEXT, IN_FRAME(context));
	encode_constant(code, RCX, index * sizeof(dif_instr_t));
	encode_with_number(code, WITH_NUMBER | NARROW, NUMBER_COMPARE, IN_CONTEXT(fault), 0);
	encode_jump(code, IF_NOT_EQUAL, &compiler->faulted);
}

void load_given_argument(struct compiler *compiler, uint32_t index, struct jump_target *if_given)
{
	struct buffer *code = compiler->code;
	struct jump_target lacking = { 0 };

	encode_with_number(code, WITH_NUMBER | NARROW, NUMBER_COMPARE, IN_CONTEXT(argument_count),
			   (int32_t)index);
	encode_jump(code, IF_NOT_ABOVE, &lacking);
	encode(code, LOAD, RAX, IN_CONTEXT(arguments));
	encode(code, LOAD, RAX, in_memory(RAX, (uint64_t)index * WORD));
	encode_jump(code, ALWAYS, if_given);
	place_target(code, &lacking);
}

void load_area(struct compiler *compiler, bool is_shared)
{
	encode(compiler->code, LOAD, RAX, is_shared ? IN_CONTEXT(segment) : IN_CONTEXT(slot));
}

void empty_tuple(struct compiler *compiler)
{
	encode_with_number(compiler->code, STORE_NUMBER | NARROW, 0, IN_FRAME(tuple.count), 0);
}

void push_integer(struct compiler *compiler, unsigned int from, uint32_t place)
{
	const uint64_t item = offsetof(struct frame, tuple.items) + place * sizeof(struct operand);
	struct buffer *code = compiler->code;

	encode(code, STORE, from, in_memory(RSP, item + offsetof(struct operand, value)));
	encode_with_number(code, STORE_NUMBER, 0,
			   in_memory(RSP, item + offsetof(struct operand, size)), 0);
	encode_with_number(code, STORE_NUMBER | NARROW, 0,
			   in_memory(RSP, item + offsetof(struct operand, passing)), PASS_VALUE);
	encode_with_number(code, STORE_NUMBER | NARROW, 0, IN_FRAME(tuple.count),
			   (int32_t)place + 1);
}

static void compile_function(struct compiler *compiler, const struct image_expression *expression)
{
	const uint64_t pushed = WORD + frame_end(compiler);
	const int32_t room =
		(int32_t)(align_up(pushed + sizeof(struct frame), CALL_ALIGNMENT) - pushed);
	struct buffer *code = compiler->code;

	compiler->faulted = (struct jump_target){ 0 };
	push_saved(compiler);
	encode_with_number(code, WITH_NUMBER, NUMBER_SUBTRACT, in_register(RSP), room);
	encode(code, STORE, RDI, IN_FRAME(context));
	encode(code, STORE, RSI, IN_FRAME(execute));
	encode(code, LOAD, CONTEXT, in_register(RDI));
	empty_tuple(compiler);
	compile_expression(compiler, expression);

	const size_t leave = code->size;

	encode(code, LOAD, RAX, in_register(VALUE));
	encode_with_number(code, WITH_NUMBER, NUMBER_ADD, in_register(RSP), room);
	pop_saved(compiler);
	encode_return(code);
	if (!compiler->faulted.last_jump)
		return;
	place_target(code, &compiler->faulted);
	encode(code, STORE | NARROW, RCX, IN_CONTEXT(fault_offset));
	encode_constant(code, VALUE, 0);
	encode_jump_back(code, leave);
}

/* The first pass finds the registers that the second must save. */
static void add_expression(struct buffer *code, const struct image *image,
			   const struct image_expression *expression)
{
	struct compiler compiler = { .code = code, .image = image };
	const uint32_t start = (uint32_t)code->size;

	if (expression->form != FORM_CODE)
		return;
	compile_function(&compiler, expression);
	buffer_truncate(code, start);
	if (compiler.is_beyond_us)
		return;
	compiler.saved = compiler.used & KEPT_BY_CALLS;
	compile_function(&compiler, expression);
	if (!code->failed)
		memcpy(code->bytes + expression->number * sizeof(start), &start, sizeof(start));
}

void machine_compile_general(struct buffer *code, const struct image *image)
{
	const struct image_clause *clause;

	buffer_repeat(code, 0, image->code_count * sizeof(uint32_t));
	for (uint32_t at = image->last_clause; at && code->size < INT32_MAX / 2;
	     at = clause->previous) {
		clause = IMAGE_AT(image, struct image_clause, at);
		add_expression(code, image, &clause->predicate);
		for (uint32_t i = 0; i < clause->action_count; i++)
			add_expression(code, image, &clause->actions[i].expression);
	}
}
