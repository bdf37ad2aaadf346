/*
 * The tracer's side of the hook in the dynamic loader. A process announces only that something has
 * changed; the tracer then compares its mappings with its patches, so a missed change does no harm.
 */
#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/thread.h"
#include "driver/runtime/segment.h"
#include "driver/user/user.h"

static void wake(uint32_t *word)
{
	syscall(SYS_futex, word, FUTEX_WAKE, INT_MAX);
}

/* Turns the futex into a descriptor. A process can write the word, hence the timeout. */
static void *relay(void *context)
{
	struct load_watch *watch = context;
	uint32_t *announced = &watch->memory->segment->loads.announced;

	for (uint32_t seen = 0; !SHARED_LOAD(watch->is_over);) {
		syscall(SYS_futex, announced, FUTEX_WAIT, seen, &(struct timespec){ .tv_sec = 1 });
		seen = SHARED_LOAD(*announced);
		if (seen != SHARED_LOAD(watch->memory->segment->loads.answered))
			eventfd_write(watch->bell, 1);
	}
	return NULL;
}

int loads_watch(struct user *user, const struct engine_memory *memory, struct error *error)
{
	struct load_watch *watch = &user->load_watch;
	struct epoll_event readable = { .events = EPOLLIN };

	if (watch->memory)
		return 0;
	watch->memory = memory;
	/* A delegate rings for itself. */
	if (user->delegate.self) {
		watch->bell = -1;
		__atomic_add_fetch(&memory->segment->loads.announced, 1, __ATOMIC_SEQ_CST);
		return 0;
	}
	watch->bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (watch->bell < 0 ||
	    epoll_ctl(user->poller, EPOLL_CTL_ADD, watch->bell, &readable) != 0 ||
	    thread_start(&watch->thread, relay, watch) != 0) {
		error_from_errno(error, "cannot watch for libraries");
		close(watch->bell);
		watch->memory = NULL;
		return -1;
	}
	/* A library may have come since the probes were matched. */
	__atomic_add_fetch(&memory->segment->loads.announced, 1, __ATOMIC_SEQ_CST);
	return 0;
}

static int catch_up(struct user *user, struct error *error)
{
	struct load_watch *watch = &user->load_watch;

	user->generation++;
	VECTOR_EACH (target, &user->targets)
		if (target_announces(*target) && !(*target)->has_ended &&
		    !modules_of(user, (*target)->pid))
			return error_no_memory(error);
	if (!descendants_look_again(user))
		return error_no_memory(error);
	if (watch->modules_matched != user->module_count) {
		watch->modules_matched = user->module_count;
		if (driver_rematch(user->driver, error) != 0)
			return -1;
	}
	descendants_update(user);
	/* A library that has been here before has no new probes, but has lost its patches. */
	VECTOR_EACH (target, &user->targets)
		if (target_announces(*target) && !(*target)->has_ended &&
		    target_restore(user, *target, error) != 0)
			return -1;
	return 0;
}

/* Running out of memory may have cut the line to a supervisor, which ends all its probes. */
static void report_failure(struct user *user, struct error *error)
{
	struct driver_event event = { .kind = error->code == ENOMEM ? DRIVER_FAILURE
								    : DRIVER_SHORTFALL,
				      .status = error->code };

	error_prefix(error, "libraries that are loaded from now on get no probes");
	snprintf(event.message, sizeof(event.message), "%s", error->message);
	driver_post(user->driver, &event);
}

void loads_serve(struct user *user)
{
	struct load_watch *watch = &user->load_watch;
	struct driver_event event = { .kind = DRIVER_SHORTFALL };
	struct error error;
	eventfd_t unused;

	if (!watch->memory)
		return;
	struct loads *loads = &watch->memory->segment->loads;
	if (watch->bell >= 0)
		eventfd_read(watch->bell, &unused);
	uint32_t announced = SHARED_LOAD(loads->announced);
	if (announced == SHARED_LOAD(loads->answered))
		return;

	if (!watch->has_failed && catch_up(user, &error) != 0) {
		watch->has_failed = true;
		report_failure(user, &error);
	}
	if (__atomic_exchange_n(&loads->is_stalled, 0, __ATOMIC_SEQ_CST) && !watch->was_late) {
		watch->was_late = true;
		snprintf(
			event.message, sizeof(event.message),
			"a process waited %d seconds for the probes of a library and then went on, "
			"so calls may have been missed",
			LOAD_PATIENCE_SECONDS);
		driver_post(user->driver, &event);
	}
	SHARED_STORE(loads->answered, announced);
	wake(&loads->answered);
}

void loads_unwatch(struct user *user)
{
	struct load_watch *watch = &user->load_watch;

	if (user->delegate.self)
		watch->memory = NULL;
	if (!watch->memory)
		return;
	struct loads *loads = &watch->memory->segment->loads;
	SHARED_STORE(watch->is_over, true);
	__atomic_add_fetch(&loads->announced, 1, __ATOMIC_SEQ_CST);
	wake(&loads->announced);
	pthread_join(watch->thread, NULL);
	epoll_ctl(user->poller, EPOLL_CTL_DEL, watch->bell, NULL);
	close(watch->bell);
	*watch = (struct load_watch){ .memory = NULL };
}
