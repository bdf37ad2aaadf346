/*
 * Finds where a probe description ends. D's own descriptions are a run of letters, digits and glob
 * characters, but the names of C++, Rust and Go functions hold almost anything. The run is extended
 * only over text that could not follow it in D, so no script changes its meaning. The care goes to
 * what can follow: a comma, a predicate's slash, a body's brace, and the blanks before them.
 */
#include "base/description.h"

#include <ctype.h>
#include <string.h>

#include "base/macros.h"

enum { HASH_DIGITS = 8 };

struct cursor {
	const char *start;
	const char *at;
	const char *end;
	bool ends_in_name;
	uint32_t colons;
	uint32_t brackets; /* of all kinds but angles */
	uint32_t angles;
	bool has_blank;
};

static char peek(const struct cursor *cursor, const char *at)
{
	return at >= cursor->start && at < cursor->end ? *at : '\0';
}

static bool is_in(char character, const char *set)
{
	return character != '\0' && strchr(set, character);
}

static bool is_letter(char character)
{
	return isalnum((unsigned char)character) || character == '_' || (character & 0x80);
}

/* Passes over letters, if asked to, and the characters in a set. */
static const char *past(const struct cursor *cursor, const char *at, bool letters, const char *set)
{
	while ((letters && is_letter(peek(cursor, at))) || is_in(peek(cursor, at), set))
		at++;
	return at;
}

static bool stands_at(const struct cursor *cursor, const char *at, const char *text)
{
	return at >= cursor->start && (size_t)(cursor->end - at) >= strlen(text) &&
	       memcmp(at, text, strlen(text)) == 0;
}

/* Whether what has been read ends with this text, which starts with a whole word. */
static bool follows(const struct cursor *cursor, const char *text)
{
	const size_t length = strlen(text);

	return (size_t)(cursor->at - cursor->start) >= length &&
	       stands_at(cursor, cursor->at - length, text) &&
	       (cursor->at - length == cursor->start || !is_letter(*(cursor->at - length - 1)));
}

static bool is_entry_or_return(const struct cursor *cursor, const char *colon)
{
	const char *after = past(cursor, colon + 1, true, "");

	return peek(cursor, colon + 1) != ':' && colon > cursor->start && colon[-1] != ':' &&
	       ((stands_at(cursor, colon, ":entry") && after == colon + strlen(":entry")) ||
		(stands_at(cursor, colon, ":return") && after == colon + strlen(":return")));
}

static bool is_at_hash(const struct cursor *cursor)
{
	const char *digits = cursor->at + strlen("...");

	return stands_at(cursor, cursor->at, "...") &&
	       past(cursor, digits, false, "0123456789abcdef") == digits + HASH_DIGITS;
}

/* Whether the module or the function of a pid probe is being read. */
static bool is_within_pid_probe(const struct cursor *cursor)
{
	return stands_at(cursor, cursor->start, "pid") && cursor->colons >= 1 &&
	       cursor->colons <= 2 &&
	       is_in(peek(cursor, cursor->start + strlen("pid")), "$*0123456789");
}

/* As in net/http.Get, which no predicate could start like. */
static bool slash_is_in_name(const struct cursor *cursor)
{
	const char *first = cursor->at + 1;

	if (follows(cursor, "operator") && is_in(peek(cursor, first), "(<=:"))
		return true;
	if (!is_letter(peek(cursor, first)) && peek(cursor, first) != '?')
		return false;
	if (cursor->ends_in_name && is_within_pid_probe(cursor))
		return true;

	const char *end = past(cursor, first, true, "./%-~");
	const char *next = past(cursor, end, false, " \t");

	if (memmem(first, (size_t)(end - first), "//", 2) || end[-1] == '/')
		return false;
	if (peek(cursor, end) == ':' || (end[-1] == '.' && is_in(peek(cursor, end), "(*?")) ||
	    stands_at(cursor, end, "(.") || stands_at(cursor, end, "[go.") ||
	    stands_at(cursor, end, "[..."))
		return true;
	if (cursor->ends_in_name || !memchr(first, '.', (size_t)(end - first)))
		return false;
	return next == cursor->end || is_in(*next, ",{") ||
	       (*next == '/' && next > end && is_letter(peek(cursor, next + 1)));
}

/* Go's names spell out types that have none: type:.eq.[2]interface {} */
static bool follows_go_type(const struct cursor *cursor)
{
	const char *word = cursor->at - (follows(cursor, "struct")	? strlen("struct")
					 : follows(cursor, "interface") ? strlen("interface")
									: 0);

	if (word == cursor->at)
		return false;
	while (word > cursor->start && word[-1] == '*')
		word--;
	return word > cursor->start && is_in(word[-1], ".]");
}

/* As in ::{lambda(int)#1}, ::{{closure}} and ::{closure#0}. */
static bool brace_is_in_name(const struct cursor *cursor)
{
	const char *inside = cursor->at + 1;
	const char *mark = past(cursor, inside, true, " :-");

	if (cursor->at - cursor->start < 2)
		return false;
	if (peek(cursor, inside) == '{' || cursor->at[-1] == ' ')
		return true;
	if (!stands_at(cursor, cursor->at - 2, "::"))
		return false;
	return stands_at(cursor, inside, "lambda(") || stands_at(cursor, inside, "lambda<") ||
	       (mark > inside && peek(cursor, mark) == '#');
}

/* As in operator new(), size() const and non-virtual thunk to f(). */
static bool blank_is_in_name(const struct cursor *cursor)
{
	const char next = peek(cursor, cursor->at + 1);

	if (next == '{')
		return follows_go_type(cursor);
	if (!is_letter(next) && !is_in(next, "([<&*?"))
		return false;
	return cursor->has_blank || !cursor->ends_in_name || is_in(cursor->at[-1], ")>]<") ||
	       follows(cursor, "operator") || is_within_pid_probe(cursor);
}

static bool goes_on(const struct cursor *cursor)
{
	const char next = peek(cursor, cursor->at);

	if (iscntrl((unsigned char)next) || (next == ' ' && cursor->at == cursor->start))
		return false;
	if (cursor->brackets + cursor->angles > 0)
		return true;
	switch (next) {
	case ' ':
		return blank_is_in_name(cursor);
	case '/':
		return slash_is_in_name(cursor);
	case '{':
		return brace_is_in_name(cursor);
	case ',':
		return follows(cursor, "operator") && is_in(peek(cursor, cursor->at + 1), "(<:");
	default:
		return !is_in(next, ";)}");
	}
}

static void follow_angles(struct cursor *cursor)
{
	const bool opens = *cursor->at == '<';

	if (follows(cursor, "operator") || follows(cursor, opens ? "operator<" : "operator>") ||
	    (!opens && follows(cursor, "operator<=")))
		return;
	if (opens)
		cursor->angles++;
	else if (cursor->angles > 0 && cursor->at[-1] != '-')
		cursor->angles--;
}

/* A glob or a shortened name may leave brackets open. The hash or the probe's name closes them. */
static void advance(struct cursor *cursor)
{
	const char next = *cursor->at;
	const bool ends_function = next == ':' && is_entry_or_return(cursor, cursor->at);

	if (ends_function || is_at_hash(cursor))
		cursor->brackets = cursor->angles = 0;
	if (next == '<' || next == '>')
		follow_angles(cursor);
	cursor->brackets += is_in(next, "([{");
	cursor->brackets -= cursor->brackets > 0 && is_in(next, ")]}");
	cursor->colons += next == ':';
	cursor->has_blank = (cursor->has_blank || next == ' ') && !ends_function;
	cursor->at += next == '\\' && is_in(peek(cursor, cursor->at + 1), "[]") ? 2 : 1;
}

size_t quoted_length(const char *text, size_t size)
{
	for (size_t i = 1; size > 0 && text[0] == '"' && i < size && text[i] != '\n'; i++) {
		if (text[i] == '"')
			return i + 1;
		i += text[i] == '\\';
	}
	return 0;
}

size_t description_length(const char *text, size_t size, size_t plain, bool ends_in_name)
{
	struct cursor cursor = { text, text, text + size, .ends_in_name = ends_in_name };
	const char *last_field = NULL; /* where it starts, less any part in quotes */

	while (cursor.at < cursor.end && goes_on(&cursor)) {
		const bool starts_field = cursor.at == text || cursor.at[-1] == ':';
		const size_t quoted =
			starts_field ? quoted_length(cursor.at, (size_t)(cursor.end - cursor.at))
				     : 0;

		if (quoted || *cursor.at == ':')
			last_field = cursor.colons > 0 || !quoted ? cursor.at + max_u64(quoted, 1)
								  : NULL;
		if (quoted)
			cursor.at += quoted;
		else
			advance(&cursor);
	}

	const bool is_whole =
		ends_in_name
			? last_field && past(&cursor, last_field, true, "-$.?*\\[]!`") >= cursor.at
			: cursor.brackets + cursor.angles == 0 || cursor.at == text + size;

	return is_whole ? max_u64((size_t)(cursor.at - text), plain) : plain;
}
