/* The DIF interpreter. The verifier has checked all but addresses, divisors and the tuple stack. */
#include "driver/runtime/context.h"

/* What the last comparison found. */
struct flags {
	bool equal;
	bool less;
	bool below;
};

enum { SHIFT_MASK = 63, LOAD_FORMS = DIF_OP_LDX - DIF_OP_LDSB + 1 };

static bool branch_is_taken(unsigned int opcode, struct flags flags)
{
	switch (opcode) {
	case DIF_OP_BE:
		return flags.equal;
	case DIF_OP_BNE:
		return !flags.equal;
	case DIF_OP_BG:
		return !flags.equal && !flags.less;
	case DIF_OP_BGU:
		return !flags.equal && !flags.below;
	case DIF_OP_BGE:
		return !flags.less;
	case DIF_OP_BGEU:
		return !flags.below;
	case DIF_OP_BL:
		return flags.less;
	case DIF_OP_BLU:
		return flags.below;
	case DIF_OP_BLE:
		return flags.equal || flags.less;
	case DIF_OP_BLEU:
		return flags.equal || flags.below;
	default:
		return true;
	}
}

static uint64_t divide(struct context *context, unsigned int opcode, uint64_t a, uint64_t b)
{
	const bool is_signed = opcode == DIF_OP_SDIV || opcode == DIF_OP_SREM;

	/* x86 traps alike on a quotient that overflows, so illumos reports the same fault. */
	if (b == 0 || (is_signed && (int64_t)a == INT64_MIN && (int64_t)b == -1))
		return fault(context, DTRACEFLT_DIVZERO, 0);
	switch (opcode) {
	case DIF_OP_SDIV:
		return (uint64_t)((int64_t)a / (int64_t)b);
	case DIF_OP_SREM:
		return (uint64_t)((int64_t)a % (int64_t)b);
	case DIF_OP_UDIV:
		return a / b;
	default:
		return a % b;
	}
}

/* A null string compares as an empty one. */
static enum order compare_strings(struct context *context, uint64_t a, uint64_t b)
{
	struct text left = TEXT_LITERAL("");
	struct text right = TEXT_LITERAL("");

	if (a)
		memory_text(context, a, context->image->string_size, &left);
	if (b)
		memory_text(context, b, context->image->string_size, &right);
	return order_of_texts(left, right);
}

/* The three families of loads list the same forms in the same order. */
static uint64_t load(struct context *context, unsigned int form, uint64_t address, bool from_user)
{
	static const struct {
		uint8_t size;
		bool is_signed;
	} forms[LOAD_FORMS] = {
		{ 1, true },  { 2, true },  { 4, true },  { 1, false },
		{ 2, false }, { 4, false }, { 8, false },
	};
	const unsigned int size = forms[form].size;
	uint64_t copy = 0;
	const void *bytes = &copy;

	if (from_user)
		user_read(context, &copy, address, size);
	else
		bytes = memory_readable(context, address, size);
	if (context->fault)
		return 0;

	const uint64_t value = integer_load(bytes, size);
	const uint64_t sign = (uint64_t)forms[form].is_signed << (8 * size - 1);

	return (value ^ sign) - sign;
}

static void store(struct context *context, unsigned int size, uint64_t address, uint64_t value)
{
	void *bytes = memory_writable(context, address, size);

	if (bytes)
		integer_store(bytes, size, value);
}

static void copy_bytes(struct context *context, uint64_t to, uint64_t from, uint64_t size)
{
	void *bytes = memory_writable(context, to, size);

	if (bytes)
		memory_fetch(context, bytes, size, from, PASS_BYTES);
}

static uint64_t *static_word(const struct context *context,
			     const struct image_instruction *variable)
{
	const struct image *image = context->image;
	char *area = SPAN_AT(context->segment, char, image->globals);

	if (variable->right == REGION_LOCALS)
		area = SPAN_AT(context->slot, char, image->locals);
	else if (variable->right == REGION_THREAD_LOCALS)
		area = SPAN_AT(context->slot, char, image->thread_locals);
	return (uint64_t *)(area + variable->operand);
}

static uint64_t static_load(const struct context *context, const struct image_instruction *variable)
{
	const uint64_t word = SHARED_LOAD(*static_word(context, variable));

	if (variable->left == PASS_VALUE)
		return word;
	if (word == static_word_for_null(variable->right))
		return 0;
	return region_address(variable->right, variable->operand + sizeof(word));
}

static void static_store(struct context *context, const struct image_instruction *variable,
			 uint64_t value)
{
	uint64_t *word = static_word(context, variable);
	const uint64_t null = static_word_for_null(variable->right);

	if (variable->left == PASS_VALUE)
		SHARED_STORE(*word, value);
	else if (value == 0)
		SHARED_STORE(*word, null);
	else if (memory_fetch(context, word + 1, variable->size, value, variable->left))
		SHARED_STORE(*word, !null);
}

static void push(struct context *context, struct tuple *tuple, struct operand operand)
{
	if (operand.passing == PASS_STRING &&
	    (operand.size == 0 || operand.size > context->image->string_size))
		operand.size = context->image->string_size;
	else if (operand.size == 0)
		operand.passing = PASS_VALUE;

	if (tuple->count == DIF_DTR_NREGS)
		fault(context, DTRACEFLT_TUPOFLOW, 0);
	else
		tuple->items[tuple->count++] = operand;
}

uint64_t execute(struct context *context, const struct image_instruction *now, uint64_t left,
		 uint64_t right, uint64_t result, struct tuple *tuple)
{
	switch (now->opcode) {
	case DIF_OP_SDIV ... DIF_OP_UREM:
		return divide(context, now->opcode, left, right);
	case DIF_OP_LDSB ... DIF_OP_LDX:
		return load(context, now->opcode - DIF_OP_LDSB, left, false);
	case DIF_OP_RLDSB ... DIF_OP_RLDX:
		return load(context, now->opcode - DIF_OP_RLDSB, left, false);
	case DIF_OP_ULDSB ... DIF_OP_ULDX:
		return load(context, now->opcode - DIF_OP_ULDSB, left, true);
	case DIF_OP_SCMP:
		return compare_strings(context, left, right);
	case DIF_OP_ALLOCS:
		return scratch_zeros(context, left);
	case DIF_OP_CALL:
		return subroutine_call(context, now->operand, tuple);
	case IMAGE_OP_BUILTIN:
		return builtin_variable(context, now->operand, left);
	case IMAGE_OP_LOAD_STATIC:
		return static_load(context, now);
	case IMAGE_OP_LOAD_DYNAMIC:
		return dynamic_load(context, now, tuple);
	case DIF_OP_STB ... DIF_OP_STX:
		store(context, 1U << (now->opcode - DIF_OP_STB), result, left);
		break;
	case DIF_OP_COPYS:
		copy_bytes(context, result, left, right);
		break;
	case DIF_OP_PUSHTR:
		push(context, tuple, (struct operand){ result, right, now->left });
		break;
	case DIF_OP_PUSHTV:
		push(context, tuple, (struct operand){ result, 0, PASS_VALUE });
		break;
	case DIF_OP_POPTS:
		tuple->count -= tuple->count > 0;
		break;
	case IMAGE_OP_STORE_STATIC:
		static_store(context, now, result);
		break;
	case IMAGE_OP_STORE_DYNAMIC:
		dynamic_store(context, now, tuple, result);
		break;
	default:
		fault(context, DTRACEFLT_ILLOP, 0);
	}
	return result;
}

static struct flags compare(uint64_t left, uint64_t right)
{
	return (struct flags){ left == right, (int64_t)left < (int64_t)right, left < right };
}

uint64_t interpret(struct context *context, const struct image_instruction *code)
{
	uint64_t registers[DIF_DIR_NREGS] = { 0 };
	struct flags flags = { false, false, false };
	struct tuple tuple;

	tuple.count = 0;
	for (const struct image_instruction *next = code;;) {
		const struct image_instruction *now = next++;
		uint64_t *result = &registers[now->result];
		const uint64_t left = registers[now->left];
		const uint64_t right = registers[now->right];

		switch (now->opcode) {
		case DIF_OP_RET:
			return *result;
		case DIF_OP_OR:
			*result = left | right;
			continue;
		case DIF_OP_XOR:
			*result = left ^ right;
			continue;
		case DIF_OP_AND:
			*result = left & right;
			continue;
		case DIF_OP_SLL:
			*result = left << (right & SHIFT_MASK);
			continue;
		case DIF_OP_SRL:
			*result = left >> (right & SHIFT_MASK);
			continue;
		case DIF_OP_SRA:
			*result = (uint64_t)((int64_t)left >> (right & SHIFT_MASK));
			continue;
		case DIF_OP_SUB:
			*result = left - right;
			continue;
		case DIF_OP_ADD:
			*result = left + right;
			continue;
		case DIF_OP_MUL:
			*result = left * right;
			continue;
		case DIF_OP_NOT:
			*result = ~left;
			continue;
		case DIF_OP_MOV:
			*result = left;
			continue;
		case DIF_OP_SETX:
			*result = now->operand;
			continue;
		case DIF_OP_CMP:
			flags = compare(left, right);
			continue;
		case DIF_OP_TST:
			flags = (struct flags){ left == 0, false, false };
			continue;
		case DIF_OP_BA ... DIF_OP_BLEU:
			if (branch_is_taken(now->opcode, flags))
				next = code + now->operand;
			continue;
		case DIF_OP_NOP:
			continue;
		case DIF_OP_FLUSHTS:
			tuple.count = 0;
			continue;
		case IMAGE_OP_LOAD_STATIC:
			*result = static_load(context, now);
			continue;
		case DIF_OP_SCMP:
			flags = compare(compare_strings(context, left, right), ORDER_SAME);
			break;
		default:
			*result = execute(context, now, left, right, *result, &tuple);
		}
		if (context->fault) {
			context->fault_offset =
				(int32_t)((size_t)(now - code) * sizeof(dif_instr_t));
			return 0;
		}
	}
}
