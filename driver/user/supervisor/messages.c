/* What the supervisor tells the tracer unasked: the target's end, notices and shortfalls. */
#include <linux/sockios.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include "driver/user/supervisor/supervisor.h"

/* A build may start thousands of processes that all have the same thing to report. */
enum { MESSAGES_PER_FORMAT = 4 };

static void post_event(const struct supervisor *supervisor, const struct driver_event *event)
{
	send(supervisor->events, event, sizeof(*event), MSG_DONTWAIT | MSG_NOSIGNAL);
}

void post_end(struct supervisor *supervisor, int status)
{
	const struct driver_event event = end_event(supervisor->target, status);

	if (!supervisor->is_leaving && !supervisor->has_seen_end)
		post_event(supervisor, &event);
	supervisor->has_seen_end = true;
}

/* A quarter of the socket's buffer is kept for the target's end, in case nobody is reading. */
static bool has_room(const struct supervisor *supervisor)
{
	socklen_t size = sizeof(int);
	int capacity = 0, used = 0;

	getsockopt(supervisor->events, SOL_SOCKET, SO_SNDBUF, &capacity, &size);
	return ioctl(supervisor->events, SIOCOUTQ, &used) == 0 && used < capacity / 4 * 3;
}

static void post_message(struct supervisor *supervisor, enum driver_event_kind kind,
			 const char *format, va_list arguments)
{
	struct driver_event event = { .kind = kind, .pid = supervisor->target };
	const uintptr_t count = (uintptr_t)table_get_name(&supervisor->message_counts, format) + 1;

	if (count > MESSAGES_PER_FORMAT || !has_room(supervisor))
		return;
	/* Without memory, the message is only given more often. */
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): the table holds a number, not an address */
	(void)table_put_name(&supervisor->message_counts, format, (void *)count);
	vsnprintf(event.message, sizeof(event.message), format, arguments);

	const size_t length = strlen(event.message);

	if (count == MESSAGES_PER_FORMAT)
		snprintf(event.message + length, sizeof(event.message) - length,
			 " (any more like this are not listed)");
	post_event(supervisor, &event);
}

void post_notice(struct supervisor *supervisor, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	post_message(supervisor, DRIVER_NOTICE, format, arguments);
	va_end(arguments);
}

void post_shortfall(struct supervisor *supervisor, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	post_message(supervisor, DRIVER_SHORTFALL, format, arguments);
	va_end(arguments);
}
