/* Writes x86-64 instructions. Zydis could, but would take longer than all the rest of an attach. */
#include "driver/user/x86_64/native/encode.h"

#include <string.h>

enum {
	REX = 0x40,
	REX_WIDE = 8,
	REX_REGISTER = 4,
	REX_BASE = 1,
	PREFIX_GS = 0x65,
	NO_INDEX = 0x24,
	NO_BASE = 0x25
};

static void put_byte(struct buffer *code, unsigned int byte)
{
	buffer_putc(code, (char)byte);
}

static void put_u32(struct buffer *code, uint64_t value)
{
	const uint32_t narrow = (uint32_t)value;

	buffer_append(code, &narrow, sizeof(narrow));
}

static void put_modrm(struct buffer *code, unsigned int mode, unsigned int which, unsigned int base)
{
	put_byte(code, mode << 6 | (which & 7) << 3 | (base & 7));
}

static void put_operand(struct buffer *code, unsigned int which, struct operand_at operand)
{
	const bool is_near = operand.offset == (int8_t)operand.offset;

	switch (operand.where) {
	case IN_REGISTER:
		put_modrm(code, 3, which, operand.base);
		break;
	case IN_THREAD:
		put_modrm(code, 0, which, RSP);
		put_byte(code, NO_BASE);
		put_u32(code, (uint64_t)operand.offset);
		break;
	case IN_CODE:
		put_modrm(code, 0, which, RBP);
		put_u32(code, (uint64_t)operand.offset - (code->size + sizeof(uint32_t)));
		break;
	default:
		put_modrm(code, is_near ? 1 : 2, which, operand.base);
		if ((operand.base & 7) == RSP)
			put_byte(code, NO_INDEX);
		if (is_near)
			put_byte(code, (unsigned int)operand.offset);
		else
			put_u32(code, (uint64_t)operand.offset);
	}
}

void encode(struct buffer *code, unsigned int opcode, unsigned int which, struct operand_at operand)
{
	if (operand.where == IN_THREAD)
		put_byte(code, PREFIX_GS);
	put_byte(code, REX | (opcode & NARROW ? 0 : REX_WIDE) | (which >= R8 ? REX_REGISTER : 0) |
			       (operand.base >= R8 ? REX_BASE : 0));
	if (opcode & 0xff00)
		put_byte(code, opcode >> 8 & 0xff);
	put_byte(code, opcode & 0xff);
	put_operand(code, which, operand);
}

void encode_with_number(struct buffer *code, unsigned int opcode, unsigned int which,
			struct operand_at operand, int32_t number)
{
	encode(code, opcode, which, operand);
	if ((opcode & ~(unsigned int)NARROW) == SHIFT_BY_NUMBER)
		put_byte(code, (unsigned int)number);
	else
		put_u32(code, (uint64_t)number);
}

void encode_constant(struct buffer *code, unsigned int to, uint64_t value)
{
	const bool is_wide = value > UINT32_MAX;

	put_byte(code, REX | (is_wide ? REX_WIDE : 0) | (to >= R8 ? REX_BASE : 0));
	put_byte(code, 0xb8 | (to & 7));
	buffer_append(code, &value, is_wide ? sizeof(uint64_t) : sizeof(uint32_t));
}

static void put_stack_operation(struct buffer *code, unsigned int opcode, unsigned int which)
{
	if (which >= R8)
		put_byte(code, REX | REX_BASE);
	put_byte(code, opcode | (which & 7));
}

void encode_push(struct buffer *code, unsigned int which)
{
	put_stack_operation(code, 0x50, which);
}

void encode_pop(struct buffer *code, unsigned int which)
{
	put_stack_operation(code, 0x58, which);
}

void encode_return(struct buffer *code)
{
	put_byte(code, 0xc3);
}

void encode_sign_extension(struct buffer *code)
{
	put_byte(code, REX | REX_WIDE);
	put_byte(code, 0x99);
}

void encode_jump(struct buffer *code, enum condition condition, struct jump_target *target)
{
	if (condition != ALWAYS)
		put_byte(code, 0x0f);
	put_byte(code, condition == ALWAYS ? 0xe9 : 0x80 | (unsigned int)condition);
	put_u32(code, target->last_jump);
	target->last_jump = (uint32_t)code->size;
}

void encode_jump_back(struct buffer *code, size_t offset)
{
	put_byte(code, 0xe9);
	put_u32(code, offset - (code->size + sizeof(uint32_t)));
}

void place_target(struct buffer *code, struct jump_target *target)
{
	while (target->last_jump && !code->failed) {
		char *field = code->bytes + target->last_jump - sizeof(uint32_t);
		const uint32_t distance = (uint32_t)code->size - target->last_jump;

		memcpy(&target->last_jump, field, sizeof(uint32_t));
		memcpy(field, &distance, sizeof(distance));
	}
}
