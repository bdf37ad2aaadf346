/* The tracing functions: what each accepts, and the actions that it becomes. */
#include "parser/actions.h"

#include <string.h>

void add_action(const struct call *call, struct action action)
{
	struct checker *checker = call->checker;

	if (action.value)
		require_value(checker, action.value);
	if (action.value && action.shape == RECORD_VALUE && type_size(action.value->type) == 0)
		reject_at(checker, action.value, D_TRACE_VOID, "%s( ) may not be applied to %s",
			  call->name,
			  type_is(action.value->type, TYPE_VOID) ? "a void expression"
								 : "an incomplete type");
	action.position = checker->position;
	arena_push(&checker->parser->scratch, &call->statement->actions, action);
}

static const struct expr *argument(const struct call *call, uint32_t index)
{
	return index < call->arguments.count ? call->arguments.items[index] : NULL;
}

/* An action that records its one argument, if it has one. */
static void lower_plain(const struct call *call)
{
	add_action(call, (struct action){ .kind = call->builtin->id, .value = argument(call, 0) });
}

static void lower_exit(const struct call *call)
{
	add_action(call, (struct action){ .kind = DTRACEACT_EXIT,
					  .value = argument(call, 0),
					  .shape = RECORD_INTEGER,
					  .size = sizeof(int32_t) });
}

static bool is_ucaller(const struct expr *value)
{
	return value->kind == EXPR_VARIABLE && value->variable->scope == SCOPE_GLOBAL &&
	       value->variable->id == DIF_VAR_UCALLER;
}

/* A return address lies in the next function if the call was the last instruction of its own. */
static void lower_symbol(const struct call *call)
{
	const bool is_return_address = DTRACEACT_CLASS(call->builtin->id) == DTRACEACT_PROC &&
				       is_ucaller(argument(call, 0));

	add_action(call,
		   (struct action){ .kind = call->builtin->id,
				    .argument = is_return_address ? DTRACE_USYM_RETURN_ADDRESS : 0,
				    .value = argument(call, 0),
				    .shape = RECORD_INTEGER,
				    .size = sizeof(uint64_t) });
}

static void lower_traced(const struct call *call, enum tag void_tag, enum tag dynamic_tag,
			 enum tag aggregation_tag)
{
	const struct expr *value = argument(call, 0);

	if (type_is(value->type, TYPE_VOID))
		reject(call->checker, void_tag, "%s( ) may not be applied to a void expression",
		       call->name);
	if (value->kind == EXPR_TRANSLATION)
		reject(call->checker, dynamic_tag,
		       "%s( ) may not be applied to a translated pointer", call->name);
	if (value->kind == EXPR_AGGREGATION)
		reject(call->checker, aggregation_tag,
		       "%s( ) may not be applied to an aggregation%s", call->name,
		       aggregation_tag == D_PRINT_AGG ? " -- did you mean printa()?" : "");
	add_action(call, (struct action){ .kind = DTRACEACT_DIFEXPR, .value = value });
}

static void lower_trace(const struct call *call)
{
	lower_traced(call, D_TRACE_VOID, D_TRACE_DYN, D_TRACE_AGG);
}

static void lower_print(const struct call *call)
{
	lower_traced(call, D_PRINT_VOID, D_PRINT_DYN, D_PRINT_AGG);
	call->statement->printed = argument(call, 0)->type;
}

static bool is_constant_from(const struct expr *expr, int64_t least)
{
	return is_integer_constant(expr) && (int64_t)expr->value >= least &&
	       expr->value <= UINT32_MAX;
}

static void lower_tracemem(const struct call *call)
{
	struct checker *checker = call->checker;
	const struct expr *address = argument(call, 0);
	const struct expr *size = argument(call, 1);
	const struct expr *shown = argument(call, 2);

	if (!type_is_integer(address->type) && !type_element(address->type))
		reject(checker, D_TRACEMEM_ADDR,
		       "tracemem( ) argument #1 is incompatible with prototype:\n"
		       "\tprototype: pointer or integer\n\t argument: %s",
		       type_of(checker, address));
	if (!is_constant_from(size, 1))
		reject(checker, D_TRACEMEM_SIZE,
		       "tracemem( ) argument #2 must be a non-zero positive integral constant "
		       "expression");
	if (argument(call, 3))
		reject(checker, D_TRACEMEM_ARGS,
		       "tracemem ( ) prototype mismatch: expected at most 3 args");
	if (shown && !type_is_scalar(shown->type))
		reject(checker, D_TRACEMEM_DYNSIZE,
		       "tracemem ( ) dynamic size (argument #3) must be of scalar type");
	if (shown)
		add_action(call, (struct action){ .kind = DTRACEACT_TRACEMEM_DYNSIZE,
						  .value = shown,
						  .shape = RECORD_INTEGER,
						  .size = sizeof(uint64_t) });
	if (type_resolve(address->type)->is_userland)
		address = subroutine(checker, DIF_SUBR_COPYIN, address->type,
				     list_of(checker, address, size));
	add_action(call, (struct action){ .kind = DTRACEACT_TRACEMEM,
					  .value = address,
					  .shape = RECORD_MEMORY,
					  .size = (uint32_t)size->value });
}

static void lower_stack(const struct call *call)
{
	const struct expr *frames = argument(call, 0);

	if (argument(call, 1))
		reject(call->checker, D_STACK_PROTO,
		       "stack( ) prototype mismatch: too many arguments");
	if (frames && !is_constant_from(frames, 1))
		reject(call->checker, D_STACK_SIZE,
		       "stack( ) size must be a non-zero positive integral constant expression");
	add_action(call, (struct action){ .kind = DTRACEACT_STACK,
					  .argument = frames ? frames->value : 0 });
}

static void lower_ustack(const struct call *call)
{
	const struct expr *frames = argument(call, 0);
	const struct expr *string_size = argument(call, 1);

	if (frames && !is_constant_from(frames, 1))
		reject(call->checker, D_USTACK_FRAMES,
		       "ustack( ) argument #1 must be a non-zero positive integer constant");
	if (string_size && !is_constant_from(string_size, 0))
		reject(call->checker, D_USTACK_STRSIZE,
		       "ustack( ) argument #2 must be a positive integer constant");
	if (argument(call, 2))
		reject(call->checker, D_USTACK_PROTO,
		       "ustack( ) prototype mismatch: too many arguments");
	add_action(call, (struct action){ .kind = call->builtin->id,
					  .argument = DTRACE_USTACK_ARG(
						  frames ? frames->value : 0,
						  string_size ? string_size->value : 0) });
}

/* The consumer takes this path to mean standard output as it first was. */
#define FREOPEN_RESTORE "."

static void lower_printf(const struct call *call)
{
	const struct expr *given = argument(call, 0);
	const bool reopens = call->builtin->id == DTRACEACT_FREOPEN;

	if (given->kind != EXPR_STRING || !type_is(given->type, TYPE_STRING))
		reject_at(call->checker, given, D_PRINTF_ARG_FMT,
			  "%s( ) argument #1 is incompatible with prototype:\n"
			  "\tprototype: string constant\n\t argument: %s",
			  call->name, type_of(call->checker, given));
	if (reopens && strcmp(given->text, FREOPEN_RESTORE) == 0)
		reject(call->checker, D_FREOPEN_INVALID, "freopen( ) argument #1 cannot be \"%s\"",
		       given->text);

	const char *format = check_printf_format(call, reopens && !given->text[0] ? FREOPEN_RESTORE
										  : given->text);

	add_action(call, (struct action){ .kind = call->builtin->id,
					  .format = format,
					  .value = argument(call, 1) });
	for (uint32_t i = 2; i < call->arguments.count; i++)
		add_action(call, (struct action){ .kind = call->builtin->id,
						  .value = argument(call, i) });
}

static void add_job(const struct call *call, const struct expr *value)
{
	struct checker *checker = call->checker;

	add_action(call,
		   (struct action){
			   .kind = DTRACEACT_LIBACT,
			   .argument = call->builtin->id,
			   .value = value ? value
					  : constant(checker, checker->parser->types.int64, 0) });
}

static void lower_ftruncate(const struct call *call)
{
	add_job(call, NULL);
}

static void lower_setopt(const struct call *call)
{
	add_job(call, as_string(call->checker, argument(call, 0)));
	add_job(call, argument(call, 1) ? as_string(call->checker, argument(call, 1)) : NULL);
}

#define ACTION(word, number, function, ...)                                                        \
	{                                                                                          \
		.name = (word), .id = (number), .lower = (function), __VA_ARGS__                   \
	}
#define NAMING_ACTION(word, number, result)                                                        \
	ACTION(word, number, lower_symbol, .type = (result), TAKES("uintptr_t"), .since = 2)

static const struct builtin actions[] = {
	ACTION("breakpoint", DTRACEACT_BREAKPOINT, lower_plain, ),
	ACTION("chill", DTRACEACT_CHILL, lower_plain, TAKES("int")),
	ACTION("clear", JOB_CLEAR, lower_clear, .is_variadic = true),
	ACTION("commit", DTRACEACT_COMMIT, lower_plain, TAKES("int")),
	ACTION("denormalize", JOB_DENORMALIZE, lower_normalize, .is_variadic = true),
	ACTION("discard", DTRACEACT_DISCARD, lower_plain, TAKES("int")),
	ACTION("exit", DTRACEACT_EXIT, lower_exit, TAKES("int")),
	ACTION("freopen", DTRACEACT_FREOPEN, lower_printf, TAKES(ANY), .is_variadic = true,
	       .since = 1),
	ACTION("ftruncate", JOB_FTRUNCATE, lower_ftruncate, ),
	ACTION("jstack", DTRACEACT_JSTACK, lower_ustack, .type = "stack", .is_variadic = true),
	ACTION("normalize", JOB_NORMALIZE, lower_normalize, .is_variadic = true),
	ACTION("panic", DTRACEACT_PANIC, lower_plain, ),
	ACTION("print", DTRACEACT_DIFEXPR, lower_print, TAKES(ANY), .since = 9),
	ACTION("printa", DTRACEACT_PRINTA, lower_printa, TAKES(ANY), .is_variadic = true),
	ACTION("printf", DTRACEACT_PRINTF, lower_printf, TAKES(ANY), .is_variadic = true),
	ACTION("raise", DTRACEACT_RAISE, lower_plain, TAKES("int")),
	ACTION("setopt", JOB_SETOPT, lower_setopt, TAKES(TEXT, TEXT), .optional = 1, .since = 2),
	ACTION("speculate", DTRACEACT_SPECULATE, lower_plain, TAKES("int")),
	ACTION("stack", DTRACEACT_STACK, lower_stack, .type = "stack", .is_variadic = true),
	ACTION("stop", DTRACEACT_STOP, lower_plain, ),
	ACTION("system", DTRACEACT_SYSTEM, lower_printf, TAKES(ANY), .is_variadic = true),
	ACTION("trace", DTRACEACT_DIFEXPR, lower_trace, TAKES(ANY)),
	ACTION("tracemem", DTRACEACT_TRACEMEM, lower_tracemem, TAKES(ANY, "size_t"),
	       .is_variadic = true),
	ACTION("trunc", JOB_TRUNC, lower_trunc, .is_variadic = true),
	ACTION("ustack", DTRACEACT_USTACK, lower_ustack, .type = "stack", .is_variadic = true),
	NAMING_ACTION("func", DTRACEACT_SYM, "_symaddr"),
	NAMING_ACTION("mod", DTRACEACT_MOD, "_symaddr"),
	NAMING_ACTION("sym", DTRACEACT_SYM, "_symaddr"),
	NAMING_ACTION("uaddr", DTRACEACT_UADDR, "_usymaddr"),
	NAMING_ACTION("ufunc", DTRACEACT_USYM, "_usymaddr"),
	NAMING_ACTION("umod", DTRACEACT_UMOD, "_usymaddr"),
	NAMING_ACTION("usym", DTRACEACT_USYM, "_usymaddr"),
};

const struct builtin_table builtin_actions = { actions, COUNT_OF(actions) };

void lower_action(const struct call *outer, const struct expr *action)
{
	const struct builtin *builtin = action->symbol->builtin;
	const struct call call = { outer->checker, outer->statement, builtin, builtin->name,
				   action->arguments };

	builtin->lower(&call);
}

struct statement lower_statement(struct checker *checker, const struct expr *expr)
{
	struct statement statement = { 0 };
	const struct call call = { .checker = checker, .statement = &statement, .name = "trace" };

	if (expr->kind == EXPR_AGGREGATION)
		lower_aggregation(&call, expr);
	else if (expr->kind == EXPR_ACTION && expr->symbol->kind == SYMBOL_ACTION)
		lower_action(&call, expr);
	else
		add_action(&call, (struct action){ .kind = DTRACEACT_DIFEXPR,
						   .shape = RECORD_NOTHING,
						   .value = expr });
	return statement;
}
