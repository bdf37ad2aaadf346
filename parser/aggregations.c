/* Aggregations: the statements that update them, and the actions that take them as arguments. */
#include "parser/actions.h"
#include "parser/buckets.h"

#define AGGREGATOR(word, number, ...)                                                              \
	{                                                                                          \
		.name = (word), .id = DTRACEAGG_##number, __VA_ARGS__                              \
	}

static const struct builtin aggregators[] = {
	AGGREGATOR("avg", AVG, TAKES(ANY)),
	AGGREGATOR("count", COUNT, ),
	AGGREGATOR("llquantize", LLQUANTIZE, TAKES(ANY, "int32_t", "int32_t", "int32_t", "int32_t"),
		   .is_variadic = true, .since = 7),
	AGGREGATOR("lquantize", LQUANTIZE, TAKES(ANY, "int32_t", "int32_t"), .is_variadic = true),
	AGGREGATOR("max", MAX, TAKES(ANY)),
	AGGREGATOR("min", MIN, TAKES(ANY)),
	AGGREGATOR("quantize", QUANTIZE, TAKES(ANY), .is_variadic = true),
	AGGREGATOR("stddev", STDDEV, TAKES(ANY), .since = 6),
	AGGREGATOR("sum", SUM, TAKES(ANY)),
};

const struct builtin_table builtin_aggregators = { aggregators, COUNT_OF(aggregators) };

static struct action id_action(struct checker *checker, dtrace_actkind_t kind,
			       const struct symbol *aggregation)
{
	return (struct action){ .kind = kind,
				.value = constant(checker, checker->parser->types.int64,
						  aggregation->variable.id) };
}

/* The distributions take an increment after their other arguments. NULL if there is none. */
static const struct expr *increment_of(const struct call *call)
{
	const uint32_t id = call->builtin->id;
	const uint32_t place = id == DTRACEAGG_LLQUANTIZE ? 5 : (id == DTRACEAGG_LQUANTIZE ? 4 : 1);

	if (call->arguments.count <= place)
		return NULL;
	if (!type_is_scalar(call->arguments.items[place]->type))
		reject(call->checker, D_PROTO_ARG,
		       "%s( ) increment value (argument #%u) must be of scalar type", call->name,
		       place + 1);
	if (call->arguments.count > place + 1)
		reject(call->checker, D_PROTO_LEN,
		       "%s( ) prototype mismatch: %u args passed, at most %u expected", call->name,
		       call->arguments.count, place + 1);
	return call->arguments.items[place];
}

/* Every update of one aggregation must use the same function and the same buckets. */
static uint64_t agreed_buckets(const struct call *call, struct symbol *aggregation)
{
	const struct builtin *first = aggregation->first_update.function;
	const char *name = aggregation->variable.name;

	if (first && first != call->builtin)
		reject(call->checker, D_AGG_REDEF,
		       "aggregation redefined: @%s\n\t current: @%s = %s( )\n\tprevious: @%s = %s( "
		       ") : line %u",
		       name, name, call->name, name, first->name, aggregation->first_update.line);

	const uint64_t buckets =
		check_buckets(call, first ? &aggregation->first_update.argument : NULL);

	if (!first) {
		aggregation->first_update.function = call->builtin;
		aggregation->first_update.argument = buckets;
		aggregation->first_update.line = call->checker->position.line;
	}
	return buckets;
}

void lower_aggregation(const struct call *outer, const struct expr *update)
{
	struct checker *checker = outer->checker;

	if (!update->left)
		reject(checker, D_AGG_NULL, "expression has null effect: @%s",
		       update->symbol->variable.name);

	const struct builtin *function = update->left->symbol->builtin;
	const struct call call = { checker, outer->statement, function, function->name,
				   update->left->arguments };
	const struct expr *value = call.arguments.count > 0 ? call.arguments.items[0] : NULL;

	if (value && !type_is_scalar(value->type))
		reject(checker, D_AGG_SCALAR, "%s( ) argument #1 must be of scalar type",
		       call.name);

	const uint64_t buckets = agreed_buckets(&call, update->symbol);
	const struct expr *increment = increment_of(&call);

	call.statement->aggregation = &update->symbol->variable;
	add_action(&call, id_action(checker, DTRACEACT_DIFEXPR, update->symbol));
	for (uint32_t i = 0; i < update->arguments.count; i++) {
		const struct expr *key = update->arguments.items[i];

		if (key->kind == EXPR_ACTION)
			lower_action(&call, key);
		else
			add_action(&call,
				   (struct action){ .kind = DTRACEACT_DIFEXPR, .value = key });
	}
	if (increment)
		add_action(&call, (struct action){ .kind = DTRACEACT_DIFEXPR,
						   .shape = RECORD_NOTHING,
						   .value = increment });
	add_action(&call,
		   (struct action){ .kind = function->id,
				    .argument = buckets,
				    .value = value,
				    .tuple_count = (uint32_t)call.statement->actions.count });
}

/* How one action reports each way in which its arguments can be wrong. */
struct complaints {
	enum tag count;
	enum tag not_aggregation;
	enum tag undefined;
	enum tag not_scalar;
};

static const struct symbol *aggregation_argument(const struct call *call, uint32_t index,
						 const struct complaints *tags)
{
	const struct expr *argument = call->arguments.items[index];

	if (argument->kind != EXPR_AGGREGATION)
		reject_at(call->checker, argument, tags->not_aggregation,
			  "%s( ) argument #%u is incompatible with prototype:\n"
			  "\tprototype: aggregation\n\t argument: %s",
			  call->name, index + 1, type_of(call->checker, argument));
	if (!argument->symbol->first_update.function)
		reject_at(call->checker, argument, tags->undefined, "undefined aggregation: @%s",
			  argument->symbol->variable.name);
	return argument->symbol;
}

/* A job on one aggregation. If it may take a number too, that is a second record. */
static void lower_job(const struct call *call, const struct complaints *tags, uint32_t least,
		      uint32_t most)
{
	struct checker *checker = call->checker;
	const uint32_t count = call->arguments.count;

	if (count < least || count > most)
		reject(checker, tags->count,
		       "%s( ) prototype mismatch: %u args passed, %s%u expected", call->name, count,
		       least == most ? "" : (count < least ? "at least " : "no more than "),
		       count < least ? least : most);

	struct action action =
		id_action(checker, DTRACEACT_LIBACT, aggregation_argument(call, 0, tags));

	action.argument = call->builtin->id;
	add_action(call, action);
	if (most == 1)
		return;
	action.value = count > 1 ? call->arguments.items[1]
				 : constant(checker, checker->parser->types.int64, 0);
	if (!type_is_scalar(action.value->type))
		reject(checker, tags->not_scalar, "%s( ) argument #2 must be of scalar type",
		       call->name);
	add_action(call, action);
}

void lower_clear(const struct call *call)
{
	static const struct complaints tags = { D_CLEAR_PROTO, D_CLEAR_AGGARG, D_CLEAR_AGGBAD,
						D_UNKNOWN };

	lower_job(call, &tags, 1, 1);
}

void lower_normalize(const struct call *call)
{
	static const struct complaints tags = { D_NORMALIZE_PROTO, D_NORMALIZE_AGGARG,
						D_NORMALIZE_AGGBAD, D_NORMALIZE_SCALAR };
	const uint32_t count = call->builtin->id == JOB_NORMALIZE ? 2 : 1;

	lower_job(call, &tags, count, count);
}

void lower_trunc(const struct call *call)
{
	static const struct complaints tags = { D_TRUNC_PROTO, D_TRUNC_AGGARG, D_TRUNC_AGGBAD,
						D_TRUNC_SCALAR };

	lower_job(call, &tags, 1, 2);
}

static void check_same_key(struct checker *checker, const struct variable *a,
			   const struct variable *b)
{
	if (a->key.count != b->key.count)
		reject(checker, D_PRINTA_AGGKEY,
		       "printa( ): @%s and @%s do not have matching key signatures: @%s has %u "
		       "key%s, @%s has %u key%s",
		       a->name, b->name, a->name, a->key.count, a->key.count == 1 ? "" : "s",
		       b->name, b->key.count, b->key.count == 1 ? "" : "s");
	for (uint32_t i = 0; i < a->key.count; i++) {
		if (!types_compatible(a->key.types[i], b->key.types[i]))
			reject(checker, D_PRINTA_AGGPROTO,
			       "printa( ): @%s[ ] key #%u is incompatible with @%s:\n%9s key #%u: "
			       "%s\n%9s key #%u: %s",
			       b->name, i + 1, a->name, a->name, i + 1,
			       spell(checker->parser, a->key.types[i]), b->name, i + 1,
			       spell(checker->parser, b->key.types[i]));
	}
}

void lower_printa(const struct call *call)
{
	static const struct complaints tags = { D_PRINTA_PROTO, D_PRINTA_AGGARG, D_PRINTA_AGGBAD,
						D_UNKNOWN };
	const struct expr *format = call->arguments.items[0];
	const uint32_t start = format->kind == EXPR_STRING;

	if (call->arguments.count == start)
		reject(call->checker, tags.count,
		       "printa( ) prototype mismatch: 1 args passed, 2 expected");

	const struct variable *first = &aggregation_argument(call, start, &tags)->variable;

	for (uint32_t i = start; i < call->arguments.count; i++) {
		const struct symbol *aggregation = aggregation_argument(call, i, &tags);

		check_same_key(call->checker, first, &aggregation->variable);
		add_action(call, id_action(call->checker, DTRACEACT_PRINTA, aggregation));
	}
	if (start > 0)
		call->statement->actions.items[0].format =
			check_printa_format(call, format->text, first->key);
}
