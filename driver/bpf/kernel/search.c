/*
 * The subroutines that search a string. A probe cannot be interrupted for long, so a rolling hash
 * keeps the time in step with the strings' lengths rather than with their product.
 */
#include "driver/bpf/kernel/text.h"

#define NOT_FOUND ((uint64_t)TEXT_NOT_FOUND)
#define BACKWARDS UINT64_MAX

/* Going backwards, both strings are read from their ends. */
struct search {
	uint64_t first; /* the subject's character that is read first */
	uint64_t direction;
	uint64_t length; /* of the pattern */
	uint64_t wanted;
	uint64_t hash;
	uint64_t weight; /* of the character that leaves the hash */
	uint64_t candidate;
	uint64_t found;
};

SWEEPER(match_character, inner_sweep)
{
	struct search *search = LOOP_STATE(work, outer_loop, struct search);

	if (*character_at(work, SUBJECT + search->candidate + index) ==
	    *character_at(work, PATTERN + index))
		return LOOP_ON;
	search->candidate = NOT_FOUND;
	return LOOP_END;
}

ROUTINE uint64_t search_confirm(struct workspace *work, uint64_t candidate)
{
	struct search *search = LOOP_STATE(work, outer_loop, struct search);

	search->candidate = candidate;
	SWEEP(work, inner_sweep, search->length, match_character);
	search->found = search->candidate;
	return search->found != NOT_FOUND;
}

static uint64_t byte_at(struct workspace *work, uint64_t place)
{
	return (uint8_t)*character_at(work, place);
}

SWEEPER(search_character, outer_sweep)
{
	struct search *search = LOOP_STATE(work, outer_loop, struct search);
	const uint64_t at = search->first + index * search->direction, last = search->length - 1;
	const bool is_backwards = search->direction == BACKWARDS;

	search->hash = search->hash * GOLDEN_RATIO + byte_at(work, SUBJECT + at);
	if (index <= last) {
		search->wanted = search->wanted * GOLDEN_RATIO +
				 byte_at(work, PATTERN + (is_backwards ? last - index : index));
		search->weight *= GOLDEN_RATIO;
	} else {
		search->hash -= search->weight *
				byte_at(work, SUBJECT + at - search->length * search->direction);
	}
	if (index < last || search->hash != search->wanted)
		return LOOP_ON;
	return search_confirm(work, is_backwards ? at : at - last) ? LOOP_END : LOOP_ON;
}

/* As index() and rindex(), on the strings that are loaded. */
ROUTINE uint64_t search_from(struct workspace *work, uint64_t size, uint64_t length, uint64_t start,
			     uint64_t direction)
{
	struct search *search = LOOP_STATE(work, outer_loop, struct search);
	const uint64_t from = clamp_index((int64_t)start, size);
	const uint64_t end = min_u64(from + length, size);
	const bool is_backwards = direction == BACKWARDS;

	if (length == 0)
		return from;
	if (is_backwards && (int64_t)start < 0)
		return NOT_FOUND;
	*search = (struct search){ is_backwards ? end - 1 : from, direction, length, .weight = 1,
				   .found = NOT_FOUND };
	SWEEP(work, outer_sweep, is_backwards ? end : size - from, search_character);
	return search->found;
}

static uint64_t find_string(struct workspace *work, uint64_t start, uint64_t direction)
{
	const uint64_t size = subject_load(work);

	return search_from(work, size, pattern_load(work), start, direction);
}

static uint64_t address_within(const struct workspace *work, uint64_t index)
{
	return index == NOT_FOUND ? 0 : argument(work, 0) + index;
}

static uint64_t find_character(struct workspace *work, uint64_t start, uint64_t direction)
{
	const uint64_t size = subject_load(work);
	const char character = (char)argument(work, 1);

	*character_at(work, PATTERN) = character;
	return address_within(work,
			      character ? search_from(work, size, 1, start, direction) : size);
}

ROUTINE uint64_t subroutine_index(struct workspace *work)
{
	return find_string(work, argument(work, 2), 1);
}

ROUTINE uint64_t subroutine_rindex(struct workspace *work)
{
	return find_string(work, argument_or(work, 2, INT64_MAX), BACKWARDS);
}

ROUTINE uint64_t subroutine_strstr(struct workspace *work)
{
	return address_within(work, find_string(work, 0, 1));
}

ROUTINE uint64_t subroutine_strchr(struct workspace *work)
{
	return find_character(work, 0, 1);
}

ROUTINE uint64_t subroutine_strrchr(struct workspace *work)
{
	return find_character(work, INT64_MAX, BACKWARDS);
}
