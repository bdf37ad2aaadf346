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

static struct range rest_of_page(uint64_t address)
{
	return (struct range){ address, align_up(address, AGENT_PAGE_SIZE) };
}

/* The vDSO is a whole file, whose section headers come last. */
static struct range vdso_padding(pid_t tid)
{
	uint64_t start = proc_auxiliary_value(tid, AT_SYSINFO_EHDR);
	struct loaded_elf elf;

	if (!loaded_read(tid, start, &elf) || elf.header.e_shnum == 0)
		return (struct range){ 0 };
	return rest_of_page(start + loaded_headers_end(&elf));
}

static struct range module_padding(pid_t tid, uint64_t start)
{
	struct loaded_elf elf;
	const Elf64_Phdr *code =
		loaded_read(tid, start, &elf) ? loaded_segment(&elf, PT_LOAD, PF_R | PF_X) : NULL;

	return code ? rest_of_page(elf.bias + code->p_vaddr + code->p_memsz) : (struct range){ 0 };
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
