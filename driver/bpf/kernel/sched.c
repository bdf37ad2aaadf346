/*
 * The sched provider. Linux keeps a running task on its run queue and illumos does not, so a task
 * is dequeued here when it gets a CPU, and enqueued when it loses one and can still run.
 */
#include "driver/bpf/kernel/describe.h"
#include "driver/bpf/kernel/notes.h"
#include "driver/bpf/kernel/switch.h"
#include "driver/providers/system.h"

enum { STATE_ASLEEP = 3, ON_QUEUE_MIGRATING = 2 };

/* Gives the arguments that any of these probes may have. */
ROUTINE uint64_t set_thread_arguments(struct workspace *work, uint64_t task, uint64_t cpu,
				      uint64_t count)
{
	work->scratch_used = 0;
	work->argument_count = count;
	if (SETTING(reads_arguments) && count > 0) {
		work->arguments[0] = describe_thread(work, task);
		work->arguments[1] = describe_process(work, task);
		work->arguments[2] = count > 2 ? describe_cpu(work, cpu) : 0;
		work->arguments[3] = 0;
	}
	return 0;
}

/* The event, as it finds the current thread. */
struct occasion {
	void *context;
	uint64_t ids;
	enum standing standing;
};

static struct occasion occasion_of(void *context)
{
	return (struct occasion){ context, current_ids(), STANDING_RUNS };
}

static void fire_about(struct occasion now, uint32_t entry, uint64_t task, uint64_t cpu,
		       uint64_t argument_count)
{
	struct workspace *work = entry ? firing_open_as(now.ids) : NULL;

	if (!work)
		return;
	work->standing = now.standing;
	set_thread_arguments(work, task, cpu, argument_count);
	firing_run(work, now.context, entry);
	firing_close(work);
}

/* In scope if the task is, whichever is current. */
static void fire_queue(struct occasion now, enum system_probe probe, uint64_t task, uint64_t cpu)
{
	const uint32_t entry = table_entry(probe);

	if (entry && !is_idle_task(task) && task_ids(task) != IDS_OUTSIDE)
		fire_about(now, entry, task, cpu, probe == SCHED_ENQUEUE ? 4 : 3);
}

static uint64_t cpu_of(uint64_t task)
{
	return KERNEL_U32(task, task_struct, thread_info.cpu);
}

/*
 * A task that is preempted on its way to sleep stays queued, and its wakeup must not queue it
 * again.
 */
static bool take_queued_note(uint64_t task)
{
	const uint64_t note = note_find(task);

	note_remove(note);
	return note != 0;
}

int fire_switch(struct task_switch *event)
{
	const struct occasion now = { event, current_ids(),
				      event->is_preemption ? STANDING_PREEMPTED : STANDING_LEAVES };
	const uint64_t cpu = bpf_get_smp_processor_id();
	const bool is_awake = KERNEL_U32(event->outgoing, task_struct, __state) == 0;

	if (now.ids != IDS_OUTSIDE) {
		const bool sleeps = !event->is_preemption && (event->outgoing_state & STATE_ASLEEP);

		fire_about(now,
			   sleeps		   ? table_entry(SCHED_SLEEP)
			   : is_involuntary(event) ? table_entry(SCHED_PREEMPT)
						   : 0,
			   0, 0, 0);
		if (is_awake || event->is_preemption)
			fire_queue(now, SCHED_ENQUEUE, event->outgoing, cpu);
		if (!is_awake && event->is_preemption && table_entry(SCHED_ENQUEUE))
			note_add(event->outgoing);
	}
	if (table_entry(SCHED_ENQUEUE))
		take_queued_note(event->incoming);
	fire_queue(now, SCHED_DEQUEUE, event->incoming, cpu);
	if (now.ids != IDS_OUTSIDE)
		fire_about(now, table_entry(SCHED_OFF_CPU), event->incoming, 0, 2);
	return 0;
}

static int arrive(void *context)
{
	struct workspace *work = firing_open();

	if (work) {
		firing_run(work, context, table_entry(SCHED_ON_CPU));
		firing_close(work);
	}
	return 0;
}

int fire_arrival(void *context)
{
	return arrive(context);
}

/* Its argument is whether the task had left the CPU. */
int fire_schedule_exit(struct bpf_raw_tracepoint_args *context)
{
	return context->args[0] ? arrive(context) : 0;
}

int fire_waking(struct bpf_raw_tracepoint_args *context)
{
	const uint64_t task = context->args[0];

	if (task_ids(task) != IDS_OUTSIDE)
		fire_about(occasion_of(context), table_entry(SCHED_WAKEUP), task, 0, 2);
	return 0;
}

int fire_woken(struct bpf_raw_tracepoint_args *context)
{
	const uint64_t task = context->args[0];
	const uint64_t on_cpu = KERNEL_OFFSET(task_struct, on_cpu);

	/* One that is woken before it has left its CPU just goes on. */
	if (!kernel_read(task + on_cpu, 1) && !take_queued_note(task))
		fire_queue(occasion_of(context), SCHED_ENQUEUE, task, cpu_of(task));
	return 0;
}

/* Since Linux 6.12 a task can linger on a queue after it has gone to sleep. */
static bool lingers(uint64_t task)
{
	const uint64_t offset = KERNEL_OPTIONAL_OFFSET(task_struct, se.sched_delayed);

	return offset != KERNEL_LACKS && kernel_read(task + offset, 1);
}

int fire_migration(struct bpf_raw_tracepoint_args *context)
{
	const uint64_t task = context->args[0], destination = (uint32_t)context->args[1];

	if (kernel_read(task + KERNEL_OFFSET(task_struct, on_rq), 1) == ON_QUEUE_MIGRATING &&
	    !lingers(task)) {
		fire_queue(occasion_of(context), SCHED_DEQUEUE, task, cpu_of(task));
		fire_queue(occasion_of(context), SCHED_ENQUEUE, task, destination);
	}
	return 0;
}
