/*
 * Writes trampolines. Each is the window's instructions, rewritten to work from their new address,
 * with a call to the agent before each site and a jump back at the end.
 */
#include <string.h>

#include "base/sorted.h"
#include "base/table.h"
#include "driver/user/agent.h"
#include "driver/user/x86_64/native/native.h"
#include "driver/user/x86_64/sites.h"

#define TRAMPOLINE_ALIGNMENT 16
#define MODRM_OPERATION_MASK 0x38
#define MODRM_JUMP (4 << 3)
#define MODRM_PUSH (6 << 3)

struct emitter {
	struct plan *plan;
	const struct window *window;
	uint64_t bias;
	size_t records; /* where the agent_site of the window's first site is */
	bool failed;
};

#define EMIT(emitter, ...)                                                                         \
	buffer_append(&(emitter)->plan->code, (const uint8_t[]){ __VA_ARGS__ },                    \
		      sizeof((const uint8_t[]){ __VA_ARGS__ }))

static uint32_t here(const struct emitter *emitter)
{
	return (uint32_t)emitter->plan->code.size;
}

static void emit_u32(struct emitter *emitter, uint64_t value)
{
	uint32_t narrow = (uint32_t)value;

	buffer_append(&emitter->plan->code, &narrow, sizeof(narrow));
}

/* The distance to a place in the code, as the last field of an instruction. */
static void emit_local_distance(struct emitter *emitter, uint64_t offset)
{
	emit_u32(emitter, offset - (here(emitter) + 4));
}

/* The distance to an address in the module, as a field that trailing more bytes follow. */
static void emit_distance(struct emitter *emitter, uint64_t address, size_t trailing)
{
	emitter->failed |= !vector_push(&emitter->plan->fixups, here(emitter));
	emit_local_distance(emitter,
			    address + emitter->bias - emitter->plan->module.start - trailing);
}

/* Copies an instruction from its byte number first onwards. */
static void emit_copy(struct emitter *emitter, const struct instruction *instruction, size_t first)
{
	struct buffer *code = &emitter->plan->code;
	size_t length = instruction->end - instruction->address;
	size_t field = instruction->displacement_offset;

	if (field) {
		buffer_append(code, instruction->bytes + first, field - first);
		first = field + 4;
		emit_distance(emitter, instruction->target, length - first);
	}
	buffer_append(code, instruction->bytes + first, length - first);
}

/* Applies another operation to the operand of an indirect call or jump. */
static void emit_with_operand(struct emitter *emitter, const struct instruction *instruction,
			      uint8_t operation)
{
	const uint8_t *modrm = instruction->bytes + instruction->modrm_offset;

	if (instruction->has_rex)
		EMIT(emitter, modrm[-2]);
	EMIT(emitter, 0xff, (uint8_t)((*modrm & ~MODRM_OPERATION_MASK) | operation));
	emit_copy(emitter, instruction, instruction->modrm_offset + 1U);
}

/* Leaves struct agent_call on the stack, below the red zone, without touching the flags. */
static void emit_firing(struct emitter *emitter, const struct instruction *instruction,
			size_t index)
{
	enum { PUSH_AND_CALL_SIZE = 11 };

	EMIT(emitter, 0x48, 0x8d, 0x64, 0x24, (uint8_t)-AGENT_RED_ZONE); /* lea -N(%rsp),%rsp */
	if (emitter->window->sites[index].kind == SITE_POSSIBLE_EXIT)
		emit_with_operand(emitter, instruction, MODRM_PUSH);
	else
		EMIT(emitter, 0x50); /* push %rax */

	uint64_t resume = here(emitter) + PUSH_AND_CALL_SIZE;
	EMIT(emitter, 0x68); /* push $N */
	emit_u32(emitter, emitter->records + index * sizeof(struct agent_site) - resume);
	EMIT(emitter, 0xff, 0x15); /* call *N(%rip) */
	emit_local_distance(emitter, 0);
	EMIT(emitter, 0x48, 0x8d, 0xa4, 0x24); /* lea N(%rsp),%rsp */
	emit_u32(emitter, AGENT_RED_ZONE + 2 * sizeof(uint64_t));
}

static void emit_firings(struct emitter *emitter, const struct instruction *instruction,
			 enum site_kind kind)
{
	const struct window *window = emitter->window;

	for (size_t i = 0; i < window->site_count; i++)
		if (window->sites[i].address == instruction->address &&
		    window->sites[i].kind == kind)
			emit_firing(emitter, instruction, i);
}

static bool has_site(const struct window *window, uint64_t address, enum site_kind kind)
{
	for (size_t i = 0; i < window->site_count; i++)
		if (window->sites[i].address == address && window->sites[i].kind == kind)
			return true;
	return false;
}

/* A loop goes to the copy of the function's first instruction, past its entry probes. */
static void emit_destination(struct emitter *emitter, const struct instruction *jump)
{
	const struct plan *plan = emitter->plan;
	uint64_t target = jump->target + emitter->bias;
	size_t after = vector_count_up_to(&plan->moved, target);

	if (has_site(emitter->window, jump->address, SITE_LOOP) && after > 0 &&
	    plan->moved.items[after - 1].address == target)
		emit_local_distance(emitter, plan->moved.items[after - 1].repeat);
	else
		emit_distance(emitter, jump->target, 0);
}

/* Makes the distance field that ends at field_end lead here. */
static void land_here(struct emitter *emitter, uint32_t field_end)
{
	uint32_t distance = here(emitter) - field_end;

	if (!emitter->plan->code.failed)
		memcpy(emitter->plan->code.bytes + field_end - 4, &distance, sizeof(distance));
}

static void emit_branch(struct emitter *emitter, const struct instruction *branch)
{
	const uint8_t *opcode = branch->bytes + branch->opcode_offset;
	uint8_t condition = (*opcode == 0x0f ? opcode[1] : *opcode) & 0x0f;

	if (!has_site(emitter->window, branch->address, SITE_EXIT)) {
		EMIT(emitter, 0x0f, 0x80 | condition);
		emit_destination(emitter, branch);
		return;
	}
	/* A conditional tail call: the opposite condition skips the probes and the jump. */
	EMIT(emitter, 0x0f, 0x80 | (condition ^ 1), 0, 0, 0, 0);
	uint32_t skip = here(emitter);
	emit_firings(emitter, branch, SITE_EXIT);
	EMIT(emitter, 0xe9);
	emit_destination(emitter, branch);
	land_here(emitter, skip);
}

/* The callee sees the original return address, so unwinders never meet the trampoline. */
static void emit_call(struct emitter *emitter, const struct instruction *call)
{
	uint64_t return_address = call->end + emitter->bias;

	EMIT(emitter, 0xff, 0x35, 0, 0, 0, 0); /* push N(%rip) */
	uint32_t literal = here(emitter);
	if (call->flow == FLOW_CALL) {
		EMIT(emitter, 0xe9);
		emit_distance(emitter, call->target, 0);
	} else {
		emit_with_operand(emitter, call, MODRM_JUMP);
	}
	land_here(emitter, literal);
	buffer_append(&emitter->plan->code, &return_address, sizeof(return_address));
}

/* False if control does not run on from its copy. */
static bool emit_instruction(struct emitter *emitter, const struct instruction *instruction)
{
	struct moved moved = { .address = instruction->address + emitter->bias,
			       .probes = here(emitter) };

	emit_firings(emitter, instruction, SITE_CALL_RETURN);
	emit_firings(emitter, instruction, SITE_ENTRY);
	moved.repeat = here(emitter);
	emit_firings(emitter, instruction, SITE_OFFSET);
	emit_firings(emitter, instruction, SITE_POSSIBLE_EXIT);
	if (instruction->flow != FLOW_BRANCH)
		emit_firings(emitter, instruction, SITE_EXIT);
	moved.copy = here(emitter);
	emitter->failed |= !vector_push(&emitter->plan->moved, moved);

	switch (instruction->flow) {
	case FLOW_CALL:
	case FLOW_CALL_INDIRECT:
		emit_call(emitter, instruction);
		return false;
	case FLOW_BRANCH:
		emit_branch(emitter, instruction);
		return true;
	case FLOW_JUMP:
		EMIT(emitter, 0xe9);
		emit_destination(emitter, instruction);
		return false;
	default:
		emit_copy(emitter, instruction, 0);
		emit_firings(emitter, instruction, SITE_GUARD);
		emit_firings(emitter, instruction, SITE_CALL);
		return falls_through(instruction);
	}
}

static void align_code(struct emitter *emitter)
{
	buffer_repeat(&emitter->plan->code, (char)0xcc,
		      align_up(here(emitter), TRAMPOLINE_ALIGNMENT) - here(emitter));
}

static void emit_operands(struct emitter *emitter, const struct note *note)
{
	for (size_t i = 0; note && i < note->operands.count; i++) {
		struct note_operand operand = note->operands.items[i];

		operand.displacement += operand.adds_bias ? emitter->bias : 0;
		buffer_append(&emitter->plan->code, &operand, sizeof(operand));
	}
}

static void emit_records(struct emitter *emitter)
{
	uint64_t bias = emitter->bias;

	align_code(emitter);

	size_t operands = here(emitter);
	for (size_t i = 0; i < emitter->window->site_count; i++)
		emit_operands(emitter, emitter->window->sites[i].request->note);
	emitter->records = here(emitter);
	for (size_t i = 0; i < emitter->window->site_count; i++) {
		const struct site *site = &emitter->window->sites[i];
		struct agent_site record = {
			.address = site->address + bias,
			.function = site->function.start + bias,
			.fragment = site->fragment.start + bias,
			.function_size = (uint32_t)(site->function.end - site->function.start),
			.fragment_size = (uint32_t)(site->fragment.end - site->fragment.start),
			.entry = site->request->entry,
			.is_return = site->request->point == POINT_RETURN,
			.checks_destination = site->kind == SITE_POSSIBLE_EXIT,
		};
		if (site->request->note) {
			record.operand_count = (uint16_t)site->request->note->operands.count;
			record.operands = (int32_t)(operands - here(emitter));
			record.is_static = true;
			operands += record.operand_count * sizeof(struct note_operand);
		}
		buffer_append(&emitter->plan->code, &record, sizeof(record));
	}
	align_code(emitter);
	for (size_t i = 0; emitter->plan->image && i < emitter->window->site_count; i++) {
		native_compile(&emitter->plan->code, emitter->plan->image,
			       emitter->records + i * sizeof(struct agent_site));
		align_code(emitter);
	}
}

static void note_original(struct patch *patch, const struct code *code, struct range window)
{
	const struct range *region = code_region_at(code, window.start);
	uint64_t look_back = region ? min_u64(window.start - region->start, PATCH_LOOK_BACK) : 0;
	uint64_t size = look_back + window.end - window.start;
	const uint8_t *bytes = object_bytes(code->object, window.start - look_back, size);

	for (size_t i = 0; i < patch_size(patch); i++)
		patch->original[i] = *object_bytes(code->object, window.start + i, 1);
	if (!bytes || size > UINT16_MAX)
		return;
	patch->look_back = (uint16_t)look_back;
	patch->vicinity_size = (uint16_t)size;
	patch->vicinity_hash = hash_bytes(bytes, size);
}

static bool add_landing(struct plan *plan, const struct code *code, struct patch patch,
			uint64_t landing)
{
	patch.address += (uint64_t)(HOP_SIZE + patch.hop);
	patch.is_landing = true;
	note_original(&patch, code, (struct range){ landing, landing + JUMP_SIZE });
	return vector_push(&plan->patches, patch);
}

bool trampoline_emit(struct plan *plan, const struct code *code, uint64_t bias,
		     const struct window *window)
{
	struct emitter emitter = { .plan = plan, .window = window, .bias = bias };
	struct patch patch = { .address = window->range.start + bias,
			       .is_breakpoint = window->is_breakpoint,
			       .is_guard =
				       window->sites[window->site_count - 1].kind == SITE_GUARD };
	struct instruction at = { .end = window->range.start };
	bool runs_on = true;

	if (window->landing)
		patch.hop = (int8_t)(window->landing - (window->range.start + HOP_SIZE));
	patch.is_hook = window->site_count == 1 && entry_is_hook(window->sites->request->entry);
	note_original(&patch, code, window->range);
	emit_records(&emitter);
	patch.trampoline = here(&emitter);
	while (runs_on && at.end < window->range.end && code_decode(code, at.end, &at))
		runs_on = emit_instruction(&emitter, &at);
	if (runs_on) {
		EMIT(&emitter, 0xe9);
		emit_distance(&emitter, window->range.end, 0);
	}
	if (emitter.failed || !vector_push(&plan->patches, patch))
		return false;
	return !window->landing || add_landing(plan, code, patch, window->landing);
}
