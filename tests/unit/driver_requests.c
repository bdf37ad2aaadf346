/* The driver's requests, one at a time: their answers, their errors and the order they need. */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "driver/runtime/text.h"
#include "tests/support/session.h"
#include "tests/support/suite.h"

static struct session session;

static void open_simulator(void)
{
	session_open(&session, "sim");
}

static void close_simulator(void)
{
	session_close(&session);
}

static void assert_refused(int result, int code, const char *cause)
{
	const int actual = errno;
	struct error error;

	ck_assert_int_eq(result, -1);
	ck_assert_int_eq(actual, code);
	ck_assert_int_eq(session_request(&session, DRIVERIOC_EXPLAIN, &error), 0);
	ck_assert_msg(strstr(error.message, cause), "the cause is \"%s\"", error.message);
}

static const struct {
	dtrace_probedesc_t pattern;
	int count;
	uint64_t interval; /* of the last match */
} patterns[] = {
	{ { 0, "dtrace", "", "", "" }, 3, 0 },
	{ { 0, "", "", "", "E[NR]*" }, 2, 0 },
	{ { 0, "", "", "", "begin" }, 0, 0 },
	{ { 0, "sys*", "", "open?t", "" }, 2, 0 },
	{ { 0, "syscall", "libc", "read", "" }, 0, 0 },
	{ { 0, "profile", "", "", "tick-*" }, 6, 200000 },
	{ { 0, "", "", "", "tick-7" }, 1, 142857142 },
	{ { 0, "", "", "", "tick-3MSEC" }, 1, 3000000 },
	{ { 0, "", "", "", "profile-2min" }, 1, 120000000000 },
	{ { 0, "", "", "", "tick-200us" }, 1, 200000 },
	{ { 0, "", "", "", "tick-199us" }, 0, 0 },
	{ { 0, "", "", "", "tick-5001hz" }, 0, 0 },
	{ { 0, "", "", "", "tick-0" }, 0, 0 },
	{ { 0, "", "", "", "tick--1s" }, 0, 0 },
	{ { 0, "", "", "", "tick-1week" }, 0, 0 },
	{ { 0, "", "", "", "tick-999999999999d" }, 0, 0 },
};

START_TEST(patterns_match)
{
	dtrace_probedesc_t probe = patterns[_i].pattern;
	dtrace_id_t last = 0;
	int count = 0;

	for (; session_request(&session, DTRACEIOC_PROBEMATCH, &probe) == 0; count++) {
		last = probe.dtpd_id;
		probe = patterns[_i].pattern;
		probe.dtpd_id = last + 1;
	}
	ck_assert_int_eq(errno, ESRCH);
	ck_assert_int_eq(count, patterns[_i].count);
	if (patterns[_i].interval)
		ck_assert_uint_eq(probe_by_id(&session.driver->probes, last)->data,
				  patterns[_i].interval);
}
END_TEST

START_TEST(a_record_is_laid_out_as_on_illumos)
{
	union {
		dtrace_eprobedesc_t probe;
		char room[sizeof(dtrace_eprobedesc_t) + 3 * sizeof(dtrace_recdesc_t)];
	} reply = { .probe = { .dtepd_epid = 1, .dtepd_nrecs = 4 } };
	const dtrace_recdesc_t *records =
		(dtrace_recdesc_t *)(reply.room + offsetof(dtrace_eprobedesc_t, dtepd_rec));
	char text[8];
	dtrace_fmtdesc_t format = { .dtfd_string = text, .dtfd_length = 0 };
	dtrace_bufdesc_t buffer;

	CLAUSE(&session, "BEGIN",
	       { DTRACEACT_DIFEXPR, .code = session_constant(&session, 1, 0x1ff) },
	       { DTRACEACT_PRINTF, .format = "%d", .code = session_constant(&session, 8, 42) },
	       { DTRACEACT_USTACK, .argument = 2 },
	       { DTRACEACT_EXIT, .code = session_constant(&session, 4, 3) });
	session_start(&session);
	ck_assert_int_eq(session_request(&session, DTRACEIOC_EPROBE, &reply), 0);
	ck_assert_uint_eq(reply.probe.dtepd_probeid, PROBE_BEGIN);
	ck_assert_uint_eq(reply.probe.dtepd_size, 52);
	ck_assert_uint_eq(records[0].dtrd_offset, 12);
	ck_assert_uint_eq(records[1].dtrd_offset, 16);
	ck_assert_uint_eq(records[2].dtrd_size, 24);
	ck_assert_uint_eq(records[3].dtrd_offset, 48);

	format.dtfd_format = records[1].dtrd_format;
	ck_assert_int_eq(session_request(&session, DTRACEIOC_FORMAT, &format), 0);
	ck_assert_int_eq(format.dtfd_length, 3);
	ck_assert_int_eq(session_request(&session, DTRACEIOC_FORMAT, &format), 0);
	ck_assert_str_eq(text, "%d");

	session_snapshot(&session, DTRACEIOC_BUFSNAP, 0, &buffer);
	ck_assert_uint_eq(buffer.dtbd_size, 52);
	ck_assert_uint_eq(integer_load(session.data + 12, 1), 0xff);
	ck_assert_uint_eq(integer_load(session.data + 16, 8), 42);
	ck_assert(session_status(&session).dtst_exiting);
}
END_TEST

START_TEST(requests_keep_their_order)
{
	dtrace_bufdesc_t buffer = { .dtbd_cpu = 0 };
	dtrace_status_t status;
	processorid_t cpu;

	assert_refused(session_request(&session, DTRACEIOC_STATUS, &status), ENOENT, "not started");
	assert_refused(session_request(&session, DTRACEIOC_STOP, &cpu), EINVAL, "not under way");
	assert_refused(session_request(&session, DTRACEIOC_BUFSNAP, &buffer), ENOENT, "no buffer");
	assert_refused(session_request(&session, DTRACEIOC_GO, NULL), EFAULT, "argument");
	assert_refused(session_request(&session, DTRACEIOC | 99, &cpu), ENOTTY, "no request");
	session_option(&session, DTRACEOPT_BUFPOLICY, DTRACEOPT_BUFPOLICY_RING);
	session_start(&session);
	assert_refused(session_go(&session), EBUSY, "already");
	assert_refused(session_enable(&session), EBUSY, "once tracing has started");
	assert_refused(session_request(&session, DTRACEIOC_BUFSNAP, &buffer), EBUSY, "stopped");
}
END_TEST

static const struct {
	struct dof_action actions[2];
	int code;
	const char *cause;
} bad_clauses[] = {
	{ { { .kind = DTRACEACT_STACK }, { .kind = 0x0999 } }, EINVAL, "no action of kind" },
	{ { { .kind = DTRACEACT_STACK }, { .kind = DTRACEACT_PANIC } }, ENOTSUP, "use exit()" },
	{ { { .kind = DTRACEACT_STACK }, { .kind = DTRACEACT_BREAKPOINT } },
	  ENOTSUP,
	  "use stop()" },
	{ { { .kind = DTRACEACT_STACK }, { .kind = DTRACEACT_CHILL } }, ENOTSUP, "remove it" },
	{ { { .kind = DTRACEACT_STACK }, { .kind = DTRACEACT_EXIT } }, EINVAL, "exit()" },
	{ { { .kind = DTRACEACT_STACK }, { .kind = DTRACEACT_SPECULATE } },
	  EINVAL,
	  "may not follow" },
	{ { { .kind = DTRACEACT_COMMIT }, { .kind = DTRACEACT_STACK } }, EINVAL, "commits" },
	{ { { .kind = DTRACEACT_SPECULATE }, { .kind = DTRACEACT_STOP } }, EINVAL, "speculative" },
	{ { { .kind = DTRACEACT_STOP }, { DTRACEAGG_COUNT, .tuple_count = 1 } }, EINVAL, "key" },
	{ { { .kind = DTRACEACT_STACK }, { DTRACEAGG_LQUANTIZE, .tuple_count = 1 } },
	  EINVAL,
	  "parameters" },
};

START_TEST(a_bad_clause_leaves_nothing_enabled)
{
	dtrace_bufdesc_t buffer;

	CLAUSE(&session, "BEGIN", { .kind = DTRACEACT_STACK });
	session_clause(&session, "BEGIN", bad_clauses[_i].actions, 2);
	assert_refused(session_enable(&session), bad_clauses[_i].code, bad_clauses[_i].cause);
	session_start(&session);
	session_snapshot(&session, DTRACEIOC_BUFSNAP, 0, &buffer);
	ck_assert_uint_eq(buffer.dtbd_size, 0);
}
END_TEST

static const struct {
	struct dof_option option;
	dtrace_actkind_t kind;
	int code;
	const char *cause;
} bad_starts[] = {
	{ { DTRACEOPT_BUFSIZE, 0 }, DTRACEACT_STACK, ENOSPC, "bufsize" },
	{ { DTRACEOPT_BUFSIZE, 7 }, DTRACEACT_STACK, E2BIG, "bufsize" },
	{ { DTRACEOPT_BUFSIZE, INT64_C(1) << 40 }, DTRACEACT_STACK, ENOMEM, "bufresize" },
	{ { DTRACEOPT_SPECSIZE, 0 }, DTRACEACT_SPECULATE, ENOSPC, "specsize" },
	{ { DTRACEOPT_STRSIZE, 0 }, DTRACEACT_STACK, EINVAL, "strsize" },
	{ { DTRACEOPT_CPU, 1 }, DTRACEACT_STACK, EINVAL, "no CPU 1" },
	{ { DTRACEOPT_STACKFRAMES, INT64_MAX }, DTRACEACT_STACK, E2BIG, "records more than" },
	{ { DTRACEOPT_QUIET, 0 }, DTRACEACT_STOP, EACCES, "destructive" },
};

START_TEST(go_refuses_what_cannot_run)
{
	CLAUSE(&session, "BEGIN", { .kind = bad_starts[_i].kind });
	session_option(&session, DTRACEOPT_BUFRESIZE, DTRACEOPT_BUFRESIZE_MANUAL);
	session_option(&session, bad_starts[_i].option.option, bad_starts[_i].option.value);
	ck_assert_int_eq(session_enable(&session), 1);
	assert_refused(session_go(&session), bad_starts[_i].code, bad_starts[_i].cause);
}
END_TEST

START_TEST(system_calls_need_a_process)
{
	session_close(&session);
	session_open(&session, "user");
	session.driver->has_process = false;
	CLAUSE(&session, "read", { .kind = DTRACEACT_STACK });
	ck_assert_int_eq(session_enable(&session), 1);
	assert_refused(session_go(&session), ENOTSUP, "syscall::read:entry needs a process");
}
END_TEST

START_TEST(a_later_probe_meets_the_retained_clauses)
{
	const struct probe model = { .provider = &syscall_provider,
				     .fields = { "syscall", "", "latecomer", "entry" } };
	struct session_thread thread;
	dtrace_bufdesc_t buffer;

	CLAUSE(&session, "late*", { DTRACEACT_DIFEXPR, .code = session_constant(&session, 4, 1) });
	CLAUSE(&session, "*comer", { DTRACEACT_DIFEXPR, .code = session_constant(&session, 4, 2) });
	session_start(&session);
	ck_assert_ptr_nonnull(probe_add(&session.driver->probes, &model));
	ck_assert_int_eq(session_request(&session, DTRACEIOC_ENABLE, NULL), 2);
	ck_assert_int_eq(session_request(&session, DTRACEIOC_ENABLE, NULL), 0);
	session_thread_start(&thread, &session);
	session_fire(&thread, session_entry(&session, "latecomer"), 0, 0);
	session_snapshot(&session, DTRACEIOC_BUFSNAP, 0, &buffer);
	ck_assert_uint_eq(buffer.dtbd_size, 32);
	ck_assert_uint_eq(integer_load(session.data + 12, 4), 1);
	ck_assert_uint_eq(integer_load(session.data + 28, 4), 2);
}
END_TEST

static void enable_tick(const char *name)
{
	CLAUSE(&session, "X", { DTRACEACT_DIFEXPR, .code = session_constant(&session, 4, 1) });
	session.program.enablings.items[0].probe.name = name;
	session_start(&session);
}

START_TEST(virtual_time_moves_only_in_wait)
{
	struct driver_wait wait = { .deadline = 25000000, .wanted = DRIVER_WAKE_STATUS };
	dtrace_bufdesc_t buffer;
	struct driver_event event;
	uint64_t time;

	enable_tick("tick-10ms");
	ck_assert_int_eq(session_request(&session, DRIVERIOC_WAIT, &wait), 0);
	ck_assert_uint_eq(wait.reasons, 0);
	session_snapshot(&session, DTRACEIOC_BUFSNAP, 0, &buffer);
	ck_assert_uint_eq(buffer.dtbd_size, 32);

	wait = (struct driver_wait){ .deadline = UINT64_MAX, .wanted = DRIVER_WAKE_DATA };
	ck_assert_int_eq(session_request(&session, DRIVERIOC_WAIT, &wait), 0);
	ck_assert_int_eq(session_request(&session, DRIVERIOC_CLOCK, &time), 0);
	ck_assert_uint_eq(time, 30000000);

	wait.wanted = DRIVER_WAKE_STATUS;
	do
		ck_assert_int_eq(session_request(&session, DRIVERIOC_WAIT, &wait), 0);
	while (wait.reasons == 0);
	ck_assert(session_status(&session).dtst_exiting);
	ck_assert_int_eq(session_request(&session, DRIVERIOC_EVENT, &event), 0);
	ck_assert_ptr_nonnull(strstr(event.message, "limit"));
}
END_TEST

START_TEST(real_ticks_fire_without_a_request)
{
	const struct timespec pause = { 0, 1000000 };

	session_close(&session);
	session_open(&session, "user");
	enable_tick("tick-1ms");
	while (!records_are_waiting(&session.driver->run))
		nanosleep(&pause, NULL);
	session_stop(&session);
	ck_assert(records_are_waiting(&session.driver->run));
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_checked_fixture(tests, open_simulator, close_simulator);
	ADD_ROWS(tests, patterns_match, patterns);
	tcase_add_test(tests, a_record_is_laid_out_as_on_illumos);
	tcase_add_test(tests, requests_keep_their_order);
	ADD_ROWS(tests, a_bad_clause_leaves_nothing_enabled, bad_clauses);
	ADD_ROWS(tests, go_refuses_what_cannot_run, bad_starts);
	tcase_add_test(tests, system_calls_need_a_process);
	tcase_add_test(tests, a_later_probe_meets_the_retained_clauses);
	tcase_add_test(tests, virtual_time_moves_only_in_wait);
	tcase_add_test(tests, real_ticks_fire_without_a_request);
}
