/* Hands each provider's probes to the code that attaches them, and keeps what holds them in. */
#include <bpf/bpf.h>
#include <errno.h>
#include <unistd.h>

#include "driver/bpf/bpf.h"
#include "driver/core.h"

static const struct {
	const struct provider *provider;
	attacher *attach;
} attachers[] = {
	{ &sched_provider, attach_system },
	{ &io_provider, attach_system },
	{ &lockstat_provider, attach_system },
	/* Programs on one tracepoint run in this order, so a read is counted before it returns. */
	{ &sysinfo_provider, attach_system },
	{ &fbt_provider, attach_sites },
	{ &sdt_provider, attach_sites },
	{ &syscall_provider, attach_syscalls },
	{ &proc_provider, attach_proc },
	{ &profile_provider, attach_profile },
};

static int hold_link(struct bpf *bpf, int link, bool is_slow, struct error *error)
{
	leave_room_after(link);
	if (is_slow ? vector_push(&bpf->slow_links, link) : vector_push(&bpf->links, link))
		return 0;
	close(link);
	return error_no_memory(error);
}

int keep_link(struct bpf *bpf, int link, struct error *error)
{
	return hold_link(bpf, link, false, error);
}

int keep_attached(struct bpf *bpf, int program, int link, const struct program_request *request,
		  struct error *error)
{
	const int result = link < 0 ? -1 : hold_link(bpf, link, request->is_slow_to_detach, error);

	if (result != 0 || request->may_be_skipped) {
		close(program);
		return result;
	}

	const struct skippable skippable = { program, arena_strdup(&bpf->arena, request->what) };

	if (skippable.what && vector_push(&bpf->skippables, skippable))
		return 0;
	close(program);
	return error_no_memory(error);
}

int attach_tracepoint(struct bpf *bpf, const char *tracepoint, struct program_request request,
		      struct error *error)
{
	request.type = BPF_PROG_TYPE_RAW_TRACEPOINT;

	const int program = program_load(bpf, &request, error);

	if (program < 0)
		return -1;

	int link = bpf_raw_tracepoint_open(tracepoint, program);

	if (link < 0 && errno == ENOENT)
		link = error_set(
			error, ENOTSUP,
			"cannot enable %s: this kernel was built without the tracepoint %s",
			request.what, tracepoint);
	else if (link < 0)
		link = error_from_errno(error,
					"cannot enable %s: the kernel refuses the tracepoint %s",
					request.what, tracepoint);
	return keep_attached(bpf, program, link, &request, error);
}

/*
 * Providers that share an attacher stand side by side in the table, and it gets all their probes.
 */
static attacher *attacher_of(const struct probe *probe)
{
	for (size_t i = 0; i < COUNT_OF(attachers) && (probe->engines & ENGINE_BIT(ENGINE_BPF));
	     i++)
		if (attachers[i].provider == probe->provider)
			return attachers[i].attach;
	return NULL;
}

int attach_probes(struct bpf *bpf, struct probe *const *probes, size_t count, struct error *error)
{
	struct probe **group = calloc(count + 1, sizeof(struct probe *));
	int result = group ? 0 : error_no_memory(error);

	for (size_t i = 0; group && result == 0 && i < COUNT_OF(attachers); i++) {
		size_t size = 0;

		if (i > 0 && attachers[i].attach == attachers[i - 1].attach)
			continue;
		for (size_t j = 0; j < count; j++)
			if (attacher_of(probes[j]) == attachers[i].attach)
				group[size++] = probes[j];
		if (size > 0 && attachers[i].attach)
			result = attachers[i].attach(bpf, group, size, error);
	}
	free(group);
	return result;
}

void detach_quickly(struct bpf *bpf)
{
	profile_stop(bpf);
	VECTOR_EACH (link, &bpf->links)
		close(*link);
	vector_free(&bpf->links);
	VECTOR_EACH (skippable, &bpf->skippables)
		close(skippable->program);
	vector_free(&bpf->skippables);
}

void detach_all(struct bpf *bpf)
{
	detach_quickly(bpf);
	VECTOR_EACH (link, &bpf->slow_links)
		close(*link);
	vector_free(&bpf->slow_links);
}
