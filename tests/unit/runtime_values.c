/* The runtime's pure parts, against libc where it has the same job, and its reading of /proc. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "dif/structs.h"
#include "driver/runtime/histogram.h"
#include "driver/runtime/procfs.h"
#include "driver/runtime/text.h"
#include "tests/support/suite.h"

static void assert_text(struct text actual, const char *expected)
{
	if (text_compare(actual, text_within(expected, strlen(expected))) != 0)
		ck_abort_msg("\"%.*s\" is not \"%s\"", (int)actual.length, actual.bytes, expected);
}

/* Every path of up to six characters from a, . and /, but those that POSIX leaves open. */
START_TEST(path_parts_agree_with_libc)
{
	for (unsigned int code = 0; code < 4096; code++) {
		char path[8] = "";
		char copy[8];

		for (unsigned int i = 0; i < 6; i++)
			path[i] = "\0a./"[code >> 2 * i & 3];
		if (strncmp(path, "//", 2) == 0)
			continue;

		const struct text text = text_within(path, sizeof(path));

		assert_text(text_basename(text), basename(memcpy(copy, path, sizeof(path))));
		assert_text(text_dirname(text), dirname(memcpy(copy, path, sizeof(path))));
	}
}
END_TEST

START_TEST(ipv6_agrees_with_libc)
{
	static const uint16_t fillers[] = { 0x1, 0xab0, 0xffff };

	for (unsigned int mask = 0; mask < 256; mask++) {
		char expected[INET6_ADDRSTRLEN];
		char actual[TEXT_NUMBER_SIZE];
		uint16_t groups[8];

		for (size_t i = 0; i < COUNT_OF(fillers); i++) {
			for (unsigned int group = 0; group < COUNT_OF(groups); group++)
				groups[group] = mask >> group & 1 ? htons(fillers[i]) : 0;
			inet_ntop(AF_INET6, groups, expected, sizeof(expected));
			assert_text(text_from_ipv6(actual, (uint8_t *)groups, false), expected);
		}
	}
}
END_TEST

START_TEST(quantize_buckets_start_at_their_values)
{
	for (int bucket = 0; bucket < (int)DTRACE_QUANTIZE_NBUCKETS; bucket++)
		ck_assert_uint_eq(quantize_bucket(DTRACE_QUANTIZE_BUCKETVAL(bucket)), bucket);
	ck_assert_uint_eq(quantize_bucket(-3), DTRACE_QUANTIZE_ZEROBUCKET - 2);
	ck_assert_uint_eq(quantize_bucket(INT64_MIN), 0);
	ck_assert_uint_eq(quantize_bucket(INT64_MAX), DTRACE_QUANTIZE_NBUCKETS - 1);
}
END_TEST

/* Factor 10, from 10^1 to 10^2, in 20 steps: 18 buckets of 5, then 18 of 50. */
static const struct {
	int64_t value;
	uint64_t bucket;
} log_linear[] = {
	{ INT64_MIN, 0 }, { 9, 0 },    { 10, 1 },   { 14, 1 },	  { 15, 2 },
	{ 99, 18 },	  { 100, 19 }, { 999, 36 }, { 1000, 37 }, { INT64_MAX, 37 },
};

START_TEST(llquantize_buckets)
{
	const uint64_t parameters = UINT64_C(0x000a000100020014);

	ck_assert_uint_eq(llquantize_bucket(parameters, log_linear[_i].value, false),
			  log_linear[_i].bucket);
}
END_TEST

/* Row 0 asks about the calling thread; row 1 names it, as a tracer would. */
START_TEST(procfs_describes_a_process)
{
	const int pid = _i ? getpid() : 0;
	struct dif_psinfo process = { 0 };
	struct dif_lwpsinfo thread = { 0 };
	char name[64] = "";

	procfs_describe(pid, gettid(), HOST_PSINFO, 0, &process, sizeof(process));
	procfs_describe(pid, gettid(), HOST_LWPSINFO, 0, &thread, sizeof(thread));
	procfs_describe(pid, gettid(), HOST_EXECNAME, 0, name, sizeof(name));
	ck_assert_str_eq(name, "runtime_values");
	ck_assert_str_eq(process.pr_fname, name);
	ck_assert_int_eq(process.pr_pid, getpid());
	ck_assert_int_eq(process.pr_ppid, getppid());
	ck_assert_int_eq(process.pr_pgid, getpgrp());
	ck_assert_int_eq(process.pr_nlwp, 1);
	ck_assert_int_eq(process.pr_argc, 1);
	ck_assert_int_eq(thread.pr_lwpid, gettid());
	ck_assert_uint_eq(procfs_value(pid, gettid(), HOST_UID, 0), geteuid());
	ck_assert_uint_eq(procfs_value(pid, gettid(), HOST_PROGENY_OF, (uint64_t)getppid()), 1);
	ck_assert_uint_eq(procfs_value(getppid(), getppid(), HOST_PROGENY_OF, (uint64_t)getpid()),
			  0);
}
END_TEST

START_TEST(procfs_describes_a_file)
{
	const int descriptor = open("/proc/version", O_RDONLY | O_NONBLOCK);
	struct dif_fileinfo file = { 0 };
	char bytes[5];

	ck_assert_int_eq(read(descriptor, bytes, sizeof(bytes)), sizeof(bytes));
	procfs_describe(0, 0, HOST_FILEINFO, (uint64_t)descriptor, &file, sizeof(file));
	ck_assert_str_eq(file.fi_pathname, "/proc/version");
	ck_assert_str_eq(file.fi_name, "version");
	ck_assert_str_eq(file.fi_dirname, "/proc");
	ck_assert_str_eq(file.fi_mount, "/proc");
	ck_assert_str_eq(file.fi_fs, "proc");
	ck_assert_int_eq(file.fi_offset, sizeof(bytes));
	ck_assert(file.fi_oflags & O_NONBLOCK);

	close(descriptor);
	file = (struct dif_fileinfo){ 0 };
	procfs_describe(0, 0, HOST_FILEINFO, (uint64_t)descriptor, &file, sizeof(file));
	ck_assert_str_eq(file.fi_pathname, "<none>");
}
END_TEST

START_TEST(struct_members_are_found_by_name)
{
	const struct dif_struct *type = dif_struct_find("psinfo_t");

	ck_assert_uint_eq(dif_member_find(type, "pr_fname")->offset,
			  offsetof(struct dif_psinfo, pr_fname));
	ck_assert_ptr_null(dif_member_find(type, "fi_name"));
	ck_assert_ptr_null(dif_struct_find("psinfo"));
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_test(tests, path_parts_agree_with_libc);
	tcase_add_test(tests, ipv6_agrees_with_libc);
	tcase_add_test(tests, quantize_buckets_start_at_their_values);
	ADD_ROWS(tests, llquantize_buckets, log_linear);
	tcase_add_loop_test(tests, procfs_describes_a_process, 0, 2);
	tcase_add_test(tests, procfs_describes_a_file);
	tcase_add_test(tests, struct_members_are_found_by_name);
}
