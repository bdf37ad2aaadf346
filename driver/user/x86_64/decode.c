/* Decodes one instruction with Zydis, and keeps what matters for moving it. */
#include "driver/user/x86_64/code.h"

/* How far before an indirect jump to look for the instruction that loads its register. */
#define LOOK_BACK 12

static bool is_conditional_jump(const ZydisDecodedInstruction *decoded)
{
	if (decoded->encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY)
		return false;
	return decoded->opcode_map == ZYDIS_OPCODE_MAP_DEFAULT
		       ? (decoded->opcode & 0xf0) == 0x70
		       : decoded->opcode_map == ZYDIS_OPCODE_MAP_0F &&
				 (decoded->opcode & 0xf0) == 0x80;
}

static void classify(const ZydisDecodedInstruction *decoded, struct instruction *instruction)
{
	bool is_relative = decoded->raw.imm[0].is_relative;

	instruction->is_syscall = decoded->mnemonic == ZYDIS_MNEMONIC_SYSCALL;
	switch (decoded->mnemonic) {
	case ZYDIS_MNEMONIC_CALL:
		instruction->flow = is_relative ? FLOW_CALL : FLOW_CALL_INDIRECT;
		instruction->is_pinned = !is_relative && !instruction->has_plain_operand;
		break;
	case ZYDIS_MNEMONIC_JMP:
		instruction->flow = is_relative ? FLOW_JUMP : FLOW_JUMP_INDIRECT;
		break;
	case ZYDIS_MNEMONIC_RET:
		instruction->flow = FLOW_RETURN;
		break;
	case ZYDIS_MNEMONIC_INT3:
		instruction->is_padding = instruction->is_pinned = true;
		instruction->flow = FLOW_HALT;
		break;
	case ZYDIS_MNEMONIC_UD2:
	case ZYDIS_MNEMONIC_HLT:
		instruction->flow = FLOW_HALT;
		break;
	case ZYDIS_MNEMONIC_NOP:
		instruction->is_padding = true;
		break;
	case ZYDIS_MNEMONIC_LEA:
		instruction->is_lea = true;
		break;
	/* A thread may sleep in the first three; the last would show that it was being stepped. */
	case ZYDIS_MNEMONIC_SYSCALL:
	case ZYDIS_MNEMONIC_SYSENTER:
	case ZYDIS_MNEMONIC_INT:
	case ZYDIS_MNEMONIC_PUSHFQ:
		instruction->is_pinned = true;
		break;
	default:
		/* jrcxz, loop and xbegin have no form that is sure to reach from a trampoline. */
		instruction->flow = is_relative ? FLOW_BRANCH : FLOW_NEXT;
		instruction->is_pinned = is_relative && !is_conditional_jump(decoded);
	}
}

static void read_operand(const ZydisDecodedInstruction *decoded, struct instruction *instruction)
{
	const ZydisDecodedInstructionRaw *raw = &decoded->raw;
	bool has_sib = (decoded->attributes & ZYDIS_ATTRIB_HAS_SIB) != 0;
	unsigned base = has_sib ? raw->sib.base : raw->modrm.rm;
	bool is_far = raw->modrm.reg == 3 || raw->modrm.reg == 5;

	instruction->modrm_offset = raw->modrm.offset;
	instruction->has_plain_operand = !is_far && (base != 4 || raw->rex.B);
	for (size_t i = 0; i < raw->prefix_count; i++)
		if (raw->prefixes[i].value >= 0x64 && raw->prefixes[i].value <= 0x67)
			instruction->has_plain_operand = false;

	if (raw->modrm.mod != 0 || base != 5)
		return;
	if (has_sib) {
		instruction->table = raw->sib.scale == 3 ? (uint64_t)raw->disp.value : 0;
	} else {
		instruction->displacement_offset = raw->disp.offset;
		instruction->target = instruction->end + (uint64_t)raw->disp.value;
	}
}

bool code_decode(const struct code *code, uint64_t address, struct instruction *instruction)
{
	const struct section *section = object_section_at(code->object, address);
	ZydisDecodedInstruction decoded;

	if (!section || !section->is_code)
		return false;
	const uint8_t *bytes = section->bytes + (address - section->range.start);
	if (ZYAN_FAILED(ZydisDecoderDecodeInstruction(&code->decoder, NULL, bytes,
						      section->range.end - address, &decoded)))
		return false;

	*instruction = (struct instruction){
		.address = address,
		.end = address + decoded.length,
		.bytes = bytes,
		.opcode_offset = decoded.raw.prefix_count,
		.has_rex = (decoded.attributes & ZYDIS_ATTRIB_HAS_REX) != 0,
	};
	if (decoded.attributes & ZYDIS_ATTRIB_HAS_MODRM)
		read_operand(&decoded, instruction);
	if (decoded.raw.disp.size >= 32 && !instruction->displacement_offset)
		instruction->absolute = (uint64_t)decoded.raw.disp.value;
	if (decoded.raw.imm[0].is_relative)
		instruction->target = instruction->end + decoded.raw.imm[0].value.u;
	else if (decoded.raw.imm[0].size >= 32)
		instruction->immediate = decoded.raw.imm[0].value.u;
	classify(&decoded, instruction);
	return true;
}

bool code_decode_before(const struct code *code, uint64_t address, struct instruction *instruction)
{
	for (uint64_t length = 1; length <= ZYDIS_MAX_INSTRUCTION_LENGTH; length++)
		if (code_has(code, address - length, MARK_START))
			return code_decode(code, address - length, instruction) &&
			       instruction->end == address;
	return false;
}

bool instruction_decode_whole(const struct instruction *instruction,
			      ZydisDecodedInstruction *decoded,
			      ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT])
{
	ZydisDecoder decoder;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	return ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, instruction->bytes,
						   instruction->end - instruction->address, decoded,
						   operands));
}

/* The whole register that an instruction's first operand names, if it has one of these actions. */
static ZydisRegister first_register(const struct instruction *instruction, unsigned actions,
				    ZydisMnemonic *mnemonic)
{
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	ZydisDecodedInstruction decoded;

	if (!instruction_decode_whole(instruction, &decoded, operands) ||
	    decoded.operand_count_visible == 0 || operands[0].type != ZYDIS_OPERAND_TYPE_REGISTER ||
	    !(operands[0].actions & actions))
		return ZYDIS_REGISTER_NONE;
	*mnemonic = decoded.mnemonic;
	return ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, operands[0].reg.value);
}

bool code_jump_is_computed(const struct code *code, const struct instruction *jump)
{
	ZydisMnemonic mnemonic;
	ZydisRegister used = first_register(jump, ZYDIS_OPERAND_ACTION_MASK_READ, &mnemonic);
	struct instruction at = *jump;

	for (int i = 0; used != ZYDIS_REGISTER_NONE && i < LOOK_BACK; i++) {
		if (!code_decode_before(code, at.address, &at) || !falls_through(&at) ||
		    at.flow == FLOW_CALL || at.flow == FLOW_CALL_INDIRECT)
			break;
		if (first_register(&at, ZYDIS_OPERAND_ACTION_MASK_WRITE, &mnemonic) == used)
			return mnemonic == ZYDIS_MNEMONIC_ADD || mnemonic == ZYDIS_MNEMONIC_SUB ||
			       (at.is_lea && !at.displacement_offset);
	}
	return false;
}
