/* Opens ELF files with libelf, and finds their segments and sections. */
#include "object/object.h"

#include <elfutils/libdw.h>
#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/prefix.h"

static bool load_segment(const struct object *object, size_t index, GElf_Phdr *segment)
{
	return gelf_getphdr(object->elf, (int)index, segment) && segment->p_type == PT_LOAD;
}

static size_t segment_count(const struct object *object)
{
	size_t count;

	return elf_getphdrnum(object->elf, &count) == 0 ? count : 0;
}

static void find_extent(struct object *object)
{
	GElf_Phdr segment;

	object->extent.start = UINT64_MAX;
	for (size_t i = 0; i < segment_count(object); i++) {
		if (!load_segment(object, i, &segment))
			continue;
		object->extent.start = min_u64(object->extent.start, segment.p_vaddr);
		object->extent.end = max_u64(object->extent.end, segment.p_vaddr + segment.p_memsz);
	}
}

static void read_dynamic(struct object *object, Elf_Scn *section, const GElf_Shdr *header)
{
	Elf_Data *data = elf_getdata(section, NULL);
	GElf_Dyn entry;

	for (int i = 0; data && gelf_getdyn(data, i, &entry); i++) {
		if (entry.d_tag == DT_SONAME)
			object->soname = elf_strptr(object->elf, header->sh_link, entry.d_un.d_val);
		object->has_text_relocations |=
			entry.d_tag == DT_TEXTREL ||
			(entry.d_tag == DT_FLAGS && (entry.d_un.d_val & DF_TEXTREL));
	}
}

static bool find_sections(struct object *object)
{
	size_t file_size, names = 0;
	const uint8_t *file = (const uint8_t *)elf_rawfile(object->elf, &file_size);
	GElf_Shdr header;

	elf_getshdrstrndx(object->elf, &names);
	for (Elf_Scn *at = NULL; file && (at = elf_nextscn(object->elf, at));) {
		if (!gelf_getshdr(at, &header) || !(header.sh_flags & SHF_ALLOC) ||
		    header.sh_type == SHT_NOBITS || header.sh_offset > file_size ||
		    header.sh_size > file_size - header.sh_offset ||
		    header.sh_addr > UINT64_MAX - header.sh_size)
			continue;
		if (header.sh_type == SHT_DYNAMIC)
			read_dynamic(object, at, &header);

		const char *name = elf_strptr(object->elf, names, header.sh_name);
		struct section section = {
			.name = name ? name : "",
			.range = { header.sh_addr, header.sh_addr + header.sh_size },
			.bytes = file + header.sh_offset,
			.is_code = (header.sh_flags & SHF_EXECINSTR) != 0,
		};
		if (!arena_push(&object->arena, &object->sections, section))
			return false;
	}
	return true;
}

/* Takes over elf, which may be NULL. */
static struct object *adopt(Elf *elf, const char *name, bool may_be_32_bit, struct error *error)
{
	GElf_Ehdr header;

	if (!elf || !gelf_getehdr(elf, &header) ||
	    (gelf_getclass(elf) != ELFCLASS64 && !may_be_32_bit)) {
		elf_end(elf);
		error_set(error, ENOEXEC, "%s is not a 64-bit ELF file", name);
		return NULL;
	}
	struct object *object = calloc(1, sizeof(*object));
	if (!object) {
		elf_end(elf);
		error_no_memory(error);
		return NULL;
	}
	object->elf = elf;
	object->entry = header.e_entry;
	object->is_fixed = header.e_type == ET_EXEC;
	find_extent(object);
	if (!find_sections(object)) {
		object_close(object);
		error_no_memory(error);
		return NULL;
	}
	return object;
}

struct object *object_open(const char *path, struct error *error)
{
	/* A traced process chooses the path, so it may name a FIFO or a terminal. */
	int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	struct stat status;
	Elf *elf = NULL;

	if (descriptor < 0) {
		error_from_errno(error, "cannot open %s", path);
		return NULL;
	}
	elf_version(EV_CURRENT);
	if (fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode))
		elf = elf_begin(descriptor, ELF_C_READ_MMAP, NULL);
	if (elf)
		elf_cntl(elf, ELF_C_FDREAD);
	close(descriptor);

	struct object *object = adopt(elf, path, false, error);

	if (object) {
		object->device = status.st_dev;
		object->inode = status.st_ino;
	}
	return object;
}

struct object *object_open_image(void *image, size_t size, struct error *error)
{
	elf_version(EV_CURRENT);
	return adopt(elf_memory(image, size), "the image", false, error);
}

struct object *object_open_any_image(void *image, size_t size, struct error *error)
{
	elf_version(EV_CURRENT);
	return adopt(elf_memory(image, size), "the image", true, error);
}

struct object *object_open_vdso(size_t size, struct error *error)
{
	return object_open_image((void *)getauxval(AT_SYSINFO_EHDR), size, error);
}

void object_close(struct object *object)
{
	if (!object)
		return;
	if (object->call_frames)
		dwarf_cfi_end(object->call_frames);
	object_close(object->debug_file);
	dwarf_end(object->dwarf);
	elf_end(object->elf);
	arena_free(&object->arena);
	free(object);
}

bool object_is_c_library(const struct object *object)
{
	if (object->soname)
		return has_prefix(object->soname, "libc.");
	return object->entry != 0 && !object_section_named(object, ".interp");
}

bool object_bias(const struct object *object, uint64_t start, uint64_t offset, uint64_t *bias)
{
	GElf_Phdr segment;

	for (size_t i = 0; i < segment_count(object); i++) {
		if (load_segment(object, i, &segment) && (segment.p_flags & PF_X) &&
		    offset < segment.p_offset + segment.p_filesz) {
			*bias = start - offset - (segment.p_vaddr - segment.p_offset);
			return true;
		}
	}
	return false;
}

uint64_t object_file_offset(const struct object *object, uint64_t address)
{
	GElf_Phdr segment;

	for (size_t i = 0; i < segment_count(object); i++)
		if (load_segment(object, i, &segment) &&
		    address - segment.p_vaddr < segment.p_filesz)
			return address - segment.p_vaddr + segment.p_offset;
	return 0;
}

const struct section *object_section_at(const struct object *object, uint64_t address)
{
	VECTOR_EACH (section, &object->sections)
		if (range_holds(section->range, address))
			return section;
	return NULL;
}

const struct section *object_section_named(const struct object *object, const char *name)
{
	VECTOR_EACH (section, &object->sections)
		if (strcmp(section->name, name) == 0)
			return section;
	return NULL;
}

const uint8_t *object_bytes(const struct object *object, uint64_t address, size_t size)
{
	const struct section *section = object_section_at(object, address);

	if (!section || size > section->range.end - address)
		return NULL;
	return section->bytes + (address - section->range.start);
}
