/*
 * Holds the perf maps of the processes whose addresses have been recorded. Nothing stops a process
 * at its exit on this engine, so its map is looked for while it runs, a few processes at a time.
 */
#include <errno.h>
#include <signal.h>

#include "base/clock.h"
#include "driver/bpf/spaces.h"

enum { SEARCH_INTERVAL = 10000000, SEARCHES_AT_ONCE = 8 };

struct process_perf_map {
	pid_t pid;
	bool is_sought;
	struct kept_perf_map kept;
};

/* False once there is no need to look again. */
static bool seek(struct spaces *spaces, struct process_perf_map *process)
{
	perf_map_keep(&process->kept, process->pid);
	if (!process->kept.is_open)
		return kill(process->pid, 0) == 0 || errno == EPERM;
	if (!leave_room_after(process->kept.descriptor))
		perf_map_release(&process->kept);
	spaces->names.generation++;
	return false;
}

void perf_maps_add(struct spaces *spaces, pid_t pid)
{
	struct perf_maps *maps = &spaces->perf_maps;
	struct process_perf_map *process = table_get(&maps->by_pid, &pid, sizeof(pid));

	if (!process && (process = ARENA_NEW(&spaces->arena, struct process_perf_map))) {
		process->pid = pid;
		if (!table_put(&maps->by_pid, &process->pid, sizeof(pid), process))
			return;
	}
	if (!process || process->is_sought || process->kept.is_open)
		return;
	/* The pid may be another process's by now. */
	process->kept.own_pid = 0;
	process->is_sought = seek(spaces, process) && vector_push(&maps->sought, process);
}

void perf_maps_search(struct spaces *spaces)
{
	struct perf_maps *maps = &spaces->perf_maps;
	const uint64_t now = read_clock(CLOCK_MONOTONIC);

	if (now - maps->searched_at < SEARCH_INTERVAL)
		return;
	maps->searched_at = now;
	for (size_t left = min_u64(maps->sought.count, SEARCHES_AT_ONCE); left > 0; left--) {
		struct process_perf_map **turn =
			&maps->sought.items[maps->turns++ % maps->sought.count];

		(*turn)->is_sought = seek(spaces, *turn);
		if (!(*turn)->is_sought)
			*turn = maps->sought.items[--maps->sought.count];
	}
}

void perf_maps_pack(const struct spaces *spaces, pid_t pid, struct buffer *packed)
{
	const struct process_perf_map *process =
		table_get(&spaces->perf_maps.by_pid, &pid, sizeof(pid));

	if (process)
		perf_map_pack(&process->kept, packed);
}

void perf_maps_free(struct perf_maps *maps)
{
	size_t cursor = 0;

	for (const struct table_entry *entry; (entry = table_next(&maps->by_pid, &cursor));)
		perf_map_release(&((struct process_perf_map *)entry->value)->kept);
	table_free(&maps->by_pid);
	vector_free(&maps->sought);
}
