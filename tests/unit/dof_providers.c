/* Provider DOF through <dtrace/dof.h>: what is written, what is read, and what is refused. */
#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "dof/builder.h"
#include "tests/support/objects.h"
#include "tests/support/suite.h"

static dtrace_dof_t *decode(const struct buffer *image)
{
	dtrace_dof_error_t error;
	dtrace_dof_t *dof = dtrace_dof_decode(image->bytes, image->size, &error);

	ck_assert_msg(dof, "%s", error.message);
	return dof;
}

static void compare_probes(const dtrace_dof_probe_t *read, const dtrace_dof_probe_t *given)
{
	const bool is_mapped = given->translated_types;

	ck_assert_str_eq(read->function, given->function);
	ck_assert_str_eq(read->name, given->name);
	ck_assert_uint_eq(read->address, given->address);
	ck_assert_uint_eq(read->relocation, given->relocation);
	ck_assert_pstr_eq(read->symbol, given->symbol);
	ck_assert_uint_eq(read->addend, given->addend);
	ck_assert_uint_eq(read->native_count, given->native_count);
	for (size_t i = 0; i < given->native_count; i++)
		ck_assert_str_eq(read->native_types[i], given->native_types[i]);
	ck_assert_uint_eq(read->translated_count,
			  is_mapped ? given->translated_count : given->native_count);
	for (size_t i = 0; i < read->translated_count; i++) {
		ck_assert_str_eq(read->translated_types[i],
				 (is_mapped ? given->translated_types : given->native_types)[i]);
		ck_assert_uint_eq(read->mapping[i], is_mapped ? given->mapping[i] : i);
	}
	ck_assert_uint_eq(read->offset_count, given->offset_count);
	for (size_t i = 0; i < given->offset_count; i++)
		ck_assert_uint_eq(read->offsets[i], given->offsets[i]);
	ck_assert_uint_eq(read->enabled_offset_count, given->enabled_offset_count);
	for (size_t i = 0; i < given->enabled_offset_count; i++)
		ck_assert_uint_eq(read->enabled_offsets[i], given->enabled_offsets[i]);
}

static const struct dialect {
	uint8_t version;
	uint8_t encoding;
} dialects[] = {
	{ 2, DOF_ENCODE_LSB },
	{ 2, DOF_ENCODE_MSB },
	{ 3, DOF_ENCODE_LSB },
	{ 3, DOF_ENCODE_MSB },
};

START_TEST(reads_what_it_wrote)
{
	struct buffer image = sample_provider_image(dialects[_i].version, dialects[_i].encoding);
	dtrace_dof_t *dof = decode(&image);
	const bool is_big = dialects[_i].encoding == DOF_ENCODE_MSB;

	ck_assert_uint_eq(dof->version, dialects[_i].version);
	ck_assert_uint_eq(dof->encoding, dialects[_i].encoding);
	ck_assert_mem_eq(image.bytes + offsetof(dof_hdr_t, dofh_hdrsize),
			 is_big ? "\0\0\0\x40" : "\x40\0\0\0", 4);
	ck_assert_mem_eq(image.bytes + dof->providers[1].probes[0].address_offset,
			 is_big ? "\0\0\0\0\0\0\x10\0" : "\0\x10\0\0\0\0\0\0", 8);
	for (size_t i = 0; i < dof->section_count; i++) {
		const dof_sec_t *header = &dof->sections[i].header;

		ck_assert_mem_eq(dof->sections[i].bytes, image.bytes + header->dofs_offset,
				 header->dofs_size);
	}
	buffer_free(&image);
	ck_assert_uint_eq(dof->provider_count, COUNT_OF(sample_providers));
	for (size_t i = 0; i < dof->provider_count; i++) {
		const dtrace_dof_provider_t *given = &sample_providers[i];

		ck_assert_str_eq(dof->providers[i].name, given->name);
		ck_assert_mem_eq(&dof->providers[i].attributes, &given->attributes,
				 sizeof(given->attributes));
		ck_assert_uint_eq(dof->providers[i].probe_count, given->probe_count);
		for (size_t j = 0; j < given->probe_count; j++)
			compare_probes(&dof->providers[i].probes[j], &given->probes[j]);
	}
	dtrace_dof_free(dof);
}

/* Rust's dof crate follows each link unchecked, and wants a provider of exactly this size. */
START_TEST(links_every_table_even_if_empty)
{
	const dtrace_dof_t given = { .version = DOF_VERSION_1,
				     .providers = &sample_providers[1],
				     .provider_count = 1 };
	struct buffer image = { 0 };

	image.bytes = dtrace_dof_encode(&given, &image.size, NULL);

	dtrace_dof_t *dof = decode(&image);
	const dtrace_dof_section_t *section = dof->sections;

	while (section->header.dofs_type != DOF_SECT_PROVIDER)
		section++;

	const dof_provider_t *provider = section->bytes;

	ck_assert_uint_eq(section->header.dofs_size, 44);
	ck_assert_uint_eq(dof->sections[provider->dofpv_prargs].header.dofs_type, DOF_SECT_PRARGS);
	ck_assert_uint_eq(dof->sections[provider->dofpv_prenoffs].header.dofs_type,
			  DOF_SECT_PRENOFFS);
	ck_assert_uint_eq(dof->sections[provider->dofpv_prenoffs].header.dofs_size, 0);
	dtrace_dof_free(dof);
	free(image.bytes);
}

/* How other compilers say that a provider has no is-enabled sites. */
static const struct {
	uint8_t version;
	size_t provider_size;
	dof_secidx_t link;
} absences[] = { { 1, 40, 0 }, { 1, 44, 77 }, { 2, 44, 0 }, { 3, 44, DOF_SECIDX_NONE } };

START_TEST(reads_a_provider_with_no_is_enabled_table)
{
	struct buffer image = { 0 };
	struct dof_builder builder;
	struct error error;

	dof_builder_start(&builder, &image);

	const dof_probe_t probe = { .dofpr_name = dof_builder_string(&builder, "go"),
				    .dofpr_noffs = 1 };
	dof_provider_t provider = { .dofpv_prenoffs = absences[_i].link };

	provider.dofpv_probes = dof_builder_table(&builder, DOF_SECT_PROBES, &probe, 1);
	provider.dofpv_prargs = dof_builder_section(&builder, DOF_SECT_PRARGS);
	provider.dofpv_proffs = dof_builder_table(&builder, DOF_SECT_PROFFS, &(uint32_t){ 9 }, 1);
	dof_builder_section(&builder, DOF_SECT_PROVIDER);
	dof_builder_append(&builder, &provider, absences[_i].provider_size);
	ck_assert_int_eq(dof_builder_finish(&builder, &error), 0);
	image.bytes[DOF_ID_VERSION] = (char)absences[_i].version;

	dtrace_dof_t *dof = decode(&image);

	compare_probes(
		dof->providers[0].probes,
		&(dtrace_dof_probe_t){ "", "go", .offsets = &(uint32_t){ 9 }, .offset_count = 1 });
	dtrace_dof_free(dof);
	buffer_free(&image);
}

#define PROBE(member) 1, offsetof(dof_probe_t, dofpr_##member)
#define PROVIDER(section, member) section, offsetof(dof_provider_t, dofpv_##member)
#define RELOCATION(member) 6, offsetof(dof_relodesc_t, dofr_##member)
#define RELOCATIONS(section, member) section, offsetof(dof_relohdr_t, dofr_##member)

/* Each changes one byte of a little-endian image. */
static const struct {
	size_t section;
	size_t offset;
	uint8_t value;
	const char *message; /* a glob */
} damages[] = {
	{ PROVIDER(5, name), 255, "DOF section 5 (PROVIDER): string offset 255 is out of range" },
	{ PROVIDER(5, strtab), 99,
	  "DOF section 5 (PROVIDER): its STRTAB section, 99, does not exist" },
	{ PROVIDER(5, probes), 2, "*: section 2 is PRARGS, not PROBES" },
	{ PROVIDER(5, prargs), 3, "*: section 3 is PROFFS, not PRARGS" },
	{ PROVIDER(5, proffs), 4, "*: section 4 is PRENOFFS, not PROFFS" },
	{ PROVIDER(5, prenoffs), 3, "*: section 3 is PROFFS, not PRENOFFS" },
	{ PROVIDER(5, prenoffs), 0,
	  "DOF section 1 (PROBES): probe 0: its is-enabled offsets are out of range" },
	{ PROVIDER(12, probes), 1,
	  "DOF section 12 (PROVIDER): section 1 holds another provider's probes" },
	{ PROBE(func), 255, "DOF section 1 (PROBES): probe 0: string offset 255 is out of range" },
	{ PROBE(name), 255, "*: probe 0: string offset 255 is out of range" },
	{ PROBE(nargc), 255, "*: probe 0: string offset * is out of range" },
	{ PROBE(xargv), 255, "*: probe 0: string offset 255 is out of range" },
	{ PROBE(argidx), 2, "*: probe 0: its argument mappings are out of range" },
	{ PROBE(nargc), 1, "*: probe 0: args?0? comes from argument 1, of only 1" },
	{ PROBE(offidx), 2, "*: probe 0: its offsets are out of range" },
	{ PROBE(nenoffs), 4, "*: probe 0: its is-enabled offsets are out of range" },
	{ RELOCATION(type), 3, "DOF section 7 (URELHDR): relocation 0: unknown type 3" },
	{ RELOCATION(name), 255, "*: relocation 0: string offset 255 is out of range" },
	{ RELOCATION(offset), 8, "*: offset 8 is not that of a probe's address" },
	{ RELOCATION(offset), 96, "*: offset 96 is not that of a probe's address" },
	{ RELOCATIONS(7, tgtsec), 3, "DOF section 7 (URELHDR): section 3 is PROFFS, not PROBES" },
	{ RELOCATIONS(14, tgtsec), 1, "*: relocation 0: its probe is already relocated" },
	{ RELOCATIONS(14, relsec), 6, "DOF section 14 (URELHDR): section 6 is already applied" },
};

START_TEST(names_the_section_and_the_cause)
{
	struct buffer image = sample_provider_image(DOF_VERSION_2, DOF_ENCODE_LSB);
	dtrace_dof_t *dof = decode(&image);
	dtrace_dof_error_t error;

	image.bytes[dof->sections[damages[_i].section].header.dofs_offset + damages[_i].offset] =
		(char)damages[_i].value;
	ck_assert_ptr_null(dtrace_dof_decode(image.bytes, image.size, &error));
	ck_assert_int_eq(error.code, EINVAL);
	ck_assert_msg(fnmatch(damages[_i].message, error.message, 0) == 0, "%s", error.message);
	dtrace_dof_free(dof);
	buffer_free(&image);
}

static const uint32_t offset;
static const char *const types[] = { "int", NULL };

static const struct {
	dtrace_dof_probe_t probe;
	const char *message;
} unwritable[] = {
	{ { .function = "f" }, "its name is missing" },
	{ { .function = "\xff", .name = "n" }, "its function is not UTF-8" },
	{ { "f", "n", .native_types = types, .native_count = 2 }, "an argument's type is missing" },
	{ { "f", "n", .native_types = types, .native_count = 256 },
	  "256 arguments are over the limit of 255" },
	{ { "f", "n", .translated_types = types, .translated_count = 1 },
	  "args[0] comes from argument 0, of only 0" },
	{ { "f", "n", .offset_count = 1 }, "its offsets are missing" },
	{ { "f", "n", .offsets = &offset, .offset_count = 65536 },
	  "65536 offsets are over the limit of 65535" },
	{ { "f", "n", .enabled_offsets = &offset, .enabled_offset_count = 1 },
	  "version 1 has no is-enabled offsets" },
	{ { "f", "n", .relocation = DOF_RELO_SETX }, "its symbol is missing" },
	{ { "f", "n", .relocation = 3 }, "unknown type of relocation 3" },
};

START_TEST(refuses_what_dof_cannot_hold)
{
	static const char place[] = "provider 0: probe 0: ";
	const dtrace_dof_provider_t provider = { "p", .probes = &unwritable[_i].probe,
						 .probe_count = 1 };
	const dtrace_dof_t dof = { .version = DOF_VERSION_1,
				   .providers = &provider,
				   .provider_count = 1 };
	dtrace_dof_error_t error;

	ck_assert_ptr_null(dtrace_dof_encode(&dof, NULL, &error));
	ck_assert_int_eq(error.code, EINVAL);
	ck_assert_mem_eq(error.message, place, strlen(place));
	ck_assert_str_eq(error.message + strlen(place), unwritable[_i].message);
}

START_TEST(refuses_null_arguments)
{
	dtrace_dof_error_t error;

	ck_assert_ptr_null(dtrace_dof_extract(NULL, 64, NULL));
	ck_assert_ptr_null(dtrace_dof_fextract(NULL, NULL));
	ck_assert_ptr_null(dtrace_dof_decode(NULL, 64, NULL));
	ck_assert_ptr_null(dtrace_dof_encode(NULL, NULL, NULL));
	ck_assert_ptr_null(dtrace_dof_describe(NULL, DTRACE_DOF_TEXT, &error));
	ck_assert_int_eq(error.code, EINVAL);
}

void add_tests(TCase *tests)
{
	ADD_ROWS(tests, reads_what_it_wrote, dialects);
	tcase_add_test(tests, links_every_table_even_if_empty);
	ADD_ROWS(tests, reads_a_provider_with_no_is_enabled_table, absences);
	ADD_ROWS(tests, names_the_section_and_the_cause, damages);
	ADD_ROWS(tests, refuses_what_dof_cannot_hold, unwritable);
	tcase_add_test(tests, refuses_null_arguments);
}
