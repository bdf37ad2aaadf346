/* Translates one expression's DIF, an instruction at a time. */
#include "dif/opcodes.h"
#include "driver/bpf/translate.h"
#include "driver/builder.h"

enum { SHIFT_MASK = 63, WORD = sizeof(uint64_t) };

struct expression {
	struct translator *translator;
	struct writer *writer;
	const struct image_instruction *code;
	const struct image_instruction *now;
	struct label *labels; /* one for each instruction, and one for the end */
	uint32_t count;
};

void call_routine(struct translator *translator, const char *name)
{
	translator->writer.lacks_memory |= !name;
	put_operation(&translator->writer, BPF_MOV, BPF_REG_1, WORK);
	put_call(&translator->writer, name, NULL);
}

void get_register(struct writer *writer, uint8_t to, uint8_t dif_register)
{
	if (dif_register == 0)
		put_constant(writer, to, 0);
	else
		put_load(writer, to, BPF_REG_10, -WORD * dif_register);
}

static void get(const struct expression *expression, uint8_t to, uint8_t dif_register)
{
	get_register(expression->writer, to, dif_register);
}

static void set_result(const struct expression *expression)
{
	if (expression->now->result != 0)
		put_store(expression->writer, BPF_REG_10, -WORD * expression->now->result,
			  BPF_REG_0, WORD);
}

static void check_fault(const struct expression *expression)
{
	struct label unharmed = { 0 };

	put_load(expression->writer, BPF_REG_1, WORK, IN_WORK(fault));
	put_jump_on_number(expression->writer, BPF_JEQ, BPF_REG_1, 0, &unharmed);
	put_store_number(
		expression->writer, WORK, IN_WORK(fault_offset),
		(int32_t)((size_t)(expression->now - expression->code) * sizeof(dif_instr_t)));
	put_goto(expression->writer, expression->translator->clause_end);
	put_label(expression->writer, &unharmed);
}

static void call_checked(const struct expression *expression, const char *name)
{
	call_routine(expression->translator, name);
	check_fault(expression);
}

static void call_for_result(const struct expression *expression, const char *name)
{
	call_checked(expression, name);
	if (expression->translator->settings->trail)
		witness_answer(expression->translator, expression->now);
	set_result(expression);
}

static void translate_illegal(const struct expression *expression)
{
	put_store_number(expression->writer, WORK, IN_WORK(fault), DTRACEFLT_ILLOP);
	put_store_number(expression->writer, WORK, IN_WORK(fault_value), 0);
	check_fault(expression);
}

static void translate_arithmetic(const struct expression *expression)
{
	static const uint8_t operations[] = {
		[DIF_OP_OR] = BPF_OR,	[DIF_OP_XOR] = BPF_XOR, [DIF_OP_AND] = BPF_AND,
		[DIF_OP_SLL] = BPF_LSH, [DIF_OP_SRL] = BPF_RSH, [DIF_OP_SRA] = BPF_ARSH,
		[DIF_OP_SUB] = BPF_SUB, [DIF_OP_ADD] = BPF_ADD, [DIF_OP_MUL] = BPF_MUL,
	};
	const uint8_t operation = operations[expression->now->opcode];

	get(expression, BPF_REG_0, expression->now->left);
	get(expression, BPF_REG_1, expression->now->right);
	if (operation == BPF_LSH || operation == BPF_RSH || operation == BPF_ARSH)
		put_with_number(expression->writer, BPF_AND, BPF_REG_1, SHIFT_MASK);
	put_operation(expression->writer, operation, BPF_REG_0, BPF_REG_1);
	set_result(expression);
}

static void translate_copy(const struct expression *expression)
{
	if (expression->now->opcode == DIF_OP_SETX)
		put_constant(expression->writer, BPF_REG_0, expression->now->operand);
	else
		get(expression, BPF_REG_0, expression->now->left);
	if (expression->now->opcode == DIF_OP_NOT)
		put_with_number(expression->writer, BPF_XOR, BPF_REG_0, -1);
	set_result(expression);
}

static void translate_division(const struct expression *expression)
{
	get(expression, BPF_REG_2, expression->now->left);
	get(expression, BPF_REG_3, expression->now->right);
	put_constant(expression->writer, BPF_REG_4, expression->now->opcode);
	call_for_result(expression, "divide");
}

static void translate_compare(const struct expression *expression)
{
	get(expression, COMPARED_LEFT, expression->now->left);
	get(expression, COMPARED_RIGHT, expression->now->right);
}

/* tst finds a value equal to 0 or greater, and never less. */
static void translate_test(const struct expression *expression)
{
	get(expression, COMPARED_LEFT, expression->now->left);
	put_operation(expression->writer, BPF_MOV, BPF_REG_0, COMPARED_LEFT);
	put_with_number(expression->writer, BPF_NEG, BPF_REG_0, 0);
	put_operation(expression->writer, BPF_OR, COMPARED_LEFT, BPF_REG_0);
	put_with_number(expression->writer, BPF_RSH, COMPARED_LEFT, SHIFT_MASK);
	put_constant(expression->writer, COMPARED_RIGHT, 0);
}

static void translate_string_compare(const struct expression *expression)
{
	get(expression, BPF_REG_2, expression->now->left);
	get(expression, BPF_REG_3, expression->now->right);
	call_checked(expression, "compare_strings");
	put_operation(expression->writer, BPF_MOV, COMPARED_LEFT, BPF_REG_0);
	put_constant(expression->writer, COMPARED_RIGHT, 1);
}

static void translate_branch(const struct expression *expression)
{
	static const uint8_t conditions[] = {
		[DIF_OP_BE] = BPF_JEQ,	 [DIF_OP_BNE] = BPF_JNE,  [DIF_OP_BG] = BPF_JSGT,
		[DIF_OP_BGU] = BPF_JGT,	 [DIF_OP_BGE] = BPF_JSGE, [DIF_OP_BGEU] = BPF_JGE,
		[DIF_OP_BL] = BPF_JSLT,	 [DIF_OP_BLU] = BPF_JLT,  [DIF_OP_BLE] = BPF_JSLE,
		[DIF_OP_BLEU] = BPF_JLE,
	};
	struct label *target = &expression->labels[expression->now->operand];

	if (expression->now->opcode == DIF_OP_BA)
		put_goto(expression->writer, target);
	else
		put_jump(expression->writer, conditions[expression->now->opcode], COMPARED_LEFT,
			 COMPARED_RIGHT, target);
}

static void translate_return(const struct expression *expression)
{
	get(expression, BPF_REG_0, expression->now->result);
	if (expression->now + 1 < expression->code + expression->count)
		put_goto(expression->writer, &expression->labels[expression->count]);
}

/* The three families of loads list the same forms in the same order: signed ones first. */
static void translate_load(const struct expression *expression)
{
	static const uint8_t sizes[] = { 1, 2, 4, 1, 2, 4, 8 };
	const uint8_t opcode = expression->now->opcode;
	const bool is_user = opcode >= DIF_OP_ULDSB && opcode <= DIF_OP_ULDX;
	const unsigned int form = opcode - (is_user		   ? DIF_OP_ULDSB
					    : opcode <= DIF_OP_LDX ? DIF_OP_LDSB
								   : DIF_OP_RLDSB);

	get(expression, BPF_REG_2, expression->now->left);
	put_constant(expression->writer, BPF_REG_3, sizes[form]);
	put_constant(expression->writer, BPF_REG_4, is_user ? PASS_USER_BYTES : PASS_BYTES);
	call_checked(expression, "load");
	if (form <= DIF_OP_LDSW - DIF_OP_LDSB) {
		put_with_number(expression->writer, BPF_LSH, BPF_REG_0, 64 - 8 * sizes[form]);
		put_with_number(expression->writer, BPF_ARSH, BPF_REG_0, 64 - 8 * sizes[form]);
	}
	set_result(expression);
}

static void translate_store(const struct expression *expression)
{
	get(expression, BPF_REG_2, expression->now->result);
	get(expression, BPF_REG_3, expression->now->left);
	put_constant(expression->writer, BPF_REG_4, 1U << (expression->now->opcode - DIF_OP_STB));
	call_checked(expression, "store");
}

static void translate_allocation(const struct expression *expression)
{
	get(expression, BPF_REG_2, expression->now->left);
	call_for_result(expression, "allocate");
}

static void translate_block_copy(const struct expression *expression)
{
	get(expression, BPF_REG_2, expression->now->result);
	get(expression, BPF_REG_3, expression->now->left);
	get(expression, BPF_REG_4, expression->now->right);
	call_checked(expression, "copy_bytes");
}

static void translate_push(const struct expression *expression)
{
	const bool is_reference = expression->now->opcode == DIF_OP_PUSHTR;

	get(expression, BPF_REG_2, expression->now->result);
	get(expression, BPF_REG_3, is_reference ? expression->now->right : 0);
	put_constant(expression->writer, BPF_REG_4,
		     is_reference ? expression->now->left : PASS_VALUE);
	call_checked(expression, "push");
}

static void translate_pop(const struct expression *expression)
{
	call_routine(expression->translator, "pop");
}

static void translate_flush(const struct expression *expression)
{
	put_store_number(expression->writer, WORK, IN_WORK(tuple_count), 0);
}

static void translate_nothing(const struct expression *expression)
{
	(void)expression;
}

static void call_by_name(const struct expression *expression, const char *kind, const char *name)
{
	if (name)
		call_for_result(expression,
				arena_printf(expression->writer->arena, "%s_%s", kind, name));
	else
		translate_illegal(expression);
}

static void translate_call(const struct expression *expression)
{
	unsigned int subroutine = (unsigned int)expression->now->operand;

	if (subroutine >= DIF_SUBR_NTOHS && subroutine <= DIF_SUBR_NTOHLL)
		subroutine -= DIF_SUBR_NTOHS - DIF_SUBR_HTONS;
	call_by_name(expression, "subroutine", dif_subroutine_name(subroutine));
}

static void translate_builtin(const struct expression *expression)
{
	const uint64_t variable = expression->now->operand;

	if (variable >= DIF_VAR_ARG0 && variable <= DIF_VAR_ARG9) {
		put_constant(expression->writer, BPF_REG_2, variable - DIF_VAR_ARG0);
		call_for_result(expression, "variable_args");
	} else if (variable >= DIF_VAR_PROBEPROV && variable <= DIF_VAR_PROBENAME) {
		put_constant(expression->writer, BPF_REG_2, variable - DIF_VAR_PROBEPROV);
		call_for_result(expression, "variable_probe_field");
	} else if (variable == DIF_VAR_EXECNAME && (expression->translator->image->long_names ||
						    expression->translator->settings->trail)) {
		call_for_result(expression, "variable_whole_execname");
	} else {
		get(expression, BPF_REG_2, expression->now->left);
		call_by_name(expression, "variable", dif_builtin_name((unsigned int)variable));
	}
}

/* A scalar self-> variable has no id by now, but its offset serves as well. */
static void translate_dynamic(const struct expression *expression, uint8_t scope, bool stores)
{
	const struct image_instruction *variable = expression->now;

	put_constant(expression->writer, BPF_REG_2,
		     variable->operand << VARIABLE_SCOPE_BITS | scope);
	call_checked(expression, "key_of_variable");
	if (!stores) {
		put_constant(expression->writer, BPF_REG_2, variable->left);
		call_routine(expression->translator,
			     borrows_cell(variable) ? "cell_borrow" : "cell_load");
		set_result(expression);
		return;
	}
	get(expression, BPF_REG_2, variable->result);
	put_constant(expression->writer, BPF_REG_3, variable->size);
	put_constant(expression->writer, BPF_REG_4, variable->left);
	put_constant(expression->writer, BPF_REG_5, scope);
	call_checked(expression, "cell_store");
}

static void translate_element(const struct expression *expression)
{
	translate_dynamic(expression, expression->now->right,
			  expression->now->opcode == IMAGE_OP_STORE_DYNAMIC);
}

static void translate_static_word(const struct expression *expression, bool stores)
{
	const struct image_instruction *variable = expression->now;
	const struct settings *settings = expression->translator->settings;
	const bool is_local = variable->right == REGION_LOCALS;
	const uint8_t base = is_local ? WORK : BPF_REG_1;
	const int64_t offset = is_local ? (int64_t)(settings->locals + variable->operand) : 0;

	if (!is_local)
		put_address(expression->writer, base, "variables",
			    (uint32_t)(settings->globals + variable->operand));
	if (stores) {
		get(expression, BPF_REG_0, variable->result);
		put_store(expression->writer, base, offset, BPF_REG_0, WORD);
	} else {
		put_load(expression->writer, BPF_REG_0, base, offset);
		set_result(expression);
	}
}

static void translate_thread_integer(const struct expression *expression, bool stores)
{
	put_constant(expression->writer, BPF_REG_2,
		     expression->now->operand << VARIABLE_SCOPE_BITS | DIFV_SCOPE_THREAD |
			     VARIABLE_IS_SCALAR);
	get(expression, BPF_REG_3, stores ? expression->now->result : 0);
	call_routine(expression->translator, stores ? "scalar_store" : "scalar_load");
	if (!stores)
		set_result(expression);
}

static void translate_static(const struct expression *expression)
{
	const struct image_instruction *variable = expression->now;
	const bool stores = variable->opcode == IMAGE_OP_STORE_STATIC;

	if (variable->right == REGION_THREAD_LOCALS && variable->left == PASS_VALUE) {
		translate_thread_integer(expression, stores);
		return;
	}
	if (variable->right == REGION_THREAD_LOCALS) {
		translate_dynamic(expression, DIFV_SCOPE_THREAD | VARIABLE_IS_SCALAR, stores);
		return;
	}
	if (variable->left == PASS_VALUE) {
		translate_static_word(expression, stores);
		return;
	}
	put_constant(expression->writer, BPF_REG_2,
		     region_address(variable->right, variable->operand));
	if (!stores) {
		call_for_result(expression, "static_load");
		return;
	}
	get(expression, BPF_REG_3, variable->result);
	put_constant(expression->writer, BPF_REG_4, variable->size);
	put_constant(expression->writer, BPF_REG_5, variable->left);
	call_checked(expression, "static_store");
}

static const struct {
	uint8_t first, last;
	void (*translate)(const struct expression *expression);
} translations[] = {
	{ DIF_OP_OR, DIF_OP_MUL, translate_arithmetic },
	{ DIF_OP_SRA, DIF_OP_SRA, translate_arithmetic },
	{ DIF_OP_SDIV, DIF_OP_UREM, translate_division },
	{ DIF_OP_NOT, DIF_OP_MOV, translate_copy },
	{ DIF_OP_SETX, DIF_OP_SETX, translate_copy },
	{ DIF_OP_CMP, DIF_OP_CMP, translate_compare },
	{ DIF_OP_TST, DIF_OP_TST, translate_test },
	{ DIF_OP_SCMP, DIF_OP_SCMP, translate_string_compare },
	{ DIF_OP_BA, DIF_OP_BLEU, translate_branch },
	{ DIF_OP_RET, DIF_OP_RET, translate_return },
	{ DIF_OP_NOP, DIF_OP_NOP, translate_nothing },
	{ DIF_OP_LDSB, DIF_OP_LDX, translate_load },
	{ DIF_OP_ULDSB, DIF_OP_ULDX, translate_load },
	{ DIF_OP_RLDSB, DIF_OP_RLDX, translate_load },
	{ DIF_OP_STB, DIF_OP_STX, translate_store },
	{ DIF_OP_ALLOCS, DIF_OP_ALLOCS, translate_allocation },
	{ DIF_OP_COPYS, DIF_OP_COPYS, translate_block_copy },
	{ DIF_OP_PUSHTR, DIF_OP_PUSHTV, translate_push },
	{ DIF_OP_POPTS, DIF_OP_POPTS, translate_pop },
	{ DIF_OP_FLUSHTS, DIF_OP_FLUSHTS, translate_flush },
	{ DIF_OP_CALL, DIF_OP_CALL, translate_call },
	{ IMAGE_OP_BUILTIN, IMAGE_OP_BUILTIN, translate_builtin },
	{ IMAGE_OP_LOAD_STATIC, IMAGE_OP_STORE_STATIC, translate_static },
	{ IMAGE_OP_LOAD_DYNAMIC, IMAGE_OP_STORE_DYNAMIC, translate_element },
	{ 0, UINT8_MAX, translate_illegal },
};

static void translate_instruction(const struct expression *expression)
{
	size_t i = 0;

	while (expression->now->opcode < translations[i].first ||
	       expression->now->opcode > translations[i].last)
		i++;
	translations[i].translate(expression);
}

void translate_expression(struct translator *translator, const struct image_expression *source)
{
	struct writer *writer = &translator->writer;

	if (source->form != FORM_CODE) {
		put_constant(writer, source->form == FORM_CONSTANT ? BPF_REG_0 : BPF_REG_2,
			     source->value);
		if (source->form == FORM_PROBE_FIELD)
			call_routine(translator, "variable_probe_field");
		return;
	}

	const struct image_instruction *code =
		IMAGE_AT(translator->image, struct image_instruction, source->value);
	const uint32_t count = code_length(code);
	struct expression expression = {
		translator,
		writer,
		code,
		code,
		arena_array(writer->arena, count + 1, sizeof(struct label)),
		count
	};

	writer->lacks_memory |= !expression.labels;
	if (!expression.labels)
		return;
	translate_flush(&expression);
	for (uint32_t i = 0; i < count; i++, expression.now++) {
		put_label(writer, &expression.labels[i]);
		translate_instruction(&expression);
	}
	put_label(writer, &expression.labels[count]);
}
