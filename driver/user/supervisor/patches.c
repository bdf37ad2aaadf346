/* Writes patches into a parked process and takes them out, and maps addresses across them. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/sorted.h"
#include "driver/user/supervisor/hindrances.h"
#include "driver/user/supervisor/supervisor.h"
#include "object/proc.h"

/* Patches that lie within this many bytes are read and written together. */
#define RUN_SIZE AGENT_PAGE_SIZE

static const struct batch *batch_at(const struct process *process, uint64_t pc)
{
	const struct batch *batch = process->batches;

	while (batch && !range_holds(batch->code, pc))
		batch = batch->older;
	return batch;
}

bool is_our_code(const struct process *process, uint64_t pc)
{
	return range_holds(process->overlay->agent, pc) || batch_at(process, pc);
}

/* The last patch that starts at or before an address. */
static struct patch *patch_before(const struct batch *batch, uint64_t address)
{
	size_t after = vector_count_up_to(&batch->plan.patches, address);

	return after ? &batch->plan.patches.items[after - 1] : NULL;
}

static const struct patch *patch_at(const struct process *process, uint64_t address, uint64_t *code)
{
	for (const struct batch *batch = process->batches; batch; batch = batch->older) {
		const struct patch *patch = patch_before(batch, address);

		*code = batch->code.start;
		if (patch && patch->address == address && patch->is_written)
			return patch;
	}
	return NULL;
}

uint64_t breakpoint_trampoline(const struct process *process, uint64_t address)
{
	uint64_t code;
	const struct patch *patch = patch_at(process, address, &code);

	return patch && patch->is_breakpoint ? code + patch->trampoline : 0;
}

bool is_patch_start(const struct process *process, uint64_t address)
{
	uint64_t unused;

	return patch_at(process, address, &unused) != NULL;
}

void leave_landing(const struct task *task)
{
	uint8_t expected[PATCH_MAX_SIZE], found[PATCH_MAX_SIZE];
	struct registers registers;
	uint64_t code;

	if (!task->process->batches || !registers_get(task->tid, &registers))
		return;

	const struct patch *patch = patch_at(task->process, registers.pc, &code);

	if (!patch || !patch->is_landing)
		return;
	/* Another library may have taken the address. */
	machine_encode_patch(patch, code, expected);
	if (proc_peek(task->tid, registers.pc, found, sizeof(found)) == sizeof(found) &&
	    memcmp(found, expected, sizeof(found)) != 0)
		return;
	registers.pc -= (uint64_t)(HOP_SIZE + patch->hop);
	registers_set(task->tid, &registers);
}

uint64_t original_address(const struct process *process, uint64_t pc)
{
	const struct batch *batch = batch_at(process, pc);

	if (!batch)
		return 0;
	uint64_t offset = pc - batch->code.start;
	const struct moved *moved = batch->plan.moved.items;
	size_t after = count_up_to(moved, batch->plan.moved.count, sizeof(*moved),
				   offsetof(struct moved, probes), offset);
	if (after == 0 || (moved[after - 1].probes != offset && moved[after - 1].copy != offset))
		return 0;
	return moved[after - 1].address;
}

/* The jump that covers an address with other than its first byte, or NULL. */
static struct patch *jump_over(const struct batch *batch, uint64_t address)
{
	struct patch *patch = patch_before(batch, address);

	if (!patch || patch->is_breakpoint || patch->address == address ||
	    address - patch->address >= patch_size(patch))
		return NULL;
	return patch;
}

/* Changes only what holds the expected bytes: a module may have been replaced or unloaded. */
static void rewrite(struct patch *patch, uint64_t code, uint8_t *bytes, size_t room, bool installs)
{
	uint8_t patched[PATCH_MAX_SIZE];
	size_t size = machine_encode_patch(patch, code, patched);
	bool is_expected =
		size <= room && memcmp(bytes, installs ? patch->original : patched, size) == 0;

	if (installs)
		patch->is_written &= is_expected;
	if (is_expected && patch->is_written)
		memcpy(bytes, installs ? patched : patch->original, size);
}

enum pass { PASS_CHECK, PASS_INSTALL, PASS_RESTORE };

/*
 * To check or install, is_written says on entry which patches are wanted. Being killed cannot cut
 * short a write within one page.
 */
static void rewrite_batch(pid_t tid, const struct batch *batch, enum pass pass)
{
	const bool installs = pass != PASS_RESTORE;
	struct patch *patches = batch->plan.patches.items;
	uint8_t bytes[RUN_SIZE + PATCH_MAX_SIZE], before[sizeof(bytes)];
	int memory = batch_open_memory(tid, batch);

	for (size_t first = 0, end; first < batch->plan.patches.count; first = end) {
		uint64_t start = patches[first].address;

		end = vector_count_up_to(&batch->plan.patches, start | (RUN_SIZE - 1));
		ssize_t got =
			pread(memory, bytes, patches[end - 1].address - start + PATCH_MAX_SIZE,
			      (off_t)start);
		size_t size = got < 0 ? 0 : (size_t)got;
		memcpy(before, bytes, size);
		for (size_t i = first; i < end; i++) {
			size_t offset = min_u64(patches[i].address - start, size);

			rewrite(&patches[i], batch->code.start, bytes + offset, size - offset,
				installs);
		}
		if (pass != PASS_CHECK && memcmp(before, bytes, size) != 0 &&
		    pwrite(memory, bytes, size, (off_t)start) != (ssize_t)size && installs)
			for (size_t i = first; i < end; i++)
				patches[i].is_written = false;
	}
	close(memory);
}

/* Other tracers may hold them too. The process only reads them, so the update need not be atomic.
 */
static void change_semaphores(pid_t tid, const struct batch *batch, int change)
{
	int memory = batch->plan.semaphores.count ? batch_open_memory(tid, batch) : -1;

	VECTOR_EACH (address, &batch->plan.semaphores) {
		uint16_t count;

		if (pread(memory, &count, sizeof(count), (off_t)*address) != sizeof(count) ||
		    count == (change < 0 ? 0 : UINT16_MAX))
			continue;
		count = (uint16_t)(count + change);
		if (pwrite(memory, &count, sizeof(count), (off_t)*address) != sizeof(count))
			break;
	}
	if (memory >= 0)
		close(memory);
}

static bool has_data(pid_t tid, const struct batch *batch)
{
	struct buffer maps = { 0 };
	struct mapping mapping;
	bool is_loaded = !batch->plan.copy.end;

	if (!is_loaded)
		proc_read(tid, "maps", &maps);
	for (const char *line = buffer_text(&maps); !is_loaded && mapping_next(&line, &mapping);)
		is_loaded = mapping.start == batch->plan.copy.start && mapping.inode &&
			    !loaded_is_copy(tid, buffer_text(&maps), &mapping, line);
	buffer_free(&maps);
	return is_loaded;
}

void batch_raise_semaphores(pid_t tid, struct batch *batch)
{
	if (batch->has_raised_semaphores || batch->plan.semaphores.count == 0 ||
	    !has_data(tid, batch))
		return;
	batch->has_raised_semaphores = true;
	change_semaphores(tid, batch, 1);
}

void batch_restore(pid_t tid, const struct batch *batch)
{
	if (batch->has_raised_semaphores)
		change_semaphores(tid, batch, -1);
	rewrite_batch(tid, batch, PASS_RESTORE);
}

struct demotion {
	struct supervisor *supervisor;
	struct batch *batch;
};

/* A handler will return into the middle of this window, so its other bytes must stay. */
static void demote_jump(void *context, uint64_t pc)
{
	const struct demotion *demotion = context;
	struct patch *patch = jump_over(demotion->batch, pc);

	if (!patch || !patch->is_written)
		return;
	patch->is_breakpoint = true;
	patch->is_written =
		!demotion->supervisor->activation.refuses_breakpoints && !patch->is_hook;
	if (patch->is_written)
		post_notice(demotion->supervisor,
			    "the site at %#llx uses a breakpoint, because a signal handler "
			    "will return into it",
			    (unsigned long long)patch->address);
}

static void move_into_trampoline(const struct task *task, const struct batch *batch)
{
	struct registers registers;

	if (!registers_get(task->tid, &registers))
		return;
	const struct patch *patch = jump_over(batch, registers.pc);
	size_t after = vector_count_up_to(&batch->plan.moved, registers.pc);
	if (patch && patch->is_written &&
	    batch->plan.moved.items[after - 1].address == registers.pc) {
		registers.pc = batch->code.start + batch->plan.moved.items[after - 1].probes;
		registers_set(task->tid, &registers);
	}
}

/* Each supervisor maps a life word, and only one that is killed leaves it behind with patches. */
static bool has_leftovers(pid_t tid)
{
	struct buffer maps = { 0 };
	struct mapping mapping;
	size_t count = 0;

	proc_read(tid, "maps", &maps);
	for (const char *line = buffer_text(&maps); mapping_next(&line, &mapping);)
		count += mapping_is_named(&mapping, "/memfd:" LIFE_FILE_NAME " (deleted)");
	buffer_free(&maps);
	return count > 1;
}

/*
 * Where an old window and a new one overlap, one's trampoline would return into the other's jump.
 */
static bool is_clear_of_leftovers(pid_t tid, const struct patch *patch)
{
	uint8_t bytes[UINT16_MAX];
	size_t size = patch->vicinity_size;

	return size > 0 && proc_peek(tid, patch->address - patch->look_back, bytes, size) == size &&
	       hash_bytes(bytes, size) == patch->vicinity_hash;
}

struct awaiting {
	const struct batch *batch;
	bool is_awaited;
};

static void note_return(void *context, uint64_t pc)
{
	struct awaiting *awaiting = context;

	awaiting->is_awaited |= jump_over(awaiting->batch, pc) != NULL;
}

bool batch_is_awaited(const struct supervisor *supervisor, const struct process *process,
		      const struct batch *batch)
{
	struct awaiting awaiting = { batch, false };
	const struct task *task;

	for (size_t cursor = 0; (task = task_next(supervisor, process, &cursor));)
		handlers_visit(task, note_return, &awaiting);
	return awaiting.is_awaited;
}

/* A trampoline works without its jump, so threads move first in case we are killed. */
static void write_checked(const struct supervisor *supervisor, const struct task *any,
			  const struct batch *batch)
{
	const struct task *task;

	for (size_t cursor = 0; (task = task_next(supervisor, any->process, &cursor));)
		move_into_trampoline(task, batch);
	rewrite_batch(any->tid, batch, PASS_INSTALL);
}

static bool is_all_written(const struct batch *batch)
{
	VECTOR_EACH (patch, &batch->plan.patches)
		if (!patch->is_written)
			return false;
	return true;
}

bool batch_install_whole(struct supervisor *supervisor, const struct task *any, struct batch *batch)
{
	VECTOR_EACH (patch, &batch->plan.patches)
		patch->is_written = is_clear_of_leftovers(any->tid, patch);
	if (is_all_written(batch))
		write_checked(supervisor, any, batch);
	else
		VECTOR_EACH (patch, &batch->plan.patches)
			patch->is_written = false;
	return is_all_written(batch);
}

/* A hop without its landing would run the padding. */
static void keep_hops_whole(const struct batch *batch)
{
	VECTOR_EACH (patch, &batch->plan.patches) {
		if (!patch->hop || patch->is_landing)
			continue;

		struct patch *landing =
			patch_before(batch, patch->address + (uint64_t)(HOP_SIZE + patch->hop));

		patch->is_written &= patch->is_breakpoint || landing->is_written;
		landing->is_written = patch->is_written && !patch->is_breakpoint;
	}
}

struct installation {
	bool has_leftovers;
	size_t written;
	size_t missed;
	bool lacks_hook;
	bool lacks_guard;
};

static void install_batch(struct supervisor *supervisor, const struct task *any,
			  struct batch *batch, struct installation *installation)
{
	struct demotion demotion = { supervisor, batch };
	const struct task *task;

	/* It may have gone since the plan was made. If it comes back, so will a plan. */
	batch->is_unloaded = !batch_has_file(any->tid, batch);
	if (batch->is_unloaded)
		return;
	VECTOR_EACH (patch, &batch->plan.patches)
		patch->is_written =
			!installation->has_leftovers || is_clear_of_leftovers(any->tid, patch);
	for (size_t cursor = 0; (task = task_next(supervisor, any->process, &cursor));)
		visit_signal_frames(task, demote_jump, &demotion);
	rewrite_batch(any->tid, batch, PASS_CHECK);
	keep_hops_whole(batch);
	write_checked(supervisor, any, batch);
	if (batch_is_present(any->tid, batch))
		batch_raise_semaphores(any->tid, batch);

	VECTOR_EACH (patch, &batch->plan.patches) {
		if (patch->is_landing)
			continue;
		installation->written += patch->is_written && !patch->is_hook;
		installation->missed += !patch->is_written && !patch->is_hook;
		installation->lacks_hook |=
			!patch->is_written && patch->is_hook && !patch->is_guard;
		installation->lacks_guard |= !patch->is_written && patch->is_guard;
	}
}

/* Installs the batches that are newer than installed. Fails if that leaves nothing patched. */
static int install_batches(struct supervisor *supervisor, const struct task *any,
			   const struct batch *installed, struct error *error)
{
	struct installation done = { .has_leftovers = has_leftovers(any->tid) };
	const char *cause = done.has_leftovers
				    ? "an earlier dtrace left its patches there when its "
				      "supervisor was killed; "
				      "they stay until the process is restarted"
				    : "the code there is not as in the file, or is in use";

	for (struct batch *batch = any->process->batches; batch != installed; batch = batch->older)
		install_batch(supervisor, any, batch, &done);
	if (done.missed && !done.written && !installed)
		return error_set(error, EBUSY, "no probe site could be patched, because %s", cause);
	if (done.lacks_hook)
		post_shortfall(supervisor,
			       "libraries that it loads from now on get no probes, because %s",
			       cause);
	if (done.lacks_guard)
		post_notice(supervisor, UNGUARDED_NOTICE, cause);
	if (done.missed)
		post_shortfall(supervisor, "%zu probe %s not fire, because %s", done.missed,
			       done.missed == 1 ? "site will" : "sites will", cause);
	return 0;
}

/* An earlier supervisor that was killed leaves the register pointing at its agent's memory. */
bool uses_agent_register(const struct task *task)
{
	struct registers registers;
	uint32_t magic = 0;

	if (!registers_get(task->tid, &registers) || registers.agent_thread == 0)
		return false;
	proc_peek(task->tid, registers.agent_thread, &magic, sizeof(magic));
	return magic != AGENT_THREAD_MAGIC && magic != AGENT_MUTE_MAGIC;
}

bool is_sandboxed(const struct supervisor *supervisor, const struct process *process)
{
	const uint64_t our_filters = proc_status_number(getpid(), "Seccomp_filters", 10);
	const struct task *task;

	for (size_t cursor = 0; (task = task_next(supervisor, process, &cursor));)
		if (proc_status_number(task->tid, "Seccomp", 10) == 1 ||
		    proc_status_number(task->tid, "Seccomp_filters", 10) > our_filters)
			return true;
	return false;
}

static int map_staged(struct supervisor *supervisor, struct task *task, struct error *error)
{
	struct process *process = task->process;
	const char *obstacle = find_obstacle(supervisor, task);
	struct injector injector;

	if (obstacle)
		return error_set(error, ENOTSUP, "%s", obstacle);
	if (inject_begin(&injector, supervisor, task, error) != 0)
		return -1;
	int result = process->overlay ? 0 : overlay_map(&injector, error);
	if (result == 0)
		result = overlay_copy_image(&injector, error);
	while (result == 0 && supervisor->staged) {
		struct batch *batch = supervisor->staged;

		result = overlay_map_batch(&injector, batch, error);
		if (result == 0) {
			supervisor->staged = batch->older;
			batch->older = process->batches;
			process->batches = batch;
		}
	}
	inject_end(&injector);
	return result;
}

/* Frees the staged plans, but for those of a program that is still there. */
static void sift_staged(struct supervisor *supervisor, const struct task *kept)
{
	for (struct batch **link = &supervisor->staged, *batch; (batch = *link);) {
		if (kept && batch->serial == kept->process->serial) {
			link = &batch->older;
		} else {
			*link = batch->older;
			batch_free(batch);
		}
	}
}

int install_staged(struct supervisor *supervisor, uint64_t serial, struct error *error)
{
	struct task *any = task_in_program(supervisor, serial), *task;

	sift_staged(supervisor, any);
	if (!any || !supervisor->staged)
		return 0;
	batches_prune(supervisor, any);

	struct process *process = any->process;
	const struct batch *installed = process->batches;
	bool is_first = !process->overlay;
	int result = map_staged(supervisor, any, error);

	sift_staged(supervisor, NULL);
	for (size_t cursor = 0; is_first && (task = task_next(supervisor, process, &cursor));)
		if (task->is_parked)
			thread_admit(supervisor, task);
	check_privilege(supervisor, any);
	if (result == 0 && install_batches(supervisor, any, installed, error) == 0)
		return 0;
	return serial ? error_prefix(error, "cannot enable static probes")
		      : error_prefix(error, "cannot enable pid probes in pid %d", process->pid);
}
