/* Keeps what is known of each file's code, so that a plan for another process needs no sweep. */
#include "driver/user/x86_64/sites.h"

struct analysis *analysis_of(struct plan_cache *cache, struct object *object)
{
	struct analysis *analysis = table_get(&cache->analyses, &object, sizeof(struct object *));

	if (analysis)
		return analysis;
	analysis = calloc(1, sizeof(*analysis));
	if (!analysis)
		return NULL;
	if (code_outline(&analysis->code, object) &&
	    table_put(&cache->analyses, &analysis->code.object, sizeof(struct object *), analysis))
		return analysis;
	code_free(&analysis->code);
	free(analysis);
	return NULL;
}

bool analysis_add_guards(struct analysis *analysis, const struct plan_request *request,
			 site_vector *sites)
{
	if (!analysis->has_guards && (!guards_find(&analysis->code, request, &analysis->guards) ||
				      !mapping_calls_find(&analysis->code, &analysis->guards)))
		return false;
	analysis->has_guards = true;
	VECTOR_EACH (guard, &analysis->guards) {
		if (guard->kind == SITE_GUARD)
			guard->request = request;
		if (!vector_push(sites, *guard))
			return false;
	}
	return true;
}

static void analysis_free(struct analysis *analysis)
{
	code_free(&analysis->code);
	vector_free(&analysis->guards);
	free(analysis);
}

void plan_cache_remove(struct plan_cache *cache, struct object *object)
{
	struct analysis *analysis =
		table_remove(&cache->analyses, &object, sizeof(struct object *));

	if (analysis)
		analysis_free(analysis);
}

void plan_cache_free(struct plan_cache *cache)
{
	size_t cursor = 0;

	for (const struct table_entry *entry; (entry = table_next(&cache->analyses, &cursor));)
		analysis_free(entry->value);
	table_free(&cache->analyses);
	*cache = (struct plan_cache){ 0 };
}
