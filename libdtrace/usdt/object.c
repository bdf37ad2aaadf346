/*
 * Writes the object of dtrace -G: semaphores and DOF, with no code and no relocations. They form
 * one COMDAT group, so a program may link several objects made from the same provider file.
 */
#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "dof/provider.h"
#include "libdtrace/usdt/usdt.h"

/* musl's <elf.h> lacks these. */
#ifndef SHF_GNU_RETAIN
#define SHF_GNU_RETAIN (1 << 21)
#endif
#ifndef GNU_PROPERTY_X86_FEATURE_1_AND
#define GNU_PROPERTY_X86_FEATURE_1_AND 0xc0000002
#define GNU_PROPERTY_AARCH64_FEATURE_1_AND 0xc0000000
#endif

enum part { GROUP = 1, SEMAPHORES, DOF, STACK, PROPERTIES, SYMBOLS, NAMES, PART_END };

enum { ANCHOR_SYMBOL = 1, SEMAPHORE_SIZE = 2 };

static const struct layout {
	const char *name;
	uint32_t type;
	uint32_t flags;
	Elf_Type contents;
	uint32_t alignment; /* 0 for that of an address */
	uint32_t link;
	uint32_t info;
} layouts[PART_END] = {
	[GROUP] = { ".group", SHT_GROUP, 0, ELF_T_WORD, 4, SYMBOLS, ANCHOR_SYMBOL },
	[SEMAPHORES] = { ".probes", SHT_PROGBITS, SHF_ALLOC | SHF_WRITE | SHF_GROUP, ELF_T_BYTE,
			 SEMAPHORE_SIZE, 0, 0 },
	/* Not SHT_SUNW_dof, because GNU tools take that number for .sframe. */
	[DOF] = { ".SUNW_dof", SHT_PROGBITS, SHF_ALLOC | SHF_GROUP | SHF_GNU_RETAIN, ELF_T_BYTE, 8,
		  0, 0 },
	[STACK] = { ".note.GNU-stack", SHT_PROGBITS, 0, ELF_T_BYTE, 1, 0, 0 },
	[PROPERTIES] = { ".note.gnu.property", SHT_NOTE, SHF_ALLOC, ELF_T_WORD, 0, 0, 0 },
	[SYMBOLS] = { ".symtab", SHT_SYMTAB, 0, ELF_T_SYM, 0, NAMES, ANCHOR_SYMBOL },
	[NAMES] = { ".strtab", SHT_STRTAB, 0, ELF_T_BYTE, 1, 0, 0 },
};

struct writer {
	const struct interface *interface;
	const struct usdt_target *target;
	struct buffer parts[PART_END];
	uint32_t section_names[PART_END];
};

static bool is_wide(const struct writer *writer)
{
	return writer->target->class == ELFCLASS64;
}

static uint32_t add_name(struct writer *writer, const char *name)
{
	const size_t offset = writer->parts[NAMES].size;

	buffer_append(&writer->parts[NAMES], name, strlen(name) + 1);
	return (uint32_t)offset;
}

static void add_symbol(struct writer *writer, const char *name, enum part part, size_t offset,
		       size_t size)
{
	const Elf64_Sym wide = { .st_name = add_name(writer, name),
				 .st_info = ELF64_ST_INFO(STB_GLOBAL, STT_OBJECT),
				 .st_other = part == DOF ? STV_HIDDEN : STV_DEFAULT,
				 .st_shndx = part,
				 .st_value = offset,
				 .st_size = size };
	const Elf32_Sym narrow = { wide.st_name, (uint32_t)offset, (uint32_t)size,
				   wide.st_info, wide.st_other,	   wide.st_shndx };

	if (is_wide(writer))
		buffer_append(&writer->parts[SYMBOLS], &wide, sizeof(wide));
	else
		buffer_append(&writer->parts[SYMBOLS], &narrow, sizeof(narrow));
}

static void add_symbols(struct writer *writer)
{
	char anchor[sizeof(USDT_ANCHOR_FORMAT) + 8];

	snprintf(anchor, sizeof(anchor), USDT_ANCHOR_FORMAT, usdt_fingerprint(writer->interface));
	buffer_repeat(&writer->parts[SYMBOLS], 0,
		      is_wide(writer) ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym));
	/* The size of the header's common symbol, which this one replaces. */
	add_symbol(writer, anchor, DOF, 0, 1);
	VECTOR_EACH (probe, &writer->interface->probes) {
		add_symbol(writer, probe->semaphore, SEMAPHORES, writer->parts[SEMAPHORES].size,
			   SEMAPHORE_SIZE);
		buffer_repeat(&writer->parts[SEMAPHORES], 0, SEMAPHORE_SIZE);
	}
}

/* One object that does not claim control-flow protection turns it off for the whole program. */
static void add_properties(struct writer *writer)
{
	const uint16_t machine = writer->target->machine;
	const bool is_x86 = machine == EM_X86_64 || machine == EM_386;
	const uint32_t note[] = {
		sizeof(ELF_NOTE_GNU),
		is_wide(writer) ? 16 : 12,
		NT_GNU_PROPERTY_TYPE_0,
		writer->target->encoding == ELFDATA2LSB ? 0x00554e47 : 0x474e5500, /* "GNU" */
		is_x86 ? GNU_PROPERTY_X86_FEATURE_1_AND : GNU_PROPERTY_AARCH64_FEATURE_1_AND,
		sizeof(uint32_t),
		3, /* IBT and SHSTK, or BTI and PAC */
	};

	if (!is_x86 && machine != EM_AARCH64)
		return;
	buffer_append(&writer->parts[PROPERTIES], note, sizeof(note));
	buffer_repeat(&writer->parts[PROPERTIES], 0, is_wide(writer) ? sizeof(uint32_t) : 0);
}

static int fill_parts(struct writer *writer, struct error *error)
{
	static const uint32_t group[] = { GRP_COMDAT, SEMAPHORES, DOF };
	const dtrace_dof_t dof = {
		.model = is_wide(writer) ? DOF_MODEL_LP64 : DOF_MODEL_ILP32,
		.encoding =
			writer->target->encoding == ELFDATA2LSB ? DOF_ENCODE_LSB : DOF_ENCODE_MSB,
		.providers = writer->interface->providers.items,
		.provider_count = writer->interface->providers.count,
	};

	if (dof_write_providers(&writer->parts[DOF], &dof, error) < 0)
		return -1;
	add_name(writer, "");
	for (enum part part = GROUP; part < PART_END; part++)
		writer->section_names[part] = add_name(writer, layouts[part].name);
	buffer_append(&writer->parts[GROUP], group, sizeof(group));
	add_symbols(writer);
	add_properties(writer);
	for (enum part part = GROUP; part < PART_END; part++) {
		if (writer->parts[part].failed)
			return error_no_memory(error);
	}
	return 0;
}

static bool add_section(const struct writer *writer, Elf *elf, enum part part)
{
	const struct layout *layout = &layouts[part];
	const size_t address_size = is_wide(writer) ? 8 : 4;
	Elf_Scn *section = elf_newscn(elf);
	Elf_Data *data = section ? elf_newdata(section) : NULL;

	if (!data)
		return false;
	data->d_buf = writer->parts[part].bytes;
	data->d_size = writer->parts[part].size;
	data->d_type = layout->contents;
	data->d_align = layout->alignment ? layout->alignment : address_size;
	return gelf_update_shdr(section, &(GElf_Shdr){ .sh_name = writer->section_names[part],
						       .sh_type = layout->type,
						       .sh_flags = layout->flags,
						       .sh_link = layout->link,
						       .sh_info = layout->info });
}

static bool write_elf(const struct writer *writer, Elf *elf)
{
	GElf_Ehdr header;

	if (!gelf_newehdr(elf, writer->target->class) || !gelf_getehdr(elf, &header))
		return false;
	header.e_ident[EI_DATA] = writer->target->encoding;
	header.e_ident[EI_OSABI] = ELFOSABI_GNU; /* which gives SHF_GNU_RETAIN its meaning */
	header.e_type = ET_REL;
	header.e_machine = writer->target->machine;
	header.e_version = EV_CURRENT;
	header.e_flags = writer->target->flags;
	header.e_shstrndx = NAMES;
	for (enum part part = GROUP; part < PART_END; part++) {
		if (!add_section(writer, elf, part))
			return false;
	}
	return gelf_update_ehdr(elf, &header) && elf_update(elf, ELF_C_WRITE) >= 0;
}

/* libelf writes only to a file that can seek, which the caller's may not. */
static int pack(const struct writer *writer, struct buffer *out, struct error *error)
{
	const int file = memfd_create("provider.o", MFD_CLOEXEC);

	if (file < 0)
		return error_from_errno(error, "failed to make a file in memory");

	Elf *elf = elf_begin(file, ELF_C_WRITE, NULL);
	int result = elf && write_elf(writer, elf)
			     ? 0
			     : error_set(error, EIO, "libelf: %s", elf_errmsg(-1));

	if (result == 0) {
		const off_t size = lseek(file, 0, SEEK_END);
		void *bytes = buffer_extend(out, (size_t)size);

		if (!bytes || pread(file, bytes, (size_t)size, 0) != size)
			result = error_no_memory(error);
	}
	elf_end(elf);
	close(file);
	return result;
}

int usdt_write_object(struct buffer *out, const struct interface *interface,
		      const struct usdt_target *target, struct error *error)
{
	struct writer writer = { .interface = interface, .target = target };
	const int result = fill_parts(&writer, error) < 0 ? -1 : pack(&writer, out, error);

	for (enum part part = GROUP; part < PART_END; part++)
		buffer_free(&writer.parts[part]);
	return result;
}
