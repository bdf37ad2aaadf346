/* Tells which patches are still in a process that unloads libraries, and frees the rest. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "driver/user/supervisor/supervisor.h"
#include "object/proc.h"

static bool is_mapping_of(const struct file_place *file, const struct mapping *mapping)
{
	if (file->is_copied && !mapping->inode)
		return mapping->is_executable;
	return mapping->inode == file->inode && mapping->start - mapping->offset == file->base;
}

bool batch_has_file(pid_t tid, const struct batch *batch)
{
	const struct plan *plan = &batch->plan;
	struct buffer maps = { 0 };
	struct mapping mapping;
	bool is_mapped = false;

	proc_read(tid, "maps", &maps);
	for (const char *line = buffer_text(&maps); !is_mapped && mapping_next(&line, &mapping);)
		is_mapped = is_mapping_of(&plan->file, &mapping) &&
			    range_holds((struct range){ mapping.start, mapping.end },
					plan->patches.items[0].address);
	buffer_free(&maps);
	return is_mapped;
}

int batch_open_memory(pid_t tid, const struct batch *batch)
{
	int memory = proc_open_memory(tid);

	return memory < 0 && errno == EACCES ? dup(batch->memory) : memory;
}

static bool is_intact(int memory, const struct batch *batch, const struct patch *patch)
{
	uint8_t expected[PATCH_MAX_SIZE], found[PATCH_MAX_SIZE];
	size_t size = machine_encode_patch(patch, batch->code.start, expected);

	return pread(memory, found, size, (off_t)patch->address) == (ssize_t)size &&
	       memcmp(found, expected, size) == 0;
}

/* A jump to our trampoline is proof. Anything might hold the bytes of a breakpoint or a hop. */
bool batch_is_present(pid_t tid, const struct batch *batch)
{
	bool has_jumps = false, is_found = false;
	int memory = batch_open_memory(tid, batch);

	VECTOR_EACH (patch, &batch->plan.patches)
		has_jumps |= patch->is_written && patch_size(patch) == PATCH_MAX_SIZE;
	VECTOR_EACH (patch, &batch->plan.patches)
		is_found = is_found || (patch->is_written &&
					(patch_size(patch) == PATCH_MAX_SIZE) == has_jumps &&
					is_intact(memory, batch, patch));
	close(memory);
	return is_found && (has_jumps || batch_has_file(tid, batch));
}

static bool was_written(const struct batch *batch)
{
	VECTOR_EACH (patch, &batch->plan.patches)
		if (patch->is_written)
			return true;
	return false;
}

void batch_free(struct batch *batch)
{
	plan_free(&batch->plan);
	free(batch);
}

static bool has_own_patches(const struct task *task, const struct mapping *copy)
{
	for (const struct batch *batch = task->process->batches; batch; batch = batch->older)
		if (batch->plan.file.base == copy->start - copy->offset &&
		    batch_is_present(task->tid, batch))
			return true;
	return false;
}

static void remove_copied_patch(pid_t tid, const struct batch *batch, const struct patch *patch,
				const struct mapping *copy)
{
	const uint64_t address =
		patch->address - batch->plan.file.base + copy->start - copy->offset;
	uint8_t expected[PATCH_MAX_SIZE], found[PATCH_MAX_SIZE];
	const size_t size = machine_encode_patch(patch, batch->code.start, expected);

	if (patch->is_written && range_holds((struct range){ copy->start, copy->end }, address) &&
	    proc_peek(tid, address, found, size) == size && memcmp(found, expected, size) == 0)
		write_code(tid, address, patch->original, size);
}

/*
 * A jump that has been copied with the code around it would miss its trampoline. The thread that
 * has made the copy executable is waiting for the tracer, so nothing has run there yet.
 */
static void remove_copied_patches(const struct supervisor *supervisor, const struct task *task)
{
	struct buffer maps = { 0 };
	struct mapping copy;

	layouts_read_maps(&supervisor->layouts, task->process->pid, task->tid, &maps);
	for (const char *line = buffer_text(&maps); mapping_next(&line, &copy);) {
		if (!copy.is_anonymous || has_own_patches(task, &copy))
			continue;
		for (const struct batch *batch = task->process->batches; batch;
		     batch = batch->older)
			if (batch->plan.file.inode == copy.inode)
				VECTOR_EACH (patch, &batch->plan.patches)
					remove_copied_patch(task->tid, batch, patch, &copy);
	}
	buffer_free(&maps);
}

/*
 * A program that moves its code to huge pages maps writable memory over it, and copies it back. The
 * patches come back with it, so their trampolines must stay.
 */
static bool is_being_moved(pid_t tid, const struct batch *batch)
{
	const struct plan *plan = &batch->plan;
	struct buffer maps = { 0 };
	struct mapping mapping;
	bool is_covered = false, is_loaded = false;

	if (plan->copy.end)
		return false;
	proc_read(tid, "maps", &maps);
	for (const char *line = buffer_text(&maps); mapping_next(&line, &mapping);) {
		is_covered |= !mapping.inode && mapping.may_change &&
			      range_holds((struct range){ mapping.start, mapping.end },
					  plan->patches.items[0].address);
		is_loaded |= mapping.inode && mapping.inode == plan->file.inode &&
			     range_holds(plan->module, mapping.start);
	}
	buffer_free(&maps);
	return is_covered && is_loaded;
}

int batches_survey(struct supervisor *supervisor, uint64_t serial, struct buffer *modules,
		   struct error *error)
{
	const struct task *task = task_in_program(supervisor, serial);

	if (!task || !task->process->overlay)
		return error_set(error, ESRCH, "its pid probes have ended");
	remove_copied_patches(supervisor, task);
	for (struct batch *batch = task->process->batches; batch; batch = batch->older) {
		if (batch->is_unloaded)
			continue;

		const bool is_present = batch_is_present(task->tid, batch);

		/* A library may have been patched while the loader was still mapping it. */
		if (is_present)
			batch_raise_semaphores(task->tid, batch);
		/* Code that would not take any patch will not take one at a second try either. */
		if (is_present || (!was_written(batch) && batch_has_file(task->tid, batch)) ||
		    is_being_moved(task->tid, batch))
			buffer_append(modules, &batch->plan.module.start, sizeof(uint64_t));
		else
			batch->is_unloaded = !batch_has_file(task->tid, batch);
	}
	return modules->failed ? error_no_memory(error) : 0;
}

static bool has_probes_in(const struct batch *batch, const struct mapping *mapping)
{
	VECTOR_EACH (patch, &batch->plan.patches)
		if (patch->is_written && !patch->is_hook &&
		    patch->address - batch->plan.file.base - mapping->offset <
			    mapping->end - mapping->start)
			return true;
	return false;
}

static bool lacks_probes(const struct process *process, const struct mapping *mapping)
{
	bool has_them_elsewhere = false;

	for (const struct batch *batch = process->batches; batch; batch = batch->older) {
		if (batch->plan.file.inode != mapping->inode || batch->is_unloaded)
			continue;
		if (batch->plan.file.base == mapping->start - mapping->offset)
			return false;
		has_them_elsewhere |= has_probes_in(batch, mapping);
	}
	return has_them_elsewhere;
}

void batches_report_copies(struct supervisor *supervisor, const struct task *task)
{
	struct process *process = task->process;
	struct buffer maps = { 0 };
	struct mapping mapping;

	if (!process->batches || process->is_heir || process->has_reported_copies)
		return;
	layouts_read_maps(&supervisor->layouts, process->pid, task->tid, &maps);
	for (const char *line = buffer_text(&maps); mapping_next(&line, &mapping);) {
		if (!mapping.is_executable || !mapping.inode || process->has_reported_copies ||
		    mapping_precedes_data(&mapping, line) || !lacks_probes(process, &mapping))
			continue;
		process->has_reported_copies = true;
		post_shortfall(
			supervisor, "the probes of %.*s did not fire in a second mapping of it, %s",
			(int)mapping.path_length, mapping.path,
			mapping.is_shared
				? "which is shared, so a patch would change the file"
				: "which dtrace did not see being made; attach with -p once it "
				  "is there, or use -x engine=bpf");
	}
	buffer_free(&maps);
}

/* A child shares the list of batches, and may still have the library. */
static bool has_heirs(const struct supervisor *supervisor, const struct process *process)
{
	const struct task *task;

	for (size_t cursor = 0; (task = task_next(supervisor, NULL, &cursor));)
		if (task->process != process &&
		    (!task->process || task->process->overlay == process->overlay))
			return true;
	return false;
}

void batches_prune(struct supervisor *supervisor, struct task *task)
{
	struct batch **link = &task->process->batches;
	struct injector injector;
	struct error unused;

	while (*link && !(*link)->is_unloaded)
		link = &(*link)->older;
	if (!*link || has_heirs(supervisor, task->process) || !overlay_may_borrow(task) ||
	    inject_begin(&injector, supervisor, task, &unused) != 0)
		return;
	for (struct batch *batch; (batch = *link);) {
		if (!batch->is_unloaded || batch_is_present(task->tid, batch)) {
			link = &batch->older;
			continue;
		}
		*link = batch->older;
		inject_unmap(&injector, batch->code);
		batch_free(batch);
	}
	inject_end(&injector);
}
