/* The settings that say where a run takes place: its engine, its target, and each engine's own. */
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "driver/core.h"
#include "driver/registry.h"

static int refuse_on_dev(struct driver *driver, const char *option)
{
	return error_set(&driver->error, ENOTSUP, "the dev engine has no option %s", option);
}

static bool can_record(enum engine_kind kind)
{
	return kind == ENGINE_USER || kind == ENGINE_BPF;
}

static int refuse_to_record(struct driver *driver)
{
	return error_set(&driver->error, ENOTSUP, "only the user and bpf engines can record");
}

/* These two share their processes. */
static bool are_both_live(enum engine_kind a, enum engine_kind b)
{
	return (ENGINE_BIT(a) | ENGINE_BIT(b)) ==
	       (ENGINE_BIT(ENGINE_USER) | ENGINE_BIT(ENGINE_BPF));
}

static int choose_engine(struct driver *driver, const char *name)
{
	for (int kind = 0; kind < ENGINE_KIND_COUNT; kind++) {
		if (strcmp(name, engines[kind].name) != 0)
			continue;
		if (driver->sim.is_imposed)
			return 0;
		if (kind != (int)driver->engine &&
		    (driver->phase != PHASE_LOADING ||
		     (driver->has_process && !are_both_live(kind, driver->engine))))
			return error_set(&driver->error, EBUSY,
					 "the engine must be chosen before a process is traced");
		if ((kind == ENGINE_DEV) != (driver->engine == ENGINE_DEV) && driver->has_program)
			return error_set(&driver->error, EBUSY,
					 "the engine must be chosen before a program is enabled");

		if (kind == ENGINE_BPF && !engines[kind].engine)
			return error_set(&driver->error, ENOTSUP, "this build has no %s engine",
					 name);
		if (driver->recorder.path && !can_record(kind))
			return refuse_to_record(driver);
		if (kind == ENGINE_DEV && driver->user_option[0])
			return refuse_on_dev(driver, driver->user_option);
		driver->engine = kind;
		driver->is_engine_forced = true;
		return 0;
	}
	return error_set(&driver->error, EINVAL,
			 "there is no engine '%s': use sim, user, bpf or dev", name);
}

int ask_for_simulation(struct driver *driver, const char *path)
{
	if (choose_engine(driver, "sim") != 0 || (path[0] != '\0' && sim_load(driver, path) != 0))
		return -1;
	driver->sim.is_imposed = true;
	if (!driver->target)
		driver->target = driver->sim.header.target;
	return 0;
}

int ask_for_recording(struct driver *driver, const char *path)
{
	return can_record(driver->engine) || choose_engine(driver, "user") == 0
		       ? recorder_set(driver, path)
		       : -1;
}

static int set_target(struct driver *driver, const char *text)
{
	char *end;
	const long pid = strtol(text, &end, 10);

	if (*end || pid <= 0 || pid > INT_MAX)
		return error_set(&driver->error, EINVAL, "'%s' is not a process id", text);
	driver->target = (pid_t)pid;
	return 0;
}

static int set_in_engine(struct driver *driver, enum engine_kind kind,
			 const struct driver_setting *setting)
{
	const struct engine *engine = need_engine(driver, kind);

	return engine ? engine->set(driver->engine_states[kind], setting, &driver->error) : -1;
}

/* The simulator reads no kernel, so it is all one to it which the program was made for. */
static int require_kernel(struct driver *driver, const struct driver_setting *setting)
{
	if (driver->engine == ENGINE_SIM)
		return 0;
	if (driver->engine == ENGINE_DEV)
		return refuse_on_dev(driver, setting->name);
	if (set_in_engine(driver, ENGINE_BPF, setting) != 0)
		return -1;
	driver->needs_kernel = true;
	return 0;
}

int apply_setting(struct driver *driver, const struct driver_setting *setting)
{
	const char *value = setting->value ? setting->value : "";

	if (strcmp(setting->name, "engine") == 0)
		return choose_engine(driver, value);
	if (strcmp(setting->name, "target") == 0)
		return set_target(driver, value);
	if (strcmp(setting->name, "device") == 0)
		return set_in_engine(driver, ENGINE_DEV, setting) == 0
			       ? choose_engine(driver, "dev")
			       : -1;
	if (strcmp(setting->name, "kernelid") == 0)
		return require_kernel(driver, setting);
	if (strcmp(setting->name, "dialect") == 0)
		return set_in_engine(driver, ENGINE_DEV, setting);
	if (strcmp(setting->name, "bpflog") == 0)
		return set_in_engine(driver, ENGINE_BPF, setting);
	if (!engines[ENGINE_USER].engine)
		return error_set(&driver->error, ENOENT, "there is no option %s", setting->name);
	if (set_in_engine(driver, ENGINE_USER, setting) != 0)
		return -1;
	if (driver->engine == ENGINE_DEV)
		return refuse_on_dev(driver, setting->name);
	snprintf(driver->user_option, sizeof(driver->user_option), "%s", setting->name);
	return 0;
}
