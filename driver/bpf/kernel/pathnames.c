/* basename(), dirname() and cleanpath(). */
#include "driver/bpf/kernel/text.h"

enum stretch { OVER_NAME, OVER_SLASHES };

struct retreat {
	uint64_t end;
	uint64_t stretch;
};

SWEEPER(retreat_character, inner_sweep)
{
	struct retreat *retreat = LOOP_STATE(work, inner_loop, struct retreat);
	const bool is_slash = *character_at(work, SUBJECT + retreat->end - 1) == '/';

	if (retreat->stretch != (is_slash ? OVER_SLASHES : OVER_NAME))
		return LOOP_END;
	retreat->end--;
	return LOOP_ON;
}

/* Where the name, or the run of slashes, that ends here in the subject starts. */
ROUTINE uint64_t path_retreat(struct workspace *work, uint64_t end, uint64_t stretch)
{
	struct retreat *retreat = LOOP_STATE(work, inner_loop, struct retreat);

	*retreat = (struct retreat){ end, stretch };
	SWEEP(work, inner_sweep, end, retreat_character);
	return retreat->end;
}

static uint64_t one_character(struct workspace *work, char character)
{
	*character_at(work, SUBJECT) = character;
	return subject_slice(work, 0, 1);
}

ROUTINE uint64_t subroutine_basename(struct workspace *work)
{
	const uint64_t length = subject_load(work);
	const uint64_t end = path_retreat(work, length, OVER_SLASHES);

	if (end == 0)
		return one_character(work, length ? '/' : '.');
	return subject_slice(work, path_retreat(work, end, OVER_NAME), end);
}

ROUTINE uint64_t subroutine_dirname(struct workspace *work)
{
	const uint64_t length = subject_load(work);
	const uint64_t name_end = path_retreat(work, length, OVER_SLASHES);
	const uint64_t end =
		path_retreat(work, path_retreat(work, name_end, OVER_NAME), OVER_SLASHES);

	if (end == 0)
		return one_character(work, *character_at(work, SUBJECT) == '/' ? '/' : '.');
	return subject_slice(work, 0, end);
}

/* The clean path is written over the part of the subject that has been read. */
struct cleaner {
	uint64_t start; /* of the component in hand */
	uint64_t end;
};

/* 1 for "." and 2 for "..". Else 0. */
static uint64_t count_dots(struct workspace *work, uint64_t start, uint64_t end)
{
	return end - start <= 2 && *character_at(work, SUBJECT + start) == '.' &&
			       *character_at(work, SUBJECT + end - 1) == '.'
		       ? end - start
		       : 0;
}

/* Drops the ".." in hand and the component before it, unless that is one of dots. */
static bool go_up(struct workspace *work, struct cleaner *cleaner)
{
	if (cleaner->start == 0)
		return false;

	const uint64_t slash = cleaner->start - 1;
	const uint64_t start = path_retreat(work, slash, OVER_NAME);

	if (count_dots(work, start, slash))
		return false;
	cleaner->start = cleaner->end = slash == 0 ? 1 : start;
	return true;
}

SWEEPER(clean_character, outer_sweep)
{
	struct cleaner *cleaner = LOOP_STATE(work, outer_loop, struct cleaner);
	const char character = *character_at(work, SUBJECT + index);

	if (character == '/' || character == '\0') {
		const uint64_t dots = count_dots(work, cleaner->start, cleaner->end);
		const bool is_first = index == cleaner->end - cleaner->start;

		if (character && !is_first && (dots == 1 || cleaner->start == cleaner->end)) {
			cleaner->end = cleaner->start;
			return LOOP_ON;
		}
		if ((dots == 2 && go_up(work, cleaner)) || !character)
			return LOOP_ON;
		cleaner->start = cleaner->end + 1;
	}
	*character_at(work, SUBJECT + cleaner->end++) = character;
	return LOOP_ON;
}

ROUTINE uint64_t subroutine_cleanpath(struct workspace *work)
{
	struct cleaner *cleaner = LOOP_STATE(work, outer_loop, struct cleaner);
	const uint64_t length = subject_load(work);

	*cleaner = (struct cleaner){ 0, 0 };
	SWEEP(work, outer_sweep, length + 1, clean_character);
	return scratch_characters(work, SUBJECT, cleaner->end);
}
