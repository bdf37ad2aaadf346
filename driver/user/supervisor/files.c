/*
 * Gives the tracer the file behind a mapping when no path leads to it. Without privilege such a
 * file cannot be opened, and what is loaded of it lacks .symtab, DWARF and the notes of static
 * probes. But a mapping of a file can be made to grow. So the process is made to map the file's
 * first page a second time, and to extend that over the whole file, which is then read from its
 * memory.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "driver/user/supervisor/supervisor.h"

/* The size of the file is not known. Some linkers put sections after the section headers. */
#define SPARE_SIZE (256ULL << 20)
#define CHUNK_SIZE (1ULL << 20)

/* Bits of /proc/PID/pagemap. */
#define PAGE_IS_PRESENT (1ULL << 63)
#define PAGE_IS_OF_FILE (1ULL << 61)

/* MREMAP_DONTUNMAP takes the page away. The old mapping then reads it from the file again. */
static bool is_page_of_file(pid_t tid, uint64_t address)
{
	char path[sizeof("/proc/-2147483648/pagemap")];
	uint64_t entry = 0;

	snprintf(path, sizeof(path), "/proc/%d/pagemap", tid);

	const int pages = open(path, O_RDONLY | O_CLOEXEC);
	const bool is_read = pread(pages, &entry, sizeof(entry),
				   (off_t)(address / AGENT_PAGE_SIZE * sizeof(entry))) > 0;

	close(pages);
	return is_read && entry & PAGE_IS_PRESENT && entry & PAGE_IS_OF_FILE;
}

/* That call also unlocks the old mapping. */
static bool may_remap(const struct supervisor *supervisor, const struct task *task, uint64_t page)
{
	return task->is_parked && !is_sandboxed(supervisor, task->process) &&
	       (!task->process->overlay || overlay_may_borrow(task)) &&
	       proc_status_number(task->tid, "VmLck", 10) == 0 && is_page_of_file(task->tid, page);
}

/* Reading stops at the end of the file. */
static int copy_mapping(pid_t tid, struct range mapping, uint64_t least)
{
	struct buffer bytes = { 0 };

	for (size_t got = CHUNK_SIZE; got == CHUNK_SIZE;) {
		const size_t size = bytes.size;
		const size_t wanted = min_u64(CHUNK_SIZE, mapping.end - mapping.start - size);
		void *room = buffer_extend(&bytes, wanted);

		got = room ? proc_peek(tid, mapping.start + size, room, wanted) : 0;
		buffer_truncate(&bytes, size + got);
	}

	const int copy = bytes.size >= least ? file_from_bytes(&bytes) : -1;

	buffer_free(&bytes);
	return copy;
}

/* Returns a descriptor, or -1. Linux allows the first call for files from 5.13 on. */
static int copy_whole_file(struct injector *injector, const struct loaded_elf *elf)
{
	const uint64_t size = align_up(loaded_headers_end(elf) + SPARE_SIZE, AGENT_PAGE_SIZE);
	const int64_t page = INJECT(injector, SYS_mremap, elf->start, AGENT_PAGE_SIZE,
				    AGENT_PAGE_SIZE, MREMAP_MAYMOVE | MREMAP_DONTUNMAP);

	if (page == -1)
		return -1;

	const int64_t whole =
		INJECT(injector, SYS_mremap, (uint64_t)page, AGENT_PAGE_SIZE, size, MREMAP_MAYMOVE);
	const struct range mapping =
		whole == -1 ? (struct range){ (uint64_t)page, (uint64_t)page + AGENT_PAGE_SIZE }
			    : (struct range){ (uint64_t)whole, (uint64_t)whole + size };
	const int copy =
		whole == -1 ? -1
			    : copy_mapping(injector->task->tid, mapping, loaded_headers_end(elf));

	inject_unmap(injector, mapping);
	return copy;
}

static bool find_header(const struct supervisor *supervisor, const struct task *task,
			uint64_t address, struct loaded_elf *elf)
{
	struct buffer maps = { 0 };
	struct mapping mapping;

	layouts_read_maps(&supervisor->layouts, task->process->pid, task->tid, &maps);

	const bool is_found = mapping_find_at(buffer_text(&maps), address, &mapping) &&
			      loaded_find(task->tid, buffer_text(&maps), &mapping, elf);

	buffer_free(&maps);
	return is_found && elf->header.e_shnum > 0;
}

static void complete_file(struct supervisor *supervisor, pid_t pid, uint64_t address)
{
	struct injector injector;
	struct loaded_elf elf;
	struct error unused;
	int copy = -1;

	park_process(supervisor, pid);

	struct task *task = task_alive_in(supervisor, pid);

	if (task && find_header(supervisor, task, address, &elf) &&
	    may_remap(supervisor, task, elf.start) &&
	    inject_begin(&injector, supervisor, task, &unused) == 0) {
		copy = copy_whole_file(&injector, &elf);
		inject_end(&injector);
	}
	if (!supervisor->is_held)
		unpark_all(supervisor);
	if (copy >= 0)
		layouts_complete_file(&supervisor->layouts, pid, address, copy);
}

int pack_file(struct supervisor *supervisor, pid_t pid, uint64_t address, struct buffer *packed,
	      struct error *error)
{
	struct packed_mapping mapping;

	if (layouts_mapping_at(&supervisor->layouts, pid, address, &mapping) &&
	    mapping.kind == PACKED_REBUILT && task_alive_in(supervisor, pid))
		complete_file(supervisor, pid, address);
	if (!layouts_mapping_at(&supervisor->layouts, pid, address, &mapping))
		return error_set(error, ENOENT, "pid %d has no file there", pid);
	buffer_append(packed, &mapping, sizeof(mapping));
	return packed->failed ? error_no_memory(error) : 0;
}
