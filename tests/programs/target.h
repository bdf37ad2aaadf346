/* What the programs that get traced have in common. */
#ifndef TESTS_PROGRAMS_TARGET_H
#define TESTS_PROGRAMS_TARGET_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A function that is called just as it is written, under its own name. */
#ifdef __clang__
#define PROBED __attribute__((noinline, optnone))
#else
#define PROBED __attribute__((noipa))
#endif

#define REQUIRE(condition)                                                                         \
	((condition)                                                                               \
		 ? (void)0                                                                         \
		 : (fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition), _exit(99)))

struct mode {
	const char *name;
	void (*run)(void);
};

/* Runs the mode that the first argument names, and prints "ok" if it returns. */
static inline int run_mode(const struct mode *modes, char **argv)
{
	setvbuf(stdout, NULL, _IOLBF, 0);
	while (modes->name && (!argv[1] || strcmp(modes->name, argv[1]) != 0))
		modes++;
	REQUIRE(modes->name);
	modes->run();
	puts("ok");
	return 0;
}

#endif
