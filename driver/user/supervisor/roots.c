/* Finds from outside a process what the unwinder needs to find its modules from inside. */
#include "driver/user/supervisor/supervisor.h"

/* The entry point gives the bias. A static program has no index to its .eh_frame, and no DT_DEBUG.
 */
static void read_program(pid_t tid, struct unwind_roots *roots)
{
	char path[WAY_SIZE];
	struct error unused;
	struct object *program = object_open(
		mapping_way(tid, &(struct mapping){ .path = "" }, WAY_PROGRAM, path), &unused);

	if (!program)
		return;
	roots->bias = proc_auxiliary_value(tid, AT_ENTRY) - program->entry;

	const struct section *frames = object_section_named(program, ".eh_frame");

	if (frames && !object_section_named(program, ".eh_frame_hdr")) {
		roots->frames_start = roots->bias + frames->range.start;
		roots->frames_end = roots->bias + frames->range.end;
	}

	const uint64_t debug = roots->loader ? 0 : object_address_of(program, "_r_debug");

	roots->debug = debug ? roots->bias + debug : 0;
	object_close(program);
}

static void find_program(pid_t tid, struct unwind_roots *roots)
{
	const struct loaded_program program = loaded_program_of(tid);

	if (program.headers == roots->headers)
		return;
	*roots = (struct unwind_roots){ .headers = program.headers,
					.header_count = program.header_count,
					.bias = program.bias,
					.loader = program.loader,
					.vdso = proc_auxiliary_value(tid, AT_SYSINFO_EHDR) };
	if (!program.is_loaders_argument)
		read_program(tid, roots);
}

static void add_unlisted(pid_t tid, const char *maps, const struct mapping *mapping,
			 struct unwind_roots *roots)
{
	struct loaded_elf elf;

	if (roots->unlisted_count == UNWIND_UNLISTED_MAX || !loaded_find(tid, maps, mapping, &elf))
		return;

	const Elf64_Phdr *code = loaded_segment(&elf, PT_LOAD, PF_R | PF_X);

	if (!code)
		return;

	const uint64_t original = elf.bias + code->p_vaddr - code->p_offset + mapping->offset;

	roots->unlisted[roots->unlisted_count++] = (struct unlisted_code){
		.start = mapping->start,
		.end = mapping->end,
		.shift = loaded_holds(&elf, mapping->start) ? 0 : original - mapping->start,
		.header = elf.start,
	};
}

static void find_unlisted(const struct supervisor *supervisor, const struct task *task,
			  struct unwind_roots *roots)
{
	const bool has_list = roots->loader || roots->debug;
	struct buffer maps = { 0 };
	struct mapping mapping;

	roots->unlisted_count = 0;
	layouts_read_maps(&supervisor->layouts, task->process->pid, task->tid, &maps);
	for (const char *line = buffer_text(&maps); mapping_next(&line, &mapping);)
		if (mapping.is_executable && mapping.inode && !mapping_is_generated(&mapping) &&
		    !(has_list && mapping_precedes_data(&mapping, line)))
			add_unlisted(task->tid, buffer_text(&maps), &mapping, roots);
	buffer_free(&maps);
}

const struct unwind_roots *unwind_roots_of(const struct supervisor *supervisor,
					   const struct task *task)
{
	struct process *process = task->process;
	const uint64_t change_count = layouts_change_count(&supervisor->layouts, process->pid);

	if (process->roots.headers && process->roots_found_at == change_count)
		return &process->roots;
	process->roots_found_at = change_count;
	find_program(task->tid, &process->roots);
	find_unlisted(supervisor, task, &process->roots);
	if (process->overlay && !process->is_heir)
		overlay_put(process->overlay,
			    process->overlay->settings + offsetof(struct agent_settings, roots),
			    &process->roots, sizeof(process->roots));
	return &process->roots;
}
