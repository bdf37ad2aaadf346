/*
 * The json() subroutine. It reads only as far as the selected value, so a document that strsize
 * has cut short still gives the values before the cut. It does not recurse.
 */
#include "driver/runtime/text.h"

#define SPACES TEXT_LITERAL(" \t\r\n")
#define DIGITS TEXT_LITERAL("0123456789")

enum { UNICODE_ESCAPE_DIGITS = 4, INDEX_DIGITS_MAX = 18 };

/* Each take function moves rest past what it accepts. */
static bool take_one_of(struct text *rest, struct text characters)
{
	if (rest->length == 0 || !text_has(characters, rest->bytes[0]))
		return false;
	*rest = text_from(*rest, 1);
	return true;
}

static bool take_run_of(struct text *rest, struct text characters)
{
	const size_t length = rest->length;

	while (take_one_of(rest, characters))
		continue;
	return rest->length < length;
}

static bool take_word(struct text *rest, struct text word)
{
	if (!text_starts_with(*rest, word))
		return false;
	*rest = text_from(*rest, word.length);
	return true;
}

static bool take_punctuation(struct text *rest, struct text characters)
{
	take_run_of(rest, SPACES);
	return take_one_of(rest, characters);
}

static bool take_escape(struct text *rest)
{
	if (!take_one_of(rest, TEXT_LITERAL("u")))
		return take_one_of(rest, TEXT_LITERAL("\"\\/bfnrt"));
	for (int i = 0; i < UNICODE_ESCAPE_DIGITS; i++)
		if (!take_one_of(rest, TEXT_LITERAL("0123456789abcdefABCDEF")))
			return false;
	return true;
}

/* What follows an opening quote. */
static bool take_string(struct text *rest, struct text *contents)
{
	*contents = *rest;
	while (rest->length > 0) {
		const char character = rest->bytes[0];

		*rest = text_from(*rest, 1);
		if (character == '"') {
			contents->length -= rest->length + 1;
			return true;
		}
		if (character == '\\' && !take_escape(rest))
			return false;
	}
	return false;
}

static bool take_number(struct text *rest)
{
	take_one_of(rest, TEXT_LITERAL("-"));
	if (!take_run_of(rest, DIGITS))
		return false;
	if (take_one_of(rest, TEXT_LITERAL(".")) && !take_run_of(rest, DIGITS))
		return false;
	if (!take_one_of(rest, TEXT_LITERAL("eE")))
		return true;
	take_one_of(rest, TEXT_LITERAL("+-"));
	return take_run_of(rest, DIGITS);
}

/* Something must follow it, or it may have been cut. */
static bool take_scalar(struct text *rest)
{
	if (!take_word(rest, TEXT_LITERAL("true")) && !take_word(rest, TEXT_LITERAL("false")) &&
	    !take_word(rest, TEXT_LITERAL("null")) && !take_number(rest))
		return false;
	return rest->length > 0 && text_has(TEXT_LITERAL(",]} \t\r\n"), rest->bytes[0]);
}

/* What follows an opening bracket or brace. */
static bool take_container(struct text *rest)
{
	struct text ignored;

	for (size_t depth = 1; depth > 0;) {
		if (rest->length == 0)
			return false;
		if (take_one_of(rest, TEXT_LITERAL("[{")))
			depth++;
		else if (take_one_of(rest, TEXT_LITERAL("]}")))
			depth--;
		else if (!take_one_of(rest, TEXT_LITERAL("\"")))
			*rest = text_from(*rest, 1);
		else if (!take_string(rest, &ignored))
			return false;
	}
	return true;
}

static bool take_value(struct text *rest, struct text *value)
{
	if (take_punctuation(rest, TEXT_LITERAL("\"")))
		return take_string(rest, value);
	*value = *rest;

	const bool is_whole =
		take_one_of(rest, TEXT_LITERAL("[{")) ? take_container(rest) : take_scalar(rest);

	value->length -= rest->length;
	return is_whole;
}

static bool skip_element(struct text *rest)
{
	struct text ignored;

	return take_value(rest, &ignored) && take_punctuation(rest, TEXT_LITERAL(","));
}

static bool seek_member(struct text *rest, struct text name)
{
	struct text key;

	do {
		if (!take_punctuation(rest, TEXT_LITERAL("\"")) || !take_string(rest, &key) ||
		    !take_punctuation(rest, TEXT_LITERAL(":")))
			return false;
		if (text_compare(key, name) == 0)
			return true;
	} while (skip_element(rest));
	return false;
}

static bool seek_element(struct text *rest, struct text index)
{
	struct text after_digits = index;

	take_run_of(&after_digits, DIGITS);
	if (after_digits.length > 0 || index.length > INDEX_DIGITS_MAX)
		return false;
	for (int64_t left = text_to_integer(index, 10); left > 0; left--)
		if (!skip_element(rest))
			return false;
	return true;
}

static bool seek(struct text *rest, struct text step)
{
	if (take_punctuation(rest, TEXT_LITERAL("{")))
		return seek_member(rest, step);
	return take_punctuation(rest, TEXT_LITERAL("[")) && seek_element(rest, step);
}

bool text_json(struct text json, struct text selector, struct text *value)
{
	const struct text separators = TEXT_LITERAL(".[]");
	struct text step = text_token(selector, separators);

	do {
		if (!seek(&json, step))
			return false;
		selector = text_from(selector, (size_t)(step.bytes - selector.bytes) + step.length);
		step = text_token(selector, separators);
	} while (step.length > 0);
	return take_value(&json, value);
}
