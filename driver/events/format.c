/* The keys of an event. */
#include "driver/events/format.h"

#include <sys/dtrace.h>

#define FIELD(member)                                                                              \
	{                                                                                          \
#member, KEY_FIELD, sizeof(((struct trail *)0)->member),                           \
			offsetof(struct trail, member), NULL                                       \
	}
#define KEY(name, form, which)                                                                     \
	{                                                                                          \
		name, KEY_##form, HOST_##which, 0, NULL                                            \
	}
#define OVERRIDE(name, form, variable)                                                             \
	{                                                                                          \
		name, KEY_##form, HOST_OVERRIDE, DIF_VAR_##variable, NULL                          \
	}
#define ARGUMENT(number)                                                                           \
	{                                                                                          \
		"arg" #number, KEY_ARGUMENT, HOST_ARGUMENT, number, NULL                           \
	}
#define STRUCT(name, form, which, type)                                                            \
	{                                                                                          \
		name, KEY_##form, HOST_##which, 0, type                                            \
	}

const struct event_key event_keys[] = {
	{ .name = "probe", .form = KEY_PROBE },
	FIELD(timestamp),
	FIELD(cpu),
	FIELD(pid),
	FIELD(tid),
	FIELD(thread),
	FIELD(drops),
	KEY("args", ARGUMENTS, ARGUMENT),
	KEY("errno", NUMBER, ERRNO),
	KEY("ppid", NUMBER, PPID),
	KEY("uid", NUMBER, UID),
	KEY("gid", NUMBER, GID),
	KEY("vtimestamp", NUMBER, VTIMESTAMP),
	KEY("walltimestamp", NUMBER, WALLTIMESTAMP),
	KEY("uregs", NUMBER_MAP, USER_REGISTER),
	KEY("progenyof", NUMBER_MAP, PROGENY_OF),
	KEY("rand", NUMBER_MAP, RANDOM),
	KEY("execname", TEXT, EXECNAME),
	KEY("program", TEXT, PROGRAM),
	KEY("threadname", TEXT, THREADNAME),
	KEY("zonename", TEXT, ZONENAME),
	KEY("cwd", TEXT, CWD),
	KEY("root", TEXT, ROOT),
	KEY("stack", STACK, KERNEL_STACK),
	KEY("ustack", STACK, USER_STACK),
	KEY("stack_cut", NUMBER, KERNEL_STACK_CUT),
	KEY("ustack_cut", NUMBER, USER_STACK_CUT),
	KEY("layout", NUMBER, LAYOUT),
	STRUCT("curpsinfo", STRUCT, PSINFO, "psinfo_t"),
	STRUCT("curlwpsinfo", STRUCT, LWPSINFO, "lwpsinfo_t"),
	STRUCT("curcpu", STRUCT, CPUINFO, "cpuinfo_t"),
	STRUCT("fds", FILES, FILEINFO, "fileinfo_t"),
	{ .name = "memory", .form = KEY_MEMORY },
	OVERRIDE("caller", FRAME, CALLER),
	OVERRIDE("ucaller", FRAME, UCALLER),
	OVERRIDE("stackdepth", NUMBER, STACKDEPTH),
	OVERRIDE("ustackdepth", NUMBER, USTACKDEPTH),
	OVERRIDE("curthread", NUMBER, CURTHREAD),
	OVERRIDE("ipl", NUMBER, IPL),
	ARGUMENT(0),
	ARGUMENT(1),
	ARGUMENT(2),
	ARGUMENT(3),
	ARGUMENT(4),
	ARGUMENT(5),
	ARGUMENT(6),
	ARGUMENT(7),
	ARGUMENT(8),
	ARGUMENT(9),
};

const size_t event_key_count = COUNT_OF(event_keys);

const struct event_key *event_key_of(const struct trail_item *item)
{
	static const bool holds[][KEY_FORM_COUNT] = {
		[TRAIL_VALUE] = { [KEY_NUMBER] = true,
				  [KEY_FRAME] = true,
				  [KEY_NUMBER_MAP] = true,
				  [KEY_ARGUMENTS] = true },
		[TRAIL_OBJECT] = { [KEY_TEXT] = true,
				   [KEY_STACK] = true,
				   [KEY_STRUCT] = true,
				   [KEY_FILES] = true },
	};

	for (size_t i = 0; i < event_key_count && item->kind < COUNT_OF(holds); i++) {
		const bool goes_by_index =
			item->kind == TRAIL_VALUE && item->which == HOST_OVERRIDE;

		if (holds[item->kind][event_keys[i].form] && event_keys[i].which == item->which &&
		    (!goes_by_index || event_keys[i].index == item->index))
			return &event_keys[i];
	}
	return NULL;
}
