/* The user engine's side of the driver: each request goes to the supervisor of its process. */
#include <ctype.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "driver/user/user.h"

static void *user_open(struct driver *driver)
{
	struct user *user = malloc(sizeof(*user));

	if (user)
		*user = (struct user){
			.driver = driver,
			.generation = 1,
			.poller = -1,
			.hold_point = HOLD_PREINIT,
			.patch_after = DEFAULT_PATCH_AFTER,
		};
	return user;
}

static void user_close(void *self)
{
	struct user *user = self;
	struct error unused;

	loads_unwatch(user);
	VECTOR_EACH (target, &user->targets) {
		target_call(*target, &(struct call){ .kind = REQUEST_RELEASE }, &unused);
		target_close(*target);
	}
	if (user->poller >= 0)
		close(user->poller);
	modules_free(user);
	plan_cache_free(&user->plan_cache);
	table_free(&user->notices);
	vector_free(&user->descendants);
	vector_free(&user->targets);
	arena_free(&user->arena);
	free(user);
}

static int set_hold_point(struct user *user, const char *value, struct error *error)
{
	static const char *const names[] = {
		[HOLD_EXEC] = "exec",
		[HOLD_PREINIT] = "preinit",
		[HOLD_POSTINIT] = "postinit",
		[HOLD_MAIN] = "main",
	};

	for (size_t i = 0; value && i < COUNT_OF(names); i++) {
		if (strcmp(value, names[i]) == 0) {
			user->hold_point = (enum hold_point)i;
			return 0;
		}
	}
	return error_set(error, EINVAL, "evaltime must be exec, preinit, postinit or main");
}

static int set_debug_tree(struct user *user, const char *value, struct error *error)
{
	if (!value || !*value)
		return error_set(error, EINVAL, "debugdir must be a directory");
	user->debug_tree = arena_strdup(&user->arena, value);
	return user->debug_tree ? 0 : error_no_memory(error);
}

static bool *find_flag(struct user *user, const char *name)
{
	const struct {
		const char *name;
		bool *flag;
	} flags[] = {
		{ "impliedpid", &user->implies_pid },
		{ "nobreakpoints", &user->refuses_breakpoints },
		{ "nojit", &user->only_interprets },
	};

	for (size_t i = 0; i < COUNT_OF(flags); i++)
		if (strcmp(flags[i].name, name) == 0)
			return flags[i].flag;
	return NULL;
}

static int set_patch_after(struct user *user, const char *value, struct error *error)
{
	char *end = NULL;
	const uint64_t count =
		value && isdigit((unsigned char)*value) ? strtoull(value, &end, 10) : 0;

	if (value && strcmp(value, "never") == 0)
		user->patch_after = NEVER_PATCH;
	else if (end && !*end)
		user->patch_after = (uint32_t)min_u64(count, NEVER_PATCH);
	else
		return error_set(error, EINVAL,
				 "patchafter must be a number of system calls, or never");
	return 0;
}

static int user_set(void *self, const struct driver_setting *setting, struct error *error)
{
	struct user *user = self;
	bool *flag = find_flag(user, setting->name);

	if (strcmp(setting->name, "evaltime") == 0)
		return set_hold_point(user, setting->value, error);
	if (strcmp(setting->name, "debugdir") == 0)
		return set_debug_tree(user, setting->value, error);
	if (strcmp(setting->name, "moduledir") == 0)
		return set_module_directory(user, setting->value, error);
	if (strcmp(setting->name, "patchafter") == 0)
		return set_patch_after(user, setting->value, error);
	if (strcmp(setting->name, "buildid") == 0)
		return require_origin(user, setting->value, error);
	if (!flag)
		return error_set(error, ENOENT, "there is no option %s", setting->name);
	if (setting->value)
		return error_set(error, EINVAL, "%s takes no value", setting->name);
	*flag = true;
	return 0;
}

static int user_spawn(void *self, struct driver_spawn *spawn, struct error *error)
{
	struct user *user = self;
	struct assignment assignment = { spawn->file, spawn->argv, spawn->envp, user->hold_point,
					 .tracer = getpid() };
	struct target *target = target_start(user, &assignment, error);

	if (!target)
		return error_prefix(error, "failed to execute %s", spawn->file);
	target->is_held = target->was_spawned = true;
	spawn->pid = target->pid;
	return 0;
}

static int user_grab(void *self, pid_t pid, struct error *error)
{
	return target_grab(self, pid, error) ? 0 : -1;
}

static int tell(struct user *user, pid_t pid, enum message_kind kind, struct error *error)
{
	struct target *target = target_find(user, pid);

	if (!target)
		return error_set(error, ESRCH, "pid %d is not being traced", pid);
	target->has_ended |= kind == REQUEST_RELEASE;
	target->is_held = false;
	user->generation++;
	return target_call(target, &(struct call){ .kind = kind }, error);
}

static int user_resume(void *self, pid_t pid, struct error *error)
{
	return tell(self, pid, REQUEST_CONTINUE, error);
}

static int user_release(void *self, pid_t pid, struct error *error)
{
	return tell(self, pid, REQUEST_RELEASE, error);
}

static int user_symbol(void *self, struct driver_symbol *symbol, struct error *error)
{
	return modules_find_symbol(self, symbol, error);
}

static int user_enable(void *self, const struct engine_memory *memory, struct probe *const *probes,
		       size_t count, struct error *error)
{
	struct user *user = self;
	size_t handed_down = 0;

	user->image = user->only_interprets ? NULL : memory->image;
	if (check_origins(user, probes, count, error) != 0)
		return -1;
	user->memory = memory;
	for (size_t i = 0; i < count; i++) {
		struct target *owner =
			probes[i]->provider == &usdt_provider
				? ((const struct pid_probe *)(uintptr_t)probes[i]->data)->target
				: NULL;

		if (!owner || !owner->root)
			continue;
		if (!arena_push(&user->arena, &owner->pid_probes, probes[i]))
			return error_no_memory(error);
		handed_down++;
	}
	/* A fork should not disturb the processes that were named. */
	if (count > 0 && handed_down == count)
		return 0;
	user->generation++;
	VECTOR_EACH (target, &user->targets)
		if (!(*target)->has_ended &&
		    target_enable(user, *target, memory, probes, count, error) != 0)
			return -1;
	return 0;
}

/* The patches stay until their process is released; by now they fire nothing. */
static void user_disable(void *self)
{
	struct user *user = self;

	loads_unwatch(user);
	user->memory = NULL;
	user->generation++;
}

static int user_descriptor(void *self)
{
	struct user *user = self;

	/* The consumer is about to sleep, and the processes run meanwhile. */
	user->generation++;
	return user->poller;
}

static void user_service(void *self)
{
	struct user *user = self;

	user->generation++;
	VECTOR_EACH (target, &user->targets)
		target_forward_events(user, *target);
	loads_serve(user);
}

static bool user_is_trusted(void *self)
{
	struct user *user = self;
	struct error unused;

	VECTOR_EACH (target, &user->targets) {
		struct call call = { .kind = REQUEST_TRUST };

		if ((*target)->has_memory &&
		    (target_call(*target, &call, &unused) != 0 || !call.value))
			return false;
	}
	return true;
}

const struct engine user_engine = {
	.open = user_open,
	.close = user_close,
	.set = user_set,
	.spawn = user_spawn,
	.grab = user_grab,
	.resume = user_resume,
	.release = user_release,
	.symbol = user_symbol,
	.type = find_type,
	.enable = user_enable,
	.disable = user_disable,
	.descriptor = user_descriptor,
	.service = user_service,
	.is_trusted = user_is_trusted,
	.needs_kernel = user_needs_kernel,
};
