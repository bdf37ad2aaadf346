/* Gives pid probes the types of their arguments, and holds an image to the builds that gave them.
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

	if (!signature || !is_whole)
		return signature;

	const char *identity = object_identity(object, arena);

	signature->origin =
		identity ? arena_printf(arena, "%s:%s", module_key(place->module), identity) : NULL;
	return signature->origin ? signature : NULL;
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

static int check_module(struct user *user, const struct module *module, struct error *error)
{
	const size_t length = strlen(module_key(module));

	VECTOR_EACH (origin, &user->origins) {
		if (strncmp(*origin, module_key(module), length) != 0 || (*origin)[length] != ':')
			continue;

		const char *identity = object_identity(module->object, &user->arena);

		if (!identity)
			return error_no_memory(error);
		if (strcmp(*origin + length + 1, identity) != 0)
			return error_set(error, ESTALE,
					 "the program uses the types of another build of %s: "
					 "compile it again",
					 module->name);
	}
	return 0;
}

int check_origins(struct user *user, struct probe *const *probes, size_t count, struct error *error)
{
	const struct module *checked = NULL;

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
