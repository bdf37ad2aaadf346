/*
 * The json() subroutine, a character at a time, as a loop in the kernel has to run it. It reads
 * only as far as the selected value, so a document that strsize has cut short still gives the
 * values before the cut.
 */
#ifndef DRIVER_RUNTIME_JSON_H
#define DRIVER_RUNTIME_JSON_H

#include "driver/runtime/numbers.h"

enum {
	JSON_STEPS_PER_CHARACTER = 4,
	JSON_ESCAPE_DIGITS = 4,
	JSON_INDEX_DIGITS_MAX = 18,
};

enum json_state {
	/* In the selector */
	JSON_BEFORE_NAME,
	JSON_IN_NAME,
	/* Where spaces may come */
	JSON_BEFORE_CONTAINER,
	JSON_BEFORE_KEY,
	JSON_BEFORE_COLON,
	JSON_BEFORE_COMMA,
	JSON_BEFORE_VALUE,
	/* Within a value */
	JSON_IN_CONTAINER,
	JSON_IN_STRING,
	JSON_IN_ESCAPE,
	JSON_IN_CODE_POINT,
	JSON_IN_WORD,
	JSON_BEFORE_EXPONENT,
	JSON_BEFORE_DIGITS,
	JSON_IN_DIGITS,
	/* Final */
	JSON_FOUND,
	JSON_ABSENT,
};

enum json_digits { JSON_WHOLE_PART, JSON_FRACTION, JSON_EXPONENT };

/* It starts as zeros. */
struct json_walk {
	uint64_t state;
	uint64_t at;
	uint64_t selector_at;
	uint64_t name_start; /* the part of the selector that is being sought */
	uint64_t name_end;
	uint64_t index; /* the elements still to pass */
	uint64_t value_start;
	uint64_t value_end;
	uint64_t depth;
	uint64_t pending; /* a word's letters, an escape's count of digits, or enum json_digits */
	bool has_descended;
	bool name_has_letters;
	bool is_in_object;
	bool is_in_key;
	bool key_differs;
	bool is_selected;
};

static inline bool json_is_space(char c)
{
	return c == ' ' || c == '\t' || c == '\r' || c == '\n';
}

static inline enum json_state json_take_if(struct json_walk *walk, bool is_right,
					   enum json_state next)
{
	walk->at++;
	return is_right ? next : JSON_ABSENT;
}

static inline enum json_state json_take(struct json_walk *walk, enum json_state next)
{
	return json_take_if(walk, true, next);
}

static inline enum json_state json_read_name(struct json_walk *walk, char c)
{
	const bool is_separator = c == '.' || c == '[' || c == ']';

	if (walk->state == JSON_BEFORE_NAME) {
		walk->selector_at += is_separator;
		walk->name_start = walk->selector_at;
		walk->index = 0;
		walk->name_has_letters = false;
		return is_separator ? JSON_BEFORE_NAME : JSON_IN_NAME;
	}
	if (c && !is_separator) {
		walk->selector_at++;
		walk->name_has_letters |= digit_value(c) >= 10;
		walk->index = walk->index * 10 + digit_value(c);
		return JSON_IN_NAME;
	}
	walk->name_end = walk->selector_at;
	walk->is_selected = walk->has_descended && walk->name_end == walk->name_start;
	walk->has_descended = true;
	return walk->is_selected ? JSON_BEFORE_VALUE : JSON_BEFORE_CONTAINER;
}

static inline enum json_state json_next_entry(struct json_walk *walk)
{
	if (walk->is_in_object)
		return JSON_BEFORE_KEY;
	return walk->index-- ? JSON_BEFORE_VALUE : JSON_BEFORE_NAME;
}

static inline enum json_state json_end_value(struct json_walk *walk, uint64_t end)
{
	walk->value_end = end;
	return walk->is_selected ? JSON_FOUND : JSON_BEFORE_COMMA;
}

/* Something must follow it, or it may have been cut. */
static inline enum json_state json_end_scalar(struct json_walk *walk, char c)
{
	return c == ',' || c == ']' || c == '}' || json_is_space(c) ? json_end_value(walk, walk->at)
								    : JSON_ABSENT;
}

#define JSON_LETTERS(a, b, c, d) ((a) | (b) << 8 | (c) << 16 | (d) << 24)

static inline enum json_state json_begin_value(struct json_walk *walk, char c)
{
	walk->value_start = walk->at + (c == '"');
	walk->depth = c == '[' || c == '{';
	if (c == '"' || walk->depth)
		return json_take(walk, c == '"' ? JSON_IN_STRING : JSON_IN_CONTAINER);
	if (c == 't' || c == 'f' || c == 'n') {
		walk->pending = c == 't'   ? JSON_LETTERS('r', 'u', 'e', 0)
				: c == 'f' ? JSON_LETTERS('a', 'l', 's', 'e')
					   : JSON_LETTERS('u', 'l', 'l', 0);
		return json_take(walk, JSON_IN_WORD);
	}
	walk->pending = JSON_WHOLE_PART;
	walk->at += c == '-';
	return JSON_BEFORE_DIGITS;
}

static inline enum json_state json_read_punctuation(struct json_walk *walk, char c)
{
	const bool has_index = !walk->name_has_letters &&
			       walk->name_end - walk->name_start <= JSON_INDEX_DIGITS_MAX;

	if (json_is_space(c))
		return json_take(walk, (enum json_state)walk->state);
	switch (walk->state) {
	case JSON_BEFORE_CONTAINER:
		walk->is_in_object = c == '{';
		return json_take_if(walk, c == '{' || (c == '[' && has_index),
				    json_next_entry(walk));
	case JSON_BEFORE_KEY:
		walk->is_in_key = true;
		walk->key_differs = false;
		walk->selector_at = walk->name_start;
		return json_take_if(walk, c == '"', JSON_IN_STRING);
	case JSON_BEFORE_COLON:
		walk->is_in_key = false;
		return json_take_if(walk, c == ':',
				    walk->key_differs || walk->selector_at != walk->name_end
					    ? JSON_BEFORE_VALUE
					    : JSON_BEFORE_NAME);
	case JSON_BEFORE_COMMA:
		return json_take_if(walk, c == ',', json_next_entry(walk));
	default:
		return json_begin_value(walk, c);
	}
}

static inline enum json_state json_read_container(struct json_walk *walk, char c)
{
	walk->at++;
	if (c == '[' || c == '{')
		walk->depth++;
	else if ((c == ']' || c == '}') && --walk->depth == 0)
		return json_end_value(walk, walk->at);
	return c == '"' ? JSON_IN_STRING : JSON_IN_CONTAINER;
}

/* A key is compared as it is written, escapes and all. */
static inline enum json_state json_read_string(struct json_walk *walk, char c, char in_selector)
{
	if (walk->state == JSON_IN_STRING && c == '"') {
		if (walk->is_in_key || walk->depth)
			return json_take(walk, walk->depth ? JSON_IN_CONTAINER : JSON_BEFORE_COLON);
		return json_end_value(walk, walk->at++);
	}
	if (walk->is_in_key && walk->selector_at < walk->name_end && c == in_selector)
		walk->selector_at++;
	else
		walk->key_differs = true;
	if (walk->state == JSON_IN_STRING)
		return json_take(walk, c == '\\' ? JSON_IN_ESCAPE : JSON_IN_STRING);
	if (walk->state == JSON_IN_CODE_POINT)
		return json_take_if(walk, digit_value(c) < 16,
				    --walk->pending ? JSON_IN_CODE_POINT : JSON_IN_STRING);
	walk->pending = JSON_ESCAPE_DIGITS;
	if (c == 'u')
		return json_take(walk, JSON_IN_CODE_POINT);
	return json_take_if(walk,
			    c == '"' || c == '\\' || c == '/' || c == 'b' || c == 'f' || c == 'n' ||
				    c == 'r' || c == 't',
			    JSON_IN_STRING);
}

static inline enum json_state json_read_word(struct json_walk *walk, char c)
{
	const char expected = (char)walk->pending;

	walk->pending >>= 8;
	return expected ? json_take_if(walk, c == expected, JSON_IN_WORD)
			: json_end_scalar(walk, c);
}

static inline enum json_state json_read_number(struct json_walk *walk, char c)
{
	if (walk->state == JSON_BEFORE_EXPONENT) {
		walk->at += c == '+' || c == '-';
		return JSON_BEFORE_DIGITS;
	}
	if (digit_value(c) < 10 || walk->state == JSON_BEFORE_DIGITS)
		return json_take_if(walk, digit_value(c) < 10, JSON_IN_DIGITS);
	if (c == '.' && walk->pending == JSON_WHOLE_PART) {
		walk->pending = JSON_FRACTION;
		return json_take(walk, JSON_BEFORE_DIGITS);
	}
	if ((c == 'e' || c == 'E') && walk->pending != JSON_EXPONENT) {
		walk->pending = JSON_EXPONENT;
		return json_take(walk, JSON_BEFORE_EXPONENT);
	}
	return json_end_scalar(walk, c);
}

/*
 * Takes the characters at walk->at and walk->selector_at, or NULs past the ends. False when done.
 */
static inline bool json_step(struct json_walk *walk, char c, char in_selector)
{
	const uint64_t state = walk->state;

	walk->state = state <= JSON_IN_NAME	    ? json_read_name(walk, in_selector)
		      : c == '\0'		    ? JSON_ABSENT
		      : state <= JSON_BEFORE_VALUE  ? json_read_punctuation(walk, c)
		      : state == JSON_IN_CONTAINER  ? json_read_container(walk, c)
		      : state <= JSON_IN_CODE_POINT ? json_read_string(walk, c, in_selector)
		      : state == JSON_IN_WORD	    ? json_read_word(walk, c)
						    : json_read_number(walk, c);
	return walk->state < JSON_FOUND;
}

#endif
