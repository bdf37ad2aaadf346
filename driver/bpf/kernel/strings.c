/* The subroutines that cut, join and convert strings. */
#include "driver/bpf/kernel/text.h"
#include "driver/runtime/json.h"

static void put_characters(struct workspace *work, uint64_t to, uint64_t from, uint64_t length)
{
	move(work, to, address_of(work, work) + from, length, MOVE_BYTES);
	*character_at(work, to + length) = '\0';
}

ROUTINE uint64_t scratch_characters(struct workspace *work, uint64_t place, uint64_t length)
{
	const uint64_t copy = scratch_take(work, length + 1);

	if (copy)
		put_characters(work, copy, place, length);
	return scratch_address(copy);
}

ROUTINE uint64_t subroutine_strlen(struct workspace *work)
{
	return subject_load(work);
}

ROUTINE uint64_t subroutine_strjoin(struct workspace *work)
{
	const uint64_t first = subject_load(work);
	const uint64_t second = pattern_load(work);

	if (first + second >= SETTING(string_size))
		return fault(work, DTRACEFLT_NOSCRATCH, 0);
	put_characters(work, SUBJECT + first, PATTERN, second);
	return subject_slice(work, 0, first + second);
}

ROUTINE uint64_t subroutine_substr(struct workspace *work)
{
	const uint64_t size = subject_load(work);
	uint64_t start, end;

	substring_bounds(size, (int64_t)argument(work, 1), (int64_t)argument_or(work, 2, INT64_MAX),
			 &start, &end);
	return subject_slice(work, start, end);
}

SWEEPER(case_character, outer_sweep)
{
	char *character = character_at(work, SUBJECT + index);

	*character = other_case_if_from(*character, *LOOP_STATE(work, outer_loop, char));
	return LOOP_ON;
}

static uint64_t change_case(struct workspace *work, char from)
{
	const uint64_t length = subject_load(work);

	*LOOP_STATE(work, outer_loop, char) = from;
	SWEEP(work, outer_sweep, length, case_character);
	return subject_slice(work, 0, length);
}

ROUTINE uint64_t subroutine_toupper(struct workspace *work)
{
	return change_case(work, 'a');
}

ROUTINE uint64_t subroutine_tolower(struct workspace *work)
{
	return change_case(work, 'A');
}

struct tokenizer {
	uint64_t separators[(UINT8_MAX + 1) / 64];
	uint64_t start;
	uint64_t end;
};

static uint64_t *separator_word(struct tokenizer *tokenizer, uint8_t character)
{
	return &tokenizer->separators[masked(character / 64, COUNT_OF(tokenizer->separators) - 1)];
}

SWEEPER(separator_character, outer_sweep)
{
	const uint8_t character = (uint8_t)*character_at(work, PATTERN + index);

	*separator_word(LOOP_STATE(work, outer_loop, struct tokenizer), character) |=
		UINT64_C(1) << character % 64;
	return LOOP_ON;
}

SWEEPER(token_character, outer_sweep)
{
	struct tokenizer *tokenizer = LOOP_STATE(work, outer_loop, struct tokenizer);
	const uint8_t character = (uint8_t)*character_at(work, SUBJECT + index);

	if (*separator_word(tokenizer, character) >> character % 64 & 1) {
		if (tokenizer->end > tokenizer->start)
			return LOOP_END;
		tokenizer->start++;
	}
	tokenizer->end++;
	return LOOP_ON;
}

ROUTINE uint64_t subroutine_strtok(struct workspace *work)
{
	struct tokenizer *tokenizer = LOOP_STATE(work, outer_loop, struct tokenizer);
	const uint64_t address = argument(work, 0) ? argument(work, 0) : work->token_rest;
	const uint64_t length = string_load(work, SUBJECT, address);
	const uint64_t separators = pattern_load(work);

	*tokenizer = (struct tokenizer){ 0 };
	SWEEP(work, outer_sweep, separators, separator_character);
	SWEEP(work, outer_sweep, length, token_character);
	work->token_rest = 0;
	if (tokenizer->end == tokenizer->start)
		return 0;
	work->token_rest = address + tokenizer->end;
	return subject_slice(work, tokenizer->start, tokenizer->end);
}

SWEEPER(json_character, outer_sweep)
{
	struct json_walk *walk = LOOP_STATE(work, outer_loop, struct json_walk);

	return json_step(walk, *character_at(work, SUBJECT + walk->at),
			 *character_at(work, PATTERN + walk->selector_at))
		       ? LOOP_ON
		       : LOOP_END;
}

_Static_assert(2 * JSON_STEPS_PER_CHARACTER <= SWEEP_STEPS_PER_CHARACTER, "for both strings");

ROUTINE uint64_t subroutine_json(struct workspace *work)
{
	struct json_walk *walk = LOOP_STATE(work, outer_loop, struct json_walk);
	const uint64_t length = subject_load(work);
	const uint64_t characters = length + pattern_load(work) + 1;

	*walk = (struct json_walk){ 0 };
	SWEEP(work, outer_sweep, JSON_STEPS_PER_CHARACTER * characters, json_character);
	return walk->state == JSON_FOUND ? subject_slice(work, walk->value_start, walk->value_end)
					 : 0;
}
