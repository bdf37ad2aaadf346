/* For a program that a test steers through its input. */
#ifndef TESTS_PROGRAMS_STEPS_H
#define TESTS_PROGRAMS_STEPS_H

#include "tests/programs/target.h"

/* Says "ready", and runs the step that each word names. Other words are echoed, as marks. */
static inline void run_steps(const struct mode *steps)
{
	char word[16];

	setvbuf(stdout, NULL, _IOLBF, 0);
	puts("ready");
	while (scanf("%15s", word) == 1) {
		const struct mode *step = steps;

		while (step->name && strcmp(step->name, word) != 0)
			step++;
		if (step->name)
			step->run();
		else
			puts(word);
	}
}

#endif
