/* Reads the words that C and GNU C have beyond D's, each with what it governs, as one token. */
#include <string.h>

#include "base/prefix.h"
#include "parser/c_dialect.h"
#include "parser/check.h"
#include "parser/scanner.h"

enum { DEFAULT_ALIGNMENT = 16, ALIGNMENT_MAX = 1 << 28 };

struct c_word {
	const char *word;
	/* Gives the token, or SCANNER_NO_TOKEN. The word itself has been read. */
	int (*read)(struct scanner *scanner, D_STYPE *value);
	bool needs_parenthesis; /* without one, a script may have the word for a name */
};

/* Takes the next token for its text alone, so that nothing in it can be an error. */
static int next_raw(struct scanner *scanner)
{
	struct position position;
	D_STYPE value;

	scanner->is_raw = true;

	const int token = scanner_match(&value, &position, scanner->flex);

	scanner->is_raw = false;
	return token;
}

static void expect(struct scanner *scanner, int token)
{
	if (next_raw(scanner) != token)
		d_error(&scanner->position, scanner, scanner->parser, "syntax error");
}

struct span scanner_skip(struct scanner *scanner, const char *stops)
{
	const uint32_t start = scanner->end.offset;

	for (uint32_t depth = 0;;) {
		const char next = *scanner_peek(scanner);

		if (next == '\0' || (depth == 0 && (strchr(")]}", next) || strchr(stops, next))))
			break;
		depth += strchr("([{", next) != NULL;
		depth -= strchr(")]}", next) != NULL;
		next_raw(scanner);
	}
	return (struct span){ scanner->text + start, scanner->end.offset - start };
}

static struct span parenthesized(struct scanner *scanner)
{
	expect(scanner, '(');

	const struct span inside = scanner_skip(scanner, "");

	expect(scanner, ')');
	return inside;
}

static const struct node *read_operand(struct scanner *scanner)
{
	return operand_spelt(scanner->parser, scanner->position, parenthesized(scanner));
}

static const struct type *read_operand_type(struct scanner *scanner)
{
	const struct node *operand = read_operand(scanner);

	return operand->kind == NODE_TYPE ? operand->type : c_type_of(scanner->parser, operand);
}

static uint32_t read_power_of_two(struct scanner *scanner)
{
	const struct node *operand = read_operand(scanner);
	struct c_value value;

	if (operand->kind == NODE_TYPE)
		return type_alignment(operand->type);
	if (!c_evaluate(scanner->parser, operand, &value) || value.bits > ALIGNMENT_MAX ||
	    (value.bits & (value.bits - 1)) != 0)
		fail(scanner->parser, scanner->position, D_DECL_COMBO,
		     "an alignment or a vector's size must be a constant power of two");
	return (uint32_t)value.bits;
}

/* GNU C lets the words in attributes stand between double underscores. */
static const char *read_attribute_word(struct scanner *scanner)
{
	expect(scanner, TOKEN_NAME);

	const char *text = scanner->text + scanner->start.offset;
	const size_t length = scanner->end.offset - scanner->start.offset;
	const size_t mark = length > strlen("____") && has_prefix(text, "__") ? strlen("__") : 0;

	return intern(scanner->parser, text + mark, length - 2 * mark);
}

static struct c_attributes read_attribute(struct scanner *scanner, const char *name)
{
	const bool has_arguments = *scanner_peek(scanner) == '(';
	struct c_attributes attributes = { .is_packed = strcmp(name, "packed") == 0 };

	if (strcmp(name, "aligned") == 0) {
		attributes.alignment =
			has_arguments ? read_power_of_two(scanner) : DEFAULT_ALIGNMENT;
	} else if (strcmp(name, "vector_size") == 0) {
		attributes.vector_size = read_power_of_two(scanner);
	} else if (strcmp(name, "mode") == 0) {
		expect(scanner, '(');
		attributes.mode = read_attribute_word(scanner);
		expect(scanner, ')');
	} else if (strcmp(name, "ms_struct") == 0 || strcmp(name, "scalar_storage_order") == 0) {
		fail(scanner->parser, scanner->position, D_DECL_COMBO,
		     "the layout that the attribute %s asks for is not supported", name);
	}
	return attributes;
}

/* Within [[ ]], only those written as gnu::name can change a type. */
static int read_attribute_list(struct scanner *scanner, D_STYPE *value, int closer)
{
	struct c_attributes all = { 0 };

	for (int token = ','; token == ','; token = next_raw(scanner)) {
		const char next = *scanner_peek(scanner);
		const char *name =
			next == ',' || next == closer ? "" : read_attribute_word(scanner);

		if (closer == ')') {
			all = c_attributes_merge(all, read_attribute(scanner, name));
		} else if (strcmp(name, "gnu") == 0) {
			expect(scanner, ':');
			expect(scanner, ':');
			all = c_attributes_merge(
				all, read_attribute(scanner, read_attribute_word(scanner)));
		}
		scanner_skip(scanner, ",");
	}
	expect(scanner, closer);
	value->TOKEN_ATTRIBUTES = all;
	return all.mode || all.alignment || all.vector_size || all.is_packed ? TOKEN_ATTRIBUTES
									     : SCANNER_NO_TOKEN;
}

static int read_gnu_attributes(struct scanner *scanner, D_STYPE *value)
{
	expect(scanner, '(');
	expect(scanner, '(');
	return read_attribute_list(scanner, value, ')');
}

static int read_alignas(struct scanner *scanner, D_STYPE *value)
{
	value->TOKEN_ATTRIBUTES = (struct c_attributes){ .alignment = read_power_of_two(scanner) };
	return TOKEN_ATTRIBUTES;
}

static int read_alignof(struct scanner *scanner, D_STYPE *value)
{
	struct parser *parser = scanner->parser;
	const struct type *type = read_operand_type(scanner);

	if (!type_resolve(type)->is_complete)
		fail(parser, scanner->position, D_SIZEOF_TYPE, "the alignment of %s is not known",
		     spell(parser, type));
	value->TOKEN_CONSTANT =
		node_integer(parser, scanner->position, parser->types.size, type_alignment(type));
	return TOKEN_CONSTANT;
}

static int read_typeof(struct scanner *scanner, D_STYPE *value)
{
	value->TOKEN_TYPE_NAME = read_operand_type(scanner);
	return TOKEN_TYPE_NAME;
}

static int read_atomic(struct scanner *scanner, D_STYPE *value)
{
	if (*scanner_peek(scanner) != '(') {
		value->TOKEN_QUALIFIER = SPECIFIER_ATOMIC;
		return TOKEN_QUALIFIER;
	}
	value->TOKEN_TYPE_NAME = c_atomic(scanner->parser, read_operand_type(scanner));
	return TOKEN_TYPE_NAME;
}

static int drop_word(struct scanner *scanner, D_STYPE *value)
{
	(void)scanner, (void)value;
	return SCANNER_NO_TOKEN;
}

static int drop_call(struct scanner *scanner, D_STYPE *value)
{
	(void)value;
	parenthesized(scanner);
	return SCANNER_NO_TOKEN;
}

static const struct c_word c_words[] = {
	{ "__attribute__", read_gnu_attributes, false },
	{ "__attribute", read_gnu_attributes, false },
	{ "__extension__", drop_word, false },
	{ "__asm__", drop_call, false },
	{ "__asm", drop_call, false },
	{ "asm", drop_call, true },
	{ "__inline__", drop_word, false },
	{ "__inline", drop_word, false },
	{ "_Noreturn", drop_word, false },
	{ "__thread", drop_word, false },
	{ "_Thread_local", drop_word, false },
	{ "_Nullable", drop_word, false },
	{ "_Nonnull", drop_word, false },
	{ "_Static_assert", drop_call, false },
	{ "static_assert", drop_call, true },
	{ "_Alignas", read_alignas, false },
	{ "alignas", read_alignas, true },
	{ "_Alignof", read_alignof, false },
	{ "__alignof__", read_alignof, false },
	{ "__alignof", read_alignof, false },
	{ "alignof", read_alignof, true },
	{ "__typeof__", read_typeof, false },
	{ "__typeof", read_typeof, false },
	{ "__typeof_unqual__", read_typeof, false },
	{ "typeof", read_typeof, true },
	{ "typeof_unqual", read_typeof, true },
	{ "_Atomic", read_atomic, false },
};

const struct c_word *scanner_find_c_word(const struct scanner *scanner, const char *word)
{
	for (size_t i = 0; i < COUNT_OF(c_words) && scanner->parser->unit.source.is_preprocessed;
	     i++) {
		if (word[0] == c_words[i].word[0] && strcmp(word, c_words[i].word) == 0 &&
		    (!c_words[i].needs_parenthesis || *scanner_peek(scanner) == '('))
			return &c_words[i];
	}
	return NULL;
}

/* A colon after an enum's tag leads to its underlying type, or else to a bit-field's width. */
static bool enum_base_follows(struct scanner *scanner)
{
	if (scanner->previous == TOKEN_ENUM)
		return true;
	return scanner->previous == TOKEN_NAME && scanner->in_enum_head &&
	       scanner_type_follows(scanner);
}

static int read_enum_base(struct scanner *scanner, D_STYPE *value)
{
	const struct node *base =
		operand_spelt(scanner->parser, scanner->position, scanner_skip(scanner, "{;"));

	if (base->kind != NODE_TYPE || !type_is(base->type, TYPE_INTEGER))
		fail(scanner->parser, scanner->position, D_DECL_COMBO,
		     "an enum's underlying type must be an integer type");
	value->TOKEN_ENUM_BASE = base->type;
	return TOKEN_ENUM_BASE;
}

/* D has no use for a function's body, and for few variables' first values. */
static int read_header_token(struct scanner *scanner, int token, D_STYPE *value)
{
	if (scanner->braces > 0 || scanner->parentheses > 0 || scanner->brackets > 0)
		return token;
	if (token == '{' && scanner->previous == ')') {
		scanner_skip(scanner, "");
		expect(scanner, '}');
		return ';';
	}
	if (token != '=' || scanner->first_of_definition == TOKEN_INLINE)
		return token;
	value->TOKEN_INITIALIZER = scanner_skip(scanner, ",;");
	return TOKEN_INITIALIZER;
}

int scanner_read_c(struct scanner *scanner, int token, D_STYPE *value)
{
	const bool is_c = scanner->parser->unit.source.is_preprocessed;
	const bool declares = scanner->mode == MODE_DECLARATION;
	const bool in_header = current_origin(scanner->parser) == ORIGIN_HEADER;

	if (token == TOKEN_C_WORD)
		return value->TOKEN_C_WORD->read(scanner, value);
	if (is_c && token == '[' && *scanner_peek(scanner) == '[') {
		expect(scanner, '[');
		return read_attribute_list(scanner, value, ']');
	}
	if (is_c && declares && token == ':' && enum_base_follows(scanner))
		return read_enum_base(scanner, value);
	/* What is left of a static assertion, or follows a function's body. */
	if (token == ';' && !scanner->first_of_definition && (declares || in_header)) {
		scanner->mode = MODE_BETWEEN;
		return SCANNER_NO_TOKEN;
	}
	return declares && in_header && !scanner->stand_in
		       ? read_header_token(scanner, token, value)
		       : token;
}
