/* The runtime and the snapshots with several threads: nothing is lost without being counted. */
#include <pthread.h>
#include <string.h>

#include "driver/runtime/text.h"
#include "tests/support/session.h"
#include "tests/support/suite.h"

enum { THREADS = 4, FIRINGS = 200000, KEYS = 37, WORD = 8, RECORD_SIZE = 32 };

static const dtrace_actkind_t expression = DTRACEACT_DIFEXPR;

struct worker {
	struct session_thread thread;
	const struct session *session;
	void (*step)(struct worker *worker, uint64_t i);
	pthread_t id;
	uint64_t number;
	uint32_t entries[3];
	bool is_done;
};

static void *work(void *argument)
{
	struct worker *worker = argument;

	session_thread_start(&worker->thread, worker->session);
	for (uint64_t i = 0; i < FIRINGS; i++)
		worker->step(worker, i);
	SHARED_STORE(worker->is_done, true);
	return NULL;
}

/* Starts tracing, and calls collect over and over until every thread has finished. */
static void race(struct session *session, void (*step)(struct worker *, uint64_t),
		 void (*collect)(struct session *, void *), void *totals)
{
	struct worker workers[THREADS];

	session_start(session);
	for (int i = 0; i < THREADS; i++) {
		workers[i] = (struct worker){
			.session = session,
			.step = step,
			.number = (uint64_t)i,
			.entries = { session_entry(session, "read"),
				     session_entry(session, "write"),
				     session_entry(session, "close") },
		};
		ck_assert_int_eq(pthread_create(&workers[i].id, NULL, work, &workers[i]), 0);
	}
	for (int i = 0; i < THREADS; i++) {
		while (!SHARED_LOAD(workers[i].is_done))
			collect(session, totals);
		pthread_join(workers[i].id, NULL);
	}
	session_stop(session);
	collect(session, totals);
}

static uint64_t word_at(const struct session *session, uint64_t offset)
{
	return integer_load(session->data + offset, WORD);
}

static void aggregate_step(struct worker *worker, uint64_t i)
{
	session_fire(&worker->thread, worker->entries[0], i % KEYS, i << 20);
}

__extension__ typedef unsigned __int128 uint128_t;

struct moments {
	uint64_t count;
	uint64_t sum;
	uint128_t squares;
};

static void collect_moments(struct session *session, void *totals)
{
	enum { ENTRY_SIZE = 7 * WORD };
	dtrace_bufdesc_t buffer;

	for (int more = 1; more;) {
		more = session_snapshot(session, DTRACEIOC_AGGSNAP, 0, &buffer);
		for (uint64_t at = 0; at < buffer.dtbd_size; at += ENTRY_SIZE) {
			struct moments *key = (struct moments *)totals + word_at(session, at + 16);

			key->count += word_at(session, at + 24);
			key->sum += word_at(session, at + 32);
			key->squares += (uint128_t)word_at(session, at + 48) << 64 |
					word_at(session, at + 40);
		}
	}
}

START_TEST(aggregations_are_exact_under_snapshots)
{
	struct moments totals[KEYS] = { { 0, 0, 0 } };
	struct moments expected[KEYS] = { { 0, 0, 0 } };
	struct session session;

	session_open(&session, "sim");
	session_option(&session, DTRACEOPT_AGGSIZE, 4096);
	CLAUSE(&session, "read", { expression, .code = session_constant(&session, WORD, 1) },
	       { expression, .code = session_argument(&session, 0) },
	       { DTRACEAGG_STDDEV, .tuple_count = 2, .code = session_argument(&session, 1) });
	race(&session, aggregate_step, collect_moments, totals);
	for (uint64_t i = 0; i < FIRINGS; i++) {
		expected[i % KEYS].count += THREADS;
		expected[i % KEYS].sum += THREADS * (i << 20);
		expected[i % KEYS].squares += (uint128_t)THREADS * (i << 20) * (i << 20);
	}
	ck_assert_mem_eq(totals, expected, sizeof(totals));
	session_close(&session);
}
END_TEST

struct traffic {
	uint64_t received;
	uint64_t dropped;
	uint64_t next[THREADS];
};

static void record_step(struct worker *worker, uint64_t i)
{
	worker->thread.timestamp = i;
	session_fire(&worker->thread, worker->entries[0], worker->number, i);
}

static void collect_records(struct session *session, void *totals)
{
	struct traffic *traffic = totals;
	dtrace_bufdesc_t buffer;

	for (int more = 1; more;) {
		more = session_snapshot(session, DTRACEIOC_BUFSNAP, 0, &buffer);
		traffic->dropped += buffer.dtbd_drops;
		for (uint64_t at = 0; at < buffer.dtbd_size; at += RECORD_SIZE) {
			const uint64_t thread = word_at(session, at + 16);

			if (thread >= THREADS || word_at(session, at + 24) < traffic->next[thread])
				ck_abort_msg("a record is torn, repeated or out of order");
			traffic->next[thread] = word_at(session, at + 24) + 1;
			traffic->received++;
		}
	}
}

static void trace_arguments(struct session *session, const char *probe)
{
	CLAUSE(session, probe, { expression, .code = session_argument(session, 0) },
	       { expression, .code = session_argument(session, 1) });
}

static const dtrace_optval_t buffer_sizes[] = { 64, 4096, 1 << 20 };

START_TEST(each_record_arrives_once_or_is_counted)
{
	struct traffic traffic = { 0 };
	struct session session;

	session_open(&session, "sim");
	session_option(&session, DTRACEOPT_BUFSIZE, buffer_sizes[_i]);
	trace_arguments(&session, "read");
	race(&session, record_step, collect_records, &traffic);
	ck_assert_uint_gt(traffic.received, 0);
	ck_assert_uint_eq(traffic.received + traffic.dropped, (uint64_t)THREADS * FIRINGS);
	session_close(&session);
}
END_TEST

#define LOAD_ARGUMENT(index, into) DIF_INSTR_LDV(DIF_OP_LDGS, DIF_VAR_ARG0 + (index), into)
#define PUSH_KEY LOAD_ARGUMENT(0, 1), DIF_INSTR_PUSHTS(DIF_OP_PUSHTV, 0, 0, 1)

/* read: array[arg0] = arg1. write: faults, by dividing by zero, unless array[arg0] == arg1. */
static void store_and_check(struct session *session)
{
	CLAUSE(session, "read",
	       { expression,
		 .code = CODE(session, 0, PUSH_KEY, LOAD_ARGUMENT(1, 2),
			      DIF_INSTR_STV(DIF_OP_STGAA, SESSION_ARRAY, 2), DIF_INSTR_RET(0)) });
	CLAUSE(session, "write",
	       { expression,
		 .code = CODE(session, 0, PUSH_KEY, DIF_INSTR_LDV(DIF_OP_LDGAA, SESSION_ARRAY, 1),
			      LOAD_ARGUMENT(1, 2), DIF_INSTR_CMP(DIF_OP_CMP, 1, 2),
			      DIF_INSTR_BRANCH(DIF_OP_BE, 7), DIF_INSTR_FMT(DIF_OP_UDIV, 1, 0, 1),
			      DIF_INSTR_RET(0)) });
}

/* Keys of its own must keep their values, while all threads fight over key 0. */
static void array_step(struct worker *worker, uint64_t i)
{
	const uint64_t key = (worker->number + 1) << 32 | i;

	session_fire(&worker->thread, worker->entries[0], key, i + 1);
	session_fire(&worker->thread, worker->entries[0], 0, i % 2 ? UINT64_MAX : 0);
	session_fire(&worker->thread, worker->entries[1], key, i + 1);
	session_fire(&worker->thread, worker->entries[0], key, 0);
	session_fire(&worker->thread, worker->entries[1], key, 0);
}

static void pause_briefly(struct session *session, void *totals)
{
	const struct timespec pause = { 0, 1000000 };

	(void)session;
	(void)totals;
	nanosleep(&pause, NULL);
}

START_TEST(array_cells_are_reused_without_mixing_keys)
{
	struct session session;

	session_open(&session, "sim");
	session_option(&session, DTRACEOPT_DYNVARSIZE, 2048);
	store_and_check(&session);
	race(&session, array_step, pause_briefly, NULL);
	ck_assert_uint_eq(session_status(&session).dtst_errors, 0);
	ck_assert_uint_eq(session_status(&session).dtst_dyndrops, 0);
	session_close(&session);
}
END_TEST

START_TEST(records_are_binned_by_cpu_in_time_order)
{
	struct session_thread threads[2];
	struct session session;
	dtrace_bufdesc_t buffer;

	session_open(&session, "user");
	trace_arguments(&session, "read");
	session_start(&session);

	const uint32_t cpus = session.driver->run.cpu_count;

	session_thread_start(&threads[0], &session);
	session_thread_start(&threads[1], &session);
	for (uint32_t i = 0; i < 3 * cpus; i++) {
		struct session_thread *thread = &threads[i / cpus % 2];

		thread->timestamp = i;
		thread->cpu = i % cpus;
		session_fire(thread, session_entry(&session, "read"), i, 0);
	}
	for (uint32_t cpu = 0; cpu < cpus; cpu++) {
		ck_assert_int_eq(session_snapshot(&session, DTRACEIOC_BUFSNAP, cpu, &buffer), 0);
		ck_assert_uint_eq(buffer.dtbd_size, 3 * RECORD_SIZE);
		for (uint64_t i = 0; i < 3; i++)
			ck_assert_uint_eq(word_at(&session, i * RECORD_SIZE + 16), i * cpus + cpu);
	}
	session_close(&session);
}
END_TEST

START_TEST(a_pass_over_the_cpus_has_one_horizon)
{
	struct session_thread thread;
	struct session session;
	dtrace_bufdesc_t first, buffer;

	session_open(&session, "user");
	trace_arguments(&session, "read");
	session_start(&session);

	const uint32_t last = session.driver->run.cpu_count - 1;

	session_thread_start(&thread, &session);
	session_snapshot(&session, DTRACEIOC_BUFSNAP, 0, &first);
	thread.cpu = last;
	session_fire(&thread, session_entry(&session, "read"), 0, 0);
	for (uint32_t cpu = 1; cpu <= last; cpu++) {
		session_snapshot(&session, DTRACEIOC_BUFSNAP, cpu, &buffer);
		ck_assert_uint_eq(buffer.dtbd_size, 0);
		ck_assert_uint_eq(buffer.dtbd_timestamp, first.dtbd_timestamp);
	}
	session_snapshot(&session, DTRACEIOC_BUFSNAP, last, &buffer);
	ck_assert_uint_eq(buffer.dtbd_size, RECORD_SIZE);
	session_close(&session);
}
END_TEST

START_TEST(slots_run_out_and_come_back)
{
	struct traffic traffic = { 0 };
	struct session_thread thread;
	struct session session;

	session_open(&session, "sim");
	trace_arguments(&session, "read");
	session_start(&session);
	for (int i = 0; i <= SEGMENT_SLOTS_MAX; i++) {
		session_thread_start(&thread, &session);
		session_fire(&thread, session_entry(&session, "read"), 0, (uint64_t)i);
	}
	ck_assert_int_eq(thread.slot, -1);
	runtime_release_slot(thread.firing.image, thread.firing.segment, 7);
	session_thread_start(&thread, &session);
	ck_assert_int_eq(thread.slot, 7);
	session_fire(&thread, session_entry(&session, "read"), 1, 0);
	collect_records(&session, &traffic);
	ck_assert_uint_eq(traffic.received, SEGMENT_SLOTS_MAX + 1);
	ck_assert_uint_eq(traffic.dropped, 1);
	session_close(&session);
}
END_TEST

START_TEST(an_untrusted_thread_runs_no_command)
{
	struct session_thread thread;
	struct session session;
	dtrace_bufdesc_t buffer;

	session_open(&session, "sim");
	CLAUSE(&session, "BEGIN", { DTRACEACT_SYSTEM, .format = "true" });
	CLAUSE(&session, "read", { DTRACEACT_SYSTEM, .format = "true" });
	session_option(&session, DTRACEOPT_DESTRUCTIVE, 0);
	session_start(&session);
	session_thread_start(&thread, &session);
	session_fire(&thread, session_entry(&session, "read"), 0, 0);
	session_snapshot(&session, DTRACEIOC_BUFSNAP, 0, &buffer);
	ck_assert_uint_eq(buffer.dtbd_size, 24);
	ck_assert_uint_eq(integer_load(session.data, sizeof(dtrace_epid_t)), 1);
	ck_assert_uint_eq(buffer.dtbd_drops, 1);
	session_close(&session);
}
END_TEST

static uint64_t next_random(uint64_t *state)
{
	*state ^= *state << 13;
	*state ^= *state >> 7;
	return *state ^= *state << 17;
}

/* Small numbers pass for offsets and counts, so they get further than large ones. */
static void scribble(const struct session_thread *thread, uint64_t *random)
{
	const struct image *image = thread->firing.image;
	char *segment = (char *)thread->firing.segment;
	char *slot = (char *)thread->firing.slot;
	const struct {
		char *base;
		struct span span;
	} areas[] = {
		{ segment, { 0, sizeof(struct segment) } },
		{ segment, image->cell_states },
		{ segment, image->cell_reaches },
		{ segment, image->speculation_states },
		{ segment, image->speculations },
		{ slot, { 0, sizeof(struct slot) } },
		{ slot, image->ring },
		{ slot, image->buckets[*random % 2] },
		{ slot, image->tallies[*random % 2] },
	};
	const size_t area = next_random(random) % COUNT_OF(areas);
	uint32_t *words = SPAN_AT(areas[area].base, uint32_t, areas[area].span);
	const uint64_t index = next_random(random) % (min_u64(areas[area].span.size, 512) / 4);
	const uint64_t value = next_random(random);

	words[index] = (uint32_t)value >> (value >> 59);
	thread->firing.segment->activity = ACTIVITY_ACTIVE;
}

static void use_everything(struct session *session)
{
	const dtrace_difo_t *one = session_constant(session, WORD, 1);

	store_and_check(session);
	trace_arguments(session, "read");
	CLAUSE(session, "read", { expression, .code = one },
	       { expression, .code = session_argument(session, 0) },
	       { DTRACEAGG_AVG, .tuple_count = 2, .code = one });
	CLAUSE(session, "read",
	       { expression, .code = CODE(session, 0, DIF_INSTR_CALL(DIF_SUBR_SPECULATION, 1),
					  DIF_INSTR_RET(0)) });
	CLAUSE(session, "read", { DTRACEACT_SPECULATE, .code = one }, { expression, .code = one });
	CLAUSE(session, "write", { DTRACEACT_COMMIT, .code = one });
}

static void check_well_formed(const struct session *session, const dtrace_bufdesc_t *buffer)
{
	const struct enablings *enablings = &session->driver->enablings;
	uint64_t at = 0;

	while (at < buffer->dtbd_size) {
		const dtrace_epid_t epid = (dtrace_epid_t)integer_load(session->data + at, 4);
		const struct enabling *enabling = enabling_by_epid(enablings, epid);

		if (epid != DTRACE_EPIDNONE && !enabling)
			ck_abort_msg("EPID %u does not exist", epid);
		at += enabling ? enabling_clause(enablings, enabling)->image->record_size : 4;
	}
	if (at != buffer->dtbd_size)
		ck_abort_msg("the last record is cut short");
}

static const dtrace_optval_t policies[] = { DTRACEOPT_BUFPOLICY_SWITCH, DTRACEOPT_BUFPOLICY_RING,
					    DTRACEOPT_BUFPOLICY_FILL };

START_TEST(scribbling_harms_neither_firings_nor_snapshots)
{
	uint64_t random = 1;

	for (int round = 0; round < 60; round++) {
		struct session_thread thread;
		struct session session;
		dtrace_bufdesc_t buffer;

		session_open(&session, "sim");
		session_option(&session, DTRACEOPT_BUFPOLICY, policies[_i]);
		session_option(&session, DTRACEOPT_BUFSIZE, 512);
		session_option(&session, DTRACEOPT_AGGSIZE, 512);
		session_option(&session, DTRACEOPT_DYNVARSIZE, 1024);
		use_everything(&session);
		session_start(&session);
		session_thread_start(&thread, &session);
		for (uint64_t i = 1; i <= 300; i++) {
			scribble(&thread, &random);
			session_fire(&thread, session_entry(&session, i % 3 ? "read" : "write"),
				     i % 11, i % 5);
			if (i == 300)
				session_stop(&session);
			if (i % 6 == 0)
				session_snapshot(&session, DTRACEIOC_AGGSNAP, 0, &buffer);
			if (i % 4 == 0 && run_can_snapshot(session.driver)) {
				session_snapshot(&session, DTRACEIOC_BUFSNAP, 0, &buffer);
				check_well_formed(&session, &buffer);
			}
		}
		session_close(&session);
	}
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_test(tests, aggregations_are_exact_under_snapshots);
	ADD_ROWS(tests, each_record_arrives_once_or_is_counted, buffer_sizes);
	tcase_add_test(tests, array_cells_are_reused_without_mixing_keys);
	tcase_add_test(tests, records_are_binned_by_cpu_in_time_order);
	tcase_add_test(tests, a_pass_over_the_cpus_has_one_horizon);
	tcase_add_test(tests, slots_run_out_and_come_back);
	tcase_add_test(tests, an_untrusted_thread_runs_no_command);
	ADD_ROWS(tests, scribbling_harms_neither_firings_nor_snapshots, policies);
}
