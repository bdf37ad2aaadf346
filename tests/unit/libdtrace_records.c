/*
 * The consumer against buffers that a test makes up. The simulator describes the clauses, and a
 * vector in front of it supplies three CPUs' records and a few symbols.
 */
#include <dtrace/ext.h>
#include <errno.h>
#include <string.h>

#include "base/buffer.h"
#include "driver/driver.h"
#include "tests/support/suite.h"

enum { CPUS = 3, LIBRARY_START = 0x1000, FUNCTION_SIZE = 0x100 };

struct rig {
	struct driver *driver;
	dtrace_hdl_t *dtp;
	struct buffer records[CPUS];
	struct buffer aggregations;
	uint64_t snapshot_times[CPUS];
	uint64_t drops;
	struct buffer text;
};

static int take_snapshot(struct rig *rig, struct buffer *data, dtrace_bufdesc_t *snapshot)
{
	memcpy(snapshot->dtbd_data, buffer_text(data), data->size);
	snapshot->dtbd_size = data->size;
	snapshot->dtbd_timestamp = rig->snapshot_times[snapshot->dtbd_cpu];
	snapshot->dtbd_drops = rig->drops;
	rig->drops = 0;
	buffer_truncate(data, 0);
	return 0;
}

/* The library holds two functions, and then code with no name. */
static int name_address(struct driver_symbol *symbol)
{
	static const char *const names[] = { "first", "second", NULL };
	const uint64_t index = (symbol->address - LIBRARY_START) / FUNCTION_SIZE;

	errno = ENOENT;
	if (index >= COUNT_OF(names))
		return -1;
	symbol->object = symbol->pid ? "lib.so" : "vmlinux";
	symbol->name = names[index];
	symbol->start = LIBRARY_START + (symbol->name ? index * FUNCTION_SIZE : 0);
	return 0;
}

static int rig_ioctl(void *context, int request, void *argument)
{
	struct rig *rig = context;
	dtrace_bufdesc_t *snapshot = argument;

	if (request == DTRACEIOC_BUFSNAP)
		return take_snapshot(rig, &rig->records[snapshot->dtbd_cpu], snapshot);
	if (request == DTRACEIOC_AGGSNAP)
		return take_snapshot(rig, &rig->aggregations, snapshot);
	if (request == DRIVERIOC_SYMBOL)
		return name_address(argument);
	return driver_ioctl(rig->driver, request, argument);
}

static long count_cpus(void *context, int name)
{
	(void)context;
	(void)name;
	return CPUS;
}

static int collect(const dtrace_bufdata_t *data, void *rig)
{
	buffer_puts(&((struct rig *)rig)->text, data->dtbda_buffered);
	return DTRACE_HANDLE_OK;
}

static int collect_drop(const dtrace_dropdata_t *data, void *rig)
{
	buffer_puts(&((struct rig *)rig)->text, data->dtdda_msg);
	return DTRACE_HANDLE_OK;
}

/* The clauses have EPIDs from 1, in order. */
static void rig_start(struct rig *rig, const char *source)
{
	static const dtrace_vector_t vector = { .dtv_ioctl = rig_ioctl, .dtv_sysconf = count_cpus };

	*rig = (struct rig){ .driver = driver_open(), .snapshot_times = { 100, 100, 100 } };
	rig->dtp = dtrace_vopen(DTRACE_VERSION, 0, NULL, &vector, rig);
	ck_assert_int_eq(dtrace_setopt(rig->dtp, "engine", "sim"), 0);
	ck_assert_int_eq(dtrace_setopt(rig->dtp, "quiet", NULL), 0);
	ck_assert_int_eq(dtrace_handle_buffered(rig->dtp, collect, rig), 0);

	dtrace_prog_t *program = dtrace_program_strcompile(rig->dtp, source, DTRACE_PROBESPEC_NAME,
							   DTRACE_C_ZDEFS, 0, NULL);

	ck_assert_msg(dtrace_program_exec(rig->dtp, program, NULL) == 0 && dtrace_go(rig->dtp) == 0,
		      "%s", dtrace_errmsg(rig->dtp, dtrace_errno(rig->dtp)));
}

static void rig_end(struct rig *rig)
{
	dtrace_close(rig->dtp);
	driver_close(rig->driver);
	for (size_t cpu = 0; cpu < CPUS; cpu++)
		buffer_free(&rig->records[cpu]);
	buffer_free(&rig->aggregations);
	buffer_free(&rig->text);
}

/* Each word is aligned, as the driver lays them out. */
static void add_firing(struct rig *rig, int cpu, dtrace_epid_t epid, uint64_t time,
		       const uint64_t *words, size_t size)
{
	dtrace_rechdr_t header = { .dtrh_epid = epid };

	DTRACE_RECORD_STORE_TIMESTAMP(&header, time);
	buffer_append(&rig->records[cpu], &header, sizeof(header));
	buffer_repeat(&rig->records[cpu], 0, sizeof(dtrace_epid_t));
	buffer_append(&rig->records[cpu], words, size);
}

#define WORDS(...) (const uint64_t[]){ __VA_ARGS__ }, sizeof((const uint64_t[]){ __VA_ARGS__ })

static void expect_pass(struct rig *rig, const char *text)
{
	ck_assert_int_eq(dtrace_consume(rig->dtp, NULL, NULL, NULL, NULL), 0);
	ck_assert_str_eq(buffer_text(&rig->text), text);
	buffer_truncate(&rig->text, 0);
}

#define NUMBER_CLAUSE "tick-1s { printf(\"%d \", arg0); }"

static void add_timed(struct rig *rig, int cpu, uint64_t time)
{
	add_firing(rig, cpu, 1, time, WORDS(time));
}

START_TEST(firings_come_in_time_order)
{
	struct rig rig;

	rig_start(&rig, NUMBER_CLAUSE);
	add_timed(&rig, 0, 3);
	add_timed(&rig, 0, 6);
	add_timed(&rig, 1, 2);
	add_timed(&rig, 1, 4);
	add_timed(&rig, 2, 1);
	add_timed(&rig, 2, 5);
	add_timed(&rig, 2, 150);
	rig.snapshot_times[2] = 160;
	expect_pass(&rig, "1 2 3 4 5 6 ");

	/* The firing at 150 has waited, and rightly: this one came after CPU 0's snapshot. */
	add_timed(&rig, 0, 120);
	add_timed(&rig, 2, 170);
	for (size_t cpu = 0; cpu < CPUS; cpu++)
		rig.snapshot_times[cpu] = 200;
	expect_pass(&rig, "120 150 170 ");
	rig_end(&rig);
}
END_TEST

START_TEST(order_by_cpu_on_request)
{
	struct rig rig;

	rig_start(&rig, "#pragma D option temporal=no\n" NUMBER_CLAUSE);
	add_timed(&rig, 1, 1);
	add_timed(&rig, 0, 2);
	add_timed(&rig, 0, 3);
	expect_pass(&rig, "2 3 1 ");
	rig_end(&rig);
}
END_TEST

START_TEST(wild_time_blocks_nothing)
{
	struct rig rig;

	rig_start(&rig, NUMBER_CLAUSE);
	add_firing(&rig, 0, 1, UINT64_MAX, WORDS(7));
	add_timed(&rig, 0, 8);
	expect_pass(&rig, "7 8 ");
	rig_end(&rig);
}
END_TEST

START_TEST(corrupt_data_is_refused)
{
	struct rig rig;

	rig_start(&rig, NUMBER_CLAUSE "tick-1s { @ = count(); }");
	add_firing(&rig, 0, UINT32_MAX, 1, WORDS(1));
	ck_assert_int_eq(dtrace_consume(rig.dtp, NULL, NULL, NULL, NULL), -1);
	ck_assert_int_eq(dtrace_errno(rig.dtp), EDT_DMISMATCH);

	/* A firing that is cut short, and one of a clause that records nothing. */
	for (dtrace_epid_t epid = 1; epid <= 2; epid++) {
		add_firing(&rig, 0, epid, 1, (const uint64_t[]){ 0 }, 4);
		ck_assert_int_eq(dtrace_consume(rig.dtp, NULL, NULL, NULL, NULL), -1);
		ck_assert_int_eq(dtrace_errno(rig.dtp), EDT_DOFFSET);
	}
	buffer_append(&rig.aggregations, WORDS(1, 1));
	ck_assert_int_eq(dtrace_aggregate_snap(rig.dtp), -1);
	ck_assert_int_eq(dtrace_errno(rig.dtp), EDT_DOFFSET);
	ck_assert_uint_eq(rig.text.size, 0);
	rig_end(&rig);
}
END_TEST

START_TEST(strings_end_with_their_record)
{
	struct rig rig;

	rig_start(
		&rig,
		"#pragma D option strsize=16\ntick-1s { printf(\"%s|%S\", execname, probename); }");
	buffer_append(&rig.records[0], &(dtrace_rechdr_t){ 1, 0, 1 }, sizeof(dtrace_rechdr_t));

	dtrace_eprobedesc_t layout = { .dtepd_epid = 1, .dtepd_nrecs = 1 };

	ck_assert_int_eq(driver_ioctl(rig.driver, DTRACEIOC_EPROBE, &layout), 0);
	buffer_repeat(&rig.records[0], 'x', layout.dtepd_size - sizeof(dtrace_rechdr_t));
	expect_pass(&rig, "xxxxxxxxxxxxxxxx|xxxxxxxxxxxxxxxx");
	rig_end(&rig);
}
END_TEST

START_TEST(drops_need_a_handler)
{
	struct rig rig;

	rig_start(&rig, NUMBER_CLAUSE);
	rig.drops = 1;
	ck_assert_int_eq(dtrace_consume(rig.dtp, NULL, NULL, NULL, NULL), -1);
	ck_assert_int_eq(dtrace_errno(rig.dtp), EDT_DROPABORT);
	ck_assert_int_eq(dtrace_handle_drop(rig.dtp, collect_drop, &rig), 0);
	rig.drops = 5;
	expect_pass(&rig, "5 drops on CPU 0\n");
	rig_end(&rig);
}
END_TEST

START_TEST(stacks_are_named)
{
	struct rig rig;

	rig_start(&rig, "#pragma D option stackindent=2\n"
			"tick-1s { ustack(5); } tick-1s { stack(1); }"
			"tick-1s { printf(\"%a %a\", arg0, arg1); }");
	add_firing(&rig, 0, 1, 1, WORDS(42, 0x1000, 0x1104, 0x1208, 0x9000, 0));
	add_firing(&rig, 0, 2, 2, WORDS(0x1001));
	add_firing(&rig, 0, 3, 3, WORDS(0x1110, 5));
	expect_pass(&rig, "\n  lib.so`first\n  lib.so`second+0x4\n  lib.so`0x1208\n  0x9000\n"
			  "\n  vmlinux`first+0x1\nvmlinux`second+0x10 0x5");
	rig_end(&rig);
}
END_TEST

START_TEST(addresses_that_print_alike_are_one_key)
{
	static const uint64_t addresses[] = { 0x1004, 0x1108, 0x1010 };
	struct rig rig;

	rig_start(&rig, "tick-1s { @f[usym(arg0)] = count(); @m[umod(arg0)] = count(); }"
			"tick-1s { printa(\"%A=%@d \", @f); printa(\"%A=%@d\", @m); }");
	for (uint64_t id = 1; id <= 2; id++) {
		for (size_t i = 0; i < COUNT_OF(addresses); i++)
			buffer_append(&rig.aggregations, WORDS(id, id, 42, addresses[i], 1));
	}
	add_firing(&rig, 0, 2, 1, WORDS(1, 2));
	expect_pass(&rig, "lib.so`second=1 lib.so`first=2 lib.so=3");
	rig_end(&rig);
}
END_TEST

static int note_flow(const dtrace_probedata_t *data, void *rig)
{
	buffer_printf(&((struct rig *)rig)->text, "%*s%s%s\n", data->dtpda_indent, "",
		      data->dtpda_prefix, data->dtpda_pdesc->dtpd_func);
	return DTRACE_CONSUME_NEXT;
}

START_TEST(flow_is_shown_once_for_each_probe)
{
	static const dtrace_epid_t epids[] = { 1, 2, 1, 3, 4, 3, 3 };
	struct rig rig;

	rig_start(&rig, "#pragma D option flowindent\n"
			"syscall::read:entry, syscall::read:entry,"
			"syscall::read:return, syscall::read:return { trace(arg0); }");
	for (size_t i = 0; i < COUNT_OF(epids); i++)
		add_firing(&rig, 0, epids[i], i, WORDS(0));
	ck_assert_int_eq(dtrace_consume(rig.dtp, NULL, note_flow, NULL, &rig), 0);
	ck_assert_str_eq(
		buffer_text(&rig.text),
		" => read\n  | read\n   => read\n    | read\n   <= read\n <= read\n <= read\n");
	rig_end(&rig);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_test(tests, firings_come_in_time_order);
	tcase_add_test(tests, order_by_cpu_on_request);
	tcase_add_test(tests, wild_time_blocks_nothing);
	tcase_add_test(tests, corrupt_data_is_refused);
	tcase_add_test(tests, strings_end_with_their_record);
	tcase_add_test(tests, drops_need_a_handler);
	tcase_add_test(tests, stacks_are_named);
	tcase_add_test(tests, addresses_that_print_alike_are_one_key);
	tcase_add_test(tests, flow_is_shown_once_for_each_probe);
}
