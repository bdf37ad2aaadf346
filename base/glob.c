/* Shell globs, less the stars and brackets that C++, Rust and Go put in the names of functions. */
#include "base/glob.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#include "base/prefix.h"
#include "base/table.h"

#define ELLIPSIS "..."

enum { HASH_DIGITS = 8, SUFFIX_LENGTH = sizeof(ELLIPSIS) - 1 + HASH_DIGITS, ESCAPED_SIZE = 4096 };

/* The star of a Go method's receiver: main.(*Cart).Add */
static bool is_receiver_star(const char *pattern, const char *star)
{
	return star - pattern >= 2 && has_prefix(star - 2, ".(*") &&
	       (isalpha((unsigned char)star[1]) || star[1] == '_' || (star[1] & 0x80));
}

/* No set of characters is written like [abi:cxx11], [go.shape.int], [int,string] or new[](). */
static bool is_name_bracket(const char *pattern, const char *bracket)
{
	const char *inside = bracket + 1;
	const char after = inside[strcspn(inside, "]:, /")];

	for (const char *before = pattern; before < bracket; before++) {
		if (*before == '(' || *before == '<')
			return true;
	}
	if (strcmp(pattern, "[vdso]") == 0)
		return true;
	if (*inside == ']')
		return !strchr(inside + 1, ']') || inside[1] == '(';
	return after != ']' || has_prefix(inside, "go.shape.") || has_prefix(inside, ELLIPSIS);
}

static bool is_literal(const char *pattern, const char *at)
{
	return (*at == '*' && is_receiver_star(pattern, at)) ||
	       (*at == '[' && is_name_bracket(pattern, at));
}

bool glob_has_wildcards(const char *pattern)
{
	for (const char *at = pattern; (at = strpbrk(at, "*?[\\")); at++) {
		if (!is_literal(pattern, at))
			return true;
	}
	return false;
}

bool glob_is_shortened(const char *pattern)
{
	const size_t length = strlen(pattern);

	return length > SUFFIX_LENGTH && has_prefix(pattern + length - SUFFIX_LENGTH, ELLIPSIS) &&
	       strspn(pattern + length - HASH_DIGITS, "0123456789abcdef") == HASH_DIGITS;
}

static void write_suffix(char suffix[SUFFIX_LENGTH + 1], const char *name)
{
	snprintf(suffix, SUFFIX_LENGTH + 1, ELLIPSIS "%08x", hash_bytes(name, strlen(name)));
}

static bool is_short_for(const char *pattern, const char *name)
{
	const size_t kept = strlen(pattern) - SUFFIX_LENGTH;
	char suffix[SUFFIX_LENGTH + 1];

	if (strncmp(pattern, name, kept) != 0)
		return false;
	write_suffix(suffix, name);
	return strcmp(pattern + kept, suffix) == 0;
}

static bool matches_with_literals(const char *pattern, const char *name)
{
	char escaped[ESCAPED_SIZE], *out = escaped;

	for (const char *at = pattern; *at != '\0'; *out++ = *at++) {
		if (*at == '\\' && at[1] != '\0')
			*out++ = *at++;
		else if (is_literal(pattern, at))
			*out++ = '\\';
	}
	*out = '\0';
	return fnmatch(escaped, name, 0) == 0;
}

bool glob_matches(const char *pattern, const char *name)
{
	if (strcmp(pattern, name) == 0)
		return true;
	if (glob_is_shortened(pattern))
		return is_short_for(pattern, name);
	if (!glob_has_wildcards(pattern))
		return false;
	return strpbrk(pattern, "([") && strlen(pattern) < ESCAPED_SIZE / 2
		       ? matches_with_literals(pattern, name)
		       : fnmatch(pattern, name, 0) == 0;
}

/* The cut falls between the characters of UTF-8. */
static void cut_with_suffix(char *field, size_t size, const char *name, const char *suffix)
{
	size_t kept = size - 1 - SUFFIX_LENGTH;

	while (kept > 0 && ((unsigned char)name[kept] & 0xc0) == 0x80)
		kept--;
	snprintf(field, size, "%.*s%s", (int)kept, name, suffix);
}

void glob_shorten(char *field, size_t size, const char *name)
{
	const size_t length = strlen(name);
	char suffix[SUFFIX_LENGTH + 1];

	if (length < size) {
		memcpy(field, name, length + 1);
		return;
	}
	write_suffix(suffix, name);
	cut_with_suffix(field, size, name, suffix);
}

/* A long name often has a pointer or an array in it, which does not make it a glob. */
static bool is_meant_as_glob(const char *pattern)
{
	const char *name_syntax = strpbrk(pattern, "(</.");

	for (const char *at = pattern; *at != '\0'; at += *at == '\\' && at[1] != '\0' ? 2 : 1) {
		if (*at == '?' || (*at == '*' && at[1] == '\0') ||
		    (strchr("*[", *at) && !is_literal(pattern, at) &&
		     (!name_syntax || at < name_syntax)))
			return true;
	}
	return false;
}

void glob_fit(char *field, size_t size, const char *pattern)
{
	char name[ESCAPED_SIZE], *out = name;
	size_t kept = size - sizeof("*");

	if (strlen(pattern) < size) {
		glob_shorten(field, size, pattern);
	} else if (glob_is_shortened(pattern)) {
		cut_with_suffix(field, size, pattern, pattern + strlen(pattern) - SUFFIX_LENGTH);
	} else if (is_meant_as_glob(pattern) || strlen(pattern) >= sizeof(name)) {
		while (kept > 0 && pattern[kept - 1] == '\\')
			kept--;
		snprintf(field, size, "%.*s*", (int)kept, pattern);
	} else {
		for (; *pattern != '\0'; *out++ = *pattern++)
			pattern += *pattern == '\\' && pattern[1] != '\0';
		*out = '\0';
		glob_shorten(field, size, name);
	}
}
