/* The scanner's state, and the decisions that its flex rules and the grammar call on. */
#ifndef PARSER_SCANNER_H
#define PARSER_SCANNER_H

#include <stdnoreturn.h>

#include "parser/grammar.h"

enum scanner_mode {
	MODE_BETWEEN, /* between definitions, or among a clause's probe descriptions */
	MODE_DECLARATION,
	MODE_PREDICATE,
	MODE_ACTIONS,
};

/* In place of a token, for words that mean nothing to D. */
enum { SCANNER_NO_TOKEN = -1 };

struct scanner {
	struct parser *parser;
	void *flex;
	const char *text;
	size_t size;
	const struct position *stand_in; /* for a type's name that is not in the source */
	struct position start;		 /* of the newest match */
	struct position end;
	struct position last_end; /* of the newest token */
	struct position position; /* where errors in the newest token are placed */
	enum scanner_mode mode;
	bool is_raw;
	int first_token;	 /* tells the grammar what to parse; 0 once given */
	int first_of_definition; /* 0 until there is one */
	int previous;
	int significant; /* the last token that was no qualifier or attribute */
	bool in_enum_head;
	bool opens_enum;       /* the last token is an enum's opening brace */
	bool opens_declarator; /* it is a parenthesis that follows a type */
	bool at_definition;    /* the next word is a declaration's first */
	bool in_provider;
	bool at_parameter; /* nothing but qualifiers since a parenthesis or a comma within one */
	bool in_offsetof;
	bool at_end;
	int32_t braces;
	int32_t brackets;
	int32_t parentheses;
	const struct type *parsed_type;
	const struct node *parsed_operand;
};

/* Parses the current unit's source. */
void parse_program(struct parser *parser);

/* For the grammar. */
int d_lex(D_STYPE *value, struct position *position, struct scanner *scanner);
noreturn void d_error(const struct position *position, struct scanner *scanner,
		      struct parser *parser, const char *message);
/* In a header, passes over a function's parameters, which may be any C and make no type here. */
void scanner_skip_parameters(struct scanner *scanner);
/* A last clause that has no body. */
void add_bare_clause(struct parser *parser, struct node *clause);

/* In scanner.l. */
void scanner_open_text(struct scanner *scanner);
int scanner_match(D_STYPE *value, struct position *position, void *flex);

/* For the flex rules. Those that return int give the token. */
void scanner_advance(struct scanner *scanner, size_t length, struct position *position);
void scanner_retreat(struct scanner *scanner, size_t kept);
void scanner_directive(struct scanner *scanner, const char *line);
int scanner_slash(struct scanner *scanner);
noreturn void scanner_reject_character(struct scanner *scanner);
/* Whether the text starts with what a word processor has put in place of a character of ASCII. */
bool scanner_is_lookalike(const char *text, size_t size);
/* The next byte that is not blank, in a comment or in a directive; 0 at the end. */
const char *scanner_peek(const struct scanner *scanner);

/* In c_words.c. */
const struct c_word *scanner_find_c_word(const struct scanner *scanner, const char *word);
/* Reads on if the token starts something that only C has, and returns the token for the whole. */
int scanner_read_c(struct scanner *scanner, int token, D_STYPE *value);
/* Passes over balanced text, up to a closing bracket or one of the characters in stops. */
struct span scanner_skip(struct scanner *scanner, const char *stops);

/* In words.c. */
/* Whether the next word starts a type's name. */
bool scanner_type_follows(struct scanner *scanner);
bool scanner_starts_declaration(struct scanner *scanner, const char *text);
/* Of the description that starts at the newest match, plain bytes of which are sure to be in it. */
size_t scanner_description_length(const struct scanner *scanner, size_t plain);
int scanner_description(struct scanner *scanner, D_STYPE *value);
int scanner_probe_number(struct scanner *scanner, const char *text, D_STYPE *value);
/* How much of a run of letters, dollars and UTF-8 is one word. Fails if none is. */
size_t scanner_word_length(struct scanner *scanner, const char *text);
int scanner_word(struct scanner *scanner, const char *text, D_STYPE *value);
int scanner_macro(struct scanner *scanner, const char *text, D_STYPE *value);

#endif
