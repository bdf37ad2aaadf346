/* What is said when Yama forbids an attach. No test may change the setting itself. */
#include "driver/user/supervisor/supervisor.h"
#include "tests/support/suite.h"

static const struct {
	char scope;
	bool is_child;
	bool is_root;
	const char *remedy;
} rows[] = {
	{ '0', false, false, NULL },
	{ '1', false, false, "start it with -c, or run dtrace as root" },
	{ '1', false, true, "start it with -c, or give dtrace CAP_SYS_PTRACE" },
	{ '1', true, false, NULL },
	{ '2', true, false, "run dtrace as root" },
	{ '2', false, true, "give dtrace CAP_SYS_PTRACE" },
	{ '3', true, true, "nothing can be traced until the next boot" },
};

START_TEST(yama_is_blamed_only_for_what_it_forbids)
{
	ck_assert_pstr_eq(yama_remedy(rows[_i].scope, rows[_i].is_child, rows[_i].is_root),
			  rows[_i].remedy);
}
END_TEST

void add_tests(TCase *tests)
{
	ADD_ROWS(tests, yama_is_blamed_only_for_what_it_forbids, rows);
}
