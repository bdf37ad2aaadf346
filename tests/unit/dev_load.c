/* Images that the compiler does not write, given to the dev engine over the stand-in kernel. */
#include <errno.h>
#include <string.h>

#include "dof/write.h"
#include "driver/driver.h"
#include "tests/support/scarcity.h"
#include "tests/support/suite.h"

struct attempt {
	int matches;
	struct error error;
	bool ran_out; /* of memory, as it was meant to */
};

/* Fails the allocation with that number, unless it is 0. */
static struct attempt enable(const char *dialect, const struct dof_program *program, int allocation)
{
	struct driver_setting setting = { "device", "/stand-in" };
	struct driver *driver = driver_open();
	struct buffer image = { 0 };
	struct attempt attempt = { 0 };

	setenv("SHIM_DIALECT", dialect, 1);
	setenv("SHIM_DEVICE", setting.value, 1);
	ck_assert_int_eq(driver_ioctl(driver, DRIVERIOC_SET, &setting), 0);
	ck_assert_int_eq(dof_write(&image, program, 0, &attempt.error), 0);
	allocation_countdown = allocation;
	attempt.matches = driver_ioctl(driver, DTRACEIOC_ENABLE, image.bytes);
	attempt.ran_out = allocation > 0 && allocation_countdown <= 0;
	allocation_countdown = 0;
	driver_ioctl(driver, DRIVERIOC_EXPLAIN, &attempt.error);
	driver_close(driver);
	buffer_free(&image);
	return attempt;
}

static struct attempt enable_one(const char *dialect, struct dof_enabling enabling, int allocation)
{
	return enable(dialect, &(struct dof_program){ .enablings = { &enabling, 1, 1 } },
		      allocation);
}

static const struct dof_probe_pattern first_probe = { 1, "", "", "", "" };

START_TEST(an_id_matches_one_probe)
{
	struct dof_enabling enabling = { .probe = first_probe };

	ck_assert_int_eq(enable_one("illumos", enabling, 0).matches, 1);
	enabling.probe.id = 1000000;
	ck_assert_str_eq(enable_one("illumos", enabling, 0).error.message,
			 "the kernel has no probe 1000000");
}
END_TEST

static const struct {
	const char *dialect;
	size_t length;
	int matches;
} functions[] = {
	{ "illumos", 127, 0 },
	{ "illumos", 128, -1 },
	{ "freebsd", 191, 0 },
	{ "freebsd", 192, -1 },
};

START_TEST(a_long_name_is_not_cut)
{
	char name[200] = { 0 };
	const struct dof_enabling enabling = { .probe = { 0, "syscall", "", name, "" } };

	memset(name, 'f', functions[_i].length);
	ck_assert_int_eq(enable_one(functions[_i].dialect, enabling, 0).matches,
			 functions[_i].matches);
}
END_TEST

START_TEST(a_symbol_is_refused)
{
	char strings[] = "freemem";
	const dtrace_difo_t code = {
		.dtdo_buf = (dif_instr_t[]){ DIF_INSTR_SETX(0, 1), DIF_INSTR_RET(1) },
		.dtdo_len = 2,
		.dtdo_inttab = (uint64_t[]){ 0 },
		.dtdo_intlen = 1,
		.dtdo_strtab = strings,
		.dtdo_strlen = sizeof(strings),
		.dtdo_kreltab = &(dof_relodesc_t){ .dofr_type = DOF_RELO_SETX },
		.dtdo_krelen = 1,
	};
	const struct dof_enabling enabling = { .probe = first_probe, .predicate = &code };

	ck_assert_str_eq(enable_one("illumos", enabling, 0).error.message,
			 "the address of freemem is not known");
}
END_TEST

START_TEST(options_are_the_dialects)
{
	struct dof_option zone = { DTRACEOPT_ZONE, 0 };
	const struct dof_program program = { .options = { &zone, 1, 1 } };

	ck_assert_int_eq(enable("illumos", &program, 0).matches, 0);
	ck_assert_str_eq(enable("freebsd", &program, 0).error.message,
			 "the FreeBSD kernel has no option zone");
	zone.value = DTRACEOPT_UNSET;
	ck_assert_int_eq(enable("freebsd", &program, 0).matches, 0);
}
END_TEST

START_TEST(each_allocation_may_fail)
{
	const struct dof_action action = { .kind = DTRACEACT_PRINTF, .format = "text" };
	const struct dof_enabling enabling = { first_probe, NULL, &action, 1, 0 };
	struct attempt attempt;
	int allocation = 1;

	for (; (attempt = enable_one("freebsd", enabling, allocation)).ran_out; allocation++)
		ck_assert_msg(attempt.matches < 0 && attempt.error.code == ENOMEM,
			      "allocation %d: %s", allocation, attempt.error.message);
	ck_assert_int_eq(attempt.matches, 1);
	ck_assert_int_gt(allocation, 5);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_test(tests, an_id_matches_one_probe);
	ADD_ROWS(tests, a_long_name_is_not_cut, functions);
	tcase_add_test(tests, a_symbol_is_refused);
	tcase_add_test(tests, options_are_the_dialects);
	tcase_add_test(tests, each_allocation_may_fail);
}
