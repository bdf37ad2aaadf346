/* Each way for an image to be wrong, as one changed field of the sample program's image. */
#include <errno.h>
#include <fnmatch.h>
#include <string.h>

#include "dof/format.h"
#include "dof/read.h"
#include "tests/support/sample_program.h"
#include "tests/support/suite.h"

enum place { IN_HEADER, IN_SECTION_HEADER, IN_SECTION };

#define FIELD(type, member) offsetof(type, member), sizeof(((type *)0)->member)
#define HEADER(member) IN_HEADER, 0, FIELD(dof_hdr_t, member)
#define IDENTITY(index) IN_HEADER, 0, DOF_ID_##index, 1
/* These are in the first section of a type. */
#define TABLE(section, member) IN_SECTION_HEADER, DOF_SECT_##section, FIELD(dof_sec_t, member)
#define ENTRY(section, type, index, member)                                                        \
	IN_SECTION, DOF_SECT_##section, (index) * sizeof(type) + FIELD(type, member)
#define BYTES(section, offset, size) IN_SECTION, DOF_SECT_##section, offset, size
#define ACTION(index, member) ENTRY(ACTDESC, dof_actdesc_t, index, member)
#define STATEMENT(member) ENTRY(STATEMENTS, struct dof_packed_statement, 1, member)
#define TYPE(index, member) ENTRY(TYPES, struct dof_packed_type, index, member)
#define MEMBER(member) ENTRY(MEMBERS, struct dof_packed_member, 0, member)

/* Sections 1 to 6 are the first PROBEDESC, DIF, INTTAB, STRTAB, VARTAB and DIFOHDR. */
static const struct damage {
	enum place place;
	uint32_t type;
	size_t offset;
	size_t size;
	uint64_t value;
	const char *message; /* a glob */
} damages[] = {
	{ IDENTITY(MAG1), 'E', "not DOF: the magic number is wrong" },
	{ IDENTITY(MODEL), 3, "DOF header: unsupported data model 3" },
	{ IDENTITY(ENCODING), 0, "DOF header: unsupported byte order 0" },
	{ IDENTITY(VERSION), 4, "DOF header: unsupported DOF version 4" },
	{ IDENTITY(DIFVERS), 1, "DOF header: unsupported DIF version 1" },
	{ IDENTITY(DIFIREG), 9, "DOF header: unsupported register count 9" },
	{ IDENTITY(DIFTREG), 9, "DOF header: unsupported tuple register count 9" },
	{ IDENTITY(PAD), 1, "DOF header: reserved byte 10 is not zero" },
	{ HEADER(dofh_flags), 1, "DOF header: unknown flags 0x1" },
	{ HEADER(dofh_filesz), UINT64_MAX, "DOF header: * is over the limit of 268435456" },
	{ HEADER(dofh_filesz), 99999, "DOF header: the image is truncated: * of 99999 bytes" },
	{ HEADER(dofh_loadsz), 99999, "DOF header: the loadable part is larger than the image" },
	{ HEADER(dofh_hdrsize), 8, "DOF header: a header size of 8 is too small" },
	{ HEADER(dofh_secsize), 0, "DOF header: a section header size of 0 is too small" },
	{ HEADER(dofh_secoff), 68, "DOF header: the section table is misaligned" },
	{ HEADER(dofh_secoff), 8, "DOF header: the section table overlaps the header" },
	{ HEADER(dofh_secoff), UINT64_MAX - 7, "DOF header: the section table runs past *" },
	{ HEADER(dofh_secnum), UINT32_MAX, "DOF header: the section table runs past *" },

	{ TABLE(DIF, dofs_size), UINT64_MAX, "DOF section 2 (DIF): it runs past the end *" },
	{ TABLE(DIF, dofs_offset), UINT64_MAX - 3, "DOF section 2 (DIF): it runs past the end *" },
	{ TABLE(LINES, dofs_flags), DOF_SECF_LOAD, "* (LINES): it runs past the loadable part" },
	{ TABLE(DIF, dofs_flags), 0, "* (DIF): it is not marked as loadable" },
	{ TABLE(DIF, dofs_align), 3, "* (DIF): its alignment of 3 is not a power of two" },
	{ TABLE(DIF, dofs_offset), 1001, "* (DIF): its offset of 1001 is misaligned" },
	{ TABLE(DIF, dofs_offset), 0, "* (DIF): it overlaps the header" },
	{ TABLE(DIF, dofs_offset), 64, "* (DIF): it overlaps the section table" },
	{ TABLE(DIF, dofs_size), 24, "DOF section 3 (INTTAB): it overlaps section 2" },
	{ TABLE(DIF, dofs_size), 10, "* (DIF): it ends inside an entry" },
	{ TABLE(DIF, dofs_entsize), 0, "* (DIF): its entry size of 0 is wrong" },
	{ TABLE(ECBDESC, dofs_size), 16, "* (ECBDESC): its size of 16 is too small" },
	{ TABLE(STRTAB, dofs_size), 2, "DOF section 0 (STRTAB): it does not end with a NUL" },

	{ BYTES(DIF, 0, 4), DIF_INSTR_BRANCH(DIF_OP_BA, 0),
	  "DOF section 6 (DIFOHDR): instruction 0 (ba): the branch to 0 does not go forward" },
	{ BYTES(DIFOHDR, 8, 4), 999, "* (DIFOHDR): section 999 does not exist" },
	{ BYTES(DIFOHDR, 8, 4), 6, "*: section 6 (DIFOHDR) cannot be part of a DIF object" },
	{ BYTES(DIFOHDR, 12, 4), 2, "*: section 2 is already part of a DIF object" },
	{ BYTES(DIFOHDR, 20, 4), 0, "*: the DIF object has two STRTAB sections" },
	{ ENTRY(URELHDR, dof_relohdr_t, 0, dofr_tgtsec), 2,
	  "* (URELHDR): section 2 is DIF, not INTTAB" },
	{ ENTRY(URELHDR, dof_relohdr_t, 0, dofr_strtab), 0, "* are not those of one DIF object" },
	{ ENTRY(RELTAB, dof_relodesc_t, 0, dofr_offset), 16, "* is not that of an integer" },

	{ ENTRY(ECBDESC, dof_ecbdesc_t, 0, dofe_probes), 999,
	  "* (ECBDESC): its PROBEDESC section, 999, does not exist" },
	{ ENTRY(ECBDESC, dof_ecbdesc_t, 0, dofe_pred), 2, "*: section 2 is DIF, not DIFOHDR" },
	{ ENTRY(ECBDESC, dof_ecbdesc_t, 0, dofe_actions), 1,
	  "*: section 1 is PROBEDESC, not ACTDESC" },
	{ ENTRY(PROBEDESC, dof_probedesc_t, 0, dofp_name), 999,
	  "* (PROBEDESC): string offset 999 is out of range" },
	{ ACTION(0, dofa_arg), UINT64_C(1) << 32,
	  "*: action 0: string offset 4294967296 is out of range" },
	{ ACTION(0, dofa_kind), 0x10001, "*: action 0: unknown kind 0x10001" },
	{ ACTION(2, dofa_ntuple), 3, "*: action 2: it has more keys than *" },
	{ ACTION(3, dofa_uarg), 4, "*: action 3: statement 4 does not exist" },
	{ ACTION(3, dofa_uarg), 2, "*: action 1: statement 2 has more actions than it describes" },
	{ ENTRY(OPTDESC, dof_optdesc_t, 0, dofo_option), 32, "* (OPTDESC): unknown option 32" },
	{ ENTRY(OPTDESC, dof_optdesc_t, 0, dofo_strtab), 0,
	  "*: option 0 has a string for its value" },

	{ ENTRY(NOTES, struct dof_notes, 0, version), 2,
	  "* (NOTES): its format version is 2, and only 1 can be read" },
	{ STATEMENT(aggregation), 999,
	  "* (STATEMENTS): entry 1: string offset 999 is out of range" },
	{ STATEMENT(printed_type), 5, "*: entry 1: its type is out of range" },
	{ STATEMENT(first_value), UINT32_MAX, "*: entry 1: its values are out of range" },
	{ TYPE(0, kind), 7, "* (TYPES): entry 0: unknown kind of type 7" },
	{ TYPE(1, element), 1, "*: entry 1: its elements are not of an earlier type" },
	{ TYPE(2, count), 3, "*: entry 2: its members are out of range" },
	{ TYPE(3, count), 1, "*: entry 3: its members overlap another type's" },
	{ MEMBER(type), 2, "*: entry 2: member 0 is not of an earlier type" },
	{ MEMBER(value), UINT64_MAX, "*: entry 2: member 0 has a negative offset" },
	{ MEMBER(bits), 65, "* (MEMBERS): entry 0: a bit-field of 65 bits is too wide" },
};

static char *locate(char *image, const struct damage *damage)
{
	dof_sec_t *section = (dof_sec_t *)(image + sizeof(dof_hdr_t));

	if (damage->place == IN_HEADER)
		return image;
	while (section->dofs_type != damage->type)
		section++;
	return damage->place == IN_SECTION ? image + section->dofs_offset : (char *)section;
}

START_TEST(names_the_damage)
{
	const struct damage *damage = &damages[_i];
	const size_t low_bytes = DOF_ENCODE_NATIVE == DOF_ENCODE_LSB ? 0 : 8 - damage->size;
	struct buffer image = sample_image(0);
	struct error error;

	memcpy(locate(image.bytes, damage) + damage->offset,
	       (const char *)&damage->value + low_bytes, damage->size);
	ck_assert_ptr_null(dof_read(image.bytes, image.size, &error));
	ck_assert_int_eq(error.code, EINVAL);
	ck_assert_msg(fnmatch(damage->message, error.message, 0) == 0, "%s", error.message);
	buffer_free(&image);
}

/* Reads from a copy that is misaligned and ends where its allocation does, for the sanitizers. */
static bool is_accepted(const char *bytes, size_t size)
{
	char *copy = malloc(size + 1);
	struct error error = { 0 };

	ck_assert_ptr_nonnull(copy);
	memcpy(copy + 1, bytes, size);

	struct dof_program *program = dof_read(copy + 1, size, &error);
	const bool accepted = program != NULL;

	free(copy);
	if (accepted) {
		struct buffer image = image_of(program, 0);

		dof_program_free(program_of(&image));
		buffer_free(&image);
	} else {
		ck_assert_int_eq(error.code, EINVAL);
	}
	dof_program_free(program);
	return accepted;
}

START_TEST(refuses_every_truncation)
{
	struct buffer image = sample_image(0);

	for (size_t size = 0; size <= image.size; size++)
		ck_assert(is_accepted(image.bytes, size) == (size == image.size));
	buffer_free(&image);
}

/* Whatever is accepted must be a program that can be written and read again. */
START_TEST(survives_every_flipped_bit)
{
	struct buffer image = sample_image(0);
	unsigned char *bytes = (unsigned char *)image.bytes;
	size_t accepted = 0;

	for (size_t bit = 0; bit < image.size * 8; bit++) {
		bytes[bit / 8] ^= 1U << bit % 8;
		accepted += is_accepted(image.bytes, image.size);
		bytes[bit / 8] ^= 1U << bit % 8;
	}
	ck_assert(accepted > 0 && accepted < image.size * 4);
	buffer_free(&image);
}

void add_tests(TCase *tests)
{
	ADD_ROWS(tests, names_the_damage, damages);
	tcase_add_test(tests, refuses_every_truncation);
	tcase_add_test(tests, survives_every_flipped_bit);
}
