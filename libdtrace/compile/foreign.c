/*
 * Answers the parser's questions about types that a source does not define. The traced program is
 * asked first. The kernel is asked only once the source has failed to compile without it, so a
 * script that can do without the kernel's names never means anything else because of them.
 */
#include <errno.h>
#include <string.h>

#include "driver/driver.h"
#include "libdtrace/compile/compiler.h"

int rest_on(struct compiler *compiler, const struct probe_signature *signature)
{
	struct kernel_lookup *kernel = &compiler->kernel;

	if (!signature)
		return 0;
	if (!scope_is_kernel(signature->scope))
		return signature->origin
			       ? dtrace_setopt(compiler->dtp, "buildid", signature->origin)
			       : 0;
	if (kernel->reach < REACH_MARKED_NAMES)
		kernel->reach = REACH_MARKED_NAMES;
	if (!signature->origin || signature->origin == kernel->last_origin)
		return 0;
	kernel->last_origin = signature->origin;
	return dtrace_setopt(compiler->dtp, "kernelid", signature->origin);
}

/* A caller's own vector need not know the request, and with no driver there is nothing to ask. */
static int ask_driver(dtrace_hdl_t *dtp, const struct type_query *query,
		      const struct probe_signature **answer, struct error *error)
{
	struct driver_type request = { query, NULL };

	if (!only_compiles(dtp) && handle_ioctl(dtp, DRIVERIOC_TYPE, &request) < 0 &&
	    errno != ENOTTY && errno != EINVAL && handle_ioctl(dtp, DRIVERIOC_EXPLAIN, error) == 0)
		return -1;
	*answer = request.answer;
	return 0;
}

/* A refusal may have nothing to do with what is wrong in the source, so it is only kept. */
static int ask_kernel(struct compiler *compiler, struct type_query query,
		      const struct probe_signature **answer, struct error *error)
{
	struct kernel_lookup *kernel = &compiler->kernel;
	const bool has_scope = query.scope[0] != '\0';
	const bool is_tag = query.kind <= FOREIGN_ENUM;
	const enum kernel_reach needed = has_scope || is_tag ? REACH_MARKED_NAMES : REACH_ALL_NAMES;

	if (needed > kernel->reach) {
		if (kernel->wanted <= kernel->reach_at_start || needed < kernel->wanted)
			kernel->wanted = needed;
		return 0;
	}
	query.scope = has_scope ? query.scope : KERNEL_MODULE;
	if (ask_driver(compiler->dtp, &query, answer, error) == 0)
		return 0;
	if (query.kind == FOREIGN_VARIABLE)
		kernel->variable_refusal = *error;
	else if (is_tag && (has_scope || error->code != EPERM))
		kernel->type_refusal = *error;
	return error->code == ENOMEM ? -1 : 0;
}

int find_foreign_type(void *context, const struct type_query *query,
		      const struct probe_signature **answer, struct refusal *refusal)
{
	struct compiler *compiler = context;
	const bool is_kernels = scope_is_kernel(query->scope);

	*answer = NULL;
	if (!is_kernels && ask_driver(compiler->dtp, query, answer, &refusal->error) < 0)
		return -1;
	if (!*answer && (is_kernels || !query->scope[0]) && query->kind != FOREIGN_FUNCTION &&
	    ask_kernel(compiler, *query, answer, &refusal->error) < 0)
		return -1;
	return rest_on(compiler, *answer) < 0 ? refuse_from_handle(compiler, refusal) : 0;
}

int has_kernel_symbol(struct compiler *compiler, const char *name)
{
	const struct type_query query = kernel_variable_query(&compiler->description_arena, name);
	const struct probe_signature *answer = NULL;
	struct error error;

	if (!query.scope || ask_kernel(compiler, query, &answer, &error) < 0)
		return -1;
	return answer != NULL;
}

bool reach_further(struct compiler *compiler)
{
	struct kernel_lookup *kernel = &compiler->kernel;

	if (dtrace_errno(compiler->dtp) != EDT_COMPILER)
		return false;
	if (kernel->wanted > kernel->reach_at_start) {
		if (kernel->wanted > kernel->reach)
			kernel->reach = kernel->wanted;
		kernel->reach_at_start = kernel->reach;
		return true;
	}

	const enum tag tag = parser_tag(compiler->parser);
	const bool lacks_type = tag == D_OP_INCOMPLETE || tag == D_DECL_INCOMPLETE ||
				tag == D_SIZEOF_TYPE || tag == D_OFFSETOF_TYPE;
	const struct error *refusal =
		lacks_type ? &kernel->type_refusal : &kernel->variable_refusal;

	if (refusal->code && (lacks_type || tag == D_IDENT_UNDEF || tag == D_ASRELO))
		buffer_printf(&compiler->dtp->error_message, "\n%s", refusal->message);
	return false;
}
