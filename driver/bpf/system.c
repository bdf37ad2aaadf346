/*
 * Attaches the sched, io, sysinfo and lockstat probes. Each program gets a table of all their
 * entries.
 */
#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "driver/bpf/bpf.h"
#include "driver/providers/system.h"

#define ON(probe) (UINT32_C(1) << (probe))
#define QUEUES (ON(SCHED_ENQUEUE) | ON(SCHED_DEQUEUE))
#define SWITCHES (ON(SCHED_OFF_CPU) | ON(SCHED_PREEMPT) | ON(SCHED_SLEEP))
#define TRANSFERS                                                                                  \
	(ON(SYSINFO_SYSREAD) | ON(SYSINFO_READCH) | ON(SYSINFO_SYSWRITE) | ON(SYSINFO_WRITECH))
#define LOCKS                                                                                      \
	(ON(LOCKSTAT_ADAPTIVE_BLOCK) | ON(LOCKSTAT_ADAPTIVE_SPIN) | ON(LOCKSTAT_RW_BLOCK) |        \
	 ON(LOCKSTAT_SPIN_SPIN))

#define ARRIVAL "sched_exit_tp"

/* What takes a note away comes before what leaves it, so that none stays behind. */
static const struct hook {
	const char *what;
	const char *tracepoint;
	const char *entry;
	uint32_t fires;
	uint32_t serves; /* probes that it keeps notes for */
	const char *series;
} hooks[] = {
	{ "sched probes", "sched_switch", "fire_switch", .fires = SWITCHES | QUEUES },
	{ "sched:::on-cpu", ARRIVAL, "fire_schedule_exit", .fires = ON(SCHED_ON_CPU) },
	{ "sched probes", "sched_waking", "fire_waking", .fires = ON(SCHED_WAKEUP) },
	{ "sched probes", "sched_wakeup", "fire_woken", .fires = ON(SCHED_ENQUEUE) },
	{ "sched probes", "sched_wakeup_new", "fire_woken", .fires = ON(SCHED_ENQUEUE) },
	{ "sched probes", "sched_migrate_task", "fire_migration", .fires = QUEUES },
	{ "io probes", "block_rq_complete", "fire_request_done", .fires = ON(IO_DONE),
	  .series = "complete_next_bio" },
	{ "io probes", "block_bio_complete", "fire_bio_done", .fires = ON(IO_DONE) },
	{ "io probes", "block_bio_queue", "fire_bio_start", .fires = ON(IO_START),
	  .serves = ON(IO_DONE) },
	{ "sysinfo probes", "sched_switch", "fire_switch_count",
	  .fires = ON(SYSINFO_PSWITCH) | ON(SYSINFO_INV_SWTCH) },
	{ "sysinfo probes", "sched_process_fork", "fire_fork_count",
	  .fires = ON(SYSINFO_SYSFORK) | ON(SYSINFO_SYSVFORK) },
	{ "sysinfo probes", "sys_enter", "fire_exec_count", .fires = ON(SYSINFO_SYSEXEC) },
	{ "sysinfo probes", "sys_exit", "fire_transfer_count", .fires = TRANSFERS },
	{ "lockstat probes", "contention_end", "fire_contention_end", .fires = LOCKS },
	{ "lockstat probes", "contention_begin", "note_contention", .serves = LOCKS },
};

bool keeps_notes(const struct probe *probe)
{
	return probe->provider == &io_provider || probe->provider == &lockstat_provider ||
	       (probe->provider == &sched_provider && probe->data == SCHED_ENQUEUE) ||
	       returns_from_signal(probe);
}

static int open_kprobe(const char *function)
{
	const int type = perf_source_type("kprobe");
	struct perf_event_attr event = { .type = (uint32_t)type,
					 .size = sizeof(event),
					 .kprobe_func = (uintptr_t)function };

	return type < 0
		       ? -1
		       : (int)syscall(SYS_perf_event_open, &event, -1, 0, -1, PERF_FLAG_FD_CLOEXEC);
}

/* In older kernels no tracepoint runs in the incoming thread, but this function does. */
static int link_switch_end(int program, const char *what, struct error *error)
{
	int event = open_kprobe("finish_task_switch.isra.0");

	if (event < 0)
		event = open_kprobe("finish_task_switch");
	if (event < 0 && errno == EACCES)
		return explain_forbidden_perf(what, error);
	if (event < 0)
		return error_from_errno(error,
					"cannot enable %s: it needs the tracepoint " ARRIVAL
					", or a kernel that allows a kprobe on finish_task_switch",
					what);

	int link = bpf_link_create(program, event, BPF_PERF_EVENT, NULL);

	if (link < 0)
		link = error_from_errno(error, "cannot enable %s", what);
	close(event);
	return link;
}

/* The program is loaded first, as that is where a locked-down kernel is found out. */
static int attach_switch_end(struct bpf *bpf, struct program_request request, struct error *error)
{
	request.type = BPF_PROG_TYPE_KPROBE;
	request.entry = "fire_arrival";

	const int program = program_load(bpf, &request, error);

	if (program < 0)
		return -1;

	const int link = link_switch_end(program, request.what, error);

	close(program);
	return link < 0 ? -1 : keep_link(bpf, link, error);
}

static int attach_hook(struct bpf *bpf, const struct hook *hook, struct program_request request,
		       struct error *error)
{
	if (hook->fires == ON(SCHED_ON_CPU)) {
		const struct btf *types = kernel_btf(&bpf->types, error);

		if (!types)
			return -1;
		if (btf__find_by_name_kind(types, "btf_trace_" ARRIVAL, BTF_KIND_TYPEDEF) < 0)
			return attach_switch_end(bpf, request, error);
	}
	return attach_tracepoint(bpf, hook->tracepoint, request, error);
}

int attach_system(struct bpf *bpf, struct probe *const *probes, size_t count, struct error *error)
{
	uint32_t entries[SYSTEM_PROBE_COUNT] = { 0 }, enabled = 0;

	for (size_t i = 0; i < count; i++) {
		entries[probes[i]->data] = probes[i]->entry;
		enabled |= ON(probes[i]->data);
	}
	for (const struct hook *hook = hooks; hook < hooks + COUNT_OF(hooks); hook++) {
		struct probe *chosen[SYSTEM_PROBE_COUNT];
		struct program_request request = { .what = hook->what,
						   .entry = hook->entry,
						   .probes = chosen,
						   .table = entries,
						   .table_size = sizeof(entries),
						   .series = hook->series };

		for (size_t i = 0; i < count && request.probe_count < COUNT_OF(chosen); i++)
			if (hook->fires & ON(probes[i]->data))
				chosen[request.probe_count++] = probes[i];
		if ((enabled & (hook->fires | hook->serves)) &&
		    attach_hook(bpf, hook, request, error) != 0)
			return -1;
	}
	return 0;
}
