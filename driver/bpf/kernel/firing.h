/*
 * How a provider's program fires probes:
 *
 *     struct workspace *work = firing_open();
 *     ... set the arguments, and take any scratch that they point at ...
 *     firing_run(work, context, entry);     once for each probe of this event
 *     firing_close(work);
 */
#ifndef DRIVER_BPF_KERNEL_FIRING_H
#define DRIVER_BPF_KERNEL_FIRING_H

#include "driver/bpf/kernel/kernel.h"

#define NO_WORKSPACE UINT64_MAX

struct pass_frame {
	struct workspace *work;
	void *context;
};

/* The translator writes this: it runs the clauses from work->position on, in program order. */
long run_pass(uint32_t turn, struct pass_frame *frame);

uint64_t workspace_claim(uint64_t cpu);
/* False if the probe has nothing to do. */
uint64_t probe_begin(struct workspace *work, uint64_t entry);

/* The thread that fires may be on its way off the CPU. */
enum standing { STANDING_RUNS, STANDING_PREEMPTED, STANDING_LEAVES };

static inline bool is_tracing(void)
{
	return READ(control.segment.activity) == ACTIVITY_ACTIVE;
}

static inline struct workspace *workspace_take(uint64_t cpu, uint64_t ids)
{
	uint64_t *first = &cpu_state(cpu)->claims[0];
	const uint64_t claim = READ(*first);
	const uint64_t number =
		claim % 2 == 0 && SWAP(*first, claim, claim + 1) ? 0 : workspace_claim(cpu);
	struct workspace *work =
		number == NO_WORKSPACE
			? NULL
			: map_entry(workspaces,
				    (uint32_t)(cpu * SETTING(workspaces_per_cpu) + number));

	if (!work)
		return NULL;
	work->claim = offsetof(struct control, cpus[0].claims) + cpu * sizeof(struct cpu_state) +
		      number * WORD;
	work->cpu = cpu;
	work->ids = ids;
	work->is_own = false;
	work->is_at_boundary = false;
	work->standing = STANDING_RUNS;
	work->argument_count = 0;
	work->error_number = 0;
	work->scratch_used = 0;
	work->fault = 0;
	return work;
}

/* For an event that is in scope whichever task is current. ids may be IDS_OUTSIDE. */
static inline struct workspace *firing_open_as(uint64_t ids)
{
	const uint64_t cpu = bpf_get_smp_processor_id();

	if (!is_tracing() || cpu >= SETTING(cpu_count) ||
	    (SETTING(only_cpu) != (uint64_t)IMAGE_ANY_CPU && cpu != SETTING(only_cpu)))
		return NULL;
	return workspace_take(cpu, ids);
}

/* NULL unless tracing is under way and the current task is in the tracer's PID namespace. */
static inline struct workspace *firing_open(void)
{
	const uint64_t ids = current_ids();

	return ids == IDS_OUTSIDE ? NULL : firing_open_as(ids);
}

/* An entry of 0 fires nothing. */
static inline void firing_run(struct workspace *work, void *context, uint32_t entry)
{
	struct pass_frame frame = { work, context };

	if (entry && probe_begin(work, entry))
		bpf_loop((uint32_t)SETTING(pass_limit), run_pass, &frame, 0);
}

/*
 * For an event with any number of firings, where a loop around firing_run would nest calls too
 * deep. The program's series routine is called again and again until it returns false. Each time it
 * may set the arguments and call probe_begin, and the clauses then run.
 */
static inline void firing_run_series(struct workspace *work, void *context)
{
	struct pass_frame frame = { work, context };

	work->position = 0;
	bpf_loop(LOOP_TURNS_MAX, run_pass, &frame, 0);
}

static inline void firing_close(const struct workspace *work)
{
	uint64_t *claim = word_in(&control, work->claim, SETTING(control_size));

	__asm__ volatile("" ::: "memory");
	WRITE(*claim, *claim + 1);
}

/* For a table that is an array of entries. */
static inline uint32_t table_entry(uint64_t index)
{
	return *(const uint32_t *)table_at(index * sizeof(uint32_t));
}

#endif
