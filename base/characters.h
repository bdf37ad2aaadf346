/* UTF-8, and what a terminal would obey. This needs nothing else, and the command links a copy. */
#ifndef BASE_CHARACTERS_H
#define BASE_CHARACTERS_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* The length of the character at text, by RFC 3629, or 0 if the bytes there are not one. */
size_t character_length(const char *text, size_t available);

/* Whether a whole character is in C0 or C1, or is DEL. */
static inline bool is_control(const char *character)
{
	const uint8_t lead = (uint8_t)character[0];

	return lead < ' ' || lead == 0x7f || (lead == 0xc2 && (uint8_t)character[1] < 0xa0);
}

/* How much of text, from its start, a terminal would only show. Tabs and line ends count. */
size_t inert_length(const char *text, size_t length);
/* Writes text. For a terminal, each byte that is not inert becomes an octal escape. */
void write_inertly(FILE *stream, bool is_terminal, const char *text, size_t length);

#endif
