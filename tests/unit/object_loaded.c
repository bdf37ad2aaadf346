/* A file that is rebuilt from memory: against the file itself, and with headers that lie. */
#include <dlfcn.h>
#include <elfutils/libdwelf.h>
#include <string.h>
#include <unistd.h>

#include "object/frames.h"
#include "object/loaded.h"
#include "tests/support/suite.h"

enum { FORGERIES = 200, CHANGES = 3 };

/* libelf is small, and no sanitizer stands in for its functions. */
static const char *find_library(struct loaded_elf *elf)
{
	Dl_info library;

	ck_assert(dladdr(dlsym(RTLD_DEFAULT, "elf_begin"), &library));
	ck_assert(loaded_read(getpid(), (uintptr_t)library.dli_fbase, elf));
	return library.dli_fname;
}

static bool count_function(void *count, struct range range)
{
	(void)range;
	++*(size_t *)count;
	return true;
}

static size_t function_count(const struct object *object)
{
	size_t count = 0;

	frames_visit(object,
		     &(struct frame_visitor){ .function = count_function, .context = &count });
	return count;
}

START_TEST(it_has_what_the_file_loads)
{
	struct loaded_elf elf;
	struct buffer bytes = { 0 };
	struct error error;
	struct object *file = object_open(find_library(&elf), &error);
	const void *id, *rebuilt_id;

	ck_assert(loaded_rebuild(getpid(), &elf, &bytes));

	struct object *rebuilt = object_open_image(bytes.bytes, bytes.size, &error);
	const ssize_t id_size = dwelf_elf_gnu_build_id(file->elf, &id);

	ck_assert_str_eq(rebuilt->soname, file->soname);
	ck_assert_int_eq(dwelf_elf_gnu_build_id(rebuilt->elf, &rebuilt_id), id_size);
	ck_assert(id_size <= 0 || memcmp(id, rebuilt_id, (size_t)id_size) == 0);
	ck_assert_uint_gt(function_count(file), 0);
	ck_assert_uint_eq(function_count(rebuilt), function_count(file));
	ck_assert(object_load_symbols(file) && object_load_symbols(rebuilt));
	ck_assert_uint_gt(file->symbols.count, 0);
	VECTOR_EACH (symbol, &file->symbols)
		ck_assert_msg(symbol->is_local || object_address_of(rebuilt, symbol->name), "%s",
			      symbol->name);
	object_close(rebuilt);
	object_close(file);
	buffer_free(&bytes);
}
END_TEST

START_TEST(forged_headers_are_survived)
{
	struct loaded_elf real;
	uint64_t state = 1;
	size_t refusals = 0;

	find_library(&real);
	for (int i = 0; i < FORGERIES; i++) {
		struct loaded_elf elf = real;
		struct buffer bytes = { 0 };

		for (int change = 0; change < CHANGES; change++) {
			state = state * 6364136223846793005U + 1;
			((uint8_t *)elf.segments)[(state >> 40) %
						  (elf.header.e_phnum * sizeof(Elf64_Phdr))] =
				(uint8_t)(state >> 32);
		}
		refusals += !loaded_rebuild(getpid(), &elf, &bytes);
		ck_assert(!bytes.failed);
		buffer_free(&bytes);
	}
	ck_assert(refusals > 0 && refusals < FORGERIES);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_test(tests, it_has_what_the_file_loads);
	tcase_add_test(tests, forged_headers_are_survived);
}
