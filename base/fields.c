/* Colons count as part of a name only when there are more of them than fields to separate. */
#include "base/fields.h"

#include <string.h>

#include "base/glob.h"
#include "base/prefix.h"

#define MEMFD_PREFIX "memfd:"

static int count_colons(const char *text)
{
	int count = 0;

	for (; (text = strchr(text, ':')); text++)
		count++;
	return count;
}

/* C++ and Rust have colons in pairs, or after a bracket. Go starts its own functions with one. */
static bool is_function(const char *text)
{
	const char *bracket = text + strcspn(text, "([<{");

	if (has_prefix(text, "type:") || has_prefix(text, "go:"))
		return true;
	for (const char *at = text; (at = strchr(at, ':')) && at < bracket; at += 2) {
		if (at == text || (!glob_is_shortened(text) && (strspn(at, ":") != 2 || !at[2])))
			return false;
		if (at[1] != ':')
			break;
	}
	return true;
}

/* The colon that ends a module, or NULL. */
static char *module_end(char *module)
{
	char *end = strchr(module, ':');
	const bool is_memfd = has_prefix(module, MEMFD_PREFIX) && end[1] != ':';

	return is_memfd && strchr(end + 1, ':') ? strchr(end + 1, ':') : end;
}

/* The function takes the fewest parts that make a name. */
static bool split_around_function(char *text, const char *fields[FIELD_COUNT])
{
	char *first = strchr(text, ':'), *second = module_end(first + 1);

	if (!has_prefix(text, MEMFD_PREFIX) && second && is_function(second + 1)) {
		*first = *second = '\0';
		fields[FIELD_PROVIDER] = text;
		fields[FIELD_MODULE] = first + 1;
		fields[FIELD_FUNCTION] = second + 1;
		return true;
	}
	first = module_end(text);
	if (!is_function(first + 1)) {
		fields[FIELD_FUNCTION] = text;
		return is_function(text);
	}
	*first = '\0';
	fields[FIELD_MODULE] = text;
	fields[FIELD_FUNCTION] = first + 1;
	return true;
}

bool fields_split(char *text, int last, const char *fields[FIELD_COUNT])
{
	/* No provider is called memfd. */
	while (count_colons(text) + has_prefix(text, MEMFD_PREFIX) <= last || last == FIELD_NAME) {
		char *colon = strrchr(text, ':');

		fields[last--] = colon ? colon + 1 : text;
		if (!colon)
			return true;
		*colon = '\0';
	}
	if (last == FIELD_FUNCTION)
		return split_around_function(text, fields);

	char *module = has_prefix(text, MEMFD_PREFIX) ? text : strchr(text, ':') + 1;

	if (last != FIELD_MODULE || !has_prefix(module, MEMFD_PREFIX))
		return false;
	if (module > text) {
		module[-1] = '\0';
		fields[FIELD_PROVIDER] = text;
	}
	fields[FIELD_MODULE] = module;
	return true;
}
