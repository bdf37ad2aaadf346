/*
 * Attaches syscall probes. A tracepoint slows every call on the machine, so each is taken only if
 * needed.
 */
#include <sys/syscall.h>

#include "driver/bpf/bpf.h"
#include "driver/core.h"

#define SIGRETURN_RETURN SYSCALL_PROBE_DATA(SYS_rt_sigreturn, true)

bool returns_from_signal(const struct probe *probe)
{
	return probe->provider == &syscall_provider && probe->data == SIGRETURN_RETURN;
}

static int attach_side(struct bpf *bpf, const struct syscall_table *table,
		       struct probe *const *probes, size_t count, bool is_return,
		       struct error *error)
{
	struct probe *chosen[SYSCALL_LIMIT + HIGH_SYSCALLS_MAX];
	struct program_request request = {
		.what = "syscall probes",
		.entry = is_return ? "fire_syscall_return" : "fire_syscall_entry",
		.knows_errno = is_return,
		.probes = chosen,
		.table = table,
		.table_size = sizeof(*table),
	};

	for (size_t i = 0; i < count; i++)
		if (SYSCALL_PROBE_IS_RETURN(probes[i]->data) == is_return)
			chosen[request.probe_count++] = probes[i];
	/* The return from rt_sigreturn is known only by a note from its entry. */
	return request.probe_count || syscall_table_entry(table, SYS_rt_sigreturn, true)
		       ? attach_tracepoint(bpf, is_return ? "sys_exit" : "sys_enter", request,
					   error)
		       : 0;
}

int attach_syscalls(struct bpf *bpf, struct probe *const *probes, size_t count, struct error *error)
{
	struct syscall_table table = { .probe_count = 0 };

	for (size_t i = 0; i < count; i++)
		if (syscall_table_add(&table, probes[i], error) != 0)
			return -1;
	return attach_side(bpf, &table, probes, count, false, error) == 0
		       ? attach_side(bpf, &table, probes, count, true, error)
		       : -1;
}

void report_missed_syscall(const struct bpf *bpf)
{
	const uint32_t number = bpf->control ? (uint32_t)bpf->control->missed_syscall : 0;

	if (number)
		driver_tell(bpf->driver, DRIVER_SHORTFALL, HIGH_SYSCALL_SHORTFALL, number, number);
}
