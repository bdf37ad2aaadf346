/*
 * D's tokens. Between definitions a word is a probe description, so that state has rules of its
 * own; words.c decides what a word means, and tokens.c follows the nesting of brackets. RAW is for
 * the C that is passed over, and tells only where each token ends.
 */
%option reentrant bison-bridge bison-locations prefix="d_flex_" extra-type="struct scanner *"
%option 8bit never-interactive nodefault noyywrap nounput warn
%option noyyalloc noyyrealloc noyyfree

%top{
#include "parser/context.h"
#include "parser/literals.h"
#include "parser/pragma.h"
#include "parser/scanner.h"

#define YYSTYPE D_STYPE
#define YYLTYPE D_LTYPE
}

%{
#define YY_DECL int scanner_match(YYSTYPE *yylval_param, YYLTYPE *yylloc_param, void *yyscanner)
#define YY_USER_ACTION scanner_advance(yyextra, (size_t)yyleng, yylloc);
/* Gives back all but the first count bytes. */
#define KEEP(count) do { const int kept = (int)(count); scanner_retreat(yyextra, (size_t)kept); yyless(kept); } while (0)
/* Makes the match count bytes long, which may be more than it is. */
#define TAKE(count) do { const size_t taken = (count); for (size_t i = (size_t)yyleng; i < taken; i++) input(yyscanner); scanner_retreat(yyextra, taken); } while (0)
#define FAIL(tag, ...) fail(yyextra->parser, *yylloc, tag, __VA_ARGS__)
#define ASSIGN(op) do { yylval->TOKEN_ASSIGN = (op); return TOKEN_ASSIGN; } while (0)
/* flex would exit. With arena memory and a whole text in hand, it has no cause to. */
#define YY_FATAL_ERROR(message) ((void)yy_fatal_error, fail_no_memory(yyget_extra(yyscanner)->parser))
%}

%x BETWEEN RAW

BLANK		[ \t\f\v\r]
WORD		[A-Za-z_`][A-Za-z0-9_`]*
MODULE		[A-Za-z_][A-Za-z0-9_.]*`
INTEGER		([0-9]('?[0-9])*|0[xX][0-9A-Fa-f]('?[0-9A-Fa-f])*|0[bB][01]('?[01])*)([uU]?[lL]?[lL]?|[lL][lL]?[uU])
FLOAT		([0-9]+\.[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?[fFlL]?|[0-9]+[eE][-+]?[0-9]+[fFlL]?
ESCAPE		\\(.|\r?\n)
GLOB		[-$:A-Za-z_.?*\\\[\]!]

%%

%{
	BEGIN(yyextra->is_raw ? RAW : yyextra->mode == MODE_BETWEEN ? BETWEEN : INITIAL);
%}

<*>^{BLANK}*#!.*	|
<*>{BLANK}		|
<*>\n			|
<*>\\\r?\n		|
<*>"//".*		|
<*>"/*"([^*]|\*+[^*/])*\*+"/"	;
<*>"/*"			FAIL(D_SYNTAX, "end-of-file encountered before matching */");
<*>^{BLANK}*#(.|\\\r?\n)*	scanner_directive(yyextra, yytext);

<RAW>[A-Za-z_][A-Za-z0-9_]*	return TOKEN_NAME;
<RAW>[0-9]('?[A-Za-z0-9_.])*	|
<RAW>\"([^"\\\n]|{ESCAPE})*\"	|
<RAW>'([^'\\\n]|{ESCAPE})*'	return TOKEN_CONSTANT;
<RAW>.			return (unsigned char)yytext[0];

<BETWEEN>{GLOB}({GLOB}|[0-9`])*	{
				if (scanner_starts_declaration(yyextra, yytext)) {
					KEEP(0);
					BEGIN(INITIAL);
				} else {
					TAKE(scanner_description_length(yyextra, (size_t)yyleng));
					return scanner_description(yyextra, yylval);
				}
			}
<BETWEEN>{INTEGER}	{
				const size_t length = scanner_description_length(yyextra, (size_t)yyleng);

				if (length == (size_t)yyleng)
					return scanner_probe_number(yyextra, yytext, yylval);
				TAKE(length);
				return scanner_description(yyextra, yylval);
			}
<BETWEEN>["(<~\x80-\xff]	{
				const size_t length = scanner_description_length(yyextra, 0);

				if (length == 0)
					scanner_reject_character(yyextra);
				TAKE(length);
				return scanner_description(yyextra, yylval);
			}
<BETWEEN>"/"		return TOKEN_BEGIN_PREDICATE;
<BETWEEN>[,{};)]	return yytext[0];

"pid$target`"{MODULE}?{WORD}	|
{WORD}|{MODULE}+{WORD}?	return scanner_word(yyextra, yytext, yylval);
[A-Za-z_\x80-\xff][A-Za-z0-9_$\x80-\xff]*	{
				KEEP(scanner_word_length(yyextra, yytext));
				return scanner_word(yyextra, yytext, yylval);
			}
@([A-Za-z_][A-Za-z0-9_]*)?	{
				yylval->TOKEN_AGGREGATION = aggregation_name(yyextra->parser, yytext + 1);
				return TOKEN_AGGREGATION;
			}
\$\$?([0-9]+|[A-Za-z_][A-Za-z0-9_]*)	return scanner_macro(yyextra, yytext, yylval);
{INTEGER}		{
				yylval->TOKEN_CONSTANT = integer_literal(yyextra->parser, *yylloc, yytext);
				return TOKEN_CONSTANT;
			}
{FLOAT}			FAIL(D_SYNTAX, "floating-point constants are not permitted");
\"([^"\\\n]|{ESCAPE})*\"	{
				yylval->TOKEN_STRING = string_literal(yyextra->parser, yytext);
				return TOKEN_STRING;
			}
\"			FAIL(D_STR_NL, "newline encountered in string literal");
'([^'\\\n]|{ESCAPE})*'	{
				yylval->TOKEN_CONSTANT = character_literal(yyextra->parser, *yylloc, yytext);
				return TOKEN_CONSTANT;
			}
'			FAIL(D_CHR_NL, "newline encountered in character constant");

"+="			ASSIGN(OP_ADD);
"-="			ASSIGN(OP_SUBTRACT);
"*="			ASSIGN(OP_MULTIPLY);
"/="			ASSIGN(OP_DIVIDE);
"%="			ASSIGN(OP_REMAINDER);
"&="			ASSIGN(OP_AND);
"|="			ASSIGN(OP_OR);
"^="			ASSIGN(OP_XOR);
"<<="			ASSIGN(OP_SHIFT_LEFT);
">>="			ASSIGN(OP_SHIFT_RIGHT);
"->"			return TOKEN_ARROW;
"++"			return TOKEN_INCREMENT;
"--"			return TOKEN_DECREMENT;
"..."			return TOKEN_ELLIPSIS;
"<<"			return TOKEN_SHIFT_LEFT;
">>"			return TOKEN_SHIFT_RIGHT;
"=="			return TOKEN_EQUAL;
"!="			return TOKEN_NOT_EQUAL;
"<="			return TOKEN_LESS_EQUAL;
">="			return TOKEN_GREATER_EQUAL;
"&&"			return TOKEN_AND;
"||"			return TOKEN_OR;
"^^"			return TOKEN_XOR;
"/"			return scanner_slash(yyextra);
[-+*%&|^~!<>=?:;,.(){}\[\]]	return yytext[0];

<*>.			scanner_reject_character(yyextra);

%%

void scanner_open_text(struct scanner *scanner)
{
	char *copy = arena_alloc(&scanner->parser->unit.arena, scanner->size + 2);

	/* flex writes into its buffer, and wants two NULs after it. */
	memcpy(copy, scanner->text, scanner->size);
	yylex_init_extra(scanner, &scanner->flex);
	yy_scan_buffer(copy, scanner->size + 2, scanner->flex);
}

void *yyalloc(yy_size_t size, yyscan_t yyscanner)
{
	return arena_alloc(&yyget_extra(yyscanner)->parser->unit.arena, size);
}

/* Only a second buffer, or one that flex fills itself, would need to grow. */
void *yyrealloc(void *memory, yy_size_t size, yyscan_t yyscanner)
{
	(void)memory, (void)size;
	fail_no_memory(yyget_extra(yyscanner)->parser);
}

void yyfree(void *memory, yyscan_t yyscanner)
{
	(void)memory, (void)yyscanner;
}
