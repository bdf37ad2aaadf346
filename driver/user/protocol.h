/*
 * What the library and a supervisor say to each other. Each request on the stream socket gets one
 * reply. A second socket carries a struct driver_event whenever the supervisor has one.
 */
#ifndef DRIVER_USER_PROTOCOL_H
#define DRIVER_USER_PROTOCOL_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>
#include <sys/wait.h>

#include "base/buffer.h"
#include "driver/driver.h"
#include "driver/provider.h"
#include "driver/user/calls.h"
#include "driver/user/needs.h"
#include "driver/user/plan.h"

enum message_kind {
	REQUEST_CONTINUE, /* value: a serial */
	REQUEST_RELEASE,
	REQUEST_SHARE,	 /* struct shared_memory; the image's and segment's descriptors follow */
	REQUEST_STAGE,	 /* value: a serial. A packed plan, for the next apply or install */
	REQUEST_APPLY,	 /* struct activation */
	REQUEST_MAPS,	 /* value: a pid. The reply has its maps, and a live thread of it */
	REQUEST_LAYOUT,	 /* value: a pid, under a layout's number. The reply has that layout, packed
			  */
	REQUEST_FILE,	 /* value: an address. A pid_t. The reply has a struct packed_mapping */
	REQUEST_TRUST,	 /* the reply's value is 1 if the target is as privileged as the tracer */
	REQUEST_SURVEY,	 /* value: a serial. The reply has where each patched module starts */
	REQUEST_CENSUS,	 /* the reply has a struct program_name for each offer that still lives */
	REQUEST_INSTALL, /* value: a serial, other than 0 */
	REQUEST_HINDRANCES,  /* whether ptrace is refused, or any enum hindrance in value holds */
	REQUEST_STAND_ASIDE, /* value: true to stay, and offer new programs */
	REPLY_DONE,	     /* also sent unasked at the start, with the target's pid */
	REPLY_FAILED,	     /* value: an errno; the payload is the message */
};

/*
 * One program in one process. Unlike a pid, a serial is never used again and does not outlast an
 * exec. Serial 0 is the program that the target had at first.
 */
struct program_name {
	uint64_t serial;
	uint64_t pid;
};

/* A message of this size, in place of an event, says that there are new programs. */
#define ARRIVAL_BELL_SIZE 1

/* What the user engine lacks in a target, and the kernel does not. */
enum hindrance { HINDRANCE_UNPATCHABLE = 1, HINDRANCE_UNTRUSTED = 2 };

/* Of a process that was neither the supervisor's child nor its tracee. */
enum { STATUS_UNKNOWN = -1 };

/* status is as wait gives it. */
static inline struct driver_event end_event(pid_t pid, int status)
{
	if (status == STATUS_UNKNOWN)
		return (struct driver_event){ DRIVER_PROCESS_EXITED, pid, .status = status };
	return (struct driver_event){
		.kind = WIFEXITED(status) ? DRIVER_PROCESS_EXITED : DRIVER_PROCESS_KILLED,
		.pid = pid,
		.status = WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status),
	};
}

/* Which new programs are offered. */
enum following { FOLLOW_NONE, FOLLOW_EXECS, FOLLOW_ALL };

/* Followed by size bytes of payload. */
struct message {
	uint64_t kind;
	uint64_t value;
	uint64_t size;
};

enum { SHARED_IMAGE, SHARED_SEGMENT, SHARED_LIFE, SHARED_COUNT };

struct shared_memory {
	uint64_t image_size;
	uint64_t segment_size;
};

#define UNGUARDED_NOTICE "a seccomp filter that it installs from now on may kill it, because %s"

#define PROFILES_MAX 16

struct profile {
	uint64_t interval; /* in nanoseconds */
	uint32_t entry;
};

struct activation {
	struct needs needs;
	struct syscall_table syscalls;
	uint32_t proc_entries[PROC_PROBE_COUNT];
	struct profile profiles[PROFILES_MAX];
	uint32_t profile_count;
	enum following following;
	uint32_t patch_after; /* so many system calls on stops */
	bool patches_calls;
	bool compiles;
	bool has_pid_probes; /* as against static ones */
	bool refuses_breakpoints;
};

/* These return false when the other side has gone. None raises SIGPIPE. */
bool message_send(int socket, enum message_kind kind, uint64_t value, const void *payload,
		  size_t size);
bool message_receive(int socket, struct message *message, struct buffer *payload);
bool descriptors_send(int socket, const int *descriptors, size_t count);
bool descriptors_receive(int socket, int *descriptors, size_t count);

void plan_pack(const struct plan *plan, struct buffer *packed);
/* Fills a zeroed plan. False when memory runs out. */
bool plan_unpack(struct plan *plan, const struct buffer *packed);

#endif
