/* Turns one event's keys into a trail. */
#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "driver/events/reader.h"

enum { DEFAULT_PID = 1 };

typedef int key_reader(struct reader *reader, const struct event_key *key,
		       struct json_object *value);

static void add_item(struct reader *reader, struct trail_item item, const void *bytes)
{
	buffer_append(&reader->trail, &item, sizeof(item));
	buffer_append(&reader->trail, bytes, item.size);
	buffer_repeat(&reader->trail, 0, -item.size % sizeof(uint64_t));
}

static void add_value(struct reader *reader, uint16_t which, uint64_t index, uint64_t value)
{
	add_item(reader, (struct trail_item){ sizeof(value), TRAIL_VALUE, which, index }, &value);
}

/* Adds what reader->bytes holds, and empties that. */
static int add_bytes(struct reader *reader, enum trail_kind kind, uint16_t which, uint64_t index)
{
	struct buffer *bytes = &reader->bytes;

	add_item(reader, (struct trail_item){ (uint32_t)bytes->size, kind, which, index },
		 buffer_text(bytes));
	buffer_truncate(bytes, 0);
	return 0;
}

static int read_field(struct reader *reader, const struct event_key *key, struct json_object *value)
{
	const uint64_t narrow =
		key->index == offsetof(struct trail, cpu) ? EVENT_CPU_LIMIT - 1 : INT32_MAX;
	char *field = (char *)&reader->head + key->index;
	uint64_t number;

	if (json_read_count(value, key->which == sizeof(number) ? UINT64_MAX : narrow, &number,
			    reader->error) < 0)
		return -1;
	if (key->which == sizeof(number))
		memcpy(field, &number, sizeof(number));
	else
		memcpy(field, &(uint32_t){ (uint32_t)number }, sizeof(uint32_t));
	reader->fields_given |= UINT64_C(1) << key->index;
	return 0;
}

static int read_address(struct reader *reader, struct json_object *value, uint64_t *address)
{
	const struct event_listener *listener = reader->listener;

	if (!json_object_is_type(value, json_type_string))
		return json_read_integer(value, sizeof(*address), address, reader->error);
	*address = listener->frame(listener->context, json_object_get_string(value), reader->error);
	return *address ? 0 : -1;
}

static int read_number(struct reader *reader, const struct event_key *key,
		       struct json_object *value)
{
	uint64_t number;

	if ((key->form == KEY_FRAME
		     ? read_address(reader, value, &number)
		     : json_read_integer(value, sizeof(number), &number, reader->error)) < 0)
		return -1;
	add_value(reader, key->which, key->index, number);
	return 0;
}

static int read_text(struct reader *reader, const struct event_key *key, struct json_object *value)
{
	if (json_read_bytes(value, &reader->bytes, reader->error) < 0)
		return -1;
	return add_bytes(reader, TRAIL_OBJECT, key->which, 0);
}

static int read_stack(struct reader *reader, const struct event_key *key, struct json_object *value)
{
	if (json_expect(value, json_type_array, reader->error) < 0)
		return -1;
	for (size_t i = 0; i < json_object_array_length(value); i++) {
		uint64_t frame;

		if (read_address(reader, json_object_array_get_idx(value, i), &frame) < 0)
			return error_prefix(reader->error, "frame %zu", i);
		buffer_append(&reader->bytes, &frame, sizeof(frame));
	}
	return add_bytes(reader, TRAIL_OBJECT, key->which, 0);
}

/* Appends a struct; a zeroed one if value is NULL. */
static int append_struct(struct reader *reader, struct buffer *out, const struct dif_struct *type,
			 struct json_object *value)
{
	buffer_repeat(out, 0, type->size);
	if (out->failed)
		return error_no_memory(reader->error);
	return value ? json_read_struct(value, type, out->bytes + out->size - type->size,
					reader->error)
		     : 0;
}

static int read_struct(struct reader *reader, const struct event_key *key,
		       struct json_object *value)
{
	if (json_expect(value, json_type_object, reader->error) < 0 ||
	    append_struct(reader, &reader->bytes, dif_struct_find(key->type), value) < 0)
		return -1;
	return add_bytes(reader, TRAIL_OBJECT, key->which, key->index);
}

/* A path alone stands for a file with that name and directory. */
static int read_file(struct reader *reader, const struct event_key *key, struct json_object *value)
{
	if (!json_object_is_type(value, json_type_string))
		return read_struct(reader, key, value);

	const char *path = json_object_get_string(value);
	const char *slash = strrchr(path, '/');
	struct dif_fileinfo file = { .fi_oflags = 0 };

	snprintf(file.fi_pathname, sizeof(file.fi_pathname), "%s", path);
	snprintf(file.fi_name, sizeof(file.fi_name), "%s", slash ? slash + 1 : path);
	snprintf(file.fi_dirname, sizeof(file.fi_dirname), "%.*s",
		 slash ? (int)(slash - path + (slash == path)) : 0, path);
	add_item(reader, (struct trail_item){ sizeof(file), TRAIL_OBJECT, key->which, key->index },
		 &file);
	return 0;
}

/* An object whose names are subscripts, or an array in which null leaves a gap. */
static int read_map(struct reader *reader, const struct event_key *key, struct json_object *value)
{
	key_reader *const read = key->form == KEY_FILES ? read_file : read_number;
	struct event_key element = *key;

	if (json_object_is_type(value, json_type_array)) {
		for (; element.index < json_object_array_length(value); element.index++) {
			struct json_object *item = json_object_array_get_idx(value, element.index);

			if (item && read(reader, &element, item) < 0)
				return error_prefix(reader->error, "%" PRIu64, element.index);
		}
		return 0;
	}
	if (json_expect(value, json_type_object, reader->error) < 0)
		return -1;
	JSON_EACH (name, item, value) {
		if (json_read_subscript(name, &element.index, reader->error) < 0)
			return -1;
		if (read(reader, &element, item) < 0)
			return error_prefix(reader->error, "%s", name);
	}
	return 0;
}

static bool has_arguments_in_process(const struct probe *probe)
{
	return probe->provider == &syscall_provider || probe_is_in_process(probe);
}

static uint64_t window_address(const struct reader *reader)
{
	return has_arguments_in_process(reader->probe) ? EVENT_TEXT_ADDRESS + reader->text_size
						       : EVENT_WINDOW_ADDRESS;
}

/* What the argument points at goes into the window. A NULL value is a zeroed struct or "". */
static int place_argument(struct reader *reader, uint64_t index, struct json_object *value)
{
	const struct dif_struct *type =
		struct_behind(probe_argument_type(reader->probe, (uint32_t)index));
	struct buffer *window = &reader->window;

	buffer_repeat(window, 0, -window->size % sizeof(uint64_t));
	add_value(reader, HOST_ARGUMENT, index, window_address(reader) + window->size);
	if (type)
		return append_struct(reader, window, type, value);
	if (json_object_is_type(value, json_type_object) && !json_holds_bytes(value))
		return error_set(reader->error, EINVAL,
				 "the probe declares no struct for an object to fill");
	if (value && json_read_bytes(value, window, reader->error) < 0)
		return -1;
	buffer_putc(window, '\0');
	return 0;
}

/* type is NULL if the probe declares none. */
static bool may_point(const char *type)
{
	return !type || strchr(type, '*') || strcmp(type, "string") == 0;
}

static int read_argument(struct reader *reader, const struct event_key *key,
			 struct json_object *value)
{
	const uint64_t bit = UINT64_C(1) << key->index;

	if (reader->arguments_given & bit)
		return error_set(reader->error, EINVAL, "the event gives this argument twice");
	reader->arguments_given |= bit;
	if (may_point(probe_argument_type(reader->probe, (uint32_t)key->index)) &&
	    (json_object_is_type(value, json_type_string) ||
	     json_object_is_type(value, json_type_object)))
		return place_argument(reader, key->index, value);
	return read_number(reader, key, value);
}

static int read_arguments(struct reader *reader, const struct event_key *key,
			  struct json_object *value)
{
	struct event_key argument = *key;

	if (json_expect(value, json_type_array, reader->error) < 0)
		return -1;
	if (json_object_array_length(value) > EVENT_ARGUMENTS_MAX)
		return error_set(reader->error, EINVAL, "there may be at most %d",
				 EVENT_ARGUMENTS_MAX);
	for (; argument.index < json_object_array_length(value); argument.index++) {
		struct json_object *item = json_object_array_get_idx(value, argument.index);

		if (item && read_argument(reader, &argument, item) < 0)
			return error_prefix(reader->error, "argument %" PRIu64, argument.index);
	}
	return 0;
}

static const char *name_at(const void *names, size_t index)
{
	return ((const char *const *)names)[index];
}

static int read_block(struct reader *reader, struct json_object *block)
{
	static const char *const names[] = { "address", "text", "bytes", "fault", NULL };
	uint64_t address;

	if (json_expect(block, json_type_object, reader->error) < 0)
		return -1;
	JSON_EACH (name, value, block) {
		const bool is_text = strcmp(name, "text") == 0;

		if (strcmp(name, "address") == 0)
			continue;
		if (!is_text && strcmp(name, "bytes") != 0 && strcmp(name, "fault") != 0)
			return json_reject_name("unknown key", name, name_at, names, reader->error);
		if ((name[0] == 'f' ? json_expect(value, json_type_boolean, reader->error)
				    : json_read_bytes(value, &reader->bytes, reader->error)) < 0)
			return error_prefix(reader->error, "%s", name);
		if (is_text)
			buffer_putc(&reader->bytes, '\0');
	}
	if (json_read_integer(json_object_object_get(block, "address"), sizeof(address), &address,
			      reader->error) < 0)
		return error_prefix(reader->error, "address");
	return add_bytes(reader, TRAIL_MEMORY,
			 json_object_get_boolean(json_object_object_get(block, "fault")), address);
}

static int read_memory(struct reader *reader, const struct event_key *key,
		       struct json_object *value)
{
	(void)key;
	if (json_expect(value, json_type_array, reader->error) < 0)
		return -1;
	for (size_t i = 0; i < json_object_array_length(value); i++) {
		if (read_block(reader, json_object_array_get_idx(value, i)) < 0)
			return error_prefix(reader->error, "block %zu", i);
	}
	return 0;
}

static const char *key_name_at(const void *unused, size_t index)
{
	(void)unused;
	return index < event_key_count ? event_keys[index].name : NULL;
}

static int read_keys(struct reader *reader, struct json_object *line)
{
	static key_reader *const readers[KEY_FORM_COUNT] = {
		[KEY_FIELD] = read_field,	[KEY_NUMBER] = read_number,
		[KEY_FRAME] = read_number,	[KEY_NUMBER_MAP] = read_map,
		[KEY_TEXT] = read_text,		[KEY_STACK] = read_stack,
		[KEY_STRUCT] = read_struct,	[KEY_FILES] = read_map,
		[KEY_ARGUMENT] = read_argument, [KEY_ARGUMENTS] = read_arguments,
		[KEY_MEMORY] = read_memory,
	};

	JSON_EACH (name, value, line) {
		const struct event_key *key = table_get_name(&reader->keys, name);

		if (!key)
			return json_reject_name("unknown key", name, key_name_at, NULL,
						reader->error);
		if (key->form != KEY_PROBE && readers[key->form](reader, key, value) < 0)
			return error_prefix(reader->error, "%s", name);
		if (reader->trail.size + reader->window.size > 4 * EVENT_LINE_MAX)
			return error_set(reader->error, E2BIG, "the event holds more than %d MiB",
					 4 * EVENT_LINE_MAX >> 20);
	}
	return 0;
}

/* So that a script which looks into one finds zeros, not a fault. */
static int supply_typed_arguments(struct reader *reader)
{
	const char *type;

	for (uint32_t i = 0;
	     i < EVENT_ARGUMENTS_MAX && (type = probe_argument_type(reader->probe, i)); i++) {
		if (!(reader->arguments_given >> i & 1) &&
		    (struct_behind(type) || strcmp(type, "string") == 0) &&
		    place_argument(reader, i, NULL) < 0)
			return -1;
	}
	return 0;
}

#define IS_GIVEN(reader, field) ((reader)->fields_given >> offsetof(struct trail, field) & 1)

static int supply_fields(struct reader *reader)
{
	struct trail *head = &reader->head;

	if (!IS_GIVEN(reader, timestamp))
		head->timestamp = reader->timestamp + (reader->timestamp < UINT64_MAX);
	if (!IS_GIVEN(reader, pid))
		head->pid = DEFAULT_PID;
	if (!IS_GIVEN(reader, tid))
		head->tid = head->pid;
	if (!IS_GIVEN(reader, thread))
		head->thread = UINT64_C(1) << 63 | (uint64_t)head->pid << 32 | head->tid;
	if (head->timestamp < reader->timestamp)
		return error_set(reader->error, EINVAL,
				 "time runs backwards: timestamp %" PRIu64 " follows %" PRIu64,
				 head->timestamp, reader->timestamp);
	reader->timestamp = head->timestamp;
	return 0;
}

static int find_probe(struct reader *reader, struct json_object *line)
{
	const struct event_listener *listener = reader->listener;
	struct json_object *name;

	if (!json_object_object_get_ex(line, "probe", &name)) {
		JSON_EACH (key, value, line) {
			(void)value;
			if (!table_get_name(&reader->keys, key))
				return json_reject_name("no \"probe\", and unknown key", key,
							key_name_at, NULL, reader->error);
		}
		return error_set(reader->error, EINVAL, "the event has no \"probe\"");
	}
	reader->probe = read_probe_name(reader, name) < 0
				? NULL
				: listener->probe(listener->context, reader->fields, reader->error);
	return reader->probe ? 0 : error_prefix(reader->error, "probe");
}

int read_event(struct reader *reader, struct json_object *line)
{
	struct buffer *window = &reader->window;
	struct buffer *trail = &reader->trail;

	reader->probe = NULL;
	if (find_probe(reader, line) < 0 || !reader->probe)
		return -1;
	reader->head = (struct trail){ .probe_id = reader->probe->id };
	reader->fields_given = reader->arguments_given = 0;
	buffer_truncate(window, 0);
	buffer_truncate(trail, 0);
	buffer_repeat(trail, 0, sizeof(reader->head));
	if (read_keys(reader, line) < 0 || supply_fields(reader) < 0 ||
	    (!reader->header.is_recording && supply_typed_arguments(reader) < 0))
		return -1;
	if (window->size > 0)
		add_item(reader,
			 (struct trail_item){ (uint32_t)window->size, TRAIL_WINDOW, 0,
					      window_address(reader) },
			 window->bytes);
	if (has_arguments_in_process(reader->probe))
		reader->text_size += align_up(window->size, sizeof(uint64_t));
	if (trail->failed || window->failed || reader->bytes.failed)
		return error_no_memory(reader->error);
	reader->head.size = (uint32_t)trail->size;
	memcpy(trail->bytes, &reader->head, sizeof(reader->head));
	return reader->listener->event(reader->listener->context, reader->probe,
				       (const struct trail *)trail->bytes, reader->error);
}
