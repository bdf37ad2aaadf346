/* Encodes BPF instructions. */
#include "driver/bpf/assembler.h"

static uint32_t here(const struct writer *writer)
{
	return (uint32_t)writer->routine->code.count;
}

static bool is_writing(const struct writer *writer)
{
	return !writer->is_unreachable && !writer->lacks_memory;
}

void begin_routine(struct writer *writer, const char *name, bool is_global)
{
	struct routine *routine = ARENA_NEW(writer->arena, struct routine);

	writer->is_unreachable = false;
	writer->lacks_memory |= !routine;
	if (!routine)
		return;
	*routine = (struct routine){ .name = name,
				     .is_global = is_global,
				     .takes_workspace = is_global,
				     .parameter_count = is_global };
	writer->routine = routine;
}

void put(struct writer *writer, uint8_t code, uint8_t to, uint8_t from, int16_t offset,
	 int32_t immediate)
{
	if (is_writing(writer))
		writer->lacks_memory = !arena_push(
			writer->arena, &writer->routine->code,
			(struct bpf_insn){ code, to & 0xf, from & 0xf, offset, immediate });
}

static void refer(struct writer *writer, const char *name, const struct routine *routine)
{
	if (is_writing(writer))
		writer->lacks_memory = !arena_push(
			writer->arena, &writer->routine->references,
			(struct reference){ .at = here(writer), .name = name, .routine = routine });
}

void put_operation(struct writer *writer, uint8_t operation, uint8_t to, uint8_t from)
{
	put(writer, BPF_ALU64 | operation | BPF_X, to, from, 0, 0);
}

void put_with_number(struct writer *writer, uint8_t operation, uint8_t to, int32_t number)
{
	put(writer, BPF_ALU64 | operation | BPF_K, to, 0, 0, number);
}

static void put_wide(struct writer *writer, uint8_t to, uint64_t value)
{
	put(writer, BPF_LD | BPF_IMM | BPF_DW, to, 0, 0, (int32_t)value);
	put(writer, 0, 0, 0, 0, (int32_t)(value >> 32));
}

void put_constant(struct writer *writer, uint8_t to, uint64_t value)
{
	if ((int64_t)value == (int32_t)value)
		put_with_number(writer, BPF_MOV, to, (int32_t)value);
	else
		put_wide(writer, to, value);
}

void put_address(struct writer *writer, uint8_t to, const char *map, uint32_t offset)
{
	refer(writer, map, NULL);
	put_wide(writer, to, offset);
}

static int16_t reach(struct writer *writer, uint8_t *base, int64_t offset)
{
	if (offset == (int16_t)offset)
		return (int16_t)offset;
	put_operation(writer, BPF_MOV, BPF_REG_5, *base);
	put_with_number(writer, BPF_ADD, BPF_REG_5, (int32_t)offset);
	*base = BPF_REG_5;
	return 0;
}

void put_load(struct writer *writer, uint8_t to, uint8_t base, int64_t offset)
{
	const int16_t near = reach(writer, &base, offset);

	put(writer, BPF_LDX | BPF_MEM | BPF_DW, to, base, near, 0);
}

void put_store(struct writer *writer, uint8_t base, int64_t offset, uint8_t from, uint32_t size)
{
	const uint8_t width = size == 1 ? BPF_B : size == 2 ? BPF_H : size == 4 ? BPF_W : BPF_DW;
	const int16_t near = reach(writer, &base, offset);

	put(writer, BPF_STX | BPF_MEM | width, base, from, near, 0);
}

void put_store_number(struct writer *writer, uint8_t base, int16_t offset, int32_t number)
{
	put(writer, BPF_ST | BPF_MEM | BPF_DW, base, 0, offset, number);
}

void put_call(struct writer *writer, const char *name, const struct routine *routine)
{
	refer(writer, name, routine);
	put(writer, BPF_JMP | BPF_CALL, 0, BPF_PSEUDO_CALL, 0, -1);
}

void put_exit(struct writer *writer)
{
	put(writer, BPF_JMP | BPF_EXIT, 0, 0, 0, 0);
	writer->is_unreachable = true;
}

static void note_jump(struct writer *writer, struct label *label)
{
	if (is_writing(writer))
		writer->lacks_memory = !arena_push(writer->arena, &label->jumps, here(writer));
}

void put_jump(struct writer *writer, uint8_t condition, uint8_t left, uint8_t right,
	      struct label *label)
{
	note_jump(writer, label);
	put(writer, BPF_JMP | condition | BPF_X, left, right, 0, 0);
}

void put_jump_on_number(struct writer *writer, uint8_t condition, uint8_t left, int32_t number,
			struct label *label)
{
	note_jump(writer, label);
	put(writer, BPF_JMP | condition | BPF_K, left, 0, 0, number);
}

void put_goto(struct writer *writer, struct label *label)
{
	put_jump_on_number(writer, BPF_JA, 0, 0, label);
	writer->is_unreachable = true;
}

void put_label(struct writer *writer, const struct label *label)
{
	if (writer->lacks_memory)
		return;
	VECTOR_EACH (jump, &label->jumps) {
		const uint32_t distance = here(writer) - *jump - 1;

		writer->routine->code.items[*jump].off = (int16_t)distance;
		writer->is_too_long |= distance > INT16_MAX;
		writer->is_unreachable = false;
	}
}
