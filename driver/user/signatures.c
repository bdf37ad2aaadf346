/*
 * Gives pid probes the types of their arguments, and holds an image to the builds that gave them.
 */
#include <errno.h>
#include <string.h>

#include "driver/user/user.h"
#include "object/signature.h"

static const char *module_key(const struct module *module)
{
	return module->is_program ? "a.out" : module->name;
}

/* Static functions of one name may each take other arguments. */
static const struct symbol *only_function(const struct object *object, const char *title)
{
	size_t count;
	const struct symbol *const *symbols = object_symbols_titled(object, title, &count);

	for (size_t i = 0; i < count; i++) {
		if (symbols[i]->kind != SYMBOL_FUNCTION ||
		    symbols[i]->address != symbols[0]->address)
			return NULL;
	}
	return count > 0 ? symbols[0] : NULL;
}

/* NULL when memory runs out, as signature may be. */
static struct probe_signature *stamped(struct probe_signature *signature, pid_t pid,
				       const struct module *module, struct arena *arena)
{
	const char *identity = signature ? object_identity(module->object, arena) : NULL;

	if (!identity)
		return NULL;
	signature->origin = arena_printf(arena, "%s:%s", module_key(module), identity);
	signature->scope = arena_printf(arena, "pid%d`%s", pid, module_key(module));
	return signature->origin && signature->scope ? signature : NULL;
}

const struct probe_signature *pid_signature(struct arena *arena, const struct probe *probe,
					    bool is_whole)
{
	const struct pid_probe *place = (const struct pid_probe *)(uintptr_t)probe->data;
	struct object *object = place->module->object;
	const struct signature_request request = { only_function(object,
								 probe->fields[PROBE_FUNCTION]),
						   place->point == POINT_RETURN, is_whole };

	if (!request.function || place->point == POINT_OFFSET)
		return ARENA_NEW(arena, struct probe_signature);

	struct probe_signature *signature = object_signature(object, request, arena);

	return is_whole ? stamped(signature, place->target->pid, place->module, arena) : signature;
}

static enum finding find_probe(struct object *object, const char *name, struct arena *arena,
			       struct probe_signature **answer)
{
	const char *point = strrchr(name, ':');
	const bool is_return = point && strcmp(point, ":return") == 0;

	if (!point || (!is_return && strcmp(point, ":entry") != 0))
		return FINDING_NONE;

	const char *title = arena_strndup(arena, name, (size_t)(point - name));
	const struct symbol *function = title ? only_function(object, title) : NULL;

	if (!function)
		return title ? FINDING_NONE : FINDING_NO_MEMORY;
	*answer = object_signature(object, (struct signature_request){ function, is_return, true },
				   arena);
	if (!*answer)
		return FINDING_NO_MEMORY;
	return (*answer)->arguments.count > 0 ? FINDING_ONE : FINDING_NONE;
}

static int ask_module(struct user *user, pid_t pid, const struct module *module,
		      struct driver_type *request, struct error *error)
{
	const struct type_query *query = request->query;
	struct probe_signature *answer = NULL;

	if (!object_load_symbols(module->object))
		return error_no_memory(error);

	const enum finding finding =
		query->kind == FOREIGN_FUNCTION
			? find_probe(module->object, query->name, &user->arena, &answer)
			: object_type(module->object, query, &user->arena, &answer);

	if (finding == FINDING_SEVERAL)
		return error_set(error, ENOTUNIQ,
				 "%s has several different definitions of %s %s: declare the one "
				 "that is meant",
				 module->name, query_word(query->kind), query->name);
	if (finding == FINDING_ONE)
		request->answer = stamped(answer, pid, module, &user->arena);
	return finding == FINDING_NONE || request->answer ? 0 : error_no_memory(error);
}

/* The program is asked first, then its libraries, then a named one that it has yet to load. */
static int ask_process(struct user *user, pid_t pid, const char *name, struct driver_type *request,
		       struct error *error)
{
	const module_vector *modules = modules_of(user, pid);
	const struct module *program = NULL;
	struct module awaited = { .name = name };
	bool is_loaded = false;

	if (!modules)
		return error_no_memory(error);
	for (int pass = 0; pass < 2; pass++) {
		VECTOR_EACH (item, modules) {
			const struct module *module = *item;

			if (!module->is_mapped || module->is_program != (pass == 0))
				continue;
			program = module->is_program ? module : program;
			if (request->answer || !module_matches(name, module))
				continue;
			is_loaded = true;
			if (ask_module(user, pid, module, request, error) != 0)
				return -1;
		}
	}
	if (is_loaded || !program || probe_is_glob(name))
		return 0;
	if (!find_awaited_library(user, pid, program, name, &awaited.object))
		return error_no_memory(error);
	return awaited.object ? ask_module(user, pid, &awaited, request, error) : 0;
}

int find_type(void *self, pid_t target, struct driver_type *request, struct error *error)
{
	struct user *user = self;
	const char *scope = request->query->scope;
	const size_t length = strcspn(scope, "`");
	const char *process = arena_strndup(&user->arena, scope, length);

	if (!process)
		return error_no_memory(error);

	const bool is_target =
		!*scope || strcmp(process, "pid") == 0 || strcmp(process, "pid$target") == 0;
	const pid_t pid = is_target ? target : named_pid(process);

	if (!pid)
		return 0;
	if (!target_find(user, pid) && !target_grab(user, pid, error))
		return -1;
	return ask_process(user, pid, scope + length + (scope[length] != '\0'), request, error);
}

int require_origin(struct user *user, const char *origin, struct error *error)
{
	if (!origin || !strchr(origin, ':'))
		return error_set(error, EINVAL, "buildid takes MODULE:ID");
	VECTOR_EACH (known, &user->origins) {
		if (strcmp(*known, origin) == 0)
			return 0;
	}

	const char *kept = arena_strdup(&user->arena, origin);

	return kept && arena_push(&user->arena, &user->origins, kept) ? 0 : error_no_memory(error);
}

/* Sets *stale if the module has the origin's name but is another build, and *found if it is it. */
static bool compare_build(const char *origin, const struct module *module,
			  const struct module **stale, bool *found)
{
	struct arena arena = { 0 };
	const char *mark = strrchr(origin, ':');
	const char *name = arena_strndup(&arena, origin, (size_t)(mark - origin));
	bool has_memory = name;

	if (name && module_matches(name, module)) {
		const char *identity = object_identity(module->object, &arena);

		has_memory = identity;
		if (identity && strcmp(mark + 1, identity) == 0)
			*found = true;
		else
			*stale = module;
	}
	arena_free(&arena);
	return has_memory;
}

static int refuse_build(const struct module *module, struct error *error)
{
	return error_set(error, ESTALE,
			 "the program uses the types of another build of %s: compile it again",
			 module->name);
}

static int check_module(struct user *user, const struct module *module, struct error *error)
{
	const struct module *stale = NULL;
	bool found = false;

	VECTOR_EACH (origin, &user->origins) {
		if (!compare_build(*origin, module, &stale, &found))
			return error_no_memory(error);
	}
	return stale ? refuse_build(stale, error) : 0;
}

/* A type that a script names may come from a module in which it has no probe. */
static int check_processes(struct user *user, const char *origin, struct error *error)
{
	const struct module *stale = NULL;
	bool found = false;

	VECTOR_EACH (target, &user->targets) {
		const module_vector *modules = modules_of(user, (*target)->pid);

		if (!modules)
			return error_no_memory(error);
		VECTOR_EACH (module, modules) {
			if (!compare_build(origin, *module, &stale, &found))
				return error_no_memory(error);
		}
	}
	return stale && !found ? refuse_build(stale, error) : 0;
}

int check_origins(struct user *user, struct probe *const *probes, size_t count, struct error *error)
{
	const struct module *checked = NULL;

	VECTOR_EACH (origin, &user->origins) {
		if (check_processes(user, *origin, error) != 0)
			return -1;
	}
	for (size_t i = 0; i < count && user->origins.count > 0; i++) {
		const struct pid_probe *place =
			(const struct pid_probe *)(uintptr_t)probes[i]->data;

		if (probes[i]->provider != &pid_provider || place->module == checked)
			continue;
		checked = place->module;
		if (check_module(user, checked, error) != 0)
			return -1;
	}
	return 0;
}
