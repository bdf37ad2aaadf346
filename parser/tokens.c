/* The stream of tokens between flex and bison: positions, nesting, modes and syntax errors. */
#include <ctype.h>
#include <string.h>

#include "parser/context.h"
#include "parser/pragma.h"
#include "parser/scanner.h"

static struct position place(const struct scanner *scanner, struct position position)
{
	return scanner->stand_in ? *scanner->stand_in : position;
}

void scanner_advance(struct scanner *scanner, size_t length, struct position *position)
{
	const char *text = scanner->text + scanner->end.offset;

	scanner->start = scanner->end;
	scanner->end.offset += (uint32_t)length;
	for (size_t i = 0; i < length; i++)
		scanner->end.line += text[i] == '\n';
	*position = place(scanner, scanner->start);
	if (!scanner->is_raw)
		scanner->position = *position;
}

void scanner_retreat(struct scanner *scanner, size_t kept)
{
	struct position unused;

	scanner->end = scanner->start;
	scanner_advance(scanner, kept, &unused);
}

void scanner_directive(struct scanner *scanner, const char *line)
{
	const size_t indent = strcspn(line, "#");
	const struct position position = { scanner->start.offset + (uint32_t)indent,
					   scanner->start.line };

	run_directive(scanner->parser, place(scanner, position), line + indent + 1,
		      &scanner->end.line);
}

static const char *skip_past(const char *text, const char *end, const char *terminator)
{
	const char *found = memmem(text, (size_t)(end - text), terminator, strlen(terminator));

	return found ? found + strlen(terminator) : end;
}

const char *scanner_peek(const struct scanner *scanner)
{
	const char *end = scanner->text + scanner->size;
	const char *next = scanner->text + scanner->end.offset;

	while (next < end) {
		const bool is_comment = next[0] == '/' && next + 1 < end;

		if (is_comment && next[1] == '*')
			next = skip_past(next + 2, end, "*/");
		else if (next[0] == '#' || (is_comment && next[1] == '/'))
			next = skip_past(next, end, "\n");
		else if (isspace((unsigned char)next[0]) || next[0] == '\\')
			next++;
		else
			return next;
	}
	return "";
}

/* A slash ends a predicate if no operand can follow it. */
int scanner_slash(struct scanner *scanner)
{
	if (scanner->mode != MODE_PREDICATE || !strchr("{;", *scanner_peek(scanner)))
		return '/';
	if (scanner->parentheses > 0 || scanner->brackets > 0)
		fail(scanner->parser, scanner->start, D_SYNTAX,
		     "closing %c expected in predicate before /", scanner->parentheses ? ')' : ']');
	return TOKEN_END_PREDICATE;
}

/* What word processors and web pages put in place of ASCII. */
struct lookalike {
	const char *bytes;
	const char *what;
	const char *plain;
};

static const struct lookalike *find_lookalike(const char *text, size_t size)
{
	static const struct lookalike lookalikes[] = {
		{ "\u201c", "quote", "\"" },
		{ "\u201d", "quote", "\"" },
		{ "\u201e", "quote", "\"" },
		{ "\u00ab", "quote", "\"" },
		{ "\u00bb", "quote", "\"" },
		{ "\u2018", "quote", "'" },
		{ "\u2019", "quote", "'" },
		{ "\u2013", "dash", "-" },
		{ "\u2014", "dash", "-" },
		{ "\u2212", "minus sign", "-" },
		{ "\u00a0", "no-break space", "space" },
		{ "\u202f", "no-break space", "space" },
		{ "\u200b", "zero-width space", "space" },
	};

	for (size_t i = 0; i < COUNT_OF(lookalikes) && (*text & 0x80); i++) {
		const size_t length = strlen(lookalikes[i].bytes);

		if (length <= size && memcmp(text, lookalikes[i].bytes, length) == 0)
			return &lookalikes[i];
	}
	return NULL;
}

bool scanner_is_lookalike(const char *text, size_t size)
{
	return find_lookalike(text, size) != NULL;
}

void scanner_reject_character(struct scanner *scanner)
{
	const struct position position = place(scanner, scanner->start);
	const char *text = scanner->text + scanner->start.offset;
	const struct lookalike *lookalike =
		find_lookalike(text, scanner->size - scanner->start.offset);

	if (lookalike)
		fail(scanner->parser, position, D_SYNTAX,
		     "syntax error near a typographic %s (%s): use a plain %s", lookalike->what,
		     lookalike->bytes, lookalike->plain);
	if (*text & 0x80)
		fail(scanner->parser, position, D_SYNTAX,
		     "syntax error near a non-ASCII character outside a string or comment");
	fail(scanner->parser, position, D_SYNTAX, "syntax error near \"%c\"", *text);
}

static void close_bracket(struct scanner *scanner, int32_t *depth, int token)
{
	if (--*depth < 0)
		fail(scanner->parser, place(scanner, scanner->start), D_SYNTAX,
		     "extra %c in input stream", token);
}

static void follow_brackets(struct scanner *scanner, int token)
{
	scanner->braces += token == '{';
	scanner->brackets += token == '[';
	scanner->parentheses += token == '(';
	if (token == '}')
		close_bracket(scanner, &scanner->braces, token);
	else if (token == ']')
		close_bracket(scanner, &scanner->brackets, token);
	else if (token == ')')
		close_bracket(scanner, &scanner->parentheses, token);
}

/* Keeps what words.c needs to tell a declaration's names from its types. */
static void follow_declaration(struct scanner *scanner, int token)
{
	const int last = scanner->significant;

	if (!scanner->first_of_definition)
		scanner->first_of_definition = token;
	if (token == TOKEN_QUALIFIER || token == TOKEN_ATTRIBUTES || token == TOKEN_STORAGE)
		return;
	scanner->opens_enum = token == '{' && scanner->in_enum_head;
	scanner->opens_declarator =
		token == '(' && (last == TOKEN_BASIC_TYPE || last == TOKEN_TYPE_NAME);
	scanner->in_enum_head = token == TOKEN_ENUM || token == TOKEN_ENUM_BASE ||
				(token == TOKEN_NAME && last == TOKEN_ENUM);
	scanner->significant = token;
}

static void follow_mode(struct scanner *scanner, int token)
{
	const int terminator = scanner->mode == MODE_ACTIONS ? '}' : ';';

	if (token != TOKEN_QUALIFIER && token != TOKEN_USERLAND)
		scanner->at_parameter = token == '(' || (token == ',' && scanner->parentheses > 0);
	if (token == TOKEN_BEGIN_PREDICATE) {
		scanner->mode = MODE_PREDICATE;
	} else if (token == '{' && scanner->mode == MODE_BETWEEN) {
		scanner->mode = MODE_ACTIONS;
	} else if (token == TOKEN_END_PREDICATE || (token == terminator && scanner->braces == 0)) {
		scanner->mode = MODE_BETWEEN;
		scanner->in_provider = false;
		scanner->first_of_definition = scanner->significant = 0;
	}
}

void scanner_skip_parameters(struct scanner *scanner)
{
	if (current_origin(scanner->parser) == ORIGIN_HEADER)
		scanner_skip(scanner, "");
}

static bool is_skipping(const struct scanner *scanner)
{
	const struct parser *parser = scanner->parser;

	return parser->settings->directives_only && !scanner->stand_in &&
	       parser->unit.source.kind != SOURCE_LIBRARY;
}

/* Provider files written for SystemTap often end a provider with its brace. */
static bool semicolon_is_implied(const struct scanner *scanner)
{
	return scanner->in_provider && scanner->previous == '}' && scanner->braces == 0 &&
	       scanner->parser->settings->builds_probes && *scanner_peek(scanner) != ';';
}

static int next_token(struct scanner *scanner, D_STYPE *value, struct position *position)
{
	int token = SCANNER_NO_TOKEN;

	while (token == SCANNER_NO_TOKEN) {
		scanner->is_raw = is_skipping(scanner);
		token = scanner_match(value, position, scanner->flex);
		if (token != TOKEN_YYEOF)
			token = scanner->is_raw ? SCANNER_NO_TOKEN
						: scanner_read_c(scanner, token, value);
	}
	return token;
}

int d_lex(D_STYPE *value, struct position *position, struct scanner *scanner)
{
	int token = scanner->first_token;

	scanner->first_token = 0;
	if (token) {
		*position = place(scanner, scanner->start);
		return token;
	}
	token = semicolon_is_implied(scanner) ? ';' : next_token(scanner, value, position);
	scanner->at_end = token == TOKEN_YYEOF;
	if (scanner->at_end)
		*position = place(scanner, scanner->last_end);
	else
		scanner->last_end = scanner->end;
	follow_brackets(scanner, token);
	follow_declaration(scanner, token);
	follow_mode(scanner, token);
	scanner->previous = token;
	return token;
}

void d_error(const struct position *position, struct scanner *scanner, struct parser *parser,
	     const char *message)
{
	enum { TOKEN_SHOWN = 80 };

	if (strcmp(message, "syntax error") != 0)
		fail(parser, *position, D_SYNTAX, "nesting exceeds the limit of %d levels",
		     NESTING_MAX);
	if (scanner->at_end)
		fail(parser, *position, D_SYNTAX, "syntax error near end of input");
	fail(parser, *position, D_SYNTAX, "syntax error near \"%.*s\"",
	     (int)min_u64(scanner->end.offset - scanner->start.offset, TOKEN_SHOWN),
	     scanner->text + scanner->start.offset);
}

/* configure scripts try -G on this one word. Any other stray word is a mistake. */
static bool is_configure_check(const struct parser *parser, const struct node *clause)
{
	return parser->settings->builds_probes && clause->left->text &&
	       strcmp(clause->left->text, "BEGIN") == 0;
}

void add_bare_clause(struct parser *parser, struct node *clause)
{
	if (parser->unit.source.kind != SOURCE_TEXT && !is_configure_check(parser, clause))
		fail(parser, clause->position, D_SYNTAX,
		     "expected %s following probe description%s",
		     clause->right ? "actions { }" : "predicate and/or actions",
		     clause->right ? " and predicate" : "");
	parser->unit.clauses = nodes_append(parser->unit.clauses, clause);
}

static void parse(struct scanner *scanner)
{
	scanner->start = scanner->end = scanner->last_end = (struct position){ .line = 1 };
	scanner_open_text(scanner);
	d_parse(scanner, scanner->parser);
}

void parse_program(struct parser *parser)
{
	struct scanner scanner = {
		.parser = parser,
		.text = parser->unit.source.text,
		.size = parser->unit.source.size,
		.first_token = TOKEN_START_PROGRAM,
	};

	parse(&scanner);
}

static void parse_part(struct scanner *scanner, struct parser *parser,
		       const struct position *position, struct span text, int first_token)
{
	*scanner = (struct scanner){ .parser = parser,
				     .text = text.text,
				     .size = text.size,
				     .stand_in = position,
				     .mode = MODE_DECLARATION,
				     .first_token = first_token };
	parse(scanner);
}

const struct node *operand_spelt(struct parser *parser, struct position position, struct span text)
{
	/* Each level scans its text again, and has a parser's stack. */
	enum { DEPTH_MAX = 32 };
	struct scanner scanner;

	if (++parser->unit.spelling_depth > DEPTH_MAX)
		fail(parser, position, D_SYNTAX, "nesting exceeds the limit of %d levels",
		     DEPTH_MAX);
	parse_part(&scanner, parser, &position, text, TOKEN_START_OPERAND);
	parser->unit.spelling_depth--;
	return scanner.parsed_operand;
}

const struct type *type_spelt(struct parser *parser, struct position position, const char *text)
{
	const struct type *known = table_get_name(&parser->spelt_types, text);
	struct scanner scanner;

	if (known)
		return known;
	parse_part(&scanner, parser, &position, (struct span){ text, strlen(text) },
		   TOKEN_START_TYPE);
	bind_name(parser, &parser->spelt_types, intern(parser, text, scanner.size),
		  (void *)scanner.parsed_type);
	return scanner.parsed_type;
}
