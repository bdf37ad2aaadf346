/* The table of traced threads and processes. */
#include <elf.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/prefix.h"
#include "driver/runtime/runtime.h"
#include "driver/user/supervisor/supervisor.h"
#include "object/proc.h"

struct task *task_find(const struct supervisor *supervisor, pid_t tid)
{
	return table_get(&supervisor->tasks, &tid, sizeof(tid));
}

struct task *task_next(const struct supervisor *supervisor, const struct process *process,
		       size_t *cursor)
{
	for (const struct table_entry *entry; (entry = table_next(&supervisor->tasks, cursor));) {
		struct task *task = entry->value;

		if (!process || task->process == process)
			return task;
	}
	return NULL;
}

/* Without memory we cannot keep track of the target; ending makes its trampolines fall through. */
static void insist(bool has_memory)
{
	if (!has_memory)
		_exit(1);
}

struct task *task_add(struct supervisor *supervisor, pid_t tid)
{
	struct task *task = malloc(sizeof(*task));

	insist(task != NULL);
	*task = (struct task){ .tid = tid, .slot = -1, .block = -1, .syscall = -1 };
	insist(table_put(&supervisor->tasks, &task->tid, sizeof(tid), task));
	return task;
}

void task_join(struct task *task, struct process *process)
{
	task->process = process;
	process->task_count++;
}

void task_renumber(struct supervisor *supervisor, struct task *task, pid_t tid)
{
	table_remove(&supervisor->tasks, &task->tid, sizeof(tid));
	task->tid = tid;
	insist(table_put(&supervisor->tasks, &task->tid, sizeof(tid), task));
}

void task_remove(struct supervisor *supervisor, struct task *task)
{
	if (task->slot >= 0)
		runtime_release_slot(supervisor->image, supervisor->segment, (uint32_t)task->slot);
	if (task->block >= 0)
		supervisor->block_is_taken[task->block] = false;
	if (task->process && --task->process->task_count == 0) {
		if (task->process->pid != supervisor->target)
			layouts_end(&supervisor->layouts, task->process->pid);
		process_drop_overlay(task->process);
		free(task->process);
	}
	table_remove(&supervisor->tasks, &task->tid, sizeof(task->tid));
	samples_free(&task->samples);
	free(task);
}

struct slot *task_slot(struct supervisor *supervisor, struct task *task)
{
	if (task->slot < 0)
		task->slot = runtime_claim_slot(supervisor->image, supervisor->segment);
	if (task->slot < 0)
		return NULL;
	return runtime_slot(supervisor->image, supervisor->segment, (uint32_t)task->slot);
}

struct task *task_alive_in(const struct supervisor *supervisor, pid_t pid)
{
	struct task *task = task_find(supervisor, pid);
	size_t cursor = 0;

	if (task && task->process && !task->is_exiting)
		return task;
	while ((task = task_next(supervisor, NULL, &cursor)))
		if (task->process && task->process->pid == pid && !task->is_exiting)
			return task;
	return NULL;
}

bool task_speaks_for_process(const struct supervisor *supervisor, const struct task *task)
{
	return task->process && task == task_alive_in(supervisor, task->process->pid);
}

struct process *process_new(pid_t pid)
{
	struct process *process = calloc(1, sizeof(*process));

	insist(process != NULL);
	process->pid = pid;
	return process;
}

void process_drop_overlay(struct process *process)
{
	struct overlay *overlay = process->overlay;

	if (overlay && !process->is_heir)
		overlay->batches = process->batches;
	process->overlay = NULL;
	process->batches = NULL;
	if (!overlay || --overlay->users > 0)
		return;
	for (struct batch *batch; (batch = overlay->batches);) {
		overlay->batches = batch->older;
		batch_free(batch);
	}
	close(overlay->memory);
	vector_free(&overlay->images);
	free(overlay);
}

static bool take_program(struct process *process, const char *path)
{
	const char *slash = strrchr(path, '/');
	const char *name = slash ? slash + 1 : path;

	if (!has_prefix(name, process->execname))
		return false;
	snprintf(process->program, sizeof(process->program), "%.*s", PROGRAM_NAME_SIZE - 1, name);
	return true;
}

/* comm is cut from the path that execve() was given or, after fexecve(), from the file's own. */
static void read_program(struct process *process)
{
	static const char deleted[] = " (deleted)";
	char link[sizeof("/proc/2147483647/exe")];
	char path[PATH_MAX];

	path[proc_peek(process->pid, proc_auxiliary_value(process->pid, AT_EXECFN), path,
		       sizeof(path) - 1)] = '\0';
	if (take_program(process, path))
		return;
	snprintf(link, sizeof(link), "/proc/%d/exe", process->pid);

	const ssize_t length = readlink(link, path, sizeof(path) - 1);

	if (length <= (ssize_t)strlen(deleted))
		return;
	path[length] = '\0';
	if (strcmp(path + length - strlen(deleted), deleted) == 0)
		path[(size_t)length - strlen(deleted)] = '\0';
	take_program(process, path);
}

void process_set_name(struct process *process, const char *name)
{
	if (strncmp(process->execname, name, TASK_NAME_LENGTH) == 0)
		return;
	memset(process->execname, 0, sizeof(process->execname));
	snprintf(process->execname, sizeof(process->execname), "%.*s", TASK_NAME_LENGTH, name);
	process->program[0] = '\0';
	if (strlen(process->execname) == TASK_NAME_LENGTH)
		read_program(process);
}

void process_update_name(struct process *process)
{
	struct buffer name = { 0 };

	if (proc_read(process->pid, "comm", &name) == 0 && name.size > 0) {
		buffer_truncate(&name, name.size - 1);
		process_set_name(process, buffer_text(&name));
	}
	buffer_free(&name);
}

void process_read_name(struct process *process)
{
	process->execname[0] = process->program[0] = '\0';
	process_update_name(process);
}

static bool has_our_privilege(const char *theirs, const char *ours)
{
	static const char *const same[] = { "Uid", "Gid", "NoNewPrivs", "Seccomp_filters" };
	uint64_t our_capabilities = strtoull(status_field(ours, "CapEff"), NULL, 16);

	for (size_t i = 0; i < COUNT_OF(same); i++) {
		const char *value = status_field(ours, same[i]);

		if (strncmp(value, status_field(theirs, same[i]), strcspn(value, "\n") + 1) != 0)
			return false;
	}
	return (our_capabilities & ~strtoull(status_field(theirs, "CapEff"), NULL, 16)) == 0;
}

bool is_as_privileged(const struct task *task)
{
	struct buffer theirs = { 0 }, ours = { 0 };
	const bool is_equal = proc_read(task->tid, "status", &theirs) == 0 &&
			      proc_read(getpid(), "status", &ours) == 0 &&
			      has_our_privilege(buffer_text(&theirs), buffer_text(&ours));

	buffer_free(&theirs);
	buffer_free(&ours);
	return is_equal;
}

void check_privilege(struct supervisor *supervisor, const struct task *task)
{
	if (task->process->overlay && !task->process->is_heir && !is_as_privileged(task))
		supervisor->has_been_demoted = true;
}
