/*
 * What a script may ask of the running kernel: its probes, its types and its variables' addresses.
 */
#include <errno.h>
#include <string.h>

#include "driver/core.h"
#include "driver/registry.h"

static bool is_live(const struct driver *driver)
{
	return engines[ENGINE_BPF].engine && driver_may_use(driver, ENGINE_USER);
}

static bool may_use_kernel(const struct driver *driver)
{
	return is_live(driver) && (driver->engine == ENGINE_BPF || !driver->is_engine_forced);
}

const struct provider *kernel_provider_named(const struct driver *driver, const char *name)
{
	for (const struct provider *const *provider = kernel_providers;
	     is_live(driver) && *provider; provider++)
		if (strcmp((*provider)->name, name) == 0)
			return *provider;
	return NULL;
}

/* Only a description that spells out the provider is told why the kernel has nothing to offer. */
int provide_kernel_probes(struct driver *driver, const struct dof_probe_pattern *pattern,
			  bool is_listing, struct error *error)
{
	const bool is_spelt = kernel_provider_named(driver, pattern->provider);

	if (driver->phase != PHASE_LOADING || !is_live(driver) ||
	    !(is_spelt || is_listing || may_use_kernel(driver)))
		return 0;
	for (const struct provider *const *provider = kernel_providers; *provider; provider++)
		if (probe_glob(pattern->provider, (*provider)->name) &&
		    (*provider)->provide(driver, &driver->probes, pattern, error) != 0 &&
		    (is_spelt || error->code == ENOMEM))
			return -1;
	return 0;
}

int ask_kernel(struct driver *driver, struct driver_type *request)
{
	if (!is_live(driver) && request->query->kind != FOREIGN_VARIABLE)
		return 0;
	if (!is_live(driver) || !may_use_kernel(driver))
		return error_set(&driver->error, EPERM,
				 "the kernel's types and variables need the bpf engine");

	void *self = driver_engine(driver, ENGINE_BPF);

	return self ? engines[ENGINE_BPF].engine->type(self, 0, request, &driver->error)
		    : error_no_memory(&driver->error);
}

/* Returns 1, or 0 if the kernel has no such symbol. */
static int locate(struct driver *driver, const char *name, uint64_t *address)
{
	const struct type_query query = kernel_variable_query(&driver->types.arena, name);
	struct driver_type request = { &query, NULL };

	if (!query.scope)
		return error_no_memory(&driver->error);
	if (list_type(driver, NULL, &request) != 0)
		return driver->error.code == ENOMEM ? -1 : 0;
	if (!request.answer || request.answer->members.count == 0)
		return 0;
	*address = (uint64_t)request.answer->members.items[0].value;
	/* The first per-CPU variable does lie at 0. */
	return *address || request.answer->arguments.items[0].place == PLACE_ON_EACH_CPU
		       ? 1
		       : error_set(&driver->error, EPERM,
				   "the address of %s is not known: " HIDDEN_ADDRESSES_MESSAGE,
				   name);
}

/* What is left in the table is refused when the clause is checked. */
static int bind_code(struct driver *driver, const dtrace_difo_t *given)
{
	dtrace_difo_t *code = (dtrace_difo_t *)given;

	for (; code && code->dtdo_krelen > 0; code->dtdo_kreltab++, code->dtdo_krelen--) {
		const dof_relodesc_t *relocation = code->dtdo_kreltab;
		const int found =
			locate(driver, code->dtdo_strtab + relocation->dofr_name,
			       &code->dtdo_inttab[relocation->dofr_offset / sizeof(uint64_t)]);

		if (found <= 0)
			return found;
		driver->needs_kernel = true;
	}
	return 0;
}

int bind_kernel_symbols(struct driver *driver, struct dof_program *program)
{
	VECTOR_EACH (enabling, &program->enablings) {
		if (bind_code(driver, enabling->predicate) != 0)
			return -1;
		for (uint32_t i = 0; i < enabling->action_count; i++)
			if (bind_code(driver, enabling->actions[i].code) != 0)
				return -1;
	}
	return 0;
}
