/* The kernel's two ways to attach a uprobe: a link for many at once, or a perf event for each. */
#include <bpf/bpf.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/thread.h"
#include "driver/bpf/uprobes.h"

enum { LINUX_ENOTSUPP = 524, SEMAPHORE_SHIFT = 32, RETIRED_MAX = 64, CLOSING_THREADS = 32 };

/* BPF_LINK_CREATE's part of union bpf_attr, as Linux 6.6 has it. */
struct multi_link {
	uint32_t program, target, attach_type, flags;
	uint64_t path, offsets, semaphores, cookies;
	uint32_t count, uprobe_flags, pid, unused;
};

static int link_many(const struct uprobe_batch *batch)
{
	const struct multi_link request = {
		.program = (uint32_t)batch->program,
		.attach_type = ATTACH_UPROBE_MULTI,
		.path = (uintptr_t)batch->path,
		.offsets = (uintptr_t)batch->offsets,
		.semaphores = (uintptr_t)batch->semaphores,
		.cookies = (uintptr_t)batch->cookies,
		.count = (uint32_t)batch->count,
		.pid = (uint32_t)batch->pid,
	};

	return (int)syscall(SYS_bpf, BPF_LINK_CREATE, &request, sizeof(request));
}

/*
 * A kernel that has such links gets as far as seeing that / is no file. The first of them filtered
 * by thread and not by process; the repair also made a negative pid invalid.
 */
static bool has_batches(void)
{
	const struct bpf_insn nothing[] = { { .code = BPF_ALU64 | BPF_MOV | BPF_K },
					    { .code = BPF_JMP | BPF_EXIT } };
	struct uprobe_batch batch = { .path = "/", .offsets = &(uint64_t){ 0 }, .count = 1 };
	struct bpf_prog_load_opts options;

	memset(&options, 0, sizeof(options));
	options.sz = sizeof(options);
	options.expected_attach_type = (enum bpf_attach_type)ATTACH_UPROBE_MULTI;
	batch.program = bpf_prog_load(BPF_PROG_TYPE_KPROBE, NULL, "MIT", nothing, COUNT_OF(nothing),
				      &options);
	if (batch.program < 0)
		return false;

	bool has_them = link_many(&batch) < 0 && errno == EBADF;

	batch.pid = -1;
	has_them = has_them && link_many(&batch) < 0 && errno == EINVAL;
	close(batch.program);
	return has_them;
}

void uprobes_learn_kernel(struct uprobes *uprobes)
{
	uprobes->has_batches = has_batches();
	uprobes->locks_handlers = kernel_is_before("6.12");
}

static int link_one(const struct uprobe_batch *batch)
{
	const int type = perf_source_type("uprobe");
	struct perf_event_attr attributes = { .type = (uint32_t)type,
					      .size = sizeof(attributes),
					      .config = *batch->semaphores << SEMAPHORE_SHIFT,
					      .uprobe_path = (uintptr_t)batch->path,
					      .probe_offset = *batch->offsets };
	const int event = type < 0 ? -1
				   : (int)syscall(SYS_perf_event_open, &attributes, batch->pid, -1,
						  -1, PERF_FLAG_FD_CLOEXEC);
	struct bpf_link_create_opts options;

	if (event < 0)
		return -1;
	memset(&options, 0, sizeof(options));
	options.sz = sizeof(options);
	options.perf_event.bpf_cookie = *batch->cookies;

	const int link = bpf_link_create(batch->program, event, BPF_PERF_EVENT, &options);
	const int code = errno;

	close(event);
	errno = code;
	return link;
}

static int link_whole(const struct uprobes *uprobes, const struct uprobe_batch *batch,
		      link_vector *links)
{
	if (!vector_reserve(links, 1)) {
		errno = ENOMEM;
		return -1;
	}

	const int link = uprobes->has_batches ? link_many(batch) : link_one(batch);

	if (link < 0)
		return -1;
	leave_room_after(link);
	links->items[links->count++] = link;
	return 0;
}

/* One bad instruction fails a whole batch, so that is halved until the instruction is found. */
int uprobes_link(const struct uprobes *uprobes, struct uprobe_batch batch, link_vector *links,
		 void (*refused)(void *context, const uint64_t *cookie), void *context)
{
	const size_t half = batch.count / 2, rest = batch.count - half;

	if (uprobes->has_batches || batch.count == 1) {
		if (link_whole(uprobes, &batch, links) == 0)
			return 0;
		if (errno != LINUX_ENOTSUPP && errno != ENOTSUP && errno != ENOEXEC)
			return -1;
	}
	if (batch.count == 1) {
		refused(context, batch.cookies);
		return 0;
	}
	batch.count = half;
	if (uprobes_link(uprobes, batch, links, refused, context) != 0)
		return -1;
	batch.offsets += half;
	batch.semaphores += half;
	batch.cookies += half;
	batch.count = rest;
	return uprobes_link(uprobes, batch, links, refused, context);
}

/* ---- Closing ---- */

struct chore {
	const link_vector *links;
	size_t next;
};

static void *close_some(void *context)
{
	struct chore *chore = context;

	for (size_t i;
	     (i = __atomic_fetch_add(&chore->next, 1, __ATOMIC_RELAXED)) < chore->links->count;)
		close(chore->links->items[i]);
	return NULL;
}

/* Each waits for grace periods, which threads can share. */
static void close_together(link_vector *links, size_t thread_count)
{
	struct chore chore = { links, 0 };
	pthread_t threads[CLOSING_THREADS];
	size_t started = 0;

	while (started < thread_count && started + 1 < links->count &&
	       thread_start(&threads[started], close_some, &chore) == 0)
		started++;
	close_some(&chore);
	while (started > 0)
		pthread_join(threads[--started], NULL);
	vector_free(links);
}

static void *run_closer(void *context)
{
	struct closer *closer = context;

	if (closer->control)
		SHARED_ADD(closer->control->waits_forbidden, 1);
	close_together(&closer->closing, closer->helpers);
	if (closer->control)
		SHARED_ADD(closer->control->waits_forbidden, UINT64_MAX);
	return NULL;
}

static bool is_idle(struct closer *closer)
{
	if (closer->is_started && pthread_tryjoin_np(closer->thread, NULL) == 0)
		closer->is_started = false;
	return !closer->is_started;
}

void links_retire(struct uprobes *uprobes, link_vector *links)
{
	struct closer *closer = &uprobes->closer;

	VECTOR_EACH (link, links)
		if (!vector_push(&closer->retired, *link))
			close(*link);
	vector_free(links);
	if (closer->retired.count < RETIRED_MAX || !is_idle(closer))
		return;
	closer->control = uprobes->locks_handlers ? uprobes->bpf->control : NULL;
	/* Perf events are closed under one lock, and a queue for it would hold up new ones. */
	closer->helpers = uprobes->has_batches ? CLOSING_THREADS : 0;
	closer->closing = closer->retired;
	closer->retired = (link_vector){ 0 };
	closer->is_started = thread_start(&closer->thread, run_closer, closer) == 0;
	if (!closer->is_started)
		run_closer(closer);
}

/* The kernel would wait for a loader that waits for us. */
void links_close_now(struct uprobes *uprobes, link_vector *links)
{
	run_closer(&(struct closer){
		.closing = *links, .control = uprobes->bpf->control, .helpers = CLOSING_THREADS });
	*links = (link_vector){ 0 };
}

void links_close_retired(struct uprobes *uprobes)
{
	close_together(&uprobes->closer.retired, CLOSING_THREADS);
	if (uprobes->closer.is_started)
		pthread_join(uprobes->closer.thread, NULL);
	uprobes->closer.is_started = false;
}
