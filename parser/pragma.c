/* Carrying out directives. */
#include "parser/pragma.h"

#include <ctype.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include "base/prefix.h"
#include "parser/attributes.h"
#include "parser/context.h"
#include "parser/literals.h"
#include "parser/providers.h"

/* A directive whose first words have been taken. */
struct directive {
	struct parser *parser;
	struct position position;
	const char *text;
	const char *name;
	const char *const *words;
	size_t count;
	uint32_t *line;
};

struct handler {
	const char *name;
	void (*run)(struct directive *directive);
};

static const char *skip_blanks(const char *text)
{
	for (;;) {
		const bool has_slash = text[0] == '/';
		const char *comment_end =
			has_slash && text[1] == '*' ? strstr(text + 2, "*/") : NULL;

		if (comment_end)
			text = comment_end + 2;
		else if (has_slash && text[1] == '/')
			text += strlen(text);
		else if (isspace((unsigned char)*text) ||
			 (*text == '\\' && isspace((unsigned char)text[1])))
			text++;
		else
			return text;
	}
}

static size_t word_length(const char *text)
{
	size_t length = 1;

	if (*text != '"')
		return strcspn(text, " \t\f\v\r\n");
	while (text[length] != '\0' && text[length] != '"')
		length += text[length] == '\\' && text[length + 1] != '\0' ? 2 : 1;
	return length + (text[length] == '"');
}

static void split_words(struct directive *directive, const char *text)
{
	struct arena *arena = &directive->parser->scratch;
	VECTOR(const char *) words = { 0 };

	for (text = skip_blanks(text); *text != '\0'; text = skip_blanks(text)) {
		const size_t length = word_length(text);
		const char *word = arena_strndup(arena, text, length);

		arena_push(arena, &words,
			   *word == '"' ? macro_string(directive->parser, word) : word);
		text += length;
	}
	directive->words = words.items;
	directive->count = words.count;
}

static noreturn void malformed(const struct directive *directive, const char *usage)
{
	fail(directive->parser, directive->position, D_PRAGMA_MALFORM, "malformed #pragma %s %s",
	     directive->name, usage);
}

static void set_option(struct directive *directive)
{
	struct parser *parser = directive->parser;
	struct refusal refusal = { .tag = D_PRAGMA_OPTSET };

	if (directive->count == 0)
		malformed(directive, "<option>=<val>");
	if (directive->count > 1)
		fail(parser, directive->position, D_PRAGMA_MALFORM,
		     "superfluous arguments specified for #pragma option");

	char *value = arena_strdup(&parser->scratch, directive->words[0]);
	const char *name = strsep(&value, "=");

	if (parser->host.set_option(parser->host.context, name, value, &refusal) < 0) {
		if (value)
			error_prefix(&refusal.error, "failed to set option '%s' to '%s'", name,
				     value);
		else
			error_prefix(&refusal.error, "failed to set option '%s'", name);
		fail_refused(parser, directive->position, &refusal);
	}
	parser->types.string->size = parser->host.string_size(parser->host.context);
}

static void defer(const struct directive *directive, struct name_pragma pragma)
{
	struct unit *unit = &directive->parser->unit;

	pragma.position = directive->position;
	pragma.name = arena_strdup(&unit->arena, directive->words[1]);
	arena_push(&unit->arena, &unit->name_pragmas, pragma);
}

static void set_provider_attributes(const struct directive *directive,
				    dtrace_attribute_t attributes)
{
	static const struct {
		const char *name;
		size_t offset;
	} components[] = {
		{ "provider", offsetof(dtrace_pattr_t, dtpa_provider) },
		{ "module", offsetof(dtrace_pattr_t, dtpa_mod) },
		{ "function", offsetof(dtrace_pattr_t, dtpa_func) },
		{ "name", offsetof(dtrace_pattr_t, dtpa_name) },
		{ "args", offsetof(dtrace_pattr_t, dtpa_args) },
	};
	struct provider *provider = provider_named(directive->parser, directive->words[2]);

	for (size_t i = 0; i < COUNT_OF(components); i++) {
		if (strcmp(directive->words[3], components[i].name) == 0) {
			memcpy((char *)&provider->attributes + components[i].offset, &attributes,
			       sizeof(attributes));
			return;
		}
	}
	fail(directive->parser, directive->position, D_PRAGMA_INVAL,
	     "invalid component \"%s\" in attribute #pragma for provider %s", directive->words[3],
	     provider->name);
}

static void set_attributes(struct directive *directive)
{
	const bool of_provider = directive->count >= 2 && !strcmp(directive->words[1], "provider");
	dtrace_attribute_t attributes;

	if (directive->count < (of_provider ? 4 : 2))
		malformed(directive, "<attributes> <ident>");
	if (!attributes_parse(directive->words[0], &attributes))
		fail(directive->parser, directive->position, D_PRAGMA_INVAL,
		     "invalid attributes specified by #pragma attributes");
	if (of_provider)
		set_provider_attributes(directive, attributes);
	else
		defer(directive, (struct name_pragma){ .attributes = attributes });
}

static void set_binding(struct directive *directive)
{
	struct name_pragma pragma = { .is_binding = true };

	if (directive->count < 2)
		malformed(directive, "\"version\" <ident>");
	if (!version_parse(directive->words[0], &pragma.version))
		fail(directive->parser, directive->position, D_PRAGMA_INVAL,
		     "invalid version string specified by #pragma binding");
	defer(directive, pragma);
}

static void require_dependency(struct directive *directive)
{
	static const char *const kinds[] = {
		[DEPENDS_ON_PROVIDER] = "provider",
		[DEPENDS_ON_MODULE] = "module",
		[DEPENDS_ON_LIBRARY] = "library",
	};
	struct parser *parser = directive->parser;
	size_t kind = 0;

	if (directive->count < 2)
		malformed(directive, "<class> <name>");
	while (kind < COUNT_OF(kinds) && strcmp(directive->words[0], kinds[kind]) != 0)
		kind++;
	if (kind == COUNT_OF(kinds))
		fail(parser, directive->position, D_PRAGMA_INVAL,
		     "invalid class %s specified by #pragma depends_on", directive->words[0]);
	if (kind == DEPENDS_ON_LIBRARY && parser->unit.source.kind != SOURCE_LIBRARY)
		fail(parser, directive->position, D_PRAGMA_DEPEND,
		     "main program may not explicitly depend on a library");
	if (!parser->host.has_dependency(parser->host.context, (enum dependency_kind)kind,
					 directive->words[1]))
		fail(parser, directive->position, D_PRAGMA_DEPEND, "program requires %s %s",
		     kinds[kind], directive->words[1]);
}

static void report_error(struct directive *directive)
{
	enum { WORDS_SHOWN = 100 };
	const char *text = "";

	for (size_t i = 0; i < min_u64(directive->count, WORDS_SHOWN); i++)
		text = arena_printf(&directive->parser->scratch, "%s %.*s", text,
				    ERROR_MESSAGE_SIZE, directive->words[i]);
	fail(directive->parser, directive->position, D_PRAGERR, "#error:%s", text);
}

/* After the name come the preprocessor's flags: 1 on entering an include, 2 on leaving it, 3 in a
 * system header. */
static void enter_file(const struct directive *directive)
{
	struct unit *unit = &directive->parser->unit;
	const char *flag = directive->count > 2 ? directive->words[2] : "";
	const char *name = directive->words[1];

	if (strcmp(flag, "1") == 0)
		unit->include_depth++;
	else if (strcmp(flag, "2") == 0 && unit->include_depth > 0)
		unit->include_depth--;
	unit->in_system_header = false;
	for (size_t i = 2; i < directive->count; i++)
		unit->in_system_header |= strcmp(directive->words[i], "3") == 0;
	/* The preprocessor calls the script, which it read from a pipe, "<stdin>". */
	arena_push(&unit->arena, &unit->files,
		   (struct file_mark){ directive->position.offset,
				       name[0] == '<' ? NULL : arena_strdup(&unit->arena, name) });
}

static void set_line(struct directive *directive)
{
	if (directive->count == 0 || !isdigit((unsigned char)directive->words[0][0]))
		fail(directive->parser, directive->position, D_PRAGMA_MALFORM,
		     "malformed #line <line> [ [\"file\"] state ]");

	const uint64_t next_line = strtoull(directive->words[0], NULL, 10);

	*directive->line = (uint32_t)min_u64(max_u64(next_line, 1), INT32_MAX) - 1;
	if (directive->count > 1)
		enter_file(directive);
}

static void ignore(struct directive *directive)
{
	(void)directive;
}

/* Runs the handler that the next word names. False if there is none. */
static bool dispatch(struct directive *directive, const struct handler *handlers, size_t count)
{
	for (size_t i = 0; i < count && directive->count > 0; i++) {
		if (strcmp(directive->words[0], handlers[i].name) == 0) {
			directive->name = handlers[i].name;
			directive->words++;
			directive->count--;
			handlers[i].run(directive);
			return true;
		}
	}
	return false;
}

static const struct handler d_pragmas[] = {
	{ "attributes", set_attributes },
	{ "binding", set_binding },
	{ "depends_on", require_dependency },
	{ "error", report_error },
	{ "ident", ignore },
	{ "line", set_line },
	{ "option", set_option },
};

static void run_d_pragma(struct directive *directive)
{
	if (!dispatch(directive, d_pragmas, COUNT_OF(d_pragmas)))
		fail(directive->parser, directive->position, D_PRAGMA_INVAL, "invalid D pragma: %s",
		     directive->count > 0 ? directive->words[0] : "");
}

static void pop_pack(struct unit *unit, const char *label)
{
	size_t count = unit->saved_packs.count;

	while (label[0] && count > 0 &&
	       strcmp(unit->saved_packs.items[count - 1].label, label) != 0)
		count--;
	if (count == 0)
		count = unit->saved_packs.count;
	if (count > 0) {
		unit->pack = unit->saved_packs.items[count - 1].pack;
		unit->saved_packs.count = count - 1;
	}
}

/* pack(), pack(N), pack(push[, LABEL][, N]) or pack(pop[, LABEL]). gcc ignores any other. */
static void set_pack(struct directive *directive)
{
	enum { PACK_MAX = 16 };
	struct unit *unit = &directive->parser->unit;
	char *text = arena_strdup(&unit->arena, directive->text + strcspn(directive->text, "("));
	const char *verb = "", *label = "";
	uint64_t pack = 0;
	bool has_number = false;

	if (!strchr(text, ')'))
		return;
	*strchr(text, ')') = '\0';
	for (const char *word; (word = strsep(&text, "(, \t"));) {
		if (isdigit((unsigned char)*word)) {
			pack = strtoull(word, NULL, 0);
			has_number = true;
		} else if (*word) {
			*(verb[0] ? &label : &verb) = word;
		}
	}
	if (pack > PACK_MAX || (pack & (pack - 1)) != 0)
		return;

	const bool pushes = strcmp(verb, "push") == 0;

	if (pushes)
		arena_push(&unit->arena, &unit->saved_packs,
			   (struct saved_pack){ label, unit->pack });
	if (strcmp(verb, "pop") == 0)
		pop_pack(unit, label);
	else if (pushes ? has_number : !verb[0])
		unit->pack = (uint32_t)pack;
}

static void set_storage_order(struct directive *directive)
{
	if (directive->count > 0 && has_prefix(directive->words[0], "big"))
		fail(directive->parser, directive->position, D_PRAGMA_INVAL,
		     "the layout that #pragma scalar_storage_order asks for is not supported");
}

/* The "D" may be left out. Other compilers' pragmas are ignored, as C says. */
static void run_pragma(struct directive *directive)
{
	static const struct handler pragmas[] = {
		{ "D", run_d_pragma },
		{ "pack", set_pack },
		{ "scalar_storage_order", set_storage_order },
	};

	if (directive->count > 0 && has_prefix(directive->words[0], "pack("))
		set_pack(directive);
	else if (!dispatch(directive, pragmas, COUNT_OF(pragmas)))
		dispatch(directive, d_pragmas, COUNT_OF(d_pragmas));
}

/* Provider files written for SystemTap have comments such as "# file: main.c". */
static bool is_remark(const struct directive *directive)
{
	const char *word = directive->words[0];

	return directive->parser->settings->builds_probes && *word && word[strlen(word) - 1] == ':';
}

void run_directive(struct parser *parser, struct position position, const char *text,
		   uint32_t *line)
{
	static const struct handler directives[] = {
		{ "error", report_error },
		{ "ident", ignore },
		{ "line", set_line },
		{ "pragma", run_pragma },
	};
	struct directive directive = {
		.parser = parser, .position = position, .text = text, .line = line
	};

	split_words(&directive, text);
	if (directive.count == 0 || is_remark(&directive) ||
	    dispatch(&directive, directives, COUNT_OF(directives)))
		return;
	if (!isdigit((unsigned char)directive.words[0][0]))
		fail_advising(parser, position, D_PRAGCTL_INVAL,
			      "the C preprocessor runs only with -C",
			      "invalid control directive: #%s", directive.words[0]);
	set_line(&directive);
}

void apply_name_pragmas(struct parser *parser)
{
	VECTOR_EACH (pragma, &parser->unit.name_pragmas) {
		const char *kind = pragma->is_binding ? "binding" : "attributes";
		struct symbol *symbol =
			table_get_name(&parser->symbols[SCOPE_GLOBAL], pragma->name);

		/* Libraries bind their translators under this word, and no version hides one. */
		if (pragma->is_binding && strcmp(pragma->name, "translator") == 0)
			continue;
		if (!symbol)
			fail(parser, pragma->position, D_PRAGMA_UNUSED, "unused #pragma %s", kind);
		if (symbol->unit != parser->units_begun)
			fail(parser, pragma->position, D_PRAGMA_SCOPE,
			     "#pragma %s cannot modify entity defined outside program scope", kind);
		if (pragma->is_binding)
			symbol->version = pragma->version;
		else
			symbol->attributes = pragma->attributes;
	}
}
