/*
 * D's grammar. Actions only build nodes, or hand a declaration to the code that records it: that
 * cannot wait, because the scanner must know a type's name from then on.
 */
%require "3.6"
%define api.pure full
%define api.prefix {d_}
%define api.token.prefix {TOKEN_}
%define api.value.type union
%define api.location.type {struct position}
%locations
%param {struct scanner *scanner}
%parse-param {struct parser *parser}
%expect 0

%code requires {
#include "parser/declare.h"

struct c_word;
struct scanner;
}

%code {
#include "parser/c_dialect.h"
#include "parser/context.h"
#include "parser/definitions.h"
#include "parser/layout.h"
#include "parser/literals.h"
#include "parser/providers.h"
#include "parser/scanner.h"

/* A construct is placed at its first token. */
#define YYLLOC_DEFAULT(result, parts, count) ((result) = YYRHSLOC(parts, (count) ? 1 : 0))
/* The stack grows in an arena, because an error leaves this parser by a jump. */
#define YYMALLOC(size) arena_alloc(&parser->unit.arena, size)
#define YYFREE(stack) ((void)(stack))
#define YYMAXDEPTH (5 * NESTING_MAX)

#define UNARY(at, op, operand) node_operator(parser, NODE_UNARY, at, op, operand, NULL)
#define BINARY(at, op, left, right) node_operator(parser, NODE_BINARY, at, op, left, right)
#define BIT_FIELD(record, specifiers, declarator, width, attributes) \
	declare_member(parser, record, specifiers, declarator_attributed(parser, declarator, attributes), width)
}

%token START_PROGRAM START_TYPE START_OPERAND
%token <struct node *> CONSTANT DESCRIPTION
%token <const char *> NAME AGGREGATION STRING
%token <const struct type *> TYPE_NAME ENUM_BASE
%token <enum specifier> BASIC_TYPE QUALIFIER
%token <enum storage> STORAGE
%token <enum op> ASSIGN
%token <enum type_kind> STRUCT
%token <struct c_attributes> ATTRIBUTES
%token <struct span> INITIALIZER
%token <const struct c_word *> C_WORD
%token SELF THIS USERLAND ENUM INLINE TRANSLATOR PROVIDER PROBE
%token IF ELSE SIZEOF OFFSETOF STRINGOF XLATE RESERVED
%token BEGIN_PREDICATE END_PREDICATE
%token ARROW "->" INCREMENT "++" DECREMENT "--" ELLIPSIS "..."
%token SHIFT_LEFT "<<" SHIFT_RIGHT ">>" EQUAL "==" NOT_EQUAL "!=" LESS_EQUAL "<="
%token GREATER_EQUAL ">=" AND "&&" OR "||" XOR "^^"

%precedence THEN
%precedence ELSE ATTRIBUTES
%left "||"
%left "^^"
%left "&&"
%left '|'
%left '^'
%left '&'
%left "==" "!="
%left '<' '>' "<=" ">="
%left "<<" ">>"
%left '+' '-'
%left '*' '/' '%'

%type <struct node *> clause predicate statement body block expression assignment choice binary
%type <struct node *> cast unary postfix primary translation path locals
%type <struct nodes> descriptions statements arguments argument_list translations
%type <const char *> tag member string
%type <struct specifiers *> specifiers declarators members_of
%type <struct specifier_item> specifier
%type <const struct type *> type_name record enumeration enum_base
%type <struct record *> record_head members
%type <struct enumeration *> enum_head enumerators
%type <struct c_attributes> attributes star
%type <struct span> initializer
%type <struct declarator *> declarator direct_declarator abstract direct_abstract bounds suffix attributed
%type <struct parameter *> parameter prototype parameter_list
%type <struct parameters> parameters
%type <struct probes> probes
%type <struct probe_declaration *> probe

%%

start
	: START_PROGRAM items
	| START_PROGRAM items descriptions predicate
		{ add_bare_clause(parser, node_branch(parser, NODE_CLAUSE, @3, $3.first, $4, NULL)); }
	| START_TYPE type_name { scanner->parsed_type = $2; }
	| START_OPERAND type_name { scanner->parsed_operand = node_typed(parser, NODE_TYPE, @2, NULL, $2); }
	| START_OPERAND expression { scanner->parsed_operand = $2; }
	;

items
	: %empty
	| items clause { parser->unit.clauses = nodes_append(parser->unit.clauses, $2); }
	| items definition { parser->unit.has_declarations = true; }
	;

definition
	: declaration
	| inline
	| translator
	| provider
	;

/* Clauses and statements */

clause
	: descriptions predicate block { $$ = node_branch(parser, NODE_CLAUSE, @1, $1.first, $2, $3); }
	;

descriptions
	: DESCRIPTION { $$ = nodes_of($1); }
	| descriptions ',' DESCRIPTION { $$ = nodes_append($1, $3); }
	;

predicate
	: %empty { $$ = NULL; }
	| BEGIN_PREDICATE expression END_PREDICATE { $$ = $2; }
	;

block
	: '{' statements '}' { $$ = $2.first; }
	| '{' statements expression '}' { $$ = nodes_append($2, $3).first; }
	;

statements
	: %empty { $$ = nodes_of(NULL); }
	| statements statement { $$ = nodes_append($1, $2); }
	;

statement
	: ';' { $$ = NULL; }
	| expression ';'
	| IF '(' expression ')' body %prec THEN { $$ = node_branch(parser, NODE_IF, @1, $3, $5, NULL); }
	| IF '(' expression ')' body ELSE body { $$ = node_branch(parser, NODE_IF, @1, $3, $5, $7); }
	;

body
	: statement
	| block
	;

/* Expressions */

expression
	: assignment
	| expression ',' assignment { $$ = BINARY(@2, OP_COMMA, $1, $3); }
	;

assignment
	: choice
	| unary '=' assignment { $$ = node_operator(parser, NODE_ASSIGN, @2, OP_NONE, $1, $3); }
	| unary ASSIGN assignment { $$ = node_operator(parser, NODE_ASSIGN, @2, $2, $1, $3); }
	;

choice
	: binary
	| binary '?' expression ':' choice { $$ = node_branch(parser, NODE_CHOICE, @2, $1, $3, $5); }
	;

binary
	: cast
	| binary "||" binary { $$ = BINARY(@2, OP_LOGICAL_OR, $1, $3); }
	| binary "^^" binary { $$ = BINARY(@2, OP_LOGICAL_XOR, $1, $3); }
	| binary "&&" binary { $$ = BINARY(@2, OP_LOGICAL_AND, $1, $3); }
	| binary '|' binary { $$ = BINARY(@2, OP_OR, $1, $3); }
	| binary '^' binary { $$ = BINARY(@2, OP_XOR, $1, $3); }
	| binary '&' binary { $$ = BINARY(@2, OP_AND, $1, $3); }
	| binary "==" binary { $$ = BINARY(@2, OP_EQUAL, $1, $3); }
	| binary "!=" binary { $$ = BINARY(@2, OP_NOT_EQUAL, $1, $3); }
	| binary '<' binary { $$ = BINARY(@2, OP_LESS, $1, $3); }
	| binary '>' binary { $$ = BINARY(@2, OP_GREATER, $1, $3); }
	| binary "<=" binary { $$ = BINARY(@2, OP_LESS_EQUAL, $1, $3); }
	| binary ">=" binary { $$ = BINARY(@2, OP_GREATER_EQUAL, $1, $3); }
	| binary "<<" binary { $$ = BINARY(@2, OP_SHIFT_LEFT, $1, $3); }
	| binary ">>" binary { $$ = BINARY(@2, OP_SHIFT_RIGHT, $1, $3); }
	| binary '+' binary { $$ = BINARY(@2, OP_ADD, $1, $3); }
	| binary '-' binary { $$ = BINARY(@2, OP_SUBTRACT, $1, $3); }
	| binary '*' binary { $$ = BINARY(@2, OP_MULTIPLY, $1, $3); }
	| binary '/' binary { $$ = BINARY(@2, OP_DIVIDE, $1, $3); }
	| binary '%' binary { $$ = BINARY(@2, OP_REMAINDER, $1, $3); }
	;

cast
	: unary
	| '(' type_name ')' cast { $$ = node_typed(parser, NODE_CAST, @1, $4, $2); }
	;

unary
	: postfix
	| "++" unary { $$ = node_operator(parser, NODE_PREFIX, @1, OP_ADD, $2, NULL); }
	| "--" unary { $$ = node_operator(parser, NODE_PREFIX, @1, OP_SUBTRACT, $2, NULL); }
	| '+' cast { $$ = UNARY(@1, OP_PLUS, $2); }
	| '-' cast { $$ = UNARY(@1, OP_NEGATE, $2); }
	| '~' cast { $$ = UNARY(@1, OP_COMPLEMENT, $2); }
	| '!' cast { $$ = UNARY(@1, OP_NOT, $2); }
	| '*' cast { $$ = UNARY(@1, OP_DEREFERENCE, $2); }
	| '&' cast { $$ = UNARY(@1, OP_ADDRESS, $2); }
	| STRINGOF cast { $$ = UNARY(@1, OP_STRINGOF, $2); }
	| SIZEOF unary { $$ = UNARY(@1, OP_SIZEOF, $2); }
	| SIZEOF '(' type_name ')' { $$ = node_typed(parser, NODE_SIZEOF_TYPE, @1, NULL, $3); }
	;

postfix
	: primary
	| postfix '[' argument_list ']' { $$ = node_new(parser, NODE_INDEX, @1, $1, $3.first); }
	| postfix '(' arguments ')' { $$ = node_call(parser, @1, $1, $3.first); }
	| postfix '.' member { $$ = node_member(parser, NODE_DOT, @3, $1, $3); }
	| postfix "->" member { $$ = node_member(parser, NODE_ARROW, @3, $1, $3); }
	| postfix "++" { $$ = node_operator(parser, NODE_POSTFIX, @2, OP_ADD, $1, NULL); }
	| postfix "--" { $$ = node_operator(parser, NODE_POSTFIX, @2, OP_SUBTRACT, $1, NULL); }
	;

primary
	: CONSTANT
	| string { $$ = node_text(parser, NODE_STRING, @1, NULL, $1); }
	| NAME { $$ = node_name(parser, @1, SCOPE_GLOBAL, $1); }
	| AGGREGATION { $$ = node_name(parser, @1, SCOPE_AGGREGATION, $1); }
	| SELF "->" NAME { $$ = node_name(parser, @1, SCOPE_THREAD, $3); }
	| THIS "->" NAME { $$ = node_name(parser, @1, SCOPE_CLAUSE, $3); }
	| '(' expression ')' { $$ = $2; }
	| XLATE '<' type_name '>' '(' expression ')' { $$ = node_typed(parser, NODE_XLATE, @1, $6, $3); }
	| OFFSETOF '(' type_name ',' path ')' { $$ = node_typed(parser, NODE_OFFSETOF, @1, $5, $3); }
	| '(' '{' locals '}' ')' { $$ = $3; }
	;

string
	: STRING
	| string STRING { $$ = joined_strings(parser, @2, $1, $2); }
	;

member
	: NAME
	| STRING
	;

path
	: member { $$ = node_name(parser, @1, SCOPE_GLOBAL, $1); }
	| path '.' member { $$ = node_text(parser, NODE_DOT, @3, $1, $3); }
	| path '[' choice ']' { $$ = node_new(parser, NODE_INDEX, @1, $1, $3); }
	;

/* As much of GNU C's statement expressions as the macros in system headers use. */
locals
	: expression ';'
	| specifiers declarator '=' assignment ';' locals { $$ = c_local(parser, $1, $2, $4, $6); }
	;

arguments
	: %empty { $$ = nodes_of(NULL); }
	| argument_list
	;

argument_list
	: assignment { $$ = nodes_of($1); }
	| argument_list ',' assignment { $$ = nodes_append($1, $3); }
	;

/* Declarations */

declaration
	: specifiers ';' { declare_nothing(parser, $1); }
	| declarators ';'
	;

declarators
	: specifiers attributed initializer { declare(parser, $$ = $1, $2, $3); }
	| declarators ',' attributed initializer { declare(parser, $$ = $1, $3, $4); }
	;

initializer
	: %empty { $$ = (struct span){ 0 }; }
	| INITIALIZER
	;

attributes
	: %empty { $$ = (struct c_attributes){ 0 }; }
	| attributes ATTRIBUTES { $$ = c_attributes_merge($1, $2); }
	;

attributed
	: declarator attributes { $$ = declarator_attributed(parser, $1, $2); }
	;

specifiers
	: specifier { $$ = specifiers_add(parser, NULL, @1, $1); }
	| specifiers specifier { $$ = specifiers_add(parser, $1, @2, $2); }
	;

specifier
	: BASIC_TYPE { $$ = (struct specifier_item){ .word = $1 }; }
	| QUALIFIER { $$ = (struct specifier_item){ .word = $1 }; }
	| ATTRIBUTES { $$ = (struct specifier_item){ .attributes = $1 }; }
	| USERLAND { $$ = (struct specifier_item){ .word = SPECIFIER_USERLAND }; }
	| STORAGE { $$ = (struct specifier_item){ .storage = $1 }; }
	| TYPE_NAME { $$ = (struct specifier_item){ .type = $1 }; }
	| record { $$ = (struct specifier_item){ .type = $1 }; }
	| enumeration { $$ = (struct specifier_item){ .type = $1 }; }
	;

tag
	: %empty { $$ = NULL; }
	| NAME
	;

/* Attributes after a closing brace belong to the type, not to what is being declared. */
record
	: STRUCT attributes NAME { $$ = tagged_type(parser, @3, $1, $3); }
	| members '}' attributes %prec THEN { $$ = record_finish(parser, @2, $1, $3); }
	;

record_head
	: STRUCT attributes tag '{' { $$ = record_begin(parser, @1, $1, $3, $2); }
	;

members
	: record_head
	| members ';'
	| members specifiers ';' { declare_member(parser, $$ = $1, $2, NULL, NULL); }
	| members members_of ';'
	;

members_of
	: specifiers attributed { declare_member(parser, $<struct record *>0, $$ = $1, $2, NULL); }
	| specifiers declarator ':' choice attributes { BIT_FIELD($<struct record *>0, $$ = $1, $2, $4, $5); }
	| specifiers ':' choice attributes { BIT_FIELD($<struct record *>0, $$ = $1, NULL, $3, $4); }
	| members_of ',' attributed { declare_member(parser, $<struct record *>0, $$ = $1, $3, NULL); }
	| members_of ',' declarator ':' choice attributes { BIT_FIELD($<struct record *>0, $$ = $1, $3, $5, $6); }
	| members_of ',' ':' choice attributes { BIT_FIELD($<struct record *>0, $$ = $1, NULL, $4, $5); }
	;

enumeration
	: ENUM attributes NAME { $$ = tagged_type(parser, @3, TYPE_ENUM, $3); }
	| ENUM attributes NAME ENUM_BASE { $$ = enum_declare(parser, @3, $3, $4); }
	| enumerators '}' attributes %prec THEN { $$ = enum_finish(parser, @2, $1, $3); }
	| enumerators ',' '}' attributes %prec THEN { $$ = enum_finish(parser, @3, $1, $4); }
	;

enum_head
	: ENUM attributes enum_base '{' { $$ = enum_begin(parser, @1, NULL, $3, $2); }
	| ENUM attributes NAME enum_base '{' { $$ = enum_begin(parser, @1, $3, $4, $2); }
	;

enum_base
	: %empty { $$ = NULL; }
	| ENUM_BASE
	;

enumerators
	: enum_head NAME { declare_enumerator(parser, $$ = $1, @2, $2, NULL); }
	| enum_head NAME '=' choice { declare_enumerator(parser, $$ = $1, @2, $2, $4); }
	| enumerators ',' NAME { declare_enumerator(parser, $$ = $1, @3, $3, NULL); }
	| enumerators ',' NAME '=' choice { declare_enumerator(parser, $$ = $1, @3, $3, $5); }
	;

star
	: '*' { $$ = (struct c_attributes){ 0 }; }
	| star QUALIFIER
	| star ATTRIBUTES { $$ = c_attributes_merge($1, $2); }
	;

declarator
	: direct_declarator
	| star declarator { $$ = declarator_pointer(parser, @1, $1, $2); }
	;

direct_declarator
	: NAME { $$ = declarator_name(parser, @1, $1); }
	| '(' declarator ')' { $$ = $2; }
	| direct_declarator bounds { $$ = declarator_wrap($2, $1); }
	| direct_declarator '(' { scanner_skip_parameters(scanner); } parameter_list ')'
		{ $$ = declarator_wrap(declarator_function(parser, @2, $4), $1); }
	;

abstract
	: direct_abstract
	| star { $$ = declarator_pointer(parser, @1, $1, NULL); }
	| star abstract { $$ = declarator_pointer(parser, @1, $1, $2); }
	;

direct_abstract
	: '(' abstract ')' { $$ = $2; }
	| suffix
	| direct_abstract suffix { $$ = declarator_wrap($2, $1); }
	;

suffix
	: bounds
	| prototype { $$ = declarator_function(parser, @1, $1); }
	;

bounds
	: '[' ']' { $$ = declarator_array(parser, @1, NULL); }
	| '[' choice ']' { $$ = declarator_array(parser, @1, $2); }
	| '[' parameters ']' { $$ = declarator_keyed(parser, @1, $2.first); }
	;

prototype
	: '(' parameter_list ')' { $$ = $2; }
	;

parameter_list
	: %empty { $$ = NULL; }
	| parameters { $$ = $1.first; }
	;

parameters
	: parameter { $$ = (struct parameters){ $1, $1 }; }
	| parameters ',' parameter { $$ = (struct parameters){ $1.first, $1.last->next = $3 }; }
	;

parameter
	: specifiers { $$ = parameter_new(parser, @1, $1, NULL); }
	| specifiers declarator { $$ = parameter_new(parser, @1, $1, $2); }
	| specifiers abstract { $$ = parameter_new(parser, @1, $1, $2); }
	| "..." { $$ = parameter_new(parser, @1, NULL, NULL); }
	;

type_name
	: specifiers { $$ = named_type(parser, $1, NULL); }
	| specifiers abstract { $$ = named_type(parser, $1, $2); }
	;

/* Inlines, translators and providers */

keep_nodes
	: %empty { definition_begin(parser); }
	;

inline
	: INLINE specifiers declarator '=' keep_nodes assignment ';' { define_inline(parser, $2, $3, $6); }
	;

translator
	: TRANSLATOR type_name '<' parameter '>' '{' keep_nodes translations '}' ';'
		{ define_translator(parser, @2, $2, $4, $8.first); }
	;

translations
	: %empty { $$ = nodes_of(NULL); }
	| translations translation { $$ = nodes_append($1, $2); }
	;

translation
	: NAME '=' assignment ';' { $$ = node_text(parser, NODE_MEMBER, @1, $3, $1); }
	;

provider
	: PROVIDER NAME '{' probes '}' ';' { define_provider(parser, @2, $2, $4.first); }
	;

probes
	: %empty { $$ = (struct probes){ 0 }; }
	| probes probe { $$ = probes_append($1, $2); }
	;

probe
	: PROBE NAME prototype ';' { $$ = probe_new(parser, @2, $2, $3, $3); }
	| PROBE NAME prototype ':' prototype ';' { $$ = probe_new(parser, @2, $2, $3, $5); }
	;
