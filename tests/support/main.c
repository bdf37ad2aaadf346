/* Runs one unit test program, and reports in TAP. */
#include <errno.h>
#include <stdlib.h>

#include "tests/support/suite.h"

enum { TIMEOUT_SECONDS = 240 };

int main(void)
{
	Suite *suite = suite_create(program_invocation_short_name);
	TCase *tests = tcase_create(program_invocation_short_name);

	tcase_set_timeout(tests, TIMEOUT_SECONDS);
	add_tests(tests);
	suite_add_tcase(suite, tests);

	SRunner *runner = srunner_create(suite);

	srunner_set_tap(runner, "-");
	srunner_run_all(runner, CK_SILENT);

	const int failed = srunner_ntests_failed(runner);

	srunner_free(runner);
	return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
