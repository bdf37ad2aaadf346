/* Probes, and the providers that publish them. None of this depends on the engine in use. */
#ifndef DRIVER_PROVIDER_H
#define DRIVER_PROVIDER_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/dtrace.h>

#include "base/error.h"
#include "base/signature.h"
#include "dof/program.h"
#include "driver/providers/proc.h"
#include "driver/providers/syscall.h"

struct driver;
struct probe_table;

enum engine_kind { ENGINE_SIM, ENGINE_USER, ENGINE_DEV, ENGINE_BPF, ENGINE_KIND_COUNT };

#define ENGINE_BIT(kind) (1U << (kind))
#define EVERY_ENGINE (ENGINE_BIT(ENGINE_KIND_COUNT) - 1)

enum probe_field { PROBE_PROVIDER, PROBE_MODULE, PROBE_FUNCTION, PROBE_NAME, PROBE_FIELD_COUNT };

/* A probe keeps its id and its address until the driver is closed. */
struct probe {
	const struct provider *provider;
	const char *fields[PROBE_FIELD_COUNT]; /* of any length */
	uint64_t data;			       /* the provider's own: a number, or a pointer */
	uint32_t engines;   /* ENGINE_BIT of each engine that can fire it; not 0 */
	bool needs_process; /* on the user engine, it fires only in what -c or -p names */
	const char
		*missing_switch; /* what its process seems to need before it will fire; or NULL */

	/* The core sets these. */
	bool is_typed; /* its signature has been asked for, and has arguments */
	dtrace_id_t id;
	uint32_t
		entry; /* what a firing calls the probe; 0 until it is enabled and tracing starts */
};

struct provider {
	const char *name; /* a glob, if the provider has many names: "pid*" */
	dtrace_pattr_t attributes;
	uint32_t privileges; /* DTRACE_PRIV_* */
	/* Optional. Adds the probes that always exist, once. */
	int (*populate)(struct probe_table *table, struct error *error);
	/*
	 * Optional. Adds the probes that a pattern calls for and that do not exist yet; it is
	 * called for every pattern, often more than once. The core then matches all probes as
	 * globs. To make a probe match under another spelling (a.out, libc), pass it to
	 * probe_select. A pattern that names nothing is no error.
	 */
	int (*provide)(struct driver *driver, struct probe_table *table,
		       const struct dof_probe_pattern *pattern, struct error *error);
	/*
	 * Optional. Sets cause, as ENODATA, to why a pattern has matched nothing; or returns false.
	 */
	bool (*explain)(struct driver *driver, const struct dof_probe_pattern *pattern,
			struct error *cause);
	/*
	 * Optional, in place of attributes, if each of its names has its own. NULL if it has none.
	 */
	const dtrace_pattr_t *(*attributes_of)(const struct probe *probe);
	/* Optional. The D type of args[index], or NULL past the last. */
	const char *(*argument_type)(const struct probe *probe, uint32_t index);
	/*
	 * Optional, in place of that, for types that are the traced program's. Unless is_whole, it
	 * may hold only the arguments. NULL when memory runs out.
	 */
	const struct probe_signature *(*signature)(struct arena *arena, const struct probe *probe,
						   bool is_whole);
};

extern const struct provider dtrace_provider;
extern const struct provider profile_provider;
extern const struct provider syscall_provider;
extern const struct provider proc_provider;
extern const struct provider sched_provider;
extern const struct provider io_provider;
extern const struct provider sysinfo_provider;
extern const struct provider lockstat_provider;

enum dtrace_probe_id { PROBE_BEGIN = 1, PROBE_END, PROBE_ERROR };

#define PROVIDER_ATTRIBUTE(stability, class)                                                       \
	{                                                                                          \
		DTRACE_STABILITY_##stability, DTRACE_STABILITY_##stability, DTRACE_CLASS_##class   \
	}

/* Of a provider whose modules and functions are those of the code that it traces. */
#define CODE_PROVIDER_ATTRIBUTES(argument_stability, argument_class)                               \
	{                                                                                          \
		PROVIDER_ATTRIBUTE(EVOLVING, ISA), PROVIDER_ATTRIBUTE(PRIVATE, UNKNOWN),           \
			PROVIDER_ATTRIBUTE(PRIVATE, UNKNOWN), PROVIDER_ATTRIBUTE(EVOLVING, ISA),   \
			PROVIDER_ATTRIBUTE(argument_stability, argument_class)                     \
	}

/* The data of a probe of the profile provider is its interval, in nanoseconds. */
bool probe_is_tick(const struct probe *probe);

/* The D type of args[index], or NULL. */
const char *probe_argument_type(const struct probe *probe, uint32_t index);
/* Whether it belongs to one process, as those of pid123 do. */
bool probe_is_in_process(const struct probe *probe);

/* Copies model and its strings into the table. NULL when memory runs out. */
struct probe *probe_add(struct probe_table *table, const struct probe *model);
/* The first probe with exactly these fields, or NULL. Constant time. */
struct probe *probe_find(const struct probe_table *table,
			 const char *const fields[PROBE_FIELD_COUNT]);
/* The probe with model's fields, which is added if there is none. */
struct probe *probe_ensure(struct probe_table *table, const struct probe *model);
/* Within provide: makes a probe match the pattern. False when memory runs out. */
bool probe_select(struct probe_table *table, struct probe *probe);

/* Matches one field as DTrace does: a shell glob, where an empty pattern matches anything. */
bool probe_glob(const char *pattern, const char *text);
bool probe_is_glob(const char *pattern);

#endif
