/* From trails and their kin to lines of JSON. */
#include "driver/events/write.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "base/escape.h"
#include "driver/events/signature.h"

/* Takes over line, which is whole only if is_whole. */
static int write_line(FILE *file, struct json_object *line, bool is_whole)
{
	errno = 0;

	/* Short of memory, json-c leaves pieces out and says nothing. */
	const char *text =
		is_whole ? json_object_to_json_string_ext(line, JSON_C_TO_STRING_NOSLASHESCAPE)
			 : NULL;
	const int cause =
		text && errno != ENOMEM ? (fprintf(file, "%s\n", text) < 0 ? errno : 0) : ENOMEM;

	json_object_put(line);
	errno = cause;
	return cause ? -1 : 0;
}

static bool put_count(struct json_object *line, const char *name, uint64_t value)
{
	return json_put(line, name, json_object_new_uint64(value));
}

static bool put_text(struct json_object *line, const char *name, const char *text)
{
	return !text || json_put(line, name, json_of_bytes(text, strlen(text)));
}

int events_write_header(FILE *file, const struct events_header *header)
{
	struct json_object *line = json_object_new_object();
	bool is_whole = put_count(line, "version", EVENTS_VERSION) &&
			json_put(line, "recorded", json_object_new_boolean(header->is_recording)) &&
			put_count(line, "target", (uint64_t)header->target) &&
			put_count(line, "seed", header->seed);

	for (int part = 0; part < IDENTITY_PART_COUNT; part++)
		is_whole = is_whole &&
			   put_count(line, identity_macros[part], header->identity.ids[part]);
	return write_line(file, line, is_whole);
}

/* As one string, unless a field could not be told from the next or is not text. */
static struct json_object *name_of(const char *const *fields)
{
	struct buffer joined = { 0 };
	bool is_plain = true;

	for (size_t i = 0; i < PROBE_FIELD_COUNT; i++) {
		is_plain = is_plain && !strchr(fields[i], ':') && is_utf8(fields[i]);
		buffer_puts(&joined, fields[i]);
		buffer_puts(&joined, i < PROBE_NAME ? ":" : "");
	}

	struct json_object *name =
		is_plain ? json_object_new_string(buffer_text(&joined)) : json_object_new_array();
	bool succeeded = !joined.failed;

	for (size_t i = 0; i < PROBE_FIELD_COUNT && !is_plain; i++)
		succeeded = succeeded &&
			    json_put_at(name, i, json_of_bytes(fields[i], strlen(fields[i])));
	buffer_free(&joined);
	return json_keep_if(succeeded, name);
}

int events_write_declaration(FILE *file, const struct probe_line *probe)
{
	struct json_object *line = json_object_new_object();

	return write_line(
		file, line,
		json_put(line, "declare", name_of(probe->fields)) &&
			put_count(line, "id", probe->id) &&
			put_text(line, "module", probe->module) &&
			put_text(line, "function", probe->function) &&
			(!probe->signature ||
			 json_put(line, "signature", json_of_signature(probe->signature))));
}

int events_write_description(FILE *file, const struct dof_probe_pattern *pattern)
{
	const char *const fields[] = { pattern->provider, pattern->module, pattern->function,
				       pattern->name };
	struct json_object *line = json_object_new_object();

	return write_line(file, line, json_put(line, "description", name_of(fields)));
}

int events_write_type(FILE *file, const char *key, const struct probe_signature *answer)
{
	struct json_object *line = json_object_new_object();

	return write_line(file, line,
			  put_text(line, "type", key) &&
				  json_put(line, "signature", json_of_signature(answer)));
}

int events_write_symbol(FILE *file, const struct driver_symbol *symbol)
{
	struct json_object *line = json_object_new_object();

	return write_line(
		file, line,
		put_count(line, "symbol", symbol->address) &&
			put_count(line, "pid", (uint64_t)symbol->pid) &&
			put_text(line, "module", symbol->object) &&
			put_text(line, "function", symbol->name) &&
			put_count(line, "start", symbol->start) &&
			put_count(line, "size", symbol->size) &&
			(!symbol->unnamed || put_count(line, "unnamed", symbol->unnamed)) &&
			(!symbol->layout || put_count(line, "layout", symbol->layout)) &&
			(!symbol->follows_call || put_count(line, "follows_call", 1)));
}

/* The array or object under a key, which is made at its first use. */
static struct json_object *container(struct json_object *line, const char *name,
				     struct json_object *(*make)(void))
{
	if (!json_object_object_get_ex(line, name, NULL))
		json_put(line, name, make());
	return json_object_object_get(line, name);
}

static bool put_in_map(struct json_object *line, const char *name, uint64_t index,
		       struct json_object *value)
{
	char subscript[sizeof("18446744073709551615")];

	snprintf(subscript, sizeof(subscript), "%" PRIu64, index);
	return json_put(container(line, name, json_object_new_object), subscript, value);
}

static struct json_object *stack_of(const struct trail_walk *walk)
{
	struct json_object *frames = json_object_new_array();
	bool succeeded = true;

	for (size_t i = 0; i < walk->item.size / sizeof(uint64_t) && succeeded; i++)
		succeeded = json_put_at(frames, i,
					json_object_new_uint64(((const uint64_t *)walk->data)[i]));
	return json_keep_if(succeeded, frames);
}

static bool put_memory(struct json_object *line, const struct trail_walk *walk)
{
	struct json_object *blocks = container(line, "memory", json_object_new_array);
	struct json_object *block = json_object_new_object();
	const size_t size = walk->item.size;
	const bool is_text = size > 0 && strnlen(walk->data, size) == size - 1;
	const bool is_whole =
		blocks && put_count(block, "address", walk->item.index) &&
		(size == 0 || json_put(block, is_text ? "text" : "bytes",
				       json_of_bytes(walk->data, size - is_text))) &&
		(!walk->item.which || json_put(block, "fault", json_object_new_boolean(true)));

	return json_keep_if(is_whole, block) &&
	       json_put_at(blocks, json_object_array_length(blocks), block);
}

/* An argument that points into the window is written as what it points at. */
static struct json_object *argument_of(const struct probe *probe, const struct trail *trail,
				       uint64_t index, uint64_t value)
{
	struct trail_walk walk = trail_walk(trail, trail->size);

	if (!trail_step(&walk) || walk.item.kind != TRAIL_WINDOW ||
	    value - walk.item.index >= walk.item.size)
		return json_of_integer(value);

	const char *bytes = (const char *)walk.data + (value - walk.item.index);
	const size_t room = walk.item.size - (value - walk.item.index);
	const struct dif_struct *type = struct_behind(probe_argument_type(probe, (uint32_t)index));

	return type ? json_of_struct(type, bytes, room)
		    : json_of_bytes(bytes, strnlen(bytes, room));
}

static bool put_item(struct json_object *line, const struct probe *probe, const struct trail *trail,
		     const struct trail_walk *walk)
{
	const struct trail_item *item = &walk->item;
	const struct event_key *key = event_key_of(item);
	const uint64_t number = item->kind == TRAIL_VALUE ? *(const uint64_t *)walk->data : 0;

	switch (key ? key->form : KEY_MEMORY) {
	case KEY_NUMBER:
	case KEY_FRAME:
		return json_put(line, key->name, json_of_integer(number));
	case KEY_NUMBER_MAP:
		return put_in_map(line, key->name, item->index, json_of_integer(number));
	case KEY_ARGUMENTS:
		return item->index >= EVENT_ARGUMENTS_MAX ||
		       json_put_at(container(line, key->name, json_object_new_array), item->index,
				   argument_of(probe, trail, item->index, number));
	case KEY_TEXT:
		return json_put(line, key->name,
				json_of_bytes(walk->data, strnlen(walk->data, item->size)));
	case KEY_STACK:
		return json_put(line, key->name, stack_of(walk));
	case KEY_STRUCT:
		return json_put(line, key->name,
				json_of_struct(dif_struct_find(key->type), walk->data, item->size));
	case KEY_FILES:
		return put_in_map(
			line, key->name, item->index,
			json_of_struct(dif_struct_find(key->type), walk->data, item->size));
	default:
		return item->kind != TRAIL_MEMORY || put_memory(line, walk);
	}
}

int events_write_event(FILE *file, const struct probe *probe, const struct trail *trail)
{
	struct json_object *line = json_object_new_object();
	bool is_whole = json_put(line, "probe", name_of(probe->fields)) &&
			put_count(line, "timestamp", trail->timestamp) &&
			put_count(line, "cpu", trail->cpu) && put_count(line, "pid", trail->pid) &&
			put_count(line, "tid", trail->tid) &&
			put_count(line, "thread", trail->thread) &&
			(trail->drops == 0 || put_count(line, "drops", trail->drops));

	for (struct trail_walk walk = trail_walk(trail, trail->size);
	     is_whole && trail_step(&walk);)
		is_whole = put_item(line, probe, trail, &walk);
	return write_line(file, line, is_whole);
}
