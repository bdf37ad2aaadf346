/* How the values of run-time options are read. */
#include <dtrace/ext.h>
#include <errno.h>

#include "tests/support/suite.h"

static const struct {
	const char *name;
	const char *text;
	dtrace_optval_t value;
	int error;
} settings[] = {
	{ "bufsize", "512", .value = 512 },
	{ "bufsize", "0x10K", .value = 16384 },
	{ "aggsize", "3g", .value = INT64_C(3) << 30 },
	{ "bufsize", "9999999t", .error = EDT_BADOPTVAL },
	{ "bufsize", "-1", .error = EDT_BADOPTVAL },
	{ "bufsize", "4mb", .error = EDT_BADOPTVAL },
	{ "bufsize", NULL, .error = EDT_BADOPTVAL },
	{ "strsize", "0", .error = EDT_BADOPTVAL },
	{ "switchrate", "10", .value = 100000000 },
	{ "switchrate", "4Hz", .value = 250000000 },
	{ "aggrate", "7usec", .value = 7000 },
	{ "statusrate", "2m", .value = 120000000000 },
	{ "cleanrate", "1day", .value = 86400000000000 },
	{ "aggrate", "999999999d", .error = EDT_BADOPTVAL },
	{ "aggrate", "3weeks", .error = EDT_BADOPTVAL },
	{ "quiet", NULL, .value = 0 },
	{ "quiet", "On", .value = 0 },
	{ "temporal", "no", .value = DTRACEOPT_UNSET },
	{ "quiet", "perhaps", .error = EDT_BADOPTVAL },
	{ "nspec", "12", .value = 12 },
	{ "bufpolicy", "fill", .value = DTRACEOPT_BUFPOLICY_FILL },
	{ "bufpolicy", "spill", .error = EDT_BADOPTVAL },
	{ "bufresize", "manual", .value = DTRACEOPT_BUFRESIZE_MANUAL },
	{ "encoding", "latin1", .error = EDT_BADOPTVAL },
	{ "oformat", "morse", .error = EDT_BADOPTVAL },
	{ "engine", "steam", .error = EDT_BADOPTVAL },
	{ "setenv", "NAME", .error = EDT_BADOPTVAL },
	{ "unsetenv", "NAME=value", .error = EDT_BADOPTVAL },
	{ "grabanon", NULL, .error = ENOTSUP },
	{ "loud", NULL, .error = EDT_BADOPTNAME },
};

START_TEST(reads_a_value)
{
	dtrace_hdl_t *dtp = dtrace_open(DTRACE_VERSION, 0, NULL);
	dtrace_optval_t value;

	ck_assert_int_eq(dtrace_setopt(dtp, settings[_i].name, settings[_i].text),
			 settings[_i].error ? -1 : 0);
	ck_assert_int_eq(dtrace_errno(dtp), settings[_i].error);
	if (!settings[_i].error) {
		ck_assert_int_eq(dtrace_getopt(dtp, settings[_i].name, &value), 0);
		ck_assert_int_eq(value, settings[_i].value);
	}
	dtrace_close(dtp);
}
END_TEST

static const struct {
	int version;
	int flags;
	int error;
} bad_opens[] = {
	{ DTRACE_VERSION + 1, 0, EDT_VERSION },
	{ DTRACE_VERSION - 1, 0, EDT_OVERSION },
	{ DTRACE_VERSION, 0x100, EINVAL },
	{ DTRACE_VERSION, DTRACE_O_ILP32, EDT_DATAMODEL },
};

START_TEST(refuses_to_open)
{
	int error = 0;

	ck_assert_ptr_null(dtrace_open(bad_opens[_i].version, bad_opens[_i].flags, &error));
	ck_assert_int_eq(error, bad_opens[_i].error);
}
END_TEST

void add_tests(TCase *tests)
{
	ADD_ROWS(tests, reads_a_value, settings);
	ADD_ROWS(tests, refuses_to_open, bad_opens);
}
