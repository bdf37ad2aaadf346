/* The DIF instructions that take more than a few of BPF's. */
#include "driver/bpf/kernel/text.h"

static uint64_t magnitude(uint64_t value)
{
	return (int64_t)value < 0 ? -value : value;
}

/* BPF divides only without sign. */
ROUTINE uint64_t divide(struct workspace *work, uint64_t a, uint64_t b, uint64_t opcode)
{
	const bool is_signed = opcode == DIF_OP_SDIV || opcode == DIF_OP_SREM;

	if (b == 0 || (is_signed && (int64_t)a == INT64_MIN && (int64_t)b == -1))
		return fault(work, DTRACEFLT_DIVZERO, 0);
	if (!is_signed)
		return opcode == DIF_OP_UDIV ? a / b : a % b;

	const bool is_quotient = opcode == DIF_OP_SDIV;
	const uint64_t result =
		is_quotient ? magnitude(a) / magnitude(b) : magnitude(a) % magnitude(b);

	return (int64_t)(is_quotient ? a ^ b : a) < 0 ? -result : result;
}

/* Without its sign. */
ROUTINE uint64_t load(struct workspace *work, uint64_t address, uint64_t size, uint64_t passing)
{
	if (passing == PASS_BYTES && !SETTING(trail)) {
		const void *from = (const void *)readable(work, address, size);
		uint64_t value = 0;

		return bpf_probe_read_kernel(&value, (uint32_t)at_most(size, WORD), from) == 0
			       ? value
			       : fault(work, DTRACEFLT_BADADDR, address);
	}
	work->inner_loop[0] = 0;
	fetch(work, offsetof(struct workspace, inner_loop), address, size, passing);
	return work->inner_loop[0];
}

ROUTINE uint64_t store(struct workspace *work, uint64_t address, uint64_t value, uint64_t size)
{
	const uint64_t place = writable(work, address, size);

	work->inner_loop[0] = value;
	return place && move(work, place, address_of(work, work->inner_loop), size, MOVE_BYTES);
}

ROUTINE uint64_t allocate(struct workspace *work, uint64_t size)
{
	return scratch_address(scratch_take_zeros(work, size));
}

ROUTINE uint64_t copy_bytes(struct workspace *work, uint64_t to, uint64_t from, uint64_t size)
{
	const uint64_t place = writable(work, to, size);

	return place && fetch(work, place, from, size, PASS_BYTES);
}

ROUTINE uint64_t push(struct workspace *work, uint64_t value, uint64_t size, uint64_t passing)
{
	if (passing == PASS_STRING && (size == 0 || size > SETTING(string_size)))
		size = SETTING(string_size);
	else if (size == 0)
		passing = PASS_VALUE;
	if (work->tuple_count >= DIF_DTR_NREGS)
		return fault(work, DTRACEFLT_TUPOFLOW, 0);
	work->tuple[masked(work->tuple_count++, DIF_DTR_NREGS - 1)] =
		(struct tuple_item){ value, size, passing };
	return 0;
}

ROUTINE uint64_t pop(struct workspace *work)
{
	return work->tuple_count -= work->tuple_count > 0;
}

static uint64_t *static_word(struct workspace *work, uint64_t address)
{
	const uint64_t offset = (uint32_t)address;

	return address >> REGION_SHIFT == REGION_TAG + REGION_LOCALS
		       ? workspace_at(work, SETTING(locals) + offset)
		       : variable_word(SETTING(globals) + offset);
}

/* These two are for a global or this-> variable that is passed by reference. */
ROUTINE uint64_t static_load(struct workspace *work, uint64_t address)
{
	return READ(*static_word(work, address)) == static_word_for_null(REGION_GLOBALS)
		       ? 0
		       : address + WORD;
}

ROUTINE uint64_t static_store(struct workspace *work, uint64_t address, uint64_t value,
			      uint64_t size, uint64_t passing)
{
	const uint64_t null = static_word_for_null(REGION_GLOBALS);

	if (value == 0 || fetch(work, writable(work, address + WORD, size), value, size, passing))
		WRITE(*static_word(work, address), value == 0 ? null : !null);
	return 0;
}

/* Each string is followed by zeros up to a whole word, so the first words that differ decide. */
static long compare_turn(uint32_t turn, struct workspace **frame)
{
	struct workspace *work = *frame;
	const uint64_t offset = (uint64_t)turn * WORD;
	const uint64_t left = *(uint64_t *)workspace_at(work, SUBJECT + offset);
	const uint64_t right = *(uint64_t *)workspace_at(work, PATTERN + offset);

	if (left == right)
		return LOOP_ON;
	work->inner_loop[0] = __builtin_bswap64(left) < __builtin_bswap64(right) ? 0 : 2;
	return LOOP_END;
}

/* A null string compares as an empty one. */
static uint64_t load_padded(struct workspace *work, uint64_t place, uint64_t address)
{
	*(uint64_t *)workspace_at(work, place) = 0;
	return address ? string_load(work, place, address) : 0;
}

/* 0, 1 or 2, for less, equal and greater. */
ROUTINE uint64_t compare_strings(struct workspace *work, uint64_t a, uint64_t b)
{
	const uint64_t left = load_padded(work, SUBJECT, a);
	const uint64_t right = load_padded(work, PATTERN, b);

	work->inner_loop[0] = 1;
	REPEAT(work, min_u64(left, right) / WORD + 1, compare_turn);
	return work->inner_loop[0];
}

ROUTINE uint64_t put_word(struct workspace *work, uint64_t place, uint64_t value)
{
	return *(uint64_t *)workspace_at(work, place) = value;
}

/* traced_size is what tracemem()'s third argument allows. */
ROUTINE uint64_t put_memory(struct workspace *work, uint64_t place, uint64_t address, uint64_t room,
			    uint64_t passing)
{
	const uint64_t size = work->traced_size ? min_u64(work->traced_size, room) : room;

	move(work, place + size, 0, room - size, MOVE_ZEROS);
	return fetch(work, place, address, size, passing);
}
