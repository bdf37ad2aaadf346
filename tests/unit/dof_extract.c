/* Finding images in raw, ELF and Mach-O files, whole and damaged. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "tests/support/objects.h"
#include "tests/support/scarcity.h"
#include "tests/support/suite.h"

static struct buffer image;

static void make_image(void)
{
	image = sample_provider_image(DOF_VERSION_2, DOF_ENCODE_LSB);
}

static void free_image(void)
{
	buffer_free(&image);
}

static struct buffer wrap(dtrace_dof_container_t container, const struct buffer *contents,
			  struct object_shape shape)
{
	struct buffer file = { 0 };

	if (container == DTRACE_DOF_RAW) {
		buffer_append(&file, contents->bytes, contents->size);
		return file;
	}
	if (container == DTRACE_DOF_ELF)
		return elf_around(contents, ".SUNW_dof", shape);

	struct buffer thin = macho_around(contents, shape);

	if (container == DTRACE_DOF_MACHO)
		return thin;
	file = fat_around(&thin, shape);
	buffer_free(&thin);
	return file;
}

static const struct kind {
	dtrace_dof_container_t container;
	size_t count;
	const char *section;
	uint32_t machine;
} kinds[] = {
	{ DTRACE_DOF_RAW, 1, NULL, 0 },
	{ DTRACE_DOF_ELF, 1, ".SUNW_dof", 2 },
	{ DTRACE_DOF_MACHO, 1, "__TEXT,__dof_demo012345", 18 },
	{ DTRACE_DOF_FAT_MACHO, 2, "__TEXT,__dof_demo012345", 18 },
};

static void expect_images(const struct kind *kind, const char *bytes, size_t size, size_t count)
{
	dtrace_dof_error_t error;
	dtrace_dof_file_t *file = dtrace_dof_extract(bytes, size, &error);

	ck_assert_msg(file, "%s", error.message);
	ck_assert_int_eq(file->container, kind->container);
	ck_assert_uint_eq(file->image_count, count);
	for (size_t i = 0; i < count; i++) {
		const dtrace_dof_image_t *found = &file->images[i];
		dtrace_dof_t *dof = dtrace_dof_decode(found->bytes, found->size, NULL);

		ck_assert_ptr_nonnull(dof);
		ck_assert_ptr_eq(found->bytes, bytes + found->offset);
		ck_assert_uint_eq(found->size, image.size);
		ck_assert_mem_eq(found->bytes, image.bytes, image.size);
		ck_assert_pstr_eq(found->section, kind->section);
		ck_assert_uint_eq(found->machine, kind->machine);
		ck_assert(i ? found->offset > found[-1].offset
			    : found->address == (kind->section ? OBJECT_ADDRESS : 0));
		dtrace_dof_free(dof);
	}
	dtrace_dof_file_free(file);
}

/* The padding moves the section within the file, and the file within memory. */
START_TEST(finds_images_in_each_class_order_and_alignment)
{
	for (size_t i = 0; i < 32; i++) {
		const struct object_shape shape = { i & 1, i & 2, i / 4 };
		struct buffer file = wrap(kinds[_i].container, &image, shape);
		struct buffer moved = { 0 };

		buffer_repeat(&moved, '\0', shape.padding);
		buffer_append(&moved, file.bytes, file.size);
		expect_images(&kinds[_i], moved.bytes + shape.padding, file.size, kinds[_i].count);
		buffer_free(&moved);
		buffer_free(&file);
	}
}

START_TEST(splits_images_that_a_linker_joined)
{
	struct buffer joined = { 0 };

	for (size_t i = 0; i < 3; i++) {
		buffer_append(&joined, image.bytes, image.size);
		buffer_repeat(&joined, '\0', 5 * i);
	}

	struct buffer file = wrap(kinds[_i].container, &joined, (struct object_shape){ 0 });

	expect_images(&kinds[_i], file.bytes, file.size, 3 * kinds[_i].count);
	buffer_free(&file);
	buffer_free(&joined);
}

START_TEST(goes_by_contents_and_not_by_name)
{
	struct buffer file = elf_around(&image, ".rodata", (struct object_shape){ 0 });
	const struct kind kind = { DTRACE_DOF_ELF, 1, ".rodata", 2 };

	expect_images(&kind, file.bytes, file.size, 1);
	file.bytes[file.size - image.size] = 0;
	expect_images(&kind, file.bytes, file.size, 0);
	buffer_free(&file);
}

static char *describe(const void *bytes, size_t size, dtrace_dof_error_t *error)
{
	dtrace_dof_file_t *file = dtrace_dof_extract(bytes, size, error);
	char *text = file ? dtrace_dof_describe(file, DTRACE_DOF_TEXT, error) : NULL;

	dtrace_dof_file_free(file);
	return text;
}

START_TEST(refuses_every_truncation)
{
	struct buffer file =
		wrap(kinds[_i].container, &image, (struct object_shape){ true, false, 1 });

	for (size_t size = 1; size < file.size; size++) {
		char *cut = malloc(size);
		dtrace_dof_error_t error;

		memcpy(cut, file.bytes, size);

		char *text = describe(cut, size, &error);

		/* An ELF file that has lost its sections' names cannot tell that one held DOF. */
		if (text)
			ck_assert_str_eq(text, "ELF file with 0 DOF images\n");
		else
			ck_assert_int_eq(error.code, EINVAL);
		ck_assert(!text || size < file.size - image.size);
		free(text);
		free(cut);
	}
	buffer_free(&file);
}

/* Each changes one byte of a 32-bit little-endian file. */
static const struct {
	dtrace_dof_container_t container;
	uint32_t offset;
	uint8_t value;
	const char *message;
} damages[] = {
	{ DTRACE_DOF_RAW, 0, 0, "not DOF, ELF or Mach-O: the magic number is wrong" },
	{ DTRACE_DOF_ELF, 4, 3, "ELF header: it is truncated or of an unknown kind" },
	{ DTRACE_DOF_ELF, 49, 1, "ELF section table: it runs past the end of the file" },
	{ DTRACE_DOF_ELF, 154, 1, "ELF section 2 (.SUNW_dof): it runs past the end of the object" },
	{ DTRACE_DOF_ELF, 193, 0, "ELF section 2 (.SUNW_dof): not DOF: the magic number is wrong" },
	{ DTRACE_DOF_ELF, 199, 9,
	  "ELF section 2 (.SUNW_dof): DOF header: unsupported DOF version 9" },
	{ DTRACE_DOF_MACHO, 16, 3, "Mach-O load command 2: it runs past the load commands" },
	{ DTRACE_DOF_MACHO, 22, 1, "Mach-O header: the load commands are truncated" },
	{ DTRACE_DOF_MACHO, 32, 0, "Mach-O load command 0: its size is too small" },
	{ DTRACE_DOF_MACHO, 56, 8, "Mach-O load command 1: its size is too small" },
	{ DTRACE_DOF_MACHO, 100, 3, "Mach-O load command 1: its sections run past its end" },
	{ DTRACE_DOF_MACHO, 164, 0,
	  "Mach-O section 2 (__TEXT,__dof_demo012345): it overlaps another section" },
	{ DTRACE_DOF_MACHO, 218, 1,
	  "Mach-O section 2 (__TEXT,__dof_demo012345): it runs past the end of the object" },
	{ DTRACE_DOF_FAT_MACHO, 7, 1, "fat Mach-O header: the table of slices is truncated" },
	{ DTRACE_DOF_FAT_MACHO, 38, 1, "Mach-O slice 1: it runs past the end of the file" },
	{ DTRACE_DOF_FAT_MACHO, 21, 8, "Mach-O slice 1: it overlaps another slice" },
	{ DTRACE_DOF_FAT_MACHO, 48, 0, "Mach-O slice 0 header: the magic number is wrong" },
};

START_TEST(names_the_place_and_the_cause)
{
	struct buffer file = wrap(damages[_i].container, &image, (struct object_shape){ 0 });
	dtrace_dof_error_t error;

	file.bytes[damages[_i].offset] = (char)damages[_i].value;
	ck_assert_ptr_null(describe(file.bytes, file.size, &error));
	ck_assert_str_eq(error.message, damages[_i].message);
	buffer_free(&file);
}

static void *read_and_write(const struct buffer *file, dtrace_dof_error_t *error)
{
	char *text = describe(file->bytes, file->size, error);
	dtrace_dof_t *dof = text ? dtrace_dof_decode(image.bytes, image.size, error) : NULL;
	void *bytes = dof ? dtrace_dof_encode(dof, NULL, error) : NULL;

	dtrace_dof_free(dof);
	free(text);
	return bytes;
}

START_TEST(reports_each_failed_allocation)
{
	struct buffer file = wrap(kinds[_i].container, &image, (struct object_shape){ 0 });
	int count = 0;

	for (bool failed = true; failed;) {
		dtrace_dof_error_t error;

		allocation_countdown = ++count;

		void *bytes = read_and_write(&file, &error);

		failed = !allocation_countdown;
		allocation_countdown = 0;
		ck_assert_msg(failed ? !bytes && error.code == ENOMEM : bytes != NULL,
			      "allocation %d", count);
		free(bytes);
	}
	ck_assert_int_gt(count, 10);
	buffer_free(&file);
}

void add_tests(TCase *tests)
{
	tcase_add_checked_fixture(tests, make_image, free_image);
	ADD_ROWS(tests, finds_images_in_each_class_order_and_alignment, kinds);
	ADD_ROWS(tests, splits_images_that_a_linker_joined, kinds);
	tcase_add_test(tests, goes_by_contents_and_not_by_name);
	ADD_ROWS(tests, refuses_every_truncation, kinds);
	ADD_ROWS(tests, names_the_place_and_the_cause, damages);
	ADD_ROWS(tests, reports_each_failed_allocation, kinds);
}
