/* Ranking names by edit distance. */
#include "base/spelling.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "base/macros.h"

static bool same_letter(char a, char b)
{
	return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Insertions, deletions, replacements and swaps of neighbours cost one each; case is free. */
static unsigned edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
	unsigned rows[3][SPELLING_NAME_SIZE] = { { 0 } };

	for (size_t j = 0; j <= b_length; j++)
		rows[0][j] = (unsigned)j;
	for (size_t i = 1; i <= a_length; i++) {
		const unsigned *before = rows[(i + 1) % 3];
		const unsigned *above = rows[(i + 2) % 3];
		unsigned *row = rows[i % 3];

		row[0] = (unsigned)i;
		for (size_t j = 1; j <= b_length; j++) {
			uint64_t cost = min_u64(min_u64(above[j], row[j - 1]) + 1,
						above[j - 1] + !same_letter(a[i - 1], b[j - 1]));

			if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
				cost = min_u64(cost, before[j - 2] + 1);
			row[j] = (unsigned)cost;
		}
	}
	return rows[a_length % 3][b_length];
}

/* Among equally near names the alphabet decides, so the advice does not depend on their order. */
static int compare_with(const struct spelling *spelling, size_t place, const char *name,
			unsigned distance)
{
	const unsigned other = spelling->nearest[place].distance;

	if (distance != other)
		return distance < other ? -1 : 1;
	return strcmp(name, spelling->nearest[place].name);
}

void spelling_offer(struct spelling *spelling, const char *name)
{
	const size_t wanted_length = strlen(spelling->wanted);
	const size_t length = strlen(name);
	const size_t allowed = min_u64((wanted_length + 1) / 3, 3);
	size_t place = 0;

	if (max_u64(wanted_length, length) >= SPELLING_NAME_SIZE ||
	    max_u64(wanted_length, length) - min_u64(wanted_length, length) > allowed ||
	    strcmp(name, spelling->wanted) == 0)
		return;

	const unsigned distance = edit_distance(spelling->wanted, wanted_length, name, length);

	while (place < spelling->count && compare_with(spelling, place, name, distance) > 0)
		place++;
	if (distance > allowed || place == SPELLING_SUGGESTIONS ||
	    (place < spelling->count && compare_with(spelling, place, name, distance) == 0))
		return;
	spelling->count = min_u64(spelling->count + 1, SPELLING_SUGGESTIONS);
	for (size_t i = spelling->count - 1; i > place; i--)
		spelling->nearest[i] = spelling->nearest[i - 1];
	memcpy(spelling->nearest[place].name, name, length + 1);
	spelling->nearest[place].distance = distance;
}

void spelling_advise(const struct spelling *spelling, const char *prefix,
		     char advice[SPELLING_ADVICE_SIZE])
{
	size_t count = 0;
	int length = 0;

	while (count < spelling->count &&
	       spelling->nearest[count].distance == spelling->nearest[0].distance)
		count++;
	advice[0] = '\0';
	for (size_t i = 0; i < count; i++) {
		const bool last = i + 1 == count;
		const char *joint = last ? " or " : ", ";

		length += snprintf(advice + length, SPELLING_ADVICE_SIZE - (size_t)length,
				   "%s'%.16s%s'%s", i == 0 ? "did you mean " : joint, prefix,
				   spelling->nearest[i].name, last ? "?" : "");
	}
}

char *replace_double_underscores(struct arena *arena, const char *name, char replacement)
{
	char *copy = arena_alloc(arena, strlen(name) + 1);

	for (char *to = copy; to && *name; name++, to++) {
		*to = *name;
		if (name[0] == '_' && name[1] == '_') {
			*to = replacement;
			name++;
		}
	}
	return copy;
}
