/* Takes the routines out of the archive that clang has built from kernel/. */
#include "driver/bpf/routines.h"

#include <bpf/btf.h>
#include <errno.h>
#include <gelf.h>
#include <string.h>

#ifndef KERNEL_ARCHIVE
#define KERNEL_ARCHIVE "kernel.a"
#endif

__asm__(".pushsection .rodata\n"
	".balign 16\n"
	"kernel_archive: .incbin \"" KERNEL_ARCHIVE "\"\n"
	"kernel_archive_end:\n"
	".popsection\n");

extern char kernel_archive[] __attribute__((visibility("hidden")));
extern char kernel_archive_end[] __attribute__((visibility("hidden")));

/* One object. Each function has a section of its own. */
struct reader {
	struct table *routines;
	struct arena *arena;
	Elf *elf;
	struct btf *types;
	Elf_Data *symbols;
	size_t symbol_names;
	struct routine **by_section;
	size_t section_count;
};

static Elf_Data *section_data(const struct reader *reader, size_t index)
{
	return elf_getdata(elf_getscn(reader->elf, index), NULL);
}

static bool find_tables(struct reader *reader)
{
	size_t names = 0;
	GElf_Shdr header;

	elf_getshdrstrndx(reader->elf, &names);
	for (size_t i = 1; i < reader->section_count; i++) {
		const char *name = gelf_getshdr(elf_getscn(reader->elf, i), &header)
					   ? elf_strptr(reader->elf, names, header.sh_name)
					   : NULL;

		if (!name)
			return false;
		if (header.sh_type == SHT_SYMTAB) {
			reader->symbols = section_data(reader, i);
			reader->symbol_names = header.sh_link;
		}

		const Elf_Data *data = strcmp(name, ".BTF") == 0 ? section_data(reader, i) : NULL;

		if (data)
			reader->types = btf__new(data->d_buf, (uint32_t)data->d_size);
	}
	return reader->symbols && reader->types;
}

static bool is_workspace(const struct btf *types, const struct btf_type *pointer)
{
	const struct btf_type *target =
		btf__type_by_id(types, (uint32_t)btf__resolve_type(types, pointer->type));

	return target && strcmp(btf__name_by_offset(types, target->name_off), "workspace") == 0;
}

static void read_parameters(const struct btf *types, struct routine *routine)
{
	const int id = btf__find_by_name_kind(types, routine->name, BTF_KIND_FUNC);
	const struct btf_type *prototype =
		btf__type_by_id(types, btf__type_by_id(types, (uint32_t)id)->type);

	routine->parameter_count = btf_vlen(prototype);
	for (uint32_t i = 0; i < routine->parameter_count; i++) {
		const struct btf_type *type = btf__type_by_id(types, btf_params(prototype)[i].type);

		if (btf_is_ptr(type) && i == 0 && is_workspace(types, type))
			routine->takes_workspace = true;
		else if (btf_is_ptr(type))
			routine->is_global = false;
	}
}

static bool add_routine(struct reader *reader, const GElf_Sym *symbol)
{
	const Elf_Data *data = section_data(reader, symbol->st_shndx);
	const char *name = elf_strptr(reader->elf, reader->symbol_names, symbol->st_name);
	struct routine *routine = ARENA_NEW(reader->arena, struct routine);

	if (!data || !name || !routine || !(routine->name = arena_strdup(reader->arena, name)) ||
	    !(routine->code.items = arena_copy(reader->arena, data->d_buf, data->d_size)))
		return false;
	routine->code.count = data->d_size / sizeof(struct bpf_insn);
	reader->by_section[symbol->st_shndx] = routine;
	if (GELF_ST_BIND(symbol->st_info) == STB_LOCAL)
		return true;
	routine->is_global = true;
	read_parameters(reader->types, routine);
	return table_put_name(reader->routines, routine->name, routine);
}

static bool add_reference(const struct reader *reader, struct routine *routine,
			  const GElf_Rel *relocation)
{
	struct reference reference = { .at = (uint32_t)(relocation->r_offset /
							sizeof(struct bpf_insn)) };
	GElf_Sym symbol;

	if (!gelf_getsym(reader->symbols, (int)GELF_R_SYM(relocation->r_info), &symbol))
		return false;
	if (symbol.st_shndx == SHN_UNDEF) {
		const char *name = elf_strptr(reader->elf, reader->symbol_names, symbol.st_name);

		reference.name = name ? arena_strdup(reader->arena, name) : NULL;
	} else if (!(reference.routine = reader->by_section[symbol.st_shndx])) {
		const Elf_Data *data = section_data(reader, symbol.st_shndx);

		reference.data = data ? arena_copy(reader->arena, data->d_buf, data->d_size) : NULL;
		reference.data_size = data ? (uint32_t)data->d_size : 0;
		routine->code.items[reference.at].imm += (int32_t)symbol.st_value;
	}
	return (reference.name || reference.routine || reference.data) &&
	       arena_push(reader->arena, &routine->references, reference);
}

static bool add_references(const struct reader *reader)
{
	GElf_Shdr header;
	GElf_Rel relocation;

	for (size_t i = 1; i < reader->section_count; i++) {
		if (!gelf_getshdr(elf_getscn(reader->elf, i), &header) ||
		    header.sh_type != SHT_REL || !reader->by_section[header.sh_info])
			continue;

		Elf_Data *data = section_data(reader, i);

		if (!data)
			return false;
		for (int j = 0; gelf_getrel(data, j, &relocation); j++)
			if (!add_reference(reader, reader->by_section[header.sh_info], &relocation))
				return false;
	}
	return true;
}

static bool read_object(struct reader *reader)
{
	GElf_Sym symbol;

	if (elf_getshdrnum(reader->elf, &reader->section_count) != 0 || !find_tables(reader))
		return false;
	reader->by_section =
		arena_array(reader->arena, reader->section_count, sizeof(struct routine *));
	for (int i = 0; reader->by_section && gelf_getsym(reader->symbols, i, &symbol); i++)
		if (GELF_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_shndx != SHN_UNDEF &&
		    !add_routine(reader, &symbol))
			return false;
	return reader->by_section && add_references(reader);
}

/* The archive is our own, so nothing but memory can be lacking. */
int routines_read(struct table *routines, struct arena *arena, struct error *error)
{
	elf_version(EV_CURRENT);

	Elf *archive = elf_memory(kernel_archive, (size_t)(kernel_archive_end - kernel_archive));
	bool is_whole = archive != NULL;

	routines->arena = arena;
	for (Elf_Cmd command = ELF_C_READ_MMAP; is_whole && command != ELF_C_NULL;) {
		struct reader reader = { routines, arena, .elf = elf_begin(-1, command, archive) };

		/* An archive keeps long names in a member of their own. */
		is_whole =
			reader.elf && (elf_kind(reader.elf) != ELF_K_ELF || read_object(&reader));
		command = elf_next(reader.elf);
		btf__free(reader.types);
		elf_end(reader.elf);
	}
	elf_end(archive);
	return is_whole ? 0 : error_no_memory(error);
}
