/* What a word is: a keyword, a type's name, some other name, a macro or a probe description. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/description.h"
#include "base/prefix.h"
#include "parser/c_dialect.h"
#include "parser/context.h"
#include "parser/foreign.h"
#include "parser/literals.h"
#include "parser/macros.h"
#include "parser/providers.h"
#include "parser/scanner.h"

enum keyword_flag {
	DECLARES = 1,  /* at top level it starts a declaration, not a probe description */
	NOT_IN_C = 2,  /* to C it is an ordinary name */
	ONLY_IN_C = 4, /* to D it is one, unless the source has been preprocessed */
	SINCE_C23 =
		8, /* it is one to older C too, so it counts only before another word in a header */
};

struct keyword {
	const char *word;
	int token;
	int value;
	unsigned flags;
};

/* Sorted, for bsearch. */
static const struct keyword keywords[] = {
	{ "_Complex", TOKEN_QUALIFIER, SPECIFIER_COMPLEX, DECLARES | ONLY_IN_C },
	{ "__builtin_offsetof", TOKEN_OFFSETOF, 0, ONLY_IN_C },
	{ "__complex__", TOKEN_QUALIFIER, SPECIFIER_COMPLEX, DECLARES | ONLY_IN_C },
	{ "__const", TOKEN_QUALIFIER, SPECIFIER_CONST, DECLARES | ONLY_IN_C },
	{ "__const__", TOKEN_QUALIFIER, SPECIFIER_CONST, DECLARES | ONLY_IN_C },
	{ "__int128", TOKEN_BASIC_TYPE, SPECIFIER_INT128, DECLARES | ONLY_IN_C },
	{ "__restrict", TOKEN_QUALIFIER, 0, DECLARES | ONLY_IN_C },
	{ "__restrict__", TOKEN_QUALIFIER, 0, DECLARES | ONLY_IN_C },
	{ "__signed", TOKEN_BASIC_TYPE, SPECIFIER_SIGNED, DECLARES | ONLY_IN_C },
	{ "__signed__", TOKEN_BASIC_TYPE, SPECIFIER_SIGNED, DECLARES | ONLY_IN_C },
	{ "__volatile", TOKEN_QUALIFIER, 0, DECLARES | ONLY_IN_C },
	{ "__volatile__", TOKEN_QUALIFIER, 0, DECLARES | ONLY_IN_C },
	{ "auto", TOKEN_STORAGE, STORAGE_AUTO, DECLARES },
	{ "break", TOKEN_RESERVED, 0, 0 },
	{ "case", TOKEN_RESERVED, 0, 0 },
	{ "char", TOKEN_BASIC_TYPE, SPECIFIER_CHAR, DECLARES },
	{ "const", TOKEN_QUALIFIER, SPECIFIER_CONST, DECLARES },
	{ "constexpr", TOKEN_QUALIFIER, SPECIFIER_CONST, DECLARES | SINCE_C23 },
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
	{ "offsetof", TOKEN_OFFSETOF, 0, NOT_IN_C },
	{ "probe", TOKEN_PROBE, 0, 0 },
	{ "provider", TOKEN_PROVIDER, 0, DECLARES | NOT_IN_C },
	{ "register", TOKEN_STORAGE, STORAGE_REGISTER, DECLARES },
	{ "restrict", TOKEN_QUALIFIER, 0, DECLARES },
	{ "return", TOKEN_RESERVED, 0, 0 },
	{ "self", TOKEN_SELF, 0, DECLARES | NOT_IN_C },
	{ "short", TOKEN_BASIC_TYPE, SPECIFIER_SHORT, DECLARES },
	{ "signed", TOKEN_BASIC_TYPE, SPECIFIER_SIGNED, DECLARES },
	{ "sizeof", TOKEN_SIZEOF, 0, 0 },
	{ "static", TOKEN_STORAGE, STORAGE_STATIC, DECLARES },
	{ "stringof", TOKEN_STRINGOF, 0, NOT_IN_C },
	{ "struct", TOKEN_STRUCT, TYPE_STRUCT, DECLARES },
	{ "switch", TOKEN_RESERVED, 0, 0 },
	{ "this", TOKEN_THIS, 0, DECLARES | NOT_IN_C },
	{ "thread_local", TOKEN_QUALIFIER, 0, DECLARES | SINCE_C23 },
	{ "translator", TOKEN_TRANSLATOR, 0, DECLARES | NOT_IN_C },
	{ "typedef", TOKEN_STORAGE, STORAGE_TYPEDEF, DECLARES },
	{ "union", TOKEN_STRUCT, TYPE_UNION, DECLARES },
	{ "unsigned", TOKEN_BASIC_TYPE, SPECIFIER_UNSIGNED, DECLARES },
	{ "userland", TOKEN_USERLAND, 0, DECLARES | NOT_IN_C },
	{ "void", TOKEN_BASIC_TYPE, SPECIFIER_VOID, DECLARES },
	{ "volatile", TOKEN_QUALIFIER, 0, DECLARES },
	{ "while", TOKEN_RESERVED, 0, 0 },
	{ "xlate", TOKEN_XLATE, 0, NOT_IN_C },
};

static int compare_keyword(const void *word, const void *keyword)
{
	return strcmp(word, ((const struct keyword *)keyword)->word);
}

static bool in_header(const struct scanner *scanner)
{
	return current_origin(scanner->parser) == ORIGIN_HEADER;
}

static bool starts_word(char character)
{
	return isalpha((unsigned char)character) || character == '_';
}

static const struct keyword *find_keyword(const struct scanner *scanner, const char *word)
{
	const struct keyword *keyword =
		bsearch(word, keywords, COUNT_OF(keywords), sizeof(keywords[0]), compare_keyword);

	if (!keyword || !(keyword->flags & (ONLY_IN_C | SINCE_C23)))
		return keyword;
	if (keyword->flags & ONLY_IN_C)
		return scanner->parser->unit.source.is_preprocessed ? keyword : NULL;
	return in_header(scanner) && starts_word(*scanner_peek(scanner)) ? keyword : NULL;
}

/* A word here is a member's name, whatever else it may be. */
static bool member_is_due(const struct scanner *scanner)
{
	const int previous = scanner->previous;

	if (scanner->first_of_definition == TOKEN_TRANSLATOR && scanner->braces == 1 &&
	    (previous == '{' || previous == ';'))
		return true;
	return previous == TOKEN_ARROW || previous == '.' ||
	       (scanner->in_offsetof && previous == ',');
}

static bool tag_is_due(const struct scanner *scanner)
{
	return scanner->significant == TOKEN_STRUCT || scanner->significant == TOKEN_ENUM;
}

/* Whether a type has just ended, or nothing but a tag, a declarator or an enumerator can follow. */
static bool name_must_follow(const struct scanner *scanner)
{
	const bool declares = scanner->mode == MODE_DECLARATION;

	switch (scanner->significant) {
	case TOKEN_BASIC_TYPE:
	case TOKEN_TYPE_NAME:
	case TOKEN_NAME:
	case TOKEN_PROBE:
	case TOKEN_PROVIDER:
	case '*':
		return true;
	case '}':
		return scanner->braces > 0 || !scanner->at_definition;
	case ',':
		return declares && scanner->parentheses == 0 && scanner->brackets == 0;
	case '(':
		return scanner->opens_declarator && in_header(scanner) && !scanner->in_provider;
	default:
		return scanner->opens_enum || tag_is_due(scanner);
	}
}

static bool in_provider_file(const struct scanner *scanner)
{
	return scanner->in_provider && scanner->parser->settings->builds_probes;
}

/* A probe may be called "return", and a parameter "xlate". */
static bool is_provider_name(const struct scanner *scanner, const struct keyword *keyword)
{
	if (scanner->previous == TOKEN_PROBE || scanner->previous == TOKEN_PROVIDER)
		return true;
	return scanner->parentheses > 0 && !scanner->at_parameter && (keyword->flags & NOT_IN_C);
}

static bool text_follows(const struct scanner *scanner, const char *text)
{
	const char *next = scanner_peek(scanner);

	return *next != '\0' && (size_t)(scanner->text + scanner->size - next) >= strlen(text) &&
	       memcmp(next, text, strlen(text)) == 0;
}

/* Whether one of D's own words is used as C would use it, for something that is declared. */
static bool is_c_name(const struct scanner *scanner, const struct keyword *keyword)
{
	const char next = *scanner_peek(scanner);
	const bool is_storage = keyword->token == TOKEN_SELF || keyword->token == TOKEN_THIS;
	const bool is_declared = find_type_name(scanner->parser, keyword->word) ||
				 table_get_name(&scanner->parser->c_constants, keyword->word);

	if (text_follows(scanner, "->"))
		return false;
	if (scanner->mode != MODE_DECLARATION)
		return tag_is_due(scanner) || (is_declared && is_storage);
	if (tag_is_due(scanner) || text_follows(scanner, "__attribute") ||
	    text_follows(scanner, "__asm"))
		return true;
	if ((in_header(scanner) && is_declared) || (scanner->previous == '(' && next == ')'))
		return true;
	if (!name_must_follow(scanner) || starts_word(next))
		return false;
	/* After a star or a comma, an inline's expression may be going on. */
	if (scanner->first_of_definition == TOKEN_INLINE ||
	    scanner->first_of_definition == TOKEN_TRANSLATOR)
		return is_storage || strchr("=,]>", next);
	if (keyword->token == TOKEN_USERLAND)
		return next != '*' && (in_header(scanner) || !strchr("(),]", next));
	return is_storage || next != '(' || scanner->brackets + scanner->braces == 0;
}

/* D's own words are keywords only where they could mean something, so C's names stay usable. */
static bool keyword_applies(const struct scanner *scanner, const struct keyword *keyword)
{
	if (in_provider_file(scanner) && is_provider_name(scanner, keyword))
		return false;
	if ((keyword->flags & NOT_IN_C) && is_c_name(scanner, keyword))
		return false;
	if (keyword->token == TOKEN_PROVIDER || keyword->token == TOKEN_TRANSLATOR)
		return scanner->at_definition;
	return keyword->token != TOKEN_PROBE ||
	       (scanner->in_provider && (scanner->previous == '{' || scanner->previous == ';'));
}

/* C's inline marks a function, which comes to its body or its end before any "=". */
static bool starts_d_inline(const struct scanner *scanner)
{
	const char *next = scanner->text + scanner->end.offset;
	const char *end = scanner->text + scanner->size;

	if (!scanner->at_definition || !in_header(scanner))
		return scanner->at_definition;
	while (next < end && !strchr("={;", *next))
		next++;
	return next < end && *next == '=';
}

static int keyword_token(struct scanner *scanner, const struct keyword *keyword, D_STYPE *value)
{
	switch (keyword->token) {
	case TOKEN_BASIC_TYPE:
		value->TOKEN_BASIC_TYPE = (enum specifier)keyword->value;
		break;
	case TOKEN_QUALIFIER:
		value->TOKEN_QUALIFIER = (enum specifier)keyword->value;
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
		value->TOKEN_QUALIFIER = SPECIFIER_NONE;
		return starts_d_inline(scanner) ? TOKEN_INLINE : TOKEN_QUALIFIER;
	default:
		scanner->in_provider |= keyword->token == TOKEN_PROVIDER;
		scanner->in_offsetof |= keyword->token == TOKEN_OFFSETOF;
	}
	return keyword->token;
}

/* A header may give a type the name of a built-in, such as stack or id. */
static bool may_be_namesake(const struct scanner *scanner, const struct symbol *symbol)
{
	const char next = *scanner_peek(scanner);

	if (in_header(scanner) && scanner->mode == MODE_DECLARATION)
		return scanner->first_of_definition != TOKEN_INLINE &&
		       scanner->first_of_definition != TOKEN_TRANSLATOR;
	if (symbol->kind > SYMBOL_ARRAY)
		return next != '(';
	return symbol->kind >= SYMBOL_READ_ONLY &&
	       (starts_word(next) || text_follows(scanner, "*)"));
}

/* A type's name that is assigned to or indexed can only be meant as a new variable. */
static bool used_as_variable(const struct scanner *scanner, const char *word)
{
	const char *next = scanner_peek(scanner);
	const bool doubled =
		next[0] != '\0' && next + 1 < scanner->text + scanner->size && next[1] == next[0];
	const struct symbol *symbol = symbol_find(scanner->parser, SCOPE_GLOBAL, word);

	if (symbol && !scanner->stand_in && !may_be_namesake(scanner, symbol))
		return scanner->mode != MODE_DECLARATION || !scanner->at_definition;
	if (next[0] == '=')
		return !doubled;
	return scanner->mode != MODE_DECLARATION &&
	       (next[0] == '[' || ((next[0] == '+' || next[0] == '-') && doubled));
}

static bool declarator_follows(const struct scanner *scanner)
{
	const char *next = scanner_peek(scanner);

	return starts_word(*next) ||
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

static const struct type *declared_type(const struct scanner *scanner, const char *word)
{
	struct parser *parser = scanner->parser;
	const bool is_c_string = in_header(scanner) && strcmp(word, "string") == 0 &&
				 find_type_name(parser, C_STRING_NAME);
	const struct type *type = find_type_name(parser, is_c_string ? C_STRING_NAME : word);

	if (type || !parser->unit.source.is_preprocessed || in_provider_file(scanner) ||
	    (!in_header(scanner) && table_get_name(&parser->unit.seen_names, word)))
		return type;
	return c_builtin_type(parser, scanner->position, word);
}

bool scanner_type_follows(struct scanner *scanner)
{
	const char *next = scanner_peek(scanner);
	size_t length = 0;

	while (*next && next + length < scanner->text + scanner->size &&
	       (isalnum((unsigned char)next[length]) || next[length] == '_'))
		length++;

	const char *word = arena_strndup(&scanner->parser->scratch, next, length);
	const struct keyword *keyword = find_keyword(scanner, word);

	return keyword ? keyword->flags & DECLARES : declared_type(scanner, word) != NULL;
}

/* Reading a program's types takes time, so it is asked only about names that have no other use. */
static const struct type *type_named(struct scanner *scanner, const char *word, bool is_due)
{
	struct parser *parser = scanner->parser;
	const struct type *own = declared_type(scanner, word);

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
	const bool names_member = member_is_due(scanner);
	const struct type *type = names_member || name_must_follow(scanner)
					  ? NULL
					  : type_named(scanner, word, type_is_due(scanner));

	scanner->in_offsetof &= !names_member;
	if (type && !used_as_variable(scanner, word)) {
		value->TOKEN_TYPE_NAME = type;
		return TOKEN_TYPE_NAME;
	}

	const char *name = intern(scanner->parser, word, strlen(word));

	if (!scanner->stand_in && !names_member && !tag_is_due(scanner))
		table_put_name(&scanner->parser->unit.seen_names, name, (void *)name);
	value->TOKEN_NAME = name;
	return TOKEN_NAME;
}

/* Other languages allow more in a name than D does, and their names come here as members. */
size_t scanner_word_length(struct scanner *scanner, const char *text)
{
	const bool is_foreign = member_is_due(scanner) || in_header(scanner);
	const size_t size = strlen(text);
	size_t length = 0;

	while (length < size && (is_foreign ? !scanner_is_lookalike(text + length, size - length)
					    : text[length] != '$' && !(text[length] & 0x80)))
		length++;
	if (length == 0)
		scanner_reject_character(scanner);
	return length;
}

int scanner_word(struct scanner *scanner, const char *text, D_STYPE *value)
{
	if (member_is_due(scanner))
		return name_token(scanner, text, value);

	const struct c_word *c_word = scanner_find_c_word(scanner, text);
	const struct keyword *keyword = find_keyword(scanner, text);
	int token = TOKEN_C_WORD;

	if (c_word)
		value->TOKEN_C_WORD = c_word;
	else if (keyword && keyword_applies(scanner, keyword))
		token = keyword_token(scanner, keyword, value);
	else
		token = name_token(scanner, text, value);
	scanner->at_definition = false;
	return token;
}

bool scanner_starts_declaration(struct scanner *scanner, const char *text)
{
	/* In "int*p" the pattern for a description has run on past the type. */
	const size_t length = strcspn(text, "*");
	const char *word = arena_strndup(&scanner->parser->scratch, text, length);
	const struct keyword *keyword = find_keyword(scanner, word);
	const bool is_c =
		scanner_find_c_word(scanner, word) ||
		(in_header(scanner) && (has_prefix(text, "[[") || has_prefix(text, "enum:")));

	if (scanner->previous == ',' || scanner->previous == TOKEN_DESCRIPTION ||
	    (strchr(text, ':') && !is_c))
		return false;

	/* Our string is a type's name, where D has a keyword. */
	const bool is_reserved =
		keyword || is_c || (strcmp(word, "string") == 0 && declarator_follows(scanner));

	if (scanner->parser->settings->prefer_probes && (!is_reserved || text[length] != '\0'))
		return false;
	if (!is_c && !(keyword && (keyword->flags & DECLARES)) &&
	    !type_named(scanner, word,
			!keyword && text[length] == '\0' && declarator_follows(scanner)))
		return false;
	scanner->mode = MODE_DECLARATION;
	scanner->at_definition = true;
	return true;
}

size_t scanner_description_length(const struct scanner *scanner, size_t plain)
{
	const char *text = scanner->text + scanner->start.offset;
	/* expand_description refuses one that is longer. */
	const size_t room =
		min_u64(scanner->size - scanner->start.offset, DESCRIPTION_SIZE_MAX + 1);
	const size_t length = description_length(text, room, plain,
						 scanner->parser->unit.source.last_field ==
							 DTRACE_PROBESPEC_NAME);
	const size_t bare = memchr(text, '"', length) ? 0 : length;

	for (size_t i = plain; i < bare; i++) {
		if (scanner_is_lookalike(text + i, length - i))
			return plain;
	}
	return length;
}

int scanner_description(struct scanner *scanner, D_STYPE *value)
{
	struct parser *parser = scanner->parser;
	const char *text = arena_strndup(&parser->scratch, scanner->text + scanner->start.offset,
					 scanner->end.offset - scanner->start.offset);

	value->TOKEN_DESCRIPTION = node_text(parser, NODE_PROBE, scanner->start, NULL,
					     expand_description(parser, scanner->start, text));
	return TOKEN_DESCRIPTION;
}

int scanner_probe_number(struct scanner *scanner, const char *text, D_STYPE *value)
{
	value->TOKEN_DESCRIPTION =
		node_text(scanner->parser, NODE_PROBE, scanner->start, NULL, NULL);
	value->TOKEN_DESCRIPTION->value =
		integer_literal(scanner->parser, scanner->start, text)->value;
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
