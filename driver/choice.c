/* Chooses the one engine that serves a run, since its clauses share variables. */
#include <errno.h>

#include "driver/core.h"
#include "driver/predicates.h"
#include "driver/registry.h"

static bool serves(enum engine_kind kind, const struct probe *probe)
{
	return (probe->engines & ENGINE_BIT(kind)) != 0;
}

/* A description such as proc::: serves if the engine can fire any of its probes. */
static bool has_sibling_on(enum engine_kind kind, const struct driver *driver,
			   const struct enabling *enabling)
{
	VECTOR_EACH (other, &driver->enablings.list)
		if (other->clause == enabling->clause &&
		    other->probe->provider == enabling->probe->provider &&
		    serves(kind, other->probe))
			return true;
	return false;
}

static const char *bpf_remedy(const struct driver *driver)
{
	return driver->is_engine_forced ? "the bpf engine can, with privilege"
					: "the bpf engine can: run dtrace as root, or give it "
					  "CAP_BPF and CAP_PERFMON";
}

static const char *remedy(const struct driver *driver, const struct probe *probe)
{
	if (serves(ENGINE_BPF, probe) && engines[ENGINE_BPF].engine)
		return bpf_remedy(driver);
	return serves(ENGINE_USER, probe) ? "the user engine can"
					  : "the sim engine can, from the events that --sim names";
}

/* If only the simulator has it, a sibling that the bpf engine could fire has the better remedy. */
static int refuse_probe(struct driver *driver, const struct enabling *enabling)
{
	const struct probe *probe = enabling->probe;

	if (probe->engines != ENGINE_BIT(ENGINE_SIM))
		return error_set(&driver->error, ENOTSUP,
				 "the %s engine cannot fire probe " PROBE_FORMAT "; %s",
				 engines[driver->engine].name, PROBE_FORMAT_ARGUMENTS(probe),
				 remedy(driver, probe));
	if (has_sibling_on(ENGINE_BPF, driver, enabling))
		return 0;
	return error_set(&driver->error, ENOTSUP,
			 "probe " PROBE_FORMAT " exists only in the simulator, and no privilege "
			 "makes it fire on Linux: use another probe, or give it events with --sim",
			 PROBE_FORMAT_ARGUMENTS(probe));
}

static int check_probe(struct driver *driver, const struct enabling *enabling)
{
	const struct probe *probe = enabling->probe;

	if (!serves(driver->engine, probe))
		return has_sibling_on(driver->engine, driver, enabling)
			       ? 0
			       : refuse_probe(driver, enabling);
	if (driver->engine == ENGINE_USER && probe->needs_process && !driver->has_process)
		return error_set(&driver->error, ENOTSUP,
				 "probe " PROBE_FORMAT
				 " needs a process to trace: name one with -c or -p%s",
				 PROBE_FORMAT_ARGUMENTS(probe),
				 driver->is_engine_forced || !engines[ENGINE_BPF].engine
					 ? ""
					 : ", or run dtrace as root to trace them all");
	return 0;
}

/*
 * Probes that are a process's own, and those that the tracer fires, cost least without the kernel.
 */
static bool wants_kernel(const struct driver *driver)
{
	const struct engine *user = open_engine(driver);

	VECTOR_EACH (enabling, &driver->enablings.list)
		if (serves(ENGINE_BPF, enabling->probe) &&
		    (enabling->probe->needs_process || !serves(ENGINE_USER, enabling->probe)))
			return true;
	return user && user->needs_kernel(driver->engine_states[ENGINE_USER]);
}

static bool user_serves_all(const struct driver *driver)
{
	VECTOR_EACH (enabling, &driver->enablings.list)
		if (serves(ENGINE_BPF, enabling->probe) && !serves(ENGINE_USER, enabling->probe) &&
		    !has_sibling_on(ENGINE_USER, driver, enabling))
			return false;
	return !driver->needs_kernel;
}

/*
 * Whether a clause could run in a process that the user engine does not follow. If none can, no
 * thread there ever gets a self-> variable, which is what the test of each predicate assumes.
 */
static bool asks_for_other_processes(const struct driver *driver)
{
	VECTOR_EACH (enabling, &driver->enablings.list) {
		const struct probe *probe = enabling->probe;
		const struct dof_enabling *clause =
			enabling_clause(&driver->enablings, enabling)->source;

		if ((probe->needs_process ||
		     (probe_is_in_process(probe) && probe_is_glob(clause->probe.provider))) &&
		    !predicate_excludes_others(clause->predicate, driver->target))
			return true;
	}
	return false;
}

const char *driver_kernel_obstacle(const struct driver *driver)
{
	return driver->engine == ENGINE_USER && driver->has_process
		       ? engines[ENGINE_BPF].find_obstacle()
		       : NULL;
}

/* If the user engine cannot serve either, the bpf engine is left to try, and to say why it fails.
 */
static void prefer_kernel(struct driver *driver)
{
	const char *obstacle = user_serves_all(driver) ? driver_kernel_obstacle(driver) : NULL;

	if (!obstacle)
		driver->engine = ENGINE_BPF;
	else if (asks_for_other_processes(driver))
		driver_tell(driver, DRIVER_SHORTFALL,
			    "probes fired only in the processes that -c or -p named and in their "
			    "descendants, because %s; -x engine=user asks for no more than that",
			    obstacle);
}

int settle_engine(struct driver *driver)
{
	const struct engine_entry *kernel = &engines[ENGINE_BPF];

	if (!driver->is_engine_forced && driver->engine == ENGINE_USER && kernel->engine &&
	    (driver->needs_kernel || wants_kernel(driver)) && kernel->is_permitted())
		prefer_kernel(driver);
	VECTOR_EACH (enabling, &driver->enablings.list)
		if (check_probe(driver, enabling) != 0)
			return -1;
	if (driver->needs_kernel && driver->engine == ENGINE_USER)
		return error_set(&driver->error, ENOTSUP,
				 "the user engine cannot use the kernel's types or variables; %s",
				 bpf_remedy(driver));
	if (driver->engine != ENGINE_BPF)
		return 0;
	driver->run.kernel_self = driver_engine(driver, ENGINE_BPF);
	if (!driver->run.kernel_self)
		return error_no_memory(&driver->error);
	if (driver->recorder.path)
		driver->run.witness = kernel->engine->runtime;
	else
		driver->run.kernel = kernel->engine->runtime;
	return 0;
}
