/* Takes the processes over from the user engine, and acts on the kernel's news of them. */
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "base/clock.h"
#include "driver/bpf/uprobes.h"
#include "driver/core.h"
#include "object/proc.h"

/* In nanoseconds. */
#define MAPPING_CHECK_INTERVAL 1000000000

enum { RING_SIZE = 256 * 1024 };

static int take_news(void *context, void *item, size_t size)
{
	struct uprobes *uprobes = context;

	(void)size;
	if (!vector_push(&uprobes->news, *(const struct news *)item))
		uprobes->bpf->control->has_lost_news = true;
	return 0;
}

static int exit_status(void *self, pid_t pid)
{
	struct uprobes *uprobes = self;
	const struct target *target = target_find(uprobes->user, pid);

	ring_buffer__consume(uprobes->ring);
	VECTOR_EACH (item, &uprobes->news)
		if (item->kind == NEWS_EXIT && item->pid == pid)
			return item->status;
	return target ? target->exit_status : 0;
}

static int open_ring(struct uprobes *uprobes, struct error *error)
{
	int *map = &uprobes->bpf->maps[MAP_NEWS];

	*map = bpf_map_create(BPF_MAP_TYPE_RINGBUF, "dt_news", 0, 0, RING_SIZE, NULL);
	if (*map >= 0)
		uprobes->ring = ring_buffer__new(*map, take_news, uprobes, NULL);
	return uprobes->ring && user_poll(uprobes->user, *map) == 0
		       ? 0
		       : error_from_errno(error, "cannot watch processes");
}

static int watch(struct uprobes *uprobes, const char *tracepoint, const char *entry,
		 const uint64_t *bounds, struct error *error)
{
	return attach_tracepoint(
		uprobes->bpf, tracepoint,
		(struct program_request){ .what = "the watch on processes",
					  .entry = entry,
					  .table = bounds,
					  .table_size = bounds ? 2 * sizeof(*bounds) : 0 },
		error);
}

/* Only the kernel can tell us the status of a process that is neither our child nor our tracee. */
static int watch_processes(struct uprobes *uprobes, struct error *error)
{
	static const uint64_t everyone[] = { 1, INT32_MAX };
	static const char *const watches[][2] = { { "sched_process_exit", "note_exit" },
						  { "sched_process_fork", "note_fork" },
						  { "sched_process_exec", "note_exec" },
						  { "sys_exit", "note_mapping" } };
	uint64_t grabbed[] = { UINT64_MAX, 0 };

	if (uprobes->user->follows_descendants) {
		for (size_t i = 0; i < COUNT_OF(watches); i++)
			if (watch(uprobes, watches[i][0], watches[i][1], everyone, error) != 0)
				return -1;
		/* Of what has happened since the probes were matched. */
		uprobes->bpf->control->has_lost_news = true;
		return 0;
	}
	VECTOR_EACH (target, &uprobes->user->targets) {
		if ((*target)->was_spawned)
			continue;
		grabbed[0] = min_u64(grabbed[0], (uint64_t)(*target)->pid);
		grabbed[1] = max_u64(grabbed[1], (uint64_t)(*target)->pid);
	}
	return grabbed[1] ? watch(uprobes, watches[0][0], watches[0][1], grabbed, error) : 0;
}

static int watch_leaders(struct uprobes *uprobes, struct error *error)
{
	if (uprobes->watches_leaders || uprobes->samples.count == 0)
		return 0;
	uprobes->watches_leaders = true;
	/* Uprobes that are perf events end with the first thread. */
	if (!uprobes->has_batches &&
	    watch(uprobes, "sched_process_exit", "note_leader_exit", NULL, error) != 0)
		return -1;
	return watch(uprobes, "sched_process_exec", "note_new_leader", NULL, error);
}

static bool has_lost_leader(pid_t pid)
{
	struct buffer status = { 0 };

	proc_read(pid, "status", &status);

	const char *text = buffer_text(&status);
	const bool has_lost = *status_field(text, "State") == 'Z' &&
			      strtol(status_field(text, "Threads"), NULL, 10) > 1;

	buffer_free(&status);
	return has_lost;
}

static void report_lost_leader(const struct uprobes *uprobes, pid_t pid)
{
	driver_tell(
		uprobes->bpf->driver, DRIVER_SHORTFALL,
		"in pid %d, pid and static probes may have missed hits, because its first thread "
		"has exited and the kernel ties uprobes to that: use -x engine=user",
		pid);
}

static int place(void *self, struct target *target, struct error *error)
{
	if (target->has_ended || target->pid_probes.count == 0 || !has_lost_leader(target->pid))
		return uprobes_place(self, target, error);
	report_lost_leader(self, target->pid);
	return 0;
}

static int take_over(struct bpf *bpf, struct user *user, struct error *error)
{
	struct uprobes *uprobes = bpf->uprobes = malloc(sizeof(*uprobes));

	if (!uprobes)
		return error_no_memory(error);
	*uprobes = (struct uprobes){ .bpf = bpf, .user = user, .program = -1, .hook_program = -1 };
	uprobes_learn_kernel(uprobes);
	uprobes->writes = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
	if (uprobes->writes >= 0 && user_poll(user, uprobes->writes) != 0)
		return error_from_errno(error, "cannot watch processes");
	if (open_ring(uprobes, error) != 0 || watch_processes(uprobes, error) != 0)
		return -1;
	return user_hand_over(user, (struct delegate){ uprobes, place, exit_status }, error);
}

int processes_enable(struct bpf *bpf, const struct engine_memory *memory,
		     struct probe *const *probes, size_t count, struct error *error)
{
	struct user *user = bpf->driver->engine_states[ENGINE_USER];

	if (!user || (user->targets.count == 0 && !user->follows_descendants))
		return 0;
	if ((!bpf->uprobes && take_over(bpf, user, error) != 0) ||
	    uprobes_cover(bpf->uprobes, probes, count, error) != 0 ||
	    watch_leaders(bpf->uprobes, error) != 0)
		return -1;
	return user_enable_delegated(user, memory, probes, count, error);
}

static void note_exit(struct uprobes *uprobes, const struct news *item)
{
	struct target *target = target_find(uprobes->user, item->pid);

	if (target && !target->has_ended)
		target->exit_status = item->status;
	strangers_forget(uprobes->user, item->pid);
	uprobes_forget(uprobes, item->pid);
}

static void place_again(struct uprobes *uprobes, pid_t pid)
{
	struct driver *driver = uprobes->bpf->driver;
	struct target *target = target_find(uprobes->user, pid);
	struct error error;

	if (!target || uprobes->bpf->is_disabled)
		return;
	if (uprobes_place(uprobes, target, &error) != 0)
		driver_tell(driver, DRIVER_SHORTFALL, "pid %d has lost its uprobes at an exec: %s",
			    pid, error.message);
	/* Under a glob, ptrace has held it meanwhile. */
	else if (!uprobes->user->follows_descendants)
		driver_tell(driver, DRIVER_SHORTFALL,
			    "pid %d: the new program's first hits may have been missed, as it was "
			    "not the first thread that called exec",
			    pid);
}

void processes_serve(struct bpf *bpf)
{
	struct uprobes *uprobes = bpf->uprobes;

	if (!uprobes || !uprobes->ring)
		return;

	struct user *user = uprobes->user;
	bool has_changes = __atomic_exchange_n(&bpf->control->has_lost_news, 0, __ATOMIC_SEQ_CST) &&
			   user->follows_descendants;
	bool has_memory = !has_changes || strangers_scan(user);

	uprobes_clear_rewritten(uprobes);
	uprobes_clear_orphaned(uprobes);
	/* Placing uprobes may take more news. */
	for (size_t i = 0; i < uprobes->news.count; i++) {
		const struct news item = uprobes->news.items[i];

		if (item.kind == NEWS_EXIT)
			note_exit(uprobes, &item);
		if (item.kind == NEWS_LEADER_EXIT && uprobes_are_in(uprobes, item.pid))
			report_lost_leader(uprobes, item.pid);
		if (item.kind == NEWS_CLEARED)
			place_again(uprobes, item.pid);
		if ((item.kind == NEWS_CODE || item.kind == NEWS_CLEARED) &&
		    user->follows_descendants) {
			has_changes = true;
			has_memory = has_memory && strangers_note(user, item.pid);
		}
	}
	uprobes->news.count = 0;
	if (!has_memory)
		driver_tell(bpf->driver, DRIVER_SHORTFALL,
			    "new processes get no probes: out of memory");
	if (has_changes)
		descendants_serve(user, &user->nobody);
	/* The news of a waiting loader may have come since the user engine looked. */
	loads_serve(user);
	/* Nothing announces a mapping that the program makes by itself. */
	if (!bpf->is_disabled &&
	    read_clock(CLOCK_MONOTONIC) - uprobes->mappings_checked_at >= MAPPING_CHECK_INTERVAL)
		uprobes_check_mappings(uprobes);
}

/* Uprobes are slow to remove, and fire nothing by now, so END does not wait for that. */
void processes_disable(struct bpf *bpf)
{
	if (!bpf->uprobes)
		return;
	uprobes_check_mappings(bpf->uprobes);
	user_engine.disable(bpf->driver->engine_states[ENGINE_USER]);
}

void processes_close(struct bpf *bpf)
{
	struct uprobes *uprobes = bpf->uprobes;

	if (!uprobes)
		return;
	uprobes_remove_all(uprobes);
	if (uprobes->program >= 0)
		close(uprobes->program);
	if (uprobes->hook_program >= 0)
		close(uprobes->hook_program);
	if (uprobes->writes >= 0)
		close(uprobes->writes);
	ring_buffer__free(uprobes->ring);
	table_free(&uprobes->clauses);
	vector_free(&uprobes->samples);
	vector_free(&uprobes->news);
	free(uprobes);
}
