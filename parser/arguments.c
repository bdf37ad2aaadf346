/* The built-in arrays: a probe's typed arguments, and the traced thread's registers. */
#include <limits.h>

#include "parser/check.h"
#include "parser/declare.h"
#include "parser/foreign.h"

static const struct expr *element(struct checker *checker, const struct symbol *array,
				  uint64_t index, const struct type *type)
{
	return expr_new(
		checker,
		(struct expr){ .kind = EXPR_ELEMENT,
			       .type = type,
			       .variable = &array->variable,
			       .is_lvalue = true,
			       .is_writable = array->variable.id == DIF_VAR_UREGS,
			       .left = constant(checker, checker->parser->types.size, index) });
}

static const struct probe_argument *find_argument(struct checker *checker, int64_t index)
{
	const struct parser_host *host = &checker->parser->host;
	const struct probe_name *probe = checker->probe;
	const struct probe_argument *arguments;
	struct refusal refusal = { .tag = D_ARGS_MULTI };

	if (!probe)
		reject(checker, D_ARGS_NONE,
		       "args[ ] may not be referenced outside of a probe clause");

	const int count = host->probe_arguments(host->context, probe, &arguments, &refusal);

	if (count < 0)
		fail_refused(checker->parser, checker->position, &refusal);
	if (index < 0 || index >= count)
		reject(checker, D_ARGS_IDX, "index %lld is out of range for %s:%s:%s:%s args[ ]",
		       (long long)index, probe->provider, probe->module, probe->function,
		       probe->name);
	return &arguments[index];
}

static const struct type *native_type(struct checker *checker,
				      const struct probe_argument *argument, int64_t index)
{
	const struct probe_signature *signature = argument->signature;

	if (!signature)
		return type_spelt(checker->parser, checker->position, argument->native);

	const struct type *type =
		(size_t)index < signature->arguments.count && (int32_t)argument->index >= 0
			? foreign_type(checker->parser, checker->position, signature,
				       signature->arguments.items[index].type)
			: NULL;

	if (!type || !type_is_scalar(type))
		reject(checker, D_ARGS_TYPE,
		       "args[%lld], of type %s, cannot be read: it is no integer or pointer, or "
		       "its register is not certain",
		       (long long)index, argument->native);
	return type;
}

static const struct expr *typed_argument(struct checker *checker, const struct symbol *array,
					 int64_t index)
{
	const struct probe_argument *argument = find_argument(checker, index);
	const struct type *native = native_type(checker, argument, index);
	const struct expr *value = element(checker, array, argument->index, native);

	/* The register holds whatever the caller left above a narrow argument. */
	if (type_is_integer(native))
		value = extended(checker, value, type_size(native) * CHAR_BIT,
				 type_is_signed(native));
	if (!argument->translated)
		return value;

	const struct type *shown =
		type_spelt(checker->parser, checker->position, argument->translated);

	if (types_compatible(shown, native))
		return converted(checker, value, shown);
	value = translation(checker, shown, value);
	if (!value)
		reject(checker, D_ARGS_XLATOR,
		       "translator for args[%lld] from %s to %s is not defined", (long long)index,
		       argument->native, argument->translated);
	return value;
}

const struct expr *builtin_element(struct checker *checker, const struct symbol *array,
				   struct expr_list key)
{
	const char *name = array->variable.name;

	if (key.count != 1)
		reject(checker, D_PROTO_LEN, "%s[ ] prototype mismatch: %u args passed, 1 expected",
		       name, key.count);
	if (!is_integer_constant(key.items[0]))
		reject(checker, D_PROTO_ARG,
		       "%s[ ] argument #1 is incompatible with prototype:\n\tprototype: integer "
		       "constant\n"
		       "\t argument: %s",
		       name, type_of(checker, key.items[0]));

	const int64_t index = (int64_t)key.items[0]->value;

	if (array->variable.id == DIF_VAR_ARGS)
		return typed_argument(checker, array, index);
	if (index < 0)
		reject(checker, D_REGS_IDX, "index %lld is out of range for array %s",
		       (long long)index, name);
	return element(checker, array, (uint64_t)index, checker->parser->types.uint64);
}
