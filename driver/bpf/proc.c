/* Attaches proc probes: a program for each tracepoint that those which are enabled need. */
#include "driver/bpf/bpf.h"

static const struct source {
	const char *tracepoint;
	const char *entry;
	enum proc_probe probes[2];
	bool is_for_path; /* needed only for the argument of exec */
} sources[] = {
	{ "sched_process_fork", "fire_proc_fork", { PROC_LWP_CREATE, PROC_CREATE }, false },
	{ "sys_exit", "fire_proc_start", { PROC_START, PROC_LWP_START }, false },
	{ "kmalloc", "fire_proc_owed", { PROC_EXEC }, true },
	{ "sys_exit", "fire_proc_exec_return", { PROC_EXEC, PROC_EXEC_FAILURE }, true },
	{ "sys_enter", "fire_proc_call", { PROC_EXEC }, false },
	{ "sched_process_exec", "fire_proc_exec", { PROC_EXEC_SUCCESS }, false },
	{ "sched_process_exit", "fire_proc_exit", { PROC_LWP_EXIT, PROC_EXIT }, false },
	{ "signal_generate", "fire_proc_fault", { PROC_FAULT }, false },
	{ "signal_generate", "fire_proc_send", { PROC_SIGNAL_SEND, PROC_SIGNAL_DISCARD }, false },
	{ "signal_deliver", "fire_proc_handle", { PROC_SIGNAL_HANDLE }, false },
};

static bool reads_arguments(const struct image *image, uint32_t entry)
{
	const struct image_probe *probe = IMAGE_AT(image, struct image_probe, entry);

	for (uint32_t i = 0; i < probe->enabling_count; i++)
		if (clause_needs(image,
				 IMAGE_AT(image, struct image_clause, probe->enablings[i].clause))
			    .reads_arguments)
			return true;
	return false;
}

/* ERROR's clauses are part of every program, and so count towards its reads_arguments. */
static bool wants_path(const struct image *image, const struct probe *exec)
{
	return reads_arguments(image, exec->entry) ||
	       (image->error_entry && reads_arguments(image, image->error_entry));
}

static int attach_source(struct bpf *bpf, const struct source *source,
			 struct probe *const enabled[PROC_KERNEL_PROBE_COUNT], struct error *error)
{
	uint32_t entries[PROC_KERNEL_PROBE_COUNT] = { 0 };
	struct probe *chosen[COUNT_OF(source->probes)];
	struct program_request request = { .what = "proc probes",
					   .entry = source->entry,
					   .may_be_skipped = source->is_for_path,
					   .probes = chosen,
					   .table = entries,
					   .table_size = sizeof(entries) };

	for (size_t i = 0; i < COUNT_OF(source->probes); i++) {
		struct probe *probe = enabled[source->probes[i]];

		if (!probe || (source->is_for_path && probe->data == PROC_EXEC &&
			       !wants_path(bpf->image, probe)))
			continue;
		entries[probe->data] = probe->entry;
		chosen[request.probe_count++] = probe;
	}
	return request.probe_count ? attach_tracepoint(bpf, source->tracepoint, request, error) : 0;
}

int attach_proc(struct bpf *bpf, struct probe *const *probes, size_t count, struct error *error)
{
	struct probe *enabled[PROC_KERNEL_PROBE_COUNT] = { NULL };

	for (size_t i = 0; i < count; i++)
		enabled[probes[i]->data] = probes[i];
	for (size_t i = 0; i < COUNT_OF(sources); i++)
		if (attach_source(bpf, &sources[i], enabled, error) != 0)
			return -1;
	return 0;
}
