/* Code that reads and writes: variables, the tuple stack, and objects in memory. */
#include "dif/codegen/generator.h"

dtrace_diftype_t dif_type_of(const struct type *type)
{
	/* The kinds of the Compact C Type Format, which DIF borrows. */
	static const uint8_t kinds[TYPE_DYNAMIC + 1] = {
		[TYPE_VOID] = 1,    [TYPE_INTEGER] = 1, [TYPE_FLOAT] = 2,
		[TYPE_POINTER] = 3, [TYPE_ARRAY] = 4,	[TYPE_FUNCTION] = 5,
		[TYPE_STRUCT] = 6,  [TYPE_UNION] = 7,	[TYPE_ENUM] = 8,
	};

	return (dtrace_diftype_t){
		.dtdt_kind = type_is(type, TYPE_STRING) ? DIF_TYPE_STRING : DIF_TYPE_CTF,
		.dtdt_ckind = kinds[type_resolve(type)->kind],
		.dtdt_flags = type_is_by_reference(type) ? DIF_TF_BYREF : 0,
		.dtdt_size = type_size(type),
	};
}

static void push_register(struct generator *generator, const struct type *type, uint8_t value,
			  enum tuple_use use)
{
	struct assembler *code = generator->code;
	const dtrace_diftype_t described = dif_type_of(type);
	const bool by_reference = type_is_by_reference(type);
	/* A subroutine measures its strings. A DTrace kernel cuts a key of size 0 at 256 bytes. */
	const bool needs_size = by_reference && (use == TUPLE_KEY || !type_is(type, TYPE_STRING));
	const uint8_t size = needs_size ? take_register(code) : DIF_REG_R0;

	if (size != DIF_REG_R0)
		emit_integer(code, described.dtdt_size, size);
	emit_registers(code, by_reference ? DIF_OP_PUSHTR : DIF_OP_PUSHTV, described.dtdt_kind,
		       size, value);
	release_register(code, size);
	release_register(code, value);
}

/* An argument that uses the tuple stack itself must be evaluated before anything is pushed. */
void push_arguments(struct generator *generator, struct expr_list arguments, enum tuple_use use)
{
	uint8_t values[DIF_REGISTER_MAX + 1];
	uint32_t early = arguments.count;

	if (arguments.count > min_u64(generator->tuple_registers, COUNT_OF(values))) {
		assembler_fail(generator->code, ASSEMBLY_NO_TUPLE_REGISTER);
		return;
	}
	while (early > 0 && !arguments.items[early - 1]->uses_tuples)
		early--;
	for (uint32_t i = 0; i < early; i++)
		values[i] = generate(generator, arguments.items[i]);
	emit(generator->code, DIF_INSTR_FLUSHTS);
	for (uint32_t i = 0; i < arguments.count; i++)
		push_register(generator, arguments.items[i]->type,
			      i < early ? values[i] : generate(generator, arguments.items[i]), use);
}

static void enter_variable(struct generator *generator, const struct expr *expr,
			   const struct type *type, uint16_t access)
{
	static const uint8_t scopes[] = { [SCOPE_GLOBAL] = DIFV_SCOPE_GLOBAL,
					  [SCOPE_THREAD] = DIFV_SCOPE_THREAD,
					  [SCOPE_CLAUSE] = DIFV_SCOPE_LOCAL };
	const struct variable *variable = expr->variable;
	const bool is_array = expr->kind == EXPR_ELEMENT || variable->key.count > 0;

	note_variable(generator->code, variable->name,
		      (dtrace_difv_t){ .dtdv_id = variable->id,
				       .dtdv_kind = is_array ? DIFV_KIND_ARRAY : DIFV_KIND_SCALAR,
				       .dtdv_scope = scopes[variable->scope],
				       .dtdv_flags = access,
				       .dtdv_type = dif_type_of(type) });
}

/* The key, if there is one, is on the tuple stack, and stays there. */
static void access_variable(struct generator *generator, const struct expr *expr, uint16_t access,
			    uint8_t value)
{
	/* By scope; scalar, then keyed; load, then store. */
	static const uint8_t opcodes[][2][2] = {
		[SCOPE_GLOBAL] = { { DIF_OP_LDGS, DIF_OP_STGS }, { DIF_OP_LDGAA, DIF_OP_STGAA } },
		[SCOPE_THREAD] = { { DIF_OP_LDTS, DIF_OP_STTS }, { DIF_OP_LDTAA, DIF_OP_STTAA } },
		[SCOPE_CLAUSE] = { { DIF_OP_LDLS, DIF_OP_STLS } },
	};
	const struct variable *variable = expr->variable;
	const dif_instr_t opcode =
		opcodes[variable->scope][variable->key.count > 0][access == DIFV_F_MOD];

	enter_variable(generator, expr, variable->type, access);
	emit(generator->code, DIF_INSTR_LDV(opcode, variable->id, value));
}

static void push_key(struct generator *generator, const struct expr *variable)
{
	if (variable->arguments.count > 0)
		push_arguments(generator, variable->arguments, TUPLE_KEY);
}

/*
 * A dynamic variable that was never assigned has no address. To be read, it stands on zeroed
 * scratch memory; to be written through, it is created from that. An unset self->string is left
 * null, as scripts expect.
 */
static void supply_if_absent(struct generator *generator, const struct expr *expr, uint8_t address)
{
	const struct variable *variable = expr->variable;
	const bool is_keyed = variable->key.count > 0;
	struct assembler *code = generator->code;
	struct label present = { 0 };

	if (!type_is_by_reference(variable->type) ||
	    (!is_keyed && variable->scope != SCOPE_THREAD) ||
	    (!is_keyed && !expr->is_materialized && type_is(variable->type, TYPE_STRING)))
		return;
	emit_registers(code, DIF_OP_TST, address, 0, 0);
	emit_branch(code, DIF_OP_BNE, &present);
	emit_integer(code, type_size(variable->type), address);
	emit_registers(code, DIF_OP_ALLOCS, address, 0, address);
	if (expr->is_materialized) {
		access_variable(generator, expr, DIFV_F_MOD, address);
		access_variable(generator, expr, DIFV_F_REF, address);
	}
	place_label(code, &present);
}

uint8_t generate_variable(struct generator *generator, const struct expr *expr)
{
	push_key(generator, expr);

	const uint8_t result = take_register(generator->code);

	access_variable(generator, expr, DIFV_F_REF, result);
	supply_if_absent(generator, expr, result);
	return result;
}

static void access_element(struct generator *generator, const struct expr *expr, uint16_t access,
			   uint8_t index, uint8_t value)
{
	enter_variable(generator, expr, expr->left->type, access);
	emit_registers(generator->code, access == DIFV_F_MOD ? DIF_OP_STGA : DIF_OP_LDGA,
		       (uint8_t)expr->variable->id, index, value);
}

uint8_t generate_element(struct generator *generator, const struct expr *expr)
{
	const uint8_t result = generate(generator, expr->left);

	access_element(generator, expr, DIFV_F_REF, result, result);
	return result;
}

static uint8_t load_opcode(uint32_t size, bool is_signed, bool is_userland)
{
	/* By the logarithm of the size: unsigned, then signed. */
	static const uint8_t opcodes[2][4][2] = {
		{ { DIF_OP_LDUB, DIF_OP_LDSB },
		  { DIF_OP_LDUH, DIF_OP_LDSH },
		  { DIF_OP_LDUW, DIF_OP_LDSW },
		  { DIF_OP_LDX, DIF_OP_LDX } },
		{ { DIF_OP_ULDUB, DIF_OP_ULDSB },
		  { DIF_OP_ULDUH, DIF_OP_ULDSH },
		  { DIF_OP_ULDUW, DIF_OP_ULDSW },
		  { DIF_OP_ULDX, DIF_OP_ULDX } },
	};

	return opcodes[is_userland][__builtin_ctz(size)][is_signed];
}

static uint8_t store_opcode(uint32_t size)
{
	static const uint8_t opcodes[] = { DIF_OP_STB, DIF_OP_STH, DIF_OP_STW, DIF_OP_STX };

	return opcodes[__builtin_ctz(size)];
}

/* As in C, a bit-field of an enum has a sign only if an enumerator is negative. */
static bool is_signed_field(const struct type *type)
{
	if (!type_is(type, TYPE_ENUM))
		return type_is_signed(type);
	VECTOR_EACH (enumerator, &type_resolve(type)->members) {
		if (enumerator->value < 0)
			return true;
	}
	return false;
}

static void load_object(struct generator *generator, const struct expr *object, uint8_t address,
			uint8_t value)
{
	const struct member *field = object->field;
	const bool is_signed = field ? is_signed_field(object->type) : type_is_signed(object->type);

	emit_registers(generator->code,
		       load_opcode(field ? field->unit : type_size(object->type), is_signed,
				   object->is_userland),
		       address, 0, value);
	if (field && field->shift > 0)
		apply_constant(generator, DIF_OP_SRL, value, field->shift);
	if (field)
		extend_register(generator, value, field->bits, is_signed);
}

uint8_t generate_object(struct generator *generator, const struct expr *expr)
{
	const uint8_t result = generate(generator, expr->left);

	if (!type_is_by_reference(expr->type))
		load_object(generator, expr, result, result);
	return result;
}

/* unit ^= (unit ^ value) & mask replaces the masked bits, and needs no register for the rest. */
static void store_field(struct generator *generator, const struct member *field, uint8_t address,
			uint8_t value)
{
	struct assembler *code = generator->code;
	const uint8_t unit = take_register(code);
	const uint8_t change = take_register(code);

	emit_registers(code, load_opcode(field->unit, false, false), address, 0, unit);
	emit_integer(code, field->shift, change);
	emit_registers(code, DIF_OP_SLL, value, change, change);
	emit_registers(code, DIF_OP_XOR, change, unit, change);
	emit_integer(code, extend_bits(UINT64_MAX, field->bits, false) << field->shift, unit);
	emit_registers(code, DIF_OP_AND, change, unit, change);
	emit_registers(code, load_opcode(field->unit, false, false), address, 0, unit);
	emit_registers(code, DIF_OP_XOR, unit, change, unit);
	emit_registers(code, store_opcode(field->unit), unit, 0, address);
	release_register(code, unit);
	release_register(code, change);
}

/*
 * copys stops at a NUL, and bcopy() writes only to scratch, so a struct is copied piece by piece.
 */
static void copy_pieces(struct generator *generator, const struct type *type, uint8_t address,
			uint8_t source)
{
	struct assembler *code = generator->code;
	const uint32_t size = type_size(type);
	const uint32_t piece =
		1U << __builtin_ctz(size | type_resolve(type)->alignment | sizeof(uint64_t));
	const uint8_t word = take_register(code);

	for (uint32_t done = 0; done < size && !code->failure; done += piece) {
		emit_registers(code, load_opcode(piece, false, false), source, 0, word);
		emit_registers(code, store_opcode(piece), word, 0, address);
		emit_integer(code, piece, word);
		emit_registers(code, DIF_OP_ADD, source, word, source);
		emit_registers(code, DIF_OP_ADD, address, word, address);
	}
	release_register(code, word);
	apply_constant(generator, DIF_OP_SUB, source, size);
}

static void store_object(struct generator *generator, const struct expr *object, uint8_t address,
			 uint8_t value)
{
	struct assembler *code = generator->code;

	if (object->field) {
		store_field(generator, object->field, address, value);
	} else if (!type_is_by_reference(object->type)) {
		emit_registers(code, store_opcode(type_size(object->type)), value, 0, address);
	} else if (type_is_text(object->type)) {
		const uint8_t size = take_register(code);

		emit_integer(code, type_size(object->type), size);
		emit_registers(code, DIF_OP_COPYS, value, size, address);
		release_register(code, size);
	} else {
		copy_pieces(generator, object->type, address, value);
	}
}

/* place is the target's address or index, and unused for a variable. */
static void access_target(struct generator *generator, const struct expr *target, uint16_t access,
			  uint8_t place, uint8_t value)
{
	if (target->kind == EXPR_VARIABLE)
		access_variable(generator, target, access, value);
	else if (target->kind == EXPR_ELEMENT)
		access_element(generator, target, access, place, value);
	else if (access == DIFV_F_MOD)
		store_object(generator, target, place, value);
	else
		load_object(generator, target, place, value);
}

/* The value comes first, since it may use the tuple stack. The target is evaluated only once. */
uint8_t generate_assignment(struct generator *generator, const struct expr *expr)
{
	struct assembler *code = generator->code;
	const struct expr *target = expr->left;
	const uint8_t value = generate(generator, expr->right);
	const uint8_t place =
		target->kind == EXPR_VARIABLE ? DIF_REG_R0 : generate(generator, target->left);
	uint8_t old = DIF_REG_R0;

	push_key(generator, target);
	if (expr->op != OP_NONE) {
		old = take_register(code);
		access_target(generator, target, DIFV_F_REF, place, old);
		emit_registers(code, arithmetic_opcode(expr), old, value, value);
	}
	access_target(generator, target, DIFV_F_MOD, place, value);
	release_register(code, place);
	release_register(code, expr->yields_old_value ? value : old);
	return expr->yields_old_value ? old : value;
}
