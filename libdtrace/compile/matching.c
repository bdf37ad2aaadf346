/* Answers the parser's questions about probes, asking the driver once for each description. */
#include <errno.h>
#include <string.h>

#include "base/prefix.h"
#include "base/signature.h"
#include "driver/driver.h"
#include "libdtrace/compile/compiler.h"
#include "parser/attributes.h"

struct description {
	dtrace_probedesc_t pattern; /* the key */
	dtrace_probedesc_t first;
	dtrace_attribute_t attributes;
	bool is_known;
	bool has_arguments;
	bool arguments_differ;
	uint32_t matches;
	const struct probe_signature
		*signature; /* of the first probe, if its types are a program's */
	dtrace_probedesc_t typed;
	VECTOR(struct probe_argument) arguments;
	struct compiler *compiler;
};

void forget_descriptions(struct compiler *compiler)
{
	table_free(&compiler->descriptions);
	arena_free(&compiler->description_arena);
}

static struct description *description_of(struct compiler *compiler, const struct probe_name *probe,
					  struct refusal *refusal)
{
	const struct description fresh = { .pattern = driver_pattern(compiler->dtp, probe),
					   .compiler = compiler };
	struct description *description =
		table_get(&compiler->descriptions, &fresh.pattern, sizeof(fresh.pattern));

	if (description)
		return description;
	description = arena_copy(&compiler->description_arena, &fresh, sizeof(fresh));
	if (description && table_put(&compiler->descriptions, &description->pattern,
				     sizeof(fresh.pattern), description))
		return description;
	error_no_memory(&refusal->error);
	return NULL;
}

/* A program may be compiled for a process that is chosen only when it is loaded. */
static bool awaits_target(const struct compiler *compiler, const struct probe_name *probe)
{
	const char *const fields[] = { probe->provider, probe->module, probe->function,
				       probe->name };

	for (size_t i = 0; i < COUNT_OF(fields); i++) {
		if (strstr(fields[i], DOF_TARGET_SYMBOL))
			return compiler->dtp->target == 0;
	}
	return false;
}

static int refuse_unmatched(struct compiler *compiler, const dtrace_probedesc_t *pattern,
			    struct refusal *refusal)
{
	if (pattern->dtpd_id != DTRACE_IDNONE) {
		refuse_from_handle(compiler, refusal);
		return error_prefix(&refusal->error, "invalid probe identifier %u",
				    pattern->dtpd_id);
	}
	if (dtrace_errno(compiler->dtp) != EDT_NOPROBE)
		return refuse_from_handle(compiler, refusal);
	if (compiler_flags(compiler) & DTRACE_C_ZDEFS)
		return 0;
	refusal->tag = D_PDESC_ZERO;
	/* The handle has a message of its own only if the driver knows the cause. */
	const char *cause = buffer_text(&compiler->dtp->error_message);

	error_set(&refusal->error, EDT_NOPROBE,
		  "probe description %s:%s:%s:%s does not match any probes%s%s",
		  pattern->dtpd_provider, pattern->dtpd_mod, pattern->dtpd_func, pattern->dtpd_name,
		  *cause ? ": " : "", cause);
	advise_probe(compiler->dtp, pattern, refusal->advice);
	return -1;
}

int find_probes(void *context, struct probe_name *probe, dtrace_attribute_t *attributes,
		struct refusal *refusal)
{
	struct compiler *compiler = context;
	struct description *description = description_of(compiler, probe, refusal);
	dtrace_attribute_t of_arguments;

	if (!description)
		return -1;

	const dtrace_probedesc_t *named = probe->id ? &description->first : &description->pattern;

	if (!description->is_known) {
		if (!awaits_target(compiler, probe) &&
		    first_probe(compiler->dtp, &description->pattern, &description->first) < 0 &&
		    refuse_unmatched(compiler, &description->pattern, refusal) < 0)
			return -1;
		description->attributes = pattern_attributes(compiler->dtp, named, &of_arguments);
		description->is_known = true;
	}
	if (probe->id)
		*probe = (struct probe_name){ probe->id, named->dtpd_provider, named->dtpd_mod,
					      named->dtpd_func, named->dtpd_name };
	*attributes = description->attributes;
	return 0;
}

int require_matches(struct compiler *compiler, const struct dof_program *program)
{
	struct refusal refusal = { 0 };
	dtrace_attribute_t attributes;
	int status = 0;

	for (size_t i = 0; i < program->enablings.count && status == 0; i++) {
		const struct dof_probe_pattern *given = &program->enablings.items[i].probe;
		struct probe_name probe = { given->id, given->provider, given->module,
					    given->function, given->name };

		status = find_probes(compiler, &probe, &attributes, &refusal);
	}
	forget_descriptions(compiler);
	if (status == 0)
		return 0;
	return handle_fail(compiler->dtp, refusal.error.code, "%s%s%s", refusal.error.message,
			   refusal.advice[0] ? "\n" : "", refusal.advice);
}

static bool same_argument(const struct probe_argument *known, const dtrace_argdesc_t *argument)
{
	return known->index == (uint32_t)argument->dtargd_mapping &&
	       strcmp(known->native, argument->dtargd_native) == 0 &&
	       strcmp(known->translated ? known->translated : "", argument->dtargd_xlate) == 0;
}

static bool add_argument(struct description *description, const dtrace_argdesc_t *argument)
{
	struct arena *arena = &description->compiler->description_arena;
	const dtrace_argdesc_t *kept = arena_copy(arena, argument, sizeof(*argument));

	return kept && arena_push(arena, &description->arguments,
				  (struct probe_argument){
					  kept->dtargd_native,
					  kept->dtargd_xlate[0] ? kept->dtargd_xlate : NULL,
					  (uint32_t)kept->dtargd_mapping, description->signature });
}

static int take_signature(struct description *description, const dtrace_probedesc_t *probe)
{
	dtrace_hdl_t *dtp = description->compiler->dtp;
	struct driver_signature request = { probe->dtpd_id, &description->compiler->arena, NULL };

	if (handle_ioctl(dtp, DRIVERIOC_SIGNATURE, &request) < 0 && errno == ENOMEM)
		return handle_fail_code(dtp, EDT_NOMEM);
	description->signature = request.signature;
	description->typed = *probe;
	return rest_on(description->compiler, request.signature);
}

/* The probe of a library that is not yet loaded takes its types from the library's file. */
static int foresee_arguments(struct description *description, struct refusal *refusal)
{
	const dtrace_probedesc_t *pattern = &description->pattern;
	struct arena *arena = &description->compiler->description_arena;
	const struct type_query query = {
		FOREIGN_FUNCTION,
		arena_printf(arena, "%s`%s", pattern->dtpd_provider, pattern->dtpd_mod),
		arena_printf(arena, "%s:%s", pattern->dtpd_func, pattern->dtpd_name)
	};
	const struct probe_signature *signature = NULL;

	if (!query.scope || !query.name)
		return error_no_memory(&refusal->error);
	if (!pattern->dtpd_mod[0] || description->arguments.count > 0 ||
	    description->arguments_differ)
		return 0;
	if (find_foreign_type(description->compiler, &query, &signature, refusal) < 0)
		return -1;
	for (size_t i = 0; signature && i < signature->arguments.count; i++) {
		const struct foreign_argument *given = &signature->arguments.items[i];

		description->matches = 1;
		if (!arena_push(arena, &description->arguments,
				(struct probe_argument){ given->name, NULL, (uint32_t)given->place,
							 signature }))
			return error_no_memory(&refusal->error);
	}
	return 0;
}

/* A type's name stands for one layout only within a module. */
static bool is_from_elsewhere(const struct description *description,
			      const dtrace_probedesc_t *probe)
{
	return description->signature &&
	       (strcmp(probe->dtpd_provider, description->typed.dtpd_provider) != 0 ||
		strcmp(probe->dtpd_mod, description->typed.dtpd_mod) != 0);
}

/* The first probe's arguments are kept, and each later probe's are compared with them. */
static int visit_probe(dtrace_hdl_t *dtp, const dtrace_probedesc_t *probe, void *argument)
{
	struct description *description = argument;
	dtrace_argdesc_t described;
	size_t count = 0;

	for (; describe_argument(dtp, probe->dtpd_id, (int)count, &described); count++) {
		if (description->matches == 0 && count == 0 &&
		    take_signature(description, probe) < 0)
			return -1;
		if (description->matches == 0 && !add_argument(description, &described))
			return handle_fail_code(dtp, EDT_NOMEM);
		description->arguments_differ |=
			count >= description->arguments.count ||
			!same_argument(&description->arguments.items[count], &described);
	}
	description->matches++;
	description->arguments_differ |= count != description->arguments.count ||
					 (count == 0 && description->matches > 1) ||
					 is_from_elsewhere(description, probe);
	return description->arguments_differ;
}

static int gather_arguments(struct description *description)
{
	dtrace_hdl_t *dtp = description->compiler->dtp;

	if (description->pattern.dtpd_id != DTRACE_IDNONE)
		return visit_probe(dtp, &description->pattern, description);
	return dtrace_probe_iter(dtp, &description->pattern, visit_probe, description);
}

int probe_arguments(void *context, const struct probe_name *probe,
		    const struct probe_argument **arguments, struct refusal *refusal)
{
	struct compiler *compiler = context;
	struct description *description = description_of(compiler, probe, refusal);

	if (!description)
		return -1;
	if (awaits_target(compiler, probe))
		return error_set(&refusal->error, EINVAL,
				 "args[ ] of a $target probe needs the process: use -c or -p");
	if (!description->has_arguments && gather_arguments(description) < 0 &&
	    dtrace_errno(compiler->dtp) != EDT_NOPROBE)
		return refuse_from_handle(compiler, refusal);
	description->has_arguments = true;
	if (foresee_arguments(description, refusal) < 0)
		return -1;
	if (description->matches == 0)
		return error_set(&refusal->error, EDT_NOPROBE,
				 "args[ ] may not be referenced because probe description "
				 "%s:%s:%s:%s matches no probe yet%s",
				 probe->provider, probe->module, probe->function, probe->name,
				 has_prefix(probe->provider, "pid")
					 ? ": name the library and the function in full, and give "
					   "the library's directory with -x moduledir"
					 : "");
	if (description->arguments_differ)
		return error_set(&refusal->error, EDT_UNSTABLE,
				 "args[ ] may not be referenced because probe description "
				 "%s:%s:%s:%s matches an "
				 "unstable set of probes",
				 probe->provider, probe->module, probe->function, probe->name);
	*arguments = description->arguments.items;
	return (int)description->arguments.count;
}

bool has_dependency(void *context, enum dependency_kind kind, const char *name)
{
	struct compiler *compiler = context;
	dtrace_providerdesc_t provider = { 0 };

	if (kind == DEPENDS_ON_LIBRARY)
		return has_library(compiler, name);
	/* The only module is the kernel itself, under any of its usual names. */
	if (kind == DEPENDS_ON_MODULE)
		return strcmp(name, "vmlinux") == 0 || strcmp(name, "genunix") == 0 ||
		       strcmp(name, "unix") == 0;
	snprintf(provider.dtvd_name, sizeof(provider.dtvd_name), "%s", name);
	return handle_ioctl(compiler->dtp, DTRACEIOC_PROVIDER, &provider) == 0;
}
