/* Reading constants. */
#include "parser/literals.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "parser/context.h"
#include "parser/declare.h"

/* C's rule: the first of these that the suffix allows and that holds the value. */
static const struct type *integer_type(struct parser *parser, struct position position,
				       uint64_t value, const char *suffix, bool is_decimal)
{
	static const struct {
		const char *name;
		uint64_t limit;
		bool is_unsigned;
		size_t longs;
	} types[] = {
		{ "int", INT32_MAX, false, 0 },	      { "unsigned int", UINT32_MAX, true, 0 },
		{ "long", INT64_MAX, false, 1 },      { "unsigned long", UINT64_MAX, true, 1 },
		{ "long long", INT64_MAX, false, 2 }, { "unsigned long long", UINT64_MAX, true, 2 },
	};
	const bool is_unsigned = strpbrk(suffix, "uU") != NULL;
	const size_t longs = strlen(suffix) - is_unsigned;

	for (size_t i = 0; i < COUNT_OF(types); i++) {
		const bool sign_fits =
			types[i].is_unsigned ? is_unsigned || !is_decimal : !is_unsigned;

		if (sign_fits && types[i].longs >= longs && value <= types[i].limit)
			return find_type_name(parser, types[i].name);
	}
	fail_advising(parser, position, D_INT_OFLOW, "the suffix U makes it unsigned",
		      "integer constant 0x%llx cannot be represented in any built-in integral type",
		      (unsigned long long)value);
}

static struct node *integer_node(struct parser *parser, struct position position, uint64_t value,
				 const char *suffix, bool is_decimal)
{
	return node_integer(parser, position,
			    integer_type(parser, position, value, suffix, is_decimal), value);
}

struct node *integer_literal(struct parser *parser, struct position position, const char *text)
{
	const bool is_binary = text[0] == '0' && tolower((unsigned char)text[1]) == 'b';
	char *digits = arena_strdup(&parser->scratch, text), *suffix;

	/* C23 lets quotes separate digits. */
	for (char *quote; (quote = strrchr(digits, '\''));)
		memmove(quote, quote + 1, strlen(quote));
	errno = 0;

	const uint64_t value =
		is_binary ? strtoull(digits + 2, &suffix, 2) : strtoull(digits, &suffix, 0);

	if (errno == ERANGE)
		fail(parser, position, D_INT_OFLOW, "constant %s results in integer overflow",
		     text);
	if (isdigit((unsigned char)*suffix))
		fail(parser, position, D_INT_DIGIT, "constant %s contains invalid digit %c", text,
		     *suffix);
	return integer_node(parser, position, value, suffix, text[0] != '0');
}

struct node *macro_integer(struct parser *parser, struct position position, const char *macro,
			   const char *text)
{
	const char *digits = text + (text[0] == '-' || text[0] == '+');
	char *suffix;

	errno = 0;

	const uint64_t value = strtoull(digits, &suffix, 0);

	if (!isdigit((unsigned char)digits[0]) || suffix[strspn(suffix, "uUlL")] != '\0')
		return NULL;
	if (errno == ERANGE)
		fail(parser, position, D_MACRO_OFLOW,
		     "macro argument %s constant %s results in integer overflow", macro, text);

	struct node *node = integer_node(parser, position, value, suffix, digits[0] != '0');

	return text[0] == '-' ? node_operator(parser, NODE_UNARY, position, OP_NEGATE, node, NULL)
			      : node;
}

static const char *read_digits(const char *text, const char *end, unsigned base, char *byte)
{
	static const char digits[] = "0123456789abcdef";
	unsigned value = 0;

	for (; text < end; text++) {
		const char *digit = memchr(digits, tolower((unsigned char)*text), base);

		if (!digit)
			break;
		value = value * base + (unsigned)(digit - digits);
	}
	*byte = (char)value;
	return text;
}

/* Reads what follows a backslash, and returns the end of it. An unknown escape stays as it is. */
static const char *read_escape(const char *text, const char *end, char **out)
{
	static const char letters[] = "abfnrtv\\\"'?";
	static const char meanings[] = "\a\b\f\n\r\t\v\\\"'?";
	const char *letter = strchr(letters, *text);

	if (*text >= '0' && *text <= '7')
		return read_digits(text, text + min_u64((size_t)(end - text), 3), 8, (*out)++);
	if (*text == 'x')
		return read_digits(text + 1, end, 16, (*out)++);
	if (*text == '\n' || (*text == '\r' && text + 1 < end && text[1] == '\n'))
		return text + 1 + (*text == '\r');
	*(*out)++ = letter ? meanings[letter - letters] : '\\';
	return text + (letter != NULL);
}

static char *unescape(struct parser *parser, const char *text, size_t length, size_t *size)
{
	char *bytes = arena_alloc(parser->unit.nodes, length + 1);
	const char *end = text + length;
	char *out = bytes;

	while (text < end) {
		if (*text == '\\' && text + 1 < end)
			text = read_escape(text + 1, end, &out);
		else
			*out++ = *text++;
	}
	*size = (size_t)(out - bytes);
	return bytes;
}

const char *string_literal(struct parser *parser, const char *text)
{
	size_t size;

	return unescape(parser, text + 1, strlen(text) - 2, &size);
}

const char *joined_strings(struct parser *parser, struct position position, const char *first,
			   const char *second)
{
	/* Each join copies all that came before it. */
	enum { JOINED_MAX = 1 << 14 };

	if (strlen(first) > JOINED_MAX)
		fail(parser, position, D_SYNTAX, "adjacent strings exceed the limit of %d bytes",
		     JOINED_MAX);
	return arena_printf(parser->unit.nodes, "%s%s", first, second);
}

const char *macro_string(struct parser *parser, const char *text)
{
	const size_t length = strlen(text);
	size_t size;

	if (length >= 2 && text[0] == '"' && text[length - 1] == '"')
		return string_literal(parser, text);
	return unescape(parser, text, length, &size);
}

struct node *character_literal(struct parser *parser, struct position position, const char *text)
{
	uint64_t value = 0;
	size_t size;
	const char *bytes = unescape(parser, text + 1, strlen(text) - 2, &size);

	if (size == 0)
		fail(parser, position, D_CHR_NULL, "empty character constant");
	if (size > sizeof(value))
		fail(parser, position, D_CHR_OFLOW, "character constant is too long");
	for (size_t i = 0; i < size; i++)
		value = value << 8 | (unsigned char)bytes[i];

	struct node *node = integer_node(parser, position, value, "", false);

	if (size == 1 && current_origin(parser) == ORIGIN_HEADER)
		node->value = extend_bits(value, CHAR_BIT, true);
	return node;
}

const char *aggregation_name(struct parser *parser, const char *name)
{
	return name[0] == '\0' ? "_" : intern(parser, name, strlen(name));
}
