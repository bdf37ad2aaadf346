/* The built-in arrays: a probe's typed arguments, and the traced thread's registers. */
#include <limits.h>

#include "parser/check.h"
#include "parser/declare.h"
#include "parser/foreign.h"

enum { BY_VALUE_MAX = 256 };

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

static const char *why_unreadable(int32_t place)
{
	switch (place) {
	case PLACE_IN_OTHER_REGISTER:
		return "some of it is in a register that no argN holds";
	case PLACE_NOT_BY_THE_ABI:
		return "the function has another calling convention";
	case PLACE_NOT_PASSED:
		return "the function does not use it, so its callers may not pass it";
	case PLACE_UP_TO_RUST:
		return "Rust does not fix how a function with a compound value passes it and those "
		       "after it";
	default:
		return place < 0 ? "its place is not certain"
				 : "it is no integer, pointer, or struct of up to 256 bytes";
	}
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

	if (!type || !(type_is_scalar(type) || (type_is_record(type) && type_size(type) > 0 &&
						type_size(type) <= BY_VALUE_MAX)))
		reject(checker, D_ARGS_TYPE, "args[%lld], of type %s, cannot be read: %s",
		       (long long)index, argument->native,
		       why_unreadable((int32_t)argument->index));
	return type;
}

/* A struct that is passed by value lies in one argN after another. */
static const struct expr *record_argument(struct checker *checker, const struct symbol *array,
					  uint64_t first, const struct type *type)
{
	struct expr_list words = { .count = (uint32_t)(align_up(type_size(type), sizeof(uint64_t)) /
						       sizeof(uint64_t)) };

	words.items =
		arena_array(&checker->parser->scratch, words.count, sizeof(const struct expr *));
	for (uint32_t i = 0; i < words.count; i++)
		words.items[i] = element(checker, array, first + i, checker->parser->types.uint64);
	return record_of_words(checker, type, words);
}

static const struct expr *typed_argument(struct checker *checker, const struct symbol *array,
					 int64_t index)
{
	const struct probe_argument *argument = find_argument(checker, index);
	const struct type *native = native_type(checker, argument, index);
	const struct expr *value =
		argument->signature && type_is_record(native)
			? record_argument(checker, array, argument->index, native)
			: element(checker, array, argument->index, native);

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
