/* Integers and network addresses, to and from text. */
#include "driver/runtime/text.h"

enum { IPV6_GROUPS = 8, IPV6_GROUPS_BEFORE_IPV4 = 6 };

static unsigned int digit_value(char character)
{
	if (character >= '0' && character <= '9')
		return (unsigned int)(character - '0');
	if (character >= 'a' && character <= 'z')
		return (unsigned int)(character - 'a') + 10;
	if (character >= 'A' && character <= 'Z')
		return (unsigned int)(character - 'A') + 10;
	return TEXT_BASE_MAX;
}

static bool skip_one_of(struct text *text, struct text characters)
{
	if (text->length == 0 || !text_has(characters, text->bytes[0]))
		return false;
	*text = text_from(*text, 1);
	return true;
}

/* Too many digits wrap around, as on illumos. */
int64_t text_to_integer(struct text text, unsigned int base)
{
	uint64_t value = 0;

	while (skip_one_of(&text, TEXT_LITERAL(" \t")))
		continue;

	const bool is_negative = skip_one_of(&text, TEXT_LITERAL("-"));

	if (!is_negative)
		skip_one_of(&text, TEXT_LITERAL("+"));
	if (base == 16 && skip_one_of(&text, TEXT_LITERAL("0")))
		skip_one_of(&text, TEXT_LITERAL("xX"));
	for (size_t i = 0; i < text.length && digit_value(text.bytes[i]) < base; i++)
		value = value * base + digit_value(text.bytes[i]);
	return (int64_t)(is_negative ? -value : value);
}

/* These append at to, and return the new end. */
static char *put_digits(char *to, uint64_t value, unsigned int base)
{
	char *end = to + 1;

	for (uint64_t rest = value / base; rest; rest /= base)
		end++;
	for (char *digit = end; digit > to; value /= base)
		*--digit = "0123456789abcdefghijklmnopqrstuvwxyz"[value % base];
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

/* Only decimal has a sign. Octal and hexadecimal have their prefixes. */
struct text text_from_integer(char *to, int64_t value, unsigned int base)
{
	uint64_t digits = (uint64_t)value;
	char *end = to;

	if (base == 10 && value < 0) {
		*end++ = '-';
		digits = -digits;
	}
	if (base == 16 || (base == 8 && value != 0))
		*end++ = '0';
	if (base == 16)
		*end++ = 'x';
	return text_between(to, put_digits(end, digits, base));
}

struct text text_from_ipv4(char *to, const uint8_t *address)
{
	return text_between(to, put_ipv4(to, address));
}

struct zero_run {
	int start;
	int length;
};

/* The first of the longest runs, if any is worth shortening. */
static struct zero_run longest_zero_run(const uint16_t *groups)
{
	struct zero_run best = { IPV6_GROUPS, 0 };

	for (int i = 0, length = 0; i < IPV6_GROUPS; i++) {
		length = groups[i] ? 0 : length + 1;
		if (length > 1 && length > best.length)
			best = (struct zero_run){ i + 1 - length, length };
	}
	return best;
}

struct text text_from_ipv6(char *to, const uint8_t *address, bool bare_ipv4)
{
	const uint8_t *ipv4 = address + IPV6_SIZE - IPV4_SIZE;
	uint16_t groups[IPV6_GROUPS];
	char *end = to;

	for (size_t i = 0; i < IPV6_GROUPS; i++)
		groups[i] = (uint16_t)(address[2 * i] << 8 | address[2 * i + 1]);

	const struct zero_run zeros = longest_zero_run(groups);
	const bool is_mapped = zeros.length == IPV6_GROUPS_BEFORE_IPV4 - 1 &&
			       groups[IPV6_GROUPS_BEFORE_IPV4 - 1] == UINT16_MAX;
	const bool embeds_ipv4 =
		zeros.start == 0 && (is_mapped || zeros.length == IPV6_GROUPS_BEFORE_IPV4);

	if (embeds_ipv4 && bare_ipv4)
		return text_from_ipv4(to, ipv4);
	for (int i = 0; i < IPV6_GROUPS; i++) {
		if (i == zeros.start) {
			*end++ = ':';
			*end++ = ':';
			i += zeros.length - 1;
			continue;
		}
		if (i > 0 && i != zeros.start + zeros.length)
			*end++ = ':';
		if (embeds_ipv4 && i == IPV6_GROUPS_BEFORE_IPV4)
			return text_between(to, put_ipv4(end, ipv4));
		end = put_digits(end, groups[i], 16);
	}
	return text_between(to, end);
}
