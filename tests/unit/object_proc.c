/* Parsing /proc, and reading memory up to a bad address. */
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "object/proc.h"
#include "tests/support/suite.h"

static const struct {
	const char *line;
	uint64_t start, offset, inode;
	bool is_executable;
	const char *path;
} maps[] = {
	{ "7f00a000-7f00c000 r-xp 00026000 fe:01 1234     /lib/libc.so.6\n", 0x7f00a000, 0x26000,
	  1234, true, "/lib/libc.so.6" },
	{ "1000-2000 rw-p 00000000 00:00 0 \n", 0x1000, 0, 0, false, "" },
	{ "1000-2000 r--p 00000000 08:01 7 /a dir/x (deleted)", 0x1000, 0, 7, false,
	  "/a dir/x (deleted)" },
	{ "ffffffffff600000-ffffffffff601000 --xp 00000000 00:00 0 [vsyscall]\n",
	  0xffffffffff600000, 0, 0, true, "[vsyscall]" },
};

START_TEST(parses_a_mapping)
{
	const char *cursor = maps[_i].line;
	struct mapping mapping;

	ck_assert(mapping_next(&cursor, &mapping));
	ck_assert_uint_eq(mapping.start, maps[_i].start);
	ck_assert_uint_eq(mapping.offset, maps[_i].offset);
	ck_assert_uint_eq(mapping.inode, maps[_i].inode);
	ck_assert_int_eq(mapping.is_executable, maps[_i].is_executable);
	ck_assert(mapping_is_named(&mapping, maps[_i].path));
	ck_assert(!mapping_next(&cursor, &mapping));
}

START_TEST(parses_a_device)
{
	const char *cursor = "1000-2000 r-xp 00000000 103:1a2 7 /x";
	struct mapping mapping;

	ck_assert(mapping_next(&cursor, &mapping));
	ck_assert_uint_eq(mapping.device, makedev(0x103, 0x1a2));
}

START_TEST(finds_whole_field_names_at_line_starts)
{
	const char *status = "Name:\tSeccomp: 9\nSeccomp_filters:\t3\nSeccomp:\t2\n";

	ck_assert_str_eq(status_field(status, "Seccomp"), "2\n");
	ck_assert_str_eq(status_field(status, "Uid"), "");
	ck_assert_uint_eq(proc_status_number(getpid(), "PPid", 10), getppid());
	ck_assert_uint_eq(proc_auxiliary_value(getpid(), AT_ENTRY), getauxval(AT_ENTRY));
}

START_TEST(stops_at_a_bad_page)
{
	size_t page = (size_t)getpagesize();
	char *pages = mmap(NULL, 2 * page, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), to[16];

	ck_assert_int_eq(mprotect(pages + page, page, PROT_NONE), 0);
	ck_assert_uint_eq(proc_peek(getpid(), (uintptr_t)pages + page - 5, to, sizeof(to)), 5);
	ck_assert_uint_eq(proc_poke(getpid(), (uintptr_t)pages, to, sizeof(to)), 0);
}

void add_tests(TCase *tests)
{
	ADD_ROWS(tests, parses_a_mapping, maps);
	tcase_add_test(tests, parses_a_device);
	tcase_add_test(tests, finds_whole_field_names_at_line_starts);
	tcase_add_test(tests, stops_at_a_bad_page);
}
