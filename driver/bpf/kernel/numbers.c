/* Integers and network addresses, to and from text. */
#include "driver/runtime/numbers.h"

#include "driver/bpf/kernel/text.h"

SWEEPER(integer_character, outer_sweep)
{
	return integer_step(LOOP_STATE(work, outer_loop, struct integer_reader),
			    *character_at(work, SUBJECT + index))
		       ? LOOP_ON
		       : LOOP_END;
}

ROUTINE uint64_t subroutine_strtoll(struct workspace *work)
{
	struct integer_reader *reader = LOOP_STATE(work, outer_loop, struct integer_reader);

	*reader = (struct integer_reader){ .base = argument_or(work, 1, 10) };
	if (!is_base(reader->base))
		return fault(work, DTRACEFLT_ILLOP, 0);

	const uint64_t length = subject_load(work);

	SWEEP(work, outer_sweep, length, integer_character);
	return integer_read(reader);
}

/* The text is built here, because strsize may be too small for it. */
struct draft {
	char text[TEXT_NUMBER_SIZE];
	uint8_t address[IPV6_SIZE];
	uint64_t length;
	struct ipv6_gap gap;
};

#define IN_DRAFT(member) (offsetof(struct workspace, outer_loop) + offsetof(struct draft, member))

static struct draft *draft_of(struct workspace *work)
{
	return LOOP_STATE(work, outer_loop, struct draft);
}

static void put_character(struct workspace *work, char character)
{
	*character_at(work, IN_DRAFT(text) + draft_of(work)->length++) = character;
}

static uint64_t finish_draft(struct workspace *work)
{
	return scratch_characters(work, IN_DRAFT(text), draft_of(work)->length);
}

struct digits {
	uint64_t value;
	uint64_t base;
	uint64_t weight; /* of the next digit */
};

static long weigh_turn(uint32_t turn, struct workspace **frame)
{
	struct digits *digits = LOOP_STATE(*frame, inner_loop, struct digits);

	(void)turn;
	if (digits->value / digits->weight < digits->base)
		return LOOP_END;
	digits->weight *= digits->base;
	return LOOP_ON;
}

static long digit_turn(uint32_t turn, struct workspace **frame)
{
	struct workspace *work = *frame;
	struct digits *digits = LOOP_STATE(work, inner_loop, struct digits);

	(void)turn;
	put_character(work, digit_character(digits->value / digits->weight % digits->base));
	digits->weight /= digits->base;
	return digits->weight ? LOOP_ON : LOOP_END;
}

ROUTINE uint64_t draft_digits(struct workspace *work, uint64_t value, uint64_t base)
{
	*LOOP_STATE(work, inner_loop, struct digits) = (struct digits){ value, base, 1 };
	REPEAT(work, TEXT_NUMBER_SIZE, weigh_turn);
	return (uint64_t)REPEAT(work, TEXT_NUMBER_SIZE, digit_turn);
}

ROUTINE uint64_t subroutine_lltostr(struct workspace *work)
{
	const uint64_t base = argument_or(work, 1, 10);
	uint64_t value = argument(work, 0);

	if (!is_base(base))
		return fault(work, DTRACEFLT_ILLOP, 0);
	draft_of(work)->length = integer_prefix(draft_of(work)->text, &value, base);
	draft_digits(work, value, base);
	return finish_draft(work);
}

static void put_ipv4(struct workspace *work, const uint8_t *address)
{
	for (int i = 0; i < IPV4_SIZE; i++) {
		if (i > 0)
			put_character(work, '.');
		draft_digits(work, address[i], 10);
	}
}

static uint64_t group_at(struct workspace *work, uint64_t index)
{
	return ipv6_group(draft_of(work)->address, masked(index, IPV6_GROUPS - 1));
}

static long gap_turn(uint32_t turn, struct workspace **frame)
{
	ipv6_gap_step(&draft_of(*frame)->gap, turn, group_at(*frame, turn));
	return LOOP_ON;
}

static long group_turn(uint32_t turn, struct workspace **frame)
{
	struct workspace *work = *frame;
	const struct ipv6_gap *gap = &draft_of(work)->gap;
	const uint64_t colons = ipv6_colons(gap, turn);

	if (colons > 0)
		put_character(work, ':');
	if (colons > 1)
		put_character(work, ':');
	if (turn == IPV6_GROUPS_BEFORE_IPV4 && ipv6_embeds_ipv4(gap, draft_of(work)->address))
		return LOOP_END;
	if (!ipv6_gap_holds(gap, turn))
		draft_digits(work, group_at(work, turn), 16);
	return LOOP_ON;
}

/* With bare_ipv4, an address that embeds an IPv4 one is shown as just that. */
ROUTINE uint64_t draft_ipv6(struct workspace *work, uint64_t bare_ipv4)
{
	struct draft *draft = draft_of(work);

	draft->gap = (struct ipv6_gap){ 0 };
	REPEAT(work, IPV6_GROUPS, gap_turn);
	if (!bare_ipv4 || !ipv6_embeds_ipv4(&draft->gap, draft->address))
		REPEAT(work, IPV6_GROUPS, group_turn);
	if (ipv6_embeds_ipv4(&draft->gap, draft->address))
		put_ipv4(work, draft->address + IPV6_SIZE - IPV4_SIZE);
	return 0;
}

static uint64_t show_address(struct workspace *work, uint64_t size, uint64_t address,
			     bool bare_ipv4)
{
	const uint64_t from = readable(work, address, size);

	if (!from || move(work, IN_DRAFT(address), from, size, MOVE_BYTES) == MOVE_FAILED)
		return fault(work, DTRACEFLT_BADADDR, address);
	draft_of(work)->length = 0;
	if (size == IPV4_SIZE)
		put_ipv4(work, draft_of(work)->address);
	else
		draft_ipv6(work, bare_ipv4);
	return finish_draft(work);
}

ROUTINE uint64_t subroutine_inet_ntoa(struct workspace *work)
{
	return show_address(work, IPV4_SIZE, argument(work, 0), true);
}

ROUTINE uint64_t subroutine_inet_ntoa6(struct workspace *work)
{
	return show_address(work, IPV6_SIZE, argument(work, 0), true);
}

ROUTINE uint64_t subroutine_inet_ntop(struct workspace *work)
{
	const uint64_t size = network_address_size(argument(work, 0));

	return size ? show_address(work, size, argument(work, 1), false)
		    : fault(work, DTRACEFLT_ILLOP, 0);
}
