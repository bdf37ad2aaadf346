/* dtrace --test. */
#ifndef CMD_TEST_H
#define CMD_TEST_H

#include "cmd/arguments.h"

/* test.c: finds the scripts under the operands, and tests each. */
enum status run_tests(const struct arguments *arguments);

/* test_case.c: prints the TAP of one script, and returns whether it passed. */
bool run_test(const struct arguments *arguments, char *path, size_t number);

#endif
