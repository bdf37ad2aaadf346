/* Finds loaded ELF files in a process's memory. The process can forge all that is read here. */
#include "object/loaded.h"

#include <string.h>
#include <unistd.h>

enum { DYNAMIC_ENTRIES_MAX = 512 };

bool loaded_read(pid_t tid, uint64_t start, struct loaded_elf *elf)
{
	Elf64_Ehdr *header = &elf->header;

	if (proc_peek(tid, start, header, sizeof(*header)) != sizeof(*header) ||
	    memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 ||
	    header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_phnum > LOADED_SEGMENTS_MAX)
		return false;

	const size_t size = header->e_phnum * sizeof(*elf->segments);

	if (proc_peek(tid, start + header->e_phoff, elf->segments, size) != size)
		return false;

	const Elf64_Phdr *first = loaded_segment(elf, PT_LOAD, 0);

	elf->start = start;
	elf->bias = first ? start - (first->p_vaddr - first->p_offset) : 0;
	return first != NULL;
}

const Elf64_Phdr *loaded_segment(const struct loaded_elf *elf, uint32_t type, uint32_t flags)
{
	for (size_t i = 0; i < elf->header.e_phnum; i++)
		if (elf->segments[i].p_type == type &&
		    (!flags || elf->segments[i].p_flags == flags))
			return &elf->segments[i];
	return NULL;
}

bool loaded_dynamic_value(pid_t tid, const struct loaded_elf *elf, int64_t tag, uint64_t *value)
{
	const Elf64_Phdr *segment = loaded_segment(elf, PT_DYNAMIC, 0);
	Elf64_Dyn entries[DYNAMIC_ENTRIES_MAX];
	const size_t size = segment ? proc_peek(tid, elf->bias + segment->p_vaddr, entries,
						min_u64(segment->p_filesz, sizeof(entries)))
				    : 0;

	for (size_t i = 0; i < size / sizeof(*entries) && entries[i].d_tag != DT_NULL; i++) {
		if (entries[i].d_tag == tag) {
			*value = entries[i].d_un.d_val;
			return true;
		}
	}
	return false;
}

bool loaded_holds(const struct loaded_elf *elf, uint64_t address)
{
	for (size_t i = 0; i < elf->header.e_phnum; i++) {
		const Elf64_Phdr *segment = &elf->segments[i];
		const uint64_t slack = segment->p_vaddr % (uint64_t)getpagesize();

		if (segment->p_type == PT_LOAD &&
		    address - (elf->bias + segment->p_vaddr - slack) < segment->p_memsz + slack)
			return true;
	}
	return false;
}

/* A program may map the start of a file for itself. A loader also maps the last segment. */
static bool is_whole(const struct loaded_elf *elf, const char *maps, const struct mapping *first)
{
	struct mapping last;

	for (size_t i = elf->header.e_phnum; i-- > 0;) {
		const Elf64_Phdr *segment = &elf->segments[i];
		const uint64_t address = elf->bias + segment->p_vaddr;

		if (segment->p_type == PT_LOAD && segment->p_filesz > 0)
			return mapping_find_at(maps, address, &last) &&
			       mapping_has_same_file(&last, first) &&
			       address - last.start + last.offset == segment->p_offset;
	}
	return false;
}

static bool is_loaded_at(pid_t tid, const char *line, const struct mapping *first,
			 struct loaded_elf *elf)
{
	return first->inode && first->offset == 0 && loaded_read(tid, first->start, elf) &&
	       is_whole(elf, line, first);
}

bool loaded_find(pid_t tid, const char *maps, const struct mapping *mapping, struct loaded_elf *elf)
{
	struct loaded_elf candidate;
	struct mapping first;
	bool is_found = false;

	for (const char *line = maps, *next = maps; mapping_next(&next, &first); line = next) {
		if (!mapping_has_same_file(&first, mapping) ||
		    !is_loaded_at(tid, line, &first, &candidate))
			continue;
		if (!is_found || loaded_holds(&candidate, mapping->start))
			*elf = candidate;
		is_found = true;
	}
	return is_found;
}

bool loaded_is_copy(pid_t tid, const char *maps, const struct mapping *mapping, const char *rest)
{
	struct loaded_elf elf;

	return mapping->inode && !mapping_precedes_data(mapping, rest) &&
	       !(loaded_find(tid, maps, mapping, &elf) && loaded_holds(&elf, mapping->start));
}

/* A static program has no soname, even if it is position-independent. */
static bool read_loader_command(pid_t tid, uint64_t headers, struct loaded_elf *loader)
{
	uint64_t unused;

	return loaded_read(tid, headers - headers % (uint64_t)getpagesize(), loader) &&
	       loaded_dynamic_value(tid, loader, DT_SONAME, &unused);
}

bool loaded_is_loader_command(pid_t tid)
{
	struct loaded_elf loader;

	return !proc_auxiliary_value(tid, AT_BASE) &&
	       read_loader_command(tid, proc_auxiliary_value(tid, AT_PHDR), &loader);
}

/* Linkers give DT_DEBUG to programs, and not to libraries. */
static bool find_program(pid_t tid, struct loaded_elf *elf)
{
	struct buffer maps = { 0 };
	struct mapping first;
	bool is_found = false;
	uint64_t unused;

	proc_read(tid, "maps", &maps);
	for (const char *line = buffer_text(&maps), *next = line;
	     !is_found && mapping_next(&next, &first); line = next)
		is_found = is_loaded_at(tid, line, &first, elf) &&
			   loaded_dynamic_value(tid, elf, DT_DEBUG, &unused);
	buffer_free(&maps);
	return is_found;
}

struct loaded_program loaded_program_of(pid_t tid)
{
	const struct loaded_program given = { proc_auxiliary_value(tid, AT_ENTRY),
					      proc_auxiliary_value(tid, AT_PHDR),
					      proc_auxiliary_value(tid, AT_PHNUM),
					      proc_auxiliary_value(tid, AT_BASE),
					      false,
					      0 };
	struct loaded_elf loader, program;

	if (given.loader || !read_loader_command(tid, given.headers, &loader) ||
	    !find_program(tid, &program))
		return given;
	return (struct loaded_program){ program.bias + program.header.e_entry,
					program.start + program.header.e_phoff,
					program.header.e_phnum,
					loader.bias,
					true,
					program.bias };
}
