/* The numbers, sizes and offsets that the dev engine uses, against each system's published ones. */
#include "dif/extensions.h"
#include "driver/dev/dialect.h"
#include "tests/support/suite.h"

#define ILLUMOS (&dialects[0])
#define FREEBSD (&dialects[1])

static const struct {
	int request;
	uint32_t illumos;
	uint32_t freebsd;
	enum argument_form freebsd_form;
} requests[] = {
	{ DTRACEIOC_PROVIDER, 0x64747201, 0xc05c7801, ARGUMENT_PLAIN },
	{ DTRACEIOC_PROBES, 0x64747202, 0xc1847802, ARGUMENT_WIDE_PROBE },
	{ DTRACEIOC_BUFSNAP, 0x64747204, 0x80087804, ARGUMENT_INDIRECT },
	{ DTRACEIOC_PROBEMATCH, 0x64747205, 0xc1847805, ARGUMENT_WIDE_PROBE },
	{ DTRACEIOC_ENABLE, 0x64747206, 0xc0107806, ARGUMENT_COUNTED },
	{ DTRACEIOC_AGGSNAP, 0x64747207, 0x80087807, ARGUMENT_INDIRECT },
	{ DTRACEIOC_EPROBE, 0x64747208, 0x80387808, ARGUMENT_INDIRECT },
	{ DTRACEIOC_PROBEARG, 0x64747209, 0xc10c7809, ARGUMENT_PLAIN },
	{ DTRACEIOC_CONF, 0x6474720a, 0x4030780a, ARGUMENT_PLAIN },
	{ DTRACEIOC_STATUS, 0x6474720b, 0x4058780b, ARGUMENT_PLAIN },
	{ DTRACEIOC_GO, 0x6474720c, 0x4004780c, ARGUMENT_PLAIN },
	{ DTRACEIOC_STOP, 0x6474720d, 0xc004780d, ARGUMENT_PLAIN },
	{ DTRACEIOC_AGGDESC, 0x6474720f, 0x8008780f, ARGUMENT_INDIRECT },
	{ DTRACEIOC_FORMAT, 0x64747210, 0xc0107810, ARGUMENT_PLAIN },
	{ DTRACEIOC_DOFGET, 0x64747211, 0x80087811, ARGUMENT_INDIRECT },
};

START_TEST(requests_have_their_numbers)
{
	const struct encoding illumos = ILLUMOS->encode(requests[_i].request);
	const struct encoding freebsd = FREEBSD->encode(requests[_i].request);

	ck_assert_uint_eq(illumos.number, requests[_i].illumos);
	ck_assert_int_eq(illumos.form, ARGUMENT_PLAIN);
	ck_assert_uint_eq(freebsd.number, requests[_i].freebsd);
	ck_assert_int_eq(freebsd.form, requests[_i].freebsd_form);
}
END_TEST

static const struct {
	size_t ours;
	size_t published;
} layouts[] = {
	{ sizeof(dtrace_probedesc_t), 324 },
	{ offsetof(dtrace_probedesc_t, dtpd_func), 132 },
	{ offsetof(dtrace_probedesc_t, dtpd_name), 260 },
	{ sizeof(struct wide_probe), 388 },
	{ offsetof(struct wide_probe, provider), 4 },
	{ offsetof(struct wide_probe, module), 68 },
	{ offsetof(struct wide_probe, function), 132 },
	{ offsetof(struct wide_probe, name), 324 },
	{ sizeof(struct counted_image), 16 },
	{ offsetof(struct counted_image, matches), 8 },
	{ sizeof(dtrace_recdesc_t), 32 },
	{ offsetof(dtrace_recdesc_t, dtrd_uarg), 24 },
	{ sizeof(dtrace_eprobedesc_t), 56 },
	{ offsetof(dtrace_eprobedesc_t, dtepd_rec), 24 },
	{ sizeof(dtrace_aggdesc_t), 72 },
	{ offsetof(dtrace_aggdesc_t, dtagd_rec), 40 },
	{ sizeof(dtrace_fmtdesc_t), 16 },
	{ sizeof(dtrace_bufdesc_t), 48 },
	{ offsetof(dtrace_bufdesc_t, dtbd_data), 24 },
	{ offsetof(dtrace_bufdesc_t, dtbd_timestamp), 40 },
	{ sizeof(dtrace_status_t), 88 },
	{ sizeof(dtrace_conf_t), 48 },
	{ sizeof(dtrace_argdesc_t), 268 },
	{ sizeof(dtrace_providerdesc_t), 92 },
	{ sizeof(dtrace_rechdr_t), 12 },
};

START_TEST(structs_have_their_layouts)
{
	ck_assert_uint_eq(layouts[_i].ours, layouts[_i].published);
}
END_TEST

static const struct {
	enum number_space space;
	uint32_t ours;
	uint32_t illumos;
	uint32_t freebsd;
} numbers[] = {
	{ SPACE_OPCODE, DIF_OP_STGA, 80, NUMBER_ABSENT },
	{ SPACE_SUBROUTINE, DIF_SUBR_MSGSIZE, 19, NUMBER_ABSENT },
	{ SPACE_SUBROUTINE, DIF_SUBR_TOLOWER, 45, 45 },
	{ SPACE_SUBROUTINE, DIF_SUBR_GETF, 46, 51 },
	{ SPACE_SUBROUTINE, DIF_SUBR_JSON, 47, 52 },
	{ SPACE_SUBROUTINE, DIF_SUBR_STRTOLL, 48, 53 },
	{ SPACE_SUBROUTINE, DIF_SUBR_FDINFO, NUMBER_ABSENT, NUMBER_ABSENT },
	{ SPACE_VARIABLE, DIF_VAR_VMREGS, 3, NUMBER_ABSENT },
	{ SPACE_VARIABLE, DIF_VAR_ERRNO, 0x120, 0x120 },
	{ SPACE_VARIABLE, DIF_VAR_THREADNAME, 0x121, NUMBER_ABSENT },
	{ SPACE_VARIABLE, DIF_VAR_CPU, NUMBER_ABSENT, 0x200 },
	{ SPACE_VARIABLE, DIF_VAR_CWD, NUMBER_ABSENT, NUMBER_ABSENT },
	{ SPACE_OPTION, DTRACEOPT_TEMPORAL, 27, 27 },
	{ SPACE_OPTION, DTRACEOPT_AGGZOOM, 30, 30 },
	{ SPACE_OPTION, DTRACEOPT_ZONE, 31, NUMBER_ABSENT },
};

static uint32_t number_in(const struct dialect *dialect, enum number_space space, uint32_t ours)
{
	const struct renumbering *change = dialect_change(dialect, space, ours);

	return change ? change->theirs : ours;
}

START_TEST(numbers_are_the_dialects)
{
	ck_assert_uint_eq(number_in(ILLUMOS, numbers[_i].space, numbers[_i].ours),
			  numbers[_i].illumos);
	ck_assert_uint_eq(number_in(FREEBSD, numbers[_i].space, numbers[_i].ours),
			  numbers[_i].freebsd);
}
END_TEST

START_TEST(options_come_back_under_our_numbers)
{
	ck_assert_uint_eq(dialect_our_option(ILLUMOS, 31), DTRACEOPT_ZONE);
	ck_assert_uint_eq(dialect_our_option(FREEBSD, 30), DTRACEOPT_AGGZOOM);
	ck_assert_uint_eq(dialect_our_option(FREEBSD, 31), NUMBER_ABSENT);
	ck_assert_uint_eq(dialect_our_option(FREEBSD, 32), NUMBER_ABSENT);
}
END_TEST

void add_tests(TCase *tests)
{
	ADD_ROWS(tests, requests_have_their_numbers, requests);
	ADD_ROWS(tests, structs_have_their_layouts, layouts);
	ADD_ROWS(tests, numbers_are_the_dialects, numbers);
	tcase_add_test(tests, options_come_back_under_our_numbers);
}
