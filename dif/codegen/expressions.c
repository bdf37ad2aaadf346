/* Code for constants, operators, calls and control flow. Operands are evaluated left to right. */
#include "dif/codegen/generator.h"

enum { REGISTER_BITS = 64 };

/* $target is a relocation under the name that dof/program.h gives it. */
static bool is_zero(const struct expr *expr)
{
	return expr->kind == EXPR_CONSTANT && expr->value == 0;
}

/* For a value that is only read, %r0 serves as zero. */
static uint8_t generate_operand(struct generator *generator, const struct expr *expr)
{
	return is_zero(expr) ? DIF_REG_R0 : generate(generator, expr);
}

void apply_constant(struct generator *generator, uint8_t opcode, uint8_t value, uint64_t operand)
{
	const uint8_t number = take_register(generator->code);

	emit_integer(generator->code, operand, number);
	emit_registers(generator->code, opcode, value, number, value);
	release_register(generator->code, number);
}

void extend_register(struct generator *generator, uint8_t value, uint32_t bits, bool is_signed)
{
	if (bits >= REGISTER_BITS)
		return;
	if (!is_signed) {
		apply_constant(generator, DIF_OP_AND, value, (UINT64_C(1) << bits) - 1);
		return;
	}

	const uint8_t shift = take_register(generator->code);

	emit_integer(generator->code, REGISTER_BITS - bits, shift);
	emit_registers(generator->code, DIF_OP_SLL, value, shift, value);
	emit_registers(generator->code, DIF_OP_SRA, value, shift, value);
	release_register(generator->code, shift);
}

uint8_t arithmetic_opcode(const struct expr *expr)
{
	/* Unsigned, then signed. */
	static const uint8_t opcodes[][2] = {
		[OP_ADD] = { DIF_OP_ADD, DIF_OP_ADD },
		[OP_SUBTRACT] = { DIF_OP_SUB, DIF_OP_SUB },
		[OP_MULTIPLY] = { DIF_OP_MUL, DIF_OP_MUL },
		[OP_DIVIDE] = { DIF_OP_UDIV, DIF_OP_SDIV },
		[OP_REMAINDER] = { DIF_OP_UREM, DIF_OP_SREM },
		[OP_AND] = { DIF_OP_AND, DIF_OP_AND },
		[OP_OR] = { DIF_OP_OR, DIF_OP_OR },
		[OP_XOR] = { DIF_OP_XOR, DIF_OP_XOR },
		[OP_SHIFT_LEFT] = { DIF_OP_SLL, DIF_OP_SLL },
		[OP_SHIFT_RIGHT] = { DIF_OP_SRL, DIF_OP_SRA },
	};

	return opcodes[expr->op][expr->is_signed];
}

/* The branch that is taken when a comparison has the given truth. */
static uint8_t branch_opcode(const struct expr *comparison, bool truth)
{
	static const struct {
		uint8_t opcodes[2];
		enum op opposite;
	} branches[] = {
		[OP_EQUAL] = { { DIF_OP_BE, DIF_OP_BE }, OP_NOT_EQUAL },
		[OP_NOT_EQUAL] = { { DIF_OP_BNE, DIF_OP_BNE }, OP_EQUAL },
		[OP_LESS] = { { DIF_OP_BLU, DIF_OP_BL }, OP_GREATER_EQUAL },
		[OP_LESS_EQUAL] = { { DIF_OP_BLEU, DIF_OP_BLE }, OP_GREATER },
		[OP_GREATER] = { { DIF_OP_BGU, DIF_OP_BG }, OP_LESS_EQUAL },
		[OP_GREATER_EQUAL] = { { DIF_OP_BGEU, DIF_OP_BGE }, OP_LESS },
	};

	return branches[truth ? comparison->op : branches[comparison->op].opposite]
		.opcodes[comparison->is_signed];
}

static bool is_logical(const struct expr *expr)
{
	return expr->kind == EXPR_BINARY &&
	       (expr->op == OP_LOGICAL_AND || expr->op == OP_LOGICAL_OR);
}

static bool is_comparison(const struct expr *expr)
{
	return expr->kind == EXPR_BINARY && op_is_comparison(expr->op);
}

static void branch_if(struct generator *generator, const struct expr *expr, bool truth,
		      struct label *label);

static void branch_on_logical(struct generator *generator, const struct expr *expr, bool truth,
			      struct label *label)
{
	const bool decisive = expr->op == OP_LOGICAL_OR; /* the left value that settles it */
	struct label after = { 0 };

	branch_if(generator, expr->left, decisive, decisive == truth ? label : &after);
	branch_if(generator, expr->right, truth, label);
	place_label(generator->code, &after);
}

/* Branches if the expression has the given truth, and otherwise goes on. */
static void branch_if(struct generator *generator, const struct expr *expr, bool truth,
		      struct label *label)
{
	struct assembler *code = generator->code;

	if (code->failure)
		return;
	if (is_logical(expr)) {
		branch_on_logical(generator, expr, truth, label);
	} else if (is_comparison(expr)) {
		const uint8_t left = generate_operand(generator, expr->left);
		const uint8_t right = generate_operand(generator, expr->right);

		emit_registers(code, expr->is_string ? DIF_OP_SCMP : DIF_OP_CMP, left, right, 0);
		emit_branch(code, branch_opcode(expr, truth), label);
		release_register(code, left);
		release_register(code, right);
	} else {
		const uint8_t value = generate_operand(generator, expr);

		emit_registers(code, DIF_OP_TST, value, 0, 0);
		emit_branch(code, truth ? DIF_OP_BNE : DIF_OP_BE, label);
		release_register(code, value);
	}
}

/* Both arms start with the same registers free, so they nearly always choose the same one. */
static uint8_t generate_branches(struct generator *generator, const struct expr *condition,
				 const struct expr *yes, const struct expr *no)
{
	struct assembler *code = generator->code;
	struct label otherwise = { 0 };
	struct label end = { 0 };

	branch_if(generator, condition, false, &otherwise);

	const uint8_t result = generate(generator, yes);

	emit_branch(code, DIF_OP_BA, &end);
	place_label(code, &otherwise);
	release_register(code, result);

	const uint8_t other = generate(generator, no);

	if (other != result) {
		emit_registers(code, DIF_OP_MOV, other, 0, result);
		release_register(code, other);
		code->in_use[result] = true;
	}
	place_label(code, &end);
	return result;
}

static uint8_t generate_choice(struct generator *generator, const struct expr *expr)
{
	return generate_branches(generator, expr->left, expr->right, expr->otherwise);
}

static uint8_t generate_binary(struct generator *generator, const struct expr *expr)
{
	static const struct expr zero = { .kind = EXPR_CONSTANT, .value = 0 };
	static const struct expr one = { .kind = EXPR_CONSTANT, .value = 1 };

	if (is_logical(expr) || is_comparison(expr))
		return generate_branches(generator, expr, &one, &zero);

	const uint8_t left = generate(generator, expr->left);

	if (expr->op == OP_COMMA) {
		release_register(generator->code, left);
		return generate(generator, expr->right);
	}

	const uint8_t right = generate_operand(generator, expr->right);

	emit_registers(generator->code, arithmetic_opcode(expr), left, right, left);
	release_register(generator->code, right);
	return left;
}

static uint8_t generate_unary(struct generator *generator, const struct expr *expr)
{
	const uint8_t value = generate(generator, expr->left);

	if (expr->op == OP_COMPLEMENT)
		emit_registers(generator->code, DIF_OP_NOT, value, 0, value);
	return value;
}

static uint8_t generate_extension(struct generator *generator, const struct expr *expr)
{
	const uint8_t value = generate(generator, expr->left);

	extend_register(generator, value, (uint32_t)expr->value, expr->is_signed);
	return value;
}

static uint8_t generate_constant(struct generator *generator, const struct expr *expr)
{
	const uint8_t result = take_register(generator->code);

	if (expr->kind == EXPR_STRING)
		emit_string(generator->code, expr->text, result);
	else if (expr->kind == EXPR_SYMBOL)
		emit_relocated(generator->code, expr->text, expr->is_userland, result);
	else if (expr->kind == EXPR_TARGET)
		emit_relocated(generator->code, expr->text, true, result);
	else
		emit_integer(generator->code, expr->value, result);
	return result;
}

static uint8_t generate_call(struct generator *generator, const struct expr *expr)
{
	push_arguments(generator, expr->arguments, TUPLE_ARGUMENTS);

	const uint8_t result = take_register(generator->code);

	emit(generator->code, DIF_INSTR_CALL((uint32_t)expr->value, result));
	return result;
}

static uint8_t generate_scratch(struct generator *generator, const struct expr *expr)
{
	const uint8_t result = generate_constant(generator, expr);

	emit_registers(generator->code, DIF_OP_ALLOCS, result, 0, result);
	return result;
}

static uint8_t generate_let(struct generator *generator, const struct expr *expr)
{
	const uint8_t number = generate(generator, expr->left);
	const struct held_value held = { expr->left, number, generator->held };

	generator->held = &held;

	const uint8_t result = generate(generator, expr->right);

	generator->held = held.outer;
	release_register(generator->code, number);
	return result;
}

static uint8_t generate_held(struct generator *generator, const struct expr *expr)
{
	const struct held_value *held = generator->held;
	const uint8_t result = take_register(generator->code);

	while (held->value != expr->left)
		held = held->outer;
	emit_registers(generator->code, DIF_OP_MOV, held->number, 0, result);
	return result;
}

uint8_t generate(struct generator *generator, const struct expr *expr)
{
	static uint8_t (*const generators[])(struct generator *, const struct expr *) = {
		[EXPR_CONSTANT] = generate_constant, [EXPR_STRING] = generate_constant,
		[EXPR_TARGET] = generate_constant,   [EXPR_SYMBOL] = generate_constant,
		[EXPR_VARIABLE] = generate_variable, [EXPR_ELEMENT] = generate_element,
		[EXPR_CALL] = generate_call,	     [EXPR_OBJECT] = generate_object,
		[EXPR_EXTEND] = generate_extension,  [EXPR_UNARY] = generate_unary,
		[EXPR_BINARY] = generate_binary,     [EXPR_CHOICE] = generate_choice,
		[EXPR_ASSIGN] = generate_assignment, [EXPR_SCRATCH] = generate_scratch,
		[EXPR_LET] = generate_let,	     [EXPR_HELD] = generate_held,
	};

	/* Inlines share operands, so a small tree can stand for an enormous one: stop early. */
	return generator->code->failure ? DIF_REG_R0 : generators[expr->kind](generator, expr);
}

dtrace_difo_t *dif_generate(struct arena *arena, const struct dif_machine *machine,
			    const struct expr *expr, enum assembly_failure *failure)
{
	struct assembler code;
	struct generator generator = { .code = &code, .tuple_registers = machine->tuple_registers };

	assembler_start(&code, machine->registers);
	emit(&code, DIF_INSTR_RET(generate(&generator, expr)));

	dtrace_difo_t *object = assembler_finish(&code, arena);

	*failure = code.failure;
	if (object)
		object->dtdo_rtype = dif_type_of(expr->type);
	return object;
}
