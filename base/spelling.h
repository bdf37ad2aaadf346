/* Finding the known names that lie nearest to a misspelt one. */
#ifndef BASE_SPELLING_H
#define BASE_SPELLING_H

#include <stddef.h>

enum { SPELLING_SUGGESTIONS = 3, SPELLING_NAME_SIZE = 128, SPELLING_ADVICE_SIZE = 512 };

/* Set wanted, leave the rest zero, and offer each known name. */
struct spelling {
	const char *wanted;
	size_t count;
	struct {
		char name[SPELLING_NAME_SIZE];
		unsigned distance;
	} nearest[SPELLING_SUGGESTIONS];
};

void spelling_offer(struct spelling *spelling, const char *name);
/* Writes "did you mean 'a' or 'b'?" with prefix before each name, or "" if nothing is near. */
void spelling_advise(const struct spelling *spelling, const char *prefix,
		     char advice[SPELLING_ADVICE_SIZE]);

#endif
