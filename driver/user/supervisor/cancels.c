/*
 * Finds out whether a process could ever cancel one of its threads, from what its modules import.
 */
#include <stdlib.h>
#include <string.h>

#include "driver/user/supervisor/supervisor.h"
#include "object/proc.h"

#define MAX_NAMES_SIZE (64 << 20)

/* The function itself, and the ways to come by it later. */
static const char *const means[] = { "pthread_cancel", "dlopen", "dlmopen", "dlsym", "dlvsym" };

enum verdict { MODULE_IS_HARMLESS, MODULE_IS_GLIBC, MODULE_MAY_CANCEL };

struct names {
	uint64_t address, size, soname;
};

static struct names find_names(pid_t tid, uint64_t start)
{
	struct names names = { 0 };
	struct loaded_elf elf;

	if (!loaded_read(tid, start, &elf) ||
	    !loaded_dynamic_value(tid, &elf, DT_STRTAB, &names.address))
		return names;
	/* Some loaders relocate the entry, and some do not. */
	names.address += names.address < start ? elf.bias : 0;
	loaded_dynamic_value(tid, &elf, DT_STRSZ, &names.size);
	loaded_dynamic_value(tid, &elf, DT_SONAME, &names.soname);
	return names;
}

static enum verdict judge_module(pid_t tid, uint64_t start)
{
	const struct names names = find_names(tid, start);
	char *text = names.size <= MAX_NAMES_SIZE ? calloc(names.size + 1, 1) : NULL;
	enum verdict verdict = MODULE_IS_HARMLESS;

	if (!text || proc_peek(tid, names.address, text, names.size) != names.size)
		verdict = MODULE_MAY_CANCEL;
	else if (names.soname < names.size && strcmp(text + names.soname, "libc.so.6") == 0)
		verdict = MODULE_IS_GLIBC;
	for (size_t i = 0; verdict == MODULE_IS_HARMLESS && i < COUNT_OF(means); i++)
		if (memmem(text, names.size, means[i], strlen(means[i]) + 1))
			verdict = MODULE_MAY_CANCEL;
	free(text);
	return verdict;
}

/* A static program, or one with another C library, does not show what it uses. */
static bool has_means(pid_t tid)
{
	struct buffer maps = { 0 };
	struct mapping mapping;
	bool has_glibc = false, is_found = false;

	proc_read(tid, "maps", &maps);
	for (const char *line = buffer_text(&maps); !is_found && mapping_next(&line, &mapping);) {
		if (mapping.inode == 0 || mapping.offset != 0)
			continue;
		const enum verdict verdict = judge_module(tid, mapping.start);

		has_glibc |= verdict == MODULE_IS_GLIBC;
		is_found = verdict == MODULE_MAY_CANCEL;
	}
	buffer_free(&maps);
	return is_found || !has_glibc;
}

bool may_be_cancelled(const struct task *task)
{
	struct process *process = task->process;

	if (process->task_count == 1)
		return false;
	if (!process->knows_means)
		process->can_cancel = has_means(task->tid);
	process->knows_means = true;
	return process->can_cancel;
}
