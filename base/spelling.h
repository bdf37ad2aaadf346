/* The spelling of names: the nearest to a misspelt one, and how a probe's is written in C. */
#ifndef BASE_SPELLING_H
#define BASE_SPELLING_H

#include <stddef.h>

#include "base/arena.h"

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

/* NULL when memory runs out. */
char *replace_double_underscores(struct arena *arena, const char *name, char replacement);

#endif
