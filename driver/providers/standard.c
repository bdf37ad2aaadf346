/*
 * The providers whose probes and argument types are illumos's: proc, sched, io, sysinfo, lockstat.
 */
#include <string.h>

#include "driver/provider.h"
#include "driver/providers/system.h"

enum { ARGUMENTS_MAX = 4 };

struct declaration {
	const struct provider *provider;
	const char *name;
	const char *arguments[ARGUMENTS_MAX];
	uint64_t data; /* enum proc_probe or enum system_probe; 0 if only the simulator fires it */
};

#define THREAD "lwpsinfo_t *", "psinfo_t *"
#define REQUEST "bufinfo_t *", "devinfo_t *", "fileinfo_t *"
#define PROBE(owner, text, ...)                                                                    \
	{                                                                                          \
		.provider = &owner##_provider, .name = (text), .arguments = { __VA_ARGS__ }        \
	}
#define LIVE_PROC(number, text, ...)                                                               \
	{                                                                                          \
		.provider = &proc_provider, .name = (text), .arguments = { __VA_ARGS__ },          \
		.data = (number)                                                                   \
	}

#define IN_KERNEL(number, owner, text, ...)                                                        \
	{                                                                                          \
		.provider = &owner##_provider, .name = (text), .arguments = { __VA_ARGS__ },       \
		.data = (number)                                                                   \
	}

static const struct declaration declarations[] = {
	LIVE_PROC(PROC_CREATE, "create", "psinfo_t *"),
	LIVE_PROC(PROC_EXEC, "exec", "string"),
	LIVE_PROC(PROC_EXEC_FAILURE, "exec-failure", "int"),
	LIVE_PROC(PROC_EXEC_SUCCESS, "exec-success", NULL),
	LIVE_PROC(PROC_EXIT, "exit", "int"),
	LIVE_PROC(PROC_FAULT, "fault", "int", "siginfo_t *"),
	LIVE_PROC(PROC_LWP_CREATE, "lwp-create", THREAD),
	LIVE_PROC(PROC_LWP_EXIT, "lwp-exit", NULL),
	LIVE_PROC(PROC_LWP_START, "lwp-start", NULL),
	PROBE(proc, "signal-clear", "int", "siginfo_t *"),
	LIVE_PROC(PROC_SIGNAL_DISCARD, "signal-discard", THREAD, "int"),
	LIVE_PROC(PROC_SIGNAL_HANDLE, "signal-handle", "int", "siginfo_t *", "void (*)(void)"),
	LIVE_PROC(PROC_SIGNAL_SEND, "signal-send", THREAD, "int"),
	LIVE_PROC(PROC_START, "start", NULL),

	PROBE(sched, "change-pri", THREAD, "pri_t"),
	IN_KERNEL(SCHED_DEQUEUE, sched, "dequeue", THREAD, "cpuinfo_t *"),
	IN_KERNEL(SCHED_ENQUEUE, sched, "enqueue", THREAD, "cpuinfo_t *", "int"),
	IN_KERNEL(SCHED_OFF_CPU, sched, "off-cpu", THREAD),
	IN_KERNEL(SCHED_ON_CPU, sched, "on-cpu", NULL),
	IN_KERNEL(SCHED_PREEMPT, sched, "preempt", NULL),
	PROBE(sched, "remain-cpu", NULL),
	IN_KERNEL(SCHED_SLEEP, sched, "sleep", NULL),
	PROBE(sched, "surrender", THREAD),
	PROBE(sched, "tick", THREAD),
	IN_KERNEL(SCHED_WAKEUP, sched, "wakeup", THREAD),

	IN_KERNEL(IO_DONE, io, "done", REQUEST),
	IN_KERNEL(IO_START, io, "start", REQUEST),
	PROBE(io, "wait-done", REQUEST),
	PROBE(io, "wait-start", REQUEST),

	/* The argument is how much the statistic grows by. */
	IN_KERNEL(SYSINFO_INV_SWTCH, sysinfo, "inv_swtch", "uint64_t"),
	IN_KERNEL(SYSINFO_PSWITCH, sysinfo, "pswitch", "uint64_t"),
	IN_KERNEL(SYSINFO_READCH, sysinfo, "readch", "uint64_t"),
	IN_KERNEL(SYSINFO_SYSEXEC, sysinfo, "sysexec", "uint64_t"),
	IN_KERNEL(SYSINFO_SYSFORK, sysinfo, "sysfork", "uint64_t"),
	IN_KERNEL(SYSINFO_SYSREAD, sysinfo, "sysread", "uint64_t"),
	IN_KERNEL(SYSINFO_SYSVFORK, sysinfo, "sysvfork", "uint64_t"),
	IN_KERNEL(SYSINFO_SYSWRITE, sysinfo, "syswrite", "uint64_t"),
	IN_KERNEL(SYSINFO_WRITECH, sysinfo, "writech", "uint64_t"),

	/* The second argument of a wait is its length in nanoseconds. */
	PROBE(lockstat, "adaptive-acquire", "kmutex_t *"),
	IN_KERNEL(LOCKSTAT_ADAPTIVE_BLOCK, lockstat, "adaptive-block", "kmutex_t *", "uint64_t"),
	PROBE(lockstat, "adaptive-release", "kmutex_t *"),
	IN_KERNEL(LOCKSTAT_ADAPTIVE_SPIN, lockstat, "adaptive-spin", "kmutex_t *", "uint64_t"),
	PROBE(lockstat, "rw-acquire", "krwlock_t *", "int"),
	IN_KERNEL(LOCKSTAT_RW_BLOCK, lockstat, "rw-block", "krwlock_t *", "uint64_t", "int", "int"),
	PROBE(lockstat, "rw-release", "krwlock_t *", "int"),
	PROBE(lockstat, "spin-acquire", "kmutex_t *"),
	PROBE(lockstat, "spin-release", "kmutex_t *"),
	IN_KERNEL(LOCKSTAT_SPIN_SPIN, lockstat, "spin-spin", "kmutex_t *", "uint64_t"),
};

/* By name, so that it also serves a probe that an event has given a module and a function. */
static const char *argument_type(const struct probe *probe, uint32_t index)
{
	for (size_t i = 0; i < COUNT_OF(declarations) && index < ARGUMENTS_MAX; i++) {
		if (declarations[i].provider == probe->provider &&
		    strcmp(declarations[i].name, probe->fields[PROBE_NAME]) == 0)
			return declarations[i].arguments[index];
	}
	return NULL;
}

static uint32_t engines_of(const struct declaration *declaration)
{
	if (!declaration->data)
		return ENGINE_BIT(ENGINE_SIM);
	return declaration->provider == &proc_provider && declaration->data < PROC_PROBE_COUNT
		       ? EVERY_ENGINE
		       : ENGINE_BIT(ENGINE_SIM) | ENGINE_BIT(ENGINE_BPF);
}

/* For all five. */
static int populate(struct probe_table *table, struct error *error)
{
	for (size_t i = 0; i < COUNT_OF(declarations); i++) {
		const struct probe model = {
			.provider = declarations[i].provider,
			.fields = { declarations[i].provider->name, "", "", declarations[i].name },
			.data = declarations[i].data,
			.engines = engines_of(&declarations[i]),
			.needs_process = true,
		};

		if (!probe_ensure(table, &model))
			return error_no_memory(error);
	}
	return 0;
}

#define STANDARD_PROVIDER(owner, ...)                                                              \
	const struct provider owner##_provider = { .name = #owner,                                 \
						   .attributes = CODE_PROVIDER_ATTRIBUTES(         \
							   EVOLVING, ISA),                         \
						   .privileges = DTRACE_PRIV_KERNEL,               \
						   .argument_type = argument_type,                 \
						   __VA_ARGS__ }

STANDARD_PROVIDER(proc, .populate = populate);
STANDARD_PROVIDER(sched, );
STANDARD_PROVIDER(io, );
STANDARD_PROVIDER(sysinfo, );
STANDARD_PROVIDER(lockstat, );
