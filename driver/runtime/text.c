/* Searching and cutting strings and paths, with the edge cases of illumos's subroutines. */
#include "driver/runtime/text.h"

#include "base/macros.h"
#include "driver/runtime/json.h"

static bool has_zero_byte(uint64_t word)
{
	const uint64_t ones = UINT64_C(0x0101010101010101);

	return ((word - ones) & ~word & ones << 7) != 0;
}

struct text text_within(const char *bytes, size_t size)
{
	size_t length = 0;

	while (size - length >= sizeof(uint64_t) &&
	       !has_zero_byte(integer_load(bytes + length, sizeof(uint64_t))))
		length += sizeof(uint64_t);
	while (length < size && bytes[length])
		length++;
	return (struct text){ bytes, length };
}

int text_compare(struct text a, struct text b)
{
	for (size_t i = 0; i < a.length && i < b.length; i++)
		if (a.bytes[i] != b.bytes[i])
			return (uint8_t)a.bytes[i] - (uint8_t)b.bytes[i];
	return (a.length > b.length) - (a.length < b.length);
}

static bool text_has(struct text text, char character)
{
	for (size_t i = 0; i < text.length; i++)
		if (text.bytes[i] == character)
			return true;
	return false;
}

bool text_starts_with(struct text text, struct text prefix)
{
	return text.length >= prefix.length &&
	       text_compare(text_slice(text, 0, prefix.length), prefix) == 0;
}

int64_t text_index(struct text text, struct text sought, int64_t start)
{
	for (size_t i = clamp_index(start, text.length); i <= text.length; i++)
		if (text_starts_with(text_from(text, i), sought))
			return (int64_t)i;
	return TEXT_NOT_FOUND;
}

int64_t text_last_index(struct text text, struct text sought, int64_t start)
{
	if (start < 0 && sought.length > 0)
		return TEXT_NOT_FOUND;
	for (int64_t i = (int64_t)clamp_index(start, text.length); i >= 0; i--)
		if (text_starts_with(text_from(text, (size_t)i), sought))
			return i;
	return TEXT_NOT_FOUND;
}

struct text text_substring(struct text text, int64_t start, int64_t length)
{
	uint64_t from, to;

	substring_bounds(text.length, start, length, &from, &to);
	return text_slice(text, from, to);
}

struct text text_token(struct text text, struct text separators)
{
	size_t start = 0;

	while (start < text.length && text_has(separators, text.bytes[start]))
		start++;

	size_t end = start;

	while (end < text.length && !text_has(separators, text.bytes[end]))
		end++;
	return text_slice(text, start, end);
}

/* A path of nothing but slashes keeps one. */
static struct text without_final_slashes(struct text path)
{
	while (path.length > 1 && path.bytes[path.length - 1] == '/')
		path.length--;
	return path;
}

static size_t last_component_start(struct text path)
{
	return (size_t)(text_last_index(path, TEXT_LITERAL("/"), INT64_MAX) + 1);
}

struct text text_basename(struct text path)
{
	path = without_final_slashes(path);
	if (path.length == 0)
		return TEXT_LITERAL(".");
	return path.length == 1 ? path : text_from(path, last_component_start(path));
}

struct text text_dirname(struct text path)
{
	path.length = last_component_start(without_final_slashes(path));
	return path.length ? without_final_slashes(path) : TEXT_LITERAL(".");
}

static bool is_dots(struct text component, size_t count)
{
	return text_compare(component, text_of("..", count)) == 0;
}

/* Takes the last component off a path that ends with a slash, unless it is one of dots. */
static bool go_up(struct text *path)
{
	const struct text last = text_basename(*path);

	if (is_dots(last, 1) || is_dots(last, 2))
		return false;
	if (path->length > 1)
		path->length -= last.length + 1;
	return true;
}

struct text text_clean_path(char *to, struct text path)
{
	struct text clean = { to, 0 };

	for (size_t start = 0, end = 0; start < path.length; start = ++end) {
		while (end < path.length && path.bytes[end] != '/')
			end++;

		const struct text component = text_slice(path, start, end);
		const bool has_slash = end < path.length;

		if (start > 0 && has_slash && (component.length == 0 || is_dots(component, 1)))
			continue;
		if (is_dots(component, 2) && go_up(&clean))
			continue;
		__builtin_memmove(to + clean.length, component.bytes, component.length);
		clean.length += component.length;
		if (has_slash)
			to[clean.length++] = '/';
	}
	return clean;
}

static char character_or_nul(struct text text, uint64_t index)
{
	return index < text.length ? text.bytes[index] : (char)'\0';
}

bool text_json(struct text json, struct text selector, struct text *value)
{
	struct json_walk walk = { 0 };

	while (json_step(&walk, character_or_nul(json, walk.at),
			 character_or_nul(selector, walk.selector_at)))
		continue;
	if (walk.state == JSON_FOUND)
		*value = text_slice(json, walk.value_start, walk.value_end);
	return walk.state == JSON_FOUND;
}
