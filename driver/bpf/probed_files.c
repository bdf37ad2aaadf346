/* Remembers which uprobes each process has in each file, and takes them out again. */
#include <bpf/libbpf.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "driver/bpf/uprobes.h"
#include "driver/core.h"
#include "object/proc.h"

struct probed_process {
	pid_t pid;
	struct arena arena;
	VECTOR(struct probed_file) files;
};

static struct probed_process *process_of(struct uprobes *uprobes, pid_t pid)
{
	struct probed_process *process = table_get(&uprobes->processes, &pid, sizeof(pid));

	if (process || !(process = calloc(1, sizeof(*process))))
		return process;
	process->pid = pid;
	if (table_put(&uprobes->processes, &process->pid, sizeof(pid), process))
		return process;
	free(process);
	return NULL;
}

struct probed_file *probed_file_of(struct uprobes *uprobes, pid_t pid, int descriptor)
{
	struct probed_process *process = process_of(uprobes, pid);
	struct stat status;

	if (!process || fstat(descriptor, &status) != 0)
		return NULL;
	VECTOR_EACH (file, &process->files)
		if (file->device == status.st_dev && file->inode == status.st_ino)
			return file;
	return arena_push(&process->arena, &process->files,
			  (struct probed_file){ status.st_dev, status.st_ino, -1,
						.entries = { .arena = &process->arena } })
		       ? &process->files.items[process->files.count - 1]
		       : NULL;
}

static bool has_entry(const struct probed_file *file, uint32_t entry)
{
	return table_get(&file->entries, &entry, sizeof(entry)) != NULL;
}

static bool add_entry(struct probed_file *file, uint32_t entry)
{
	uint32_t *key = arena_copy(file->entries.arena, &entry, sizeof(entry));

	return key && table_put(&file->entries, key, sizeof(*key), key);
}

bool probed_file_keep_new(struct probed_file *file, request_vector *requests)
{
	size_t kept = 0;

	VECTOR_EACH (request, requests)
		if (!has_entry(file, request->entry))
			requests->items[kept++] = *request;
	requests->count = kept;
	VECTOR_EACH (request, requests)
		if (!add_entry(file, request->entry))
			return false;
	return true;
}

/* The device is not compared: on overlayfs and btrfs, stat() gives another than a mapping has. */
static void check_mapping(struct driver *driver, const struct probed_process *process,
			  const struct mapping *mapping)
{
	VECTOR_EACH (file, &process->files) {
		if (file->inode != mapping->inode || file->links.count == 0 ||
		    file->has_reported_mapping)
			continue;
		file->has_reported_mapping = true;
		driver_tell(
			driver, DRIVER_SHORTFALL,
			"pid %d: calls in a %s mapping of %.*s may have been missed, as the kernel "
			"puts no uprobes in one; map the code private and read-only",
			process->pid, mapping->is_shared ? "shared" : "writable",
			(int)mapping->path_length, mapping->path);
	}
}

void uprobes_check_mappings_of(struct uprobes *uprobes, pid_t pid)
{
	const struct probed_process *process = table_get(&uprobes->processes, &pid, sizeof(pid));
	struct buffer maps = { 0 };
	struct mapping mapping;

	if (process && proc_read(pid, "maps", &maps) == 0)
		for (const char *line = buffer_text(&maps); mapping_next(&line, &mapping);)
			if (mapping.is_executable && mapping.may_change)
				check_mapping(uprobes->bpf->driver, process, &mapping);
	buffer_free(&maps);
}

void uprobes_check_mappings(struct uprobes *uprobes)
{
	size_t cursor = 0;

	for (const struct table_entry *entry; (entry = table_next(&uprobes->processes, &cursor));)
		uprobes_check_mappings_of(uprobes, ((struct probed_process *)entry->value)->pid);
	uprobes->mappings_checked_at = read_clock(CLOCK_MONOTONIC);
}

static bool clear_file(struct uprobes *uprobes, int watch)
{
	bool had_uprobes = false;
	size_t cursor = 0;

	for (const struct table_entry *entry; (entry = table_next(&uprobes->processes, &cursor));) {
		struct probed_process *process = entry->value;

		VECTOR_EACH (file, &process->files) {
			if (file->watch != watch || file->links.count == 0)
				continue;
			had_uprobes = true;
			links_close_now(uprobes, &file->links);
			file->entries = (struct table){ .arena = &process->arena };
		}
	}
	return had_uprobes;
}

/* The old uprobes would be in mid-instruction, so they must go before the file is mapped again. */
void uprobes_clear_rewritten(struct uprobes *uprobes)
{
	struct inotify_event event;

	while (read(uprobes->writes, &event, sizeof(event)) == sizeof(event))
		if (event.mask & IN_MODIFY && clear_file(uprobes, event.wd))
			driver_tell(uprobes->bpf->driver, DRIVER_SHORTFALL,
				    "a probed file is being rewritten, so its uprobes have been "
				    "removed");
}

static void free_process(struct uprobes *uprobes, struct probed_process *process)
{
	VECTOR_EACH (file, &process->files)
		links_retire(uprobes, &file->links);
	arena_free(&process->arena);
	free(process);
}

bool uprobes_are_in(const struct uprobes *uprobes, pid_t pid)
{
	return table_get(&uprobes->processes, &pid, sizeof(pid)) != NULL;
}

void uprobes_forget(struct uprobes *uprobes, pid_t pid)
{
	struct probed_process *process = table_remove(&uprobes->processes, &pid, sizeof(pid));

	if (process)
		free_process(uprobes, process);
}

static bool clear_process(struct uprobes *uprobes, pid_t pid)
{
	const struct probed_process *process = table_get(&uprobes->processes, &pid, sizeof(pid));

	if (!process)
		return false;
	/* Or they would fire again, beside the new ones. */
	VECTOR_EACH (file, &process->files)
		links_close_now(uprobes, &file->links);
	uprobes_forget(uprobes, pid);
	uprobes->user->generation++;
	VECTOR_EACH (target, &uprobes->user->targets)
		(*target)->has_hook &= (*target)->pid != pid;

	const module_vector *modules = modules_of(uprobes->user, pid);

	for (size_t i = 0; modules && i < modules->count; i++)
		modules->items[i]->probes_in_vain = 0;
	return true;
}

/* The kernel ties uprobes to a process's first thread, which another's exec ends. */
void uprobes_clear_orphaned(struct uprobes *uprobes)
{
	ring_buffer__consume(uprobes->ring);
	for (size_t i = 0; i < uprobes->news.count; i++)
		if (uprobes->news.items[i].kind == NEWS_NEW_LEADER)
			uprobes->news.items[i].kind =
				clear_process(uprobes, uprobes->news.items[i].pid) ? NEWS_CLEARED
										   : NEWS_CODE;
}

void uprobes_remove_all(struct uprobes *uprobes)
{
	size_t cursor = 0;

	for (const struct table_entry *entry; (entry = table_next(&uprobes->processes, &cursor));)
		free_process(uprobes, entry->value);
	table_free(&uprobes->processes);
	links_close_retired(uprobes);
}
