/* Moves messages, descriptors and plans between the library and a supervisor. */
#include "driver/user/protocol.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/libc.h"

static bool send_all(int socket, const void *bytes, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t sent = RETRY_INTERRUPTED(
			send(socket, (const char *)bytes + done, size - done, MSG_NOSIGNAL));
		if (sent <= 0)
			return false;
		done += (size_t)sent;
	}
	return true;
}

static bool receive_all(int socket, void *bytes, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t got = RETRY_INTERRUPTED(recv(socket, (char *)bytes + done, size - done, 0));
		if (got <= 0)
			return false;
		done += (size_t)got;
	}
	return true;
}

bool message_send(int socket, enum message_kind kind, uint64_t value, const void *payload,
		  size_t size)
{
	struct message message = { kind, value, size };

	return send_all(socket, &message, sizeof(message)) && send_all(socket, payload, size);
}

bool message_receive(int socket, struct message *message, struct buffer *payload)
{
	buffer_truncate(payload, 0);
	if (!receive_all(socket, message, sizeof(*message)))
		return false;
	if (message->size == 0)
		return true;

	void *bytes = buffer_extend(payload, message->size);
	return bytes && receive_all(socket, bytes, message->size);
}

/* One byte, to carry the descriptors. */
struct parcel {
	struct msghdr header;
	struct iovec vector;
	char byte;
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(SHARED_COUNT * sizeof(int))];
};

static struct cmsghdr *prepare(struct parcel *parcel, size_t count)
{
	memset(parcel, 0, sizeof(*parcel));
	parcel->vector = (struct iovec){ &parcel->byte, 1 };
	parcel->header.msg_iov = &parcel->vector;
	parcel->header.msg_iovlen = 1;
	parcel->header.msg_control = parcel->control;
	parcel->header.msg_controllen = CMSG_SPACE(count * sizeof(int));
	return (struct cmsghdr *)parcel->control;
}

bool descriptors_send(int socket, const int *descriptors, size_t count)
{
	struct parcel parcel;
	struct cmsghdr *control = prepare(&parcel, count);

	control->cmsg_level = SOL_SOCKET;
	control->cmsg_type = SCM_RIGHTS;
	control->cmsg_len = CMSG_LEN(count * sizeof(int));
	memcpy(CMSG_DATA(control), descriptors, count * sizeof(int));
	return RETRY_INTERRUPTED(sendmsg(socket, &parcel.header, MSG_NOSIGNAL)) == 1;
}

bool descriptors_receive(int socket, int *descriptors, size_t count)
{
	struct parcel parcel;
	const struct cmsghdr *control = prepare(&parcel, count);

	if (RETRY_INTERRUPTED(recvmsg(socket, &parcel.header, MSG_CMSG_CLOEXEC)) != 1 ||
	    control->cmsg_len != CMSG_LEN(count * sizeof(int)))
		return false;
	memcpy(descriptors, CMSG_DATA(control), count * sizeof(int));
	return true;
}

/* Both sides are the same program, so the struct itself serves as the header; its counts count. */
void plan_pack(const struct plan *plan, struct buffer *packed)
{
	buffer_append(packed, plan, sizeof(*plan));
	buffer_append(packed, plan->fixups.items, plan->fixups.count * sizeof(uint32_t));
	buffer_append(packed, plan->patches.items, plan->patches.count * sizeof(struct patch));
	buffer_append(packed, plan->moved.items, plan->moved.count * sizeof(struct moved));
	buffer_append(packed, plan->semaphores.items, plan->semaphores.count * sizeof(uint64_t));
	buffer_append(packed, plan->code.bytes, plan->code.size);
}

static void take(void *to, const char **from, size_t size)
{
	if (size)
		memcpy(to, *from, size);
	*from += size;
}

bool plan_unpack(struct plan *plan, const struct buffer *packed)
{
	const char *at = packed->bytes;
	struct plan header;

	take(&header, &at, sizeof(header));
	if (!vector_reserve(&plan->fixups, header.fixups.count) ||
	    !vector_reserve(&plan->patches, header.patches.count) ||
	    !vector_reserve(&plan->moved, header.moved.count) ||
	    !vector_reserve(&plan->semaphores, header.semaphores.count))
		return false;
	plan->file = header.file;
	plan->copy = header.copy;
	plan->module = header.module;
	plan->fixups.count = header.fixups.count;
	plan->patches.count = header.patches.count;
	plan->moved.count = header.moved.count;
	plan->semaphores.count = header.semaphores.count;
	take(plan->fixups.items, &at, plan->fixups.count * sizeof(uint32_t));
	take(plan->patches.items, &at, plan->patches.count * sizeof(struct patch));
	take(plan->moved.items, &at, plan->moved.count * sizeof(struct moved));
	take(plan->semaphores.items, &at, plan->semaphores.count * sizeof(uint64_t));
	buffer_append(&plan->code, at, header.code.size);
	return !plan->code.failed;
}
