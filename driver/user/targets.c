/* Starts a supervisor for each process that is named, and talks to it. */
#include <errno.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/libc.h"
#include "driver/user/user.h"

struct target *target_find(const struct user *user, pid_t pid)
{
	for (size_t i = user->targets.count; i-- > 0;)
		if (user->targets.items[i]->pid == pid)
			return user->targets.items[i];
	return NULL;
}

static int lose_supervisor(struct error *error)
{
	return error_set(error, EPIPE, "the supervising process has been killed");
}

static int receive_reply(const struct target *target, struct call *call, struct error *error)
{
	struct buffer text = { 0 }, *answer = call->answer ? call->answer : &text;
	struct message reply;
	int result = 0;

	if (!message_receive(target->requests, &reply, answer)) {
		/* Part of a reply may be left, so nothing that follows could be understood. */
		shutdown(target->requests, SHUT_WR);
		result = answer->failed ? error_no_memory(error) : lose_supervisor(error);
	} else if (reply.kind == REPLY_FAILED) {
		result = error_set(error, (int)reply.value, "%s", buffer_text(answer));
	} else {
		call->value = reply.value;
	}
	buffer_free(&text);
	return result;
}

int target_call(struct target *target, struct call *call, struct error *error)
{
	if (!message_send(target->requests, call->kind, call->value, call->payload, call->size) ||
	    (call->descriptors &&
	     !descriptors_send(target->requests, call->descriptors, SHARED_LIFE)))
		return lose_supervisor(error);
	return receive_reply(target, call, error);
}

/* Returns once the supervisor has exited, and so has let go of everything. */
void target_close(struct target *target)
{
	char unread[256];

	shutdown(target->requests, SHUT_WR);
	while (RETRY_INTERRUPTED(read(target->requests, unread, sizeof(unread))) > 0)
		continue;
	close(target->requests);
	close(target->events);
}

int user_poll(struct user *user, int descriptor)
{
	struct epoll_event readable = { .events = EPOLLIN };

	if (user->poller < 0)
		user->poller = epoll_create1(EPOLL_CLOEXEC);
	return user->poller < 0 ? -1
				: epoll_ctl(user->poller, EPOLL_CTL_ADD, descriptor, &readable);
}

bool is_proc_ours(void)
{
	char pid[16] = "";

	return readlink("/proc/self", pid, sizeof(pid) - 1) > 0 &&
	       strtol(pid, NULL, 10) == getpid();
}

static int connect_supervisor(struct user *user, struct target *target,
			      const struct assignment *assignment, struct error *error)
{
	int requests[2] = { -1, -1 }, events[2] = { -1, -1 }, result = 0;

	if (!is_proc_ours())
		result = error_set(error, ENOTSUP,
				   "/proc is not that of dtrace's PID namespace: mount one, as "
				   "unshare --mount-proc does");
	else if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, requests) != 0 ||
		 socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, events) != 0 ||
		 user_poll(user, events[0]) != 0 ||
		 supervisor_start(assignment, requests[1], events[1]) != 0)
		result = error_from_errno(error, "cannot start a supervising process");
	close(requests[1]);
	close(events[1]);
	target->requests = requests[0];
	target->events = events[0];
	return result;
}

struct target *target_start(struct user *user, const struct assignment *assignment,
			    struct error *error)
{
	struct target *target = ARENA_NEW(&user->arena, struct target);
	struct call greeting = { .value = 0 };

	if (!target || !(target->activation = ARENA_NEW(&user->arena, struct activation)) ||
	    !vector_reserve(&user->targets, 1)) {
		error_no_memory(error);
		return NULL;
	}
	if (connect_supervisor(user, target, assignment, error) != 0 ||
	    receive_reply(target, &greeting, error) != 0) {
		target_close(target);
		return NULL;
	}
	target->pid = (pid_t)greeting.value;
	target->was_started = assignment->file != NULL;
	user->targets.items[user->targets.count++] = target;
	user->generation++;
	return target;
}

struct target *target_grab(struct user *user, pid_t pid, struct error *error)
{
	struct target *target = target_find(user, pid);

	if (target && !target->has_ended)
		return target;
	target = NULL;
	if (pid == getpid())
		error_set(error, EINVAL, "it is the tracer itself");
	else
		target = target_start(
			user,
			&(struct assignment){ .pid = pid,
					      .may_only_watch = user_may_delegate(user) },
			error);
	if (!target)
		error_prefix(error, "failed to grab pid %d", pid);
	return target;
}

static void tell_of_descendant(struct user *user, const struct target *target,
			       const struct driver_event *told)
{
	struct driver_event event = { .kind = told->kind, .pid = target->root->pid };
	struct buffer text = { 0 };

	buffer_printf(&text, "in its descendant %d, %s", target->pid, told->message);
	snprintf(event.message, sizeof(event.message), "%s", buffer_text(&text));
	driver_post(user->driver, &event);
	buffer_free(&text);
}

void target_notify(struct user *user, const struct target *target, const struct driver_event *event)
{
	const bool is_known = table_get_name(&user->notices, event->message) != NULL;
	char *kept = is_known ? NULL : arena_strdup(&user->arena, event->message);

	/* Without memory, it is only given again. */
	if (kept)
		(void)table_put_name(&user->notices, kept, kept);
	/* Its probes are placed afresh at each load. */
	if (is_known && target->has_called_exec)
		return;
	if (!target->root || target->pid == target->root->pid ||
	    (!is_known && target_is_stranger(target)))
		driver_post(user->driver, event);
	else if (!is_known)
		tell_of_descendant(user, target, event);
}

void target_forward_events(struct user *user, struct target *target)
{
	struct driver_event event;
	bool has_arrivals = false;
	ssize_t size;

	while ((size = recv(target->events, &event, sizeof(event), MSG_DONTWAIT)) > 0) {
		has_arrivals |= size == ARRIVAL_BELL_SIZE;
		if (size == ARRIVAL_BELL_SIZE)
			continue;
		if (event.kind == DRIVER_PROCESS_EXITED && event.status == STATUS_UNKNOWN)
			event = end_event(target->pid,
					  user->delegate.self
						  ? user->delegate.exit_status(user->delegate.self,
									       target->pid)
						  : 0);
		target->has_ended |= !driver_event_is_message(&event);
		driver_post(user->driver, &event);
	}
	if (has_arrivals)
		descendants_serve(user, target);
	if (size < 0 || epoll_ctl(user->poller, EPOLL_CTL_DEL, target->events, NULL) != 0 ||
	    target->has_ended)
		return;
	event = (struct driver_event){ .kind = DRIVER_FAILURE,
				       .pid = target->pid,
				       .status = EOWNERDEAD };
	snprintf(event.message, sizeof(event.message),
		 "tracing has ended: the supervising process has been killed");
	target->has_ended = true;
	driver_post(user->driver, &event);
}
