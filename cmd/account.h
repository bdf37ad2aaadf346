/* The lines of a run's account, held so that they come after its results. */
#ifndef CMD_ACCOUNT_H
#define CMD_ACCOUNT_H

#include <stddef.h>
#include <stdint.h>

/* Zeroed, it is empty. */
struct held_lines {
	char *text; /* each line ends with a NUL */
	size_t size;
	size_t told;	   /* how much of it account_warn has printed */
	uint64_t deadline; /* for printing the rest */
};

void account_hold(struct held_lines *lines, const char *line);
/* While the run goes on: prints what has waited a second, so that nobody traces for long in vain.
 */
void account_warn(struct held_lines *lines);
/* At the end: prints the rest, and frees it all. A terminal may have scrolled, so it gets it all.
 */
void account_give(struct held_lines *lines);

#endif
