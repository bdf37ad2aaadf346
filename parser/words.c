/* What a word is: a keyword, a type's name, some other name, a macro or a probe description. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "parser/context.h"
#include "parser/foreign.h"
#include "parser/literals.h"
#include "parser/macros.h"
#include "parser/providers.h"
#include "parser/scanner.h"

enum keyword_flag {
	DECLARES = 1, /* at top level it starts a declaration, not a probe description */
	NOT_IN_C = 2, /* in a C header it is an ordinary name */
};

struct keyword {
	const char *word;
	int token;
	int value;
	unsigned flags;
};

/* Sorted, for bsearch. */
static const struct keyword keywords[] = {
	{ "auto", TOKEN_STORAGE, STORAGE_AUTO, DECLARES },
	{ "break", TOKEN_RESERVED, 0, 0 },
	{ "case", TOKEN_RESERVED, 0, 0 },
	{ "char", TOKEN_BASIC_TYPE, SPECIFIER_CHAR, DECLARES },
	{ "const", TOKEN_QUALIFIER, 0, DECLARES },
	{ "continue", TOKEN_RESERVED, 0, 0 },
	{ "default", TOKEN_RESERVED, 0, 0 },
	{ "do", TOKEN_RESERVED, 0, 0 },
	{ "double", TOKEN_BASIC_TYPE, SPECIFIER_DOUBLE, DECLARES },
	{ "else", TOKEN_ELSE, 0, 0 },
	{ "enum", TOKEN_ENUM, 0, DECLARES },
	{ "extern", TOKEN_STORAGE, STORAGE_EXTERN, DECLARES },
	{ "float", TOKEN_BASIC_TYPE, SPECIFIER_FLOAT, DECLARES },
	{ "for", TOKEN_RESERVED, 0, 0 },
	{ "goto", TOKEN_RESERVED, 0, 0 },
	{ "if", TOKEN_IF, 0, 0 },
	{ "inline", TOKEN_INLINE, 0, DECLARES },
	{ "int", TOKEN_BASIC_TYPE, SPECIFIER_INT, DECLARES },
	{ "long", TOKEN_BASIC_TYPE, SPECIFIER_LONG, DECLARES },
	{ "offsetof", TOKEN_OFFSETOF, 0, 0 },
	{ "probe", TOKEN_PROBE, 0, 0 },
	{ "provider", TOKEN_PROVIDER, 0, DECLARES },
	{ "register", TOKEN_STORAGE, STORAGE_REGISTER, DECLARES },
	{ "restrict", TOKEN_QUALIFIER, 0, DECLARES },
	{ "return", TOKEN_RESERVED, 0, 0 },
	{ "self", TOKEN_SELF, 0, DECLARES | NOT_IN_C },
	{ "short", TOKEN_BASIC_TYPE, SPECIFIER_SHORT, DECLARES },
	{ "signed", TOKEN_BASIC_TYPE, SPECIFIER_SIGNED, DECLARES },
	{ "sizeof", TOKEN_SIZEOF, 0, 0 },
	{ "static", TOKEN_STORAGE, STORAGE_STATIC, DECLARES },
	{ "stringof", TOKEN_STRINGOF, 0, 0 },
	{ "struct", TOKEN_STRUCT, TYPE_STRUCT, DECLARES },
	{ "switch", TOKEN_RESERVED, 0, 0 },
	{ "this", TOKEN_THIS, 0, DECLARES | NOT_IN_C },
	{ "translator", TOKEN_TRANSLATOR, 0, DECLARES },
	{ "typedef", TOKEN_STORAGE, STORAGE_TYPEDEF, DECLARES },
	{ "union", TOKEN_STRUCT, TYPE_UNION, DECLARES },
	{ "unsigned", TOKEN_BASIC_TYPE, SPECIFIER_UNSIGNED, DECLARES },
	{ "userland", TOKEN_USERLAND, 0, DECLARES },
	{ "void", TOKEN_BASIC_TYPE, SPECIFIER_VOID, DECLARES },
	{ "volatile", TOKEN_QUALIFIER, 0, DECLARES },
	{ "while", TOKEN_RESERVED, 0, 0 },
	{ "xlate", TOKEN_XLATE, 0, 0 },
};

static int compare_keyword(const void *word, const void *keyword)
{
	return strcmp(word, ((const struct keyword *)keyword)->word);
}

static const struct keyword *find_keyword(const char *word)
{
	return bsearch(word, keywords, COUNT_OF(keywords), sizeof(keywords[0]), compare_keyword);
}

/* Whether the last token ended a type, or was one that only a member or a tag can follow. */
static bool name_must_follow(const struct scanner *scanner)
{
	static const int tokens[] = {
		TOKEN_BASIC_TYPE, TOKEN_TYPE_NAME, TOKEN_NAME,	TOKEN_STRUCT, TOKEN_ENUM,
		TOKEN_PROBE,	  TOKEN_PROVIDER,  TOKEN_ARROW, '.',	      '*'
	};

	for (size_t i = 0; i < COUNT_OF(tokens); i++) {
		if (scanner->previous == tokens[i])
			return true;
	}
	return scanner->previous == '}' && (scanner->braces > 0 || !scanner->at_definition);
}

static bool in_provider_file(const struct scanner *scanner)
{
	return scanner->in_provider && scanner->parser->settings->builds_probes;
}

/* A probe may be called "return", and a parameter "xlate". */
static bool is_provider_name(const struct scanner *scanner, const struct keyword *keyword)
{
	const int token = keyword->token;

	if (scanner->previous == TOKEN_PROBE || scanner->previous == TOKEN_PROVIDER)
		return true;
	return scanner->parentheses > 0 && !scanner->at_parameter &&
	       (token == TOKEN_XLATE || token == TOKEN_STRINGOF || token == TOKEN_USERLAND ||
		(keyword->flags & NOT_IN_C));
}

/* D's own words are keywords only where they could mean something, so C's names stay usable. */
static bool keyword_applies(const struct scanner *scanner, const struct keyword *keyword)
{
	if (in_provider_file(scanner) && is_provider_name(scanner, keyword))
		return false;
	switch (keyword->token) {
	case TOKEN_PROVIDER:
	case TOKEN_TRANSLATOR:
		return scanner->at_definition;
	case TOKEN_PROBE:
		return scanner->in_provider &&
		       (scanner->previous == '{' || scanner->previous == ';');
	default:
		return !(keyword->flags & NOT_IN_C) || !name_must_follow(scanner) ||
		       scanner->mode != MODE_DECLARATION || *scanner_peek(scanner) == '-' ||
		       isalpha((unsigned char)*scanner_peek(scanner));
	}
}

static int keyword_token(struct scanner *scanner, const struct keyword *keyword, D_STYPE *value)
{
	switch (keyword->token) {
	case TOKEN_BASIC_TYPE:
		value->TOKEN_BASIC_TYPE = (enum specifier)keyword->value;
		break;
	case TOKEN_STORAGE:
		value->TOKEN_STORAGE = (enum storage)keyword->value;
		break;
	case TOKEN_STRUCT:
		value->TOKEN_STRUCT = (enum type_kind)keyword->value;
		break;
	case TOKEN_SELF:
	case TOKEN_THIS:
		if (*scanner_peek(scanner) == '-')
			break;
		value->TOKEN_STORAGE = keyword->token == TOKEN_SELF ? STORAGE_SELF : STORAGE_THIS;
		return TOKEN_STORAGE;
	case TOKEN_INLINE:
		/* C's "static inline" marks a function, which D ignores. */
		return scanner->at_definition ? TOKEN_INLINE : TOKEN_QUALIFIER;
	default:
		scanner->in_provider |= keyword->token == TOKEN_PROVIDER;
		scanner->in_offsetof |= keyword->token == TOKEN_OFFSETOF;
	}
	return keyword->token;
}

/* A type's name that is assigned to or indexed can only be meant as a new variable. */
static bool used_as_variable(const struct scanner *scanner, const char *word)
{
	const char *next = scanner_peek(scanner);
	const bool doubled =
		next[0] != '\0' && next + 1 < scanner->text + scanner->size && next[1] == next[0];

	if (symbol_find(scanner->parser, SCOPE_GLOBAL, word) && !scanner->stand_in)
		return scanner->mode != MODE_DECLARATION || !scanner->at_definition;
	if (next[0] == '=')
		return !doubled;
	return scanner->mode != MODE_DECLARATION &&
	       (next[0] == '[' || ((next[0] == '+' || next[0] == '-') && doubled));
}

static bool declarator_follows(const struct scanner *scanner)
{
	const char *next = scanner_peek(scanner);

	return isalpha((unsigned char)*next) || *next == '_' ||
	       (*next == '*' && (next + 1 == scanner->text + scanner->size || next[1] != '='));
}

/* Where a word that is still unknown can only be a type's name, or a mistake. */
static bool type_is_due(const struct scanner *scanner)
{
	const char next = *scanner_peek(scanner);
	const int previous = scanner->previous;

	if (previous == '(' || previous == '<' || previous == TOKEN_QUALIFIER ||
	    previous == TOKEN_USERLAND)
		return declarator_follows(scanner) || (next != '\0' && strchr("),>", next));
	return scanner->mode == MODE_DECLARATION && declarator_follows(scanner);
}

/* Reading a program's types takes time, so it is asked only about names that have no other use. */
static const struct type *type_named(struct scanner *scanner, const char *word, bool is_due)
{
	struct parser *parser = scanner->parser;
	const struct type *own = find_type_name(parser, word);

	if (in_provider_file(scanner) && !scanner->at_parameter)
		return NULL;
	if (in_provider_file(scanner) && !strchr(word, '`'))
		return own ? own : assumed_type(parser, word);

	const bool is_unknown = !own && is_due && !strchr(word, '`') &&
				current_origin(parser) == ORIGIN_SCRIPT &&
				!symbol_find(parser, SCOPE_GLOBAL, word) &&
				!table_get_name(&parser->externs, word) &&
				!table_get_name(&parser->unit.seen_names, word);
	const struct type *foreign =
		!scanner->stand_in && (is_unknown || has_foreign_scope(word) ||
				       (!own && has_kernel_scope(word)))
			? foreign_named(parser, scanner->start, FOREIGN_TYPEDEF, word)
			: NULL;

	return foreign ? foreign : own;
}

static int name_token(struct scanner *scanner, const char *word, D_STYPE *value)
{
	const bool names_member = scanner->in_offsetof && scanner->previous == ',';
	const int previous = scanner->previous;
	const struct type *type = names_member || name_must_follow(scanner)
					  ? NULL
					  : type_named(scanner, word, type_is_due(scanner));

	scanner->in_offsetof &= !names_member;
	if (type && !used_as_variable(scanner, word)) {
		value->TOKEN_TYPE_NAME = type;
		return TOKEN_TYPE_NAME;
	}

	const char *name = intern(scanner->parser, word, strlen(word));

	if (!scanner->stand_in && !names_member && previous != TOKEN_STRUCT &&
	    previous != TOKEN_ENUM && previous != TOKEN_ARROW && previous != '.')
		table_put_name(&scanner->parser->unit.seen_names, name, (void *)name);
	value->TOKEN_NAME = name;
	return TOKEN_NAME;
}

int scanner_word(struct scanner *scanner, const char *text, D_STYPE *value)
{
	const struct keyword *keyword = find_keyword(text);
	const int token = keyword && keyword_applies(scanner, keyword)
				  ? keyword_token(scanner, keyword, value)
				  : name_token(scanner, text, value);

	scanner->at_definition = false;
	return token;
}

bool scanner_starts_declaration(struct scanner *scanner, const char *text)
{
	/* In "int*p" the pattern for a description has run on past the type. */
	const size_t length = strcspn(text, "*");
	const char *word = arena_strndup(&scanner->parser->scratch, text, length);
	const struct keyword *keyword = find_keyword(word);

	if (scanner->previous == ',' || scanner->previous == TOKEN_DESCRIPTION || strchr(text, ':'))
		return false;

	/* Our string is a type's name, where D has a keyword. */
	const bool is_reserved =
		keyword || (strcmp(word, "string") == 0 && declarator_follows(scanner));

	if (scanner->parser->settings->prefer_probes && (!is_reserved || text[length] != '\0'))
		return false;
	if (keyword ? !(keyword->flags & DECLARES)
		    : !type_named(scanner, word,
				  text[length] == '\0' && declarator_follows(scanner)))
		return false;
	scanner->mode = MODE_DECLARATION;
	scanner->at_definition = true;
	return true;
}

int scanner_description(struct scanner *scanner, const char *text, D_STYPE *value)
{
	struct parser *parser = scanner->parser;
	struct node *probe = node_text(parser, NODE_PROBE, scanner->start, NULL, NULL);

	if (isdigit((unsigned char)text[0]))
		probe->value = integer_literal(parser, scanner->start, text)->value;
	else
		probe->text = expand_description(parser, scanner->start, text);
	value->TOKEN_DESCRIPTION = probe;
	return TOKEN_DESCRIPTION;
}

static bool is_word(const char *text)
{
	static const char letters[] =
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_`0123456789";

	return text[0] != '\0' && !isdigit((unsigned char)text[0]) &&
	       text[strspn(text, letters)] == '\0';
}

int scanner_macro(struct scanner *scanner, const char *text, D_STYPE *value)
{
	struct parser *parser = scanner->parser;
	const bool as_string = text[1] == '$';
	const char *name = text + 1 + as_string;

	value->TOKEN_CONSTANT = late_macro_node(parser, scanner->start, name, as_string);
	if (value->TOKEN_CONSTANT)
		return TOKEN_CONSTANT;

	const char *expansion = macro_value(parser, scanner->start, text);

	if (!as_string && is_word(expansion))
		return name_token(scanner, expansion, value);
	value->TOKEN_CONSTANT =
		as_string ? NULL : macro_integer(parser, scanner->start, text, expansion);
	if (value->TOKEN_CONSTANT)
		return TOKEN_CONSTANT;
	value->TOKEN_STRING = macro_string(parser, expansion);
	return TOKEN_STRING;
}
