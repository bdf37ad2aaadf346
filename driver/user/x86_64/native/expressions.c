/* Compiles the instructions of DIF. Each of its registers has one of the processor's. */
#include "driver/builder.h"
#include "driver/runtime/context.h"
#include "driver/user/x86_64/native/compiler.h"

enum { INSTRUCTIONS_MAX = 1024, UNKNOWN_DEPTH = DIF_DTR_NREGS };

/* What the processor's flags hold. */
enum flags { FLAGS_LOST, FLAGS_OF_TEST, FLAGS_OF_COMPARISON };

struct expression {
	struct compiler *compiler;
	struct buffer *code;
	const struct image_instruction *now;
	struct jump_target targets[INSTRUCTIONS_MAX + 1];
	const struct image_instruction *all;
	struct jump_target *if_false; /* for a predicate */
	uint32_t count;
	enum flags flags;
	uint32_t written;  /* a bit for each DIF register */
	uint32_t constant; /* likewise, for those whose value is known */
	uint64_t constants[DIF_DIR_NREGS];
	uint32_t depth; /* of the tuple stack */
};

/* None of these brings an argument. DIF's first register is always 0. */
static const uint8_t homes[DIF_DIR_NREGS] = { RCX, RBX, RBP, R12, R13, R14, R15, R10 };

/* Leaves the flags alone. */
static unsigned int source(struct expression *expression, uint8_t which)
{
	if (which == 0)
		encode_constant(expression->code, homes[0], 0);
	else if (!(expression->written >> which & 1))
		expression->compiler->is_beyond_us = true;
	return homes[which];
}

static unsigned int result(struct expression *expression)
{
	const uint8_t which = expression->now->result;

	expression->written |= 1U << which;
	expression->constant &= ~(1U << which);
	return which ? use(expression->compiler, homes[which]) : homes[0];
}

static void set_constant(struct expression *expression, uint64_t value)
{
	encode_constant(expression->code, result(expression), value);
	expression->constant |= 1U << expression->now->result;
	expression->constants[expression->now->result] = value;
}

static bool is_constant(const struct expression *expression, uint8_t which)
{
	return which == 0 || (expression->constant >> which & 1);
}

static uint64_t constant_in(const struct expression *expression, uint8_t which)
{
	return which ? expression->constants[which] : 0;
}

static void load_left(struct expression *expression)
{
	encode(expression->code, LOAD, RAX, in_register(source(expression, expression->now->left)));
}

static struct operand_at right(struct expression *expression)
{
	return in_register(source(expression, expression->now->right));
}

static void keep(struct expression *expression, unsigned int from)
{
	encode(expression->code, LOAD, result(expression), in_register(from));
}

/* Leaves in RAX what execute() returns. Not every field of an instruction names a register. */
static void leave_to_runtime(struct expression *expression)
{
	static const uint8_t parameters[] = { RDX, RCX, R8 };
	const struct image_instruction *now = expression->now;
	const uint8_t operands[] = { now->left, now->right, now->result };

	expression->flags = FLAGS_LOST;
	if (expression->compiler->site) {
		expression->compiler->is_beyond_us = true;
		return;
	}
	for (size_t i = 0; i < COUNT_OF(operands); i++) {
		if (operands[i] && expression->written >> operands[i] & 1)
			encode(expression->code, LOAD, parameters[i],
			       in_register(homes[operands[i]]));
		else
			encode_constant(expression->code, parameters[i], 0);
	}
	call_runtime(expression->compiler, now, (uint32_t)(now - expression->all));
}

static void compile_other(struct expression *expression)
{
	leave_to_runtime(expression);
	if (!expression->compiler->site)
		keep(expression, RAX);
}

static void compile_arithmetic(struct expression *expression)
{
	static const uint16_t opcodes[] = {
		[DIF_OP_OR] = OR,	 [DIF_OP_XOR] = XOR, [DIF_OP_AND] = AND,
		[DIF_OP_SUB] = SUBTRACT, [DIF_OP_ADD] = ADD, [DIF_OP_MUL] = MULTIPLY
	};

	load_left(expression);
	encode(expression->code, opcodes[expression->now->opcode], RAX, right(expression));
	keep(expression, RAX);
}

static void compile_shift(struct expression *expression)
{
	const uint8_t opcode = expression->now->opcode;

	load_left(expression);
	encode(expression->code, LOAD, RCX, right(expression));
	encode(expression->code, SHIFT_BY_CL,
	       opcode == DIF_OP_SLL   ? SHIFT_LEFT
	       : opcode == DIF_OP_SRL ? SHIFT_RIGHT
				      : SHIFT_RIGHT_SIGNED,
	       in_register(RAX));
	keep(expression, RAX);
}

/* The processor traps on a divisor of 0, and may on one of -1. */
static void compile_division(struct expression *expression)
{
	const uint8_t opcode = expression->now->opcode;
	const bool is_signed = opcode == DIF_OP_SDIV || opcode == DIF_OP_SREM;
	const bool may_trap = !is_constant(expression, expression->now->right) ||
			      constant_in(expression, expression->now->right) + 1 <= 1;
	struct buffer *code = expression->code;

	if (may_trap && !expression->compiler->site) {
		compile_other(expression);
		return;
	}
	load_left(expression);
	encode(code, LOAD, RCX, right(expression));
	if (may_trap) {
		encode(code, LOAD_ADDRESS, RDX, in_memory(RCX, 1));
		encode_with_number(code, WITH_NUMBER, NUMBER_COMPARE, in_register(RDX), 1);
		hand_over_if(expression->compiler, IF_NOT_ABOVE);
	}
	if (is_signed)
		encode_sign_extension(code);
	else
		encode_constant(code, RDX, 0);
	encode(code, UNARY, is_signed ? UNARY_DIVIDE_SIGNED : UNARY_DIVIDE, in_register(RCX));
	keep(expression, opcode == DIF_OP_SDIV || opcode == DIF_OP_UDIV ? RAX : RDX);
}

static void compile_copy(struct expression *expression)
{
	load_left(expression);
	if (expression->now->opcode == DIF_OP_NOT)
		encode(expression->code, UNARY, UNARY_NOT, in_register(RAX));
	keep(expression, RAX);
}

static void compile_constant(struct expression *expression)
{
	set_constant(expression, expression->now->operand);
}

static void compile_comparison(struct expression *expression)
{
	const bool is_test = expression->now->opcode == DIF_OP_TST;

	const unsigned int left = source(expression, expression->now->left);

	encode(expression->code, is_test ? TEST : COMPARE, left,
	       is_test ? in_register(left) : right(expression));
	expression->flags = is_test ? FLAGS_OF_TEST : FLAGS_OF_COMPARISON;
}

static bool find_text(const struct expression *expression, uint8_t which, struct text *text)
{
	const struct image *image = expression->compiler->image;
	const uint64_t offset = constant_in(expression, which) - region_address(REGION_IMAGE, 0);

	if (!is_constant(expression, which) || offset >= image->size)
		return false;
	*text = text_within(IMAGE_AT(image, char, offset),
			    min_u64(image->string_size, image->size - offset));
	return true;
}

/* At a site, probefunc and its kin are as constant as a literal. */
static void compile_string_comparison(struct expression *expression)
{
	struct text left, right_text;

	if (find_text(expression, expression->now->left, &left) &&
	    find_text(expression, expression->now->right, &right_text))
		encode_constant(expression->code, RAX, order_of_texts(left, right_text));
	else
		leave_to_runtime(expression);
	encode_with_number(expression->code, WITH_NUMBER, NUMBER_COMPARE, in_register(RAX),
			   ORDER_SAME);
	expression->flags = FLAGS_OF_COMPARISON;
}

/* A predicate goes straight past its clause, rather than to code that returns 0. */
static struct jump_target *destination(struct expression *expression)
{
	const struct image_instruction *first = &expression->all[expression->now->operand];

	if (expression->if_false && first->opcode == DIF_OP_SETX && first->operand == 0 &&
	    first[1].opcode == DIF_OP_RET && first[1].result == first->result)
		return expression->if_false;
	return &expression->targets[expression->now->operand];
}

/* A register whose first value the branch may skip must then read as 0, as it does when
 * interpreted. */
static void clear_skipped_registers(struct expression *expression)
{
	uint32_t skipped = 0;

	for (const struct image_instruction *each = expression->now + 1;
	     each < &expression->all[expression->now->operand]; each++)
		skipped |= 1U << each->result;
	for (uint8_t which = 1; which < DIF_DIR_NREGS; which++)
		if ((skipped & ~expression->written) >> which & 1)
			encode_constant(expression->code, use(expression->compiler, homes[which]),
					0);
}

static void compile_branch(struct expression *expression)
{
	static const uint8_t conditions[] = {
		[DIF_OP_BA] = ALWAYS,	      [DIF_OP_BE] = IF_EQUAL,
		[DIF_OP_BNE] = IF_NOT_EQUAL,  [DIF_OP_BG] = IF_GREATER,
		[DIF_OP_BGU] = IF_ABOVE,      [DIF_OP_BGE] = IF_NOT_LESS,
		[DIF_OP_BGEU] = IF_NOT_BELOW, [DIF_OP_BL] = IF_LESS,
		[DIF_OP_BLU] = IF_BELOW,      [DIF_OP_BLE] = IF_NOT_GREATER,
		[DIF_OP_BLEU] = IF_NOT_ABOVE,
	};
	const uint8_t opcode = expression->now->opcode;
	const enum flags needed = opcode == DIF_OP_BA	 ? FLAGS_LOST
				  : opcode <= DIF_OP_BNE ? FLAGS_OF_TEST
							 : FLAGS_OF_COMPARISON;

	expression->compiler->is_beyond_us |= expression->flags < needed;
	if (destination(expression) != expression->if_false)
		clear_skipped_registers(expression);
	encode_jump(expression->code, conditions[opcode], destination(expression));
}

static void compile_return(struct expression *expression, bool is_last)
{
	encode(expression->code, LOAD, VALUE,
	       in_register(source(expression, expression->now->result)));
	if (!is_last)
		encode_jump(expression->code, ALWAYS, &expression->targets[expression->count]);
}

static void compile_general_builtin(struct expression *expression)
{
	const uint64_t variable = expression->now->operand;
	struct jump_target done = { 0 };

	if (variable >= DIF_VAR_ARG0 && variable <= DIF_VAR_ARG9)
		load_given_argument(expression->compiler, (uint32_t)(variable - DIF_VAR_ARG0),
				    &done);
	leave_to_runtime(expression);
	place_target(expression->code, &done);
	keep(expression, RAX);
}

static void compile_builtin(struct expression *expression)
{
	const struct image_instruction *now = expression->now;
	const uint64_t subscript = constant_in(expression, now->left);
	uint64_t value;

	if (!expression->compiler->site)
		compile_general_builtin(expression);
	else if (constant_variable(expression->compiler, now->operand, &value))
		set_constant(expression, value);
	else if (now->operand == DIF_VAR_ARGS && is_constant(expression, now->left))
		load_argument(expression->compiler, result(expression), subscript);
	else
		load_variable(expression->compiler, result(expression), now->operand);
}

static void compile_static(struct expression *expression)
{
	const struct image_instruction *variable = expression->now;
	struct compiler *compiler = expression->compiler;
	const struct image *image = compiler->image;
	const struct span span = variable->right == REGION_GLOBALS  ? image->globals
				 : variable->right == REGION_LOCALS ? image->locals
								    : image->thread_locals;
	const bool is_shared = variable->right == REGION_GLOBALS;
	const struct operand_at place = in_memory(is_shared || !compiler->site ? RAX : SLOT,
						  span.offset + variable->operand);

	if (variable->left != PASS_VALUE || place.offset > INT32_MAX) {
		compile_other(expression);
		return;
	}
	if (!compiler->site)
		load_area(compiler, is_shared);
	else if (is_shared)
		load_setting(compiler, LOAD, RAX, offsetof(struct agent_settings, segment));
	if (variable->opcode == IMAGE_OP_LOAD_STATIC) {
		encode(expression->code, LOAD, result(expression), place);
		return;
	}
	encode(expression->code, STORE, source(expression, variable->result), place);
	compiler->has_stored = true;
}

static void compile_tuple_change(struct expression *expression)
{
	const struct image_instruction *now = expression->now;
	struct compiler *compiler = expression->compiler;
	const bool is_known = !compiler->site && expression->depth < UNKNOWN_DEPTH;

	if (!compiler->site && now->opcode == DIF_OP_FLUSHTS) {
		empty_tuple(compiler);
		expression->depth = 0;
		return;
	}
	if (is_known && now->opcode == DIF_OP_PUSHTV)
		push_integer(compiler, source(expression, now->result), expression->depth);
	else
		leave_to_runtime(expression);
	expression->depth =
		is_known && now->opcode != DIF_OP_POPTS ? expression->depth + 1 : UNKNOWN_DEPTH;
}

static void compile_nothing(struct expression *expression)
{
	(void)expression;
}

static const struct compilation {
	uint8_t first, last;
	bool keeps_flags;
	void (*compile)(struct expression *expression);
} compilations[] = {
	{ DIF_OP_OR, DIF_OP_AND, false, compile_arithmetic },
	{ DIF_OP_SUB, DIF_OP_MUL, false, compile_arithmetic },
	{ DIF_OP_SLL, DIF_OP_SRL, false, compile_shift },
	{ DIF_OP_SRA, DIF_OP_SRA, false, compile_shift },
	{ DIF_OP_SDIV, DIF_OP_UREM, false, compile_division },
	{ DIF_OP_NOT, DIF_OP_MOV, true, compile_copy },
	{ DIF_OP_SETX, DIF_OP_SETX, true, compile_constant },
	{ DIF_OP_CMP, DIF_OP_TST, true, compile_comparison },
	{ DIF_OP_SCMP, DIF_OP_SCMP, true, compile_string_comparison },
	{ DIF_OP_BA, DIF_OP_BLEU, true, compile_branch },
	{ DIF_OP_NOP, DIF_OP_NOP, true, compile_nothing },
	{ DIF_OP_PUSHTR, DIF_OP_FLUSHTS, true, compile_tuple_change },
	{ IMAGE_OP_BUILTIN, IMAGE_OP_BUILTIN, false, compile_builtin },
	{ IMAGE_OP_LOAD_STATIC, IMAGE_OP_STORE_STATIC, true, compile_static },
};

static void compile_instruction(struct expression *expression)
{
	for (const struct compilation *each = compilations;
	     each < compilations + COUNT_OF(compilations); each++) {
		if (expression->now->opcode >= each->first &&
		    expression->now->opcode <= each->last) {
			each->compile(expression);
			expression->flags = each->keeps_flags ? expression->flags : FLAGS_LOST;
			return;
		}
	}
	compile_other(expression);
}

static void compile_code(struct compiler *compiler, const struct image_instruction *code,
			 struct jump_target *if_false)
{
	struct expression expression = { compiler, compiler->code, .all = code,
					 .if_false = if_false, .count = code_length(code) };

	compiler->is_beyond_us |= expression.count > INSTRUCTIONS_MAX;
	for (uint32_t i = 0; i < expression.count && !compiler->is_beyond_us; i++) {
		expression.now = &code[i];
		if (expression.targets[i].last_jump) {
			expression.flags = FLAGS_LOST;
			expression.constant = 0;
			expression.depth = UNKNOWN_DEPTH;
		}
		place_target(compiler->code, &expression.targets[i]);
		if (code[i].opcode == DIF_OP_RET)
			compile_return(&expression, i + 1 == expression.count);
		else
			compile_instruction(&expression);
	}
	if (!compiler->is_beyond_us)
		place_target(compiler->code, &expression.targets[expression.count]);
}

static void compile_value(struct compiler *compiler, const struct image_expression *expression,
			  struct jump_target *if_false)
{
	uint64_t value = expression->value;

	if (expression->form == FORM_PROBE_FIELD)
		constant_variable(compiler, DIF_VAR_PROBEPROV + value, &value);
	if (expression->form == FORM_CODE)
		compile_code(compiler, IMAGE_AT(compiler->image, struct image_instruction, value),
			     if_false);
	else
		encode_constant(compiler->code, VALUE, value);
}

void compile_expression(struct compiler *compiler, const struct image_expression *expression)
{
	compile_value(compiler, expression, NULL);
}

void compile_predicate(struct compiler *compiler, const struct image_expression *predicate,
		       struct jump_target *if_false)
{
	compile_value(compiler, predicate, if_false);
	encode(compiler->code, TEST, VALUE, in_register(VALUE));
	encode_jump(compiler->code, IF_EQUAL, if_false);
}

bool expression_uses_variables(const struct image *image, const struct image_expression *expression)
{
	if (expression->form != FORM_CODE)
		return false;

	const struct image_instruction *code =
		IMAGE_AT(image, struct image_instruction, expression->value);

	for (uint32_t i = code_length(code); i-- > 0;)
		if (code[i].opcode == IMAGE_OP_LOAD_STATIC ||
		    code[i].opcode == IMAGE_OP_STORE_STATIC)
			return true;
	return false;
}
