/* Integers and network addresses, to and from text. */
#include "driver/runtime/numbers.h"

int64_t text_to_integer(struct text text, unsigned int base)
{
	struct integer_reader reader = { .base = base };

	for (size_t i = 0; i < text.length && integer_step(&reader, text.bytes[i]); i++)
		continue;
	return (int64_t)integer_read(&reader);
}

/* These append at to, and return the new end. */
static char *put_digits(char *to, uint64_t value, unsigned int base)
{
	char *end = to + 1;

	for (uint64_t rest = value / base; rest; rest /= base)
		end++;
	for (char *digit = end; digit > to; value /= base)
		*--digit = digit_character(value % base);
	return end;
}

static char *put_ipv4(char *to, const uint8_t *address)
{
	for (int i = 0; i < IPV4_SIZE; i++) {
		if (i > 0)
			*to++ = '.';
		to = put_digits(to, address[i], 10);
	}
	return to;
}

static struct text text_between(const char *start, const char *end)
{
	return (struct text){ start, (size_t)(end - start) };
}

struct text text_from_integer(char *to, int64_t value, unsigned int base)
{
	uint64_t digits = (uint64_t)value;
	char *end = to + integer_prefix(to, &digits, base);

	return text_between(to, put_digits(end, digits, base));
}

struct text text_from_ipv4(char *to, const uint8_t *address)
{
	return text_between(to, put_ipv4(to, address));
}

struct text text_from_ipv6(char *to, const uint8_t *address, bool bare_ipv4)
{
	const uint8_t *ipv4 = address + IPV6_SIZE - IPV4_SIZE;
	struct ipv6_gap gap = { 0 };
	char *end = to;

	for (uint64_t i = 0; i < IPV6_GROUPS; i++)
		ipv6_gap_step(&gap, i, ipv6_group(address, i));

	const bool embeds_ipv4 = ipv6_embeds_ipv4(&gap, address);

	if (embeds_ipv4 && bare_ipv4)
		return text_from_ipv4(to, ipv4);
	for (uint64_t i = 0; i < IPV6_GROUPS; i++) {
		for (uint64_t colons = ipv6_colons(&gap, i); colons > 0; colons--)
			*end++ = ':';
		if (embeds_ipv4 && i == IPV6_GROUPS_BEFORE_IPV4)
			return text_between(to, put_ipv4(end, ipv4));
		if (!ipv6_gap_holds(&gap, i))
			end = put_digits(end, ipv6_group(address, i), 16);
	}
	return text_between(to, end);
}
