/* Turns sites into uprobes, and keeps those off instructions that the kernel cannot step. */
#include <string.h>

#include "driver/user/x86_64/sites.h"

struct decoded {
	ZydisDecodedInstruction instruction;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

static bool decode_whole(const struct code *code, uint64_t address, struct instruction *at,
			 struct decoded *decoded)
{
	return code_decode(code, address, at) &&
	       instruction_decode_whole(at, &decoded->instruction, decoded->operands);
}

/*
 * The kernel goes by the opcode's last byte. So it refuses some instructions with a VEX or EVEX
 * prefix, and takes others for jumps, which it then emulates.
 */
static bool is_vector(const struct decoded *decoded)
{
	return decoded->instruction.encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY;
}

static bool is_refused(const struct instruction *at, const struct decoded *decoded)
{
	static const uint8_t prefixes[] = { 0x26, 0x2e, 0x36, 0x3e, 0xf0 }; /* segments, and lock */

	for (size_t i = 0; i < decoded->instruction.raw.prefix_count; i++)
		if (memchr(prefixes, at->bytes[i], sizeof(prefixes)))
			return true;
	return is_vector(decoded) || at->is_pinned ||
	       decoded->instruction.mnemonic == ZYDIS_MNEMONIC_HLT;
}

static bool is_unseen_by_probes(const struct decoded *decoded)
{
	for (size_t i = 0; i < decoded->instruction.operand_count; i++) {
		const ZydisDecodedOperand *operand = &decoded->operands[i];

		if (!(operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
			continue;
		if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER)
			return false;

		const ZydisRegisterClass class = ZydisRegisterGetClass(operand->reg.value);

		if (class != ZYDIS_REGCLASS_XMM && class != ZYDIS_REGCLASS_YMM &&
		    class != ZYDIS_REGCLASS_ZMM && class != ZYDIS_REGCLASS_MASK)
			return false;
	}
	return true;
}

/* An entry may wait until after vector instructions, such as those with which memset starts. */
static bool find_instruction(const struct code *code, const struct site *site,
			     struct instruction *at, struct decoded *decoded)
{
	bool is_decoded = decode_whole(code, site->address, at, decoded);

	while (is_decoded && site->kind == SITE_ENTRY && is_vector(decoded) &&
	       is_unseen_by_probes(decoded) && !code_has(code, at->end, MARK_TARGET))
		is_decoded = decode_whole(code, at->end, at, decoded);
	return is_decoded && !is_refused(at, decoded);
}

static uint8_t dwarf_number(ZydisRegister name)
{
	static const uint8_t numbers[] = { 0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15 };

	return name >= ZYDIS_REGISTER_RAX && name <= ZYDIS_REGISTER_R15
		       ? numbers[name - ZYDIS_REGISTER_RAX]
		       : NO_REGISTER;
}

static struct note_operand destination_of(const struct instruction *jump,
					  const ZydisDecodedOperand *operand)
{
	if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER)
		return (struct note_operand){ .kind = OPERAND_VALUE,
					      .base = dwarf_number(operand->reg.value),
					      .index = NO_REGISTER,
					      .size = sizeof(uint64_t) };
	return (struct note_operand){
		.displacement = jump->displacement_offset ? jump->target
							  : (uint64_t)operand->mem.disp.value,
		.kind = OPERAND_MEMORY,
		.base = dwarf_number(operand->mem.base),
		.index = dwarf_number(operand->mem.index),
		.scale = operand->mem.scale,
		.size = sizeof(uint64_t),
		.adds_bias = jump->displacement_offset != 0,
	};
}

static struct uprobe describe(const struct site *site, const struct instruction *at,
			      const struct decoded *decoded)
{
	static const uint8_t roles[] = {
		[SITE_ENTRY] = UPROBE_ENTRY, [SITE_OFFSET] = UPROBE_OFFSET,
		[SITE_EXIT] = UPROBE_EXIT,   [SITE_POSSIBLE_EXIT] = UPROBE_POSSIBLE_EXIT,
		[SITE_LOOP] = UPROBE_LOOP,
	};
	const struct note *note = site->request->note;
	const bool is_conditional =
		at->flow == FLOW_BRANCH && (site->kind == SITE_EXIT || site->kind == SITE_LOOP);
	struct uprobe uprobe = {
		.site = { .address = at->address,
			  .function = site->function.start,
			  .fragment = site->fragment.start,
			  .function_size = (uint32_t)(site->function.end - site->function.start),
			  .fragment_size = (uint32_t)(site->fragment.end - site->fragment.start),
			  .entry = site->request->entry,
			  .role = note ? UPROBE_STATIC : roles[site->kind],
			  .condition = is_conditional ? decoded->instruction.opcode & 0xf
						      : UPROBE_ALWAYS,
			  .has_loop = site->kind == SITE_ENTRY && site->has_loop,
			  .operand_count = note ? (uint8_t)note->operands.count
						: site->kind == SITE_POSSIBLE_EXIT },
		.semaphore = note ? note->semaphore : 0,
		.request = site->request,
	};

	if (site->kind == SITE_POSSIBLE_EXIT)
		uprobe.destination = destination_of(at, decoded->operands);
	return uprobe;
}

/* A no-op between two functions that never runs, and that the kernel takes a uprobe on; or 0. */
static uint64_t find_idle_padding(const struct code *code)
{
	struct instruction at, before;
	struct decoded decoded;

	VECTOR_EACH (region, &code->regions)
		if (!code_has(code, region->end, MARK_TARGET) &&
		    code_decode_before(code, region->end, &before) && !falls_through(&before) &&
		    decode_whole(code, region->end, &at, &decoded) &&
		    decoded.instruction.mnemonic == ZYDIS_MNEMONIC_NOP &&
		    !is_refused(&at, &decoded))
			return at.address;
	return 0;
}

/* A uprobe raises one semaphore, so a probe's second one gets a uprobe that fires nothing. */
static bool add_companion(const struct code *code, const struct plan_request *request,
			  uprobe_vector *uprobes, struct plan_report *report)
{
	const struct uprobe uprobe = {
		.site = { .address = find_idle_padding(code), .condition = UPROBE_ALWAYS },
		.semaphore = request->note->companion,
		.request = request,
	};

	if (uprobe.site.address)
		return vector_push(uprobes, uprobe);
	plan_fall_short(&report->refused, request);
	return true;
}

bool plan_uprobes(struct plan_cache *cache, struct object *object,
		  const struct plan_request *requests, size_t count, uprobe_vector *uprobes,
		  struct plan_report *report)
{
	site_vector sites = { 0 };
	const struct code *code = sites_gather(cache, object, requests, count, &sites, report);
	bool has_memory = code != NULL;
	struct instruction at;
	struct decoded decoded;

	VECTOR_EACH (site, &sites) {
		if (!has_memory)
			break;
		if (find_instruction(code, site, &at, &decoded))
			has_memory = vector_push(uprobes, describe(site, &at, &decoded));
		else
			plan_fall_short(&report->refused, site->request);
	}
	for (size_t i = 0; has_memory && i < count; i++)
		if (requests[i].note && requests[i].note->companion)
			has_memory = add_companion(code, &requests[i], uprobes, report);
	vector_free(&sites);
	return has_memory;
}
