/* Saves the types that a script took from DWARF, so that its replay needs no program. */
#include "driver/events/signature.h"

#include <errno.h>
#include <string.h>

enum { NUMBERS_MAX = 4 };

struct row {
	const char *name;
	uint64_t numbers[NUMBERS_MAX];
};

enum part { ARGUMENTS, TYPES, MEMBERS, PART_COUNT };

static const struct {
	const char *key;
	size_t number_count;
} parts[PART_COUNT] = { { "arguments", 2 }, { "types", 4 }, { "members", 3 } };

static struct row row_at(const struct probe_signature *signature, enum part part, size_t index)
{
	if (part == ARGUMENTS) {
		const struct foreign_argument *argument = &signature->arguments.items[index];

		return (struct row){ argument->name,
				     { argument->type, (uint64_t)argument->place } };
	}
	if (part == TYPES) {
		const struct foreign_type *type = &signature->types.items[index];

		return (struct row){ type->name,
				     { type->kind, type->size, type->target, type->count } };
	}

	const struct foreign_member *member = &signature->members.items[index];

	return (struct row){ member->name,
			     { member->type, member->bits, (uint64_t)member->value } };
}

static bool add_row(struct probe_signature *signature, struct arena *arena, enum part part,
		    struct row row)
{
	const uint32_t narrow[] = { (uint32_t)row.numbers[0], (uint32_t)row.numbers[1],
				    (uint32_t)row.numbers[2], (uint32_t)row.numbers[3] };

	if (part == ARGUMENTS)
		return arena_push(
			arena, &signature->arguments,
			(struct foreign_argument){ row.name, narrow[0], (int32_t)narrow[1], NULL });
	if (part == TYPES)
		return arena_push(arena, &signature->types,
				  (struct foreign_type){ row.name, narrow[0], narrow[1], narrow[2],
							 narrow[3] });
	return arena_push(
		arena, &signature->members,
		(struct foreign_member){ row.name, narrow[0], narrow[1], (int64_t)row.numbers[2] });
}

static struct json_object *json_of_row(struct row row, enum part part)
{
	struct json_object *array = json_object_new_array();
	bool is_whole = json_put_at(array, 0, json_of_bytes(row.name, strlen(row.name)));

	for (size_t i = 0; i < parts[part].number_count; i++)
		is_whole = is_whole && json_put_at(array, i + 1, json_of_integer(row.numbers[i]));
	return json_keep_if(is_whole, array);
}

static struct json_object *json_of_translations(const struct probe_signature *signature)
{
	struct json_object *array = json_object_new_array();
	bool is_whole = array != NULL;

	for (size_t i = 0; i < signature->arguments.count && is_whole; i++) {
		const char *shown = signature->arguments.items[i].shown;

		is_whole = json_put_at(
			array, i, json_of_bytes(shown ? shown : "", shown ? strlen(shown) : 0));
	}
	return json_keep_if(is_whole, array);
}

struct json_object *json_of_signature(const struct probe_signature *signature)
{
	const size_t counts[PART_COUNT] = { signature->arguments.count, signature->types.count,
					    signature->members.count };
	struct json_object *object = json_object_new_object();
	bool is_whole = !signature->scope ||
			json_put(object, "scope",
				 json_of_bytes(signature->scope, strlen(signature->scope)));

	for (enum part part = ARGUMENTS; part < PART_COUNT && is_whole; part++) {
		struct json_object *rows = json_object_new_array();

		is_whole = json_put(object, parts[part].key, rows);
		for (size_t i = 0; i < counts[part] && is_whole; i++)
			is_whole =
				json_put_at(rows, i, json_of_row(row_at(signature, part, i), part));
	}
	if (signature->is_spelt)
		is_whole = is_whole &&
			   json_put(object, "translations", json_of_translations(signature));
	return json_keep_if(is_whole, object);
}

static int read_name(struct json_object *value, struct arena *arena, const char **name,
		     struct error *error)
{
	struct buffer text = { 0 };
	const int result = json_read_bytes(value, &text, error);

	*name = text.failed ? NULL : arena_strdup(arena, buffer_text(&text));
	buffer_free(&text);
	if (result != 0 || *name)
		return result;
	error_no_memory(error);
	return -1;
}

static int read_row(struct json_object *array, enum part part, struct arena *arena, struct row *row,
		    struct error *error)
{
	int result = json_expect(array, json_type_array, error);

	if (result == 0)
		result = read_name(json_object_array_get_idx(array, 0), arena, &row->name, error);
	for (size_t i = 0; result == 0 && i < parts[part].number_count; i++)
		result = json_read_integer(json_object_array_get_idx(array, i + 1),
					   sizeof(uint64_t), &row->numbers[i], error);
	return result;
}

static int read_part(struct json_object *rows, enum part part, struct probe_signature *signature,
		     struct arena *arena, struct error *error)
{
	if (json_expect(rows, json_type_array, error) < 0)
		return -1;
	for (size_t i = 0; i < json_object_array_length(rows); i++) {
		struct row row = { 0 };

		if (read_row(json_object_array_get_idx(rows, i), part, arena, &row, error) < 0)
			return error_prefix(error, "row %zu", i);
		if (!add_row(signature, arena, part, row))
			return error_no_memory(error);
	}
	return 0;
}

static int read_translations(struct json_object *array, struct probe_signature *signature,
			     struct arena *arena, struct error *error)
{
	if (json_expect(array, json_type_array, error) < 0)
		return -1;
	signature->is_spelt = true;
	for (size_t i = 0; i < signature->arguments.count; i++) {
		const char *shown;

		if (read_name(json_object_array_get_idx(array, i), arena, &shown, error) != 0)
			return -1;
		signature->arguments.items[i].shown = shown[0] ? shown : NULL;
	}
	return 0;
}

struct probe_signature *json_read_signature(struct json_object *value, struct arena *arena,
					    struct error *error)
{
	struct probe_signature *signature = ARENA_NEW(arena, struct probe_signature);

	struct json_object *scope = json_object_object_get(value, "scope");

	if (!signature)
		error_no_memory(error);
	if (signature && scope && read_name(scope, arena, &signature->scope, error) < 0) {
		error_prefix(error, "signature: scope");
		return NULL;
	}
	for (enum part part = ARGUMENTS; signature && part < PART_COUNT; part++) {
		if (read_part(json_object_object_get(value, parts[part].key), part, signature,
			      arena, error) < 0) {
			error_prefix(error, "signature: %s", parts[part].key);
			return NULL;
		}
	}

	struct json_object *translations = json_object_object_get(value, "translations");

	if (signature && translations &&
	    read_translations(translations, signature, arena, error) < 0) {
		error_prefix(error, "signature: translations");
		return NULL;
	}
	return signature;
}
