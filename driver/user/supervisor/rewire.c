/*
 * Patches every system call of a process, or finds why it must stay on stops. We make these plans
 * ourselves, since the need can arise at any call, and dtrace may be stopped.
 */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/thread.h"
#include "driver/user/supervisor/supervisor.h"
#include "object/proc.h"

/* Other threads may map something where the trampolines were to go. */
#define MAPPING_TRIES 3

struct swept_file {
	struct file_version version; /* zeros for the vDSO */
	struct object *object;
	struct call_sites *sites; /* NULL if it cannot be patched */
	bool is_swept;
};

struct placed_file {
	struct swept_file *file;
	struct file_place place;
	uint64_t bias;
	char name[CULPRIT_SIZE];
};

typedef VECTOR(struct placed_file) placed_vector;

void refuse_calls(struct supervisor *supervisor, struct process *process, enum refusal refusal,
		  const char *culprit)
{
	if (process->calls.refusal)
		return;
	process->calls.refusal = refusal;
	snprintf(process->calls.culprit, sizeof(process->calls.culprit), "%s", culprit);
	recall_threads(supervisor, process);
	if (process->calls.is_patched)
		report_refusal(supervisor, process);
}

void report_refusal(struct supervisor *supervisor, const struct process *process)
{
	static const char *const causes[] = {
		[REFUSAL_GENERATED] = "it has executable memory that is not a file's",
		[REFUSAL_FILE] = "not all of them can be patched in ",
		[REFUSAL_SANDBOX] = "it filters its own system calls",
		[REFUSAL_REGISTER] = "it uses the GS register or a shadow stack",
		[REFUSAL_SHARED] = "it shares its memory with another process",
		[REFUSAL_PRIVILEGE] = "it is less privileged than dtrace, or not dumpable",
		[REFUSAL_MEMORY] = "it has a limit on address space, or cannot map the buffers",
		[REFUSAL_UNSETTLED] = "it was forked while a library was being patched",
	};
	const unsigned bit = 1U << process->calls.refusal;

	if (!(supervisor->calls.reported & bit))
		post_notice(supervisor,
			    "%s (pid %d) stops at each system call, which is slower, because %s%s",
			    process->execname, process->pid, causes[process->calls.refusal],
			    process->calls.culprit);
	supervisor->calls.reported |= bit;
}

static void sweep(struct swept_file *file)
{
	file->sites = file->object ? call_sites_find(file->object) : NULL;
	file->is_swept = true;
}

static void *sweep_all(void *context)
{
	struct call_patcher *patcher = context;
	size_t cursor = 0;

	for (const struct table_entry *entry; (entry = table_next(&patcher->files, &cursor));)
		if (!((struct swept_file *)entry->value)->is_swept)
			sweep(entry->value);
	return NULL;
}

/* The table of files is the sweeper's while it runs. */
static bool has_files(struct call_patcher *patcher, bool may_wait)
{
	if (patcher->is_sweeping)
		patcher->is_sweeping = (may_wait ? pthread_join(patcher->sweeper, NULL)
						 : pthread_tryjoin_np(patcher->sweeper, NULL)) != 0;
	return !patcher->is_sweeping;
}

static struct swept_file *find_file(struct call_patcher *patcher, pid_t tid,
				    const struct mapping *mapping)
{
	const bool is_vdso = mapping_is_named(mapping, VDSO_NAME);
	struct mapped_file source = { .version = { 0 } };
	struct error unused;

	if (!is_vdso && !mapped_file_find(tid, mapping, &source))
		return NULL;

	struct swept_file *file =
		table_get(&patcher->files, &source.version, sizeof(source.version));

	if (file || !(file = calloc(1, sizeof(*file))))
		return file;
	file->version = source.version;
	if (!table_put(&patcher->files, &file->version, sizeof(file->version), file)) {
		free(file);
		return NULL;
	}
	file->object = is_vdso ? object_open_vdso(mapping->end - mapping->start, &unused)
			       : mapped_file_open(&source, &unused);
	return file;
}

/* Neighbouring mappings of ours may have been merged. */
static bool is_all_ours(const struct process *process, const struct mapping *mapping)
{
	for (uint64_t at = mapping->start; at < mapping->end; at += AGENT_PAGE_SIZE)
		if (!process->overlay || !is_our_code(process, at))
			return false;
	return true;
}

static void add_mapping(struct supervisor *supervisor, const struct task *task,
			const struct mapping *mapping, placed_vector *files)
{
	struct placed_file placed = { .place = { mapping->inode, mapping->start - mapping->offset,
						 false } };
	const char *slash = memrchr(mapping->path, '/', mapping->path_length);
	const char *name = slash ? slash + 1 : mapping->path;

	if (!mapping_is_named(mapping, VDSO_NAME) &&
	    (!mapping->inode || mapping->may_change || mapping_is_nameless(mapping))) {
		refuse_calls(supervisor, task->process, REFUSAL_GENERATED, "");
		return;
	}
	snprintf(placed.name, sizeof(placed.name), "%.*s",
		 (int)(mapping->path + mapping->path_length - name), name);
	placed.file = find_file(&supervisor->calls, task->tid, mapping);
	if (!placed.file || !placed.file->object ||
	    !object_bias(placed.file->object, mapping->start, mapping->offset, &placed.bias) ||
	    !object_may_be_loaded(placed.file->object, task->tid, placed.bias) ||
	    !vector_push(files, placed))
		refuse_calls(supervisor, task->process, REFUSAL_FILE, placed.name);
}

/* The kernel carries out calls to the vsyscall page without a stop. */
static void list_files(struct supervisor *supervisor, const struct task *task, placed_vector *files)
{
	struct buffer maps = { 0 };
	struct mapping mapping;

	if (proc_read(task->tid, "maps", &maps) != 0)
		refuse_calls(supervisor, task->process, REFUSAL_PRIVILEGE, "");
	for (const char *line = buffer_text(&maps);
	     !task->process->calls.refusal && mapping_next(&line, &mapping);)
		if (mapping.is_executable && !mapping_is_named(&mapping, "[vsyscall]") &&
		    !is_all_ours(task->process, &mapping))
			add_mapping(supervisor, task, &mapping, files);
	buffer_free(&maps);
}

/* A sweep may take seconds, so unless it cannot wait, the process runs on meanwhile. */
static bool are_swept(struct supervisor *supervisor, struct process *process,
		      const placed_vector *files, bool may_wait)
{
	struct call_patcher *patcher = &supervisor->calls;

	VECTOR_EACH (placed, files) {
		if (!placed->file->is_swept && !may_wait &&
		    thread_start(&patcher->sweeper, sweep_all, patcher) == 0) {
			patcher->is_sweeping = true;
			return false;
		}
		if (!placed->file->is_swept)
			sweep(placed->file);
		if (!placed->file->sites)
			refuse_calls(supervisor, process, REFUSAL_FILE, placed->name);
	}
	return !process->calls.refusal;
}

/* Also marks the batches of a library that has been here before. */
static struct batch *find_batch(const struct task *task, const struct placed_file *placed)
{
	for (struct batch *batch = task->process->batches; batch; batch = batch->older) {
		if (batch->is_unloaded || batch->plan.file.inode != placed->place.inode ||
		    batch->plan.file.base != placed->place.base)
			continue;
		if (!batch->plan.patches.items[0].is_written || batch_is_present(task->tid, batch))
			return batch;
		batch->is_unloaded = true;
	}
	return NULL;
}

static bool map_batch(struct injector *injector, const struct placed_file *placed)
{
	struct process *process = injector->task->process;
	struct error unused;

	for (int tries = 0; tries < MAPPING_TRIES; tries++) {
		struct batch *batch = calloc(1, sizeof(*batch));

		if (!batch)
			break;
		batch->plan.file = placed->place;
		if (plan_build_calls(&batch->plan, placed->file->sites, placed->bias) &&
		    overlay_map_batch(injector, batch, &unused) == 0) {
			batch->older = process->batches;
			process->batches = batch;
			return true;
		}
		batch_free(batch);
	}
	return false;
}

static bool lacks_batch(const struct task *task, const struct placed_file *placed)
{
	return !call_sites_are_none(placed->file->sites) && !find_batch(task, placed);
}

/* A fork that is under way may copy the memory as it is now, or as it is about to be. */
static void overtake_calls(const struct supervisor *supervisor, const struct process *process)
{
	struct task *task;

	for (size_t cursor = 0; (task = task_next(supervisor, process, &cursor));)
		task->calls.is_overtaken = true;
}

static void map_batches(struct supervisor *supervisor, struct task *task,
			const placed_vector *files)
{
	bool is_mapped = true, is_needed = !task->process->overlay;
	struct injector injector;
	struct error unused;

	VECTOR_EACH (placed, files)
		is_needed |= lacks_batch(task, placed);
	if (!is_needed)
		return;
	overtake_calls(supervisor, task->process);
	for (struct batch *batch = task->process->batches; batch; batch = batch->older)
		batch->is_unloaded = batch->is_unloaded || !batch_has_file(task->tid, batch);
	batches_prune(supervisor, task);
	if (inject_begin(&injector, supervisor, task, &unused) != 0) {
		task->process->calls.refusal = REFUSAL_MEMORY;
		recall_threads(supervisor, task->process);
		return;
	}
	if (!task->process->overlay)
		is_mapped = overlay_map_for_calls(&injector, &unused) == 0;
	VECTOR_EACH (placed, files)
		is_mapped =
			is_mapped && (!lacks_batch(task, placed) || map_batch(&injector, placed));
	inject_end(&injector);
	if (!is_mapped && injector.is_lost)
		task->process->calls.is_patched = false;
	if (!is_mapped)
		refuse_calls(supervisor, task->process, REFUSAL_MEMORY, "");
}

/* They could take the addresses or descriptors that we are about to use, and do not last long. */
static bool is_meddling(int64_t number)
{
	return number == SYS_mmap || number == SYS_munmap || number == SYS_mremap ||
	       number == SYS_close || number == SYS_close_range || number == SYS_dup2 ||
	       number == SYS_dup3;
}

/* No thread on stops can begin a call while we work, but some are in one. */
static bool is_calm(const struct supervisor *supervisor, const struct process *process)
{
	const struct task *task;

	for (size_t cursor = 0; (task = task_next(supervisor, process, &cursor));)
		if (task->syscall >= 0 && !task->is_exiting &&
		    (task->calls.effect != EFFECT_NONE ||
		     (is_meddling(task->syscall) && !await_stop(task))))
			return false;
	return true;
}

/* A thread in a call is left to sleep. It will stop before it runs any code. */
static bool stop_running_threads(const struct supervisor *supervisor, const struct process *process)
{
	bool are_stopped = true;
	struct task *task;

	for (size_t cursor = 0; (task = task_next(supervisor, process, &cursor));)
		if (task->is_between_calls && !task->is_exiting)
			nudge(task);
	for (size_t cursor = 0; (task = task_next(supervisor, process, &cursor));)
		if (task->is_between_calls && !task->is_exiting)
			are_stopped = are_stopped && await_stop(task);
	return are_stopped;
}

static bool write_batches(struct supervisor *supervisor, const struct task *task,
			  const placed_vector *files)
{
	bool is_done = true;

	VECTOR_EACH (placed, files) {
		struct batch *batch = find_batch(task, placed);

		if (!batch || batch->plan.patches.items[0].is_written)
			continue;
		if (!task->process->calls.is_patched &&
		    batch_is_awaited(supervisor, task->process, batch)) {
			is_done = false;
		} else if (!batch_install_whole(supervisor, task, batch)) {
			refuse_calls(supervisor, task->process, REFUSAL_FILE, placed->name);
			return false;
		}
	}
	return is_done;
}

static enum refusal find_refusal(const struct supervisor *supervisor, const struct task *task)
{
	const int memory = proc_open_memory(task->tid);
	struct buffer status = { 0 };
	enum refusal refusal = REFUSAL_NONE;

	proc_read(task->tid, "status", &status);
	if (is_sandboxed(supervisor, task->process))
		refusal = REFUSAL_SANDBOX;
	else if (memory < 0 || !is_as_privileged(task))
		refusal = REFUSAL_PRIVILEGE;
	else if (uses_agent_register(task) || machine_obstacle(buffer_text(&status)))
		refusal = REFUSAL_REGISTER;
	else if (proc_address_space_limit(task->tid) != UINT64_MAX)
		refusal = REFUSAL_MEMORY;
	buffer_free(&status);
	if (memory >= 0)
		close(memory);
	return refusal;
}

/* A forked child has its parent's patches, but none of the buffers. */
static bool stand_alone(struct supervisor *supervisor, struct task *task)
{
	struct process *process = task->process;

	if (process->is_heir && process->overlay &&
	    !(process->task_count == 1 && disinherit(supervisor, task)))
		return false;
	if (process->is_heir)
		task->calls.is_marked = false;
	process->is_heir = false;
	return true;
}

void disinherit_for_threads(struct supervisor *supervisor, struct task *second)
{
	struct process *process = second->process;
	struct registers registers;
	struct task *first;

	if (!process->is_heir || !has_call_patches(process) || process->task_count != 2 ||
	    process->is_borrowing || process->calls.refusal || !patches_calls(supervisor))
		return;
	for (size_t cursor = 0; (first = task_next(supervisor, process, &cursor)) == second;)
		continue;
	if (!registers_get(first->tid, &registers) || !disinherit(supervisor, second))
		return;
	registers.agent_thread = 0;
	registers_set(first->tid, &registers);
	first->calls.is_marked = false;
}

static bool may_begin(struct supervisor *supervisor, struct task *task)
{
	const enum refusal refusal = find_refusal(supervisor, task);

	if (refusal)
		refuse_calls(supervisor, task->process, refusal, "");
	return !refusal && is_calm(supervisor, task->process) && stand_alone(supervisor, task);
}

/* Nobody runs the code that a patched process has just mapped, so then no thread need stop. */
void patch_calls(struct supervisor *supervisor, struct task *task)
{
	struct process *process = task->process;
	const bool is_first = !process->calls.is_patched;
	const bool may_wait = !is_first || supervisor->activation.patch_after == 0;
	placed_vector files = { 0 };

	if (!has_files(&supervisor->calls, may_wait) || (is_first && !may_begin(supervisor, task)))
		return;
	list_files(supervisor, task, &files);
	if (!process->calls.refusal && are_swept(supervisor, process, &files, may_wait)) {
		map_batches(supervisor, task, &files);
		if (!process->calls.refusal && supervisor->image->takes_user_addresses)
			observe_layout(supervisor, task);
		if (!process->calls.refusal &&
		    (!is_first || stop_running_threads(supervisor, process)))
			process->calls.is_patched |= write_batches(supervisor, task, &files);
	}
	vector_free(&files);
}
