/* Lays out object files field by field, in the order of their formats' structs. */
#include "tests/support/objects.h"

#include <elf.h>
#include <stdlib.h>
#include <string.h>

#define TEXTS(...) ((const char *const[]){ __VA_ARGS__ })
#define OFFSETS(...) ((const uint32_t[]){ __VA_ARGS__ })

static const dtrace_dof_probe_t demo_probes[] = {
	{ .function = "serve",
	  .name = "request-done",
	  .address = 0xfffffffffffffff1,
	  .relocation = DOF_RELO_SETX,
	  .symbol = "$dtrace.serve",
	  .addend = 8,
	  .native_types = TEXTS("int", "struct request *"),
	  .native_count = 2,
	  .translated_types = TEXTS("conninfo_t *", "int", "string"),
	  .mapping = (const uint8_t[]){ 1, 0, 1 },
	  .translated_count = 3,
	  .offsets = OFFSETS(0x10, 0x2b),
	  .offset_count = 2,
	  .enabled_offsets = OFFSETS(0x4),
	  .enabled_offset_count = 1 },
	{ .function = "main",
	  .name = "request-done",
	  .native_types = TEXTS("char *"),
	  .native_count = 1,
	  .offsets = OFFSETS(0xffffff00),
	  .offset_count = 1,
	  .enabled_offsets = OFFSETS(0xfffffe00, 0x8),
	  .enabled_offset_count = 2 },
};

static const dtrace_dof_probe_t bare_probe = {
	.function = "caf\xc3\xa9",
	.name = "\"start\"\033[0m\n",
	.address = 0x1000,
	.relocation = DOF_RELO_DOFREL,
	.symbol = "f",
	.offsets = OFFSETS(7),
	.offset_count = 1,
};

const dtrace_dof_provider_t sample_providers[2] = {
	{ "demo",
	  { { 5, 5, 5 }, { 1, 1, 0 }, { 1, 2, 0 }, { 6, 7, 4 }, { 4, 3, 2 } },
	  demo_probes,
	  2 },
	{ .name = "bare", .probes = &bare_probe, .probe_count = 1 },
};

struct buffer sample_provider_image(uint8_t version, uint8_t encoding)
{
	const dtrace_dof_t dof = { .version = version,
				   .encoding = encoding,
				   .providers = sample_providers,
				   .provider_count = COUNT_OF(sample_providers) };
	struct buffer image = { 0 };
	size_t size;
	void *bytes = dtrace_dof_encode(&dof, &size, NULL);

	if (!bytes)
		abort();
	buffer_append(&image, bytes, size);
	free(bytes);
	return image;
}

/* widths has a digit for each value, or 'w' for the size of an address. */
#define PUT(out, shape, widths, ...) put(out, shape, widths, (const uint64_t[]){ __VA_ARGS__ })

static void put(struct buffer *out, struct object_shape shape, const char *widths,
		const uint64_t *values)
{
	const int word = shape.is_wide ? 8 : 4;

	for (; *widths; widths++, values++) {
		const int width = *widths == 'w' ? word : *widths - '0';

		for (int i = 0; i < width; i++)
			buffer_putc(out, (char)(*values >>
						8 * (shape.is_big_endian ? width - 1 - i : i)));
	}
}

static struct buffer end_with(struct buffer out, const struct buffer *contents, size_t padding)
{
	buffer_repeat(&out, '\0', padding);
	buffer_append(&out, contents->bytes, contents->size);
	return out;
}

struct buffer elf_around(const struct buffer *contents, const char *name, struct object_shape shape)
{
	static const char first_names[] = "\0.shstrtab";
	const size_t header_size = shape.is_wide ? sizeof(Elf64_Ehdr) : sizeof(Elf32_Ehdr);
	const size_t entry_size = shape.is_wide ? sizeof(Elf64_Shdr) : sizeof(Elf32_Shdr);
	const size_t names_offset = header_size + 3 * entry_size;
	const size_t names_size = sizeof(first_names) + strlen(name) + 1;
	struct buffer out = { 0 };

	buffer_puts(&out, ELFMAG);
	PUT(&out, shape, "11118", shape.is_wide ? ELFCLASS64 : ELFCLASS32,
	    shape.is_big_endian ? ELFDATA2MSB : ELFDATA2LSB, EV_CURRENT, 0, 0);
	PUT(&out, shape, "224www4222222", ET_REL, EM_SPARC, EV_CURRENT, 0, 0, header_size, 0,
	    header_size, 0, 0, entry_size, 3, 1);
	buffer_repeat(&out, '\0', entry_size);
	PUT(&out, shape, "44wwww44ww", 1, SHT_STRTAB, 0, 0, names_offset, names_size, 0, 0, 1, 0);
	PUT(&out, shape, "44wwww44ww", sizeof(first_names), SHT_PROGBITS, SHF_ALLOC, OBJECT_ADDRESS,
	    names_offset + names_size + shape.padding, contents->size, 0, 0, 1, 0);
	buffer_append(&out, first_names, sizeof(first_names));
	buffer_append(&out, name, strlen(name) + 1);
	return end_with(out, contents, shape.padding);
}

static void put_name(struct buffer *out, const char *name)
{
	buffer_puts(out, name);
	buffer_repeat(out, '\0', 16 - strlen(name));
}

static void put_section(struct buffer *out, struct object_shape shape, const char *name,
			uint64_t size, uint64_t offset, uint32_t type)
{
	put_name(out, name);
	put_name(out, "__TEXT");
	PUT(out, shape, shape.is_wide ? "ww44444444" : "ww4444444", OBJECT_ADDRESS, size, offset, 0,
	    0, 0, type, 0, 0, 0);
}

struct buffer macho_around(const struct buffer *contents, struct object_shape shape)
{
	enum {
		POWERPC = 18,
		EXECUTABLE = 2,
		UUID_COMMAND = 0x1b,
		UUID_SIZE = 24,
		ZEROS = 1,
		DOF = 0xf
	};
	const size_t segment_size = shape.is_wide ? 72 + 2 * 80 : 56 + 2 * 68;
	const size_t offset = (shape.is_wide ? 32 : 28) + UUID_SIZE + segment_size + shape.padding;
	struct buffer out = { 0 };

	PUT(&out, shape, shape.is_wide ? "44444444" : "4444444", 0xfeedface + shape.is_wide,
	    POWERPC, 0, EXECUTABLE, 2, UUID_SIZE + segment_size, 0, 0);
	PUT(&out, shape, "4488", UUID_COMMAND, UUID_SIZE, 0, 0);
	PUT(&out, shape, "44", shape.is_wide ? 0x19 : 0x1, segment_size);
	put_name(&out, "__TEXT");
	PUT(&out, shape, "wwww4444", OBJECT_ADDRESS, contents->size, offset, contents->size, 5, 5,
	    2, 0);
	/* This one is not in the file, whatever its offset says. */
	put_section(&out, shape, "__bss", contents->size, offset, ZEROS);
	/* A name of the full length has no NUL. */
	put_section(&out, shape, "__dof_demo012345", contents->size, offset, DOF);
	return end_with(out, contents, shape.padding);
}

struct buffer fat_around(const struct buffer *thin, struct object_shape shape)
{
	const size_t first = 8 + 2 * (shape.is_wide ? 32 : 20) + shape.padding;
	struct buffer out = { 0 };

	PUT(&out, shape, "44", 0xcafebabe + shape.is_wide, 2);
	for (size_t i = 0; i < 2; i++)
		PUT(&out, shape, shape.is_wide ? "44ww44" : "44ww4", 0, i, first + i * thin->size,
		    thin->size, 0, 0);
	return end_with(end_with(out, thin, shape.padding), thin, 0);
}
