/* Asks the host for the types that a source names but does not define. */
#include <errno.h>
#include <string.h>

#include "parser/context.h"
#include "parser/foreign.h"
#include "parser/layout.h"

static const struct probe_signature *answer_to(struct parser *parser, struct position position,
					       struct type_query query, bool may_be_ambiguous)
{
	const struct parser_host *host = &parser->host;
	const struct probe_signature *answer = NULL;
	struct refusal refusal = { .tag = D_UNKNOWN };

	if (host->find_type(host->context, &query, &answer, &refusal) < 0 &&
	    !(may_be_ambiguous && refusal.error.code == ENOTUNIQ))
		fail_refused(parser, position, &refusal);
	return answer && answer->arguments.count > 0 ? answer : NULL;
}

static const struct type *ask(struct parser *parser, struct position position,
			      struct type_query query, bool may_be_ambiguous)
{
	const struct probe_signature *answer = answer_to(parser, position, query, may_be_ambiguous);

	return answer ? foreign_type(parser, position, answer, answer->arguments.items[0].type)
		      : NULL;
}

enum foreign_kind foreign_kind_of(enum type_kind kind)
{
	if (kind == TYPE_ENUM)
		return FOREIGN_ENUM;
	return kind == TYPE_UNION ? FOREIGN_UNION : FOREIGN_STRUCT;
}

bool has_foreign_scope(const char *name)
{
	const char *mark = strchr(name, '`');

	return mark && mark > name && !(mark == name + 1 && strchr("CD", name[0]));
}

bool has_kernel_scope(const char *name)
{
	return name[0] == '`' && name[1] != '`';
}

static struct type_query query_for(struct parser *parser, enum foreign_kind kind, const char *name)
{
	const char *mark = strrchr(name, '`');

	if (!mark)
		return (struct type_query){ kind, "", name };
	return (struct type_query){ kind,
				    mark == name ? KERNEL_MODULE
						 : intern(parser, name, (size_t)(mark - name)),
				    mark + 1 };
}

bool is_kernel_name(struct parser *parser, const char *name)
{
	return !strstr(name, "``") &&
	       scope_is_kernel(query_for(parser, FOREIGN_VARIABLE, name).scope);
}

const struct type *kernel_variable(struct parser *parser, struct position position,
				   const char *name, const char **symbol, bool *is_per_cpu)
{
	const struct type_query query = query_for(parser, FOREIGN_VARIABLE, name);
	const struct probe_signature *answer =
		scope_is_kernel(query.scope) ? answer_to(parser, position, query, false) : NULL;

	if (!answer)
		return NULL;
	*symbol = name + has_kernel_scope(name);
	*is_per_cpu = answer->arguments.items[0].place == PLACE_ON_EACH_CPU;
	return foreign_type(parser, position, answer, answer->arguments.items[0].type);
}

static struct type alias_of(struct parser *parser, const struct type *type)
{
	const char *name = spell(parser, type);

	return (struct type){ .kind = TYPE_TYPEDEF,
			      .origin = ORIGIN_HEADER,
			      .name = intern(parser, name, strlen(name)),
			      .is_foreign = !type->is_kernels,
			      .is_kernels = type->is_kernels,
			      .target = type_resolve(type) };
}

const struct type *foreign_named(struct parser *parser, struct position position,
				 enum foreign_kind kind, const char *name)
{
	const struct type_query query = query_for(parser, kind, name);
	const struct type *type = ask(parser, position, query, false);

	if (!type && kind == FOREIGN_ENUMERATOR && has_kernel_scope(name))
		type = ask(parser, position, (struct type_query){ kind, "", query.name }, false);
	if (!type || !query.scope[0])
		return type;

	struct type alias = alias_of(parser, type);

	alias.is_scoped = true;
	return arena_copy(&parser->arena, &alias, sizeof(alias));
}

void defer_tag(struct type *type)
{
	static const struct deferral anywhere = { .scope = "" },
				     kernel = { .scope = KERNEL_MODULE };

	type->deferral = type->origin >= ORIGIN_HEADER ? &anywhere : &kernel;
}

/* What one module only declares, as a library's handle, another of the process may define. */
static const struct type *definition_of(struct parser *parser, struct position position,
					const struct type *declared, const char *scope)
{
	const char *mark = strchr(scope, '`');
	struct type_query query = { foreign_kind_of(declared->kind), scope, declared->name };
	const struct type *type = ask(parser, position, query, true);

	if (type || !mark)
		return type;
	query.scope = intern(parser, scope, (size_t)(mark - scope));
	return ask(parser, position, query, true);
}

void complete_type(struct parser *parser, struct position position, const struct type *type)
{
	while (type_element(type))
		type = type_element(type);

	struct type *declared = (struct type *)type_resolve(type);
	const struct deferral *deferral = declared->deferral;

	if (!deferral || declared->asked_in == parser->units_begun)
		return;
	declared->asked_in = parser->units_begun;
	if (deferral->import) {
		declared->deferral = NULL;
		fill_deferred(position, deferral);
		return;
	}

	const struct type *defined = definition_of(parser, position, declared, deferral->scope);

	if (defined && defined->kind == declared->kind && defined->is_complete)
		*declared = alias_of(parser, defined);
}

const struct type *into_target(struct parser *parser, struct position position,
			       const struct type *type)
{
	if (!type_is(type, TYPE_POINTER))
		return type;
	complete_type(parser, position, type);

	const struct type *last = type;

	while (!last->is_foreign && type_is(last, TYPE_POINTER))
		last = type_element(last);
	return last->is_foreign || type_resolve(last)->is_foreign
		       ? pointer_to(parser, position, type_element(type), true)
		       : type;
}
