/* What the reader of lines and the reader of events share. */
#ifndef DRIVER_EVENTS_READER_H
#define DRIVER_EVENTS_READER_H

#include "base/table.h"
#include "driver/events/json.h"
#include "driver/events/read.h"

struct reader {
	const struct event_listener *listener;
	struct error *error;
	struct table keys; /* struct event_key, by name */
	struct events_header header;
	bool has_header;
	uint64_t timestamp; /* of the last event */
	uint64_t text_size; /* that processes' arguments have taken so far */

	/* Of the line in hand. */
	struct buffer name;
	const char *fields[PROBE_FIELD_COUNT];
	const struct probe *probe;
	struct trail head;
	uint64_t fields_given; /* a bit for each byte offset in head */
	uint64_t arguments_given;
	struct buffer trail;
	struct buffer window;
	struct buffer bytes;
};

/* Fills in fields from "a:b:c:d", or from an array of four strings. */
int read_probe_name(struct reader *reader, struct json_object *value);
int read_event(struct reader *reader, struct json_object *line);

#endif
