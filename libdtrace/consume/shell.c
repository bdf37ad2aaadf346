/*
 * A value never enters the script. Each gap becomes a reference to a variable, and a shell does not
 * parse what a variable holds. The outline is scanned only to learn which quotes the reference
 * needs to stay one word, so a construct that is misread can garble a value but cannot run it.
 */
#include "libdtrace/consume/shell.h"

#include <errno.h>
#include <string.h>

#include "base/prefix.h"

#define VARIABLE "dtrace_value_%zu"
/* Ends a here-document whose own delimiter was quoted; see open_document(). */
#define PLAIN_DELIMITER "DTRACE_END_OF_DOCUMENT"

enum { NESTING_MAX = 64, PENDING_DOCUMENTS_MAX = 8, DELIMITER_MAX = 256 };

enum context {
	IN_COMMAND, /* the top level, or within ( ) or $( ) */
	IN_BACKQUOTES,
	IN_SINGLE_QUOTES,
	IN_DOUBLE_QUOTES,
	IN_ARITHMETIC,
	IN_COMMENT,
	IN_DOCUMENT,
	IN_QUOTED_DOCUMENT,
};

struct document {
	char delimiter[DELIMITER_MAX];
	bool is_quoted;
	bool strips_tabs;
};

struct scanner {
	const char *start;
	const char *at;
	const char *end;
	const char *value; /* for the next gap */
	size_t gap_count;
	struct buffer *script;
	struct error *error;

	enum context stack[NESTING_MAX];
	size_t depth;
	struct document documents[PENDING_DOCUMENTS_MAX]; /* announced, and not yet ended */
	size_t document_count;
};

/* ---- Moving ---- */

static bool sees(const struct scanner *scanner, const char *text)
{
	return has_prefix(scanner->at, text);
}

static bool gap_follows(const struct scanner *scanner)
{
	return scanner->end - scanner->at > 1 && scanner->at[1] == SHELL_GAP;
}

static int copy(struct scanner *scanner, size_t length)
{
	length = min_u64(length, (size_t)(scanner->end - scanner->at));
	buffer_append(scanner->script, scanner->at, length);
	scanner->at += length;
	return 0;
}

static int copy_escaped(struct scanner *scanner)
{
	buffer_putc(scanner->script, '\\');
	return copy(scanner, 1);
}

static int enter(struct scanner *scanner, enum context context, size_t length)
{
	if (scanner->depth + 1 == NESTING_MAX)
		return error_set(scanner->error, EINVAL, "the command nests more than %d deep",
				 NESTING_MAX - 1);
	scanner->stack[++scanner->depth] = context;
	return copy(scanner, length);
}

static int leave(struct scanner *scanner, size_t length)
{
	if (scanner->depth > 0)
		scanner->depth--;
	return copy(scanner, length);
}

/* ---- Here-documents ---- */

static void write_delimiter(struct scanner *scanner, const struct document *document)
{
	buffer_puts(scanner->script, document->is_quoted ? PLAIN_DELIMITER : document->delimiter);
}

/*
 * Nothing expands in a document with a quoted delimiter, so it is rewritten as the other kind: with
 * a plain delimiter, and its special characters escaped.
 */
static int open_document(struct scanner *scanner)
{
	if (scanner->document_count == PENDING_DOCUMENTS_MAX)
		return error_set(scanner->error, EINVAL, "one line opens too many here-documents");

	struct document *document = &scanner->documents[scanner->document_count++];
	size_t length = 0;
	int quote = 0;

	*document = (struct document){ .strips_tabs = sees(scanner, "<<-") };
	copy(scanner, document->strips_tabs ? 3 : 2);
	copy(scanner, strspn(scanner->at, " \t"));
	for (; scanner->at < scanner->end; scanner->at++) {
		const int next = (unsigned char)*scanner->at;

		if (next == SHELL_GAP || length == DELIMITER_MAX - 1)
			return error_set(scanner->error, EINVAL,
					 "a here-document's delimiter must be a short constant");
		if (!quote && strchr(" \t\n;&|<>()`", next))
			break;
		if (next == quote || (!quote && strchr("'\"\\", next))) {
			quote = quote || next == '\\' ? 0 : next;
			document->is_quoted = true;
		} else {
			document->delimiter[length++] = (char)next;
		}
	}
	write_delimiter(scanner, document);
	return 0;
}

/* At the start of a line: ends the first pending document for as long as lines are delimiters. */
static int start_document_line(struct scanner *scanner)
{
	while (scanner->document_count > 0) {
		const struct document *document = &scanner->documents[0];
		const char *word =
			scanner->at + (document->strips_tabs ? strspn(scanner->at, "\t") : 0);
		const size_t length = strcspn(word, "\n");
		const bool ends_line = word + length == scanner->end || word[length] == '\n';

		if (!ends_line || length != strlen(document->delimiter) ||
		    memcmp(word, document->delimiter, length) != 0)
			return enter(scanner,
				     document->is_quoted ? IN_QUOTED_DOCUMENT : IN_DOCUMENT, 0);
		write_delimiter(scanner, document);
		scanner->at = word + length;
		copy(scanner, 1);
		scanner->document_count--;
		memmove(scanner->documents, scanner->documents + 1,
			scanner->document_count * sizeof(*document));
	}
	return 0;
}

/* ---- One step in each context ---- */

/* Where $, ` and \ are special. Before a gap they are escaped, or they would eat the reference. */
static int scan_expansion(struct scanner *scanner)
{
	if ((sees(scanner, "\\") || sees(scanner, "$")) && gap_follows(scanner))
		return copy_escaped(scanner);
	if (sees(scanner, "\\") || sees(scanner, "$$"))
		return copy(scanner, 2);
	if (sees(scanner, "$(("))
		return enter(scanner, IN_ARITHMETIC, 2);
	if (sees(scanner, "$("))
		return enter(scanner, IN_COMMAND, 2);
	if (sees(scanner, "`"))
		return enter(scanner, IN_BACKQUOTES, 1);
	return copy(scanner, 1);
}

static bool starts_word(const struct scanner *scanner)
{
	return scanner->at == scanner->start ||
	       (scanner->at[-1] != SHELL_GAP && strchr(" \t\n;&|(", scanner->at[-1]));
}

static int scan_command(struct scanner *scanner, enum context context)
{
	if (sees(scanner, context == IN_BACKQUOTES ? "`" : ")"))
		return leave(scanner, 1);
	if (sees(scanner, "("))
		return enter(scanner, IN_COMMAND, 1);
	if (sees(scanner, "'"))
		return enter(scanner, IN_SINGLE_QUOTES, 1);
	if (sees(scanner, "\""))
		return enter(scanner, IN_DOUBLE_QUOTES, 1);
	if (sees(scanner, "#") && starts_word(scanner))
		return enter(scanner, IN_COMMENT, 1);
	if (sees(scanner, "<<<"))
		return copy(scanner, 3);
	if (sees(scanner, "<<"))
		return open_document(scanner);
	if (sees(scanner, "\n")) {
		copy(scanner, 1);
		return start_document_line(scanner);
	}
	return scan_expansion(scanner);
}

/* A document is left at each newline, and entered again if the next line is not its delimiter. */
static int scan_document(struct scanner *scanner, enum context context)
{
	if (sees(scanner, "\n")) {
		leave(scanner, 1);
		return start_document_line(scanner);
	}
	if (context == IN_DOCUMENT)
		return scan_expansion(scanner);
	return strchr("$`\\", *scanner->at) ? copy_escaped(scanner) : copy(scanner, 1);
}

static int scan_character(struct scanner *scanner, enum context context)
{
	switch (context) {
	case IN_SINGLE_QUOTES:
		return sees(scanner, "'") ? leave(scanner, 1) : copy(scanner, 1);
	case IN_DOUBLE_QUOTES:
		return sees(scanner, "\"") ? leave(scanner, 1) : scan_expansion(scanner);
	case IN_COMMENT:
		return sees(scanner, "\n") ? leave(scanner, 0) : copy(scanner, 1);
	case IN_ARITHMETIC:
		if (sees(scanner, "("))
			return enter(scanner, IN_ARITHMETIC, 1);
		return sees(scanner, ")") ? leave(scanner, 1) : scan_expansion(scanner);
	case IN_DOCUMENT:
	case IN_QUOTED_DOCUMENT:
		return scan_document(scanner, context);
	default:
		return scan_command(scanner, context);
	}
}

/* ---- Gaps ---- */

/* Arithmetic evaluates what a variable holds, and in some shells that can run commands. */
static bool is_within_arithmetic(const struct scanner *scanner)
{
	for (size_t i = 0; i <= scanner->depth; i++) {
		if (scanner->stack[i] == IN_ARITHMETIC)
			return true;
	}
	return false;
}

static int fill_gap(struct scanner *scanner, enum context context)
{
	const size_t length = strlen(scanner->value);
	const char *before = "";
	const char *after = "";

	if (is_within_arithmetic(scanner) && strspn(scanner->value, " +-0123456789") != length)
		return error_set(scanner->error, EINVAL, "a string within $(( )) is not a number");
	if (context == IN_COMMAND || context == IN_BACKQUOTES) {
		before = after = "\"";
	} else if (context == IN_SINGLE_QUOTES) {
		before = "'\"";
		after = "\"'";
	}
	buffer_printf(scanner->script, "%s${" VARIABLE "}%s", before, ++scanner->gap_count, after);
	scanner->value += length + 1;
	scanner->at++;
	return 0;
}

/* The values move to variables of their own, because functions, set and shift change $1. */
static void write_prologue(struct buffer *script, const struct buffer *outline)
{
	size_t count = 0;

	for (size_t i = 0; i < outline->size; i++) {
		if (outline->bytes[i] == SHELL_GAP) {
			count++;
			buffer_printf(script, VARIABLE "=${%zu}; ", count, count);
		}
	}
	buffer_puts(script, "set --; ");
}

int shell_script(struct buffer *script, const struct buffer *outline, const char *values,
		 struct error *error)
{
	const char *text = buffer_text(outline);
	struct scanner scanner = { .start = text,
				   .at = text,
				   .end = text + outline->size,
				   .value = values,
				   .script = script,
				   .error = error };

	if (strlen(text) == outline->size)
		copy(&scanner, outline->size);
	else
		write_prologue(script, outline);
	while (scanner.at < scanner.end) {
		const enum context context = scanner.stack[scanner.depth];

		if ((*scanner.at == SHELL_GAP ? fill_gap : scan_character)(&scanner, context) < 0)
			return -1;
	}
	return script->failed ? error_no_memory(error) : 0;
}
