/* Expanding macros, and taking probe descriptions apart. */
#include "parser/macros.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/description.h"
#include "base/fields.h"
#include "base/glob.h"
#include "base/identity.h"
#include "base/prefix.h"
#include "parser/context.h"

/* Stands for a colon in quotes until the fields have been split. */
enum { QUOTED_COLON = '\1' };
/* Several sources may be given the same arguments, and one that uses an argument is enough. */
static const char *argument_key(struct parser *parser, int index)
{
	const char *key = arena_printf(&parser->scratch, "%d=%s", index,
				       parser->unit.source.arguments[index]);

	return intern(parser, key, strlen(key));
}

static const char *argument_value(struct parser *parser, const char *name, bool as_string)
{
	const struct unit *unit = &parser->unit;
	const unsigned long long index = strtoull(name, NULL, 10);

	if (index < (unsigned)unit->source.argument_count) {
		table_put_name(&parser->used_arguments, argument_key(parser, (int)index), parser);
		return unit->source.arguments[index];
	}
	if (!parser->settings->default_arguments)
		return NULL;
	return as_string ? "" : "0";
}

static const char *variable_value(struct parser *parser, const char *name)
{
	const int part = identity_part_named(name);

	if (part >= 0)
		return arena_printf(&parser->scratch, "%lu",
				    (unsigned long)identity_of_self().ids[part]);
	/* Linux has no projects or tasks; 0 is the system's own on illumos. */
	return strcmp(name, "projid") == 0 || strcmp(name, "taskid") == 0 ? "0" : NULL;
}

static const char *find_macro(struct parser *parser, const char *macro)
{
	const bool as_string = macro[1] == '$';
	const char *name = macro + 1 + as_string;

	return isdigit((unsigned char)*name) ? argument_value(parser, name, as_string)
					     : variable_value(parser, name);
}

static bool is_numbered(const char *macro)
{
	return isdigit((unsigned char)macro[strspn(macro, "$")]);
}

static const char *advice_on(const char *missing)
{
	return is_numbered(missing)
		       ? "$1, $2 and so on are the arguments that follow dtrace's options"
		       : "";
}

const char *macro_value(struct parser *parser, struct position position, const char *macro)
{
	const char *value = find_macro(parser, macro);

	if (!value)
		fail_advising(parser, position, D_MACRO_UNDEF, advice_on(macro),
			      "macro %s %s is not defined",
			      is_numbered(macro) ? "argument" : "variable", macro);
	return value;
}

struct node *late_macro_node(struct parser *parser, struct position position, const char *name,
			     bool as_string)
{
	const int part = identity_part_named(name);

	if (part < 0 && strcmp(name, "target") != 0)
		return NULL;

	struct node *target = node_new(parser, NODE_TARGET, position, NULL, NULL);

	target->text = part < 0 ? "$target" : identity_macros[part];
	if (!as_string)
		return target;
	return node_new(parser, NODE_CALL, position,
			node_name(parser, position, SCOPE_GLOBAL, "lltostr"), target);
}

void check_arguments_used(struct parser *parser)
{
	const struct unit *unit = &parser->unit;

	if (parser->settings->allow_unused_arguments)
		return;
	for (int i = 1; i < unit->source.argument_count; i++) {
		if (!table_get_name(&parser->used_arguments, argument_key(parser, i)))
			fail(parser, (struct position){ 0 }, D_MACRO_UNUSED,
			     "extraneous argument '%s' ($%d is not referenced)",
			     unit->source.arguments[i], i);
	}
}

static size_t macro_length(const char *text)
{
	size_t length = text[1] == '$' ? 2 : 1;
	const bool is_argument = isdigit((unsigned char)text[length]);

	while (is_argument ? isdigit((unsigned char)text[length])
			   : isalnum((unsigned char)text[length]) || text[length] == '_')
		length++;
	return length;
}

static const char *expand_macro(struct parser *parser, struct position position,
				const char *description, const char *macro)
{
	if (strcmp(macro + strspn(macro, "$"), "target") == 0)
		return "$target";

	const char *value = find_macro(parser, macro);

	if (!value)
		fail_advising(parser, position, D_PDESC_INVAL, advice_on(macro),
			      "invalid probe description \"%s\": Undefined macro variable in probe "
			      "description: %s",
			      description, macro);
	return value;
}

/* A pattern that matches only the text between the quotes. */
static const char *unquoted(struct parser *parser, const char *quoted, bool is_whole_field)
{
	const size_t length = strlen(quoted);
	char *name = arena_alloc(&parser->scratch, length), *out = name;
	char *pattern = arena_alloc(&parser->scratch, 2 * length);

	for (size_t i = 1; i + 1 < length; i++) {
		i += quoted[i] == '\\' && strchr("\"\\", quoted[i + 1]);
		*out++ = quoted[i];
	}
	*out = '\0';

	/* Only a pattern without escapes counts as naming its function exactly. */
	const bool escapes = !is_whole_field || strstr(name, "$target") ||
			     (glob_has_wildcards(name) && !glob_is_shortened(name));

	for (out = pattern; *name != '\0'; name++) {
		if (escapes && (strchr("*?[\\", *name) || has_prefix(name, "target")))
			*out++ = '\\';
		*out++ = (char)(*name == ':' ? QUOTED_COLON : *name);
	}
	*out = '\0';
	return pattern;
}

/* Compilers put dollars in the names of functions, as in main::$_0 and step$resume. */
static bool is_in_name(struct parser *parser, const char *text, const char *at, const char *macro)
{
	const bool is_past_provider = memchr(text, ':', (size_t)(at - text)) != NULL;

	if (is_numbered(macro) || strcmp(macro + strspn(macro, "$"), "target") == 0 ||
	    find_macro(parser, macro))
		return false;
	return is_past_provider && (at[-1] != ':' || has_prefix(macro, "$_"));
}

const char *expand_description(struct parser *parser, struct position position, const char *text)
{
	VECTOR(char) out = { 0 };

	for (const char *rest = text; *rest != '\0';) {
		const size_t quoted =
			rest == text || rest[-1] == ':' ? quoted_length(rest, strlen(rest)) : 0;
		const size_t length = quoted	     ? quoted
				      : *rest == '$' ? macro_length(rest)
						     : 1 + strcspn(rest + 1, "$\"");
		const char *piece = arena_strndup(&parser->scratch, rest, length);

		if (quoted)
			piece = unquoted(parser, piece,
					 rest[length] == ':' || rest[length] == '\0');
		else if (*rest == '$' && !is_in_name(parser, text, rest, piece))
			piece = expand_macro(parser, position, text, piece);
		if (out.count + strlen(piece) > DESCRIPTION_SIZE_MAX)
			fail(parser, position, D_PDESC_INVAL,
			     "probe description exceeds the limit of %d bytes",
			     DESCRIPTION_SIZE_MAX);
		while (*piece != '\0')
			arena_push(&parser->scratch, &out, *piece++);
		rest += length;
	}
	return intern(parser, out.items ? out.items : "", out.count);
}

static struct probe_name numbered_probe(struct parser *parser, const struct node *description)
{
	static const char *const fields[] = { "providers", "modules", "functions" };
	const dtrace_probespec_t last_field = parser->unit.source.last_field;
	const unsigned long long id = description->value;

	if (id > UINT32_MAX)
		fail(parser, description->position, D_PDESC_INVAL,
		     "identifier %llu exceeds maximum probe id", id);
	if (last_field != DTRACE_PROBESPEC_NAME)
		fail(parser, description->position, D_PDESC_INVAL,
		     "probe identifier %llu not permitted when specifying %s", id,
		     fields[last_field]);
	if (id == DTRACE_IDNONE)
		fail(parser, description->position, D_PDESC_INVAL,
		     "invalid probe identifier 0: probes are numbered from 1");
	return (struct probe_name){ (dtrace_id_t)id, "", "", "", "" };
}

struct probe_name split_description(struct parser *parser, const struct node *description)
{
	const char *fields[] = { "", "", "", "" };

	if (!description->text)
		return numbered_probe(parser, description);

	const size_t length = strlen(description->text);
	char *text = arena_strdup(&parser->scratch, description->text);

	if (!fields_split(text, parser->unit.source.last_field, fields))
		fail_advising(parser, description->position, D_PDESC_INVAL,
			      "a field with a single colon in it goes in double quotes",
			      "invalid probe description \"%s\": Overspecified probe description",
			      description->text);
	for (char *colon; (colon = memchr(text, QUOTED_COLON, length));)
		*colon = ':';
	return (struct probe_name){ DTRACE_IDNONE, fields[0], fields[1], fields[2], fields[3] };
}
