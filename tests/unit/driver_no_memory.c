/*
 * Fails each allocation of a whole run in turn. Data is delivered, counted as dropped, or refused.
 */
#include <errno.h>

#include "dof/write.h"
#include "tests/support/scarcity.h"
#include "tests/support/session.h"
#include "tests/support/suite.h"

enum { BUFFER_SIZE = 256 };

/* Returns 0, ENOMEM from a request, or EIO if data went missing without a word. */
static int run_to_the_end(struct session *session, void *image)
{
	static const int snapshots[] = { DTRACEIOC_BUFSNAP, DTRACEIOC_AGGSNAP };
	char data[BUFFER_SIZE];
	processorid_t cpu;

	if (session_request(session, DTRACEIOC_ENABLE, image) < 0 || session_go(session) < 0 ||
	    session_request(session, DTRACEIOC_STOP, &cpu) < 0)
		return errno;
	for (size_t i = 0; i < COUNT_OF(snapshots); i++) {
		dtrace_bufdesc_t buffer = { .dtbd_data = data };

		if (session_request(session, snapshots[i], &buffer) < 0)
			return errno;
		if ((buffer.dtbd_size > 0) + buffer.dtbd_drops != 1)
			return EIO;
	}
	return 0;
}

START_TEST(each_allocation_may_fail)
{
	int failures = 0;

	for (bool has_failed = true; has_failed; failures += has_failed) {
		struct buffer image = { 0 };
		struct session session;
		struct error error;

		session_open(&session, "sim");
		session_option(&session, DTRACEOPT_BUFSIZE, BUFFER_SIZE);
		session_option(&session, DTRACEOPT_AGGSIZE, BUFFER_SIZE);
		CLAUSE(&session, "BEGIN", { DTRACEACT_PRINTF, .format = "hello" },
		       { DTRACEACT_DIFEXPR, .code = session_argument(&session, 0) },
		       { DTRACEAGG_COUNT, .tuple_count = 1 });
		ck_assert_int_eq(dof_write(&image, &session.program, 0, &error), 0);

		allocation_countdown = failures + 1;

		const int code = run_to_the_end(&session, image.bytes);

		has_failed = allocation_countdown == 0;
		allocation_countdown = 0;
		ck_assert_msg(code == 0 || (has_failed && code == ENOMEM),
			      "allocation %d: error %d", failures + 1, code);
		buffer_free(&image);
		session_close(&session);
	}
	ck_assert_int_gt(failures, 10);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_test(tests, each_allocation_may_fail);
}
