/* Finds executable bytes that a process does not use: the padding that ends a mapping of code. */
#include <elf.h>
#include <string.h>
#include <unistd.h>

#include "driver/user/supervisor/supervisor.h"
#include "object/proc.h"

bool write_code(pid_t tid, uint64_t address, const void *bytes, size_t size)
{
	int memory = proc_open_memory(tid);
	bool is_written = pwrite(memory, bytes, size, (off_t)address) == (ssize_t)size;

	close(memory);
	return is_written;
}

static bool read_header(pid_t tid, uint64_t address, Elf64_Ehdr *header)
{
	return proc_peek(tid, address, header, sizeof(*header)) == sizeof(*header) &&
	       memcmp(header->e_ident, ELFMAG, SELFMAG) == 0;
}

static struct range rest_of_page(uint64_t address)
{
	return (struct range){ address, align_up(address, AGENT_PAGE_SIZE) };
}

/* The vDSO is a whole file, whose section headers come last. */
static struct range vdso_padding(pid_t tid)
{
	uint64_t start = proc_auxiliary_value(tid, AT_SYSINFO_EHDR);
	Elf64_Ehdr header;

	if (!read_header(tid, start, &header) || header.e_shnum == 0)
		return (struct range){ 0 };
	return rest_of_page(start + header.e_shoff + (uint64_t)header.e_shnum * header.e_shentsize);
}

bool module_segment(pid_t tid, uint64_t start, uint32_t type, uint32_t flags, Elf64_Phdr *segment,
		    uint64_t *bias)
{
	Elf64_Ehdr header;

	*bias = 0;
	if (!read_header(tid, start, &header))
		return false;
	for (size_t i = 0;
	     i < header.e_phnum && proc_peek(tid, start + header.e_phoff + i * sizeof(*segment),
					     segment, sizeof(*segment)) == sizeof(*segment);
	     i++) {
		if (segment->p_type == PT_LOAD && segment->p_offset == 0)
			*bias = start - segment->p_vaddr;
		if (segment->p_type == type && (!flags || segment->p_flags == flags))
			return true;
	}
	return false;
}

static struct range module_padding(pid_t tid, uint64_t start)
{
	Elf64_Phdr segment;
	uint64_t bias;

	if (!module_segment(tid, start, PT_LOAD, PF_R | PF_X, &segment, &bias))
		return (struct range){ 0 };
	return rest_of_page(bias + segment.p_vaddr + segment.p_memsz);
}

static bool holds(pid_t tid, uint64_t address, const void *expected, size_t size)
{
	uint8_t found[LOAN_CODE_SIZE];

	return proc_peek(tid, address, found, size) == size && memcmp(found, expected, size) == 0;
}

static bool is_blank(pid_t tid, uint64_t address, size_t size)
{
	static const uint8_t zeros[LOAN_CODE_SIZE];

	return holds(tid, address, zeros, size);
}

/* What a killed supervisor has left is passed over, since a thread may still be in it. */
static uint64_t blank_place(pid_t tid, struct range padding)
{
	for (uint64_t at = padding.start; at + LOAN_CODE_SIZE + SEQUEL_CODE_SIZE <= padding.end;
	     at += LOAN_CODE_SIZE)
		if (is_blank(tid, at, LOAN_CODE_SIZE))
			return at;
	return 0;
}

/* A file that is only being read may be mapped too, but not as code. */
uint64_t room_for_loan(pid_t tid)
{
	uint64_t place = blank_place(tid, vdso_padding(tid));
	struct range padding = { 0 };
	struct buffer maps = { 0 };
	struct mapping mapping;

	if (!place)
		proc_read(tid, "maps", &maps);
	for (const char *line = buffer_text(&maps); !place && mapping_next(&line, &mapping);) {
		if (mapping.inode != 0 && mapping.offset == 0)
			padding = module_padding(tid, mapping.start);
		if (mapping.is_executable && mapping.inode != 0 && mapping.end == padding.end)
			place = blank_place(tid, padding);
	}
	buffer_free(&maps);
	return place;
}

uint64_t sequel_code_find(const struct task *task, bool installs)
{
	struct range padding = vdso_padding(task->tid);
	uint64_t place = padding.end - SEQUEL_CODE_SIZE;

	if (padding.end - padding.start < SEQUEL_CODE_SIZE)
		return 0;
	if (holds(task->tid, place, machine_sequel_code, SEQUEL_CODE_SIZE) ||
	    (installs && is_blank(task->tid, place, SEQUEL_CODE_SIZE) &&
	     write_code(task->tid, place, machine_sequel_code, SEQUEL_CODE_SIZE)))
		return place;
	return 0;
}
