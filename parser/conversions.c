/* Checking the values of printf(), printa() and their kin against a format's conversions. */
#include <string.h>

#include "parser/actions.h"
#include "parser/format.h"

/* A walk through a format and the types that it consumes. */
struct walk {
	const struct call *call;
	struct signature types;
	uint32_t used;
	uint32_t number; /* of the conversion in hand */
	bool is_printa;
};

static bool is_address(const struct type *type)
{
	return type_is_integer(type) || (type_element(type) && !type_is(type, TYPE_STRING));
}

static bool is_kernel_address(const struct type *type)
{
	return is_address(type) || type_is(type, TYPE_SYMBOL);
}

static bool is_user_address(const struct type *type)
{
	return is_address(type) || type_is(type, TYPE_USER_SYMBOL);
}

static bool is_character(const struct type *type)
{
	return type_is_integer(type) && type_size(type) <= sizeof(int32_t);
}

static bool is_float(const struct type *type)
{
	return type_is(type, TYPE_FLOAT);
}

static bool is_stored_text(const struct type *type)
{
	return type_is_text(type) && type_is_by_reference(type);
}

static bool is_wide_text(const struct type *type)
{
	return type_is(type, TYPE_ARRAY) && type_is_integer(type_element(type)) &&
	       type_size(type_element(type)) == sizeof(int32_t);
}

static bool is_stack(const struct type *type)
{
	return type_is(type, TYPE_STACK);
}

struct conversion {
	const char *letters;
	bool (*accepts)(const struct type *type);
	const char *prototype;
};

static const struct conversion *find_conversion(const struct format_piece *piece)
{
	static const struct conversion wide_text = { "s", is_wide_text, "wchar_t []" };
	static const struct conversion conversions[] = {
		{ "a", is_kernel_address, "pointer or integer" },
		{ "A", is_user_address, "pointer or integer" },
		{ "p", is_address, "pointer or integer" },
		{ "cC", is_character, "char, short, or int" },
		{ "eEfgG", is_float, "float, double, or long double" },
		{ "sSI", is_stored_text, "char [] or string (or use stringof)" },
		{ "k", is_stack, "stack" },
		{ "P", type_is_integer, "uint16_t" },
		{ "TY", type_is_integer, "int64_t" },
		{ "diouxX", type_is_integer, "char, short, int, long, or long long" },
	};
	size_t i = 0;

	if (piece->conversion == 's' && piece->size[0] != '\0')
		return &wide_text;
	while (i + 1 < COUNT_OF(conversions) && !strchr(conversions[i].letters, piece->conversion))
		i++;
	return &conversions[i];
}

static const struct type *next_type(struct walk *walk, const struct format_piece *piece,
				    enum tag tag, const char *what)
{
	if (walk->used == walk->types.count)
		reject(walk->call->checker, tag,
		       "%s( ) prototype mismatch: conversion #%u (%%%s%c) is missing a "
		       "corresponding %s argument",
		       walk->call->name, walk->number, piece->size, piece->conversion, what);
	return walk->types.types[walk->used++];
}

/* Errors about a printf argument point at it; a printa's keys are elsewhere. */
static struct position last_used(const struct walk *walk)
{
	return walk->is_printa ? walk->call->checker->position
			       : walk->call->arguments.items[walk->used]->position;
}

static void check_star(struct walk *walk, const struct format_piece *piece, const char *star)
{
	struct parser *parser = walk->call->checker->parser;
	const struct type *type = next_type(walk, piece, D_PRINTF_DYN_PROTO,
					    arena_printf(&parser->scratch, "\"%s\"", star));

	if (!type_is_integer(type))
		fail(parser, last_used(walk), D_PRINTF_DYN_TYPE,
		     "%s( ) argument #%u is incompatible with conversion #%u prototype:\n"
		     "\tconversion: %% %s %s%c\n\t prototype: int\n\t  argument: %s",
		     walk->call->name, walk->used + 1, walk->number, star, piece->size,
		     piece->conversion, spell(parser, type));
}

static const char *value_name(const struct walk *walk, const struct format_piece *piece)
{
	if (piece->flags & FORMAT_AGGREGATION)
		return "aggregating action";
	return arena_printf(&walk->call->checker->parser->scratch, "%s #%u",
			    walk->is_printa ? "key" : "argument", walk->used + !walk->is_printa);
}

/* Returns the type of the value that the conversion prints. */
static const struct type *check_conversion(struct walk *walk, const struct format_piece *piece)
{
	struct checker *checker = walk->call->checker;
	const struct conversion *conversion = find_conversion(piece);
	const bool of_aggregation = piece->flags & FORMAT_AGGREGATION;

	if (piece->flags & FORMAT_WIDTH_ARGUMENT)
		check_star(walk, piece, "*");
	if (piece->flags & FORMAT_PRECISION_ARGUMENT)
		check_star(walk, piece, ".*");
	if (of_aggregation && !walk->is_printa)
		reject(checker, D_PRINTF_AGG_CONV,
		       "%%@ conversion requires an aggregation and is not for use with %s( )",
		       walk->call->name);

	const struct type *type = of_aggregation
					  ? checker->parser->types.int64
					  : next_type(walk, piece, D_PRINTF_ARG_PROTO, "value");

	/* The prototype's advice, stringof, would fault on an address in a traced program. */
	const char *advice = piece->conversion == 's' && !walk->is_printa && type_is_integer(type)
				     ? "a string in the traced program is fetched with copyinstr()"
				     : "";

	if (!conversion->accepts(type))
		fail_advising(checker->parser, last_used(walk), D_PRINTF_ARG_TYPE, advice,
			      "%s( ) %s is incompatible with conversion #%u prototype:\n"
			      "\tconversion: %%%s%c\n\t prototype: %s\n\t  argument: %s",
			      walk->call->name, value_name(walk, piece), walk->number, piece->size,
			      piece->conversion, conversion->prototype,
			      spell(checker->parser, type));
	return type;
}

/* A record does not say whether it is signed, so the stored format does: %d becomes %u. */
static const char *check_format(struct walk *walk, const char *given)
{
	struct checker *checker = walk->call->checker;
	char *format = arena_strdup(&checker->parser->scratch, given);
	const char *cursor = format;
	struct format_piece piece;
	struct error error;
	int status;

	if (given[0] == '\0')
		reject(checker, D_PRINTF_FMT_EMPTY, "%s( ) format string is empty",
		       walk->call->name);
	while ((status = format_next(&cursor, &piece, &error)) > 0) {
		if (!piece.conversion)
			continue;
		walk->number++;

		const struct type *type = check_conversion(walk, &piece);

		if (piece.conversion == 'd' && piece.size[0] == '\0' && !type_is_signed(type))
			format[cursor - format - 1] = 'u';
	}
	if (status < 0)
		reject(checker, D_SYNTAX, "format conversion #%u %s", walk->number + 1,
		       error.message);
	return format;
}

const char *check_printf_format(const struct call *call, const char *format)
{
	const uint32_t count = call->arguments.count - 1;
	const struct type **types =
		arena_array(&call->checker->parser->scratch, count, sizeof(const struct type *));
	struct walk walk = { .call = call, .types = { types, count } };

	for (uint32_t i = 0; i < count; i++)
		types[i] = call->arguments.items[i + 1]->type;
	format = check_format(&walk, format);
	if (walk.used < count)
		reject(call->checker, D_PRINTF_ARG_EXTRA,
		       "%s( ) prototype mismatch: only %u arguments required by this format string",
		       call->name, walk.used + 1);
	return format;
}

const char *check_printa_format(const struct call *call, const char *format, struct signature key)
{
	struct walk walk = { .call = call, .types = key, .is_printa = true };

	return check_format(&walk, format);
}
