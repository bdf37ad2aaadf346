/* Walks the sections of an ELF object, of either class and byte order. */
#include <gelf.h>
#include <string.h>

#include "dof/search.h"

/* The usual name. Its usual type says less, since GNU tools give that number to .sframe. */
#define DOF_SECTION_NAME ".SUNW_dof"

struct names {
	const char *bytes;
	uint64_t size; /* up to the last NUL */
};

static int fail_in_libelf(struct dof_search *search, const char *part)
{
	return DOF_INVALID(search->error, "ELF %s: %s", part, elf_errmsg(-1));
}

/*
 * Sections are found by their contents, so a damaged table of names only leaves them unnamed.
 * elf_strptr would decompress the table, to any size that the file asks for.
 */
static struct names find_names(const struct dof_search *search, Elf *elf)
{
	GElf_Shdr header;
	size_t index;

	if (elf_getshdrstrndx(elf, &index) < 0 || !gelf_getshdr(elf_getscn(elf, index), &header) ||
	    !lies_within(header.sh_offset, header.sh_size, search->size))
		return (struct names){ 0 };

	const char *bytes = (const char *)search->bytes + header.sh_offset;
	const char *last = memrchr(bytes, '\0', header.sh_size);

	return (struct names){ bytes, last ? (uint64_t)(last - bytes) : 0 };
}

static int walk_sections(struct dof_search *search, Elf *elf)
{
	GElf_Ehdr file;
	size_t count;

	if (!gelf_getehdr(elf, &file))
		return DOF_INVALID(search->error,
				   "ELF header: it is truncated or of an unknown kind");
	if (elf_getshdrnum(elf, &count) < 0)
		return fail_in_libelf(search, "section table");
	/* libelf takes a table that is cut short for no table. */
	if (file.e_shoff && !count)
		return DOF_INVALID(search->error,
				   "ELF section table: it runs past the end of the file");

	const struct names names = find_names(search, elf);

	for (size_t i = 1; i < count; i++) {
		GElf_Shdr header;

		if (!gelf_getshdr(elf_getscn(elf, i), &header))
			return fail_in_libelf(search, "section table");

		const char *name = header.sh_name < names.size ? names.bytes + header.sh_name : "";
		const struct dof_candidate section = {
			.kind = "ELF section",
			.number = i,
			.name = name,
			.offset = header.sh_offset,
			.size = header.sh_type == SHT_NOBITS ? 0 : header.sh_size,
			.end = search->size,
			.address = header.sh_addr,
			.machine = file.e_machine,
			.is_marked = strcmp(name, DOF_SECTION_NAME) == 0,
		};

		if (dof_search_section(search, &section) < 0)
			return -1;
	}
	return 0;
}

int dof_search_elf(struct dof_search *search)
{
	elf_version(EV_CURRENT);

	/* Reading headers writes nothing to the bytes. */
	Elf *elf = elf_memory((char *)search->bytes, search->size);

	if (!elf)
		return fail_in_libelf(search, "header");

	const int status = walk_sections(search, elf);

	elf_end(elf);
	return status;
}
