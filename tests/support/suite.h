/* What each unit test program provides to the shared main. */
#ifndef TESTS_SUPPORT_SUITE_H
#define TESTS_SUPPORT_SUITE_H

#include <check.h>

#include "base/macros.h"

/* Adds the program's tests, with tcase_add_test and ADD_ROWS. */
void add_tests(TCase *tests);

/* Runs a test once for each row of a table; the test finds its row at rows[_i]. */
#define ADD_ROWS(tests, test, rows) tcase_add_loop_test(tests, test, 0, COUNT_OF(rows))

#endif
