/* Splits an event file into lines of JSON, and reads the kinds of line that are not events. */
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/fields.h"
#include "base/prefix.h"
#include "driver/events/reader.h"
#include "driver/events/signature.h"

static int split_probe_name(struct reader *reader, const char *text)
{
	buffer_puts(&reader->name, text);
	if (reader->name.failed)
		return error_no_memory(reader->error);
	if (!fields_split(reader->name.bytes, FIELD_NAME, reader->fields))
		return error_set(
			reader->error, EINVAL,
			"expected provider:module:function:name, but there are more parts");
	return 0;
}

static int join_probe_name(struct reader *reader, struct json_object *parts)
{
	size_t starts[PROBE_FIELD_COUNT];

	if (json_object_array_length(parts) != PROBE_FIELD_COUNT)
		return error_set(reader->error, EINVAL,
				 "expected a provider, a module, a function and a name");
	for (size_t i = 0; i < PROBE_FIELD_COUNT; i++) {
		starts[i] = reader->name.size;
		if (json_read_bytes(json_object_array_get_idx(parts, i), &reader->name,
				    reader->error) < 0)
			return -1;
		buffer_putc(&reader->name, '\0');
	}
	if (reader->name.failed)
		return error_no_memory(reader->error);
	for (size_t i = 0; i < PROBE_FIELD_COUNT; i++)
		reader->fields[i] = reader->name.bytes + starts[i];
	return 0;
}

int read_probe_name(struct reader *reader, struct json_object *value)
{
	buffer_truncate(&reader->name, 0);
	for (size_t i = 0; i < PROBE_FIELD_COUNT; i++)
		reader->fields[i] = "";
	if (json_object_is_type(value, json_type_array))
		return join_probe_name(reader, value);
	if (json_expect(value, json_type_string, reader->error) < 0)
		return -1;
	return split_probe_name(reader, json_object_get_string(value));
}

/* One key of a line that is no event. Its value is checked, and put in number or text. */
struct slot_of_line {
	const char *name;
	enum json_type type; /* json_type_null for any */
	uint64_t most;
	uint64_t number;
	const char *text;
	struct json_object *value;
};

static const char *slot_name_at(const void *slots, size_t index)
{
	return ((const struct slot_of_line *)slots)[index].name;
}

static int fill_slot(struct reader *reader, struct slot_of_line *slot, struct json_object *value)
{
	slot->value = value;
	if (slot->type == json_type_null)
		return 0;
	if (slot->type == json_type_int)
		return json_read_count(value, slot->most, &slot->number, reader->error);
	slot->text = json_object_get_string(value);
	slot->number = (uint64_t)json_object_get_boolean(value);
	return json_expect(value, slot->type, reader->error);
}

/* slots ends with one that has no name. */
static int fill_slots(struct reader *reader, struct json_object *line, struct slot_of_line *slots)
{
	JSON_EACH (name, value, line) {
		struct slot_of_line *slot = slots;

		while (slot->name && strcmp(slot->name, name) != 0)
			slot++;
		if (!slot->name)
			return json_reject_name("unknown key", name, slot_name_at, slots,
						reader->error);
		if (fill_slot(reader, slot, value) < 0)
			return error_prefix(reader->error, "%s", name);
	}
	return 0;
}

#define COUNT(word, limit)                                                                         \
	{                                                                                          \
		.name = (word), .type = json_type_int, .most = (limit)                             \
	}
#define OF_TYPE(word, of_type)                                                                     \
	{                                                                                          \
		.name = (word), .type = json_type_##of_type                                        \
	}

static int announce_header(struct reader *reader)
{
	reader->has_header = true;
	return reader->listener->header(reader->listener->context, &reader->header, reader->error);
}

static int read_header(struct reader *reader, struct json_object *line)
{
	enum { VERSION, TARGET, SEED, RECORDED, IDS };
	struct slot_of_line slots[IDS + IDENTITY_PART_COUNT + 1] = { COUNT("version", UINT64_MAX),
								     COUNT("target", INT32_MAX),
								     COUNT("seed", UINT64_MAX),
								     OF_TYPE("recorded", boolean) };

	for (int part = 0; part < IDENTITY_PART_COUNT; part++)
		slots[IDS + part] = (struct slot_of_line)COUNT(identity_macros[part], UINT32_MAX);

	if (reader->has_header)
		return error_set(reader->error, EINVAL, "only the first line may be a header");
	/* A later version may have other keys, so its number is looked at first. */
	if (fill_slot(reader, &slots[VERSION], json_object_object_get(line, "version")) < 0)
		return error_prefix(reader->error, "version");
	if (slots[VERSION].number != EVENTS_VERSION)
		return error_set(reader->error, EINVAL,
				 "the file's format version is %" PRIu64
				 ", and only %d can be read",
				 slots[VERSION].number, EVENTS_VERSION);
	if (fill_slots(reader, line, slots) < 0)
		return -1;
	reader->header = (struct events_header){ .target = (pid_t)slots[TARGET].number,
						 .is_recording = slots[RECORDED].number,
						 .seed = slots[SEED].number };
	for (int part = 0; part < IDENTITY_PART_COUNT; part++)
		reader->header.identity.ids[part] = (uint32_t)slots[IDS + part].number;
	return announce_header(reader);
}

static int read_declaration(struct reader *reader, struct json_object *line)
{
	enum { NAME, ID, MODULE, FUNCTION, SIGNATURE, ID_LIMIT = 1 << 22 };
	struct slot_of_line slots[] = { OF_TYPE("declare", null),     COUNT("id", ID_LIMIT),
					OF_TYPE("module", string),    OF_TYPE("function", string),
					OF_TYPE("signature", object), { 0 } };

	if (fill_slots(reader, line, slots) < 0)
		return -1;
	if (read_probe_name(reader, slots[NAME].value) < 0)
		return error_prefix(reader->error, "declare");

	struct probe_line declaration = { reader->fields, (dtrace_id_t)slots[ID].number,
					  slots[MODULE].text, slots[FUNCTION].text, NULL };

	if (slots[SIGNATURE].value &&
	    !(declaration.signature = json_read_signature(slots[SIGNATURE].value,
							  reader->listener->arena, reader->error)))
		return -1;
	return reader->listener->declaration(reader->listener->context, &declaration,
					     reader->error);
}

static int read_description(struct reader *reader, struct json_object *line)
{
	struct slot_of_line slots[] = { OF_TYPE("description", null), { 0 } };

	if (fill_slots(reader, line, slots) < 0)
		return -1;
	if (read_probe_name(reader, slots[0].value) < 0)
		return error_prefix(reader->error, "description");
	return reader->listener->description(reader->listener->context, reader->fields,
					     reader->error);
}

static int read_type(struct reader *reader, struct json_object *line)
{
	enum { KEY, SIGNATURE };
	const struct event_listener *listener = reader->listener;
	struct slot_of_line slots[] = { OF_TYPE("type", string),
					OF_TYPE("signature", object),
					{ 0 } };

	if (fill_slots(reader, line, slots) < 0)
		return -1;
	if (!slots[KEY].text || !slots[SIGNATURE].value)
		return error_set(reader->error, EINVAL, "a type needs a name and a signature");

	const struct probe_signature *answer =
		json_read_signature(slots[SIGNATURE].value, listener->arena, reader->error);

	return answer ? listener->type(listener->context, slots[KEY].text, answer, reader->error)
		      : -1;
}

static int read_symbol(struct reader *reader, struct json_object *line)
{
	enum { ADDRESS, PID, MODULE, FUNCTION, START, SIZE, LAYOUT, FOLLOWS_CALL, UNNAMED };
	struct slot_of_line slots[] = { COUNT("symbol", UINT64_MAX),  COUNT("pid", INT32_MAX),
					OF_TYPE("module", null),      OF_TYPE("function", null),
					COUNT("start", UINT64_MAX),   COUNT("size", UINT64_MAX),
					COUNT("layout", UINT32_MAX),  COUNT("follows_call", 1),
					COUNT("unnamed", UINT64_MAX), { 0 } };
	struct buffer *names = &reader->name;

	buffer_truncate(names, 0);
	if (fill_slots(reader, line, slots) < 0)
		return -1;

	const bool has_name = slots[MODULE].value || !reader->header.is_recording;

	if (has_name && json_read_bytes(slots[MODULE].value, names, reader->error) < 0)
		return error_prefix(reader->error, "module");
	buffer_putc(names, '\0');

	const size_t function_start = names->size;

	if (slots[FUNCTION].value &&
	    json_read_bytes(slots[FUNCTION].value, names, reader->error) < 0)
		return error_prefix(reader->error, "function");
	if (names->failed)
		return error_no_memory(reader->error);

	const struct driver_symbol symbol = { (pid_t)slots[PID].number,
					      slots[ADDRESS].number,
					      has_name ? names->bytes : NULL,
					      slots[FUNCTION].value ? names->bytes + function_start
								    : NULL,
					      slots[slots[START].value ? START : ADDRESS].number,
					      slots[SIZE].number,
					      (uint32_t)slots[LAYOUT].number,
					      slots[FOLLOWS_CALL].number != 0,
					      0,
					      slots[UNNAMED].number,
					      false };

	return reader->listener->symbol(reader->listener->context, &symbol, reader->error);
}

static bool has_key(struct json_object *line, const char *name)
{
	return json_object_object_get_ex(line, name, NULL);
}

static int read_object(struct reader *reader, struct json_object *line)
{
	if (json_expect(line, json_type_object, reader->error) < 0)
		return -1;

	const bool is_event = has_key(line, "probe");

	if (!is_event && has_key(line, "version"))
		return read_header(reader, line);
	if (!reader->has_header && announce_header(reader) < 0)
		return -1;
	if (!is_event && has_key(line, "declare"))
		return read_declaration(reader, line);
	if (!is_event && has_key(line, "description"))
		return read_description(reader, line);
	if (!is_event && has_key(line, "type"))
		return read_type(reader, line);
	return !is_event && has_key(line, "symbol") ? read_symbol(reader, line)
						    : read_event(reader, line);
}

/*
 * An older json-c would clamp it without a word, and a newer one says only "number expected".
 * Returns where it starts, or NULL if there is none.
 */
static const char *find_huge_number(const char *text)
{
	enum { DIGITS_ALWAYS_SAFE = 18 };
	const char *const start = text;

	for (bool in_string = false; *text != '\0'; text++) {
		const size_t digits = in_string ? 0 : strspn(text, "0123456789");

		errno = 0;
		if (digits > DIGITS_ALWAYS_SAFE && text > start && text[-1] == '-')
			(void)strtoll(text - 1, NULL, 10);
		else if (digits > DIGITS_ALWAYS_SAFE)
			(void)strtoull(text, NULL, 10);
		if (errno == ERANGE)
			return text;
		in_string ^= *text == '"';
		text += digits > 0 ? digits - 1 : (*text == '\\' && text[1] != '\0');
	}
	return NULL;
}

static struct json_object *parse(struct json_tokener *tokener, const char *text, size_t length,
				 int flags)
{
	json_tokener_reset(tokener);
	json_tokener_set_flags(tokener, flags);
	/* The NUL is included, or a line that ends too soon would be waiting for more. */
	return json_tokener_parse_ex(tokener, text, (int)length + 1);
}

/*
 * json-c 0.18's strict mode takes each byte above 127 for a control character. So the syntax of a
 * line that has any is checked on a copy without them.
 */
static struct json_object *parse_strictly(struct json_tokener *tokener, const char *text,
					  size_t length)
{
	size_t first = 0;

	while (first < length && isascii(text[first]))
		first++;
	if (first == length)
		return parse(tokener, text, length, JSON_TOKENER_STRICT);

	char *copy = strdup(text);

	if (!copy)
		return NULL;
	for (size_t i = first; i < length; i++)
		if (!isascii(copy[i]))
			copy[i] = '?';
	json_object_put(parse(tokener, copy, length, JSON_TOKENER_STRICT));
	free(copy);
	return json_tokener_get_error(tokener) == json_tokener_success
		       ? parse(tokener, text, length, JSON_TOKENER_VALIDATE_UTF8)
		       : NULL;
}

static int read_line(struct reader *reader, struct json_tokener *tokener, const char *text,
		     size_t length)
{
	errno = 0;

	struct json_object *line = parse_strictly(tokener, text, length);
	const enum json_tokener_error problem = json_tokener_get_error(tokener);
	/* json-c has no code of its own for this, and may leave members out. */
	const bool ran_out = errno == ENOMEM;
	const bool may_be_huge = json_object_is_type(line, json_type_object) ||
				 problem == json_tokener_error_parse_number;
	const char *huge = may_be_huge ? find_huge_number(text) : NULL;
	int result;

	if (ran_out)
		result = error_no_memory(reader->error);
	else if (huge)
		result = error_set(reader->error, ERANGE,
				   "the number at column %td does not fit in 64 bits",
				   huge - text + 1);
	else if (problem != json_tokener_success)
		result =
			error_set(reader->error, EINVAL,
				  "bad JSON at column %zu: %s (each line must be one whole object)",
				  min_u64(json_tokener_get_parse_end(tokener), length) + 1,
				  json_tokener_error_desc(problem));
	else
		result = read_object(reader, line);
	json_object_put(line);
	return result;
}

/* Returns the line's length without its end, or -1. The buffer holds EVENT_LINE_MAX + 1 bytes. */
static ssize_t next_line(FILE *file, char *text, struct error *error)
{
	size_t length = 0;

	for (int byte; (byte = getc_unlocked(file)) != EOF && byte != '\n';) {
		if (byte == '\0')
			return error_set(
				error, EINVAL,
				"it holds a NUL byte: is the file UTF-16? Save it as UTF-8");
		if (length == EVENT_LINE_MAX)
			return error_set(error, E2BIG, "it is longer than the limit of %d MiB",
					 EVENT_LINE_MAX >> 20);
		text[length++] = (char)byte;
	}
	while (length > 0 && isspace((unsigned char)text[length - 1]))
		length--;
	text[length] = '\0';
	return ferror(file) ? error_from_errno(error, "cannot read it") : (ssize_t)length;
}

static int read_lines(struct reader *reader, FILE *file, struct json_tokener *tokener, char *text)
{
	static const char mark[] = "\xef\xbb\xbf";

	for (uint64_t number = 1; !feof(file); number++) {
		const ssize_t length = next_line(file, text, reader->error);
		/* Files that were joined end to end have a byte-order mark at the start of each. */
		const ssize_t start =
			length > 0 && has_prefix(text, mark) ? (ssize_t)strlen(mark) : 0;

		if (length < 0 || (length > start && read_line(reader, tokener, text + start,
							       (size_t)(length - start)) < 0))
			return error_prefix(reader->error, "line %" PRIu64, number);
	}
	return reader->has_header ? 0 : announce_header(reader);
}

int events_read(FILE *file, const struct event_listener *listener, struct error *error)
{
	struct reader reader = { .listener = listener, .error = error };
	struct json_tokener *tokener = json_tokener_new();
	char *text = calloc(1, EVENT_LINE_MAX + 1);
	bool has_memory = tokener && text;

	for (size_t i = 0; i < event_key_count && has_memory; i++)
		has_memory =
			table_put_name(&reader.keys, event_keys[i].name, (void *)&event_keys[i]);

	const int result =
		has_memory ? read_lines(&reader, file, tokener, text) : error_no_memory(error);

	if (tokener)
		json_tokener_free(tokener);
	free(text);
	table_free(&reader.keys);
	buffer_free(&reader.name);
	buffer_free(&reader.trail);
	buffer_free(&reader.window);
	buffer_free(&reader.bytes);
	return result;
}
