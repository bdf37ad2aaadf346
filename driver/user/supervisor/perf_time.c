/*
 * Charges threads' CPU time to the ticks of perf's timers.
 *
 * Without privilege, the kernel drops a tick if the thread is in the kernel. But it reports every
 * context switch, so we know how long each timer has run, and thus when it was due and in which
 * thread. A tick that does not come was in the kernel. Either kind of tick is charged with all the
 * time that its thread has used since its previous one.
 *
 * Timers do not stay with a thread. When the kernel switches between two threads that have
 * inherited the same events, it exchanges their events and leaves the timers running.
 */
#include "base/clock.h"
#include "driver/user/supervisor/perf.h"

/* In nanoseconds. */
#define SWITCH_TIME_MAX 100000
#define RECONCILIATION_INTERVAL 50000000
#define HURRY_TIME 1000000000
/* The records leave out part of each context switch, which matters only if there are many. */
#define SWITCHES_THAT_MATTER 32
/* A thread that ends within so many intervals has much of its time unsampled. */
#define SHORT_THREAD_INTERVALS 5
#define SHORT_THREADS_BEFORE_HURRY 16

struct task *perf_task(const struct supervisor *supervisor, uint32_t tid)
{
	struct task *task = task_find(supervisor, (pid_t)tid);

	return task && task->samples.is_counted && !task->is_exiting ? task : NULL;
}

static struct perf_timer *timer_of(const struct perf *perf, const struct perf_ring *ring,
				   size_t rate)
{
	return &perf->timers[ring->stream % PERF_STREAMS * perf->activation->profile_count + rate];
}

static struct perf_tick tick_before(const struct task *task, const struct perf_ring *ring,
				    uint64_t ago)
{
	if (!task)
		return (struct perf_tick){ .time = ring->since };

	const struct task_samples *samples = &task->samples;

	return (struct perf_tick){ task->tid, ring->since - ago,
				   samples->observed - min_u64(samples->observed, ago),
				   samples->measured - ago + (uint64_t)samples->clock_error };
}

static void charge_tick(struct supervisor *supervisor, const struct perf_ring *ring, size_t rate,
			struct perf_tick tick, struct sample sample)
{
	struct task *task = perf_task(supervisor, (uint32_t)tick.tid);

	if (!task || tick.observed <= task->samples.charged[rate])
		return;

	const uint64_t time = tick.observed - task->samples.charged[rate];

	task->samples.charged[rate] = tick.observed;
	sample.time = tick.time;
	sample.cpu_time = tick.cpu_time;
	sample.cpu = ring->cpu;
	samples_charge_rate(supervisor, task, rate, time, &sample);
}

static void charge_missed_tick(struct supervisor *supervisor, const struct perf_ring *ring,
			       size_t rate)
{
	struct perf_tick *due = &timer_of(supervisor->sampler.perf, ring, rate)->due;

	charge_tick(supervisor, ring, rate, *due,
		    (struct sample){ .marker = MARKER_KERNEL, .is_in_kernel = true });
	due->time = 0;
}

/* A timer keeps only roughly in step with the records, so a tick has half a period to turn up. */
static void run_timer(struct supervisor *supervisor, const struct perf_ring *ring, size_t rate,
		      const struct task *task, uint64_t time)
{
	const uint64_t period = perf_period(supervisor->sampler.perf, rate);
	struct perf_timer *timer = timer_of(supervisor->sampler.perf, ring, rate);

	for (timer->elapsed += time; timer->elapsed >= period; timer->elapsed -= period) {
		if (!timer->due.time)
			timer->due =
				tick_before(task, ring, min_u64(timer->elapsed - period, time));
		if (timer->elapsed < period + period / 2)
			break;
		charge_missed_tick(supervisor, ring, rate);
	}
}

void perf_advance(struct supervisor *supervisor, struct perf_ring *ring, uint64_t until)
{
	struct task *task = perf_task(supervisor, (uint32_t)ring->running);
	const uint64_t time = until - min_u64(until, ring->since);

	ring->since += time;
	if (task) {
		task->samples.observed += time;
		task->samples.measured += time;
	}
	for (size_t rate = 0; ring->running && rate < supervisor->sampler.rate_count; rate++)
		run_timer(supervisor, ring, rate, task, time);
}

void perf_take_tick(struct supervisor *supervisor, const struct perf_ring *ring, size_t rate,
		    struct sample sample)
{
	*timer_of(supervisor->sampler.perf, ring, rate) = (struct perf_timer){ .elapsed = 0 };
	charge_tick(supervisor, ring, rate,
		    tick_before(perf_task(supervisor, (uint32_t)ring->running), ring, 0), sample);
}

void perf_switch_out(struct supervisor *supervisor, struct perf_ring *ring, pid_t tid)
{
	struct task *task = perf_task(supervisor, (uint32_t)tid);

	if (task)
		task->samples.switches++;
	ring->running = 0;
	ring->last_thread = tid;
	ring->left_at = ring->since;
}

/* To forget a timer, for another that takes its place in the table, only delays its next tick. */
void perf_switch_in(struct supervisor *supervisor, struct perf_ring *ring, pid_t tid,
		    uint64_t stream)
{
	struct perf *perf = supervisor->sampler.perf;
	const uint64_t gap = ring->since - ring->left_at;
	const bool has_run_on =
		stream == ring->stream && tid != ring->last_thread && gap < SWITCH_TIME_MAX;

	ring->running = tid;
	ring->stream = stream;
	for (size_t rate = 0; rate < supervisor->sampler.rate_count; rate++)
		if (perf->streams[stream % PERF_STREAMS] != stream)
			*timer_of(perf, ring, rate) = (struct perf_timer){ .elapsed = 0 };
		else if (has_run_on)
			timer_of(perf, ring, rate)->elapsed += gap;
	perf->streams[stream % PERF_STREAMS] = stream;
}

/* The scheduler has counted time that no record has shown. Some records may have been lost. */
static void make_up(struct supervisor *supervisor, struct task *task, uint64_t time)
{
	struct sampler *sampler = &supervisor->sampler;

	if (task->samples.losses_seen != sampler->losses)
		sampler->lost_time += time;
	else
		samples_charge_marker(supervisor, task, time, MARKER_KERNEL);
	task->samples.losses_seen = sampler->losses;
	task->samples.switches = 0;
}

/* A new thread's timer waits a whole period, so short threads are sampled only by a faster one. */
static void note_thread_length(struct perf *perf, uint64_t length)
{
	if (length / SHORT_THREAD_INTERVALS >= perf->activation->profiles[0].interval)
		return;
	perf->hurry_until = read_clock(CLOCK_MONOTONIC) + HURRY_TIME;
	if (++perf->short_threads == SHORT_THREADS_BEFORE_HURRY)
		perf_hurry(perf, true);
}

void perf_charge_overdue(struct supervisor *supervisor, const struct task *task)
{
	const struct perf *perf = supervisor->sampler.perf;

	for (size_t rate = 0; rate < supervisor->sampler.rate_count; rate++) {
		VECTOR_EACH (ring, &perf->rings) {
			const struct perf_tick *due = &timer_of(perf, ring, rate)->due;

			if (due->time && due->tid == task->tid)
				charge_missed_tick(supervisor, ring, rate);
		}
	}
}

void perf_settle(struct supervisor *supervisor, struct task *task)
{
	struct task_samples *samples = &task->samples;

	perf_charge_overdue(supervisor, task);
	for (size_t rate = 0; rate < supervisor->sampler.rate_count; rate++)
		samples_charge_rate(supervisor, task, rate,
				    samples->observed - samples->charged[rate],
				    &(struct sample){ .marker = MARKER_UNSAMPLED });
	make_up(supervisor, task, samples_measure(task));
	note_thread_length(supervisor->sampler.perf, samples->observed);
}

void perf_reconcile(struct supervisor *supervisor)
{
	const uint64_t settled = read_clock(CLOCK_MONOTONIC) - PERF_RECORD_DELAY;
	struct task *task;

	if (!supervisor->sampler.perf)
		return;
	perf_drain(supervisor);
	for (size_t cursor = 0; (task = task_next(supervisor, NULL, &cursor));) {
		struct task_samples *samples = &task->samples;

		if (!samples->is_counted || task->is_exiting ||
		    (samples->switches < SWITCHES_THAT_MATTER &&
		     samples->losses_seen == supervisor->sampler.losses))
			continue;

		/* What it may have used since the drain will come in later records. */
		const uint64_t used = samples_read_use(task).time;
		const uint64_t known = samples->measured + (read_clock(CLOCK_MONOTONIC) - settled);
		const uint64_t missing = used - min_u64(used, known);

		samples->measured += missing;
		make_up(supervisor, task, missing);
	}
}

void perf_serve(struct supervisor *supervisor)
{
	struct perf *perf = supervisor->sampler.perf;
	const uint64_t now = read_clock(CLOCK_MONOTONIC);

	if (!perf || now < perf->next_reconciliation) {
		perf_drain(supervisor);
		return;
	}
	perf->next_reconciliation = now + RECONCILIATION_INTERVAL;
	perf_reconcile(supervisor);
	if (now > perf->hurry_until) {
		perf->short_threads = 0;
		perf_hurry(perf, false);
	}
}
