/* Converts the values that events hold. */
#include "driver/events/json.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>

#include "base/escape.h"
#include "base/spelling.h"

static const char *type_words(enum json_type type)
{
	static const char *const words[] = {
		[json_type_null] = "null",
		[json_type_boolean] = "true or false",
		[json_type_double] = "a number with a fraction or an exponent",
		[json_type_int] = "an integer",
		[json_type_object] = "an object",
		[json_type_array] = "an array",
		[json_type_string] = "a string",
	};

	return words[type];
}

int json_expect(struct json_object *value, enum json_type type, struct error *error)
{
	if (json_object_is_type(value, type))
		return 0;
	return error_set(error, EINVAL, "expected %s, not %s", type_words(type),
			 type_words(json_object_get_type(value)));
}

int json_read_integer(struct json_object *value, uint32_t size, uint64_t *result,
		      struct error *error)
{
	if (json_expect(value, json_type_int, error) < 0)
		return -1;

	const bool is_negative = json_object_get_int64(value) < 0;
	const uint64_t most = UINT64_MAX >> (sizeof(uint64_t) - size) * CHAR_BIT;

	*result = is_negative ? (uint64_t)json_object_get_int64(value)
			      : json_object_get_uint64(value);
	if (is_negative ? ~*result > most / 2 : *result > most)
		return error_set(error, EINVAL, "%s does not fit in %u bits",
				 json_object_get_string(value), size * CHAR_BIT);
	return 0;
}

int json_read_count(struct json_object *value, uint64_t most, uint64_t *result, struct error *error)
{
	if (json_read_integer(value, sizeof(*result), result, error) < 0)
		return -1;
	if (json_object_get_int64(value) < 0 || *result > most)
		return error_set(error, EINVAL, "%s is not between 0 and %" PRIu64,
				 json_object_get_string(value), most);
	return 0;
}

static int reject_quoting(const char *before, const char *name, const char *after,
			  struct error *error)
{
	enum { SHOWN = 80 };
	struct buffer shown = { 0 };

	escape_as_literal(&shown, name, strnlen(name, SHOWN));
	error_set(error, EINVAL, "%s \"%s\"%s", before, buffer_text(&shown), after);
	buffer_free(&shown);
	return -1;
}

int json_read_subscript(const char *name, uint64_t *result, struct error *error)
{
	char *end;

	errno = 0;
	*result = strtoull(name, &end, 10);
	if (end == name || *end != '\0' || errno)
		return reject_quoting("expected a number as the name, not", name, "", error);
	return 0;
}

int json_reject_name(const char *what, const char *name,
		     const char *(*name_at)(const void *, size_t), const void *names,
		     struct error *error)
{
	struct spelling spelling = { .wanted = name };
	char advice[2 + SPELLING_ADVICE_SIZE] = "; ";

	for (size_t i = 0; name_at(names, i); i++)
		spelling_offer(&spelling, name_at(names, i));
	spelling_advise(&spelling, "", advice + 2);
	return reject_quoting(what, name, spelling.count > 0 ? advice : "", error);
}

static int read_hex(struct json_object *value, struct buffer *out, struct error *error)
{
	const char *digits = json_object_get_string(value);

	if (json_expect(value, json_type_string, error) < 0)
		return -1;
	for (const char *end = digits + json_object_get_string_len(value); digits < end;
	     digits += 2) {
		if (!isxdigit((unsigned char)digits[0]) || !isxdigit((unsigned char)digits[1]))
			return error_set(error, EINVAL,
					 "expected two hexadecimal digits for each byte");
		buffer_putc(out, (char)strtoul((char[]){ digits[0], digits[1], '\0' }, NULL, 16));
	}
	return 0;
}

bool json_holds_bytes(struct json_object *value)
{
	return json_object_is_type(value, json_type_string) ||
	       (json_object_object_get_ex(value, "hex", NULL) &&
		json_object_object_length(value) == 1);
}

int json_read_bytes(struct json_object *value, struct buffer *out, struct error *error)
{
	if (!json_holds_bytes(value))
		return json_expect(value, json_type_string, error);
	if (json_object_is_type(value, json_type_object))
		return read_hex(json_object_object_get(value, "hex"), out, error);
	buffer_append(out, json_object_get_string(value),
		      (size_t)json_object_get_string_len(value));
	return 0;
}

static const char *member_name_at(const void *type, size_t index)
{
	const struct dif_struct *layout = type;

	return index < layout->member_count ? layout->members[index].name : NULL;
}

static int read_text_member(struct json_object *value, const struct dif_member *member, char *to,
			    struct error *error)
{
	struct buffer text = { 0 };
	const int result = json_read_bytes(value, &text, error) < 0
				   ? -1
				   : (text.failed ? error_no_memory(error) : 0);

	memcpy(to, buffer_text(&text), min_u64(text.size, member->length ? member->length - 1 : 1));
	buffer_free(&text);
	return result;
}

/* A member's bytes, in the host's order, as the low bytes of a word. */
static size_t low_bytes_offset(uint32_t size)
{
	return __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? sizeof(uint64_t) - size : 0;
}

static int read_member(struct json_object *value, const struct dif_member *member, char *to,
		       struct error *error)
{
	const bool is_character = member->size == 1 && json_object_get_string_len(value) == 1;
	uint64_t number;

	if (member->length > 0 || is_character)
		return read_text_member(value, member, to, error);
	if (json_read_integer(value, member->size, &number, error) < 0)
		return -1;
	memcpy(to, (char *)&number + low_bytes_offset(member->size), member->size);
	return 0;
}

int json_read_struct(struct json_object *value, const struct dif_struct *type, char *to,
		     struct error *error)
{
	if (json_expect(value, json_type_object, error) < 0)
		return -1;
	JSON_EACH (name, given, value) {
		const struct dif_member *member = dif_member_find(type, name);
		char what[64];

		if (!member) {
			snprintf(what, sizeof(what), "%s has no member", type->name);
			return json_reject_name(what, name, member_name_at, type, error);
		}
		if (read_member(given, member, to + member->offset, error) < 0)
			return error_prefix(error, "%s", member->name);
	}
	return 0;
}

/* Small negative numbers are easier to read as such, and mean the same 64 bits. */
struct json_object *json_of_integer(uint64_t value)
{
	return (int64_t)value < 0 && (int64_t)value >= INT32_MIN
		       ? json_object_new_int64((int64_t)value)
		       : json_object_new_uint64(value);
}

struct json_object *json_of_bytes(const char *bytes, size_t size)
{
	struct buffer text = { 0 };
	struct json_object *result = NULL;

	buffer_append(&text, bytes, size);
	if (strlen(buffer_text(&text)) == size && is_utf8(buffer_text(&text))) {
		result = json_object_new_string(buffer_text(&text));
	} else {
		buffer_truncate(&text, 0);
		for (size_t i = 0; i < size; i++)
			buffer_printf(&text, "%02x", (unsigned char)bytes[i]);
		result = text.failed ? NULL : json_object_new_object();
		result = json_keep_if(
			json_put(result, "hex", json_object_new_string(buffer_text(&text))),
			result);
	}
	buffer_free(&text);
	return result;
}

static uint64_t member_value(const struct dif_member *member, const char *bytes)
{
	const uint32_t unused = (uint32_t)(sizeof(uint64_t) - member->size) * CHAR_BIT;
	uint64_t number = 0;

	memcpy((char *)&number + low_bytes_offset(member->size), bytes, member->size);
	return strcmp(member->type, "uint32_t") == 0
		       ? number
		       : (uint64_t)((int64_t)(number << unused) >> unused);
}

struct json_object *json_of_struct(const struct dif_struct *type, const char *bytes, size_t size)
{
	struct json_object *object = json_object_new_object();
	char *whole = calloc(1, type->size);
	bool succeeded = object && whole;

	if (whole)
		memcpy(whole, bytes, min_u64(size, type->size));
	for (uint32_t i = 0; i < type->member_count && succeeded; i++) {
		const struct dif_member *member = &type->members[i];
		const char *place = whole + member->offset;

		if (member->length > 0 && place[0] != '\0')
			succeeded = json_put(object, member->name,
					     json_of_bytes(place, strnlen(place, member->length)));
		else if (member->length == 0 && member_value(member, place) != 0)
			succeeded = json_put(object, member->name,
					     json_of_integer(member_value(member, place)));
	}
	free(whole);
	return json_keep_if(succeeded, object);
}

struct json_object *json_keep_if(bool condition, struct json_object *value)
{
	if (!condition)
		json_object_put(value);
	return condition ? value : NULL;
}

bool json_put(struct json_object *object, const char *name, struct json_object *value)
{
	return json_keep_if(object && value && json_object_object_add(object, name, value) == 0,
			    value);
}

bool json_put_at(struct json_object *array, size_t index, struct json_object *value)
{
	return json_keep_if(array && value && json_object_array_put_idx(array, index, value) == 0,
			    value);
}

const struct dif_struct *struct_behind(const char *type)
{
	for (size_t i = 0; type && i < dif_struct_count; i++) {
		const size_t length = strlen(dif_structs[i].name);

		if (strncmp(type, dif_structs[i].name, length) == 0 &&
		    strcmp(type + length, " *") == 0)
			return &dif_structs[i];
	}
	return NULL;
}
