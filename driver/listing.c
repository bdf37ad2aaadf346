/* The requests that let a consumer walk the probes, and ask about them and their providers. */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/glob.h"
#include "driver/core.h"
#include "driver/registry.h"

#define PUT_FIELD(field, text) snprintf(field, sizeof(field), "%s", text)
#define TERMINATE(field) ((field)[sizeof(field) - 1] = '\0')

int list_provider(struct driver *driver, dtrace_providerdesc_t *description)
{
	TERMINATE(description->dtvd_name);

	const struct provider *provider = kernel_provider_named(driver, description->dtvd_name);

	for (size_t i = 0; !provider && i < provider_count; i++)
		if (probe_glob(providers[i]->name, description->dtvd_name))
			provider = providers[i];
	if (provider) {
		description->dtvd_attr = provider->attributes;
		description->dtvd_priv = (dtrace_ppriv_t){ .dtpp_flags = provider->privileges };
		return 0;
	}
	VECTOR_EACH (item, &driver->probes.probes) {
		const struct probe *probe = *item;
		const dtrace_pattr_t *attributes =
			probe && probe->provider->attributes_of &&
					strcmp(probe->fields[PROBE_PROVIDER],
					       description->dtvd_name) == 0
				? probe->provider->attributes_of(probe)
				: NULL;

		if (attributes) {
			description->dtvd_attr = *attributes;
			description->dtvd_priv =
				(dtrace_ppriv_t){ .dtpp_flags = probe->provider->privileges };
			return 0;
		}
	}
	return error_set(&driver->error, ESRCH, "there is no provider %s", description->dtvd_name);
}

static int describe_probe(struct driver *driver, const struct probe *probe,
			  dtrace_probedesc_t *description)
{
	if (!probe)
		return error_set(&driver->error, ESRCH, "no more probes match");
	*description = (dtrace_probedesc_t){ .dtpd_id = probe->id };
	PUT_FIELD(description->dtpd_provider, probe->fields[PROBE_PROVIDER]);
	glob_shorten(description->dtpd_mod, DTRACE_MODNAMELEN, probe->fields[PROBE_MODULE]);
	glob_shorten(description->dtpd_func, DTRACE_FUNCNAMELEN, probe->fields[PROBE_FUNCTION]);
	PUT_FIELD(description->dtpd_name, probe->fields[PROBE_NAME]);
	return 0;
}

int list_probe(struct driver *driver, dtrace_probedesc_t *description)
{
	dtrace_id_t id = description->dtpd_id ? description->dtpd_id : 1;

	if (probes_populate(&driver->probes, &driver->error) != 0)
		return -1;
	/* The kernel's probes come last, and only for a consumer that walks so far. */
	if (id > driver->probes.probes.count && !driver->lists_kernel) {
		const struct dof_probe_pattern all = { DTRACE_IDNONE, "", "", "", "" };

		if (provide_kernel_probes(driver, &all, true, &driver->error) != 0)
			return -1;
		driver->lists_kernel = true;
	}
	while (id < driver->probes.probes.count && !probe_by_id(&driver->probes, id))
		id++;
	return describe_probe(driver, probe_by_id(&driver->probes, id), description);
}

static bool is_same_pattern(const dtrace_probedesc_t *a, const dtrace_probedesc_t *b)
{
	return strcmp(a->dtpd_provider, b->dtpd_provider) == 0 &&
	       strcmp(a->dtpd_mod, b->dtpd_mod) == 0 && strcmp(a->dtpd_func, b->dtpd_func) == 0 &&
	       strcmp(a->dtpd_name, b->dtpd_name) == 0;
}

/* Hundreds of numbers that are no system calls yet would bury whatever else has matched. */
static void omit_unnamed_syscalls(struct probe_list *list)
{
	size_t kept = 0;

	VECTOR_EACH (probe, list)
		if (!syscall_probe_is_unnamed(*probe))
			list->items[kept++] = *probe;
	if (kept > 0)
		list->count = kept;
}

static int start_listing(struct driver *driver, const dtrace_probedesc_t *description)
{
	struct listing *listing = &driver->listing;
	const struct dof_probe_pattern pattern = { DTRACE_IDNONE, description->dtpd_provider,
						   description->dtpd_mod, description->dtpd_func,
						   description->dtpd_name };

	if (probes_match(driver, &driver->probes, &pattern, &driver->error) != 0)
		return -1;
	for (size_t i = 0; driver->probes.matches.count == 0 && i < provider_count; i++)
		if (providers[i]->explain &&
		    providers[i]->explain(driver, &pattern, &driver->error))
			return -1;

	omit_unnamed_syscalls(&driver->probes.matches);

	const struct probe_list spare = listing->matches;

	*listing = (struct listing){ *description, driver->probes.matches, true };
	driver->probes.matches = spare;
	return 0;
}

static const struct probe *first_from(const struct probe_list *list, dtrace_id_t id)
{
	size_t low = 0;

	for (size_t high = list->count; low < high;) {
		const size_t middle = low + (high - low) / 2;

		if (list->items[middle]->id < id)
			low = middle + 1;
		else
			high = middle;
	}
	return low < list->count ? list->items[low] : NULL;
}

int list_match(struct driver *driver, dtrace_probedesc_t *description)
{
	const struct listing *listing = &driver->listing;

	TERMINATE(description->dtpd_provider);
	TERMINATE(description->dtpd_mod);
	TERMINATE(description->dtpd_func);
	TERMINATE(description->dtpd_name);

	const bool continues = description->dtpd_id != DTRACE_IDNONE && listing->is_valid &&
			       is_same_pattern(&listing->pattern, description);

	if (!continues && start_listing(driver, description) != 0)
		return -1;
	return describe_probe(driver, first_from(&listing->matches, description->dtpd_id),
			      description);
}

static void describe_argument(dtrace_argdesc_t *description, const char *type, int place)
{
	description->dtargd_ndx = type ? description->dtargd_ndx : DTRACE_ARGNONE;
	description->dtargd_mapping = place;
	description->dtargd_xlate[0] = '\0';
	PUT_FIELD(description->dtargd_native, type ? type : "");
}

static int describe_foreign_argument(struct driver *driver, struct probe *probe,
				     dtrace_argdesc_t *description)
{
	struct arena arena = { 0 };
	const struct probe_signature *signature = probe->provider->signature(&arena, probe, false);
	const size_t index = (size_t)description->dtargd_ndx;

	if (signature && index < signature->arguments.count) {
		probe->is_typed = true;
		describe_argument(description, signature->arguments.items[index].name,
				  signature->arguments.items[index].place);
		if (signature->arguments.items[index].shown)
			PUT_FIELD(description->dtargd_xlate,
				  signature->arguments.items[index].shown);
	} else {
		describe_argument(description, NULL, 0);
	}
	arena_free(&arena);
	return signature ? 0 : error_no_memory(&driver->error);
}

int list_argument(struct driver *driver, dtrace_argdesc_t *description)
{
	if (probes_populate(&driver->probes, &driver->error) != 0)
		return -1;

	struct probe *probe = probe_by_id(&driver->probes, description->dtargd_id);
	const int index = description->dtargd_ndx;

	if (!probe || index < 0)
		return error_set(&driver->error, EINVAL, "there is no argument %d of probe %u",
				 index, description->dtargd_id);

	if (probe->provider->signature)
		return describe_foreign_argument(driver, probe, description);
	describe_argument(description, probe_argument_type(probe, (uint32_t)index), index);
	return 0;
}

int list_signature(struct driver *driver, struct driver_signature *request)
{
	const struct probe *probe = probe_by_id(&driver->probes, request->id);

	request->signature = NULL;
	if (!probe || !probe->is_typed)
		return 0;
	request->signature = probe->provider->signature(request->arena, probe, true);
	if (!request->signature)
		return error_no_memory(&driver->error);
	if (request->signature->is_spelt)
		request->signature = NULL;
	return 0;
}

int remember_type(void *context, const char *key, const struct probe_signature *answer,
		  struct error *error)
{
	struct known_types *types = &((struct driver *)context)->types;
	const struct known_type known = { arena_strdup(&types->arena, key), answer };

	types->by_key.arena = &types->arena;
	return known.key && arena_push(&types->arena, &types->list, known) &&
			       table_put_name(&types->by_key, known.key, (void *)answer)
		       ? 0
		       : error_no_memory(error);
}

static int ask_engine(struct driver *driver, const struct engine *engine,
		      struct driver_type *request)
{
	if (!engine || !engine->type)
		return 0;

	void *self = driver_engine(driver, driver->engine);

	return self ? engine->type(self, driver->target, request, &driver->error)
		    : error_no_memory(&driver->error);
}

int list_type(struct driver *driver, const struct engine *engine, struct driver_type *request)
{
	const struct type_query *query = request->query;
	const char *key = arena_printf(&driver->types.arena, "%s %s`%s", query_word(query->kind),
				       query->scope, query->name);

	if (!key)
		return error_no_memory(&driver->error);
	request->answer = table_get_name(&driver->types.by_key, key);
	if (request->answer)
		return 0;
	if ((scope_is_kernel(query->scope) ? ask_kernel(driver, request)
					   : ask_engine(driver, engine, request)) != 0)
		return -1;
	return request->answer ? remember_type(driver, key, request->answer, &driver->error) : 0;
}
