/*
 * Attaches syscall probes. A tracepoint slows every call on the machine, so each is taken only if
 * needed.
 */
#include <sys/syscall.h>

#include "driver/bpf/bpf.h"

#define SIGRETURN_RETURN SYSCALL_PROBE_DATA(SYS_rt_sigreturn, true)

bool returns_from_signal(const struct probe *probe)
{
	return probe->provider == &syscall_provider && probe->data == SIGRETURN_RETURN;
}

static int attach_side(struct bpf *bpf, struct probe *const *probes, size_t count, bool is_return,
		       struct error *error)
{
	uint32_t entries[SYSCALL_TABLE_SIZE] = { 0 };
	struct probe *chosen[SYSCALL_TABLE_SIZE];
	struct program_request request = {
		.what = "syscall probes",
		.entry = is_return ? "fire_syscall_return" : "fire_syscall_entry",
		.probes = chosen,
		.table = entries,
		.table_size = sizeof(entries),
	};

	for (size_t i = 0; i < count; i++) {
		const uint64_t data = probes[i]->data;

		if (data < SYSCALL_TABLE_SIZE && SYSCALL_PROBE_IS_RETURN(data) == is_return &&
		    !entries[data]) {
			entries[data] = probes[i]->entry;
			chosen[request.probe_count++] = probes[i];
		}
	}
	/* That return is known only by a note from its entry. */
	for (size_t i = 0; i < count; i++)
		if (returns_from_signal(probes[i]))
			entries[SIGRETURN_RETURN] = probes[i]->entry;
	return request.probe_count || entries[SIGRETURN_RETURN]
		       ? attach_tracepoint(bpf, is_return ? "sys_exit" : "sys_enter", request,
					   error)
		       : 0;
}

int attach_syscalls(struct bpf *bpf, struct probe *const *probes, size_t count, struct error *error)
{
	return attach_side(bpf, probes, count, false, error) == 0
		       ? attach_side(bpf, probes, count, true, error)
		       : -1;
}
