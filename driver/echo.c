/* Orders the kernel's trails, and fires them in the tracer. */
#include "driver/echo.h"

#include <string.h>

#include "base/sorted.h"
#include "driver/core.h"

void echo_take(struct driver *driver, const char *bytes, uint64_t size)
{
	struct echo *echo = &driver->recorder.echo;
	struct trail trail;

	for (uint64_t offset = 0; offset + sizeof(trail) <= size; offset += trail.size) {
		const struct waiting_trail waiting = {
			((const struct trail *)(bytes + offset))->timestamp, echo->bytes.size
		};

		memcpy(&trail, bytes + offset, sizeof(trail));
		if (trail.size < sizeof(trail) || trail.size > size - offset)
			break;
		buffer_append(&echo->bytes, bytes + offset, trail.size);
		if (echo->bytes.failed || !vector_push(&echo->waiting, waiting))
			recorder_lose(&driver->recorder, 1);
	}
}

static const struct trail *trail_at(const struct echo *echo, size_t index)
{
	return (const struct trail *)(echo->bytes.bytes + echo->waiting.items[index].offset);
}

static int compare_trails(const void *a, const void *b)
{
	const struct waiting_trail *left = a, *right = b;

	return left->timestamp != right->timestamp ? compare_u64(left->timestamp, right->timestamp)
						   : compare_u64(left->offset, right->offset);
}

/* Those that are left are few: they began while the last were being gathered. */
static void gather(struct driver *driver)
{
	struct echo *echo = &driver->recorder.echo;
	struct echo before = *echo;

	*echo = (struct echo){ .tidied = before.tidied,
			       .event_time = before.event_time,
			       .kernel_activity = before.kernel_activity };
	for (size_t i = before.taken; i < before.waiting.count; i++)
		echo_take(driver, (const char *)trail_at(&before, i), trail_at(&before, i)->size);
	buffer_free(&before.bytes);
	vector_free(&before.waiting);

	echo->gathered_at = driver_timebase(driver)->now(driver);
	if (!driver->run.witness->gather_records(driver->run.kernel_self))
		echo->gathered_at = before.gathered_at;
	if (echo->waiting.count > 0)
		qsort(echo->waiting.items, echo->waiting.count, sizeof(struct waiting_trail),
		      compare_trails);
}

static bool is_stack(const struct trail_item *item)
{
	return item->kind == TRAIL_OBJECT &&
	       (item->which == HOST_USER_STACK || item->which == HOST_KERNEL_STACK);
}

/* A file holds one answer to each question: the first, or of a stack the longest. */
static bool is_outdone(const struct trail *trail, const struct trail_walk *own)
{
	struct trail_walk other = trail_walk(trail, trail->size);

	while (own->item.kind <= TRAIL_OBJECT &&
	       trail_find(&other, own->item.kind, own->item.which, own->item.index))
		if (is_stack(&own->item) && other.item.size != own->item.size
			    ? other.item.size > own->item.size
			    : other.next < own->next)
			return true;
	return false;
}

static void add_item(struct buffer *tidied, struct trail_item item, const char *bytes)
{
	while (item.kind == TRAIL_OBJECT && item.size > 0 && bytes[item.size - 1] == 0)
		item.size--;
	if (is_stack(&item))
		item.size = (uint32_t)align_up(item.size, sizeof(uint64_t));
	buffer_append(tidied, &item, sizeof(item));
	buffer_append(tidied, bytes, item.size);
	buffer_repeat(tidied, 0, -tidied->size % sizeof(uint64_t));
}

/* An answer of 0 for caller and its kin sends the interpreter to the stack, which is then empty. */
static void add_empty_stack(struct buffer *tidied, const struct trail *trail,
			    const struct trail_walk *answer)
{
	const uint64_t variable = answer->item.index;
	const bool is_users = variable == DIF_VAR_UCALLER || variable == DIF_VAR_USTACKDEPTH;
	const struct trail_item item = { 0, TRAIL_OBJECT,
					 is_users ? HOST_USER_STACK : HOST_KERNEL_STACK, 0 };
	struct trail_walk walk = trail_walk(trail, trail->size);

	if (answer->item.kind == TRAIL_VALUE && answer->item.which == HOST_OVERRIDE &&
	    variable != DIF_VAR_CURTHREAD && *(const uint64_t *)answer->data == 0 &&
	    !trail_find(&walk, TRAIL_OBJECT, item.which, 0))
		add_item(tidied, item, "");
}

/* The kernel saves only the frames that were asked for, so a stack that fills them may go on. */
static void mark_if_cut(struct buffer *tidied, const struct trail_walk *stack)
{
	const uint64_t *frames = stack->data;
	const size_t count = stack->item.size / sizeof(*frames);
	const uint64_t yes = 1;
	const bool is_users = stack->item.which == HOST_USER_STACK;

	if (is_stack(&stack->item) && count > 0 && frames[count - 1] != 0)
		add_item(tidied,
			 (struct trail_item){
				 sizeof(yes), TRAIL_VALUE,
				 is_users ? HOST_USER_STACK_CUT : HOST_KERNEL_STACK_CUT, 0 },
			 (const char *)&yes);
}

/* NULL when memory runs out. */
static struct trail *tidy(struct buffer *tidied, const struct trail *trail)
{
	buffer_truncate(tidied, 0);
	buffer_append(tidied, trail, sizeof(*trail));
	for (struct trail_walk walk = trail_walk(trail, trail->size); trail_step(&walk);) {
		if (is_outdone(trail, &walk))
			continue;
		add_item(tidied, walk.item, walk.data);
		add_empty_stack(tidied, trail, &walk);
		mark_if_cut(tidied, &walk);
	}
	if (tidied->failed) {
		buffer_free(tidied);
		return NULL;
	}
	((struct trail *)tidied->bytes)->size = (uint32_t)tidied->size;
	return (struct trail *)tidied->bytes;
}

/* False if a user stack that the firing left to the tracer is lost. */
static bool complete_stacks(const struct run *run, const struct trail *trail)
{
	bool are_whole = true;

	for (struct trail_walk walk = trail_walk(trail, trail->size); trail_step(&walk);)
		if (walk.item.kind == TRAIL_OBJECT && walk.item.which == HOST_USER_STACK)
			are_whole &= run->witness->complete_stack(
				run->kernel_self, (uint64_t *)walk.data,
				walk.item.size / sizeof(uint64_t));
	return are_whole;
}

static int echo_trail(struct driver *driver, const struct trail *given)
{
	struct recorder *recorder = &driver->recorder;
	const struct run *run = &driver->run;
	struct trail *trail =
		complete_stacks(run, given) ? tidy(&recorder->echo.tidied, given) : NULL;
	const uint64_t losses = slot_losses(run->own_slot);

	if (!trail) {
		recorder_lose(recorder, 1);
		return 0;
	}
	recorder->lost += trail->drops;
	/* No two may be equal, as the consumer orders records by time alone. */
	trail->timestamp = max_u64(trail->timestamp, recorder->timestamp + 1);

	const bool needs_consumer = sim_fire_trail(driver, trail);

	if (run->memory.image->policy == DTRACEOPT_BUFPOLICY_SWITCH &&
	    (needs_consumer || run->own_slot->ring.charged > run->memory.image->buffer_size / 4))
		run->memory.segment->journal.awaits_consumer = true;
	trail->drops += (uint32_t)(slot_losses(run->own_slot) - losses);
	return recorder_write_trail(driver, trail);
}

void echo_own_probe(struct driver *driver, const struct probe *probe)
{
	struct echo *echo = &driver->recorder.echo;

	driver->run.witness->fire(driver->run.kernel_self, probe);
	if (probe_is_tick(probe) || !probe->entry || !driver->recorder.file)
		return;
	/* Tracing ended where the echo had got to. */
	if (probe->id == PROBE_END)
		echo->taken = echo->waiting.count;
	gather(driver);
	for (size_t i = 0; i < echo->waiting.count; i++) {
		if (trail_at(echo, i)->probe_id == probe->id) {
			recorder_check_written(driver,
					       recorder_declare_probes(driver) < 0
						       ? -1
						       : echo_trail(driver, trail_at(echo, i)));
			echo->taken = i + 1;
			break;
		}
	}
}

static bool has_trail_until(const struct echo *echo, uint64_t time)
{
	return echo->taken < echo->waiting.count &&
	       echo->waiting.items[echo->taken].timestamp <= time;
}

int echo_trails(struct driver *driver, size_t most)
{
	struct echo *echo = &driver->recorder.echo;
	struct segment *segment = driver->run.memory.segment;
	const bool has_kernel_exited = SHARED_LOAD(*echo->kernel_activity) == ACTIVITY_DRAINING;
	int count = 0;

	if (segment->activity != ACTIVITY_ACTIVE)
		return 0;
	if (!has_trail_until(echo, echo->gathered_at)) {
		gather(driver);
		/*
		 * Threads that raced on a variable may have led the kernel to an exit() that the
		 * echo misses.
		 */
		if (has_kernel_exited && echo->waiting.count == 0 &&
		    !driver->run.witness->has_records(driver->run.kernel_self))
			segment->activity = ACTIVITY_DRAINING;
	}
	for (; (size_t)count < most && has_trail_until(echo, echo->gathered_at) &&
	       segment->activity == ACTIVITY_ACTIVE && !segment->journal.awaits_consumer;
	     count++)
		if (echo_trail(driver, trail_at(echo, echo->taken++)) < 0)
			return -1;
	return count;
}

bool echo_holds_events(struct driver *driver)
{
	struct echo *echo = &driver->recorder.echo;

	if (!driver->run.witness || !driver->recorder.file || driver->phase != PHASE_RUNNING ||
	    driver->run.memory.segment->activity != ACTIVITY_ACTIVE || driver->events.count == 0) {
		echo->event_time = 0;
		return false;
	}
	if (!echo->event_time)
		echo->event_time = driver_timebase(driver)->now(driver);
	return echo->gathered_at < echo->event_time || has_trail_until(echo, echo->event_time);
}

void echo_free(struct echo *echo)
{
	buffer_free(&echo->bytes);
	buffer_free(&echo->tidied);
	vector_free(&echo->waiting);
}
