/* Turns verified DIF into the instructions that the interpreter runs, and places its variables. */
#include "dif/opcodes.h"
#include "dif/verify.h"
#include "driver/builder.h"

struct variable_key {
	uint16_t id;
	uint8_t scope;
	uint8_t kind;
};

/* The first DIF object that names a variable decides its type. */
struct variable {
	struct variable_key key;
	uint8_t passing;
	uint32_t size;
	uint64_t offset; /* of a scalar, in its region */
};

struct decoder {
	struct builder *builder;
	const dtrace_difo_t *code;
	/*
	 * To bound the size of keys: the constants in registers, and the room of each tuple entry.
	 */
	uint64_t constants[DIF_DIR_NREGS];
	uint64_t key_rooms[DIF_DTR_NREGS];
	uint32_t key_count;
};

static const enum region scope_regions[] = {
	[DIFV_SCOPE_GLOBAL] = REGION_GLOBALS,
	[DIFV_SCOPE_THREAD] = REGION_THREAD_LOCALS,
	[DIFV_SCOPE_LOCAL] = REGION_LOCALS,
};

enum passing type_passing(const dtrace_diftype_t *type)
{
	const bool is_string = type->dtdt_kind == DIF_TYPE_STRING;

	if (type->dtdt_flags & DIF_TF_BYUREF)
		return is_string ? PASS_USER_STRING : PASS_USER_BYTES;
	if (is_string)
		return PASS_STRING;
	return type->dtdt_flags & DIF_TF_BYREF ? PASS_BYTES : PASS_VALUE;
}

uint32_t recorded_size(const struct builder *builder, const dtrace_diftype_t *type)
{
	if (type->dtdt_kind == DIF_TYPE_STRING && type->dtdt_size == 0)
		return (uint32_t)builder->options->values[DTRACEOPT_STRSIZE];
	return type->dtdt_size;
}

static struct span *scope_span(struct image *image, unsigned int scope)
{
	if (scope == DIFV_SCOPE_GLOBAL)
		return &image->globals;
	return scope == DIFV_SCOPE_THREAD ? &image->thread_locals : &image->locals;
}

static void place_variable(const struct builder *builder, struct variable *variable)
{
	struct image *image = builder->image;
	const bool is_scalar_in_cell =
		builder->threads_use_cells && variable->key.scope == DIFV_SCOPE_THREAD;
	const uint64_t size = (uint64_t)variable->size + passing_is_string(variable->passing);
	const uint64_t bytes =
		variable->passing == PASS_VALUE ? 0 : align_up(size, sizeof(uint64_t));

	if (is_scalar_in_cell)
		span_require(&image->dynamic_key, 2 * sizeof(uint64_t));
	if (variable->key.kind == DIFV_KIND_ARRAY || is_scalar_in_cell)
		image->cell_value_size =
			(uint32_t)max_u64(image->cell_value_size, max_u64(bytes, sizeof(uint64_t)));
	if (variable->key.kind != DIFV_KIND_ARRAY) {
		struct span *span = scope_span(image, variable->key.scope);

		variable->offset = span->size;
		span->size += sizeof(uint64_t) + bytes;
	}
}

static int declare(struct builder *builder, const dtrace_difv_t *declared)
{
	const struct variable_key key = { (uint16_t)declared->dtdv_id, declared->dtdv_scope,
					  declared->dtdv_kind };

	if (declared->dtdv_id < DIF_VAR_OTHER_UBASE || key.scope > DIFV_SCOPE_LOCAL ||
	    table_get(&builder->variables, &key, sizeof(key)))
		return 0;

	struct variable *variable = ARENA_NEW(&builder->arena, struct variable);

	if (!variable)
		return error_no_memory(builder->error);
	variable->key = key;
	variable->passing = type_passing(&declared->dtdv_type);
	variable->size = recorded_size(builder, &declared->dtdv_type);
	if (!table_put(&builder->variables, &variable->key, sizeof(key), variable))
		return error_no_memory(builder->error);
	place_variable(builder, variable);
	return 0;
}

/* A key starts with a word for the variable, and perhaps one for the thread. */
static void require_key_room(const struct decoder *decoder)
{
	uint64_t room = 2 * sizeof(uint64_t);

	for (uint32_t i = 0; i < decoder->key_count; i++)
		room += decoder->key_rooms[i];
	span_require(&decoder->builder->image->dynamic_key, room);
}

static void decode_variable(const struct decoder *decoder, dif_instr_t instruction,
			    struct image_instruction *out)
{
	const struct dif_opcode *opcode = dif_opcode(out->opcode);
	const struct variable_key key = { DIF_INSTR_VAR(instruction), opcode->scope, opcode->kind };
	const struct variable *variable =
		table_get(&decoder->builder->variables, &key, sizeof(key));
	const bool stores = opcode->access == DIFV_F_MOD;

	if (!variable) {
		/* Any other than a built-in one is left to fault as an illegal operation. */
		if (out->opcode == DIF_OP_LDGS)
			out->opcode = IMAGE_OP_BUILTIN;
		out->operand = key.id;
		return;
	}
	out->left = variable->passing;
	out->size = variable->size;
	if (key.kind == DIFV_KIND_ARRAY) {
		out->opcode = stores ? IMAGE_OP_STORE_DYNAMIC : IMAGE_OP_LOAD_DYNAMIC;
		out->right = key.scope;
		out->operand = key.id;
		require_key_room(decoder);
	} else {
		out->opcode = stores ? IMAGE_OP_STORE_STATIC : IMAGE_OP_LOAD_STATIC;
		out->right = scope_regions[key.scope];
		out->operand = variable->offset;
	}
}

/* Branches only go forward, and compilers push a key in one piece, so one pass is enough. */
static void follow_tuple(struct decoder *decoder, const struct image_instruction *instruction)
{
	const uint64_t string_size = decoder->builder->options->values[DTRACEOPT_STRSIZE];
	const uint64_t size = decoder->constants[instruction->right];
	const bool is_known = instruction->left == PASS_BYTES && size && size <= DIF_VALUE_SIZE_MAX;

	switch (instruction->opcode) {
	case DIF_OP_SETX:
		decoder->constants[instruction->result] = instruction->operand;
		break;
	case DIF_OP_PUSHTR:
	case DIF_OP_PUSHTV:
		if (decoder->key_count < DIF_DTR_NREGS)
			decoder->key_rooms[decoder->key_count++] =
				key_room(instruction->left, is_known ? size : string_size);
		break;
	case DIF_OP_POPTS:
		decoder->key_count -= decoder->key_count > 0;
		break;
	case DIF_OP_FLUSHTS:
		decoder->key_count = 0;
		break;
	default:
		break;
	}
}

/* Every byte that the interpreter takes for a register ends up below DIF_DIR_NREGS. */
static int decode_instruction(const struct decoder *decoder, dif_instr_t instruction,
			      struct image_instruction *out)
{
	const dtrace_difo_t *code = decoder->code;

	*out = (struct image_instruction){ .opcode = DIF_INSTR_OP(instruction),
					   .result = DIF_INSTR_RD(instruction) };
	switch (out->opcode) {
	case DIF_OP_BA ... DIF_OP_BLEU:
		out->result = 0;
		out->operand = DIF_INSTR_LABEL(instruction);
		break;
	case DIF_OP_SETX:
		out->operand = code->dtdo_inttab[DIF_INSTR_INTEGER(instruction)];
		break;
	case DIF_OP_SETS:
		out->opcode = DIF_OP_SETX;
		out->operand = builder_constant(decoder->builder,
						code->dtdo_strtab + DIF_INSTR_STRING(instruction));
		if (!out->operand)
			return -1;
		out->operand = region_address(REGION_IMAGE, out->operand);
		break;
	case DIF_OP_CALL:
		out->operand = DIF_INSTR_SUBR(instruction);
		break;
	case DIF_OP_LDGA:
		out->opcode = IMAGE_OP_BUILTIN;
		out->left = DIF_INSTR_R2(instruction);
		out->operand = DIF_INSTR_R1(instruction);
		break;
	case DIF_OP_LDGS:
	case DIF_OP_STGS:
	case DIF_OP_LDTS:
	case DIF_OP_STTS:
	case DIF_OP_LDGAA ... DIF_OP_STLS:
		decode_variable(decoder, instruction, out);
		break;
	case DIF_OP_PUSHTR:
		out->left =
			DIF_INSTR_TYPE(instruction) == DIF_TYPE_STRING ? PASS_STRING : PASS_BYTES;
		out->right = DIF_INSTR_R2(instruction);
		break;
	case DIF_OP_PUSHTV:
	case DIF_OP_LDTA:
		break;
	default:
		out->left = DIF_INSTR_R1(instruction);
		out->right = DIF_INSTR_R2(instruction);
	}
	return 0;
}

/* Most keys and many arguments are one load and a return, which need no interpreter. */
static bool simplify(const struct image_instruction *code, struct image_expression *expression)
{
	if (code[0].opcode == DIF_OP_RET) {
		*expression = (struct image_expression){ .form = FORM_CONSTANT };
		return true;
	}
	if (code[1].opcode != DIF_OP_RET || code[1].result != code[0].result)
		return false;
	if (code[0].opcode == DIF_OP_SETX) {
		*expression = (struct image_expression){ code[0].operand, .form = FORM_CONSTANT };
		return true;
	}
	if (code[0].opcode != IMAGE_OP_BUILTIN || code[0].operand < DIF_VAR_PROBEPROV ||
	    code[0].operand > DIF_VAR_PROBENAME)
		return false;
	*expression = (struct image_expression){ code[0].operand - DIF_VAR_PROBEPROV,
						 .form = FORM_PROBE_FIELD };
	return true;
}

int decode_expression(struct builder *builder, const dtrace_difo_t *code,
		      struct image_expression *expression)
{
	struct decoder decoder = { .builder = builder, .code = code };

	*expression = (struct image_expression){ .form = FORM_CONSTANT };
	if (!code)
		return 0;
	for (uint_t i = 0; i < code->dtdo_varlen; i++)
		if (declare(builder, &code->dtdo_vartab[i]) != 0)
			return -1;

	struct image_instruction *decoded =
		builder_allocate(builder, code->dtdo_len * sizeof(*decoded));

	if (!decoded)
		return -1;
	for (uint_t i = 0; i < code->dtdo_len; i++) {
		if (decode_instruction(&decoder, code->dtdo_buf[i], &decoded[i]) != 0)
			return -1;
		follow_tuple(&decoder, &decoded[i]);
	}
	if (!simplify(decoded, expression))
		*expression = (struct image_expression){ builder_offset(builder, decoded),
							 FORM_CODE, builder->image->code_count++ };
	return 0;
}

uint32_t code_length(const struct image_instruction *code)
{
	uint32_t count = 0;

	for (uint64_t farthest = 0; count <= farthest || code[count - 1].opcode != DIF_OP_RET;
	     count++)
		if (is_branch(&code[count]))
			farthest = max_u64(farthest, code[count].operand);
	return count;
}
