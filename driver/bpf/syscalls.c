/*
 * Attaches syscall probes. A tracepoint slows every call on the machine, so each is taken only if
 * needed.
 */
#include "driver/bpf/bpf.h"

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
	return request.probe_count ? attach_tracepoint(bpf, is_return ? "sys_exit" : "sys_enter",
						       request, error)
				   : 0;
}

int attach_syscalls(struct bpf *bpf, struct probe *const *probes, size_t count, struct error *error)
{
	return attach_side(bpf, probes, count, false, error) == 0
		       ? attach_side(bpf, probes, count, true, error)
		       : -1;
}
